"""The fields of a gridded file: ERA5 in any of its layouts, a forecast, or series at stations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import xarray as xr

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_mean
from pm25cli.sources.grid_chunks import read_cells
from pm25cli.sources.grid_variables import NAMES

BLOCK_VALUES = 4_000_000
AXES = {
    "latitude": ("latitude", "lat", "xlat"),
    "longitude": ("longitude", "lon", "xlong"),
    "station": ("station", "station_id"),
    "start": ("issue_time", "forecast_reference_time", "reference_time", "reftime", "init_time"),
    "step": ("step", "lead", "lead_time", "leadtime", "forecast_period"),
    "valid": ("valid_time", "time"),
}
MEMBERS = ("number", "realization", "member")
ALOFT = ("pressure_level", "level", "isobaricInhPa", "plev", "lev", "hybrid", "model_level")
ERA5_CLASSES = ("ea", "l5")


@dataclass(frozen=True)
class Field:
    """One variable of a file, unread. Its places and its stamps are each flattened to one axis."""

    variable: str
    array: xr.DataArray
    place: tuple[xr.DataArray, ...]
    """The coordinates that tell its places apart."""

    @cached_property
    def _place_sizes(self) -> dict[str, int]:
        used = {dim for coordinate in self.place for dim in coordinate.dims}
        return {str(dim): size for dim, size in self.array.sizes.items() if dim in used}

    @cached_property
    def _stamp_sizes(self) -> dict[str, int]:
        others = (*self._place_sizes, *MEMBERS, "expver")
        return {str(dim): size for dim, size in self.array.sizes.items() if dim not in others}

    @property
    def station_names(self) -> list[str] | None:
        names = _axis(self.array, "station")
        return None if names is None else _spread(names, self._place_sizes).astype(str).tolist()

    @property
    def positions(self) -> FloatArray:
        axes = [_axis(self.array, name) for name in ("latitude", "longitude")]
        return np.stack([_spread(axis, self._place_sizes) for axis in axes if axis is not None], axis=1)

    @cached_property
    def stamps(self) -> tuple[IntArray | None, IntArray | None]:
        """Seconds since 1970 at which each value's model started (if a forecast), and at which it holds."""
        start, step, valid = (_axis(self.array, name) for name in ("start", "step", "valid"))
        if step is not None and step.dtype.kind != "m":
            step = step * np.timedelta64(3600, "s")
        if start is None and step is not None and "time" in self.array.coords:
            start = self.array["time"]
        if start is not None and step is not None and (valid is None or valid.name == start.name):
            valid = start + step
        if valid is None or valid.dtype.kind != "M":
            return None, None
        # ERA5's sums come from short forecasts, but describe the past.
        if start is None or self.array.attrs.get("GRIB_marsClass") in ERA5_CLASSES:
            return None, self._seconds(valid)
        return self._seconds(start), self._seconds(valid)

    @property
    def has_delay_included(self) -> bool:
        """Whether the start is our own `issue_time`, which is when a run became available."""
        return "issue_time" in self.array.coords

    def _seconds(self, times: xr.DataArray) -> IntArray:
        return _spread(times.dt.round("s"), self._stamp_sizes).astype("datetime64[s]").astype(np.int64)

    def read(self, places: IntArray) -> FloatArray:
        """Values shaped (stamp, place)."""
        dims = list(self._place_sizes)
        others = {str(dim): size for dim, size in self.array.sizes.items() if dim not in dims}
        where = np.array(np.unravel_index(places, list(self._place_sizes.values()) or 1))[: len(dims)]
        values = read_cells(self.array, where) if dims and self.array.dims == (*others, *dims) else None
        if values is None:
            values = self._read_blocks(where, dims, others)
        return self._one_version(values, list(others)).reshape(-1, len(places))

    def _read_blocks(self, where: IntArray, dims: list[str], others: dict[str, int]) -> FloatArray:
        """Only blocks that hold a wanted place are read, one at a time."""
        array = self.array.variable
        values = np.empty((*others.values(), where.shape[1]), np.float32)
        block = self._block_sizes()
        tiles = where // np.array([block[dim] for dim in dims], int)[:, None]
        for tile in np.unique(tiles, axis=1).T:
            inside = np.flatnonzero((tiles == tile[:, None]).all(axis=0))
            low, high = where[:, inside].min(axis=1), where[:, inside].max(axis=1) + 1
            box = dict(zip(dims, map(slice, low, high, strict=True), strict=True))
            cells = np.ravel_multi_index(where[:, inside] - low[:, None], high - low) if dims else 0 * inside
            for starts in product(*(range(0, size, block[dim]) for dim, size in others.items())):
                spans = {dim: slice(at, at + block[dim]) for dim, at in zip(others, starts, strict=True)}
                part = array.isel(box | spans).load().transpose(*others, *dims).to_numpy()
                part = part.reshape(*part.shape[: len(others)], -1)
                values[tuple(spans.values())][..., inside] = part.take(cells, axis=-1)
        return values

    def _block_sizes(self) -> dict[str, int]:
        """The file's own chunks, which are unpacked whole, grown from the last axis while they stay small."""
        chunks = self.array.encoding.get("preferred_chunks") or {}
        block = {str(dim): chunks.get(dim, 1) for dim in self.array.dims}
        for dim in reversed(block):
            room = max(1, BLOCK_VALUES // int(np.prod(list(block.values()))))
            block[dim] = min(block[dim] * room, self.array.sizes[dim])
        return block

    def _one_version(self, values: FloatArray, dims: list[str]) -> FloatArray:
        """Final ERA5 where a file has it and provisional elsewhere; of an ensemble, its mean."""
        for axis, dim in reversed(list(enumerate(dims))):
            if dim == "expver":
                order = np.argsort(self.array[dim].to_numpy().astype(int))
                values = filled(values.take(order[0], axis), values.take(order[-1], axis))
            elif dim in MEMBERS:
                values = known_mean(values, axis) if values.shape[axis] > 1 else values.squeeze(axis)
        return values


def fields_in(dataset: xr.Dataset) -> Iterator[Field]:
    """The data set's variables that we know, at the surface."""
    dataset = dataset.set_coords([name for name in dataset.data_vars if _is_axis(str(name))])
    for name, array in dataset.data_vars.items():
        variable = NAMES.get(str(name).lower()) or NAMES.get(array.attrs.get("standard_name", ""))
        level = array.attrs.get("GRIB_typeOfLevel", "")
        if not variable or set(ALOFT) & {*array.coords, *array.dims} or level.endswith("CloudLayer"):
            continue
        # Of GRIB's many temperatures and winds, only the short name tells which is at 2 m or 10 m.
        if level and str(name).lower() not in NAMES:
            continue
        axes = {name: _axis(array, name) for name in AXES}
        if axes["station"] is None and (axes["latitude"] is None or axes["longitude"] is None):
            continue
        place = tuple(axis for n in ("station", "latitude", "longitude") if (axis := axes[n]) is not None)
        used = {dim for axis in axes.values() if axis is not None for dim in axis.dims}
        if all(size == 1 or dim in (*used, *MEMBERS, "expver", "time") for dim, size in array.sizes.items()):
            yield Field(variable, array, place)


def is_provisional(dataset: xr.Dataset) -> bool:
    """Whether any hour is ERA5T, which the final version may still change."""
    return "expver" in dataset.variables and bool((dataset["expver"].to_numpy().astype(int) != 1).any())


def _is_axis(name: str) -> bool:
    return any(name.lower() in names for names in AXES.values())


def _axis(array: xr.DataArray, axis: str) -> xr.DataArray | None:
    by_name = {str(name).lower(): coordinate for name, coordinate in array.coords.items()}
    by_standard = {coordinate.attrs.get("standard_name"): coordinate for coordinate in array.coords.values()}
    return next(
        (found[name] for found in (by_name, by_standard) for name in AXES[axis] if name in found), None
    )


def _spread(coordinate: xr.DataArray, sizes: dict[str, int]) -> np.ndarray:
    """A coordinate's value at each position of these flattened dimensions."""
    variable = coordinate.variable.isel({dim: 0 for dim in coordinate.dims if dim not in sizes})
    return variable.to_base_variable().set_dims(sizes).to_numpy().ravel()
