"""The numbers that `boxnet` and `gbm` learn from, made from windows. None is ever NaN.

Each is scaled to a spread of about one, and is zero when nothing is unusual or nothing is known.
"""

from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, carried_forward, filled, known_mean, quotient
from pm25cli.features.derived import sun_height
from pm25cli.features.normals import year_share
from pm25cli.features.regions import EAST, NORTH, OWN, REGION
from pm25cli.features.windows import LATEST_WITHIN_HOURS, Windows
from pm25cli.models.scales import Scales
from pm25cli.models.stations import trained_rows

HISTORY = 336
# Long means are taken over a stride that visits every hour of the day.
FORTNIGHT = np.arange(0, HISTORY, 7)
TEN_DAYS = np.arange(0, 240, 7)
RECENT = np.r_[0:7, 7:25:2, 25:49:5]
DAY = 24
YEAR_WAVES = slice(-2, None)
"""The hourly predictors that give the time of year."""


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


def predictors(windows: Windows, scales: Scales) -> Predictors:
    levels, latest = scales.current_levels(windows), windows.latest
    faith = np.exp(-latest.age / DAY) * (latest.age < LATEST_WITHIN_HOURS)
    start = (faith * filled(latest.pm25 / levels[:, 0]) + 1 - faith).astype(np.float32)
    weather, wind = _weather(windows, scales)
    around, slope = _neighbours(windows, levels[:, 0], start, wind[:, 0])
    blown_away = np.tanh(wind @ slope[..., None]) * _fade(windows, 8)
    hourly = np.concatenate([*weather, blown_away, *_calendar(windows, scales)], -1, dtype=np.float32)
    context = np.column_stack([*_air(windows, levels, start), *around, faith, latest.from_neighbours])
    station = trained_rows(scales.stations, windows.panel)[windows.stations] + 1
    return Predictors(_bounded(hourly), _bounded(context), start, station.astype(np.int32), levels[:, 0])


def _bounded(values: FloatArray) -> FloatArray:
    """An outlier stops at the edge of what training can have seen."""
    values = values.astype(np.float32, copy=False)
    np.copyto(values, 0, where=np.isnan(values))
    return values.clip(-6, 6, out=values)


def _fade(windows: Windows, *hours: float) -> FloatArray:
    return np.exp(-np.arange(windows.horizon + 1)[:, None] / hours).astype(np.float32)


def _weather(windows: Windows, scales: Scales) -> tuple[list[FloatArray], FloatArray]:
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
    totals, counts = filled(region).cumsum(1), (~gaps).cumsum(1, np.float32)

    def mean(back: int, ahead: int = 0) -> FloatArray:
        steps = np.arange(DAY, region.shape[1])
        first, last = steps - back, np.minimum(steps + ahead, steps[-1])
        return quotient(
            totals.take(last, 1) - totals.take(first, 1), counts.take(last, 1) - counts.take(first, 1)
        )

    # Height above the sea sets a station's pressure, so only its departures say anything.
    relative = np.array([name == "pressure" for name in names], np.float32)
    apart = series[:, DAY:] - relative * usual[:, None]
    level = apart[:, :, REGION]
    trust = np.pad(future.trust, [(0, 0), (1, 0)], constant_values=1)[..., None]
    columns: list[np.ndarray] = [
        level * (1 + relative),
        *(gain * (apart[:, :, scope] - level) for scope, gain in ((OWN, 2), (EAST, 6), (NORTH, 6))),
        3 * (now - region[:, DAY - 3 : -3]),
        2 * (now - region[:, :-DAY]),
        2 * (now - known_mean(region[:, DAY - 1 : DAY + 1], 1)[:, None]) * _fade(windows, DAY),
        3 * (mean(0, 12) - now),
        mean(6) - normal,
        mean(DAY) - normal,
        gaps[:, DAY:] & (trust > 0),
        trust,
        2 * np.sqrt(1 - trust**2) * (trust > 0),
    ]
    if "wind_u" in names and "wind_v" in names:
        places = [names.index("wind_u"), names.index("wind_v")]
        wind = filled(now[..., places] + scales.weather_mean[places] / scales.weather_spread[places])
    return columns, wind


