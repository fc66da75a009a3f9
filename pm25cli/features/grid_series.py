"""A gridded file's fields as hourly series at stations, in our units."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, cartesian_km
from pm25cli.domain.variables import LAND, VARIABLES, WEATHER
from pm25cli.features.interpolation import inverse_distance_weights, weighted_to_stations
from pm25cli.sources.grid_variables import unit_of
from pm25cli.sources.grids import Field
from pm25cli.sources.tables.findings import utc_stamps
from pm25cli.sources.tables.units import possible

log = logging.getLogger(__name__)

SMALLEST_REACH_KM = 30
"""How far outside a fine grid, or from its single cell, a station may lie: about one ERA5 cell."""
LARGEST_REACH_KM = 200
DAY = 86400


@dataclass(frozen=True)
class Series:
    """One variable, shaped (stamp, station). Stamps are seconds since 1970."""

    variable: str
    values: FloatArray
    valid: IntArray
    starts: IntArray | None = None


@dataclass
class Sampler:
    """Reads fields at a network's stations, working out each grid's weights once."""

    network: Network
    _weights: dict[bytes, tuple[IntArray, IntArray, FloatArray]] = field(default_factory=dict)

    def values(self, grid: Field) -> FloatArray:
        """Shaped (stamp, station), in the file's unit. A station that the file does not reach has gaps."""
        if (names := grid.station_names) is not None:
            places = {station.id: i for i, name in enumerate(names) if (station := self.network.find(name))}
            if places or len(grid.place) < 3 or grid.variable not in WEATHER:
                chosen = np.array([places.get(name, -1) for name in self.network.ids])
                return np.where(chosen >= 0, grid.read(np.maximum(chosen, 0)), np.nan)
        key = b"".join(axis.to_numpy().astype(float).tobytes() for axis in grid.place[-2:])
        if key not in self._weights:
            self._weights[key] = self._weigh(grid.positions.astype(float))
        cells, indices, weights = self._weights[key]
        if grid.variable in LAND:
            indices, weights = indices[:, :1], weights[:, :1]
        return weighted_to_stations(grid.read(cells), indices, weights)

    def cells(self, points: FloatArray) -> IntArray:
        """The only ones of these (latitude, longitude) rows that `values` would read."""
        return self._weigh(points)[0]

    def _weigh(self, points: FloatArray) -> tuple[IntArray, IntArray, FloatArray]:
        indices, weights = inverse_distance_weights(self.network.positions, points)
        near = cartesian_km(points[indices])
        distance = np.linalg.norm(near[:, 0] - cartesian_km(self.network.positions), axis=-1)
        spacing = np.linalg.norm(near[:, :2] - near[:, :1], axis=-1).max(axis=1)
        # Weights alone would carry a grid's edge to the other side of the world.
        weights[distance > np.clip(1.5 * spacing, SMALLEST_REACH_KM, LARGEST_REACH_KM)] = 0
        cells, places = np.unique(indices, return_inverse=True)
        return cells, places.reshape(indices.shape), weights


def series_of(grid: Field, sampler: Sampler, units: Mapping[str, str], is_run: bool) -> Series:
    """`is_run` declares a file to be one forecast although it names no start."""
    name, (starts, valid) = grid.variable, grid.stamps
    if valid is None:
        raise Pm25Error(f"{name} has no times on the ordinary calendar. Give it a `time` coordinate.")
    # NDVI and night light have one unit each, under many names.
    unit = unit_of(name, units.get(name) or ("" if name in LAND else str(grid.array.attrs.get("units", ""))))
    values = sampler.values(grid)
    values *= unit.scale
    values += unit.shift
    is_amount = VARIABLES[name].summed or "J" in unit.name
    if starts is None and not is_run:
        if is_amount and _grows_all_day(values, valid):
            values = _since_last_hour(values, valid)
        return Series(name, values, valid)
    starts = np.zeros_like(valid) if starts is None else starts
    # Our own names hold amounts per step; a centre's sums run from the start of its model.
    may_accumulate = is_amount and str(grid.array.name) not in VARIABLES
    runs = {
        start: _hourly(values[starts == start], valid[starts == start], start, is_amount, may_accumulate)
        for start in np.unique(starts)
    }
    return Series(
        name,
        np.concatenate([values for values, _ in runs.values()]),
        np.concatenate([hours for _, hours in runs.values()]),
        np.repeat(list(runs), [len(hours) for _, hours in runs.values()]),
    )


