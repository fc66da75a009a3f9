"""CR-LSTM's protocol, for any model: 24 hours ahead, with time split 60/20/20.

Every hour of the last fifth is an issue time. Scores pool the single hours and the last unit's mean.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray, IntArray, known_mean
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import WEATHER
from pm25cli.evaluation.analyses import Time, chosen_hours, period_text
from pm25cli.evaluation.backtest import WEATHER_LABELS
from pm25cli.evaluation.findings import SCORES, Chart, Finding, Findings, point_scores
from pm25cli.features.ahead import WeatherSetting, no_weather
from pm25cli.features.examples import Examples
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import Panel, load_panel
from pm25cli.features.runs import choose_runs, weather_ahead
from pm25cli.features.windows import Windows
from pm25cli.forecasting.days import LEAST_HOURS
from pm25cli.models.base import Model
from pm25cli.models.papers.correlation import autocorrelation, suggested_lag
from pm25cli.models.papers.cr_lstm import Chain, chain_starts
from pm25cli.models.papers.inputs import series
from pm25cli.models.papers.tabular import TabularModel, period_means
from pm25cli.models.registry import BASELINES, model_type
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.studies.trials import Result, Trial, complete, fingerprint, study_model

HORIZON = 24
SWEPT_LAGS = (4, 6, 8, 12, 24)
ALIKE = chain_starts(HORIZON, 12)
"""Hours 1 to 12 and the mean of 13 to 24, which every swept lag can give."""
LEAST_DAYS = 20
PART_WINDOWS = 12_000


class DayAhead:
    def __init__(
        self,
        workspace: Workspace,
        first: Time = None,
        last: Time = None,
        weather: WeatherSetting = "observed",
        seed: int | None = None,
        epochs: int | None = None,
    ) -> None:
        self.workspace, self.seed, self.epochs = workspace, seed, epochs
        hours = chosen_hours(workspace, first, last)
        self.panel = load_panel(FeatureStore(workspace), hours)
        # Only hours with readings count, so that a long break cannot swallow a whole part.
        read = hours.start + np.flatnonzero(~np.isnan(series(self.panel, "pm25")).all(0))
        if len(read) < 24 * LEAST_DAYS:
            raise Pm25Error(
                f"This study needs {LEAST_DAYS} days of readings, and {period_text(workspace, hours)} has "
                f"{len(read) // 24}. Widen --from and --to, or add more with `pm25 fetch stations`."
            )
        self.fitted_until, self.validated_until = (int(read[len(read) * fifths // 5]) for fifths in (3, 4))
        self.issues = read[(read >= self.validated_until) & (read <= hours[-1] - HORIZON)]
        days = workspace.clock.days(self.issues[:, None] + np.arange(2))
        self.ends_a_day = days[:, 0] != days[:, 1]
        pm25 = series(self.panel.until(self.fitted_until), "pm25")
        retired = np.array([station.retired for station in self.panel.network])
        self.stations = np.flatnonzero(~retired & ~np.isnan(pm25).all(1))
        self.lag = suggested_lag(pm25[self.stations])
        self.weather: WeatherSetting = weather if self.panel.weather_names else "none"
        self._conditions: list[object] = [fingerprint(self.panel), self.stations.tolist(), self.weather]
        if self.weather == "runs":
            stored, newest = choose_runs(workspace.runs, workspace.clock.times(self.issues))
            if (newest < 0).all():
                raise Pm25Error("No weather run is stored for the test period. Pass --weather simulated.")
            self._conditions.append(len(stored))

    def description(self) -> str:
        label = self.workspace.clock.label
        return (
            f"Fitted from {label(self.panel.hours.start)} to {label(self.fitted_until)} and tested at "
            f"{len(self.issues):,} issue times from {label(self.issues[0])} to {label(self.issues[-1])}, at "
            f"{len(self.stations)} stations, with {WEATHER_LABELS[self.weather]}."
        )

    def trial(self, kind: str, variables: Sequence[str] | None = None, **options: Any) -> Trial:
        """`variables` are the weather that the model may read; unless given, all that it can."""
        weather = self.weather if self.weather in ("observed", "none") else "varied"
        options = {"epochs": self.epochs, "training_weather": weather, "lag": self.lag} | options
        model = study_model(self.workspace, kind, HORIZON, self.seed, **options)
        readable = self.readable_weather(kind, model)
        names = [name for name in self.panel.weather_names if name in readable]
        left_out = [name for name in names if variables is not None and name not in variables]
        names = [name for name in names if name not in left_out]
        label = kind + f", r = {options['lag']}" * isinstance(model, Chain)
        label += f", without {', '.join(left_out)}" * bool(left_out)
        return Trial(label, model, [self._conditions, names], lambda model: self._run(model, names))

    def readable_weather(self, kind: str, model: Model[Any]) -> list[str]:
        names = model.readable_weather if isinstance(model, TabularModel) else WEATHER
        return [name for name in names if name in self.panel.weather_names and kind not in BASELINES]

    def scores(self, result: Result, target: str = "own") -> pd.DataFrame:
        """A row for `all` and for each station. The targets are `own`, `alike` and `daily`."""
        ids = [self.panel.network.ids[station] for station in self.stations]
        table = pd.DataFrame(result[target], pd.Index(["all", *ids], name="station"), list(SCORES))
        return table.astype({"count": int}).drop(columns="mape")

    def overall(self, results: dict[Any, Result], name: str, target: str = "own") -> pd.DataFrame:
        rows = [self.scores(result, target).iloc[:1] for result in results.values()]
        return pd.concat(rows).set_axis(pd.Index(list(results), name=name, tupleize_cols=False))

    def measured_days(self) -> FloatArray:
        """(day, station)"""
        return _day_means(self._measured()[self.ends_a_day])

    def _measured(self) -> FloatArray:
        windows = Windows.every_station(self.panel, self.issues, self.stations, HORIZON, no_weather)
        return windows.measured().reshape(len(self.issues), -1, HORIZON)

    def _run(self, model: Model[Any], names: list[str]) -> Result:
        clock, hours = self.workspace.clock, self.panel.hours
        until, since = clock.time(self.validated_until), clock.time(hours.start)
        known = replace(load_examples(self.workspace, HORIZON, until, since, names), stations=self.stations)
        fitted = known.until(self.fitted_until)
        model.check_size(fitted)
        # Given validation data, other models fit only a trial that is meant to be refitted.
        validation = Examples(known.panel, self.fitted_until, self.stations, known.runs)
        model.fit(fitted, validation if isinstance(model, TabularModel) else None)
        panel = load_panel(FeatureStore(self.workspace), hours, known.panel.pollutants, names)
        parts = np.array_split(self.issues, 1 + len(self.issues) * len(self.stations) // PART_WINDOWS)
        predicted = np.concatenate([model.predict(self._windows(panel, part)) for part in parts if len(part)])
        measured = self._measured()
        predicted = predicted.reshape(measured.shape)
        own = chain_starts(HORIZON, model.lag if isinstance(model, Chain) else self.lag)
        pairs = {
            name: [period_means(values, starts) for values in (predicted, measured)]
            for name, starts in {"own": own, "alike": ALIKE}.items()
        }
        pairs["daily"] = [_day_means(values[self.ends_a_day]) for values in (predicted, measured)]
        return {"days": pairs["daily"][0]} | {
            name: point_scores(ours.swapaxes(0, 1), truth.swapaxes(0, 1))
            for name, (ours, truth) in pairs.items()
        }

    def _windows(self, panel: Panel, issues: IntArray) -> Windows:
        ahead = weather_ahead(self.weather, self.workspace.runs, panel, issues, HORIZON)
        return Windows.every_station(panel, issues, self.stations, HORIZON, ahead)


def _day_means(hourly: FloatArray) -> FloatArray:
    return np.where((~np.isnan(hourly)).sum(-1) >= LEAST_HOURS, known_mean(hourly, -1), np.nan)


def lag_table(study: DayAhead, results: dict[Any, Result]) -> pd.DataFrame:
    """Table 4, from results by lag or by a baseline's name."""
    lags = [key for key in results if isinstance(key, int)]
    pm25 = series(study.panel.until(study.fitted_until), "pm25")[study.stations]
    correlations = pd.DataFrame(autocorrelation(pm25, lags), columns=lags)
    structure = {
        "units": pd.Series({lag: -(-HORIZON // lag) for lag in lags}, dtype="Int64"),
        "lowest_correlation": correlations.min(),
        "highest_correlation": correlations.max(),
    }
    alike = study.overall(results, "lag", "alike").drop(columns="count").add_prefix("alike_")
    return pd.DataFrame(structure).reindex(alike.index).join([study.overall(results, "lag"), alike])


def sweep_lags(study: DayAhead, kind: str = "cr-lstm", lags: Sequence[int] = SWEPT_LAGS) -> Findings:
    if "lag" not in model_type(kind).options_type.model_fields:
        raise Pm25Error(f"{kind} has no lag to sweep. Choose one of the papers' models, such as cr-lstm.")
    trials: dict[Any, Trial] = {lag: study.trial(kind, lag=lag) for lag in sorted(lags)}
    table = lag_table(
        study, complete(study.workspace, trials | {name: study.trial(name) for name in BASELINES})
    )
    chart = Chart("bars", table[["rmse", "alike_rmse"]], "RMSE (µg/m³)")
    note = "The alike columns score every row on hours 1 to 12 and the mean of hours 13 to 24."
    finding = Finding("sweep", f"{kind} by its lag r", table.reset_index(), chart)
    return Findings("sweep", [finding], [study.description(), note])


def leave_one_out(study: DayAhead, kind: str, **options: Any) -> dict[str, Trial]:
    """Trials without any weather, without each variable in turn, and with all."""
    names = study.readable_weather(kind, study.trial(kind, **options).model)
    scenes = {"no weather": names[:0]} | {f"without {out}": [n for n in names if n != out] for out in names}
    return {scene: study.trial(kind, kept, **options) for scene, kept in (scenes | {"all": names}).items()}


def sensitivity(study: DayAhead, kind: str) -> Findings:
    if not study.readable_weather(kind, study.trial(kind).model):
        raise Pm25Error(
            f"{kind} reads none of this period's weather, so there is none to leave out. "
            "Choose another --model, or add weather with `pm25 fetch era5` or `pm25 import`."
        )
    trials = leave_one_out(study, kind) | {name: study.trial(name) for name in BASELINES}
    table = study.overall(complete(study.workspace, trials), "scene")
    table["rmse_change"] = table["rmse"] - table.loc["all", "rmse"]
    chart = Chart("bars", table.drop(["all", *BASELINES])[["rmse_change"]], "Rise in RMSE (µg/m³)")
    finding = Finding(
        "sensitivity", f"{kind} retrained without each weather variable", table.reset_index(), chart
    )
    return Findings("sensitivity", [finding], [study.description()])
