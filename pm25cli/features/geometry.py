"""Where places lie from each other. Positions are latitude and longitude in degrees, along the last axis."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean
from pm25cli.domain.stations import EARTH_RADIUS_KM, cartesian_km

NOBODY = -1


def offsets_km(here: FloatArray, there: FloatArray) -> FloatArray:
    """How far east and north of `here` it is to `there`."""
    north, east = np.moveaxis(there - here, -1, 0)
    east = ((east + 180) % 360 - 180) * np.cos(np.deg2rad(here[..., 0]))
    return (EARTH_RADIUS_KM * np.deg2rad(np.stack([east, north], -1))).astype(np.float32)


def laid_out(offsets: FloatArray) -> FloatArray:
    """(group, member, 2) offsets from each group's middle, in units of its spread. Gaps lie there."""
    offsets = offsets - known_mean(offsets, 1)[:, None]
    return filled(offsets) / (np.sqrt(known_mean(offsets**2, 1))[:, None] + 1)


def spaced(positions: FloatArray, km: float) -> FloatArray:
    """Each position that is more than `km` from all those kept before it."""
    points, left, kept = cartesian_km(positions), np.arange(len(positions)), []
    while len(left):
        kept.append(left[0])
        left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) > km]
    return positions[kept]


def nearest(positions: FloatArray, centres: FloatArray, km: float) -> IntArray:
    """Which of the centres is closest to each position, or `NOBODY` beyond `km`."""
    points, others = cartesian_km(positions), cartesian_km(centres)
    closest = (points @ others.T).argmax(1)
    return np.where(np.linalg.norm(points - others[closest], axis=1) <= km, closest, NOBODY)
