"""Predictors from the airshed of a dense network. `history` is `Windows.air` at every lag of a fortnight."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, known_mean
from pm25cli.features.airsheds import Airsheds
from pm25cli.features.panel import Panel
from pm25cli.features.regions import REGION
from pm25cli.features.windows import Windows
from pm25cli.models.memory import once_a_panel
from pm25cli.models.scales import Scales

LAGS = np.array([0, 1, 2, 3, 5, 7, 9, 12, 16, 20, 24])


def outskirts(windows: Windows, scales: Scales, history: FloatArray, levels: FloatArray) -> list[FloatArray]:
    """How the airshed differs from the region, how it is changing, and which of its sides are dirtier."""
    airsheds, panel = _airsheds(scales, windows.panel), windows.panel
    drift = np.sqrt(levels[:, :1, None] / scales.tables(panel).levels[windows.stations, :1, None])
    where = (airsheds.homes[windows.stations, None], windows.issues[:, None] - LAGS)
    means, sides = (panel.take(values, *where) / drift for values in (airsheds.means, airsheds.sides))
    if windows.silence is not None:
        hidden = windows.silence[:, REGION, None] > LAGS
        means[hidden] = sides[hidden] = np.nan
    excess = means - np.sqrt(history[:, LAGS, REGION] / levels[:, None])
    return [
        6 * excess[:, 0],
        8 * known_mean(excess[:, LAGS <= 12], 1),
        6 * (means[:, 0] - means[:, 3]),
        12 * (means[:, 0, 0] - means[:, 1, 0]),
        5 * sides[:, 0],
        8 * (sides[:, 0] - sides[:, 3]),
        6 * known_mean(sides[:, LAGS > 3], 1),
    ]


@once_a_panel
def _airsheds(scales: Scales, panel: Panel) -> Airsheds:
    return Airsheds.of(scales.airshed_positions, panel, scales.tables(panel).levels)
