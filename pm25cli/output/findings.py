"""Findings as files: a CSV and a plot for each, and their notes."""

from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pm25cli.domain.files import replace_text
from pm25cli.evaluation.findings import Chart, Finding, Findings
from pm25cli.output.plots import GRID, INK, MUTED, SIMULATED, drawing, save_png
from pm25cli.output.tables import rounded, write_table

MOST_LABELS = 40
MOST_NUMBERED = 16


def write_findings(findings: Findings, folder: Path, simulated: bool = False) -> list[Path]:
    paths = []
    for finding in findings.findings:
        table = rounded(finding.table, 5)
        paths.append(
            write_table(folder / f"{finding.name}.csv", table.assign(simulated=True) if simulated else table)
        )
        if finding.chart:
            paths.append(_plot(finding, finding.chart, folder / f"{finding.name}.png", simulated))
    lines = (
        [f"{SIMULATED}."] * simulated + [f"{f.name}: {f.title}" for f in findings.findings] + findings.notes
    )
    lines += [f"The workspace lacks: {', '.join(findings.lacking)}."] * bool(findings.lacking)
    replace_text(notes := folder / f"{findings.name}.txt", "\n".join(lines) + "\n")
    return [*paths, notes]


def _plot(finding: Finding, chart: Chart, path: Path, simulated: bool) -> Path:
    data = chart.data
    panels = {"": data}
    if chart.kind == "ranges":
        panels = {name: data.loc[[name]] for name in data.index}
    elif data.index.nlevels == 2:
        panels = {name: part.droplevel(0) for name, part in data.groupby(level=0, sort=False)}
    columns = 1 if len(panels) < 3 else 2
    rows = -(-len(panels) // columns)
    height = {"ranges": 0.9, "matrix": 1 + 0.4 * min(len(data), MOST_NUMBERED)}.get(chart.kind, 2.1)
    size = (9, max(3 if chart.kind == "matrix" else 4.5, 0.8 + rows * height))
    with drawing(rows, columns, size, simulated) as (figure, axes):
        figure.suptitle(fill(finding.title, 105), x=0.01, ha="left", size=11)
        for panel, (name, part) in zip(axes.flat, panels.items(), strict=False):
            panel.set_title(name)
            DRAW[chart.kind](panel, part, chart)
        for unused in axes.flat[len(panels) :]:
            unused.set_visible(False)
        handles, labels = axes[0, 0].get_legend_handles_labels()
        if len(labels) > 1:
            figure.legend(handles, labels, loc="outside right center")
        if chart.kind != "matrix":
            figure.supylabel(chart.label, size=9.5)
        return save_png(figure, path)


def _lines(axes: Axes, data: pd.DataFrame, chart: Chart) -> None:
    named = data.index.dtype.kind not in "iufM"
    places = np.arange(len(data)) if named else data.index
    for marker, (name, values) in zip(cycle("osD^v" if named else [""]), data.items()):
        style: dict[str, Any] = {"color": INK, "zorder": 3} if name == "measured" else {}
        axes.plot(places, values.to_numpy(), label=name, marker=marker, markersize=4, linewidth=1.2, **style)
    if chart.reference is not None:
        axes.axhline(chart.reference, color=MUTED, linestyle=":")
    if named:
        _label_places(axes, data.index)
    elif data.index.dtype.kind != "M":
        axes.set_xlabel(data.index.name)


def _bars(axes: Axes, data: pd.DataFrame, chart: Chart) -> None:
    width = 0.8 / data.shape[1]
    for number, (name, values) in enumerate(data.items()):
        axes.bar(np.arange(len(data)) - 0.4 + (number + 0.5) * width, values.to_numpy(), width, label=name)
    axes.grid(False, axis="x")
    _label_places(axes, data.index)


def _matrix(axes: Axes, data: pd.DataFrame, chart: Chart) -> None:
    values = data.to_numpy(float)
    image = axes.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    axes.figure.colorbar(image, label=chart.label)
    axes.grid(False)
    if max(values.shape) <= MOST_LABELS:
        _label_places(axes, data.columns)
        axes.set_yticks(range(len(data)), data.index)
    for row, column in np.argwhere(~np.isnan(values)) if len(values) <= MOST_NUMBERED else ():
        text = f"{values[row, column]:.2f}" + ("" if chart.marks is None else chart.marks.iloc[row, column])
        colour = "white" if abs(values[row, column]) > 0.6 else INK
        axes.text(column, row, text, ha="center", va="center", size=7.5, color=colour)


def _scatter(axes: Axes, data: pd.DataFrame, chart: Chart) -> None:
    axes.scatter(data.index, data.iloc[:, 0], 8, alpha=0.4, linewidths=0)
    axes.axline((0, 0), slope=1, color=MUTED, linestyle=":")
    axes.set(xlabel=data.index.name, ylabel=data.columns[0])


def _ranges(axes: Axes, data: pd.DataFrame, chart: Chart) -> None:
    lowest, low, median, high, highest = data.iloc[0]
    axes.plot([lowest, highest], [0, 0], color=GRID, linewidth=3)
    axes.plot([low, high], [0, 0], linewidth=8, solid_capstyle="butt")
    axes.plot(median, 0, "|", color=INK, markersize=14)
    axes.set_yticks([])


def _label_places(axes: Axes, labels: pd.Index) -> None:
    axes.set_xticks(range(len(labels)), map(str, labels), rotation=30, ha="right", rotation_mode="anchor")


DRAW = {"lines": _lines, "bars": _bars, "matrix": _matrix, "scatter": _scatter, "ranges": _ranges}
