"""A month of ERA5 brought to 1,600 stations, beside xarray's `interp` on the same file.

    python benchmarks/era5.py [--stations 1600] [--days 31] [--repeats 3] [--grib]

The file is simulated, in the layout of the Climate Data Store: ten float32 variables over China at 0.25
degrees, compressed in the netCDF library's default chunks. Each side runs in a process of its own and
ends with every variable at every station in memory. Times leave out importing the libraries.
With `--grib` the same fields are written as GRIB, which xarray reads through cfgrib.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import netCDF4
import numpy as np

LATITUDE, LONGITUDE = np.arange(50.5, 17.9, -0.25), np.arange(75, 132.1, 0.25)
# Unit, mean and swing.
FIELDS = {
    "t2m": ("K", 288, 10),
    "d2m": ("K", 280, 10),
    "tcc": ("(0 - 1)", 0.5, 0.4),
    "sp": ("Pa", 95000, 4000),
    "tcwv": ("kg m**-2", 25, 15),
    "u10": ("m s**-1", 0, 5),
    "v10": ("m s**-1", 0, 5),
    "blh": ("m", 800, 600),
    "tp": ("m", 0, 0.001),
    "ssrd": ("J m**-2", 0, 2e6),
}
SHORT_NAMES = {"t2m": "2t", "d2m": "2d", "u10": "10u", "v10": "10v"}


def write_month(path: Path, days: int) -> None:
    random, hours = np.random.default_rng(0), np.arange(24 * days)
    with netCDF4.Dataset(path, "w") as file:
        axes = {"valid_time": 1659312000 + 3600 * hours, "latitude": LATITUDE, "longitude": LONGITUDE}
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, values.dtype, name)[:] = values
        file["valid_time"].units = "seconds since 1970-01-01"
        for name, (unit, mean, swing) in FIELDS.items():
            variable = file.createVariable(name, "f4", list(axes), zlib=True, complevel=1, fill_value=np.nan)
            variable.units = unit
            phase = (LATITUDE[:, None] / 3 + LONGITUDE / 5 + random.uniform(0, 6)).astype(np.float32)
            wave = np.sin(phase + (hours[:, None, None] / 9).astype(np.float32))
            wave += 0.05 * random.random(wave.shape, np.float32)
            # ERA5 is archived in 16 bits, and its sums are zero half of the time.
            wave = np.round(wave * 2**15) / 2**15
            variable[:] = mean + swing * (np.maximum(wave, 0) if name in ("tp", "ssrd") else wave)


def as_grib(source: Path, path: Path) -> None:
    import eccodes

    grid = {"Ni": len(LONGITUDE), "Nj": len(LATITUDE), "marsClass": "ea", "bitsPerValue": 16}
    for end, place in (("First", 0), ("Last", -1)):
        grid[f"latitudeOf{end}GridPointInDegrees"] = LATITUDE[place]
        grid[f"longitudeOf{end}GridPointInDegrees"] = LONGITUDE[place]
    grid |= {f"{axis}DirectionIncrementInDegrees": 0.25 for axis in "ij"}
    with netCDF4.Dataset(source) as month, path.open("wb") as file:
        for name in FIELDS:
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
            eccodes.codes_set_key_vals(message, grid | {"shortName": SHORT_NAMES.get(name, name)})
            for hour, values in enumerate(month[name][:].data):
                stamp = {"dataDate": 20220801 + hour // 24, "dataTime": 100 * (hour % 24)}
                eccodes.codes_set_key_vals(message, stamp)
                eccodes.codes_set_values(message, values.ravel().astype(float))
                eccodes.codes_write(message, file)


def positions(count: int) -> np.ndarray:
    return np.random.default_rng(1).uniform([18.5, 75.5], [50, 131.5], (count, 2))


def with_pm25(path: Path, count: int):
    import pm25cli.features.grid_series  # noqa: F401
    from pm25cli.domain.stations import Network, Station
    from pm25cli.operations.gridded import grid_batches
    from pm25cli.store.workspace import Workspace

    network = Network(Station(f"s{n}", *place) for n, place in enumerate(positions(count).tolist()))
    workspace = Workspace.create(tempfile.mkdtemp(dir=path.parent), network, "Asia/Shanghai")
    return lambda: grid_batches(workspace, path, "era5", keep=False)[0].table["temperature"].mean()


def with_xarray(path: Path, count: int):
    import scipy.interpolate  # noqa: F401
    import xarray as xr

    latitude, longitude = (xr.DataArray(axis, dims="station") for axis in positions(count).T)

    # Left to keep its index, cfgrib would time a second import of the same file.
    options = {"engine": "cfgrib", "indexpath": ""} if path.suffix == ".grib" else {}

    def work():
        with xr.open_dataset(path, **options) as dataset:
            return dataset.interp(latitude=latitude, longitude=longitude).load()["t2m"].mean() - 273.15

    return work


SIDES = {"pm25": with_pm25, "xarray": with_xarray}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"stations": 1600, "days": 31, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--file", type=Path, help="Keep the simulated month here, and reuse it.")
    parser.add_argument("--grib", action="store_true")
    parser.add_argument("--side", choices=["write", *SIDES], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side == "write":
        if not options.grib:
            return write_month(options.file, options.days)
        with tempfile.TemporaryDirectory() as folder:
            write_month(Path(folder, "month.nc"), options.days)
            return as_grib(Path(folder, "month.nc"), options.file)
    if options.side:
        work, start = SIDES[options.side](options.file, options.stations), time.perf_counter()
        mean, seconds = float(work()), time.perf_counter() - start
        return print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, mean]))
    with tempfile.TemporaryDirectory() as folder:
        path = options.file or Path(folder) / ("month.grib" if options.grib else "month.nc")
        command = [sys.executable, __file__, *sys.argv[1:], "--file", path, "--side"]
        if not path.exists():
            subprocess.run([*command, "write"], check=True)
        print(f"Simulated file of {path.stat().st_size / 1e6:.0f} MB, {options.stations} stations")
        runs = [
            [json.loads(subprocess.check_output([*command, s])) for s in SIDES]
            for _ in range(options.repeats)
        ]
    ours, theirs = np.median(runs, axis=0)
    for side, (seconds, megabytes, mean) in zip(SIDES, (ours, theirs), strict=True):
        print(f"{side:7} {seconds:6.2f} s {megabytes:6.0f} MB   mean temperature {mean:.3f}")
    print(f"pm25 is {theirs[0] / ours[0]:.1f} times as fast, in {ours[1] / theirs[1]:.2f} of the memory")


if __name__ == "__main__":
    main()
