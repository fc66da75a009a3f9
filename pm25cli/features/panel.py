"""A period of the feature store as dense arrays, which windows index into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, carried_forward, filled
from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock
from pm25cli.domain.variables import LAND, POLLUTANTS, WEATHER
from pm25cli.features.coarse import hours_left_in_day, interpolate_steps
from pm25cli.features.hourly import BRIDGE, DAILY, FLAG, by_precedence, station_rows
from pm25cli.features.months import FeatureStore
from pm25cli.features.normals import Normals
from pm25cli.features.quality import Flag, plausible
from pm25cli.features.regions import OWN, REGION, Regions
from pm25cli.features.shift import OVERLAP_DAYS, Shift, forecast_sources, reconcile
from pm25cli.store.formats import month_after

LEVEL_MONTHS = 12


@dataclass(frozen=True, eq=False)
class Panel:
    """Every station of the workspace, retired ones included, over `hours`. Gaps are NaN."""

    clock: Clock
    network: Network
    regions: Regions
    hours: range
    """What may be read. After `until`, the arrays are longer than this."""
    pollutants: tuple[str, ...]
    weather_names: tuple[str, ...]
    air: FloatArray
    """(station, hour, 2, pollutant) without flagged readings. PM2.5 comes first."""
    first_seen: FloatArray
    """(station, hour, 2): PM2.5 as it looked at its own hour, when a spike was not yet known for one."""
    measured: FloatArray
    """(station, hour): every PM2.5 reading that is possible and not declared faulty. Scores use these."""
    flags: IntArray
    weather: FloatArray
    """(station, hour, 4, variable)"""
    delays: IntArray | None
    """Shaped like `weather`: the hours until a day's or an interpolated value is known. None if all are 0."""
    shifts: dict[str, dict[str, Shift]]
    """By the source of runs, and variable."""
    monthly: FloatArray
    """(station, month, 2): PM2.5's sum and count in each UTC month from `first_month`."""
    first_month: int
    land_names: tuple[str, ...]
    land: FloatArray
    """(station, year, variable), each year carrying the newest value so far, after one year of gaps."""
    land_known: IntArray
    """The hour from which each year but the first was known."""

    def until(self, hour: int) -> Panel:
        """The same arrays with everything after `hour` out of reach."""
        return replace(self, hours=range(self.hours.start, min(hour + 1, self.hours.stop)))

    def known(self, values: np.ndarray) -> np.ndarray:
        """One of the panel's arrays, cut to `hours`."""
        return values[:, : len(self.hours)]

    def take(
        self, values: np.ndarray, stations: IntArray, hours: IntArray, outside: float = np.nan
    ) -> np.ndarray:
        """Gather from one of the panel's arrays; `stations` and `hours` broadcast together."""
        steps = hours - self.hours.start
        cells = stations * values.shape[1] + steps
        taken = values.reshape(len(values) * values.shape[1], *values.shape[2:]).take(
            cells, axis=0, mode="clip"
        )
        absent = (steps < 0) | (steps >= len(self.hours)) | (stations < 0)
        if absent.any():
            taken[absent] = outside
        return taken

    @cached_property
    def weather_normals(self) -> Normals:
        return Normals.fit(self.known(self.weather), self.hours)


