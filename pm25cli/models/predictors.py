"""The numbers that `boxnet` and `gbm` learn from, made from windows. None is ever NaN."""

import os
from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, carried_forward, filled, known_mean
from pm25cli.features.derived import sun_height
from pm25cli.features.normals import year_share
from pm25cli.features.panel import OWN, REGION
from pm25cli.features.windows import LATEST_WITHIN_HOURS, Windows
from pm25cli.models.scales import Scales
from pm25cli.models.stations import trained_rows

X = set(os.environ.get("X", "").split(","))
HISTORY = 336
# Long means are taken over a stride that visits every hour of the day.
FORTNIGHT = np.arange(0, HISTORY, 7)
TEN_DAYS = np.arange(0, 240, 7)
RECENT = np.r_[0:7, 7:25:2, 25:49:5]
DAY = 24
LINGERING = ("wind_u", "wind_v", "wind_speed", "precipitation", "relative_humidity", "boundary_layer_height")
"""Weather whose effect builds up over hours."""


class Predictors(NamedTuple):
    hourly: FloatArray
    """(window, lead, predictor): the weather and the calendar, from the issue hour itself to the horizon."""
    context: FloatArray
    """(window, predictor): the air up to the issue time."""
    start: FloatArray
    """(window,): PM2.5 at the issue time, as a multiple of `level`."""
    station: IntArray
    """(window,): the place among the trained stations, counted from 1; 0 for any other."""
    level: FloatArray
    """(window,): the station's usual PM2.5 these days."""


def predictors(windows: Windows, scales: Scales, replay: int = 0) -> Predictors:
    levels = scales.current_levels(windows)
    latest = windows.latest
    faith = np.exp(-latest.age / 24) * (latest.age < LATEST_WITHIN_HOURS)
    start = faith * filled(latest.pm25 / levels[:, 0]) + 1 - faith
    weather, wind = _weather(windows, scales, replay)
    around, slope = _neighbours(windows, levels[:, 0], start, wind[:, replay])
    inflow = np.tanh((wind * slope[:, None]).sum(-1, keepdims=True)) * np.exp(-abs(np.arange(-replay, windows.horizon + 1, dtype=np.float32)) / 8)[:, None]
    hourly = np.concatenate([*weather, inflow, _calendar(windows, scales, replay)], -1, dtype=np.float32)
    context = np.column_stack([*_air(windows, levels, start), *around, faith, latest.from_neighbours])
    station = trained_rows(scales.stations, windows.panel)[windows.stations] + 1
    return Predictors(_bounded(hourly), _bounded(context), start.astype(np.float32), station.astype(np.int32), levels[:, 0])


def _bounded(values: FloatArray) -> FloatArray:
    """A gap becomes "nothing unusual", and an outlier stops at the edge of what training can have seen."""
    return np.clip(filled(values.astype(np.float32, copy=False)), -6, 6)


def _weather(windows: Windows, scales: Scales, replay: int) -> tuple[list[FloatArray], FloatArray]:
    """The hourly weather predictors, and the regional wind (east, north) in units of its spread."""
    panel, future, names = windows.panel, windows.future, windows.panel.weather_names
    if not names:
        return [], np.zeros((len(windows), replay + windows.horizon + 1, 2), np.float32)
    past = carried_forward(windows.weather(np.arange(DAY + replay, -1, -1)), axis=1)
    both = scales.standard_weather(np.concatenate([past, future.values], 1), panel)
    own, region = (np.ascontiguousarray(both[:, :, scope]) for scope in (OWN, REGION))
    now, issue = region[:, DAY:], DAY + replay
    usual = known_mean(scales.standard_weather(windows.weather(TEN_DAYS), panel), 1)
    if np.isnan(usual).any():
        usual = filled(usual, known_mean(both, 1))
    departure = now - usual[:, None, REGION]
    # Height above the sea sets a station's pressure, so only its departures say anything.
    absolute = np.array([name != "pressure" for name in names], np.float32)
    local = own[:, DAY:] - now - (usual[:, OWN] - usual[:, REGION])[:, None] * (1 - absolute)
    gaps = np.isnan(region)
    totals, counts = filled(region).cumsum(1), (~gaps).cumsum(1, np.float32)

    def mean(back: int, ahead: int = 0) -> FloatArray:
        """Over the hours after `back` hours earlier, up to `ahead` hours later."""
        steps = np.arange(DAY, region.shape[1])
        first, last = steps - back, np.minimum(steps + ahead, steps[-1])
        count = counts[:, last] - counts[:, first]
        return (totals[:, last] - totals[:, first]) / np.where(count > 0, count, np.nan)

    lingering = [place for place, name in enumerate(names) if name in LINGERING]
    quarter = mean(6)
    fade = np.exp(-abs(np.arange(-replay, windows.horizon + 1, dtype=np.float32)) / 24)[:, None]
    since = (now - known_mean(region[:, issue - 1 : issue + 1], 1)[:, None]) * fade
    trust = np.concatenate([np.ones((len(windows), replay + 1), np.float32), future.trust], 1)[..., None]
    missing = gaps[:, DAY:]
    columns = [
        now * absolute,
        2 * local,
        2 * departure,
        3 * (now - region[:, DAY - 3 : -3]),
        2 * (now - region[:, :-DAY]),
        *([] if "nosince" in X else [2 * since]),
        *([] if "noahead" in X else [3 * (mean(0, 3) - now)]),
        *([3 * (mean(0, 12) - now)] if "ahead12" in X else []),
        *([3 * (now - region[:, DAY - 1 : -1])] if "d1" in X else []),
        *([2 * (now - mean(12))] if "m12" in X else []),
        *([quarter - usual[:, None, REGION], mean(24) - usual[:, None, REGION]] if "allmeans" in X else [quarter[..., lingering], mean(24)[..., lingering]]),
        missing & (trust > 0),
        trust,
        2 * np.sqrt(1 - trust**2) * (trust > 0),
    ]
    wind = np.zeros((*now.shape[:2], 2), np.float32)
    if "wind_u" in names and "wind_v" in names:
        places = [names.index("wind_u"), names.index("wind_v")]
        wind = filled(now[..., places] + scales.weather_mean[places] / scales.weather_spread[places])
    return columns, wind


