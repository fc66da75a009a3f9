"""Towns: a wide network gathered into clusters of stations.

A region is a station's nearest neighbours, which in a large city never reach beyond it. Towns keep the air a
day's wind away in view, however densely each is monitored.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean, quotient
from pm25cli.domain.stations import cartesian_km
from pm25cli.features.geometry import NOBODY, nearest, spaced
from pm25cli.features.panel import Panel
from pm25cli.features.regions import OWN, Regions

TOWN_KM = 40
NEAR_KM = 250
FAR_KM = 600
MOST_NEIGHBOURS = 12
LEAST_TOWNS = 6
LEAST_SPREAD_KM = 100
"""Of the towns around their middle. Within one city's surroundings, they gain nothing."""
USUAL_HOURS = 335
"""With the issue hour, the fortnight of history that a forecast loads."""
VIEWS = 6


def find_towns(positions: FloatArray) -> Regions | None:
    """Centres that leave no station further than `TOWN_KM` from one. None for a compact network."""
    centres = spaced(positions, TOWN_KM)
    if len(centres) < LEAST_TOWNS or np.linalg.norm(cartesian_km(centres).std(0)) < LEAST_SPREAD_KM:
        return None
    return Regions.find(centres, FAR_KM, MOST_NEIGHBOURS)


@dataclass(frozen=True)
class Towns:
    """The towns that a model trained on, in a panel whose network may have changed since."""

    far: Regions
    homes: IntArray
    """Each station's nearest town, or `NOBODY` beyond `NEAR_KM`."""
    departures: FloatArray
    """(town, hour, pollutant): the log ratio of the last two hours to the fortnight, as then known."""

    @classmethod
    def of(cls, far: Regions, panel: Panel) -> Towns:
        inside, homes = (nearest(panel.regions.positions, far.positions, km) for km in (TOWN_KM, NEAR_KM))
        members = (np.flatnonzero(inside == town) for town in range(len(far.positions)))
        return cls(far, homes, np.stack([_departures(panel, stations) for stations in members]))

    @cached_property
    def near(self) -> Regions:
        close = np.linalg.norm(self.far.offsets_km, axis=-1) < NEAR_KM
        return Regions(np.where(close, self.far.neighbours, NOBODY), self.far.positions)

    @cached_property
    def views(self) -> FloatArray:
        """(town, view, member): a mean and its slopes east and north, over all members and the closest."""
        present, offsets = self.far.members != NOBODY, np.pad(self.far.offsets_km, [(0, 0), (1, 0), (0, 0)])
        distances = np.linalg.norm(offsets, axis=-1) * present
        even = present / present.sum(1, keepdims=True)
        close = (distances > 0) * np.exp(-2 * distances / (1 + (even * distances).sum(1, keepdims=True)))
        close = filled(quotient(close, close.sum(1, keepdims=True)))
        views = [
            weights[..., None] * np.pad(leaning, [(0, 0), (0, 0), (1, 0)], constant_values=1)
            for weights, leaning in ((even, self.far.layout), (close, offsets / (distances[..., None] + 2)))
        ]
        return np.concatenate(views, -1, dtype=np.float32).swapaxes(1, 2)


def _departures(panel: Panel, stations: IntArray) -> FloatArray:
    air = known_mean(panel.air[stations, :, OWN], 0)
    before = np.pad(air[:-1], [(1, 0), (0, 0)], constant_values=np.nan)
    air[:, 0] = known_mean(panel.first_seen[stations, :, OWN], 0)
    sums = np.cumsum([filled(before), ~np.isnan(before)], 1, np.float64)
    sums[:, USUAL_HOURS:] -= sums[:, :-USUAL_HOURS].copy()
    ratios = quotient(known_mean(np.stack([air, before]), 0), quotient(*sums))
    return np.log((ratios + 0.15) / 1.15, dtype=np.float32)
