"""`persistence`: the latest reading, for every hour ahead."""

from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.panel import OWN
from pm25cli.features.windows import Windows
from pm25cli.models.base import Model, load_arrays, save_arrays


class Persistence(Model[Section]):
    """A silent station repeats its neighbours; after three days with no reading at all, the training mean."""

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        panel = examples.panel
        self.mean = float(np.nanmean(panel.known(panel.air)[examples.stations, :, OWN, 0], dtype=np.float64))

    def predict(self, windows: Windows) -> FloatArray:
        return filled(windows.latest.pm25, self.mean)[:, None].repeat(windows.horizon, axis=1)

    def save(self, folder: Path) -> None:
        save_arrays(folder / "mean.npz", mean=self.mean)

    def load(self, folder: Path) -> None:
        self.mean = float(load_arrays(folder / "mean.npz")["mean"])
