"""What the predictors are measured against. All of it comes from the training period."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean, quotient
from pm25cli.domain.festivals import days_off, firework_nights
from pm25cli.domain.time import EPOCH_DAY
from pm25cli.features.examples import Examples
from pm25cli.features.panel import OWN, REGION, Panel, month_numbers
from pm25cli.features.windows import Windows
from pm25cli.models.base import load_arrays, save_arrays
from pm25cli.models.stations import for_network

YEARS_AHEAD = 15
DRIFT_PRIOR_HOURS = 1000
"""Hours of assumed normality, so that one dirty month is not taken for a changed city."""
SKEWED = {"precipitation": 0.1, "boundary_layer_height": 100.0}
"""Weather read on a logarithmic scale, and the amount below which differences stop mattering."""
SEASON_AFTER_DAYS = 150
"""With fewer days of training, the time of year would only name the days."""


def evened(weather: FloatArray, names: tuple[str, ...]) -> FloatArray:
    """Put the skewed variables on their scale, in place."""
    for name, amount in SKEWED.items():
        if name in names:
            place = (..., names.index(name))
            weather[place] = np.log1p(weather[place] / amount)
    return weather


@dataclass(frozen=True)
class Scales:
    stations: np.ndarray
    levels: FloatArray
    """(station, pollutant): mean concentrations."""
    monthly: FloatArray
    """(station, 12): mean PM2.5 in each month of the year."""
    weather_mean: FloatArray
    weather_spread: FloatArray
    seasonal: np.ndarray
    days_off: IntArray
    great_fireworks: IntArray
    lesser_fireworks: IntArray
    """Local days since 1970. They are stored so that a forecast need not load the holiday calendars."""

    @classmethod
    def fit(cls, examples: Examples) -> "Scales":
        panel, stations = examples.panel, examples.stations
        air, hours = panel.known(panel.air), np.array(panel.hours)
        levels = np.stack([known_mean(air[station, :, OWN], 0) for station in stations])
        months = month_numbers(hours) % 12
        monthly = np.stack(
            [known_mean(air[:, months == month, OWN, 0][stations], 1) for month in range(12)], 1
        )
        # Every seventh hour of a few stations is plenty for a mean and a spread.
        some = stations[:: 1 + len(stations) // 100]
        weather = evened(panel.known(panel.weather)[some, ::7, REGION], panel.weather_names).astype(
            np.float64
        )
        mean = filled(known_mean(weather, (0, 1)))
        spread = np.sqrt(filled(known_mean((weather - mean) ** 2, (0, 1)), 1))
        years = range(panel.clock.time(hours[0]).year, panel.clock.time(hours[-1]).year + YEARS_AHEAD)
        great, lesser = firework_nights(panel.clock.zone, years)
        return cls(
            stations=np.array(panel.network.ids)[stations],
            levels=np.maximum(levels, 0.01),
            monthly=np.maximum(filled(monthly, levels[:, :1]), 0.01),
            weather_mean=mean.astype(np.float32),
            weather_spread=np.where(spread > 1e-3, spread, 1).astype(np.float32),
            seasonal=np.array(len(examples.issues) >= 24 * SEASON_AFTER_DAYS),
            days_off=_numbers(days_off(panel.clock.zone, years)),
            great_fireworks=_numbers(great),
            lesser_fireworks=_numbers(lesser),
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder / "scales.npz", **vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Scales":
        return cls(**load_arrays(folder / "scales.npz"))

    def standard_weather(self, weather: FloatArray, panel: Panel) -> FloatArray:
        return (evened(weather, panel.weather_names) - self.weather_mean) / self.weather_spread

    def current_levels(self, windows: Windows) -> FloatArray:
        """(window, pollutant): the training means, moved as far as PM2.5 has moved over the past year.

        Concentrations go into a model divided by these, and come out multiplied, so it follows a city
        that grows cleaner and suits a station that it never saw.
        """
        levels = filled(for_network(self.levels, self.stations, windows.panel), 1)[windows.stations]
        totals, counts, months = windows.past_months()
        usual = for_network(self.monthly, self.stations, windows.panel)[windows.stations[:, None], months]
        prior = DRIFT_PRIOR_HOURS * levels[:, 0]
        return levels * quotient(totals.sum(1) + prior, (counts * usual).sum(1) + prior)[:, None]


def _numbers(days: list[date]) -> IntArray:
    return np.array([(day - EPOCH_DAY).days for day in days], np.int64)
