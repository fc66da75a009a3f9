"""A fitted model with its card and its calibration: the thing that is saved, loaded and asked to forecast."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import BoolArray, FloatArray, IntArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import Panel, load_panel
from pm25cli.features.windows import FRESH_HOURS, LATEST_WITHIN_HOURS, WeatherAhead, Windows
from pm25cli.forecasting.calibration import Calibration
from pm25cli.forecasting.cases import Cases
from pm25cli.forecasting.days import Days, Places, gather_days
from pm25cli.forecasting.jitter import recent_jitter
from pm25cli.forecasting.swing import SWING_HOURS, recent_swing
from pm25cli.models.base import Model
from pm25cli.models.registry import create_model
from pm25cli.models.shelf import ModelCard, ModelShelf
from pm25cli.models.stations import UNKNOWN, trained_rows
from pm25cli.store.formats import read_document, write_document
from pm25cli.store.workspace import Workspace

CALIBRATION = "calibration.json"
QUANTILES = ("q10", "q50", "q90")


@dataclass(frozen=True)
class Prediction:
    """A model's means for every station at some issue times. Arrays begin with (issue, station)."""

    windows: Windows
    stations: IntArray
    network: Network
    pm25: FloatArray
    trust: FloatArray
    reading_age: FloatArray
    from_neighbours: BoolArray
    """The station was silent, or is one that the model never saw."""
    swing: FloatArray
    jitter: FloatArray

    @property
    def issues(self) -> IntArray:
        return self.windows.issues[:: len(self.stations)]

    def measured(self) -> FloatArray:
        return replace(self.windows, horizon=self.pm25.shape[-1]).measured().reshape(self.pm25.shape)

    def hourly_cases(self) -> Cases:
        leads, one = np.arange(1, self.pm25.shape[-1] + 1), np.ones(1, np.float32)
        since_reading = (self.reading_age + FRESH_HOURS * self.from_neighbours)[..., None] + leads
        return Cases(
            self.pm25,
            since_reading.astype(np.float32),
            self.trust,
            self.issues[:, None, None] + leads,
            one,
            one,
            self.swing[..., None],
            self.jitter[..., None],
        )

    def daily_cases(self, places: Places) -> tuple[Days, Cases]:
        days = gather_days(self.windows, places, self.pm25, self.hourly_cases().lead, self.trust)
        share = days.forecast_hours / np.maximum(days.forecast_hours + days.measured_hours, 1)
        hour = self.issues[:, None, None] + 24 * np.arange(share.shape[-1])
        sizes = places.sizes[:, None].astype(np.float32)
        swing, jitter = (places.with_cities(values[..., None]) for values in (self.swing, self.jitter))
        return days, Cases(days.pm25, days.lead, days.trust, hour, share, sizes, swing, jitter)