def _never_falls(rises: FloatArray, values: FloatArray) -> bool:
    """Packing makes a running sum wobble by a little of its range."""
    top = np.nanmax(values, initial=0)
    return bool(top > 0 and not (rises < -0.005 * top).any())


def _grows_all_day(values: FloatArray, valid: IntArray) -> bool:
    """Whether these are ERA5-Land's sums, which run from 00 UTC to the next 00 UTC."""
    if len(valid) < 48 or (np.diff(valid) != 3600).any():
        return False
    within_day = valid[1:] % DAY != 3600
    rises = np.diff(values, axis=0)
    # A single shower in a day's last hour also never falls within a day, but it does not stay.
    stays = (values[:-1][within_day] > 0).any(axis=1).sum() >= 6
    return bool(stays) and _never_falls(rises[within_day], values)


def _since_last_hour(values: FloatArray, valid: IntArray) -> FloatArray:
    rises = np.maximum(np.diff(values, axis=0, prepend=np.float32(np.nan)), 0)
    return np.where((valid % DAY == 3600)[:, None], values, rises)


def _hourly(
    values: FloatArray, valid: IntArray, start: int, is_amount: bool, may_accumulate: bool
) -> tuple[FloatArray, IntArray]:
    """One run's steps as hours: states by straight lines, and amounts spread evenly over their step."""
    valid, order = np.unique(valid, return_index=True)
    given = ~np.isnan(values[order]).all(axis=1)
    valid, values = valid[given], values[order][given]
    if len(valid) < 2 and not (may_accumulate and len(valid) and valid[0] == start):
        if is_amount and len(valid) and start and valid[0] - start > 3600:
            log.warning("A sum over one lone step cannot be put in hours. Join a run's steps in one file.")
            return values[:0], valid[:0]
        return values, valid
    hours = np.arange(valid[0], valid[-1] + 1, 3600)
    after = np.searchsorted(valid, hours)
    before = np.maximum(after - 1, 0)
    if not is_amount:
        share = ((valid[after] - hours) / np.maximum(valid[after] - valid[before], 1))[:, None]
        between = values[after] * (1 - share) + values[before] * share
        return np.where(share == 0, values[after], between).astype(np.float32), hours
    steps = np.diff(valid, prepend=2 * valid[0] - valid[1] if len(valid) > 1 else valid[0] - 3600)
    if may_accumulate and _never_falls(np.diff(values, axis=0), values):
        values = np.maximum(np.diff(values, axis=0, prepend=np.float32(0 if start else np.nan)), 0)
        steps[0] = max(valid[0] - start, 3600)
    return (values * (3600 / steps)[:, None]).astype(np.float32)[after], hours


def require_possible(variable: str, values: FloatArray) -> None:
    """Refuse values that cannot be in our unit. A few wild ones are left to the quality flags."""
    sample = values.ravel()[:: max(1, values.size // 50_000)]
    sample = sample[~np.isnan(sample)]
    impossible = sample[~possible(variable, sample)]
    if len(impossible) > 0.2 * len(sample):
        raise Pm25Error(
            f"{variable} reads {np.median(impossible):g}, which it cannot be in {VARIABLES[variable].unit}. "
            f"State the file's unit as --unit {variable}=UNIT."
        )


def table_of(series: Iterable[Series], network: Network) -> pd.DataFrame:
    """Series that share their stamps as one tidy table, without copying their values."""
    series = list(series)
    first = series[0]
    codes = np.tile(np.arange(len(network), dtype=np.int32), len(first.valid))
    times = {"time": utc_stamps(first.valid).repeat(len(network))}
    if first.starts is not None:
        times = {"issue_time": utc_stamps(first.starts).repeat(len(network)), "valid_time": times["time"]}
    columns = {"station": pd.Categorical.from_codes(codes, pd.Index(network.ids))} | times
    return pd.DataFrame(columns | {one.variable: one.values.ravel() for one in series}, copy=False)
