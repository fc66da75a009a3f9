"""First guesses at the log ratio of measured to forecast, which a calibration then corrects."""

from dataclasses import dataclass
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
    """(level, case): the quantiles, in spreads."""


@dataclass(frozen=True, kw_only=True)
class Guesser:
    """The defaults keep the quantiles of saved models that lack a field."""

    levels: list[float]
    close: bool = False
    guess_width: float = 1
    weather_width: float = 1
    """Of the close guess with good weather, as a multiple of the usual."""
    swing_power: float = 0
    jittery: bool = False
    """Whether the first hours' spread follows the jitter. It suits a model that starts from the readings."""
    share_power: float = 1
    """Under 1 since the few hours left of a day cancel less of each other's errors than a whole day's."""

    def guess(self, cases: Cases) -> Guess:
        width = self.guess_width * np.maximum(cases.share, 0.02) ** self.share_power
        normal = np.array([[NormalDist().inv_cdf(level)] for level in self.levels], np.float32)
        return (self._close if self.close else self._broad)(cases, width, normal)

    def _broad(self, cases: Cases, width: FloatArray, normal: FloatArray) -> Guess:
        """For any model: log-normal and deliberately wide, whatever the weather."""
        spread = (width * self._growing(cases, BROAD, cases.swing**self.swing_power)).astype(np.float32)
        # A skewed distribution's median lies below its mean.
        return Guess(spread, np.tile(normal - np.float32(0.25), len(spread)))

    def _close(self, cases: Cases, width: FloatArray, normal: FloatArray) -> Guess:
        """The errors that `boxnet` makes after a short history, in the seasons that follow it.

        Good weather explains the swing, and leaves far less to err by. The wider the spread, the longer the
        tail below: a wind can clear nearly everything, while haze takes days to build.
        """
        sighted = self._growing(cases, WITH_WEATHER, self.weather_width)
        blind = self._growing(cases, WITHOUT_WEATHER, cases.swing**self.swing_power)
        spread = (width * (blind - np.maximum(blind - sighted, 0) * cases.trust**2)).astype(np.float32)
        # A skew that grew without limit would bring the upper quantiles down again.
        return Guess(spread, normal - np.minimum(spread, 1) * (SHIFT + SKEW * normal**2))

    def _growing(
        self, cases: Cases, spreads: tuple[float, float, float], factor: FloatArray | float
    ) -> FloatArray:
        """`factor` scales the spread days ahead, and also the first hour's unless the jitter does."""
        first, far, hours = spreads
        early, late = first * (cases.jitter if self.jittery else factor), far * factor
        return late - (late - early) * np.exp(-(cases.lead - 1) / hours)
