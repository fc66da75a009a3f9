"""The correlations from which the papers choose their lag and their inputs. Gaps are left out pair by pair."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean

LAGS = (1, 2, 3, 4, 6, 8, 12, 24)
"""The lags whose units tile a day."""
WANTED_CORRELATION = 0.6
LEAST_PAIRS = 3


def pearson(first: FloatArray, second: FloatArray) -> FloatArray:
    """Along the last axis; NaN where either side is constant or pairs are too few."""
    gaps = np.isnan(first + second)
    a, b = (np.where(gaps, np.nan, side.astype(np.float64)) for side in (first, second))
    a, b = (filled(side - known_mean(side, -1)[..., None]) for side in (a, b))
    spread = np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    return (a * b).sum(-1) / np.where((spread > 0) & ((~gaps).sum(-1) >= LEAST_PAIRS), spread, np.nan)


def autocorrelation(pm25: FloatArray, lags: IntArray | range | tuple[int, ...]) -> FloatArray:
    """(station, hour) to (station, lag)."""
    return np.array([[pearson(series[lag:], series[:-lag]) for lag in lags] for series in pm25])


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
