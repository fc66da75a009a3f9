"""Predictors from how the air differs across the region. `nearby` is `Windows.neighbour_air` at `LAGS`."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled, known_mean
from pm25cli.features.regions import OWN
from pm25cli.features.windows import Windows
from pm25cli.models.scales import Scales

LAGS = (0, 1, 3)


def neighbours(
    windows: Windows, nearby: FloatArray, level: FloatArray, start: FloatArray, wind: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """How the air nearby and upwind differs from here, and its slope (east, north) across the region."""
    roots = np.sqrt(nearby[..., 0] / level[:, None, None])
    excess, change = roots[..., :1] - np.sqrt(start)[:, None, None], roots[..., :1] - roots[..., 1:]
    offsets = windows.panel.regions.offsets_km[windows.stations]
    bearing = offsets / (np.linalg.norm(offsets, axis=-1, keepdims=True) + 2)
    upwind = np.exp(-2 * (bearing * np.tanh(wind)[:, None]).sum(-1)) * np.sqrt(windows.nearness)
    signals = np.concatenate([excess, change], -1)
    centred = signals - known_mean(signals, 1)[:, None]
    slopes = 8 * filled(known_mean(centred[..., None] * bearing[:, :, None], 1))
    columns = [
        *(4 * known_mean(signals, 1, weights[..., None]) for weights in (windows.nearness, upwind)),
        2 * np.fmax.reduce(excess, 1),
        2 * np.fmin.reduce(excess, 1),
        3 * np.fmin.reduce(change[..., 0], 1),
        slopes.reshape(len(windows), -1),
    ]
    return columns, slopes[:, 0]


def pattern(
    windows: Windows, scales: Scales, history: FloatArray, nearby: FloatArray, level: FloatArray
) -> list[FloatArray]:
    """Each pollutant's slope and extremes across the region. They give the wind away where none is known."""
    regions, levels = windows.panel.regions, scales.tables(windows.panel).levels
    drift = level / filled(levels[windows.stations, 0], 1)
    usual = levels[regions.members[windows.stations]] * drift[:, None, None]
    air = np.concatenate([history[:, None, :2, OWN], nearby[:, :, :2]], 1)
    return slopes_and_extremes(np.sqrt(known_mean(air, 2) / usual), regions.layout[windows.stations])


def slopes_and_extremes(air: FloatArray, layout: FloatArray) -> list[FloatArray]:
    """Of (row, member, pollutant) values whose members lie as in `Regions.layout`."""
    apart = air - known_mean(air, 1)[:, None]
    slopes = known_mean(apart[..., None] * layout[:, :, None], 1)
    return [
        10 * slopes.reshape(len(air), -1),
        *(4 * abs(end.reduce(apart, 1)) - 1 for end in (np.fmax, np.fmin)),
    ]
