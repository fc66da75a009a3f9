"""After a short history, a model hindcasts the last fortnight to learn how far off it is in this season.

It misreads the weather of seasons that it met once or never: a cold week may pass for a clean one, and go on
doing so for months. Given the weather as it turned out, its own forecasts show that.
"""

import math
from abc import abstractmethod
from dataclasses import replace

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.domain.settings.section import Section
from pm25cli.features.ahead import trusted
from pm25cli.features.panel import OWN, Panel
from pm25cli.features.windows import Future, Windows
from pm25cli.models.base import Model
from pm25cli.models.memory import once_a_panel
from pm25cli.models.predictors.air import HISTORY
from pm25cli.models.predictors.calendar import DAY, onset
from pm25cli.models.scales import Scales

LARGEST_RATIO = 2
ONSET_HOURS = 8
PART_STATION_HOURS = 200_000


class Hindcasting[Options: Section](Model[Options]):
    """A model on the shared predictors, whose forecasts are corrected by the power `Scales.hindcast`.

    Hindcasts end with a UTC day and read nothing later, so a backtest's issue times can share them.
    """

    history = HISTORY

    def adopt(self, scales: Scales) -> None:
        """Call this on fitting and on loading."""
        self.scales = scales
        self.history = HISTORY + (int(self._ages[-1]) + self.horizon + DAY if scales.hindcast else 0)

    @abstractmethod
    def uncorrected(self, windows: Windows) -> FloatArray: ...

    def predict(self, windows: Windows) -> FloatArray:
        if not self.scales.hindcast:
            return self.uncorrected(windows)
        days, places = np.unique(windows.issues // DAY, return_inverse=True)
        sums = np.stack(self._sums(windows.panel, (DAY * days[:, None] - self._ages).ravel()))
        sums = sums.reshape(len(days), len(self._ages), -1, 3).sum(1)
        measured, forecast, hours = sums[places, windows.stations].T
        ratio = ((measured + 1) / (forecast + 1)).clip(1 / LARGEST_RATIO, LARGEST_RATIO)
        power = float(self.scales.hindcast) * np.sqrt(hours / (len(self._ages) * self.horizon))
        powers = power[:, None] * onset(self.horizon, ONSET_HOURS) * windows.future.trust
        return np.asarray(self.uncorrected(windows) * ratio[:, None] ** powers, np.float32)

    @property
    def _ages(self) -> IntArray:
        """How many hours before the newest hindcast each one ends. They do not overlap."""
        return DAY * np.arange(0, HISTORY // DAY, math.ceil(self.horizon / DAY))

    def _sums(self, panel: Panel, ends: IntArray) -> list[FloatArray]:
        """For the hindcast that ends at each hour, (station, 3): measured, forecast and hours counted."""
        known, stations = _known_sums(self.scales, panel), np.arange(len(panel.network))
        if new := sorted(set(ends.tolist()) - set(known)):
            issues = np.array(new) - self.horizon
            hindcasts = Windows.every_station(panel, issues, stations, self.horizon, _as_it_turned_out)
            sums = [self._hindcast(part) for part in hindcasts.parts(1 + PART_STATION_HOURS // self.horizon)]
            known.update(zip(new, np.split(np.concatenate(sums), len(new)), strict=True))
        return [known[end] for end in ends.tolist()]

    def _hindcast(self, windows: Windows) -> FloatArray:
        ended, lags = _at_the_end(windows)
        measured = ended.air(lags)[:, :, OWN, 0]
        counted = ~np.isnan(measured) & (windows.future.trust > 0)
        columns = (measured, self.uncorrected(windows), counted)
        return np.column_stack([values.sum(1, np.float32, where=counted) for values in columns])


@once_a_panel
def _known_sums(scales: Scales, panel: Panel) -> dict[int, FloatArray]:
    """Filled as they are worked out. Each fit has scales of its own, and so starts afresh."""
    return {}


def _at_the_end(windows: Windows) -> tuple[Windows, IntArray]:
    """The windows as issued at their last hour, and the lags from there of the hours that they forecast."""
    return replace(windows, issues=windows.issues + windows.horizon), np.arange(windows.horizon)[::-1]


def _as_it_turned_out(windows: Windows) -> Future:
    ended, lags = _at_the_end(windows)
    return trusted(ended.weather(lags), 1)
