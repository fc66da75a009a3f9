"""One source's stored weather runs on the hourly grid, as they were issued."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.arrays import BoolArray, FloatArray, IntArray, fill_column
from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock
from pm25cli.domain.variables import WEATHER
from pm25cli.features.coarse import LONGEST_STEP_HOURS
from pm25cli.features.derived import complete, sun_height
from pm25cli.features.hourly import Columns, station_rows, weather_on_grid
from pm25cli.features.months import FeatureStore
from pm25cli.features.quality import plausible

DAY = 24
STATION_RUNS_AT_ONCE = 20_000
DAILY_STATIONS = 500
"""For more, reading every day's run would take seconds, so days are skipped."""


def runs_on_grid(
    table: pd.DataFrame,
    network: Network,
    clock: Clock,
    names: Sequence[str],
    issued: pd.DatetimeIndex,
    starts: IntArray,
    length: int,
) -> tuple[FloatArray, BoolArray]:
    """The runs as (run, station, hour from its start, variable), and the stations of each."""
    shape, count = (len(issued), len(network)), len(issued) * len(network)
    run = np.searchsorted(time.seconds(issued), time.seconds(table["issue_time"]))
    station = station_rows(table, network)
    rows = np.where(station >= 0, run * len(network) + station, -1)
    stamps = time.seconds(table["valid_time"]) - 3600 * starts[run]
    weather = {}
    for name in (name for name in WEATHER if name in table.columns):
        values = plausible(name, table[name].to_numpy(np.float32))[0]
        weather[name] = weather_on_grid(rows, stamps, values, range(length), count, clock, LONGEST_STEP_HOURS)
    sun = None
    if "radiation" in weather:
        sun = np.concatenate([sun_height(start + np.arange(length), network.positions) for start in starts])
    complete(weather, sun)
    gaps = np.full((count, length), np.nan, np.float32)
    grid = np.stack([weather.get(name, gaps) for name in names], -1)
    return grid.reshape(*shape, length, -1), np.bincount(rows[rows >= 0], minlength=count).reshape(shape) > 0


def with_first_days(
    features: FeatureStore, source: str, past: Columns, names: Sequence[str], hours: range
) -> Columns:
    """A source's past days and, on each UTC day without them, the first 24 hours of its first run."""
    store, clock, network = features.workspace.runs, features.workspace.clock, features.network
    stored = store.issue_times(clock.time(hours[0]), clock.time(hours[-1]), source)
    days = clock.hours(stored) // DAY
    stored = stored[~pd.Index(days).duplicated() & (days % min(1 + len(network) // DAILY_STATIONS, 4) == 0)]
    for values in past.values():
        stored = stored[np.isnan(values[:, clock.hours(stored) - hours.start]).all(0)]
    if stored.empty:
        return past
    joined = np.full((len(names), len(network), len(hours) + DAY), np.nan, np.float32)
    step = max(1, STATION_RUNS_AT_ONCE // len(network))
    for issued in (stored[first : first + step] for first in range(0, len(stored), step)):
        table, starts = store.read(issued, source, DAY + LONGEST_STEP_HOURS), clock.hours(issued)
        if table.empty:
            continue
        grid = runs_on_grid(table, network, clock, names, issued, starts, DAY)[0]
        for start, day in zip(starts - hours.start, grid, strict=True):
            joined[..., start : start + DAY] = np.moveaxis(day, -1, 0)
    columns = dict(past)
    for name, values in zip(names, joined[..., :-DAY], strict=True):
        fill_column(columns, name, values)
    return columns
