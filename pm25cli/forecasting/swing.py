"""How widely PM2.5 has swung of late. A forecast's errors grow and shrink with it from season to season."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled, known_mean
from pm25cli.features.regions import own_else_region
from pm25cli.features.windows import Windows

SWING_HOURS = 336
LAGS = np.arange(0, SWING_HOURS, 5)
"""The stride visits every hour of the day."""
USUAL_DEVIATION = 0.75
PRIOR_READINGS = 10
"""Readings of the usual swing that are counted in, so that a few cannot make an interval narrow."""


def recent_swing(windows: Windows, offset: float) -> FloatArray:
    """(window,): the fortnight's standard deviation of log(PM2.5 + `offset`), as a multiple of the usual.

    The neighbours stand in for the hours that a station lacks.
    """
    logs = np.log(own_else_region(windows.air(LAGS)[..., 0]) + offset) / USUAL_DEVIATION
    squares = (logs - known_mean(logs, 1)[:, None]) ** 2
    counts = (~np.isnan(squares)).sum(1, np.float32)
    return np.sqrt((filled(squares).sum(1) + PRIOR_READINGS) / (counts + PRIOR_READINGS))
