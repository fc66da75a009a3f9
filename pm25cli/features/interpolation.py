"""Bringing values at grid cells or weather stations to our stations."""

import numpy as np
from scipy.spatial import KDTree

from pm25cli.domain.arrays import FloatArray, IntArray, filled, quotient
from pm25cli.domain.stations import cartesian_km


def inverse_distance_weights(
    stations: FloatArray, points: FloatArray, nearest: int = 4
) -> tuple[IntArray, FloatArray]:
    """Each station's nearest points, closest first, and their weights by inverse squared distance.

    Positions are (latitude, longitude) rows. Both results are shaped (station, k), where k is `nearest`
    or the number of points if that is smaller. Each row of weights sums to one.
    """
    tree = KDTree(cartesian_km(points), balanced_tree=False, compact_nodes=False)
    distances, indices = tree.query(cartesian_km(stations), list(range(1, min(nearest, len(points)) + 1)))
    # A station exactly on a point would divide by zero; one metre lets that point dominate.
    weights = np.maximum(distances, 0.001) ** -2
    return indices, weights / weights.sum(axis=1, keepdims=True)


def weighted_to_stations(values: FloatArray, indices: IntArray, weights: FloatArray) -> FloatArray:
    """(time, point) values as (time, station). A point's gap passes its weight to the others."""
    total, counted = np.zeros((2, len(values), len(indices)), values.dtype)
    has_gaps = np.isnan(values).any()
    for points, weight in zip(indices.T, weights.T.astype(values.dtype), strict=True):
        near = values.take(points, axis=1)
        total += (filled(near) if has_gaps else near) * weight
        counted += ~np.isnan(near) * weight if has_gaps else weight
    return quotient(total, counted)