def _calendar(windows: Windows, scales: Scales) -> list[FloatArray]:
    hours = windows.issues[:, None] + np.arange(windows.horizon + 1)
    # The calendar is worked out once for each hour that occurs, and then looked up.
    distinct, places = np.unique(hours, return_inverse=True)
    starts = windows.panel.clock.local_starts(distinct)
    day, year, days = starts % DAY * np.pi / 12, 2 * np.pi * year_share(distinct), starts // DAY
    columns = [wave(turns * day) for turns in (1, 2) for wave in (np.sin, np.cos)]
    columns += [((days + 3) % 7 >= 5) | np.isin(days, scales.days_off)]
    night, since_dusk = divmod(starts - 18, DAY)
    for nights in (scales.great_fireworks, scales.lesser_fireworks):
        festive = np.isin(night, nights)
        columns += [6 * festive * np.exp(-0.5 * ((since_dusk - peak) / 1.5) ** 2) for peak in (3, 6.5)]
    columns += [wave(year) * scales.seasonal for wave in (np.sin, np.cos)]
    return [
        2 * sun_height(hours, windows.panel.regions.positions[windows.stations])[..., None],
        np.broadcast_to(_fade(windows, 2, 8, 48), (*hours.shape, 3)),
        np.stack(columns, -1, dtype=np.float32).take(places, 0),
    ]


def _air(windows: Windows, levels: FloatArray, start: FloatArray) -> list[FloatArray]:
    """Square roots of concentrations, here and in the region: levels, recent changes and longer means."""
    recent, fortnight = (np.sqrt(windows.air(lags) / levels[:, None, None]) for lags in (RECENT, FORTNIGHT))
    now, long_mean = filled(recent[:, 0], filled(recent[:, 1], recent[:, 2])), known_mean(fortnight, 1)
    now[:, OWN, 0] = np.sqrt(start)
    means = [known_mean(recent[:, : RECENT.searchsorted(hours)], 1) for hours in (12, 48)]
    # The gases drift in their own ways over the years, so only their departures from the fortnight count.
    usual = long_mean + 0.05
    usual[..., 0] = 1
    five_days = known_mean(fortnight[:, : FORTNIGHT.searchsorted(120), :, 0], 1)
    columns = [
        *(2 * (values / usual - 1) for values in (now, *means)),
        *(3 * (now - recent[:, lag]) for lag in (1, 3)),
        *(3 * (now - recent[:, lag])[..., 0] for lag in (2, 6)),
        *(2 * (values - 1) for values in (five_days, long_mean[..., 0])),
        18 * (recent[:, 0] - recent[:, 1])[..., 0].clip(-0.1, 0.1),
        np.isnan(now).mean(-1),
    ]
    return [column.reshape(len(windows), -1) for column in columns]


def _neighbours(
    windows: Windows, level: FloatArray, start: FloatArray, wind: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """How the air nearby and upwind differs from here, and its slope (east, north) across the region."""
    roots = np.sqrt(windows.neighbour_pm25([0, 1, 3]) / level[:, None, None])
    excess, change = roots[..., :1] - np.sqrt(start)[:, None, None], roots[..., :1] - roots[..., 1:]
    offsets = windows.panel.regions.offsets_km[windows.stations]
    bearing = offsets / (np.linalg.norm(offsets, axis=-1, keepdims=True) + 2)
    upwind = np.exp(-2 * (bearing * np.tanh(wind)[:, None]).sum(-1)) * np.sqrt(windows.nearness)
    signals = np.concatenate([excess, change], -1)
    centred = signals - known_mean(signals, 1)[:, None]
    slopes = 8 * filled(known_mean(centred[..., None] * bearing[:, :, None], 1))
    columns = [
        *(4 * known_mean(signals, 1, weights[..., None]) for weights in (windows.nearness, upwind)),
        2 * np.fmax.reduce(excess, 1),
        2 * np.fmin.reduce(excess, 1),
        3 * np.fmin.reduce(change[..., 0], 1),
        slopes.reshape(len(windows), -1),
    ]
    return columns, slopes[:, 0]
