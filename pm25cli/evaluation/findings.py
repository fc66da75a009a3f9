"""What an analysis or a reproduction finds: tables, each with what to print and what to plot."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray
from pm25cli.evaluation.hourly_scores import error_terms, scores_from
from pm25cli.forecasting.forecaster import QUANTILES

SCORES = ("count", "rmse", "mae", "mape", "r2")
PM25 = "PM2.5 (µg/m³)"


@dataclass(frozen=True)
class Chart:
    kind: Literal["lines", "bars", "matrix", "scatter", "ranges"]
    data: pd.DataFrame
    """Columns are drawn against the index. Of an index with two levels, the first picks the panel."""
    label: str
    reference: float | None = None
    """A level to rule across the plot."""
    marks: pd.DataFrame | None = None
    """Text to put after a matrix's numbers."""


@dataclass(frozen=True)
class Finding:
    name: str
    """The stem of its files."""
    title: str
    table: pd.DataFrame
    chart: Chart | None = None
    summary: pd.DataFrame | None = None
    """What to print in place of the table; an empty one prints nothing."""


@dataclass(frozen=True)
class Findings:
    name: str
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    """The paper's inputs that the workspace does not have."""

    def __getitem__(self, name: str) -> pd.DataFrame:
        return {finding.name: finding.table for finding in self.findings}[name]


def point_scores(predicted: FloatArray, measured: FloatArray) -> FloatArray:
    """`SCORES` of two (place, ...) arrays, over what was measured: all places pooled, and then each."""
    rows = []
    for ours, truth in zip(predicted, measured, strict=True):
        known = ~np.isnan(truth)
        columns = dict.fromkeys(("pm25", "persistence", *QUANTILES), ours[known])
        terms = error_terms(pd.DataFrame(columns | {"measured": truth[known]}))
        rows.append({name: values.sum() for name, values in terms.items()})
    sums = pd.DataFrame(rows)
    return scores_from(pd.concat([sums.sum().to_frame().T, sums]))[list(SCORES)].to_numpy(np.float64)