def load_panel(
    features: FeatureStore,
    hours: range,
    pollutants: Sequence[str] | None = None,
    weather: Sequence[str] | None = None,
    sealed: bool = False,
    interpolated: bool = True,
) -> Panel:
    """Load these variables, or all that the period has. `sealed` forgets what came to light after its end.

    Unless `interpolated`, weather that is given every few hours keeps its gaps.
    """
    workspace, regions, count = features.workspace, features.regions, len(features.network)
    features.refresh(features.months_in(hours))
    sources = forecast_sources(features, hours) if weather is None or weather else set()
    wide = range((hours.start // 24 - OVERLAP_DAYS) * 24, hours.stop) if sources else hours
    columns = _read_columns(features, wide)
    late = slice(hours.start - wide.start, None)

    def has(name: str) -> bool:
        stored = (columns.get(prefix + name) for prefix in ("", BRIDGE, DAILY))
        return any(values is not None and not np.isnan(values[:, late]).all() for values in stored)

    pollutants = tuple(pollutants or (name for name in POLLUTANTS if name == "pm25" or has(name)))
    names = tuple(filter(has, WEATHER) if weather is None else weather)
    gaps = np.full((count, len(wide)), np.nan, np.float32)
    flags = np.ascontiguousarray(columns.pop(FLAG)[:, late])
    if sealed:
        flags[flags[:, -1] == Flag.SPIKE, -1] = Flag.GOOD
    measured = np.ascontiguousarray(columns.get("pm25", gaps)[:, late])
    first_seen = np.empty((count, len(hours), 2), np.float32)
    first_seen[:, :, OWN] = np.where(flags == Flag.STUCK, np.nan, measured)
    air = np.empty((count, len(hours), 2, len(pollutants)), np.float32)
    for place, name in enumerate(pollutants):
        air[:, :, OWN, place] = columns.pop(name, gaps)[:, late]
    air[:, :, OWN, 0][flags != Flag.GOOD] = np.nan

    shifts = reconcile(features, columns, wide, sources, names) if names else {}
    values = np.empty((count, len(hours), 4, len(names)), np.float32)
    delays, left = np.zeros(values.shape, np.uint8), hours_left_in_day(workspace.clock, hours)
    for place, name in enumerate(names):
        best = columns.pop(name, gaps)[:, late]
        if (daily := columns.pop(DAILY + name, None)) is not None:
            daily = np.where(sealed & (np.array(hours) + left >= hours.stop), np.nan, daily[:, late])
            used = np.isnan(best) & ~np.isnan(daily)
            delays[:, :, OWN, place] = used * left
            nearby = np.pad(used, [(0, 1), (0, 0)])[regions.neighbours].any(1)
            delays[:, :, REGION:, place] = ((used | nearby) * left)[..., None]
            best = filled(best, daily)
        values[:, :, OWN, place] = best
    for array in (air, first_seen, values):
        regions.add_means(array, including_itself=array is values)
    for place in range(len(names) if interpolated else 0):
        interpolate_steps(values[..., place], delays[..., place])
    monthly, first_month = _monthly_totals(features, hours)
    land_names, land, land_known = _land(features, hours)
    return Panel(
        clock=workspace.clock,
        network=features.network,
        regions=regions,
        hours=hours,
        pollutants=pollutants,
        weather_names=names,
        air=air,
        first_seen=first_seen,
        measured=measured,
        flags=flags,
        weather=values,
        delays=delays if delays.any() else None,
        shifts=shifts,
        monthly=monthly,
        first_month=first_month,
        land_names=land_names,
        land=land,
        land_known=land_known,
    )


def month_numbers(hours: IntArray) -> IntArray:
    """UTC months since January 1970."""
    return np.asarray(hours).astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)


def _read_columns(features: FeatureStore, hours: range) -> dict[str, np.ndarray]:
    shape = (len(features.network), len(hours))
    columns: dict[str, np.ndarray] = {FLAG: np.zeros(shape, np.uint8)}
    for month in features.months_in(hours):
        held = features.hours(month)
        start, stop = max(held.start, hours.start), min(held.stop, hours.stop)
        for name, values in features.read(month).items():
            if name not in columns:
                columns[name] = np.full(shape, np.nan, np.float32)
            part = values[:, start - held.start : stop - held.start]
            columns[name][:, start - hours.start : stop - hours.start] = part
    return columns


def _monthly_totals(features: FeatureStore, hours: range) -> tuple[FloatArray, int]:
    """The months that ended within the period or the year before it."""
    first, last = month_numbers(np.array([hours.start, hours.stop]))
    first -= LEVEL_MONTHS
    monthly = np.zeros((len(features.network), last - first, 2), np.float32)
    for step in range(last - first):
        if (month := month_after("1970-01", int(first + step))) in features.months:
            monthly[:, step] = features.totals(month)
    return monthly, int(first)


def _land(features: FeatureStore, hours: range) -> tuple[tuple[str, ...], FloatArray, IntArray]:
    workspace, tables = features.workspace, {}
    if workspace.series.span(LAND, "yearly"):
        tables = workspace.series.read("yearly", last=workspace.clock.time(hours[-1]))
    ends = {source: workspace.clock.hours(table["time"]) for source, table in tables.items()}
    known = np.unique(np.concatenate([np.zeros(0, np.int64), *ends.values()]))
    names = tuple(name for name in LAND if any(name in table.columns for table in tables.values()))
    land = np.full((len(features.network), len(known) + 1, len(names)), np.nan, np.float32)
    for source in reversed(by_precedence(tables, workspace.settings.features.source_precedence)):
        rows, years = station_rows(tables[source], features.network), np.searchsorted(known, ends[source]) + 1
        for place, name in enumerate(names):
            if name in tables[source].columns:
                values = plausible(name, tables[source][name].to_numpy(np.float32))[0]
                given = (rows >= 0) & ~np.isnan(values)
                land[rows[given], years[given], place] = values[given]
    return names, carried_forward(land, axis=1), known
