"""Fitting, running and saving `boxnet`."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.prefetch import WORKERS, built_ahead
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows
from pm25cli.models.boxnet.litert import Run, litert
from pm25cli.models.boxnet.recipe import BoxNetOptions, recipes
from pm25cli.models.hindcast import Hindcasting
from pm25cli.models.parallel import side_by_side
from pm25cli.models.predictors import Predictors, predictors
from pm25cli.models.scales import Scales
from pm25cli.models.settling import settled

PART_STATION_HOURS = 6000
FILES = ("network.tflite", "blind.tflite")


class BoxNet(Hindcasting[BoxNetOptions]):
    """Above each station stand `boxes` reservoirs of particles, from quickly to slowly emptied.

    Every hour, gates read the weather and decide what share of each stays, how much flows in, and how
    much is seen at the ground. The boxes start at the latest reading and cannot go negative.

    A second network, blind to the weather ahead, makes half the forecast of windows that have none. A trial
    is one member of the first.
    """

    options_type = BoxNetOptions

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        from pm25cli.models.boxnet.training import train

        self.adopt(Scales.fit(examples, validation))
        chosen = recipes(examples, self.horizon, self.options, validation)
        titles = ["Training boxnet", "Training boxnet for no weather"]
        if validation:
            chosen, titles = [chosen[0].trial()], ["Training boxnet for validation"]
        self.trained = side_by_side(
            *(
                partial(train, examples, self.scales, recipe, self.horizon, self.seed, title)
                for recipe, title in zip(chosen, titles, strict=False)
            )
        )
        self.runs: list[Run] = [*self.trained]

    def try_and_refit[Result](self, trial: Callable[[], Result], examples: Examples) -> tuple[Result, Self]:
        """The trial settles no option, so both run at once."""
        # Starting Keras silences the whole process. On another thread, that could swallow this one's errors.
        import_module("pm25cli.models.backend")
        result, final = side_by_side(trial, partial(self.refit, examples))
        return result, final

    def uncorrected(self, windows: Windows) -> FloatArray:
        def prepared(part: Windows) -> tuple[Predictors, Windows]:
            return predictors(part, self.scales), part

        parts = windows.parts(1 + PART_STATION_HOURS // windows.horizon)
        # Predictors take several times as long as the network, so one worker would leave a second core idle.
        ready = built_ahead(prepared, parts, max(2, WORKERS))
        return np.concatenate([self._forecast(*part) for part in ready])

    def _forecast(self, given: Predictors, windows: Windows) -> FloatArray:
        (first, *blind), rows = self.runs, np.flatnonzero(windows.without_weather)
        haze = first(given.inputs()).copy()
        if blind and len(rows):
            haze[rows] = (haze[rows] + blind[0](given.blind().inputs(rows))) / 2
        level = given.level[:, None]
        return settled((haze + given.dust) * level, windows, level, self.scales)

    def save(self, folder: Path) -> None:
        self.scales.save(folder)
        for trained, name in zip(self.trained, FILES, strict=False):
            trained.save(folder / name)

    def load(self, folder: Path) -> None:
        self.adopt(Scales.load(folder))
        self.runs = [litert(folder / name) for name in FILES if (folder / name).exists()]
