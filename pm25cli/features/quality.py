"""Quality flags. The store keeps raw values; these rules decide which of them a model may see.

Every flag is known at its own hour, except a spike, which is known one hour later.
"""

from enum import IntEnum

import numpy as np

from pm25cli.domain.arrays import BoolArray, FloatArray, IntArray
from pm25cli.domain.variables import SENTINELS, SIGNED, VARIABLES
from pm25cli.features.regions import Regions

FULL_SCALE = (999, 999.9)
"""What some instruments report both when they are saturated and when they have no value."""
STUCK_HOURS = 12
STUCK_HOURS_IN_CLEAN_AIR = 48
CLEAN_AIR = 10


class Flag(IntEnum):
    GOOD = 0
    SENTINEL = 1
    IMPOSSIBLE = 2
    FAULTY = 3
    STUCK = 4
    SPIKE = 5


def plausible(name: str, values: FloatArray) -> tuple[FloatArray, IntArray]:
    """The values without sentinels and impossibilities, and why each was dropped."""
    variable = VARIABLES[name]
    flags = ((values < variable.lowest) | (values > variable.highest)) * np.uint8(Flag.IMPOSSIBLE)
    # Ten mg/m³ of CO is a real level in a northern Chinese winter.
    codes = SENTINELS[SENTINELS != 10000] if name == "co" else SENTINELS
    extreme = np.flatnonzero((values <= -99) | (values >= 9999))
    flags[extreme[np.isin(values[extreme], codes)]] = Flag.SENTINEL
    return np.where(flags, np.nan, values if name in SIGNED else np.maximum(values, 0)), flags


def screen(pm25: FloatArray, regions: Regions) -> IntArray:
    """The flags that take a station's other hours and its neighbours to find. Shaped (station, hour)."""
    full = np.isin(pm25, np.array(FULL_SCALE, np.float32))
    others = np.where(full, np.nan, pm25)
    around = _highest_neighbour(others, regions)
    lately = np.fmax.reduce([_shifted(others, lag) for lag in range(1, 7)])
    sentinel = full & ~(np.fmax(around, lately) > 250)
    pm25 = np.where(sentinel, np.nan, pm25)
    cases = {Flag.SENTINEL: sentinel, Flag.STUCK: _stuck(pm25), Flag.SPIKE: _spikes(pm25, around)}
    return np.select(list(cases.values()), list(cases)).astype(np.uint8)


def _stuck(pm25: FloatArray) -> BoolArray:
    """Hours by which one value had repeated for too long. Clean air may rest at the detection limit."""
    steps = np.arange(pm25.shape[1])
    began = np.maximum.accumulate(np.where(pm25 == _shifted(pm25, 1), 0, steps), axis=1)
    return steps - began + 1 >= np.where(pm25 < CLEAN_AIR, STUCK_HOURS_IN_CLEAN_AIR, STUCK_HOURS)


def _spikes(pm25: FloatArray, around: FloatArray) -> BoolArray:
    """One hour far above those on both sides, which no neighbour saw within an hour."""
    lone = pm25 > 4 * np.maximum(_shifted(pm25, 1), _shifted(pm25, -1)) + 50
    seen = np.fmax.reduce([_shifted(around, lag) for lag in (-1, 0, 1)]) > pm25 / 3
    return lone & ~seen


def _highest_neighbour(pm25: FloatArray, regions: Regions) -> FloatArray:
    padded = np.vstack([pm25, np.full_like(pm25[:1], np.nan)])
    highest = np.full_like(pm25, np.nan)
    for column in regions.neighbours.T:
        np.fmax(highest, padded[column], out=highest)
    return highest


def _shifted(values: FloatArray, lag: int) -> FloatArray:
    """The value `lag` hours earlier."""
    moved = np.roll(values, lag, axis=1)
    moved[:, slice(lag, None) if lag < 0 else slice(lag)] = np.nan
    return moved
