"""`climatology`: the station's mean for the calendar month and the hour of the day."""

from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, quotient
from pm25cli.domain.settings.section import Section
from pm25cli.domain.time import Clock
from pm25cli.features.examples import Examples
from pm25cli.features.panel import OWN
from pm25cli.features.windows import Windows
from pm25cli.models.base import Model, load_arrays, save_arrays
from pm25cli.models.stations import for_network

LEAST_READINGS = 7
"""A month and hour with fewer takes the mean of that hour in all months."""


class Climatology(Model[Section]):
    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        panel = examples.panel
        pm25 = panel.known(panel.air)[examples.stations, :, OWN, 0]
        cells = _month_and_hour(panel.clock, np.array(panel.hours))
        self.stations = np.array(panel.network.ids)[examples.stations]
        total, count = (
            np.reshape([np.bincount(cells, row, 12 * 24) for row in values], (-1, 12, 24))
            for values in (filled(pm25), ~np.isnan(pm25))
        )
        any_month, any_time = (
            quotient(total.sum(axes, keepdims=True), count.sum(axes, keepdims=True)) for axes in (1, (1, 2))
        )
        table = np.where(count >= LEAST_READINGS, quotient(total, count), filled(any_month, any_time))
        self.table = table.reshape(len(pm25), -1).astype(np.float32)

    def predict(self, windows: Windows) -> FloatArray:
        table = for_network(self.table, self.stations, windows.panel)
        issues, places = np.unique(windows.issues, return_inverse=True)
        cells = _month_and_hour(windows.panel.clock, issues[:, None] + np.arange(1, windows.horizon + 1))
        return table[windows.stations[:, None], cells[places]]

    def save(self, folder: Path) -> None:
        save_arrays(folder / "climatology.npz", stations=self.stations, table=self.table)

    def load(self, folder: Path) -> None:
        arrays = load_arrays(folder / "climatology.npz")
        self.stations, self.table = arrays["stations"], arrays["table"]


def _month_and_hour(clock: Clock, hours: IntArray) -> IntArray:
    starts = clock.local_starts(hours)
    return starts.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64) % 12 * 24 + starts % 24
