"""The Climate Data Store as the real cdsapi client speaks to it, and ERA5 files in its layouts."""

import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tests.services.server import Reply, Service, ranged

DAY = pd.Timedelta(days=1)
# By request name: the short name, ours, the unit, and the scale and offset from our unit.
FIELDS = {
    "2m_temperature": ("t2m", "temperature", "K", 1, 273.15),
    "2m_dewpoint_temperature": ("d2m", "dew_point", "K", 1, 273.15),
    "total_cloud_cover": ("tcc", "cloud_cover", "(0 - 1)", 0.01, 0),
    "surface_pressure": ("sp", "pressure", "Pa", 100, 0),
    "total_column_water_vapour": ("tcwv", "water_vapour", "kg m**-2", 1, 0),
    "10m_u_component_of_wind": ("u10", "wind_u", "m s**-1", 1, 0),
    "10m_v_component_of_wind": ("v10", "wind_v", "m s**-1", 1, 0),
    "boundary_layer_height": ("blh", "boundary_layer_height", "m", 1, 0),
    "total_precipitation": ("tp", "precipitation", "m", 0.001, 0),
    "surface_solar_radiation_downwards": ("ssrd", "radiation", "J m**-2", 3600, 0),
}
SUMS = ("tp", "ssrd")


class Cds(Service):
    KEY = "0a1b2c3d-loopback-token"
    delay, final_after = 5 * DAY, 75 * DAY
    layout = "zip"
    """Or `old`: packed NetCDF 3, with `expver` as a dimension."""
    queued = False
    licence_accepted = True
    most_days = 31

    def __init__(self, world):
        super().__init__(world)
        self.jobs, self.submitted = {}, []

    def answer(self, request):
        *_, kind, name = ["", *request.path.split("/")]
        if kind == "files":
            return ranged(request, self.jobs[name])
        if (token := request.headers.get("PRIVATE-TOKEN")) != self.KEY:
            return Reply({"title": "permission denied", "detail": f"bad token {token}"}, 401)
        if name == "execution":
            return self._submit(json.loads(request.body)["inputs"], request.fault)
        if "/jobs/" not in request.path:
            return {"messages": []}
        if (job := name if kind == "jobs" else kind) not in self.jobs:
            return Reply({"title": "job not found"}, 404)
        if request.method == "DELETE":
            del self.jobs[job]
            return {"status": "dismissed"}
        if kind == "jobs":
            return {"status": "accepted" if self.queued else "successful"}
        return {"asset": {"value": {"href": f"{self.url}/files/{job}", "file:size": len(self.jobs[job])}}}

    def _submit(self, inputs, fault):
        if not self.licence_accepted:
            return Reply({"title": "required licences not accepted"}, 403)
        if len(inputs["day"]) > self.most_days:
            return Reply({"title": "cost limits exceeded"}, 403)
        (year,), (month,) = inputs["year"], inputs["month"]
        times = pd.DatetimeIndex([f"{year}-{month}-{d}T{t}Z" for d in inputs["day"] for t in inputs["time"]])
        if (times := times[times <= self.world.now - self.delay]).empty:
            return Reply({"title": "None of the data you have requested is available yet"}, 400)
        dataset = self._dataset(inputs, times)
        if fault == "null":
            dataset["blh"] *= np.nan
        if fault == "wrong":
            dataset["valid_time"] = dataset["valid_time"] - np.timedelta64(400, "D")
        self.submitted.append(inputs)
        job = f"job-{len(self.submitted)}"
        self.jobs[job] = old_layout(dataset) if self.layout == "old" else zip_layout(dataset)
        return Reply({"links": [{"rel": "monitor", "href": f"{self.url}/retrieve/v1/jobs/{job}"}]}, 201)

    def _dataset(self, inputs, times):
        north, west, south, east = inputs["area"]
        latitude, longitude = np.arange(north, south - 0.1, -0.25), np.arange(west, east + 0.1, 0.25)
        cells = np.stack(np.meshgrid(latitude, longitude, indexing="ij"), axis=-1)
        values, fields = self.world.weather_at(cells.reshape(-1, 2), times), {}
        for short, name, unit, scale, offset in (FIELDS[name] for name in inputs["variable"]):
            field = values.get(name, np.full((len(times), cells.size // 2), np.nan)) * scale + offset
            field = field.reshape(len(times), *cells.shape[:2]).astype(np.float32)
            fields[short] = (("valid_time", "latitude", "longitude"), field, {"units": unit})
        versions = np.where(times > self.world.now - self.final_after, "0005", "0001").astype(object)
        axes = {"valid_time": times.tz_localize(None), "latitude": latitude, "longitude": longitude}
        return xr.Dataset(fields, axes | {"number": 0, "expver": ("valid_time", versions)})


def _netcdf(dataset, **options):
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_netcdf(Path(folder) / "data.nc", **options)
        return (Path(folder) / "data.nc").read_bytes()


def zip_layout(dataset):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for step, part in {"instant": dataset.drop_vars(SUMS), "accum": dataset[list(SUMS)]}.items():
            encoding = {name: {"zlib": True, "complevel": 1} for name in part.data_vars}
            archive.writestr(f"data_stream-oper_stepType-{step}.nc", _netcdf(part, encoding=encoding))
    return content.getvalue()


def old_layout(dataset):
    final = (dataset["expver"] == "0001").drop_vars(["expver", "number"]).rename(valid_time="time")
    dataset = dataset.drop_vars(["expver", "number"]).rename(valid_time="time")
    encoding = {"time": {"units": "hours since 1900-01-01", "dtype": "int32"}}
    for name, field in dataset.items():
        low, high = float(field.min()), float(field.max())
        packing = {"scale_factor": (high - low) / 65000 or 1, "add_offset": (high + low) / 2}
        encoding[name] = {"dtype": "int16", "_FillValue": -32767, **packing}
    if not final.all():
        versions = xr.DataArray(np.array([1, 5], np.int32), dims="expver")
        dataset = xr.concat([dataset.where(final), dataset.where(~final)], versions).transpose("time", ...)
    return _netcdf(dataset, format="NETCDF3_64BIT", encoding=encoding)
