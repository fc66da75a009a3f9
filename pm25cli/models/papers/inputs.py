"""What the papers' models read from a window, and which weather they are given while they train."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, carried_forward, filled, known_mean
from pm25cli.domain.variables import LAND, POLLUTANTS
from pm25cli.features.ahead import first_known, no_weather, observed_weather, simulated_weather
from pm25cli.features.examples import WEATHER_SHARES
from pm25cli.features.panel import OWN, Panel
from pm25cli.features.regions import own_else_region
from pm25cli.features.windows import Future, WeatherAhead, Windows
from pm25cli.models.papers.correlation import spearman

DAILY_WEATHER = ("wind_speed", "relative_humidity", "pressure", "temperature", "precipitation", "sunshine")
"""CR-LSTM's, in the order of its Table 5."""
HOURLY_WEATHER = (
    "boundary_layer_height",
    "pressure",
    "relative_humidity",
    "temperature",
    "wind_u",
    "wind_v",
    "water_vapour",
)
"""CNN-LSTM's, in the order of its Table 2."""
CANDIDATES = ("pm25", "pm10", "so2", "no2", "o3", "co", *HOURLY_WEATHER)
CALENDAR = 4 + 12
"""The last columns of `auxiliary`: the season and the month, one-hot."""
DAY = 24

TrainingWeather = Literal["varied", "observed", "none"]


def held(panel: Panel, names: Sequence[str]) -> list[str]:
    return [name for name in names if name in panel.pollutants + panel.weather_names]


def series(panel: Panel, name: str) -> FloatArray:
    """One variable's own values, shaped (station, hour)."""
    if name in POLLUTANTS:
        return panel.known(panel.air)[:, :, OWN, panel.pollutants.index(name)]
    return panel.known(panel.weather)[:, :, OWN, panel.weather_names.index(name)]


def significant(panel: Panel, stations: IntArray, names: Sequence[str], level: float) -> FloatArray:
    """(station, variable): 1 where its Spearman correlation with PM2.5 is significant. PM2.5 always is."""
    pm25 = series(panel, "pm25")
    return np.array(
        [
            [
                name == "pm25" or spearman(pm25[station], series(panel, name)[station])[1] < level
                for name in names
            ]
            for station in stations
        ],
        np.float32,
    )


def recent(windows: Windows, names: Sequence[str], lag: int) -> FloatArray:
    """The last `lag` hours, oldest first, shaped (window, hour, variable). Pollutants come first in `names`.

    A gap takes the region's value, else the last within a day: for weather known only by day, yesterday's.
    """
    panel, lags = windows.panel, np.arange(lag + DAY - 1, -1, -1)
    pollutants = [panel.pollutants.index(name) for name in names if name in POLLUTANTS]
    parts = [own_else_region(windows.air(lags))[..., pollutants]]
    if weather := [panel.weather_names.index(name) for name in names if name not in POLLUTANTS]:
        parts.append(own_else_region(windows.weather(lags))[..., weather])
    values = carried_forward(np.concatenate(parts, -1), axis=1)[:, DAY:]
    values[..., 0] = filled(values[..., 0], windows.latest.pm25[:, None])
    return values


def auxiliary(windows: Windows, names: Sequence[str]) -> FloatArray:
    """(window, column): the weather and its trust for every 24 hours ahead, then land and the calendar.

    Where a window was given no weather, the 24 hours up to the issue time stand in, with no trust.
    """
    panel, columns = windows.panel, []
    if places := [panel.weather_names.index(name) for name in names]:
        future, starts = windows.future, range(0, windows.horizon, DAY)
        hourly = own_else_region(future.values)[..., places]
        days = np.stack([known_mean(hourly[:, start : start + DAY], 1) for start in starts], 1)
        if len(rows := np.flatnonzero(np.isnan(days).any((1, 2)))):
            past = own_else_region(windows[rows].weather(np.arange(DAY)))[..., places]
            days[rows] = filled(days[rows], known_mean(past, 1)[:, None])
        trust = np.stack([future.trust[:, start : start + DAY].mean(1) for start in starts], 1)
        columns += [days.reshape(len(windows), -1), trust]
    # Land has its columns even where there is none, because a panel's land can arrive after training.
    land = dict(zip(panel.land_names, windows.land().T, strict=True))
    columns += [land.get(name, np.full(len(windows), np.nan)) for name in LAND]
    month = panel.clock.dates(windows.issues + 1).astype("datetime64[M]").astype(np.int64) % 12
    columns += [np.eye(4)[(month + 1) % 12 // 3], np.eye(12)[month]]
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class WeatherByIssue:
    """Observed, forecast-like or no weather, drawn once for all the stations of an issue time."""

    random: np.random.Generator
    runs: WeatherAhead | None

    def __call__(self, windows: Windows) -> Future:
        issues, issue = np.unique(windows.issues, return_inverse=True)
        kind, future = self.random.choice(3, len(issues), p=WEATHER_SHARES)[issue], no_weather(windows)
        forecast = first_known(self.runs, simulated_weather) if self.runs else simulated_weather
        for number, ahead in enumerate((observed_weather, forecast)):
            if len(rows := np.flatnonzero(kind == number)):
                future.values[rows], future.trust[rows] = ahead(windows[rows])
        return future
