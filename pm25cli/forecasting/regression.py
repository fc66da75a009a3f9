"""Linear quantile regression, for many levels at once."""

import numpy as np

from pm25cli.domain.arrays import FloatArray


def quantile_regression(
    terms: FloatArray, errors: FloatArray, levels: list[float], penalties: FloatArray
) -> FloatArray:
    """Weights (term, level) that minimise a smoothed pinball loss of (level, case) errors plus a ridge.

    Each term has its own penalty. All levels descend together, with momentum, preconditioned by the
    terms' covariance.
    """
    quantiles = np.array(levels, np.float32)[:, None]
    covariance = terms.T.astype(float) @ terms / len(terms)
    ridge = 2 * penalties * (covariance.diagonal() + 1e-3)
    inverse = np.linalg.inv(2 * covariance + np.diag(ridge))
    weights = step = np.zeros((len(levels), len(covariance)))
    for _ in range(50):
        below = 0.5 - 0.5 * np.tanh(20 * (errors - weights.astype(np.float32) @ terms.T))
        step = 0.75 * step + ((quantiles - below) @ terms / len(terms) - ridge * weights) @ inverse
        weights = weights + step
    return weights.T
