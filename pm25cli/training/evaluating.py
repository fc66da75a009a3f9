"""`pm25 evaluate` as a function: backtests beside the baselines, retraining on the way if asked."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import IntArray
from pm25cli.domain.errors import Pm25Error, UsageError
from pm25cli.domain.variables import WEATHER
from pm25cli.evaluation.backtest import Backtest, Evaluation
from pm25cli.features.ahead import WeatherSetting
from pm25cli.features.examples import YEAR, Examples
from pm25cli.features.months import FeatureStore
from pm25cli.features.runs import choose_runs
from pm25cli.forecasting.forecaster import Forecaster
from pm25cli.forecasting.issuing import USUAL_HORIZON
from pm25cli.models.parallel import side_by_side
from pm25cli.models.registry import BASELINES, MODELS
from pm25cli.models.shelf import ModelShelf, no_readings
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.fitting import configured_model, fit
from pm25cli.training.threads import one_blas_thread

log = logging.getLogger(__name__)

USUAL_STEP_HOURS = 25
"""About daily, and yet every hour of the day takes its turn."""


@one_blas_thread()
def evaluate(
    workspace: Workspace,
    models: Sequence[str] = (),
    horizon: int | None = None,
    first: str | datetime | None = None,
    last: str | datetime | None = None,
    every: int = USUAL_STEP_HOURS,
    weather: WeatherSetting | None = None,
    refit: int | None = None,
    keep: Callable[[pd.DataFrame], None] | None = None,
) -> Evaluation:
    """Backtest saved models, or with `refit` (in hours) fresh ones like them, which are not saved.

    `first` and `last` are issue times. `keep` is given the hourly forecasts of the models asked for.
    """
    features, clock = FeatureStore(workspace), workspace.clock
    span = features.span(["pm25"])
    if not span:
        raise no_readings()
    saved = _chosen(workspace, models, bool(refit))
    loaded = [forecaster for forecaster in saved.values() if forecaster]
    horizon = horizon or min([USUAL_HORIZON, *(forecaster.card.horizon for forecaster in loaded)])
    for forecaster in () if refit else loaded:
        forecaster.check_horizon(workspace, horizon)
    if first is not None:
        start = clock.parse_hour(first)
    elif loaded and not refit:
        start = max(forecaster.until(clock) for forecaster in loaded)
    else:
        start = span[-1] - min(YEAR, len(span) // 3)
    end = span[-1] - horizon if last is None else min(clock.parse_hour(last), span[-1])
    if first is not None and last is not None and start > clock.parse_hour(last):
        raise UsageError("--from is after --to.")
    if start > end:
        raise Pm25Error(
            f"Nothing is left to test on: issue times would start at {clock.label(start)}, and the "
            "readings end at "
            f"{clock.label(span[-1])}. Run `pm25 evaluate --refit 90d`, or train with an earlier --until."
        )
    issues = np.arange(start, end + 1, every)
    uses_weather = not loaded or any(forecaster.card.weather for forecaster in loaded)
    weather = _weather_setting(workspace, issues, weather, uses_weather)
    asked, beside = Backtest(workspace, horizon, weather, keep), Backtest(workspace, horizon, weather)
    baselines = dict.fromkeys(name for name in BASELINES if name not in saved)
    side_by_side(partial(_run, asked, saved, issues, refit), partial(_run, beside, baselines, issues, refit))
    asked.extend(beside)
    return asked.result()


def _run(
    backtest: Backtest, models: Mapping[str, Forecaster | None], issues: IntArray, refit: int | None
) -> None:
    """Fit what is not saved at the first issue time, or with `refit` everything at each period's first."""
    workspace, periods = backtest.workspace, (issues - issues[0]) // refit if refit else 0 * issues
    for period in np.unique(periods):
        chunk = issues[periods == period]
        kept = {name: saved for name, saved in models.items() if saved and not refit}
        wanted = {name: like for name, like in models.items() if name not in kept}
        ready = kept | _fit_like(workspace, wanted, backtest.horizon, workspace.clock.time(chunk[0]))
        backtest.run({name: ready[name] for name in models}, chunk)


def _chosen(workspace: Workspace, names: Sequence[str], refit: bool) -> dict[str, Forecaster | None]:
    """Each model under the name that scores give it: as it was asked for, or the current model's kind."""
    shelf = ModelShelf(workspace)
    if not names and (shelf.current() or not refit):
        current = Forecaster.load(workspace)
        return {current.card.kind: current}
    chosen: dict[str, Forecaster | None] = {}
    for name in map(str.casefold, names or [workspace.settings.training.model]):
        unsaved = name in MODELS and not any(found.rpartition("-")[0] == name for found in shelf.ids())
        fresh = name in BASELINES or (refit and unsaved)
        chosen[name] = None if fresh else Forecaster.load(workspace, name)
    return chosen


def _fit_like(
    workspace: Workspace, models: Mapping[str, Forecaster | None], horizon: int, until: datetime
) -> dict[str, Forecaster]:
    """A fresh fit of each. They share their examples, of which the baselines need only PM2.5."""
    fitted, examples = {}, dict[bool, Examples]()
    for name, like in models.items():
        kind, seed, options = (
            (like.card.kind, like.card.seed, like.card.asked_options) if like else (name, None, None)
        )
        model = configured_model(workspace, kind, horizon, seed, options)
        if (plain := kind in BASELINES) not in examples:
            variables = {"weather": (), "pollutants": ("pm25",)} if plain else {}
            examples[plain] = load_examples(workspace, horizon, until, None, **variables)
        fitted[name] = fit(workspace, kind, model, examples[plain], scored=False)
    return fitted


def _weather_setting(
    workspace: Workspace, issues: IntArray, asked: WeatherSetting | None, uses_weather: bool
) -> WeatherSetting:
    """Stored runs where most issue times have one, else simulated; none if there is no weather to give."""
    stored, newest = choose_runs(workspace.runs, workspace.clock.times(issues))
    observed = bool(FeatureStore(workspace).span(WEATHER))
    if not uses_weather or not (observed or (asked in (None, "runs") and (newest >= 0).any())):
        if asked not in (None, "none"):
            log.warning("There is no weather that the model could use, so it is scored with none.")
        return "none"
    if asked not in (None, "runs"):
        return asked
    if asked and (newest < 0).all():
        raise Pm25Error(
            "No weather run is stored for these issue times. "
            "Fetch or import some (see `pm25 fetch weather --help`), or pass --weather simulated."
        )
    fresh = (newest >= 0) & (issues - np.append(workspace.clock.hours(stored), 0)[newest] <= 48)
    return asked or ("runs" if fresh.mean() > 0.5 or not observed else "simulated")
