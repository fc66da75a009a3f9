"""The one interface of all models, baselines included."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows


class Model[Options: Section](ABC):
    """Fits to windows, predicts from windows, saves and loads. A saved model holds no pickles."""

    options_type: ClassVar[type[Any]] = Section
    """Its table `[models.NAME]` in the settings. `--epochs` sets the field `epochs`, if there is one."""
    history: int = 72
    """How many hours up to the issue time it reads."""
    tied_to_network: ClassVar[bool] = False
    """If so, it is given exactly the stations that it trained on, in their order, issue by issue."""

    def __init__(self, horizon: int, options: Options, seed: int = 0) -> None:
        self.horizon = horizon
        self.options = options
        self.seed = seed

    def check_size(self, examples: Examples) -> None:  # noqa: B027
        """Raise at once, with an estimate, if this network is too large for the model."""

    @abstractmethod
    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        """With `validation` this is a trial, which may stop early or settle its options."""

    def refit(self, examples: Examples) -> Self:
        """A model like this trial, fitted afresh on everything."""
        model = type(self)(self.horizon, self.options, self.seed)
        model.fit(examples)
        return model

    def try_and_refit[Result](self, trial: Callable[[], Result], examples: Examples) -> tuple[Result, Self]:
        """The results of `trial`, which fits this model and scores it, and of `refit`."""
        return trial(), self.refit(examples)

    @abstractmethod
    def predict(self, windows: Windows) -> FloatArray:
        """Mean PM2.5 shaped (window, lead): finite and never negative.

        The windows have the model's own horizon, and its panel's variables are those that it trained on.
        The panel may have gained stations since, so find them by id.
        """

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def notes(self) -> list[str]:
        """What a reader of its forecasts should know, such as hours that repeat one mean."""
        return []


def save_arrays(path: Path, **arrays: Any) -> None:
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
