"""Retraining: a challenger must be no worse than the current model on recent days that neither saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import WEATHER
from pm25cli.evaluation.backtest import Backtest
from pm25cli.features.months import FeatureStore
from pm25cli.forecasting.forecaster import Forecaster
from pm25cli.forecasting.issuing import newest_reading
from pm25cli.models.shelf import ModelShelf
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.fitting import configured_model, fit

LEAST_UNSEEN_HOURS = 48
STEP_HOURS = 7
GROWTH = 1.5
"""A history this much longer than a model's is worth retraining for, however young the model."""


@dataclass(frozen=True)
class Contest:
    """RMSE over every station and lead, with the weather runs that were stored then."""

    current: str
    first: str
    last: str
    count: int
    current_rmse: float
    challenger_rmse: float
    persistence_rmse: float
    saved: str | None
    """The challenger's id after its refit, if it won."""
    promoted: bool

    def __str__(self) -> str:
        outcome = f"{self.saved} is now current" if self.promoted else "The current model stays"
        return (
            f"{outcome}. Issued {self.first} to {self.last} with the stored weather runs, the retrained "
            f"model's RMSE was {self.challenger_rmse:.2f}, that of {self.current} {self.current_rmse:.2f} "
            f"and that of persistence {self.persistence_rmse:.2f} ({self.count:,} station-hours)."
        )


def reason_to_retrain(workspace: Workspace) -> str | None:
    """Why the current model is due, or None. A pinned model never is."""
    shelf, features, clock = ModelShelf(workspace), FeatureStore(workspace), workspace.clock
    days, span = workspace.settings.operations.retrain_after_days, features.span(["pm25"])
    if not days or not span or shelf.pinned() or not (current := shelf.current()):
        return None
    card = shelf.card(current)
    first, until = (clock.hour_before(pd.Timestamp(stamp)) for stamp in (card.first, card.until))
    unseen = min(span[-1], clock.hour_before(time.now())) - until
    if unseen < LEAST_UNSEEN_HOURS:
        return None
    if unseen >= 24 * days:
        return f"{card.id} has not seen the last {unseen // 24} days"
    affordable = workspace.settings.training.max_station_hours // len(features.network)
    longer = min(until - span.start, affordable) > GROWTH * (until - first)
    if longer and _arrived_since(workspace, card.trained_at, first):
        return f"much history has arrived since {card.id} was trained"
    if not card.weather and len(features.span(WEATHER)) > (until - first) / 2:
        return f"{card.id} was trained without weather"
    return None


def retrain(workspace: Workspace) -> Contest:
    """Try a fresh model of the current kind; if it is no worse, refit it on everything and promote it.

    The caller holds the `training_lock`. Nothing is saved before the end, so stopping this harms nothing.
    """
    current, clock, settings = Forecaster.load(workspace), workspace.clock, workspace.settings
    card, seen = current.card, current.until(clock)
    newest = newest_reading(FeatureStore(workspace), clock.hour_before(time.now()))
    if newest - seen < LEAST_UNSEEN_HOURS:
        raise Pm25Error(
            f"{card.id} has seen all but the last {max(0, newest - seen)} hours, which is too little to "
            "test another model on. `pm25 train` and `pm25 models use` replace it without a test."
        )
    cut, horizon = max(seen, newest - 24 * settings.operations.trial_days), settings.training.horizon

    def fitted(until: int) -> Forecaster:
        model = configured_model(workspace, card.kind, max(horizon, card.horizon))
        return fit(workspace, card.kind, model, load_examples(workspace, model.horizon, clock.time(until)))

    backtest = Backtest(workspace, card.horizon, "runs")
    backtest.run({"current": current, "challenger": fitted(cut)}, np.arange(cut, newest, STEP_HOURS))
    result = backtest.result()
    # A model tied to its network may serve fewer stations, so only those of both are compared.
    stations = result.scores[result.scores["by"] == "station"]
    stations = stations[stations.duplicated("group", keep=False)]
    squares = stations[["rmse", "persistence_rmse"]].pow(2).mul(stations["count"], axis=0)
    counts = stations.groupby("model")["count"].sum()
    rmse = np.sqrt(squares.groupby(stations["model"]).sum().div(counts, axis=0))
    won = rmse.loc["challenger", "rmse"] <= rmse.loc["current", "rmse"]
    saved = fitted(newest).save(workspace).card.id if won else None
    return Contest(
        current=card.id,
        first=result.first.isoformat(timespec="minutes"),
        last=result.last.isoformat(timespec="minutes"),
        count=int(counts["current"]),
        current_rmse=float(rmse.loc["current", "rmse"]),
        challenger_rmse=float(rmse.loc["challenger", "rmse"]),
        persistence_rmse=float(rmse.loc["current", "persistence_rmse"]),
        saved=saved,
        promoted=saved is not None and ModelShelf(workspace).promote(saved, over=card.id),
    )


def _arrived_since(workspace: Workspace, trained_at: str, first: int) -> bool:
    """Whether the month before a model's first hour came later, as against being left out on purpose."""
    clock = workspace.clock
    tables = workspace.series.read("hourly", clock.time(first - 30 * 24), clock.time(first - 1))
    received = [table.dropna(subset="pm25")["received"] for table in tables.values() if "pm25" in table]
    return all((stamps > pd.Timestamp(trained_at)).all() for stamps in received)