@dataclass(frozen=True)
class Forecaster:
    card: ModelCard
    model: Model[Any]
    hourly: Calibration
    daily: Calibration

    @classmethod
    def load(cls, workspace: Workspace, name: str | None = None) -> Forecaster:
        """By id, the newest of a kind, or with no name the current model."""
        shelf = ModelShelf(workspace)
        card = shelf.card(shelf.resolve(name))
        folder, model = (
            shelf.checked_folder(card),
            create_model(card.kind, card.horizon, card.options, card.seed),
        )
        model.load(folder)
        calibrations = read_document(folder / CALIBRATION)
        return cls(card, model, Calibration(**calibrations["hourly"]), Calibration(**calibrations["daily"]))

    def save(self, workspace: Workspace) -> Forecaster:
        """Put it on the workspace's shelf, which gives it its id."""

        def write(folder: Path) -> None:
            self.model.save(folder)
            write_document(folder / CALIBRATION, {"hourly": asdict(self.hourly), "daily": asdict(self.daily)})

        return replace(self, card=ModelShelf(workspace).add(self.card, write))

    def until(self, clock: Clock) -> int:
        return clock.hour_before(pd.Timestamp(self.card.until))

    def check_horizon(self, workspace: Workspace, horizon: int) -> None:
        if horizon > self.card.horizon:
            shelf, kind = ModelShelf(workspace), self.card.kind
            longer = [i for i in shelf.ids() if i.startswith(f"{kind}-") and shelf.card(i).horizon >= horizon]
            remedy = f"Run `pm25 train --model {kind} --horizon {horizon}`"
            if longer:
                remedy = f"Add `--model {longer[-1]}` or run `pm25 models use {longer[-1]}`"
            raise Pm25Error(
                f"{self.card.id} reaches {self.card.horizon} hours ahead, not {horizon}. "
                f"{remedy}, or pass --horizon {self.card.horizon}."
            )

    def panel(self, features: FeatureStore, hours: range, sealed: bool = False) -> Panel:
        """These hours and the history that a forecast needs, with the variables that the model trained on."""
        with_history = range(hours.start - max(self.model.history, SWING_HOURS), hours.stop)
        return load_panel(features, with_history, self.card.pollutants, self.card.weather, sealed)

    def predict(
        self, panel: Panel, issues: IntArray, ahead: WeatherAhead, horizon: int | None = None
    ) -> Prediction:
        """For every station that is not retired; a model tied to its network serves those it knows."""
        rows, kept = trained_rows(self.card.stations, panel), np.array([not s.retired for s in panel.network])
        stations = np.arange(len(rows))[kept]
        if self.model.tied_to_network:
            stations = pd.Index(panel.network.ids).get_indexer(self.card.stations)
            if (stations < 0).any():
                raise Pm25Error(
                    f"{self.card.id} was trained on other stations. Run `pm25 train --model "
                    f"{self.card.kind}`."
                )
        if not kept[stations].any():
            raise Pm25Error("Every station is retired. Add one with `pm25 stations add`.")
        windows = Windows.every_station(panel, issues, stations, self.card.horizon, ahead)
        trust, pm25 = windows.future.trust[:, :horizon], self.model.predict(windows)[:, :horizon]
        if not kept[stations].all():
            active = kept[windows.stations]
            windows, pm25, trust, stations = (
                windows[active],
                pm25[active],
                trust[active],
                stations[kept[stations]],
            )
        shape = (len(issues), len(stations))
        return Prediction(
            windows,
            stations,
            Network(panel.network.stations[station] for station in stations),
            pm25.reshape(*shape, -1),
            trust.reshape(*shape, -1),
            windows.latest.age.reshape(shape),
            windows.latest.from_neighbours.reshape(shape) | (rows[stations] == UNKNOWN),
            recent_swing(windows, self.hourly.offset).reshape(shape),
            recent_jitter(windows, pm25[:, 0], self.hourly.offset).reshape(shape),
        )

    def hourly_table(self, prediction: Prediction) -> pd.DataFrame:
        """The forecast file's columns, a row for each issue time, station and lead."""
        clock, (issues, stations, horizon) = prediction.windows.panel.clock, prediction.pm25.shape
        cases = prediction.hourly_cases()
        quantiles = self.hourly.quantiles(cases, prediction.reading_age[..., None] / LATEST_WITHIN_HOURS)
        leads = np.tile(np.arange(1, horizon + 1, dtype=np.int16), issues * stations)
        issued = prediction.issues.repeat(stations * horizon)
        columns = {
            "station": pd.Categorical.from_codes(
                np.tile(np.arange(stations).repeat(horizon), issues), prediction.network.ids
            ),
            "issue_time": clock.times(issued),
            "valid_time": clock.times(issued + leads),
            "lead": leads,
            "pm25": prediction.pm25.ravel(),
            **dict(zip(QUANTILES, quantiles.reshape(-1, len(QUANTILES)).T, strict=True)),
            "model": pd.Categorical.from_codes(np.zeros(len(leads), np.int8), [self.card.kind]),
        }
        return pd.DataFrame(columns)
