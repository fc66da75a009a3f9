"""A station's region: its nearest neighbours within a radius, never the whole network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, quotient
from pm25cli.domain.stations import cartesian_km
from pm25cli.features.geometry import NOBODY, laid_out, offsets_km

OWN, REGION, EAST, NORTH = range(4)
"""The scopes along the third axis of a panel's arrays. Air has the first two, and weather all four."""


def own_else_region(values: FloatArray) -> FloatArray:
    """The station's values without the axis of scopes, and its neighbours' in the gaps."""
    return filled(values[:, :, OWN], values[:, :, REGION])


@dataclass(frozen=True)
class Regions:
    neighbours: IntArray
    """Station indices shaped (station, neighbour), nearest first, padded with `NOBODY`."""
    positions: FloatArray

    @classmethod
    def find(cls, positions: FloatArray, radius_km: float, most: int) -> Regions:
        from scipy.spatial import KDTree  # Slow to import, and a forecast reads the stored answer.

        points, count = cartesian_km(positions), len(positions)
        _, found = KDTree(points).query(points, list(range(1, most + 2)), distance_upper_bound=radius_km)
        # Stations at one spot tie with themselves, so "itself" is not always the first found.
        others = np.argsort(found == np.arange(count)[:, None], axis=1, kind="stable")[:, :most]
        found = np.take_along_axis(found, others, axis=1)
        return cls(np.where(found < count, found, NOBODY), positions)

    @cached_property
    def offsets_km(self) -> FloatArray:
        """How far east and north each neighbour lies, shaped (station, neighbour, 2)."""
        return offsets_km(self.positions[:, None], self.positions[self.neighbours])

    @cached_property
    def members(self) -> IntArray:
        """Each station, followed by its neighbours."""
        return np.column_stack([np.arange(len(self.neighbours)), self.neighbours])

    @cached_property
    def layout(self) -> FloatArray:
        """(station, member, 2): east and north of the region's middle, in units of its spread."""
        offsets = np.pad(self.offsets_km, [(0, 0), (1, 0), (0, 0)])
        offsets[self.members == NOBODY] = np.nan
        return laid_out(offsets)

    def add_means(self, values: FloatArray, including_itself: bool) -> None:
        """In (station, hour, scope, ...), fill the other scopes from `OWN`.

        `EAST` and `NORTH` are means that lean that way. Against the plain mean, they show a front or a
        mountain wind crossing the region.
        """
        weights = np.pad(1 + np.tanh(self.layout), [(0, 0), (0, 0), (1, 0)], constant_values=1).swapaxes(1, 2)
        weights[..., 0] *= including_itself
        _add_means(values, self.members, weights[:, : values.shape[2] - 1])


def _add_means(values: FloatArray, members: IntArray, weights: FloatArray) -> None:
    """Weights are shaped (station, mean, member). Gaps are left out of each mean."""
    weights = np.ascontiguousarray(weights * (members != NOBODY)[:, None])
    step = max(1, 1_000_000 // max(1, values[:, :1, OWN].size))
    for start in range(0, values.shape[1] if values.size else 0, step):
        part = values[:, start : start + step]
        own = part[:, :, OWN].reshape(len(values), -1)
        known, own = (~np.isnan(own)).astype(np.float32), filled(own)
        # A few stations at a time, so that their members' values stay in the processor's cache.
        whole, few = known.all(), max(1, 20_000 // own.shape[1])
        for rows in (slice(first, first + few) for first in range(0, len(values), few)):
            count = weights[rows].sum(2, keepdims=True) if whole else weights[rows] @ known[members[rows]]
            means = quotient(weights[rows] @ own[members[rows]], count)
            part[rows, :, REGION:] = means.reshape(*means.shape[:2], *part[0, :, OWN].shape).swapaxes(1, 2)
