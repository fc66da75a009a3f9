"""A station's region: its nearest neighbours within a radius, never the whole network."""

from dataclasses import dataclass

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, quotient
from pm25cli.domain.stations import EARTH_RADIUS_KM, cartesian_km

NOBODY = -1


@dataclass(frozen=True)
class Regions:
    neighbours: IntArray
    """Station indices shaped (station, neighbour), nearest first, padded with `NOBODY`."""
    positions: FloatArray

    @classmethod
    def find(cls, positions: FloatArray, radius_km: float, most: int) -> "Regions":
        from scipy.spatial import KDTree  # Slow to import, and a forecast reads the stored answer.

        points, count = cartesian_km(positions), len(positions)
        _, found = KDTree(points).query(points, list(range(1, most + 2)), distance_upper_bound=radius_km)
        # Stations at one spot tie with themselves, so "itself" is not always the first found.
        others = np.argsort(found == np.arange(count)[:, None], axis=1, kind="stable")[:, :most]
        found = np.take_along_axis(found, others, axis=1)
        return cls(np.where(found < count, found, NOBODY), positions)

    def offsets_km(self, stations: IntArray) -> FloatArray:
        """How far east and north each neighbour lies, shaped (station, neighbour, 2)."""
        here = self.positions[stations, None]
        north, east = np.moveaxis(self.positions[self.neighbours[stations]] - here, -1, 0)
        east = ((east + 180) % 360 - 180) * np.cos(np.deg2rad(here[..., 0]))
        return (EARTH_RADIUS_KM * np.deg2rad(np.stack([east, north], -1))).astype(np.float32)

    def add_means(self, values: FloatArray, including_itself: bool) -> None:
        """In (station, hour, 2, ...), set each [:, :, 1] to the region's mean of [:, :, 0]."""
        step = max(1, 1_000_000 // max(1, values[:, :1, 0].size))
        for start in range(0, values.shape[1], step):
            own = values[:, start : start + step, 0]
            # The row of zeros at the end is what NOBODY picks.
            numbers = np.zeros((len(own) + 1, *own.shape[1:]), np.float32)
            known = np.zeros(numbers.shape, np.uint8)
            numbers[:-1], known[:-1] = filled(own), ~np.isnan(own)
            total, count = numbers[:-1] * including_itself, known[:-1] * including_itself
            for column in self.neighbours.T:
                total += numbers[column]
                count += known[column]
            values[:, start : start + step, 1] = quotient(total, count)
