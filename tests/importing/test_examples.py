"""The scripts in examples/, on the public data sets."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

from pm25cli.store.workspace import Workspace

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(real_data, tmp_path):
    def run(name):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        command = ["sh", EXAMPLES / f"import_{name}.sh", tmp_path / name]
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", env=os.environ | {"PATH": path}
        )
        assert result.returncode == 0, result.stderr
        return Workspace(tmp_path / name), result.stderr

    return run


def stored(workspace, kind="hourly", source="import"):
    table = workspace.series.read(kind, source=source)[source]
    return table.astype({"station": str}).set_index(["station", "time"])


def test_beijing(example):
    workspace, problems = example("beijing")
    assert (problems.count("is empty"), problems.count("HTML"), problems.count("is cut")) == (4, 34, 2)
    assert "40 file(s)" in problems

    uci, archive = (stored(workspace, source=name) for name in ("uci", "quotsoft"))
    for variable in ("pm25", "co"):
        same = (uci[variable] - archive[variable]).dropna().abs() <= 0.5
        an_hour_off = (uci[variable].groupby("station").shift() - archive[variable]).dropna().abs() <= 0.5
        # The two publishers' values differ for parts of 2014 and 2017, but not for 2016.
        assert same[same.index.get_level_values("time").year == 2016].mean() > 0.999
        assert len(same) > 250_000
        assert same.mean() > 0.9 > 0.4 > an_hour_off.mean()
    assert archive.loc[("1003A", pd.Timestamp("2014-12-31T12:00+08")), "pm25"] > 0  # From the gzip file.
    day = stored(workspace, "daily").loc[("1002A", pd.Timestamp("2012-09-28T00:00+08"))]
    assert (day["temperature"], day["pressure"]) == pytest.approx((15.958, 1016.57), abs=0.01)


def test_ten_cities(example):
    hour = stored(example("ten_cities")[0]).loc[("Baoding", pd.Timestamp("2018-12-01T00:00+08"))]
    assert (hour["pm25"], hour["co"]) == (192, 2400)


def test_national(example):
    workspace, _ = example("national")
    live, archive = stored(workspace, source="cnemc"), stored(workspace)
    assert live["pm25"].count() >= 4
    assert live["pm25"].equals(archive["pm25"].reindex(live.index))
    assert archive.index.levels[0].size > 1700
    assert workspace.stations.network().require("ATZX").id == "1011A"


def test_uk(example):
    table = stored(example("uk")[0])
    assert len(table) == 4 * 52_608
    assert table.loc[("KC1", pd.Timestamp("2019-01-01T00:00Z")), "pressure"] == pytest.approx(1031.3)


def test_elsewhere(example):
    workspace, _ = example("elsewhere")
    table = stored(workspace)
    assert table.loc[("2178", pd.Timestamp("2023-02-22T08:00Z")), "pm10"] == 14
    assert table.loc[("Warsaw", pd.Timestamp("2024-04-01T00:00Z")), "wind_speed"] == pytest.approx(
        3.65, abs=0.01
    )
    assert len(workspace.runs.issue_times()) == 36


def test_era5(example):
    workspace, problems = example("era5")
    means = stored(workspace).groupby("station").mean(numeric_only=True)
    assert 0 < means.loc["London", "temperature"] < 20 < means.loc["Yogyakarta", "temperature"] < 35
    assert means.loc["Indore", "precipitation"] >= 0
    assert "4 file(s)" in problems
    assert "new_cds_zip_named_nc.nc/data_stream-oper_stepType-accum.nc holds no" in problems
