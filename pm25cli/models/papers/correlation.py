"""The correlations by which the papers choose their lag and inputs. Gaps are left out pair by pair."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled, known_mean

LAGS = (1, 2, 3, 4, 6, 8, 12, 24)
"""The lags whose units tile a day."""
WANTED_CORRELATION = 0.6
LEAST_PAIRS = 3


def autocorrelation(pm25: FloatArray, lags: Sequence[int]) -> FloatArray:
    """(station, hour) to Pearson's coefficient, shaped (station, lag)."""
    rows = []
    for powers in map(_powers, pm25):
        rows.append(_pearson(np.stack([powers[:, lag:] @ powers[:, :-lag].T for lag in lags], -1)))
    return np.array(rows)


def between_stations(pm25: FloatArray) -> FloatArray:
    """(station, hour) to Pearson's coefficient, shaped (station, station)."""
    powers = _powers(pm25)
    return _pearson({i: {j: powers[i] @ powers[j].T for j in range(3 - i)} for i in range(3)})


def _powers(series: FloatArray) -> FloatArray:
    """The powers 0, 1 and 2 of the departures from the mean, along a new first axis. Gaps are zero."""
    departures = filled(series - known_mean(series.astype(np.float64), -1)[..., None])
    return np.stack([~np.isnan(series), departures, departures**2])


def _pearson(sums: Any) -> FloatArray:
    """`sums[i][j]` adds up, over the pairs, one side's i-th power times the other's j-th."""
    count, first, second = sums[0][0], sums[1][0], sums[0][1]
    spread = (count * sums[2][0] - first**2) * (count * sums[0][2] - second**2)
    defined = (spread > 1e-12 * count**2 * sums[2][0] * sums[0][2]) & (count >= LEAST_PAIRS)
    return (count * sums[1][1] - first * second) / np.sqrt(np.where(defined, spread, np.nan))


def suggested_lag(pm25: FloatArray) -> int:
    """Of `LAGS`, the one nearest to where the stations' mean autocorrelation first falls to 0.6."""
    mean = filled(known_mean(autocorrelation(pm25[:: 1 + len(pm25) // 100], LAGS), 0))
    # A daily cycle can bring the curve back up, which is no reason for a longer lag.
    return LAGS[int(np.argmin(abs(np.minimum.accumulate(mean) - WANTED_CORRELATION)))]


def spearman(first: FloatArray, second: FloatArray) -> tuple[float, float, int]:
    """The coefficient of two series, its two-tailed p-value and the number of pairs."""
    from scipy.stats import spearmanr  # Slow to import, and a forecast never needs it.

    both = ~np.isnan(first + second)
    first, second = first[both], second[both]
    if len(first) < LEAST_PAIRS or np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan, np.nan, len(first)
    coefficient, p_value = spearmanr(first, second)
    return float(coefficient), float(p_value), len(first)
