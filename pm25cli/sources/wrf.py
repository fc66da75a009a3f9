"""WRF's own output files, relabelled as a forecast like any other."""

import numpy as np
import pandas as pd
import xarray as xr

from pm25cli.domain.vapour import dew_point_of_mixing_ratio

STAMP = "%Y-%m-%d_%H:%M:%S"
START = "SIMULATION_START_DATE"


def is_wrf(dataset: xr.Dataset) -> bool:
    return START in dataset.attrs and {"Times", "XLAT", "XLONG"} <= set(dataset.variables)


def as_forecast(dataset: xr.Dataset) -> xr.Dataset:
    """With times and positions as coordinates, winds towards east and north, the dew point, and all rain."""
    dataset = dataset.reset_coords()

    def has(*names: str) -> bool:
        return set(names) <= set(dataset.variables)

    fields = {name: dataset[name] for name in ("T2", "PSFC", "PBLH", "SWDOWN", "U10", "V10") if has(name)}
    if has("U10", "V10", "COSALPHA", "SINALPHA"):
        u, v, cos, sin = (dataset[name] for name in ("U10", "V10", "COSALPHA", "SINALPHA"))
        fields["U10"], fields["V10"] = (
            wind.assign_attrs(units="m/s") for wind in (u * cos - v * sin, v * cos + u * sin)
        )
    if has("Q2", "PSFC"):
        dew_point = xr.apply_ufunc(dew_point_of_mixing_ratio, dataset["Q2"], dataset["PSFC"])
        fields["dew_point"] = dew_point.assign_attrs(units="degC")
    if has("RAINC", "RAINNC"):
        fields["tp"] = (dataset["RAINC"] + dataset["RAINNC"]).assign_attrs(units="mm")
    places = dataset[["XLAT", "XLONG"]].isel(Time=0, missing_dims="ignore")
    times = {
        "forecast_reference_time": pd.to_datetime(dataset.attrs[START], format=STAMP),
        "valid_time": ("Time", pd.to_datetime(np.asarray(dataset["Times"], str), format=STAMP)),
    }
    return xr.Dataset(fields, {**places.data_vars, **times})
