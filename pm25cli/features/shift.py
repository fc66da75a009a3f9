"""The shift between live weather and the weather that models train on, measured where both exist."""

from dataclasses import dataclass

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled
from pm25cli.domain.variables import SIGNED, VARIABLES

OVERLAP_DAYS = 30
PRIOR_HOURS = 12
"""Hours of assumed agreement, which keep a short overlap from being believed in full."""
BY_RATIO = ("wind_speed", "boundary_layer_height", "radiation", "sunshine")
UNCORRECTED = ("precipitation",)


@dataclass(frozen=True)
class Shift:
    """One variable's correction for each station and UTC day, from the `OVERLAP_DAYS` before that day."""

    name: str
    first_day: int
    amounts: FloatArray

    @classmethod
    def measure(cls, name: str, reference: FloatArray, live: FloatArray, hours: range) -> Shift:
        """Both are shaped (station, hour)."""
        both = ~np.isnan(reference + live) & (name not in UNCORRECTED)
        days = np.array(hours) // 24
        starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
        today = np.arange(len(starts))

        def lately(values: FloatArray | float) -> FloatArray:
            daily = np.add.reduceat(np.where(both, values, 0), starts, axis=1, dtype=np.float64)
            before = daily.cumsum(1) - daily
            return before - before[:, np.maximum(today - OVERLAP_DAYS, 0)]

        count, difference = lately(1.0), lately(reference - live)
        if name in BY_RATIO:
            amounts = (
                np.clip(difference / np.maximum(lately(live), 1e-6), -0.7, 2) * count / (count + PRIOR_HOURS)
            )
        else:
            amounts = difference / (count + PRIOR_HOURS)
        return cls(name, int(days[0]), amounts.astype(np.float32))

    def corrected(self, live: FloatArray, as_of: IntArray) -> FloatArray:
        """(station, hour) values, each hour corrected by what was known at its `as_of`."""
        amount = self.amounts[:, np.clip(as_of // 24 - self.first_day, 0, self.amounts.shape[1] - 1)]
        moved = live + filled(amount * live if self.name in BY_RATIO else amount)
        variable = VARIABLES[self.name]
        return np.clip(moved, variable.lowest if self.name in SIGNED else 0, variable.highest)
