"""Predictors from the air up to the issue time. `history` is `Windows.air` at every lag under `HISTORY`."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled, known_mean
from pm25cli.features.regions import OWN, REGION
from pm25cli.features.windows import Windows
from pm25cli.models.predictors.calendar import DAY, fade

HISTORY = 336
# Long means are taken over a stride that visits every hour of the day.
FORTNIGHT = np.arange(0, HISTORY, 7)
RECENT = np.r_[0:7, 7:25:2, 25:49:5]


def recent_air(history: FloatArray, levels: FloatArray, start: FloatArray) -> list[FloatArray]:
    """Square roots of concentrations, here and in the region: levels, recent changes and longer means."""
    recent, fortnight = (np.sqrt(history[:, lags] / levels[:, None, None]) for lags in (RECENT, FORTNIGHT))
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
    return [column.reshape(len(history), -1) for column in columns]


def rhythm(windows: Windows, history: FloatArray, level: FloatArray) -> tuple[list[FloatArray], FloatArray]:
    """By lead, PM2.5's daily course over the fortnight and yesterday; and where it stands in its episode."""
    roots = np.sqrt(history[..., 0].swapaxes(1, 2) / level[:, None, None], order="C")
    days = roots.reshape(len(windows), 2, -1, DAY)
    courses = days - known_mean(days, 3)[..., None]
    same_hour = -np.arange(windows.horizon + 1) % DAY
    usual, yesterday = (v[..., same_hour].swapaxes(1, 2) for v in (known_mean(courses, 2), courses[:, :, 0]))
    hourly = [8 * usual, 8 * (usual - usual[:, :1]) * fade(windows, DAY), 3 * yesterday * fade(windows, 48)]

    region = _regional(roots[..., : 3 * DAY].swapaxes(1, 2))
    ends = [end.reduce(region[:, :hours], 1) for end in (np.fmax, np.fmin) for hours in (12, 24, 72)]
    return hourly, 2 * (region[:, :1] - np.column_stack([*ends, region[:, [12, 24, 48]]]))


def mixing(history: FloatArray, pollutants: tuple[str, ...]) -> list[FloatArray]:
    """Ozone and NO2 against the fortnight's same hours.

    Their sum follows the photochemistry, and their ratio falls as the air near the ground stagnates.
    """
    if not {"o3", "no2"} <= set(pollutants):
        return []
    ozone, no2 = (_regional(history[..., pollutants.index(name)]) + 5 for name in ("o3", "no2"))
    columns = []
    for values in (3 * np.log(ozone + no2 - 5), 0.7 * np.log(ozone / no2)):
        days = values.reshape(len(history), -1, DAY)
        today = days[:, 0] - known_mean(days, 1)
        now = filled(today[:, 0], today[:, 1])
        columns += [now, known_mean(today[:, :6], 1), known_mean(today, 1), now - today[:, 3]]
    return columns


def _regional(values: FloatArray) -> FloatArray:
    return filled(values[..., REGION], values[..., OWN])
