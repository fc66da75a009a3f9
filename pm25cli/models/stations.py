"""Finding the stations that a model trained on in a network that may have grown since."""

from collections.abc import Sequence

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean
from pm25cli.features.panel import Panel

UNKNOWN = -1


def trained_rows(trained: Sequence[str] | np.ndarray, panel: Panel) -> IntArray:
    """Each of the panel's stations' place among the trained ids, or `UNKNOWN`."""
    places = {name: place for place, name in enumerate(np.asarray(trained).tolist())}
    return np.array([places.get(name, UNKNOWN) for name in panel.network.ids])


def for_network(table: FloatArray, trained: Sequence[str] | np.ndarray, panel: Panel) -> FloatArray:
    """A (trained station, ...) table for the panel's stations. Gaps take the region's mean, or everyone's."""
    blank = np.full_like(table[:1], np.nan)
    own = np.concatenate([table, blank])[trained_rows(trained, panel)]
    lacking = np.flatnonzero(np.isnan(own).reshape(len(own), -1).any(1))
    region = known_mean(np.concatenate([own, blank])[panel.regions.neighbours[lacking]], 1)
    own[lacking] = filled(own[lacking], filled(region, known_mean(table, 0)))
    return own
