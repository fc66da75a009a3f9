"""Predictors from the weather, past and ahead."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, carried_forward, filled, known_mean, quotient
from pm25cli.features.regions import EAST, NORTH, OWN, REGION
from pm25cli.features.windows import Windows
from pm25cli.models.predictors.calendar import DAY, fade
from pm25cli.models.scales import Scales

TEN_DAYS = np.arange(0, 240, 7)
SPANS = ((0, 2), (2, 5), (0, 3), (5, 9), (0, 6), (9, 18), (0, 12), (18, 30), (0, 24), (24, 48), (48, 72))
"""Hours before the issue time. The first eight are pairs, whose differences are tendencies."""


def hourly_weather(windows: Windows, scales: Scales) -> tuple[list[FloatArray], FloatArray]:
    """The hourly weather predictors, and the regional wind (east, north) in units of its spread."""
    panel, future, names = windows.panel, windows.future, windows.panel.weather_names
    wind = np.zeros((len(windows), windows.horizon + 1, 2), np.float32)
    if not names:
        return [], wind
    past = windows.weather(np.arange(DAY, -1, -1))
    holed = np.isnan(past).any((1, 2, 3))
    past[holed] = carried_forward(past[holed], axis=1)
    series = scales.standard_weather(np.concatenate([past, future.values], 1), panel)
    usual = known_mean(scales.standard_weather(windows.weather(TEN_DAYS), panel), 1)
    lacking = np.isnan(usual).any((1, 2))
    usual[lacking] = filled(usual[lacking], known_mean(series[lacking], 1))

    region, normal = np.ascontiguousarray(series[:, :, REGION]), usual[:, None, REGION]
    now, gaps = region[:, DAY:], np.isnan(region)
    mean = _RunningMean(region)

    # Height above the sea sets a station's pressure, so only its departures say anything.
    relative = np.array([name == "pressure" for name in names], np.float32)
    apart = series[:, DAY:] - relative * usual[:, None]
    level = apart[:, :, REGION]
    trust = np.pad(future.trust, [(0, 0), (1, 0)], constant_values=1)[..., None]
    details = [
        *(gain * (apart[:, :, scope] - level) for scope, gain in ((OWN, 2), (EAST, 6), (NORTH, 6))),
        3 * (now - region[:, DAY - 3 : -3]),
        2 * (now - region[:, :-DAY]),
        2 * (now - known_mean(region[:, DAY - 1 : DAY + 1], 1)[:, None]) * fade(windows, DAY),
        3 * (mean(0, 12) - now),
        mean(6) - normal,
        mean(DAY) - normal,
    ]
    absolute = dict(
        zip(names, np.moveaxis(now + scales.weather_mean / scales.weather_spread, -1, 0), strict=True)
    )
    if "wind_u" in names and "wind_v" in names:
        wind = filled(np.stack([absolute["wind_u"], absolute["wind_v"]], -1))
    if scales.edition > 1:
        # Left to itself, a model believes the details of a run's last days too readily.
        details = [values * trust**2 for values in (*details, *_effects(names, now, mean, absolute))]
    absent, doubt = gaps[:, DAY:] * np.sign(trust), 2 * np.sqrt(1 - trust**2) * (trust > 0)
    return [level * (1 + relative), *details, absent, trust, doubt], wind


class _RunningMean:
    """Means of a (window, hour from a day before the issue time, variable) series around each lead."""

    def __init__(self, series: FloatArray) -> None:
        self.totals, self.counts = filled(series).cumsum(1), (~np.isnan(series)).cumsum(1, np.float32)

    def __call__(self, back: int, ahead: int = 0) -> FloatArray:
        steps = np.arange(DAY, self.totals.shape[1])
        first, last = steps - back, np.minimum(steps + ahead, steps[-1])
        return quotient(*(sums.take(last, 1) - sums.take(first, 1) for sums in (self.totals, self.counts)))


def _effects(
    names: tuple[str, ...], region: FloatArray, mean: _RunningMean, absolute: dict[str, FloatArray]
) -> list[FloatArray]:
    """The curves by which weather acts on particles, which a few years are too short to learn well."""
    now, effects = dict(zip(names, np.moveaxis(region, -1, 0), strict=True)), []
    if "dew_point" in now:  # Water vapour.
        effects.append(np.exp(np.minimum(now["dew_point"], 2)) - 1)
    if "relative_humidity" in now:  # Particles swell near saturation.
        effects.append(3 * np.maximum(now["relative_humidity"] - 1, 0))
    if "wind_speed" in now:  # Calm against light air matters more than breeze against gale.
        effects.append(np.log(np.maximum(absolute["wind_speed"], 0.1)))
    if {"wind_u", "wind_v", "wind_speed"} <= set(now):  # Its direction, and how well the region agrees on it.
        effects += [abs(absolute[name]) - 0.7 for name in ("wind_u", "wind_v")]
        effects.append(np.hypot(absolute["wind_u"], absolute["wind_v"]) - absolute["wind_speed"] + 0.5)
    if "temperature" in now:  # The daily swing stands in for clear skies and inversions at night.
        swing = now["temperature"] - mean(13, 12)[..., names.index("temperature")]
        sizes = np.pad(abs(swing)[..., None], [(0, 0), (DAY, 0), (0, 0)], constant_values=np.nan)
        effects += [4 * swing, 6 * _RunningMean(sizes)(13, 12)[..., 0] - 1.5]
    return [effect[..., None] for effect in effects]


def recent_anomalies(windows: Windows, scales: Scales) -> list[FloatArray]:
    """How unusual the last three days were, and their trend: all there is to tell the weather ahead by."""
    if not scales.weather_normals.size:
        return []
    lags = np.arange(SPANS[-1][1])
    standard = scales.standard_weather(
        np.ascontiguousarray(windows.weather(lags)[:, :, REGION]), windows.panel
    )
    anomalies = (standard - scales.usual_weather(windows, lags)) / scales.anomaly_spread
    spans = np.array([(lags >= first) & (lags < stop) for first, stop in SPANS], np.float32)
    means = quotient(spans @ filled(anomalies), spans @ (~np.isnan(anomalies)).astype(np.float32))
    trends = (means[:, 0:8:2] - means[:, 1:8:2]) * np.array([2, 1.5, 1, 1], np.float32)[:, None]
    return [values.reshape(len(windows), -1) for values in (means[:, 0], trends, means[:, 8:])]


def unrest(windows: Windows, scales: Scales) -> list[FloatArray]:
    """Signs of a front: recent slopes across the region, the last hour's step, and half a day's steps."""
    if not windows.panel.weather_names:
        return []
    past = scales.standard_weather(windows.weather(np.arange(13)), windows.panel)
    region = past[:, :, REGION]
    slopes = [8 * known_mean(past[:, :6, scope] - region[:, :6], 1) for scope in (EAST, NORTH)]
    steps = region[:, :-1] - region[:, 1:]
    return [*slopes, 6 * steps[:, 0], 8 * known_mean(abs(steps), 1) - 1]
