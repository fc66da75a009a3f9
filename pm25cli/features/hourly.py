"""One period of the store laid on the workspace's hourly grid, with one source chosen for each value."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.arrays import FloatArray, IntArray, fill_column, filled, quotient
from pm25cli.domain.batch import LIVE_WEATHER
from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock
from pm25cli.domain.variables import POLLUTANTS, VARIABLES, WEATHER
from pm25cli.features.derived import complete, sun_height
from pm25cli.features.quality import Flag, plausible, screen
from pm25cli.features.regions import Regions
from pm25cli.store.series import EDGE_HOURS
from pm25cli.store.workspace import Workspace

Columns = dict[str, FloatArray]
BRIDGE, DAILY, FLAG = "bridge_", "daily_", "pm25_flag"


def by_precedence(sources: Iterable[str], precedence: Sequence[str]) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(precedence)}
    return sorted(sources, key=lambda name: (ranks.get(name, ranks.get("*", len(ranks))), name))


def station_rows(table: pd.DataFrame, network: Network) -> IntArray:
    """Each row's place in the network, or -1."""
    codes, names = pd.factorize(table["station"])
    return pd.Index(network.ids).get_indexer(names.astype(str))[codes]


def weather_on_grid(
    rows: IntArray,
    stamps: IntArray,
    values: FloatArray,
    hours: range,
    count: int,
    clock: Clock,
    reach: int = 1,
) -> FloatArray:
    """Values at any `stamps` (seconds) as (station, hour).

    An hour between two stamps at most `reach` hours apart is interpolated; nothing is extrapolated.
    """
    place = (stamps - clock.phase) / 3600 - hours.start
    keep = (rows >= 0) & ~np.isnan(values) & (place > -reach) & (place < len(hours) - 1 + reach)
    rows, place, values = rows[keep], place[keep], values[keep]
    grid = np.full((count, len(hours)), np.nan, np.float32)
    steps = place.astype(np.int64)
    if (steps == place).all():
        margin = reach - 1
        wide = np.full((count, len(hours) + 2 * margin), np.nan, np.float32)
        wide[rows, steps + margin] = values
        known = ~np.isnan(wide)
        # The usual case: whole hours, with no gap between them that could be filled.
        if not margin or ((known[:, 1:] > known[:, :-1]).sum(1) + known[:, 0] <= 1).all():
            return wide[:, margin : margin + len(hours)]
    if len(values):
        # All stations on one line, far enough apart that none is interpolated into the next.
        pitch = len(hours) + 4 * reach
        line = rows * pitch + place
        order = np.argsort(line, kind="stable")
        line, wanted = line[order], np.arange(count)[:, None] * pitch + np.arange(len(hours))
        ends = np.concatenate([[-np.inf], line, [np.inf]])
        gap = ends[np.searchsorted(line, wanted) + 1] - ends[np.searchsorted(line, wanted, "right")]
        grid[:] = np.where(gap <= reach + 1e-6, np.interp(wanted, line, values[order]), np.nan)
    return grid


def build_hours(
    workspace: Workspace, network: Network, regions: Regions, hours: range
) -> dict[str, np.ndarray]:
    """Columns shaped (station, hour): the variables, PM2.5's flag, and weather of two lesser kinds.

    `bridge_` columns hold the live source's past days, and `daily_` columns a day's value on each of its
    hours. They stay apart because the first needs correcting and the second is known only at midnight.
    """
    clock, precedence = workspace.clock, workspace.settings.features.source_precedence
    wide = range(hours.start - EDGE_HOURS, hours.stop + 1)
    first, last = clock.time(wide[0]), clock.time(wide[-1])
    tables = workspace.series.read("hourly", first, last + time.HOUR)
    air: Columns = {}
    layers: dict[str, Columns] = {"": {}, BRIDGE: {}}
    flags = np.zeros((len(network), len(wide)), np.uint8)
    for source in by_precedence(tables, precedence):
        table = tables[source]
        rows, stamps = station_rows(table, network), time.seconds(table["time"])
        steps = clock.hours(table["time"]) - wide.start
        inside = (rows >= 0) & (steps < len(wide))
        cells = rows[inside] * len(wide) + steps[inside]
        # Weather too sparse to interpolate, as UTC's every third hour is in India, goes to the next hour.
        between_hours = ((stamps - clock.phase) % 3600).any()
        for name in (name for name in POLLUTANTS + WEATHER if name in table.columns):
            values, reasons = plausible(name, table[name].to_numpy(np.float32))
            if name in WEATHER:
                grid = weather_on_grid(rows, stamps, values, wide, len(network), clock)
                if between_hours:
                    grid = filled(grid, _cell_means(cells, values[inside], flags.shape))
                fill_column(layers[BRIDGE if source == LIVE_WEATHER else ""], name, grid)
            else:
                fill_column(air, name, _cell_means(cells, values[inside], flags.shape))
            if name == "pm25":
                flags.flat[cells] = np.maximum(flags.flat[cells], reasons[inside])

    if "pm25" in air:
        flags[~np.isnan(air["pm25"])] = Flag.GOOD
        _mask_faults(workspace, network, wide, air, flags)
        flags = np.where(flags, flags, screen(air["pm25"], regions))
        air["pm25"][flags == Flag.SENTINEL] = np.nan
    sun = sun_height(np.array(wide), network.positions)
    for layer in layers.values():
        complete(layer, sun)
    layers[DAILY] = _spread_days(workspace, network, wide)
    columns = air | {
        prefix + name: values for prefix, layer in layers.items() for name, values in layer.items()
    }
    kept = {name: values[:, EDGE_HOURS:-1] for name, values in columns.items()}
    return {FLAG: flags[:, EDGE_HOURS:-1]} | {name: v for name, v in kept.items() if not np.isnan(v).all()}


def _cell_means(cells: IntArray, values: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    total = np.bincount(cells, filled(values), math.prod(shape)).astype(np.float32)
    return quotient(total, np.bincount(cells, ~np.isnan(values), len(total))).reshape(shape)


def _mask_faults(workspace: Workspace, network: Network, hours: range, air: Columns, flags: IntArray) -> None:
    stamps = workspace.clock.times(hours)
    for fault in workspace.stations.faults():
        cells = (network.ids.index(fault.station), (stamps >= fault.first) & (stamps <= fault.last))
        flags[cells] = np.where(np.isnan(air["pm25"][cells]), flags[cells], Flag.FAULTY)
        for values in air.values():
            values[cells] = np.nan


def _spread_days(workspace: Workspace, network: Network, hours: range) -> Columns:
    """Daily weather on each hour of its day; a sum is shared out evenly."""
    clock = workspace.clock
    tables = workspace.series.read("daily", clock.time(hours[0]), clock.time(hours[-1] + 25))
    days = clock.days(np.array(hours))
    layer: Columns = {}
    for source in by_precedence(tables, workspace.settings.features.source_precedence):
        table = tables[source]
        rows, steps = station_rows(table, network), clock.days(clock.hours(table["time"])) - days[0]
        inside = (rows >= 0) & (steps <= days[-1] - days[0])
        for name in (name for name in WEATHER if name in table.columns):
            values = table[name].to_numpy(np.float32) / (24 if VARIABLES[name].summed else 1)
            grid = np.full((len(network), days[-1] - days[0] + 1), np.nan, np.float32)
            grid[rows[inside], steps[inside]] = plausible(name, values)[0][inside]
            fill_column(layer, name, grid[:, days - days[0]])
    complete(layer, sun=None)
    return layer
