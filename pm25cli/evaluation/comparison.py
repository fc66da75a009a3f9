"""Whether one model really beats another, by a block bootstrap over issue times."""

from itertools import combinations

import numpy as np
import pandas as pd

from pm25cli.domain.time import seconds

RESAMPLES = 2000
LEAST_BLOCKS = 6
COLUMNS = ["model", "against", "rmse_difference", "low", "high", "blocks", "verdict"]


def compare(sums: pd.DataFrame, horizon: int) -> pd.DataFrame:
    """Each pair's difference in RMSE with its 95% interval, from sums indexed by model and issue time.

    Errors last as long as an episode, and overlapping forecasts share theirs, so whole blocks of a week,
    or of two horizons if longer, are resampled.
    """
    squares, counts = (sums[name].unstack("model").dropna() for name in ("square", "count"))
    stamps = seconds(squares.index)
    block = (stamps - stamps.min()) // (3600 * max(168, 2 * horizon))
    squares, counts = squares.groupby(block).sum(), counts.groupby(block).sum()
    draws = np.random.default_rng(0).multinomial(
        len(counts), np.full(len(counts), 1 / len(counts)), RESAMPLES
    )
    rmse, resampled = np.sqrt(squares.sum() / counts.sum()), np.sqrt((draws @ squares) / (draws @ counts))
    rows = []
    for model, other in combinations(squares.columns, 2):
        low, high = np.quantile(resampled[model] - resampled[other], [0.025, 0.975])
        verdict = "better" if high < 0 else "worse" if low > 0 else "no clear difference"
        if len(counts) < LEAST_BLOCKS:
            low, high, verdict = np.nan, np.nan, "too short a period to tell"
        rows.append((model, other, rmse[model] - rmse[other], low, high, len(counts), verdict))
    return pd.DataFrame(rows, columns=COLUMNS)
