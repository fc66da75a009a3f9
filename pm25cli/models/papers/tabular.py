"""What all eight models share: windows become a table of scaled inputs and targets, and that is learnt."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean, known_sums, quotient
from pm25cli.domain.settings.section import Section
from pm25cli.features.ahead import no_weather, observed_weather
from pm25cli.features.examples import Examples
from pm25cli.features.windows import LATEST_WITHIN_HOURS, WeatherAhead, Windows
from pm25cli.models.base import Model, load_arrays, save_arrays
from pm25cli.models.papers import inputs
from pm25cli.models.papers.correlation import suggested_lag
from pm25cli.models.stations import for_network

MOST_TABLE_VALUES = 60_000_000
PART_STATION_HOURS = 400_000
LEAST_SHARE = 0.75
"""A period's mean needs this share of its hours."""
FILE = "model.npz"


class TabularOptions(Section):
    lag: int | None = Field(default=None, ge=1, le=168)
    """Hours of history. Unless given, where the training data's autocorrelation falls to about 0.6."""


class HistoryOptions(TabularOptions):
    inputs: Literal["pm25", "significant", "all"] = "pm25"
    """`all` is CNN-LSTM's thirteen variables; `significant` those of them that pass a station's test."""
    significance: float = Field(default=0.01, gt=0, lt=1)


class AuxiliaryOptions(TabularOptions):
    training_weather: inputs.TrainingWeather = "varied"


class Table(NamedTuple):
    """A sample is one window, or for a model tied to its network all the windows of an issue time."""

    recent: FloatArray
    """(sample, station, hour, variable)"""
    auxiliary: FloatArray
    """(sample, station, column)"""
    target: FloatArray
    """(sample, station, period), with NaN for a gap."""


def period_means(hourly: FloatArray, starts: IntArray) -> FloatArray:
    """Along the last axis, the mean from each start to the next."""
    total, count = known_sums(hourly, starts, -1)
    return quotient(total, count * (count >= LEAST_SHARE * np.diff(starts, append=hourly.shape[-1])))


