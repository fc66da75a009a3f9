"""First guesses at the log ratio of measured to forecast, which a calibration then corrects."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.forecasting.cases import Cases

BROAD = (0.25, 0.9, 12)
WITHOUT_WEATHER = (0.16, 0.86, 12)
WITH_WEATHER = (0.16, 0.53, 6)
"""Spreads in the first hour and days ahead, and the time scale in hours from one to the other."""
SHIFT, SKEW = 0.37, 0.08


class Guess(NamedTuple):
    spread: FloatArray
    """(case,): about the standard deviation."""
    scores: FloatArray
    """(case, level): the quantiles, in spreads."""


def broad_guess(cases: Cases, levels: Sequence[float], width: float, swing_power: float) -> Guess:
    """For any model: log-normal and deliberately wide, whatever the weather."""
    by_lead = width * _growing(cases, *BROAD)
    spread = (by_lead * _share(cases) * cases.swing**swing_power).astype(np.float32)
    # A skewed distribution's median lies below its mean.
    return Guess(spread, np.tile(_normal(levels) - np.float32(0.25), (len(spread), 1)))


def close_guess(
    cases: Cases, levels: Sequence[float], width: float, swing_power: float, weather_width: float
) -> Guess:
    """The errors that `boxnet` makes after a short history, in the seasons that follow it.

    Good weather explains the swing, and leaves far less to err by. The wider the spread, the longer the tail
    below: a wind can clear nearly everything, while haze takes days to build.
    """
    sighted = weather_width * _growing(cases, *WITH_WEATHER)
    blind = _growing(cases, *WITHOUT_WEATHER) * cases.swing**swing_power
    spread = width * (blind - np.maximum(blind - sighted, 0) * cases.trust**2)
    spread = (spread * _share(cases)).astype(np.float32)
    # A skew that grew without limit would bring the upper quantiles down again.
    normal, leaning = _normal(levels), np.minimum(spread, 1)[:, None]
    return Guess(spread, normal - leaning * (SHIFT + SKEW * normal**2))


def _growing(cases: Cases, first: float, far: float, hours: float) -> FloatArray:
    return far - (far - first) * np.exp(-(cases.lead - 1) / hours)


def _share(cases: Cases) -> FloatArray:
    return np.maximum(cases.share, 0.02)


def _normal(levels: Sequence[float]) -> FloatArray:
    return np.array([NormalDist().inv_cdf(level) for level in levels], np.float32)
