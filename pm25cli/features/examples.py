"""What a model may fit to: any window of a period, built when it is asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pm25cli.domain.arrays import IntArray
from pm25cli.features.ahead import VariedWeather
from pm25cli.features.panel import OWN, REGION, Panel
from pm25cli.features.windows import WeatherAhead, Windows

YEAR = 365 * 24
LEAST_SHARE = 0.25
"""Of a history's hours. A model misreads what it has seen in fewer."""
WEATHER_SHARES = (0.55, 0.3, 0.15)
"""How often a drawn window gets observed, forecast-like and no weather."""
SILENT_STATION_SHARE = 0.04
SILENT_REGION_SHARE = 0.03


@dataclass(frozen=True)
class Examples:
    """Windows issued from `first` on. The panel ends where the period does, so no target lies beyond."""

    panel: Panel
    first: int
    stations: IntArray
    """Those to fit to. The panel's other stations still serve as neighbours."""
    runs: WeatherAhead | None = None

    def until(self, hour: int) -> Examples:
        return replace(self, panel=self.panel.until(hour))

    @cached_property
    def issues(self) -> IntArray:
        """The hours after which some station has a reading."""
        return self._issues_from(self.first)

    @property
    def years(self) -> float:
        """How much there is to learn from, gaps left out."""
        return len(self.issues) / YEAR

    def final_years(self, validation: Examples | None) -> float:
        """What the final model will learn from, if these examples are a trial's."""
        return len(validation._issues_from(self.first)) / YEAR if validation else self.years

    @cached_property
    def weather_hours(self) -> IntArray:
        """Those in which some station has any."""
        unknown = np.isnan(self.panel.known(self.panel.weather)[:, :, REGION]).all((0, 2))
        return np.flatnonzero(~unknown) + self.panel.hours.start

    def weather_years(self, validation: Examples | None) -> float:
        """`final_years`, or only those with weather if they are a small part of it."""
        years, with_weather = self.final_years(validation), len((validation or self).weather_hours) / YEAR
        return with_weather if 0 < with_weather < LEAST_SHARE * years else years

    def _issues_from(self, first: int) -> IntArray:
        hours = np.flatnonzero(self._has_target.any(0)) + self.panel.hours.start - 1
        return hours[hours >= first]

    @cached_property
    def _has_target(self) -> np.ndarray:
        return ~np.isnan(self.panel.known(self.panel.air)[self.stations, :, OWN, 0])

    def windows(self, issues: IntArray, horizon: int, ahead: WeatherAhead) -> Windows:
        return Windows.every_station(self.panel, issues, self.stations, horizon, ahead)

    def pairs(self, random: np.random.Generator, count: int) -> tuple[IntArray, IntArray]:
        """Random (issue hour, station) pairs, nearly all of which have a reading in their first hour."""
        issues = random.choice(self.issues, count)
        places = random.integers(len(self.stations), size=count)
        for _ in range(4):
            again = np.flatnonzero(~self._has_target[places, issues + 1 - self.panel.hours.start])
            places[again] = random.integers(len(self.stations), size=len(again))
        return issues, self.stations[places]

    def draw(
        self,
        random: np.random.Generator,
        count: int,
        horizon: int,
        shares: tuple[float, float, float] = WEATHER_SHARES,
    ) -> Windows:
        """Random windows as live use brings them: any weather, and readings lost for hours or days."""
        luck, lengths = random.random(count), np.exp(random.uniform(0, np.log(400), count)).astype(np.int64)
        silence = np.zeros((count, 2), np.int64)
        silence[:, OWN] = lengths * (luck < SILENT_REGION_SHARE + SILENT_STATION_SHARE)
        silence[:, REGION] = lengths * (luck < SILENT_REGION_SHARE)
        ahead = VariedWeather(random, shares, self.runs)
        return Windows(self.panel, *self.pairs(random, count), horizon, ahead, silence)
