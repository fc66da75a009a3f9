"""How much PM2.5 is jumping from hour to hour. The errors of a forecast's first hours follow it."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.features.regions import own_else_region
from pm25cli.features.windows import Windows
from pm25cli.forecasting.swing import SWING_HOURS

LAST_HOURS, FORTNIGHT = np.arange(8), np.arange(12, SWING_HOURS - 1, 11)
LAGS = np.concatenate([LAST_HOURS, FORTNIGHT])
FADING_HOURS = 2.5
USUAL_CHANGE, USUAL_MOVE = 0.145, 0.06
"""Of log PM2.5: in a measured hour, and in a forecast's first."""
SHARES = (0.45, 0.32, 0.23)
"""Of the last hours' changes, the fortnight's and the forecast's own first move."""
PRIOR_HOURS = (0.2, 5)
"""Usual changes that are counted in, so that a few readings or a stuck sensor cannot close an interval."""
LIMITS = (0.3, 3)


def recent_jitter(windows: Windows, first_hour: FloatArray, offset: float) -> FloatArray:
    """(window,): a mean of hourly changes in log(PM2.5 + `offset`), as a multiple of the usual.

    A model that expects a jump in its `first_hour` is also less sure of it. The neighbours stand in for the
    hours that a station lacks.
    """
    later, earlier = (np.log(own_else_region(windows.air(LAGS + back)[..., 0]) + offset) for back in (0, 1))
    changes = np.split(abs(later - earlier) / USUAL_CHANGE, [len(LAST_HOURS)], 1)
    weights = (np.exp(-LAST_HOURS / FADING_HOURS), np.ones(len(FORTNIGHT)))
    means = [
        (filled(values) @ weight + prior) / (~np.isnan(values) @ weight + prior)
        for values, weight, prior in zip(changes, weights, PRIOR_HOURS, strict=True)
    ]
    move = filled(abs(np.log(first_hour + offset) - later[:, 0]) / USUAL_MOVE, 1)
    return np.clip(np.dot(SHARES, [*means, move]), *LIMITS).astype(np.float32)
