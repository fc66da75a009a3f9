"""What is usual at a station for the time of year and the hour of the day."""

from dataclasses import dataclass

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, quotient

SEASONS = 24
YEAR_HOURS = 365.2422 * 24
_APART = abs((np.arange(SEASONS)[:, None] - np.arange(SEASONS) + SEASONS // 2) % SEASONS - SEASONS // 2)
_KERNEL = np.exp(-0.5 * (_APART / 1.2) ** 2) + 1e-3 * 0.5**_APART
SMOOTHING = (_KERNEL / _KERNEL.sum(1, keepdims=True)).astype(np.float32)
"""How much each half month counts towards each one's normal."""


def year_share(hours: IntArray) -> FloatArray:
    """How far through the year each hour is, from 0 to 1."""
    years = hours / YEAR_HOURS
    return years - np.floor(years)  # Several times faster than `%`.


@dataclass(frozen=True)
class Normals:
    table: FloatArray
    """(station, half month, UTC hour of the day, ...); NaN where a station has no value at that hour."""

    @classmethod
    def fit(cls, values: FloatArray, hours: range) -> Normals:
        """From (station, hour, ...). A time of year without data takes the nearest that has some."""
        total, count = np.zeros((2, SEASONS, len(values), 24, *values.shape[2:]), np.float32)
        for start in range(hours.start // 24 * 24, hours.stop, 24):
            first, stop = max(start, hours.start), min(start + 24, hours.stop)
            day = values[:, first - hours.start : stop - hours.start]
            season = int(_season(np.array(start)))
            total[season, :, first - start : stop - start] += filled(day)
            count[season, :, first - start : stop - start] += ~np.isnan(day)
        table = quotient(np.tensordot(SMOOTHING, total, 1), np.tensordot(SMOOTHING, count, 1))
        return cls(np.ascontiguousarray(table.swapaxes(0, 1)))

    def at(self, stations: IntArray, hours: IntArray) -> FloatArray:
        """For (window,) stations and (window, step) hours. A window keeps the season of its first step."""
        cells = ((stations * SEASONS + _season(hours[:, 0])) * 24)[:, None] + hours % 24
        return self.table.reshape(len(self.table) * SEASONS * 24, *self.table.shape[3:]).take(cells, axis=0)


def _season(hours: IntArray) -> IntArray:
    return (year_share(hours) * SEASONS).astype(np.int64)
