"""A station's chart as a PNG file, for a bulletin or a slide."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from pm25cli.output.plots import COLOURS, INK, drawing, save_png
from pm25cli.output.report.forecast import CATEGORY_COLOURS, PAST_HOURS, ForecastView


def save_station_chart(view: ForecastView, place: int, folder: Path, simulated: bool) -> Path:
    station, record = view.issued.network.stations[place], view.issued.record
    mean, low, high = (view.series(name)[place] for name in ("pm25", "q10", "q90"))
    steps, readings, calendar = np.arange(len(view.hours)), view.readings[place], view.calendar()
    ahead, top = steps[PAST_HOURS + 1 :], 1.2 * np.nanmax([*readings, *mean, *high, 10])
    bounds = [*(start for start, _, _ in calendar), steps[-1]]
    with drawing(size=(9, 3.6), simulated=simulated) as (figure, panels):
        axes = panels[0, 0]
        edges = np.array([(0, *edition.edges, np.inf) for _, _, edition in [*calendar, calendar[-1]]])
        for colour, (floor, ceiling) in zip(CATEGORY_COLOURS, pairwise(edges.clip(0, top).T), strict=True):
            axes.fill_between(bounds, floor, ceiling, step="post", color=colour, alpha=0.22, lw=0)
        axes.fill_between(ahead, low, high, color=COLOURS[0], alpha=0.22, lw=0, label="80% band")
        axes.plot(ahead, mean, label="forecast")
        axes.plot(steps, readings, ".-", color=INK, lw=1, markersize=2, label="readings")
        axes.axvline(PAST_HOURS, color=INK, lw=0.8, ls="--")
        axes.set_xticks(bounds[1:-1], [f"{date:%a\n%d %b}" for _, date, _ in calendar[1:]], ha="left")
        axes.set(xlim=(0, steps[-1]), ylim=(0, top), ylabel="Hourly PM2.5 (µg/m³)")
        axes.set_title(f"{station.name} {station.id}".strip())
        axes.set_title(
            f"{record.model_id}, issued {record.issue_time:%Y-%m-%d %H:%M %z}", loc="right", size=9
        )
        axes.legend(loc="upper left", ncols=3)
        # An id may hold a slash; the code point keeps such ids apart.
        name = re.sub(r"[^\w-]", lambda match: f"%{ord(match[0]):02X}", station.id)
        return save_png(figure, folder / f"forecast_{name}.png")
