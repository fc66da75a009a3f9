"""Predictors from the towns of a wide network, where fronts and plumes show long before they arrive."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.features.geometry import NOBODY
from pm25cli.features.panel import Panel
from pm25cli.features.regions import REGION, Regions
from pm25cli.features.towns import VIEWS, Towns
from pm25cli.features.windows import Windows
from pm25cli.models.memory import once_a_panel
from pm25cli.models.predictors.region import slopes_and_extremes
from pm25cli.models.scales import Scales

TRAITS_A_POLLUTANT = 5
LIMIT = 1.5


def surroundings_shape(scales: Scales) -> tuple[int, int] | None:
    return (VIEWS, TRAITS_A_POLLUTANT * scales.levels.shape[1]) if scales.town_positions.size else None


def surroundings(windows: Windows, scales: Scales) -> FloatArray:
    """(window, view, trait).

    A town's traits are its departures, and their pattern in the towns near it. Views sum up the traits of
    the window's own town and those around it.
    """
    towns, panel = _towns(scales, windows.panel), windows.panel
    homes, count = towns.homes[windows.stations], len(towns.departures)
    # Windows of one issue time see the same towns, so each is described once.
    keys = windows.issues[:, None] * count + np.maximum(towns.far.members[homes], 0)
    distinct, places = np.unique(keys, return_inverse=True)
    issues, described = np.divmod(distinct, count)
    air = panel.take(towns.departures, towns.near.members[described], issues[:, None]) / 2
    traits = np.hstack([3 * air[:, 0], *slopes_and_extremes(air, towns.near.layout[described])])
    seen = homes != NOBODY
    if windows.silence is not None:
        seen &= windows.silence[:, REGION] == 0
    views = towns.views[homes] * seen[:, None, None]
    return np.asarray(views @ filled(LIMIT * np.tanh(traits / LIMIT))[places])


@once_a_panel
def _towns(scales: Scales, panel: Panel) -> Towns:
    return Towns.of(Regions(scales.town_neighbours, scales.town_positions), panel)
