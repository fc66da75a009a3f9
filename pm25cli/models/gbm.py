"""`gbm`: one LightGBM model for all stations and leads, on the predictors that `boxnet` has."""

from pathlib import Path

import lightgbm
import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.progress import progress
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows
from pm25cli.models.base import Model
from pm25cli.models.predictors import HISTORY, predictors
from pm25cli.models.scales import Scales

OFFSET = 0.25
"""Added to PM2.5, in units of the station's level, so that clean hours do not rule the deviance."""
ROWS_A_DRAW = 4000
LEAST_TREES = 60


class GradientBoostingOptions(Section):
    trees: int = Field(default=700, ge=1)
    """The most that it may grow; validation picks how many."""
    rows: int = Field(default=240_000, ge=ROWS_A_DRAW)
    leaves: int = Field(default=48, ge=2)
    learning_rate: float = Field(default=0.04, gt=0)


class GradientBoosting(Model[GradientBoostingOptions]):
    """Trees correct a first guess that relaxes from the latest reading to the station's level."""

    options_type = GradientBoostingOptions
    history = HISTORY

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        options, random = self.options, np.random.default_rng(self.seed)
        self.scales = Scales.fit(examples)
        rows = min(options.rows, 6 * len(examples.issues) * len(examples.stations))
        training = self._dataset(examples, random, rows)
        checks = [self._dataset(validation, random, rows // 4, training)] if validation else []
        parameters = {
            "objective": "poisson",
            "poisson_max_delta_step": 0.1,
            "learning_rate": options.learning_rate,
            "num_leaves": options.leaves,
            "min_data_in_leaf": 100,
            "feature_fraction": 0.3,
            "extra_trees": True,
            "lambda_l2": 50,
            "deterministic": True,
            "force_col_wise": True,
            "seed": self.seed,
            "verbose": -1,
        }
        with progress("Training gbm", options.trees) as advance:
            callbacks = [
                lambda _: advance(1),
                *([lightgbm.early_stopping(80, verbose=False)] if checks else []),
            ]
            self.booster = lightgbm.train(parameters, training, options.trees, checks, callbacks=callbacks)  # type: ignore[arg-type]
        if checks:
            # The refit has more data, and so bears more trees.
            trees = min(options.trees, max(LEAST_TREES, round(1.2 * self.booster.best_iteration)))
            self.options = options.model_copy(update={"trees": trees})

    def predict(self, windows: Windows) -> FloatArray:
        parts = []
        for part in windows.parts(1 + 50_000 // windows.horizon):
            table, guess, level = self._rows(part)
            correction = np.exp(self.booster.predict(table.reshape(guess.size, -1), raw_score=True))
            parts.append(np.maximum(guess * correction.reshape(guess.shape) - OFFSET, 0) * level)
        return np.concatenate(parts).astype(np.float32)

    def save(self, folder: Path) -> None:
        self.scales.save(folder)
        (folder / "trees.txt").write_text(self.booster.model_to_string(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        self.scales = Scales.load(folder)
        self.booster = lightgbm.Booster(model_str=(folder / "trees.txt").read_text(encoding="utf-8"))

    def _rows(self, windows: Windows) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Predictors (window, lead, predictor), the first guess (window, lead), and the level (window, 1)."""
        given, leads = predictors(windows, self.scales), np.arange(1, windows.horizon + 1, dtype=np.float32)
        guess = OFFSET + 1 + (given.start[:, None] - 1) * np.exp(-leads / 30) + given.dust
        fixed = np.column_stack([given.context, given.start, given.station]).astype(np.float32)
        repeated = np.broadcast_to(fixed[:, None], (*guess.shape, fixed.shape[1]))
        return (
            np.concatenate([given.hourly[:, 1:], repeated, guess[..., None]], -1),
            guess,
            given.level[:, None],
        )

    def _dataset(
        self,
        examples: Examples,
        random: np.random.Generator,
        rows: int,
        reference: lightgbm.Dataset | None = None,
    ) -> lightgbm.Dataset:
        """A few leads from each of many windows; every other draw is of the first day alone."""
        parts = []
        for draw in range(max(2, rows // ROWS_A_DRAW)):
            horizon = self.horizon if draw % 2 else min(24, self.horizon)
            leads = max(1, horizon // 5)
            windows = examples.draw(random, ROWS_A_DRAW // leads, horizon)
            table, guess, level = self._rows(windows)
            target = windows.target() / level + OFFSET
            kept = ~np.isnan(target) & (random.random(target.shape) < leads / horizon)
            parts.append((table[kept], target[kept], np.log(guess[kept]), (level + 0 * guess)[kept]))
        table, target, start, weight = map(np.concatenate, zip(*parts, strict=True))
        weight /= np.nanmean(self.scales.levels[:, 0])
        return lightgbm.Dataset(table, target, reference, weight, init_score=start, params={"max_bin": 63})
