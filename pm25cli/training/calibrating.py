"""Running a trial model over the validation period, to score it and to learn its errors."""

from typing import Any

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.progress import progress
from pm25cli.domain.time import step_round_the_clock
from pm25cli.domain.variables import WEATHER
from pm25cli.evaluation.backtest import predictions, scored_table
from pm25cli.evaluation.hourly_scores import HourlyScores
from pm25cli.features.ahead import WeatherSetting
from pm25cli.features.examples import Examples
from pm25cli.features.months import FeatureStore
from pm25cli.forecasting.calibration import Calibration
from pm25cli.forecasting.cases import Cases
from pm25cli.forecasting.days import MeasuredDays, Places
from pm25cli.forecasting.forecaster import Forecaster
from pm25cli.models.registry import BASELINES
from pm25cli.store.workspace import Workspace

STATION_HOURS = 700_000
"""About how much is forecast under each weather setting."""
ISSUE_COUNTS = (40, 700)
KEPT_CASES = 300_000
LEAST_STEP_HOURS = 7
"""Forecasts issued closer together repeat each other's errors."""


def validate(
    workspace: Workspace, trial: Forecaster, validation: Examples, years: float, scored: bool
) -> tuple[Calibration, Calibration, list[dict[str, Any]]]:
    """The hourly and the daily calibration, and if `scored` the scores under each weather setting.

    `years` is the history of the final model, which the calibrations are for.
    """
    panel, horizon, clock = validation.panel, trial.card.horizon, workspace.clock
    wanted = int(np.clip(STATION_HOURS // (horizon * len(panel.network)), *ISSUE_COUNTS))
    step = step_round_the_clock(max(LEAST_STEP_HOURS, len(validation.issues) // wanted))
    issues = validation.issues[::step]
    settings: list[WeatherSetting] = ["none"]
    if (validation.weather_hours > validation.first).any():
        stored = workspace.runs.issue_times(clock.time(issues[0]), clock.time(issues[-1]))
        mostly_runs = len(stored.normalize().unique()) > len(validation.issues) / 48
        settings = ["runs" if mostly_runs else "simulated", "observed", "none"]

    observed = FeatureStore(workspace).span(WEATHER)  # Without any, runs have stood in for it.
    hourly: list[tuple[Cases, FloatArray]] = []
    daily: list[tuple[Cases, FloatArray]] = []
    scores, measured, random = HourlyScores(), None, np.random.default_rng(0)
    share = KEPT_CASES / (len(issues) * len(panel.network) * horizon)
    with progress("Validating", len(settings) * len(issues)) as advance:
        for weather in settings:
            for prediction in predictions(workspace, trial, panel, issues, weather, horizon):
                if scored and (weather != "observed" or observed):
                    scores.add(weather, scored_table(trial, prediction))
                kept = random.random(prediction.pm25.size) < share
                hourly.append(
                    (prediction.hourly_cases().flat().rows(kept), prediction.measured().ravel()[kept])
                )
                places = Places.of(prediction.network)
                measured = measured or MeasuredDays.of(panel, prediction.stations, places)
                days, cases = prediction.daily_cases(places)
                dates = days.first_day[:, None, None] + np.arange(days.pm25.shape[-1])
                daily.append(
                    (cases.flat(), measured.at(np.arange(len(places.names))[:, None], dates).ravel())
                )
                advance(len(prediction.issues))

    period = {"first": clock.label(issues[0]), "last": clock.label(issues[-1])}
    learns = trial.card.kind not in BASELINES
    return (
        _fit(trial.hourly, hourly, learns, years),
        _fit(trial.daily, daily, learns, years),
        [row | period for row in _summary(scores)] if scored else [],
    )


def _summary(scores: HourlyScores) -> list[dict[Any, Any]]:
    overall = scores.table().query("by == 'overall'").rename(columns={"model": "weather"})
    return (
        overall[["weather", "count", "rmse", "mae", "bias", "persistence_rmse"]].round(2).to_dict("records")
    )


def _fit(
    guess: Calibration, parts: list[tuple[Cases, FloatArray]], learns: bool, years: float
) -> Calibration:
    cases = Cases(*map(np.concatenate, zip(*(cases for cases, _ in parts), strict=True)))
    return guess.fitted(cases, np.concatenate([measured for _, measured in parts]), learns, years)
