"""A forecast's sums and means over periods that overlap, as GFS's do: hours 0-3, 0-6, 6-9, 6-12."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray


class Period(NamedTuple):
    """In steps since the model's start."""

    first: int
    last: int


def without_restarts(run: Mapping[Period, FloatArray], means: bool) -> None:
    """In place, make each sum one since the run's start, or each mean one since the step before."""
    totals: dict[int, FloatArray | float] = {0: 0}
    for (first, last), values in sorted(run.items(), key=lambda item: item[0].last):
        before = totals[max(step for step in totals if step <= first)]
        total, previous = before + values * np.float64(last - first if means else 1), max(totals)
        if not means:
            values[:] = total
        elif previous > first:
            values[:] = np.maximum(total - totals[previous], 0) / (last - previous)
        totals[last] = total
