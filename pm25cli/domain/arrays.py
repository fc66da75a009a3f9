"""Array types, and arithmetic that treats NaN as a gap."""

from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]


def filled(values: FloatArray, fallback: FloatArray | float = 0.0) -> FloatArray:
    return _replaced(values, np.isnan(values), fallback)


def _replaced(values: FloatArray, gaps: BoolArray, fallback: FloatArray | float) -> FloatArray:
    """Up to four times as fast as `where`, since gaps are few or come in runs."""
    result = np.array(values, np.result_type(values, fallback))
    np.copyto(result, fallback, where=gaps)
    return result


def quotient(total: FloatArray, count: FloatArray | IntArray) -> FloatArray:
    """`total / count`, and a gap where nothing was counted."""
    return total / _replaced(count.astype(total.dtype, copy=False), count <= 0, np.nan)


def known_mean(
    values: FloatArray, axis: int | tuple[int, ...], weights: FloatArray | float = 1
) -> FloatArray:
    """The mean of what is not a gap. Unlike `nanmean` it takes weights, and all gaps is no warning."""
    gaps = np.isnan(values)
    if isinstance(weights, float | int):
        return quotient(_sum(_replaced(values, gaps, 0), axis), _sum((~gaps).astype(np.float32), axis))
    counted = np.where(gaps, 0, weights)
    return quotient(_sum(_replaced(values, gaps, 0) * counted, axis), _sum(counted, axis))


def _sum(values: FloatArray, axis: int | tuple[int, ...]) -> FloatArray:
    """Twice as fast as `sum` where the last axes are short."""
    axes = list(ascii_lowercase[: values.ndim])
    return np.asarray(np.einsum(f"{''.join(axes)}->{''.join(np.delete(axes, axis))}", values))


def known_sums(values: FloatArray, starts: IntArray, axis: int) -> tuple[FloatArray, FloatArray]:
    """The total and the count of what is not a gap, in each run along `axis` from one start to the next."""
    total, count = (np.add.reduceat(v, starts, axis, np.float32) for v in (filled(values), ~np.isnan(values)))
    return total, count


def carried_forward(values: FloatArray, axis: int) -> FloatArray:
    """Each gap takes the last value before it along `axis`; leading gaps stay."""
    shape = [-1 if other == axis % values.ndim else 1 for other in range(values.ndim)]
    steps = np.arange(values.shape[axis]).reshape(shape)
    last = np.maximum.accumulate(np.where(np.isnan(values), 0, steps), axis)
    return np.take_along_axis(values, last, axis)


def fill_column(columns: dict[str, FloatArray], name: str, values: FloatArray) -> None:
    """Fill the gaps of a named column, or add it if there is none."""
    columns[name] = filled(columns[name], values) if name in columns else values
