"""Folders, archives, quotsoft's files, and what the command prints."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.presets import PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.operations import importing
from pm25cli.operations.stations import add_stations
from pm25cli.sources import archives
from pm25cli.sources.quotsoft_files import read_day_file

DAY = "date,hour,type,{}\n20220520,0,PM2.5,{}\n20220520,0,PM2.5_24h,1,1,1\n20220520,0,CO,0.5,,\n"


def reading(hour, value=5):
    return f"station,time,pm25\n1001A,2022-03-04 {hour:02}:00,{value}\n"


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_everything_in_a_folder_is_read_and_a_broken_file_loses_only_itself(desk, monkeypatch):
    monkeypatch.setattr(importing, "ROWS_PER_COMMIT", 2)
    inner = zipped({"b.csv": reading(2), "bad.csv": reading(9) + "1001A,never,5\n", "__MACOSX/._b.csv": "x"})
    desk.write(
        zipped({"a.CSV": gzip.compress(reading(1).encode()), "inner.zip": inner, "map.jpg": "x"}), "a.zip"
    )
    desk.write(gzip.compress(reading(3).encode()), "more/c.csv.gz")
    desk.write("About these files", "README.txt")
    report = desk.run(desk.folder)
    assert [key[1][-5:] for key in desk.values()] == ["01:00", "02:00", "03:00"]
    assert list(report.failures) == [f"{desk.folder}/a.zip/inner.zip/bad.csv"]
    assert len(report.ignored_files) == 2


def test_importing_twice_changes_nothing_and_a_correction_replaces_only_what_it_gives(desk):
    desk.load(reading(1) + "1001A,2022-03-04 02:00,6\n")
    before = desk.workspace.series.partitions()
    assert not desk.run(desk.folder).changes
    assert desk.workspace.series.partitions() == before
    assert list(desk.load(reading(1, 7) + "1001A,2022-03-04 02:00,\n").values()) == [7, 6]
    desk.run(desk.write(reading(1, 9)), source="lab")
    assert list(desk.values().values()) == [7, 6]
    assert list(desk.values(source="lab").values()) == [9]


def test_importing_the_workspaces_own_folder_leaves_its_store_alone(desk):
    (desk.workspace.root / "air.csv").write_text(reading(1))
    desk.run(desk.workspace.root)
    assert desk.run(desk.workspace.root).read["hourly"].files == 1


def test_archives_past_the_limits_are_refused(desk, monkeypatch):
    content = zipped({"a.csv": reading(1)})
    for _ in range(archives.DEEPEST):
        content = zipped({"a.zip": content})
    assert "deep" in desk.refusal(content, "a.zip")
    monkeypatch.setattr(archives, "MOST_BYTES", 1000)
    assert "limit" in desk.refusal(zipped({"a.csv": reading(1) * 100}), "a.zip")


def test_a_grid_in_a_zip_is_brought_to_the_stations_and_to_one_added_later(desk):
    axes = {"valid_time": [pd.Timestamp("2022-03-04")], "latitude": [41.0, 39.0], "longitude": [115.0, 117.0]}
    grid = xr.DataArray(np.full((1, 2, 2), 283.15), axes, attrs={"units": "K"}).to_dataset(name="t2m")
    grid.to_netcdf(path := desk.folder / "grid.nc")
    found = desk.load(zipped({"instant.nc": path.read_bytes()}), "era5.nc")
    assert found["1012A", "2022-03-04 08:00", "temperature"] == 10
    add_stations(desk.workspace, [Station("new", 40.5, 116)])
    assert desk.values()["new", "2022-03-04 08:00", "temperature"] == 10


@pytest.mark.parametrize(
    ("preset", "places", "expected"),
    [
        ("beijing", "1003A,9999A,1001A", {"1003A": 10, "1001A": 30}),
        ("beijing", "东城东四,房山,万寿西宫", {"1003A": 10, "1001A": 30}),
        ("bth", "北京,上海,保定", {"Beijing": 10, "Baoding": 30}),
    ],
)
def test_a_day_file_is_in_beijing_time_with_carbon_monoxide_in_milligrams(preset, places, expected):
    table = read_day_file(DAY.format(places, "10,20,30").encode(), "day.csv", PRESETS[preset]).table
    assert dict(zip(table["station"], table["pm25"], strict=True)) == expected
    assert set(table["time"]) == {pd.Timestamp("2022-05-19T16:00Z")}
    assert table["co"].dropna().tolist() == [500]


def test_a_day_file_is_recognised_with_its_columns_rearranged(desk):
    rows = DAY.format("1001A,1002A,1003A", "10,20,30").splitlines()
    found = desk.load("".join(";".join(row.split(",")[::-1]) + "\n" for row in rows))
    assert found["1001A", "2022-05-20 00:00", "co"] == 500


def test_a_station_listed_twice_keeps_the_column_that_has_a_value():
    content = gzip.compress(DAY.format("1001A,1001A,1002A", "10,,30").encode())
    assert read_day_file(content, "day.csv", PRESETS["beijing"]).table["pm25"].tolist() == [10, 30]


@pytest.mark.parametrize("places", ["北京,朝阳,保定", "东四,古城,房山"])
def test_a_monitor_does_not_take_the_column_of_a_namesake_elsewhere(places):
    network = Network([Station("A", 39.9, 116.5, "朝阳"), Station("B", 26.9, 100.2, "古城")])
    assert read_day_file(DAY.format(places, "10,20,30").encode(), "day.csv", network).table.empty


@pytest.mark.parametrize(
    "text",
    ["", "<html>404</html>", "date,hour,type,1001A\n", "Not found", DAY.format("1001A,1002A,1003A", "1,2")],
)
def test_a_broken_day_file_is_refused(text):
    with pytest.raises(Pm25Error, match=r"day\.csv"):
        read_day_file(text.encode(), "day.csv", PRESETS["beijing"])


def test_the_command_says_what_it_read_and_left_out(desk, pm25):
    good = desk.write("station,time,CO,AQI\n1001A,2022-03-04 01:00,0.9,50\nLeeds,2022-03-04 01:00,1,50\n")
    bad = desk.write(reading(2, "lots"), "bad.csv")
    arguments = ["import", good, bad, "--unit", "co=mg/m3", "--hour-beginning", "--timezone", "UTC"]
    tried = pm25(*arguments, "--dry-run", workspace=desk.workspace, code=3)
    assert all(word in tried.stdout for word in ["2022-03-04 10:00", "Leeds", "AQI", "nothing was stored"])
    assert "bad.csv, line 2" in tried.stderr
    assert desk.values() == {}
    assert "1 new value" in pm25(*arguments, workspace=desk.workspace, code=3).stdout
    assert desk.values() == {("1001A", "2022-03-04 10:00", "co"): 900}


def test_the_command_fails_when_nothing_could_be_imported(desk, pm25):
    result = pm25("import", desk.folder / "absent.csv", desk.folder, workspace=desk.workspace, code=1)
    assert all(word in result.stderr for word in ["absent.csv", "no data files", "Nothing was imported"])
    assert "co=mg/m3" in pm25("import", desk.folder, "--unit", "co", workspace=desk.workspace, code=2).stderr


@pytest.mark.parametrize("ending", ["csv", "parquet", "nc"])
def test_an_export_imports_again(desk_in, pm25, ending):
    desk = desk_in("Europe/London", "007", "=A1")
    rows = [f"{name},2022-10-30T0{hour}:00Z,{hour}.5,770\n" for name in ("007", "=A1") for hour in range(3)]
    original = desk.load("station,time,pm25,pressure (hPa)\n" + "".join(rows))
    pm25("export", path := desk.folder / f"export.{ending}", workspace=desk.workspace)
    assert not desk.run(path, source="again").failures
    assert desk.values(source="again") == original
