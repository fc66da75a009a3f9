"""Wind-blown dust, which passes within hours where haze of the same weight would stay for days.

A history holds too few storms to learn that from, so it is set apart and given a fixed decay.
"""

import numpy as np

from pm25cli.domain.arrays import FloatArray, carried_forward, filled
from pm25cli.features.regions import OWN, REGION

STORM_LEVELS = 3
"""Coarse particles count as dust beyond this many times their usual level, or PM2.5's if that is higher."""
FINE_PER_COARSE = 0.25
LARGEST_SHARE = 0.9
DECAY_HOURS = 5


def dust_share(history: FloatArray, levels: FloatArray, pollutants: tuple[str, ...]) -> FloatArray:
    """(window,): how much of the latest PM2.5 is dust, going by PM10 here or else in the region."""
    if "pm10" not in pollutants:
        return np.zeros(len(history), np.float32)
    newest, pm10 = carried_forward(history[:, 2::-1], 1)[:, -1], pollutants.index("pm10")
    fine, coarse = newest[..., 0], newest[..., pm10] - newest[..., 0]
    usual = np.maximum(levels[:, 0], levels[:, pm10] - levels[:, 0])
    shares = FINE_PER_COARSE * (coarse - STORM_LEVELS * usual[:, None]) / (fine + 1)
    return filled(filled(shares[:, OWN], shares[:, REGION])).clip(0, LARGEST_SHARE)
