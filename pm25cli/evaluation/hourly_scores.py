"""Scores of hourly forecasts, kept as sums so that they pool rightly under any grouping."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray, IntArray, filled
from pm25cli.domain.time import HOUR
from pm25cli.forecasting.calibration import HOURLY_LEVELS
from pm25cli.forecasting.forecaster import QUANTILES

SEASONS = ("DJF", "MAM", "JJA", "SON")
"""Named by their months, which holds in both hemispheres."""
GROUPINGS = ("overall", "lead", "lead_day", "station", "season")


def error_terms(table: pd.DataFrame) -> dict[str, FloatArray]:
    """What each row adds to the sums. It needs pm25, its quantiles, `measured` and `persistence`."""
    measured = table["measured"].to_numpy(np.float64)
    error, naive = (table[name].to_numpy(np.float64) - measured for name in ("pm25", "persistence"))
    misses = [measured - table[name].to_numpy() for name in QUANTILES]
    positive = measured > 0
    return {
        "count": np.ones(len(table)),
        "error": error,
        "absolute": abs(error),
        "square": error**2,
        "measured": measured,
        "measured_square": measured**2,
        "positive": positive.astype(float),
        "relative": abs(error) / np.where(positive, measured, np.inf),
        # Skill compares the two on the rows where persistence exists.
        "paired": (~np.isnan(naive)).astype(float),
        "paired_square": np.where(np.isnan(naive), 0, error**2),
        "persistence_square": filled(naive**2),
        "pinball": np.mean(
            [np.maximum(q * m, (q - 1) * m) for q, m in zip(HOURLY_LEVELS, misses, strict=True)], 0
        ),
        "inside": ((misses[0] >= 0) & (misses[-1] <= 0)).astype(float),
    }


@np.errstate(divide="ignore", invalid="ignore")
def score_values(sums: Mapping[str, Any]) -> dict[str, Any]:
    """From numbers or arrays of the summed `error_terms`. A score that has no meaning is NaN."""
    count = sums["count"]
    variation = sums["measured_square"] - sums["measured"] ** 2 / count
    scores = {
        "rmse": np.sqrt(sums["square"] / count),
        "mae": sums["absolute"] / count,
        "mape": 100 * sums["relative"] / sums["positive"],
        "r2": 1 - sums["square"] / np.where(variation > 1e-9 * sums["measured_square"], variation, np.nan),
        "bias": sums["error"] / count,
        "normalised_bias": sums["error"] / sums["measured"],
        "persistence_rmse": np.sqrt(sums["persistence_square"] / sums["paired"]),
        "skill": 1 - np.sqrt(sums["paired_square"] / sums["persistence_square"]),
        "pinball": sums["pinball"] / count,
        "coverage": 100 * sums["inside"] / count,
    }
    finite = {name: np.where(np.isinf(score), np.nan, score)[()] for name, score in scores.items()}
    return {"count": count.astype(np.int64)} | finite


def scores_from(sums: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        score_values({str(name): column.to_numpy() for name, column in sums.items()}), sums.index
    )


class HourlyScores:
    """Add forecast tables as they come, then read the scores. Hours without a measurement are left out."""

    def __init__(self) -> None:
        self._sums: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def add(self, model: str, table: pd.DataFrame) -> None:
        table = table[table["measured"].notna()]
        if table.empty:
            return
        # Converting every stamp to the local calendar is slow, and few of them differ.
        codes, stamps = pd.factorize(table["valid_time"])
        seasons = ((stamps - HOUR).month.to_numpy() % 12 // 3)[codes]
        keys: dict[str, tuple[IntArray, Any]] = {
            name: pd.factorize(table[name]) for name in ("station", "issue_time")
        }
        keys["season"] = seasons, pd.CategoricalIndex(SEASONS, SEASONS)
        terms = error_terms(table)
        self._add("lead", model, terms, *pd.factorize(table["lead"]))
        # The other groups stay the same over long runs of rows, which are quickest added up first.
        starts = np.flatnonzero(np.any([np.diff(codes, prepend=-1) != 0 for codes, _ in keys.values()], 0))
        runs = {name: np.add.reduceat(values, starts) for name, values in terms.items()}
        for grouping, (codes, groups) in keys.items():
            self._add(grouping, model, runs, codes[starts], groups)

    def _add(
        self, grouping: str, model: str, terms: Mapping[str, FloatArray], codes: IntArray, groups: Any
    ) -> None:
        sums = {name: np.bincount(codes, values, len(groups)) for name, values in terms.items()}
        part = pd.DataFrame({"model": model, "group": groups} | sums)
        self._sums[grouping].append(part[sums["count"] > 0])

    def extend(self, other: HourlyScores) -> None:
        for grouping, parts in other._sums.items():
            self._sums[grouping] += parts

    def sums(self, grouping: str) -> pd.DataFrame:
        """Indexed by model and group. `lead_day` counts 24 hours at a time from the issue time."""
        table = pd.concat(self._sums["lead" if grouping in ("overall", "lead_day") else grouping])
        if grouping in ("overall", "lead_day"):
            table["group"] = "all" if grouping == "overall" else (table["group"] + 23) // 24
        table["model"] = pd.Categorical(table["model"], table["model"].unique())
        return table.groupby(["model", "group"], observed=True).sum()

    def __bool__(self) -> bool:
        return bool(self._sums)

    def table(self) -> pd.DataFrame:
        """A row for each model and each group of each of `GROUPINGS`: model, by, group, then the scores."""
        parts = []
        for by in GROUPINGS:
            scores = scores_from(self.sums(by)).reset_index().astype({"model": str, "group": str})
            scores.insert(1, "by", by)
            parts.append(scores)
        return pd.concat(parts, ignore_index=True)
