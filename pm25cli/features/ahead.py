"""The weather that windows are given for the hours ahead: observed, none, or observed and then degraded."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean
from pm25cli.domain.vapour import humidity
from pm25cli.domain.variables import SIGNED
from pm25cli.features.panel import REGION
from pm25cli.features.windows import Future, WeatherAhead, Windows

WeatherSetting = Literal["runs", "simulated", "observed", "none"]
DONOR_DAYS = range(16, 38)
"""Errors are borrowed from this long before: the same season, but other weather."""
CACHED_STATION_HOURS = 20_000
"""So many hours' weather stays in the processor's cache while it is worked on."""


def skill(age_hours: FloatArray | IntArray) -> FloatArray:
    """A weather run's correlation with the truth, by hours since its issue.

    The curve follows the wind errors of ECMWF's runs in Europe: 0.98 at first, 0.8 on day 4, 0.5 on day 7.
    """
    return (0.98 * np.exp(-((np.maximum(age_hours, 0) / 200) ** 2.3))).astype(np.float32)


def trusted(values: FloatArray, trust: FloatArray | float) -> Future:
    """No trust goes to an hour without weather."""
    covered = ~np.isnan(values[:, :, REGION]).all(-1)
    return Future(values, np.where(covered, trust, 0).astype(np.float32))


def observed_weather(windows: Windows) -> Future:
    return trusted(windows.panel.take(windows.panel.weather, windows.stations[:, None], windows.valid), 1)


def no_weather(windows: Windows) -> Future:
    shape = (len(windows), windows.horizon, *windows.panel.weather.shape[2:])
    return Future(np.full(shape, np.nan, np.float32), np.zeros(shape[:2], np.float32))


def simulated_weather(windows: Windows) -> Future:
    """Runs as wrong as real ones, issued at the issue time. The same issue always gets the same run."""
    kept = skill(np.arange(1, windows.horizon + 1))[None]

    def run(part: Windows) -> FloatArray:
        days = DONOR_DAYS.start + part.issues * 7919 % len(DONOR_DAYS)
        return _degraded(part, part.valid, kept, np.sqrt(1 - kept**2), -24 * days)

    parts = windows.parts(1 + CACHED_STATION_HOURS // windows.horizon)
    return trusted(np.concatenate([run(part) for part in parts]), kept)


def first_known(*layers: WeatherAhead) -> WeatherAhead:
    """For each hour, the first of the layers that covers it."""

    def ahead(windows: Windows) -> Future:
        values, trust = layers[0](windows)
        for layer in layers[1:]:
            other, uncovered = layer(windows), trust == 0
            values[uncovered], trust[uncovered] = other.values[uncovered], other.trust[uncovered]
        return Future(values, trust)

    return ahead


@dataclass(frozen=True)
class VariedWeather:
    """Training weather: each window draws observed, forecast-like or none, so that one model serves all.

    Real runs err in ways that no one recipe matches, so the pace, the spread, the timing and a constant
    bias all vary, and now and then a run is stale, ends early or lacks a variable.
    """

    random: np.random.Generator
    shares: tuple[float, float, float]
    """Observed, forecast-like, none."""
    runs: WeatherAhead | None = None
    """Stored runs, which take the place of degraded weather wherever there is one."""

    def __call__(self, windows: Windows) -> Future:
        future = observed_weather(windows)
        kind = self.random.choice(3, len(windows), p=self.shares)
        if future.values.shape[-1] and len(rows := np.flatnonzero(kind == 1)):
            future.values[rows], future.trust[rows] = self._forecast_like(windows[rows])
        future.values[kind == 2], future.trust[kind == 2] = np.nan, 0
        return future

    def _forecast_like(self, windows: Windows) -> Future:
        random, count = self.random, (len(windows), 1)
        leads = np.arange(1, windows.horizon + 1)
        age = leads + random.exponential(np.where(random.random(count) < 0.1, 48, 4))
        kept = skill(age * random.lognormal(0, 0.15, count))
        spread = np.sqrt(1 - kept**2) * random.uniform(0.85, 1.1, count).astype(np.float32)
        slip = np.rint(random.normal(0, 0.4, count) * np.sqrt(age / 24)).astype(np.int64)
        donors = 24 * random.choice(DONOR_DAYS, len(windows)) * random.choice([-1, 1], len(windows))
        values = _degraded(windows, windows.valid + slip, kept, spread, donors)
        per_variable = (len(windows), 1, 1, values.shape[-1])
        bias = 0.1 * values[:, :, REGION, None].std(1, keepdims=True) * random.normal(size=per_variable)
        values += filled(bias).astype(np.float32) * np.isin(
            windows.panel.weather_names, [*SIGNED, "pressure"]
        )
        future = trusted(values, skill(age))
        if self.runs:
            future = first_known(self.runs, lambda _: future)(windows)
        ends = np.where(random.random(count) < 0.1, random.integers(0, windows.horizon + 1, count), np.inf)
        lost = (leads > ends)[:, :, None, None] | (random.random(per_variable) < 0.04)
        return trusted(np.where(lost, np.nan, future.values), future.trust)


def _degraded(
    windows: Windows, hours: IntArray, kept: FloatArray, spread: FloatArray, donors: IntArray
) -> FloatArray:
    """Keep a share of the true anomaly at `hours`, and add `spread` of the anomaly `donors` hours away."""
    panel, stations = windows.panel, windows.stations[:, None]
    elsewhere = windows.valid + donors[:, None]
    # A donor beyond the data wraps around by whole days.
    elsewhere = panel.hours.start + (elsewhere - panel.hours.start) % max(24, len(panel.hours) // 24 * 24)
    truth, donor = panel.take(panel.weather, stations, hours), panel.take(panel.weather, stations, elsewhere)
    normal, usual = (panel.weather_normals.at(windows.stations, at) for at in (windows.valid, elsewhere))
    values = (
        normal + kept[..., None, None] * (truth - normal) + spread[..., None, None] * filled(donor - usual)
    )
    run, true = (dict(zip(panel.weather_names, np.moveaxis(a, -1, 0), strict=True)) for a in (values, truth))
    if "precipitation" in run:
        # A blend would leave a trace of every true shower, so a day's rain is the truth's or the donor's.
        draw = (windows.issues[:, None] * 0.618034 + windows.valid // 24 * 0.414214) % 1
        right = (draw < kept**2)[..., None] | np.isnan(true["precipitation"])
        borrowed = filled(donor[..., panel.weather_names.index("precipitation")])
        run["precipitation"][:] = np.where(right, true["precipitation"], borrowed)
    # A run agrees with itself. Blended apart, these would give a second glimpse of the truth.
    if {"wind_u", "wind_v", "wind_speed"} <= set(run):
        disorder = true["wind_speed"] - np.hypot(true["wind_u"], true["wind_v"])
        speed = np.hypot(run["wind_u"], run["wind_v"]) + known_mean(disorder, 1)[:, None]
        run["wind_speed"][:] = filled(speed, run["wind_speed"])
    if {"temperature", "dew_point", "relative_humidity"} <= set(run):
        run["dew_point"][:] = np.minimum(run["dew_point"], filled(run["temperature"], np.inf))
        run["relative_humidity"][:] = filled(
            humidity(run["temperature"], run["dew_point"]), run["relative_humidity"]
        )
    return np.maximum(values, np.where(np.isin(panel.weather_names, SIGNED), -np.inf, 0).astype(np.float32))
