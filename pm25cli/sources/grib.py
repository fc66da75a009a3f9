"""Reading GRIB in one pass, keeping only the cells that are wanted.

Opening a message and looking up its keys take most of the time. cfgrib opens each twice, and asks it for
several times as many keys.
"""

from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import eccodes
import numpy as np
import pandas as pd
import xarray as xr

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.domain.prefetch import built_ahead
from pm25cli.sources.grib_periods import Period, without_restarts
from pm25cli.sources.grid_variables import NAMES
from pm25cli.sources.grids import ERA5_CLASSES

type Wanted = Callable[[FloatArray], IntArray]
"""Picks among a grid's points, given as (latitude, longitude) rows."""

MISSING = float(np.finfo(np.float32).max)
KIND_KEYS = ("typeOfLevel", "stepType", "md5GridSection")
CODE_KEYS = ("centre", "discipline", "parameterCategory", "parameterNumber")
NCEP_BOUNDARY_LAYER = (7, 0, 3, 196)
"""GFS gives its height under this local code, for which ecCodes has no name."""
SPOOLED_FROM_BYTES = 32 << 20


class Stamp(NamedTuple):
    start: int
    valid: int
    """Both are digits, as in 202209010600."""
    member: int
    level: int


@dataclass
class Variable:
    name: str
    notes: dict[str, str]
    positions: FloatArray
    cells: IntArray
    rows: dict[Stamp, int] = field(default_factory=dict)
    """Where each stamp's values start in the spool."""
    periods: dict[Stamp, Period] = field(default_factory=dict)
    """Of a forecast's sums or means."""

    def dataset(self, spool: IO[bytes]) -> xr.Dataset:
        """Labelled as in the NetCDF that the Climate Data Store makes from GRIB."""
        stamps = np.array(list(self.rows))
        times, at_time = np.unique(stamps[:, :2], axis=0, return_inverse=True)
        (members, at_member), (levels, at_level) = map(np.unique_inverse, stamps[:, 2:].T)
        values = np.full((len(times), len(members), len(levels), len(self.cells)), np.nan, np.float32)
        runs = defaultdict[tuple[int, ...], dict[Period, FloatArray]](dict)
        for (stamp, offset), *place in zip(self.rows.items(), at_time, at_member, at_level, strict=True):
            spool.seek(offset)
            values[*place] = np.frombuffer(spool.read(4 * len(self.cells)), np.float32)
            if stamp in self.periods:
                runs[stamp.start, stamp.member, stamp.level][self.periods[stamp]] = values[*place]
        values[values == MISSING] = np.nan
        for run in runs.values():
            without_restarts(run, means=self.notes["GRIB_stepType"] == "avg")
        start, valid = (pd.to_datetime(digits.astype(str), format="%Y%m%d%H%M") for digits in times.T)
        return xr.Dataset(
            {self.name: (("stamp", "number", self.notes["GRIB_typeOfLevel"], "point"), values, self.notes)},
            {
                "forecast_reference_time": ("stamp", start),
                "valid_time": ("stamp", valid),
                "latitude": ("point", self.positions[:, 0]),
                "longitude": ("point", self.positions[:, 1]),
            },
        )


def grib_datasets(path: Path, wanted: Wanted) -> Generator[xr.Dataset]:
    """One for each variable that we know, and one that only names the others."""
    variables, others = dict[tuple[str, ...], Variable](), dict[str, float]()
    grids: dict[str, tuple[FloatArray, IntArray]] = {}

    def read(message: int) -> None:
        name = eccodes.codes_get_string(message, "cfVarName")
        if name == "unknown" and tuple(_number(message, key) for key in CODE_KEYS) == NCEP_BOUNDARY_LAYER:
            name = "hpbl"
        if name.lower() not in NAMES or not eccodes.codes_is_defined(message, "latitudes"):
            others[name] = np.nan
            return
        _, step_type, grid = kind = [eccodes.codes_get_string(message, key) for key in KIND_KEYS]
        if grid not in grids:
            grids[grid] = _wanted_cells(message, wanted)
        if not (variable := variables.get((name, *kind))):
            notes = _notes(message) | ({"units": "m"} if name == "hpbl" else {})
            variable = variables[name, *kind] = Variable(name, notes, *grids[grid])
        eccodes.codes_set_double(message, "missingValue", MISSING)
        variable.rows.setdefault(stamp := _stamp(message), spool.tell())
        if step_type in ("accum", "avg") and variable.notes.get("GRIB_marsClass") not in ERA5_CLASSES:
            period = Period(_number(message, "startStep"), _number(message, "endStep"))
            variable.periods.setdefault(stamp, period)
        values = eccodes.codes_get_double_array(message, "values")
        spool.write(values[variable.cells].astype(np.float32).tobytes())

    # A variable is whole only at the file's end, so until then a large file's cells wait on disk.
    with SpooledTemporaryFile(SPOOLED_FROM_BYTES) as spool:
        try:
            _each_message(path, read)
        except eccodes.GribInternalError as error:
            raise ValueError(error) from None
        for (name, level, step_type, grid), variable in variables.items():
            if step_type != "avg" or (name, level, "instant", grid) not in variables:
                yield variable.dataset(spool)
    yield xr.Dataset(others)


def _each_message(path: Path, read: Callable[[int], None]) -> None:
    """Read each field's handle in turn, while the next are being opened."""

    def use(message: int) -> None:
        try:
            read(message)
        finally:
            eccodes.codes_release(message)

    with path.open("rb") as file:
        eccodes.codes_grib_multi_support_on()
        try:
            list(built_ahead(use, iter(partial(eccodes.codes_grib_new_from_file, file), None), workers=1))
        finally:
            eccodes.codes_grib_multi_support_reset_file(file)
            eccodes.codes_grib_multi_support_off()


def _wanted_cells(message: int, wanted: Wanted) -> tuple[FloatArray, IntArray]:
    """Their positions, and their places among a message's values."""
    points = np.column_stack([eccodes.codes_get_array(message, key) for key in ("latitudes", "longitudes")])
    places = np.arange(len(points))
    if _number(message, "alternativeRowScanning"):
        rows = places.reshape(-1, _number(message, "Nx"))
        rows[1::2] = rows[1::2, ::-1]
    cells = wanted(points)
    return points[cells], places[cells]


def _notes(message: int) -> dict[str, str]:
    keys = {"units": "units"} | {f"GRIB_{key}": key for key in ("typeOfLevel", "stepType", "marsClass")}
    return {
        name: eccodes.codes_get_string(message, key)
        for name, key in keys.items()
        if eccodes.codes_is_defined(message, key)
    }


def _stamp(message: int) -> Stamp:
    start, valid = (
        10_000 * eccodes.codes_get_long(message, f"{key}Date") + eccodes.codes_get_long(message, f"{key}Time")
        for key in ("data", "validity")
    )
    return Stamp(start, valid, _number(message, "number"), _number(message, "level"))


def _number(message: int, key: str) -> int:
    return eccodes.codes_get_long(message, key) if eccodes.codes_is_defined(message, key) else 0
