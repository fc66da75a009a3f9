"""`gbm`: one LightGBM model for all stations and leads, on the predictors that `boxnet` has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.progress import progress
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows
from pm25cli.models.hindcast import Hindcasting
from pm25cli.models.predictors import predictors
from pm25cli.models.predictors.calendar import onset
from pm25cli.models.predictors.level import misjudgements
from pm25cli.models.scales import Scales
from pm25cli.models.settling import settled

OFFSET = 0.25
"""Added to PM2.5, in units of the station's level, so that clean hours do not rule the deviance."""
ROWS_A_DRAW = 4000
LEAST_TREES = 60
REACH_HOURS = 4
"""The trees' correction grows with the lead on this time scale, so the first hours stay near the guess."""
FIRST_HOUR_DRAWS = 6
"""The first hour gets this many extra rows for each that a late hour gets."""


class GradientBoostingOptions(Section):
    trees: int = Field(default=1500, ge=1)
    """The most that it may grow; validation picks how many."""
    rows: int = Field(default=240_000, ge=ROWS_A_DRAW)
    leaves: int = Field(default=48, ge=2)
    learning_rate: float = Field(default=0.04, gt=0)


@dataclass(frozen=True)
class Rows:
    """Rows to fit to, under the Poisson deviance of `guess * exp(reach * trees)`."""

    table: FloatArray
    target: FloatArray
    guess: FloatArray
    reach: FloatArray
    weight: FloatArray

    def dataset(self, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(self.table, self.target, reference, params={"max_bin": 63})

    def derivatives(self, trees: FloatArray, _: lightgbm.Dataset) -> tuple[FloatArray, FloatArray]:
        mean, weight = self._mean(trees), self.weight * self.reach
        return weight * (mean - self.target), weight * self.reach * mean

    def deviance(self, trees: FloatArray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        """Up to a constant."""
        mean = self._mean(trees)
        return "deviance", float(np.average(mean - self.target * np.log(mean), weights=self.weight)), False

    def _mean(self, trees: FloatArray) -> FloatArray:
        return self.guess * np.exp(self.reach * trees)


class GradientBoosting(Hindcasting[GradientBoostingOptions]):
    """Trees correct a first guess that relaxes from the latest reading to the station's level."""

    options_type = GradientBoostingOptions

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        options, random = self.options, np.random.default_rng(self.seed)
        self.adopt(Scales.fit(examples, validation))
        rows = min(options.rows, 6 * len(examples.issues) * len(examples.stations))
        fitted = self._draw(examples, random, rows, misjudge=True)
        held_out, training = validation and self._draw(validation, random, rows // 4), fitted.dataset()
        parameters = {
            # LightGBM copies its parameters, and would copy every row along with a bound method.
            "objective": lambda trees, data: fitted.derivatives(trees, data),
            "metric": "none",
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
            callbacks: list[Any] = [lambda _: advance(1)]
            checks: dict[str, Any] = {}
            if held_out:
                callbacks.append(lightgbm.early_stopping(80, verbose=False))
                checks = {"valid_sets": [held_out.dataset(training)], "feval": held_out.deviance}
            self.booster = lightgbm.train(parameters, training, options.trees, callbacks=callbacks, **checks)
        if held_out:
            # The refit has more data, and so bears more trees.
            trees = min(options.trees, max(LEAST_TREES, round(1.2 * self.booster.best_iteration)))
            self.options = options.model_copy(update={"trees": trees})

    def uncorrected(self, windows: Windows) -> FloatArray:
        parts = []
        for part in windows.parts(1 + 50_000 // windows.horizon):
            table, guess, level = self._rows(part)
            trees = np.reshape(
                self.booster.predict(table.reshape(guess.size, -1), raw_score=True), guess.shape
            )
            pm25 = np.maximum(guess * np.exp(self._reach(part.horizon) * trees) - OFFSET, 0) * level
            parts.append(settled(pm25, part, level, self.scales))
        return np.concatenate(parts).astype(np.float32)

    def save(self, folder: Path) -> None:
        self.scales.save(folder)
        (folder / "trees.txt").write_text(self.booster.model_to_string(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        self.adopt(Scales.load(folder))
        self.booster = lightgbm.Booster(model_str=(folder / "trees.txt").read_text(encoding="utf-8"))

    def _rows(
        self, windows: Windows, misjudged: FloatArray | float = 1
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Predictors (window, lead, predictor), the first guess (window, lead), and the level (window, 1)."""
        given = predictors(windows, self.scales, misjudged)
        leads = np.arange(1, windows.horizon + 1, dtype=np.float32)
        guess = OFFSET + 1 + (given.start[:, None] - 1) * np.exp(-leads / 30) + given.dust
        fixed = np.column_stack([given.context, given.start, given.station]).astype(np.float32)
        repeated = np.broadcast_to(fixed[:, None], (*guess.shape, fixed.shape[1]))
        return (
            np.concatenate([given.hourly[:, 1:], repeated, guess[..., None]], -1),
            guess,
            given.level[:, None],
        )

    def _reach(self, horizon: int) -> FloatArray:
        """By lead. Trees grown on earlier editions of the predictors count in full from the start."""
        return onset(horizon, REACH_HOURS) if self.scales.edition > 2 else np.ones(horizon)

    def _draw(
        self, examples: Examples, random: np.random.Generator, rows: int, misjudge: bool = False
    ) -> Rows:
        """A few leads from each of many windows; every other draw is of the first day alone."""
        parts, typical = [], np.nanmean(self.scales.levels[:, 0])
        for draw in range(max(2, rows // ROWS_A_DRAW)):
            horizon = self.horizon if draw % 2 else min(24, self.horizon)
            leads, odds = max(1, horizon // 5), 1 + FIRST_HOUR_DRAWS * np.exp(-np.arange(horizon) / 2)
            windows = examples.draw(random, ROWS_A_DRAW // leads, horizon)
            misjudged = misjudgements(random, len(windows), self.scales) if misjudge else 1
            table, guess, level = self._rows(windows, misjudged)
            target, reach = (
                windows.target() / level + OFFSET,
                np.broadcast_to(self._reach(horizon), guess.shape),
            )
            # The weight gives the first hours back the say that their short reach takes.
            weight = level / typical / reach**2
            kept = ~np.isnan(target) & (random.random(target.shape) < leads * odds / odds.sum())
            parts.append([values[kept] for values in (table, target, guess, reach, weight)])
        return Rows(*map(np.concatenate, zip(*parts, strict=True)))
