"""NetCDF files that follow the CF conventions: station time series, and tables of scores."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.files import replacing
from pm25cli.domain.stations import Network
from pm25cli.domain.variables import VARIABLES

TIME_UNITS = {"units": "seconds since 1970-01-01 00:00:00", "calendar": "standard"}
CF_UNITS = {"µg/m³": "ug m-3", "°C": "degC", "W/m²": "W m-2", "m/s": "m s-1", "nW/cm²/sr": "nW cm-2 sr-1"}
PM25_NAME = "mass_concentration_of_pm2p5_ambient_aerosol_particles_in_air"
STATION = "site"
"""The stations' dimension. Were it named `station`, CF would want their ids to be numbers."""
AT_STATIONS = "latitude longitude station"


@contextmanager
def dataset(path: Path, title: str, attributes: Mapping[str, Any]) -> Iterator[netCDF4.Dataset]:
    with replacing(path) as draft:
        try:
            with netCDF4.Dataset(draft, "w") as file:
                history = f"{time.now().isoformat()} written by pm25"
                file.setncatts(
                    {"Conventions": "CF-1.8", "title": title, "history": history, "source": "pm25"}
                )
                file.setncatts({name: _attribute(value) for name, value in attributes.items()})
                yield file
        except RuntimeError as error:  # It is how the NetCDF library reports a full disk.
            raise OSError(0, str(error), str(path)) from error


def add(
    file: netCDF4.Dataset, name: str, dimensions: tuple[str, ...], values: Any, **attributes: Any
) -> None:
    """A variable whose type follows its values: text, times, flags, counts or measurements."""
    if isinstance(getattr(values, "dtype", None), pd.DatetimeTZDtype):
        values, attributes = time.seconds(values).astype(np.float64), TIME_UNITS | attributes
    values = np.asarray(values)
    for dimension, size in zip(dimensions, values.shape, strict=False):
        if dimension not in file.dimensions:
            file.createDimension(dimension, size)
    kind = {"O": str, "U": str, "b": "i1", "i": "i4", "u": "i2"}.get(values.dtype.kind, values.dtype)
    gaps = (
        {"fill_value": np.nan}
        if values.dtype.kind == "f" and dimensions != (name,) and "calendar" not in attributes
        else {}
    )
    variable = file.createVariable(name, kind, dimensions, **gaps)  # type: ignore[call-overload]
    variable.setncatts({"long_name": name.replace("_", " ")} | attributes)
    variable[...] = (values.astype(object) if kind is str else values).reshape(variable.shape)


def add_stations(file: netCDF4.Dataset, network: Network) -> None:
    file.featureType = "timeSeries"
    add(file, "station", (STATION,), network.ids, cf_role="timeseries_id")
    add(file, "name", (STATION,), [station.name for station in network], long_name="station name")
    for (name, unit), values in zip(
        (("latitude", "north"), ("longitude", "east")), network.positions.T, strict=True
    ):
        add(file, name, (STATION,), values, standard_name=name, units=f"degrees_{unit}")


def described(name: str) -> dict[str, str]:
    """The attributes of one of the product's variables at stations."""
    variable = VARIABLES[name]
    standard = {"standard_name": PM25_NAME} if name == "pm25" else {}
    units = CF_UNITS.get(variable.unit, variable.unit)
    return {"long_name": variable.long_name, "units": units, "coordinates": AT_STATIONS} | standard


def _attribute(value: Any) -> Any:
    if isinstance(value, list):
        return "; ".join(value) or "none"
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else value
