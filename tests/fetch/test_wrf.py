"""Files laid out as WRF writes them, whose values are simulated."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pm25cli.operations.importing import import_paths

DIMS = ("Time", "south_north", "west_east")
FIELDS = {
    "T2": (293.15, "K"),
    "Q2": (0.00771, "kg kg-1"),
    "PSFC": (100_000, "Pa"),
    "U10": (5, "m s-1"),
    "V10": (0, "m s-1"),
    "COSALPHA": (0.8, ""),
    "SINALPHA": (0.6, ""),
    "PBLH": (500, "m"),
    "SWDOWN": (100, "W m-2"),
}


def write(path, hours, without=()):
    hours, ones = np.array(hours), np.ones((len(hours), 3, 3), np.float32)
    rain = {"RAINNC": (hours[:, None, None], "mm"), "RAINC": (0.5 * hours[:, None, None], "mm")}
    latitude, longitude = np.meshgrid([39.9, 40, 40.1], [116.1, 116.25, 116.4], indexing="ij")
    dataset = xr.Dataset(
        {name: (DIMS, ones * value, {"units": unit}) for name, (value, unit) in (FIELDS | rain).items()},
        {"XLAT": (DIMS, ones * latitude), "XLONG": (DIMS, ones * longitude), "XTIME": ("Time", 60.0 * hours)},
        {"SIMULATION_START_DATE": "2022-09-01_00:00:00"},
    )
    dataset["Times"] = "Time", np.array([f"2022-09-01_{hour:02}:00:00" for hour in hours], "S19")
    packed = {name: {"zlib": True, "_FillValue": None} for name in FIELDS if name not in without}
    dataset.drop_vars(without).to_netcdf(path, encoding=packed)
    return path


def imported(workspace, *paths):
    assert not import_paths(workspace, list(paths)).failures
    return workspace.runs.read(workspace.runs.issue_times()).query("station == 'a'")


@pytest.mark.parametrize("files", [[range(0, 13, 3)], [range(6), range(6, 13)]])
def test_its_files_become_one_hourly_run(workspace, tmp_path, files):
    run = imported(workspace, *(write(tmp_path / f"wrfout_d01_{hours[0]}", hours) for hours in files))
    assert set(run["issue_time"]) == {pd.Timestamp("2022-09-01T08:00Z")}
    assert run["valid_time"].tolist() == list(pd.date_range("2022-09-01T00:00Z", periods=13, freq="h"))
    expected = {"temperature": 20, "dew_point": 10, "pressure": 1000, "wind_u": 4, "wind_v": 3}
    expected |= {"boundary_layer_height": 500, "radiation": 100, "precipitation": 1.5}
    np.testing.assert_allclose(run[[*expected]][1:], [[*expected.values()]] * 12, atol=0.1)


def test_a_cut_down_file_gives_what_it_has(workspace, tmp_path):
    run = imported(workspace, write(tmp_path / "wrfout", range(3), without=["Q2", "RAINC", "SINALPHA"]))
    assert not {"dew_point", "precipitation"} & set(run.columns)
    assert run["wind_u"].tolist() == pytest.approx([5] * 3)