def _calendar(windows: Windows, scales: Scales, replay: int) -> FloatArray:
    leads = np.arange(-replay, windows.horizon + 1)
    hours = windows.issues[:, None] + leads
    span = np.arange(hours.min(), hours.max() + 1)
    # The calendar is worked out once for each hour that occurs, and then looked up.
    used = np.zeros(len(span), bool)
    used[hours - span[0]] = True
    starts = windows.panel.clock.local_starts(span[used])
    day, year, days = starts % 24 * np.pi / 12, 2 * np.pi * year_share(span[used]), starts // 24
    columns = [wave(turns * day) for turns in (1, 2) for wave in (np.sin, np.cos)]
    columns += [wave(year) * scales.seasonal for wave in (np.sin, np.cos)]
    columns += [((days + 3) % 7 >= 5) | np.isin(days, scales.days_off)]
    for nights in (scales.great_fireworks, scales.lesser_fireworks):
        evening = np.isin((starts - 18) // 24, nights) * ("nofire" not in X)
        columns += [6 * evening * np.exp(-0.5 * (((starts - 18) % 24 - peak) / 1.5) ** 2) for peak in (3, 6.5)]
    calendar = np.stack(columns, -1, dtype=np.float32)[used.cumsum()[hours - span[0]] - 1]
    sun = 2 * sun_height(hours, windows.panel.regions.positions[windows.stations])[..., None]
    fades = np.exp(-abs(leads[:, None]) / np.array([2, 8, 48], np.float32))
    return np.concatenate([calendar, sun, np.broadcast_to(fades, (*hours.shape, 3))], -1, dtype=np.float32)


def _air(windows: Windows, levels: FloatArray, start: FloatArray) -> list[FloatArray]:
    """Square roots of concentrations: their levels, recent changes and longer means."""
    recent, fortnight = (np.sqrt(windows.air(lags) / levels[:, None, None]) for lags in (RECENT, FORTNIGHT))
    long_mean = known_mean(fortnight, 1)
    now = filled(recent[:, 0], filled(recent[:, 1], recent[:, 2]))
    now[:, OWN, 0] = np.sqrt(start)
    changes = [3 * (now - recent[:, lag]) for lag in (1, 3)]
    means = [known_mean(recent[:, : RECENT.searchsorted(hours)], 1) for hours in (12, 48)]
    # The gases drift in their own ways over the years, so only their departures from the fortnight count.
    usual = long_mean.copy() if "absgas" not in X else np.ones_like(long_mean)
    usual[..., 0] = 1
    departures = [2 * (values / (usual + 0.05) - 1) for values in (now, *means)]
    pm25 = [3 * (now - recent[:, lag])[..., 0] for lag in (2, 6)] + [2 * (long_mean[..., 0] - 1)]
    pm25 += [2 * (known_mean(fortnight[:, : FORTNIGHT.searchsorted(120), :, 0], 1) - 1)]
    pm25 += [6 * (recent[:, 0] - recent[:, 1])[..., 0].clip(-0.1, 0.1) * 3] if "sharp" in X else []
    return [c.reshape(len(windows), -1) for c in (*departures, *changes, *pm25, np.isnan(now).mean(-1))]


def _neighbours(
    windows: Windows, level: FloatArray, start: FloatArray, wind: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """How the air nearby and upwind differs from here, and its slope (east, north) across the region."""
    roots = np.sqrt(windows.neighbour_pm25([0, 1, 3]) / level[:, None, None])
    excess = roots[..., 0] - np.sqrt(start)[:, None]
    change = roots[..., :1] - roots[..., 1:]
    offsets = windows.panel.regions.offsets_km(windows.stations)
    bearing = offsets / (np.linalg.norm(offsets, axis=-1, keepdims=True) + 2)
    upwind = np.exp(-2 * (bearing * np.tanh(wind)[:, None]).sum(-1)) * np.sqrt(windows.nearness)
    signals = np.concatenate([excess[..., None], change], -1)
    columns = [4 * known_mean(signals, 1, weights[..., None]) for weights in (windows.nearness, upwind)]
    columns += [2 * np.fmax.reduce(excess, 1), 2 * np.fmin.reduce(excess, 1), 3 * np.fmin.reduce(change[..., 0], 1)]
    centred = signals - known_mean(signals, 1)[:, None]
    slopes = 8 * filled(known_mean(centred[..., None] * bearing[:, :, None], 1))
    if "noslope" in X:
        slopes = slopes * 0
    return [*columns, slopes.reshape(len(windows), -1)], slopes[:, 0]
