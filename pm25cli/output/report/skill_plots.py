"""An evaluation as plots. Each shows its first model, which is the one under test, beside the others."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator, MultipleLocator

from pm25cli.evaluation.backtest import Evaluation
from pm25cli.forecasting.outlook import CHANCE_OVER
from pm25cli.models.registry import BASELINES
from pm25cli.output.plots import COLOURS, INK, MUTED, drawing

SIZE = (4.6, 3.5)
"""Inches: small, so that the words can be read on a phone."""
MOST_STATIONS = 14
MOST_POINTS = 1500
BASELINE_LINES = {"persistence": {"color": MUTED, "ls": "--"}, "climatology": {"color": "#a98a5b", "ls": ":"}}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes


def skill_pictures(evaluation: Evaluation, labels: Mapping[str, str]) -> list[Picture]:
    """Those that the evaluation has the data for. `labels` names the stations by id."""
    scores, days = evaluation.scores, evaluation.days
    model = scores["model"].iloc[0]
    if len(days):
        days = days[(days["model"] == model) & (days["scope"] == "station") & (days["days_ahead"] > 0)]
    plots: dict[str, Callable[[Axes], str]] = {"error_by_lead": lambda axes: _error_by_lead(axes, scores)}
    if len(days):
        nearest = days[days["days_ahead"] == days["days_ahead"].min()]
        plots["forecast_against_observed"] = lambda axes: _against_observed(axes, nearest)
        plots["day_by_day"] = lambda axes: _day_by_day(axes, nearest)
        plots["reliability"] = lambda axes: _reliability(axes, days)
    plots["interval_coverage"] = lambda axes: _interval_coverage(axes, scores)
    plots["error_by_station"] = lambda axes: _error_by_station(axes, scores, labels)
    pictures = []
    for name, plot in plots.items():
        with drawing(size=SIZE, simulated=evaluation.simulated) as (figure, axes), io.BytesIO() as file:
            caption = plot(axes[0, 0])
            figure.savefig(file, format="png")
            pictures.append(Picture(name, caption, file.getvalue()))
    return pictures


def _models(scores: pd.DataFrame, by: str) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Each model's rows and its line's style. Persistence is always among them."""
    rows, colours = scores[scores["by"] == by], iter(COLOURS * len(scores["model"].unique()))
    groups = dict(list(rows.groupby("model", sort=False)))
    first = next(iter(groups.values()))
    groups.setdefault("persistence", first.assign(rmse=first["persistence_rmse"], coverage=np.nan))
    for model, group in groups.items():
        yield model, group, BASELINE_LINES.get(model) or {"color": next(colours)}


