"""The chance of passing a threshold, read off a forecast's quantiles."""

from statistics import NormalDist

import numpy as np

from pm25cli.domain.arrays import FloatArray

SCORES = np.linspace(-5, 5, 401)
CHANCES = np.array([NormalDist().cdf(-score) for score in SCORES])


def chance_above(
    quantiles: FloatArray, levels: list[float], offset: float, threshold: FloatArray | float
) -> FloatArray:
    """From (case, level) quantiles, joined and extended as a log-normal distribution would be."""
    logs, scores = np.log(quantiles + offset), np.array([NormalDist().inv_cdf(level) for level in levels])
    wanted = np.log(np.broadcast_to(threshold, len(logs)) + offset)
    upper, rows = np.clip((logs <= wanted[:, None]).sum(1), 1, len(levels) - 1), np.arange(len(logs))
    below, above = logs[rows, upper - 1], logs[rows, upper]
    score = (
        scores[upper - 1] + (wanted - below) / np.maximum(above - below, 1e-3) * np.diff(scores)[upper - 1]
    )
    return np.interp(score, SCORES, CHANCES)
