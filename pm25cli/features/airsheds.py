"""Airsheds: cities with their countryside, where these have more stations than a region holds.

Downtown, a station's nearest neighbours then all lie downtown, and miss the outskirts that a front or a plume
reaches first. An airshed is one view of them all, the same from each of its stations.
"""

from dataclasses import dataclass

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean, quotient
from pm25cli.domain.stations import cartesian_km
from pm25cli.features.geometry import NOBODY, laid_out, nearest, offsets_km, spaced
from pm25cli.features.panel import Panel
from pm25cli.features.regions import OWN

AIRSHED_KM = 100
SIDES = np.deg2rad(np.arange(0, 360, 60), dtype=np.float32)
"""Bearings, clockwise from north."""
LEANING = 1.4
"""The log of a station's weight in a side, for each unit of the stations' spread that it lies that way."""


def find_airsheds(positions: FloatArray, region_stations: int) -> FloatArray:
    """The positions of their middles, each the most crowded station around. There may be none."""
    points = cartesian_km(positions)
    crowding = [np.maximum(AIRSHED_KM - np.linalg.norm(points - point, axis=1), 0).sum() for point in points]
    middles = spaced(positions[np.argsort(np.negative(crowding), kind="stable")], AIRSHED_KM)
    homes = nearest(positions, middles, AIRSHED_KM)
    return middles[np.bincount(homes[homes != NOBODY]) > 1 + region_stations]


@dataclass(frozen=True)
class Airsheds:
    """Those that a model trained on, in a panel whose network may have changed since.

    Their air is the square root of each reading over its station's level, as it looked at its own hour.
    """

    homes: IntArray
    """Each station's airshed, or `NOBODY`."""
    means: FloatArray
    """(airshed, hour, pollutant)"""
    sides: FloatArray
    """(airshed, hour, side): how far PM2.5's mean rises when it leans that way."""

    @classmethod
    def of(cls, middles: FloatArray, panel: Panel, levels: FloatArray) -> Airsheds:
        """`levels` is shaped (station, pollutant)."""
        positions, means, sides = panel.regions.positions, [], []
        homes = nearest(positions, middles, AIRSHED_KM)
        for airshed, middle in enumerate(middles):
            stations = np.flatnonzero(homes == airshed)
            air = panel.air[stations, :, OWN]
            air[..., 0] = panel.first_seen[stations, :, OWN]
            air = np.sqrt(air / levels[stations, None])
            layout = laid_out(offsets_km(middle, positions[None, stations]))[0]
            weights = np.exp(LEANING * layout @ [np.sin(SIDES), np.cos(SIDES)])
            pm25 = air[..., 0].T
            means.append(known_mean(air, 0))
            sides.append(quotient(filled(pm25) @ weights, ~np.isnan(pm25) @ weights) - means[-1][:, :1])
        return cls(homes, np.stack(means), np.stack(sides))