def _by_lead(axes: Axes, lines: Sequence[tuple[str, pd.DataFrame, dict[str, Any]]], score: str) -> None:
    for model, rows, style in lines:
        leads = rows["group"].astype(int)
        axes.plot(leads, rows[score], label=model, marker="." if len(rows) < 13 else "", **style)
    longest = max(rows["group"].astype(int).max() for _, rows, _ in lines)
    ticks = MultipleLocator(24 * (1 + longest // 240)) if longest >= 48 else MaxNLocator(integer=True)
    axes.xaxis.set_major_locator(ticks)
    axes.set(xlabel="Hours ahead", xlim=(0, longest + 1))
    axes.legend(loc="lower right")


def _error_by_lead(axes: Axes, scores: pd.DataFrame) -> str:
    _by_lead(axes, list(_models(scores, "lead")), "rmse")
    axes.set(title="Error by lead", ylabel="Hourly RMSE (µg/m³)", ylim=(0, None))
    return "Lower is better. Persistence repeats the last reading."


def _interval_coverage(axes: Axes, scores: pd.DataFrame) -> str:
    lines = list(_models(scores, "lead"))
    axes.axhline(80, color=INK, lw=0.8)
    _by_lead(axes, [line for line in lines if line[0] not in BASELINES] or lines[:1], "coverage")
    axes.set(title="Readings inside the 80% band", ylabel="Share of hours (%)", ylim=(0, 102))
    return "Below 80, the band is too narrow; above, it is wider than it need be."


def _against_observed(axes: Axes, days: pd.DataFrame) -> str:
    top = 1.04 * max(days["measured"].max(), days["pm25"].max(), 1)
    if len(days) > MOST_POINTS:
        counts, edges, _ = np.histogram2d(days["pm25"], days["measured"], 60, [(0, top)] * 2)
        axes.pcolormesh(edges, edges, counts, cmap="Blues", norm=LogNorm(0.15, counts.max()))
    else:
        axes.plot(days["measured"], days["pm25"], ".", alpha=0.5, markeredgewidth=0, markersize=7)
    axes.axline((0, 0), slope=1, color=INK, lw=0.8)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Observed daily mean (µg/m³)", ylabel="Forecast (µg/m³)")
    axes.set_title(f"Forecast against observed, {_which(days)}")
    return f"{len(days):,} daily means at stations. Those below the line were forecast too low."


def _day_by_day(axes: Axes, days: pd.DataFrame) -> str:
    means = days.groupby("date")[["measured", "pm25"]].mean().asfreq("D")
    marks: dict[str, Any] = {
        "marker": ".",
        "markersize": 5 if len(means) < 60 else 1.5,
        "lw": 1.4 if len(means) < 60 else 0.8,
    }
    axes.plot(means.index, means["measured"], color=INK, label="observed", **marks)
    axes.plot(means.index, means["pm25"], color=COLOURS[5], label="forecast", **marks)
    margin = pd.Timedelta(days=2)
    axes.set(
        xlim=(means.index[0] - margin, means.index[-1] + margin), ylim=(0, 1.2 * means.max(axis=None) + 1)
    )
    axes.set(title=f"Day by day, {_which(days)}", ylabel="Daily mean (µg/m³)")
    axes.legend(loc="upper left", ncols=2)
    return "The mean over the stations that had both a forecast and a measurement."


def _reliability(axes: Axes, days: pd.DataFrame) -> str:
    chance = 100 * days[f"{CHANCE_OVER}limit"].to_numpy(float)
    happened = days["measured"].to_numpy(float).round(1) > days["limit"].to_numpy()
    bins = pd.DataFrame({"chance": chance, "share": 100.0 * happened}).groupby(np.minimum(chance // 10, 9))
    means, sizes = bins.mean(), bins.size()
    axes.axline((0, 0), slope=1, color=INK, lw=0.8)
    axes.plot(means["chance"], means["share"], lw=1)
    axes.scatter(means["chance"], means["share"], 10 + 190 * sizes / sizes.max(), clip_on=False, zorder=3)
    axes.set(xlim=(0, 100), ylim=(0, 100), title=f"Reliability, {days['model'].iloc[0]}")
    axes.set(xlabel="Forecast chance of passing the daily limit (%)", ylabel="How often it passed (%)")
    return (
        f"{len(days):,} daily forecasts from D+1 on, {happened.sum():,} of them for days over the limit. "
        "Honest chances lie on the line; a larger dot holds more forecasts."
    )


def _error_by_station(axes: Axes, scores: pd.DataFrame, labels: Mapping[str, str]) -> str:
    lines = list(_models(scores, "station"))
    worst = lines[0][1].nlargest(MOST_STATIONS, "rmse")["group"].tolist()[::-1]
    for model, rows, style in lines:
        rmse = rows.set_index("group")["rmse"].reindex(worst)
        axes.plot(rmse, range(len(worst)), "o", color=style["color"], label=model, markersize=5)
    names = [labels.get(station, station) for station in worst]
    axes.set_yticks(range(len(worst)), [name if len(name) < 22 else f"{name[:20]}…" for name in names])
    axes.set(title="Error by station", xlabel="Hourly RMSE (µg/m³)", xlim=(0, None))
    # Room for the legend, under the last station.
    axes.set_ylim(-0.5 - 0.12 * len(worst) * ((len(lines) + 2) // 3), len(worst) - 0.5)
    axes.legend(loc="lower right", ncols=3, fontsize=8, handletextpad=0, columnspacing=0.3, borderaxespad=0)
    count = len(lines[0][1])
    return f"The worst {len(worst)} of {count:,} stations." if count > len(worst) else "Over all leads."


def _which(days: pd.DataFrame) -> str:
    return f"{days['model'].iloc[0]} D+{days['days_ahead'].iloc[0]}"
