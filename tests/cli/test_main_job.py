"""Train, forecast, evaluate and export through the installed command, with the default model."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from compliance_checker.runner import CheckSuite, ComplianceChecker

from pm25cli.domain.stations import Station
from pm25cli.store.workspace import Workspace
from tests.simulated import simulated_workspace

COLUMNS = ["station", "issue_time", "valid_time", "lead", "pm25", "q10", "q50", "q90", "model"]
UNTIL = "2023-04-10T23:00"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, pm25):
    workspace, _ = simulated_workspace(tmp_path_factory.mktemp("main") / "city", run_days=21)
    result = pm25(
        "train", "--horizon", 168, "--until", UNTIL, "--epochs", 2, "--set", "members=1", workspace=workspace
    )
    assert result.stderr == "" and "\x1b" not in result.stdout
    return workspace


@pytest.fixture
def workspace(trained, tmp_path):
    return Workspace(shutil.copytree(trained.root, tmp_path / "moved"))


def passes_cf(path):
    CheckSuite.load_all_available_checkers()
    report = path.with_suffix(".txt")
    passed, crashed = ComplianceChecker.run_checker(
        str(path), ["cf:1.8"], 0, "normal", output_filename=str(report)
    )
    assert passed and not crashed, report.read_text()
    return True


def test_a_forecast_is_the_same_in_csv_netcdf_and_json(pm25, workspace):
    result = pm25("forecast", "--horizon", 168, workspace=workspace)
    assert "Simulated data" in result.stdout and "SIM4" in result.stdout
    table = pd.read_csv(workspace.forecasts / "latest.csv")
    assert list(table.columns[:9]) == COLUMNS and len(table) == 4 * 168
    first = table.iloc[0]
    assert first[COLUMNS[:4]].tolist() == [
        "SIM1",
        "2023-04-30T23:00:00+08:00",
        "2023-05-01T00:00:00+08:00",
        1,
    ]
    assert first[["model", "weather_run", "reading_age_hours", "simulated"]].tolist() == [
        "boxnet",
        first["issue_time"],
        0,
        True,
    ]
    with xr.open_dataset(workspace.forecasts / "latest.nc") as file:
        assert set(COLUMNS) <= set(file.variables)
        np.testing.assert_allclose(
            file["q90"].set_xindex("station").sel(station="SIM2"),
            table.query("station == 'SIM2'")["q90"],
            rtol=1e-6,
        )
        assert file["valid_time"][0] == np.datetime64("2023-04-30T16:00")
    document = json.loads((workspace.forecasts / "latest.json").read_text())
    assert document["stations"][0]["pm25"] == table["pm25"][:168].tolist()
    assert len(pd.read_csv(workspace.forecasts / "latest_daily.csv")) == len(document["daily"]) == 5 * 8
    assert passes_cf(workspace.forecasts / "latest.nc")


def test_the_worst_episodes_are_shown_for_cities_for_chosen_stations_or_for_want_of_cities(pm25, workspace):
    def shown(*options):
        said = pm25("forecast", *options, workspace=workspace).stdout
        found = re.findall(r"Episode in (.+): 8 days or more over the limit from 04-30, .* of (\d+)", said)
        return [(place, int(peak)) for place, peak in found]

    with (workspace.root / "pm25.toml").open("a") as file:
        file.write("\n[outlook]\ndaily_limit = 1\n")
    assert [place for place, _ in shown()] == ["Simulated City"]
    assert [place for place, _ in shown("--station", "sim3")] == ["SIM3"]
    workspace.stations.put([replace(station, city="") for station in workspace.stations.network()])
    places, peaks = zip(*shown(), strict=True)
    assert set(places) == {"SIM1", "SIM2", "SIM3", "SIM4"} and list(peaks) == sorted(peaks, reverse=True)


def test_the_default_model_forecasts_without_tensorflow_and_without_noise(workspace):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import pm25cli.__main__"
    arguments = ["forecast", "-q", "--workspace", workspace.root, "--horizon", "168"]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert {"ai_edge_litert", "tensorflow", "keras"} & set(result.stdout.split()) == {"ai_edge_litert"}
    assert [line for line in result.stderr.splitlines() if "already expired" not in line] == []


def test_a_backtest_gives_the_forecasts_of_a_replay_and_scores_them_rightly(pm25, workspace, tmp_path):
    pm25("export", tmp_path / "all.parquet", workspace=workspace)
    options = ["--every", "24h", "--forecasts", tmp_path / "backtest.csv", "--output", tmp_path / "scores"]
    assert "stored weather runs" in pm25("evaluate", "--horizon", 48, *options, workspace=workspace).stdout
    pm25(
        "forecast",
        "--horizon",
        48,
        "--issue-time",
        "2023-04-15T23:00",
        "--output",
        tmp_path / "one.csv",
        workspace=workspace,
    )
    backtest, replay = pd.read_csv(tmp_path / "backtest.csv"), pd.read_csv(tmp_path / "one.csv")
    same = backtest[backtest["issue_time"] == replay["issue_time"][0]]
    np.testing.assert_allclose(same[COLUMNS[4:8]], replay[COLUMNS[4:8]], atol=0.02)
    assert not workspace.archive.issued()

    truth = pd.read_parquet(tmp_path / "all.parquet")[["station", "time", "pm25"]]
    joined = backtest.assign(
        time=pd.to_datetime(backtest["valid_time"]).dt.tz_convert("Asia/Shanghai")
    ).merge(truth, on=["station", "time"])
    errors = (joined["pm25_x"] - joined["pm25_y"]).dropna()
    scores = pd.read_csv(tmp_path / "scores" / "scores.csv").query("by == 'overall'").set_index("model")
    assert list(scores.index) == ["boxnet", "persistence", "climatology"]
    assert scores.loc["boxnet", ["rmse", "count", "weather"]].tolist() == [
        pytest.approx((errors**2).mean() ** 0.5, abs=1e-3),
        len(errors),
        "runs",
    ]


def test_each_weather_setting_gives_its_own_score_in_netcdf(pm25, workspace, tmp_path):
    found = {}
    for weather in ("simulated", "observed", "none"):
        pm25(
            "evaluate",
            "--weather",
            weather,
            "--format",
            "nc",
            "--output",
            tmp_path,
            "--no-report",
            workspace=workspace,
        )
        with xr.open_dataset(tmp_path / "scores.nc") as file:
            found[str(file["weather"].values[0])] = float(file["rmse"][0])
    assert len(set(found.values())) == 3 and found["observed"] < found["none"]
    assert passes_cf(tmp_path / "daily_scores.nc")


def test_refit_tests_a_period_that_the_saved_model_has_seen(pm25, workspace, tmp_path):
    (workspace.root / "pm25.toml").write_text(
        'timezone = "Asia/Shanghai"\n[models.gbm]\ntrees = 20\nrows = 4000'
    )
    period = ["--from", "2023-03-20", "--to", "2023-04-08", "--every", "24h", "--horizon", 24, "--no-report"]
    assert "--refit" in pm25("evaluate", *period, workspace=workspace, code=1).stderr
    pm25(
        "evaluate",
        "--model",
        "gbm",
        *period,
        "--refit",
        "10d",
        "--forecasts",
        tmp_path / "f.parquet",
        workspace=workspace,
    )
    assert pd.read_parquet(tmp_path / "f.parquet")["issue_time"].nunique() == 20
    assert "gbm-" not in pm25("models", workspace=workspace).stdout


def test_an_export_holds_whole_local_days_and_keeps_gaps_empty(pm25, workspace, tmp_path):
    for name in ("days.csv", "days.nc"):
        pm25("export", tmp_path / name, "--from", "2023-03-01", "--to", "2023-03-10", workspace=workspace)
    table = pd.read_csv(tmp_path / "days.csv")
    assert table["time"].iloc[[0, -1]].tolist() == ["2023-03-01T01:00:00+08:00", "2023-03-11T00:00:00+08:00"]
    assert len(table) == 4 * 240 and table["pm25"].isna().any() and table["temperature"].notna().all()
    with xr.open_dataset(tmp_path / "days.nc") as file:
        np.testing.assert_array_equal(file["pm25"].T.values.ravel(), table["pm25"])
    assert passes_cf(tmp_path / "days.nc")


def test_the_python_page_works_as_written(workspace, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(workspace.root.rename(workspace.root.with_name("pm25-demo")).parent)
    exec(page.split("```python")[1].split("```")[0], {})
    with xr.open_dataset("two_days.nc") as file:
        assert file["pm25"].shape == (4, 48)


def test_a_name_that_looks_like_a_formula_or_markup_stays_text(pm25, workspace):
    first = workspace.stations.network().require("SIM1")
    workspace.stations.put([Station("=1+1", 40, 116), replace(first, city="[red]x[/]")])
    assert "[red]x[/]" in pm25("forecast", workspace=workspace).stdout
    assert "'=1+1" in set(pd.read_csv(workspace.forecasts / "latest.csv")["station"])


@pytest.mark.parametrize(
    ("arguments", "code", "remedy"),
    [
        ("forecast --horizon 200", 1, "pm25 train --model boxnet --horizon 200"),
        ("forecast --station SIM9", 1, "pm25 stations"),
        ("forecast --model gbm", 1, "pm25 train --model gbm"),
        ("forecast --issue-time 2023-03-01T00:00", 1, "--until 2023-03-01T00:00"),
        ("forecast --issue-time 2024-03-01T00:00", 1, "pm25 fetch stations"),
        ("forecast --output out.txt", 2, ".csv"),
        ("train --model boxnt", 2, 'Did you mean "boxnet"'),
        ("train --set epoch=3", 1, 'Did you mean "epochs"'),
        ("train --until 2023-02-03", 1, "pm25 fetch stations"),
        ("evaluate --from 03/04/2023", 2, "2022-09-30T23:00"),
        ("models remove boxnet", 1, "--force"),
    ],
)
def test_a_mistake_gets_a_short_message_with_its_remedy(pm25, trained, arguments, code, remedy):
    message = pm25(*arguments.split(), workspace=trained, code=code).stderr
    assert remedy in message and len(message.splitlines()) == 1


@pytest.mark.parametrize("command", ["train", "forecast", "evaluate", "features"])
def test_an_empty_workspace_points_to_fetch_and_import(pm25, beijing, command):
    assert "pm25 fetch stations" in pm25(command, workspace=beijing, code=1).stderr


def test_a_damaged_model_is_named_and_its_remedy_works(pm25, workspace):
    (workspace.models / "boxnet-1" / "network.tflite").write_bytes(b"torn")
    message = pm25("forecast", workspace=workspace, code=1).stderr
    assert "network.tflite" in message and "pm25 models remove boxnet-1 --force" in message
    pm25("models", "remove", "boxnet-1", "--force", workspace=workspace)
    assert "Run `pm25 train`" in pm25("forecast", workspace=workspace, code=1).stderr
