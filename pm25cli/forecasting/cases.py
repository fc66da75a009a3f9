"""Forecast values with the circumstances that their errors depend on."""

from typing import Any, NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray

LEAD_KNOTS = np.log([1, 2, 4, 9, 24, 60, 120, 192, 384])
"""The logarithms of the leads between which errors change little."""


class Cases(NamedTuple):
    """What a quantile depends on. The arrays broadcast together."""

    pm25: FloatArray
    lead: FloatArray
    """Hours since the newest reading, which is the lead when readings are fresh."""
    trust: FloatArray
    hour: IntArray
    share: FloatArray
    """The part of the value that is forecast rather than measured: 1 but for today's mean."""
    stations: FloatArray
    """How many stations the value averages."""
    swing: FloatArray
    """See `recent_swing`."""
    jitter: FloatArray
    """See `recent_jitter`."""

    def flat(self) -> Cases:
        return Cases(*(values.ravel() for values in np.broadcast_arrays(*self)))

    def rows(self, rows: Any) -> Cases:
        return Cases(*(values[rows] for values in self))
