"""Earlier runs stand in for past weather that has not come: ERA5 is days late, and a source can be down."""

from itertools import batched

import numpy as np

from pm25cli.features.panel import REGION, Panel
from pm25cli.features.run_grid import DAY
from pm25cli.features.runs import load_runs
from pm25cli.features.windows import Windows
from pm25cli.store.runs import RunStore

DAYS_AT_ONCE = 8


def fill_past_from_runs(store: RunStore, panel: Panel) -> None:
    """In place, each hour from the newest run at the start of its UTC day.

    Beside daily or interpolated weather the first day of a gap stays, as models expect such weather late.
    """
    if not panel.weather_names:
        return
    weather, stations = panel.known(panel.weather), np.arange(len(panel.network))
    steps, lacking = np.arange(len(panel.hours)), np.isnan(weather[:, :, REGION]).all(-1)
    if panel.delays is not None:
        lacking &= steps - np.maximum.accumulate(np.where(lacking, -1, steps), 1) > DAY
    days, leads = np.divmod(np.array(panel.hours) - 1, DAY)
    for some in map(np.array, batched(np.unique(days[lacking.any(0)]), DAYS_AT_ONCE, strict=False)):
        runs = load_runs(store, panel, DAY * some, DAY)
        values = Windows.every_station(panel, DAY * some, stations, DAY, runs).future.values
        station, step = np.nonzero(lacking & np.isin(days, some))
        weather[station, step] = values[some.searchsorted(days[step]) * len(stations) + station, leads[step]]
