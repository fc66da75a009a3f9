"""`climatology`: the station's mean for the calendar month and the hour of the day."""

from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean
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
        self.table = np.empty((len(pm25), 12 * 24), np.float32)
        for hour in range(24):
            any_month = filled(known_mean(pm25[:, cells % 24 == hour], 1), known_mean(pm25, 1))
            for cell in range(hour, 12 * 24, 24):
                values = pm25[:, cells == cell]
                enough = (~np.isnan(values)).sum(1) >= LEAST_READINGS
                self.table[:, cell] = np.where(enough, known_mean(values, 1), any_month)

    def predict(self, windows: Windows) -> FloatArray:
        table = for_network(self.table, self.stations, windows.panel)
        return table[windows.stations[:, None], _month_and_hour(windows.panel.clock, windows.valid)]

    def save(self, folder: Path) -> None:
        save_arrays(folder / "climatology.npz", stations=self.stations, table=self.table)

    def load(self, folder: Path) -> None:
        arrays = load_arrays(folder / "climatology.npz")
        self.stations, self.table = arrays["stations"], arrays["table"]


def _month_and_hour(clock: Clock, hours: IntArray) -> IntArray:
    starts = clock.local_starts(hours)
    return starts.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64) % 12 * 24 + starts % 24