class TabularModel[Options: TabularOptions](Model[Options]):
    """`HistoryOptions` make a model that reads only the last hours; `AuxiliaryOptions` add the days ahead."""

    name: ClassVar[str]

    def __init__(self, horizon: int, options: Options, seed: int = 0) -> None:
        super().__init__(horizon, options, seed)
        self.history = max(LATEST_WITHIN_HOURS, (options.lag or 0) + inputs.DAY)
        self.fitted: dict[str, Any] = {}
        """Every array that was learnt, which is all that is saved."""

    @abstractmethod
    def _most_samples(self) -> int: ...

    @abstractmethod
    def _learn(self, table: Table, validation: Table | None) -> None: ...

    @abstractmethod
    def _apply(self, recent: FloatArray, auxiliary: FloatArray) -> FloatArray:
        """Scaled inputs to scaled targets, in the shapes of `Table`."""

    @property
    def lag(self) -> int:
        return int(self.fitted["lag"])

    @property
    def starts(self) -> IntArray:
        """Where each period that it predicts begins, counted in hours from the first."""
        return np.arange(self.horizon)

    @property
    def readable_weather(self) -> tuple[str, ...]:
        if isinstance(self.options, HistoryOptions):
            return () if self.options.inputs == "pm25" else inputs.HOURLY_WEATHER
        return inputs.DAILY_WEATHER

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        random = np.random.default_rng(self.seed)
        self._choose_inputs(examples)
        windows = self._sample(examples, random, self._most_samples())
        recent, auxiliary = self._inputs(windows)
        mean = filled(known_mean(recent.astype(np.float64), (0, 1)))
        spread = np.sqrt(filled(known_mean((recent - mean) ** 2, (0, 1))))
        spread[0] = max(spread[0], 1e-3)
        if not auxiliary[:, -inputs.CALENDAR :].any(0).all():
            # Under a year of data, the calendar could only mislead in the months that it never saw.
            auxiliary[:, -inputs.CALENDAR :] = 0
        self.fitted |= {
            "mean": mean.astype(np.float32),
            "spread": spread.astype(np.float32),
            "lowest": np.fmin.reduce(auxiliary),
            "highest": np.fmax.reduce(auxiliary),
            "usual": known_mean(auxiliary.astype(np.float64), 0).astype(np.float32),
        }
        checks = None
        if validation and len(others := self._sample(validation, random, self._most_samples() // 8)):
            checks = self._table(others, *self._inputs(others))
        self._learn(self._table(windows, recent, auxiliary), checks)

    def predict(self, windows: Windows) -> FloatArray:
        group, parts = self._group, []
        for part in windows.parts(
            group * (1 + PART_STATION_HOURS // (group * (self.horizon + self.history)))
        ):
            parts.append(self._apply(*self._scaled(part, *self._inputs(part))).reshape(len(part), -1))
        pm25 = np.concatenate(parts) * self.fitted["spread"][0] + self.fitted["mean"][0]
        return np.maximum(pm25, 0).repeat(np.diff(self.starts, append=self.horizon), 1).astype(np.float32)

    def save(self, folder: Path) -> None:
        save_arrays(folder / FILE, **self.fitted)

    def load(self, folder: Path) -> None:
        self.fitted = load_arrays(folder / FILE)

    def notes(self) -> list[str]:
        if isinstance(self.options, HistoryOptions):
            return ["As published, it reads no weather for the hours ahead."]
        if (first := self.starts[-1] + 1) < self.horizon:
            return [f"Hours {first} to {self.horizon} repeat one value: the mean of that period."]
        return []

    @property
    def _group(self) -> int:
        return len(self.fitted["stations"]) if self.tied_to_network else 1

    def _suggested_lag(self, pm25: FloatArray) -> int:
        return suggested_lag(pm25)

    def _choose_inputs(self, examples: Examples) -> None:
        panel, stations, options = examples.panel, examples.stations, self.options
        names, daily, chosen = ["pm25"], [], None
        if not isinstance(options, HistoryOptions):
            daily = inputs.held(panel, inputs.DAILY_WEATHER)
        elif options.inputs != "pm25":
            names = inputs.held(panel, inputs.CANDIDATES)
            if options.inputs == "significant":
                chosen = inputs.significant(panel, stations, names, options.significance)
        chosen = np.ones((len(stations), len(names)), np.float32) if chosen is None else chosen
        self.fitted = {
            "stations": np.array(panel.network.ids)[stations],
            "positions": panel.network.positions[stations],
            "lag": options.lag or self._suggested_lag(inputs.series(panel, "pm25")[stations]),
            "variables": np.array(names)[chosen.any(0)],
            "chosen": chosen[:, chosen.any(0)],
            "daily_weather": np.array(daily, str),
        }

    def _sample(self, examples: Examples, random: np.random.Generator, most: int) -> Windows:
        """Every window with a first target, or as many of them as are wanted and fit in memory."""
        panel, stations, issues = examples.panel, examples.stations, examples.issues
        ahead: WeatherAhead = no_weather
        if isinstance(self.options, AuxiliaryOptions):
            varied = inputs.WeatherByIssue(random, examples.runs)
            choices: dict[str, WeatherAhead] = {"varied": varied, "observed": observed_weather}
            ahead = choices.get(self.options.training_weather, no_weather)
        width = 1.5 * self.horizon + self.lag * len(self.fitted["variables"]) + 2 * inputs.CALENDAR
        most = max(1, min(most, int(MOST_TABLE_VALUES / (width * self._group))))
        if self.tied_to_network:
            return examples.windows(np.sort(random.permutation(issues)[:most]), self.horizon, ahead)
        usable = ~np.isnan(inputs.series(panel, "pm25")[stations][:, issues + 1 - panel.hours.start])
        cells = np.flatnonzero(usable.T)
        issue, place = np.divmod(np.sort(random.choice(cells, min(most, len(cells)), False)), len(stations))
        return Windows(panel, issues[issue], stations[place], self.horizon, ahead)

    def _inputs(self, windows: Windows) -> tuple[FloatArray, FloatArray]:
        """Unscaled, one row a window. A variable that a station did not choose is a gap."""
        fitted, recent, auxiliary = self.fitted, [], []
        chosen = for_network(fitted["chosen"], fitted["stations"], windows.panel) >= 0.5
        for part in windows.parts(1 + PART_STATION_HOURS // (self.horizon + self.lag + inputs.DAY)):
            values = inputs.recent(part, fitted["variables"], self.lag)
            recent.append(np.where(chosen[part.stations, None], values, np.nan))
            auxiliary.append(
                inputs.auxiliary(part, fitted["daily_weather"])
                if isinstance(self.options, AuxiliaryOptions)
                else np.zeros((len(part), 0), np.float32)
            )
        return np.concatenate(recent), np.concatenate(auxiliary)

    def _scaled(self, windows: Windows, recent: FloatArray, auxiliary: FloatArray) -> list[FloatArray]:
        """Standardised history and min-max auxiliary data. What never varied in training is always zero."""
        fitted, lowest = self.fitted, self.fitted["lowest"]
        recent = filled(quotient(recent - fitted["mean"], fitted["spread"]))
        auxiliary = filled(quotient(filled(auxiliary, fitted["usual"]) - lowest, fitted["highest"] - lowest))
        samples = (len(windows) // self._group, self._group)
        return [values.reshape(*samples, *values.shape[1:]) for values in (recent, auxiliary.clip(0, 1))]

    def _table(self, windows: Windows, recent: FloatArray, auxiliary: FloatArray) -> Table:
        parts = windows.parts(1 + PART_STATION_HOURS // self.horizon)
        target = np.concatenate([period_means(part.target(), self.starts) for part in parts])
        target = (target - self.fitted["mean"][0]) / self.fitted["spread"][0]
        recent, auxiliary = self._scaled(windows, recent, auxiliary)
        return Table(recent, auxiliary, target.reshape(*recent.shape[:2], -1))
