"""After a short history, a forecast's later days settle towards the recent air.

Once the readings at the issue time say no more, a model falls back on the months that it trained on. With
less than a year of them, those are another season's.
"""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.features.regions import own_else_region
from pm25cli.features.windows import Windows
from pm25cli.models.predictors.air import HISTORY
from pm25cli.models.predictors.calendar import DAY, onset
from pm25cli.models.scales import Scales

ONSET_HOURS = 12
PRIOR_DAYS = 2
"""Days at the level that are counted in, so that a few readings cannot set a week's forecast."""


def settled(pm25: FloatArray, windows: Windows, level: FloatArray, scales: Scales) -> FloatArray:
    """Past the first day, up to `scales.settling` of `pm25` gives way, as far as the weather is in doubt.

    `pm25` is (window, lead) and `level` is (window, 1).
    """
    if not scales.settling or windows.horizon <= DAY:
        return pm25
    doubt = (1 - windows.future.trust**2) ** 2
    share = float(scales.settling) * onset(windows.horizon, ONSET_HOURS, DAY).astype(np.float32) * doubt
    same_hour = -np.arange(1, windows.horizon + 1) % DAY
    return pm25 + share * (_usual_day(windows, level)[:, same_hour] - pm25)


def _usual_day(windows: Windows, level: FloatArray) -> FloatArray:
    """(window, lag under a day): halfway, as a ratio, from the level to the fortnight's mean at that hour."""
    days = own_else_region(windows.air(np.arange(HISTORY))[..., 0]).reshape(len(windows), -1, DAY)
    counts = (~np.isnan(days)).sum(1, np.float32)
    return np.sqrt(level * (filled(days).sum(1) + PRIOR_DAYS * level) / (counts + PRIOR_DAYS))
