"""`mlr` and `svr`, CR-LSTM's comparison models that are not networks. Each lead has its own coefficients."""

import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.models.papers.tabular import HistoryOptions, Table, TabularModel


class LinearOptions(HistoryOptions):
    samples: int = Field(default=300_000, ge=100)


class SupportVectorOptions(HistoryOptions):
    samples: int = Field(default=30_000, ge=100)
    landmarks: int = Field(default=256, ge=1, le=4096)
    cost: float = Field(default=1, gt=0)
    epsilon: float = Field(default=0.1, ge=0)
    """The half-width of the tube in which errors are free, in standard deviations of PM2.5."""


class LinearRegression(TabularModel[LinearOptions]):
    name, options_type = "mlr", LinearOptions

    def _most_samples(self) -> int:
        return self.options.samples

    def _learn(self, table: Table, validation: Table | None) -> None:
        rows, target = _with_ones(_flat(table.recent)), table.target[:, 0]
        # Few targets are gaps, so each lead's normal equations are everyone's less those rows'.
        whole, moments = rows.T @ rows, rows.T @ filled(target)
        solutions = [
            np.linalg.lstsq(whole - rows[gaps].T @ rows[gaps], moment, rcond=1e-10)[0]
            for gaps, moment in zip(np.isnan(target).T, moments.T, strict=True)
        ]
        self.fitted["coefficients"] = np.stack(solutions, 1)

    def _apply(self, recent: FloatArray, auxiliary: FloatArray) -> FloatArray:
        return _with_ones(_flat(recent)) @ self.fitted["coefficients"]


class SupportVectorRegression(TabularModel[SupportVectorOptions]):
    """An RBF kernel through Nyström's landmarks, so that time grows with the samples and not their square."""

    name, options_type = "svr", SupportVectorOptions

    def _most_samples(self) -> int:
        return self.options.samples

    def _learn(self, table: Table, validation: Table | None) -> None:
        from sklearn.kernel_approximation import Nystroem

        rows, options = _flat(table.recent), self.options
        kernel = Nystroem(n_components=min(options.landmarks, len(rows)), random_state=self.seed)
        features = _with_ones(kernel.fit_transform(rows))
        weights = fit_tube(features, table.target[:, 0], options.cost, options.epsilon)
        self.fitted["landmarks"] = kernel.components_
        self.fitted["coefficients"] = np.vstack([kernel.normalization_.T @ weights[:-1], weights[-1:]])

    def _apply(self, recent: FloatArray, auxiliary: FloatArray) -> FloatArray:
        from sklearn.metrics.pairwise import rbf_kernel

        return _with_ones(rbf_kernel(_flat(recent), self.fitted["landmarks"])) @ self.fitted["coefficients"]


def fit_tube(features: FloatArray, target: FloatArray, cost: float, epsilon: float) -> FloatArray:
    """Minimise ½|w|² + cost Σ max(|error| - epsilon, 0) for all the target's columns at once.

    The last feature is the intercept, which is free. The solver is ADMM, whose one matrix inverse serves
    every column and every round; libsvm would start afresh for each lead.
    """
    stiffness, rounds = np.float32(4 * cost), 80
    penalty = np.diag(np.r_[np.ones(features.shape[1] - 1), 0]) / stiffness
    inverse, rows = np.linalg.inv(features.T @ features + penalty), features.astype(np.float32)
    reach, target = np.where(np.isnan(target), 0, cost / stiffness).astype(np.float32), filled(target)
    error, dual = np.zeros_like(target), np.zeros_like(target)
    for _ in range(rounds):
        weights = (inverse @ (rows.T @ (target + error - dual))).astype(np.float32)
        trial = rows @ weights - target + dual
        dual = np.clip(trial - trial.clip(-epsilon, epsilon), -reach, reach)
        error = trial - dual
    return weights


def _flat(recent: FloatArray) -> FloatArray:
    return recent.reshape(len(recent), -1).astype(np.float64)


def _with_ones(rows: FloatArray) -> FloatArray:
    return np.column_stack([rows, np.ones(len(rows))])
