import json
import os
import time
from datetime import timedelta

import pandas as pd
import pytest

from pm25cli.domain.files import locked
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations import cycle
from pm25cli.operations.cycle import run_cycle
from pm25cli.operations.pruning import prune
from pm25cli.store.workspace import Workspace
from pm25cli.training.fitting import train
from tests.operations.replay import DAY, command, configured
from tests.services import Services, simulated_tables


def latest(workspace):
    return json.loads((workspace.forecasts / "latest.json").read_bytes())


def files(workspace):
    folders = (workspace.forecasts, workspace.archive.root, workspace.features, workspace.models)
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*.*")}


def test_one_run_takes_an_empty_workspace_with_no_account_to_a_healthy_service(
    tmp_path, monkeypatch, no_report
):
    network, now = Network(PRESETS["beijing"].stations[:2]), pd.Timestamp("2022-10-01T10:40+08:00")
    workspace = configured(
        Workspace.create(tmp_path, network, CHINA_ZONE),
        '[training]\nmodel = "climatology"\n[fetch]\nhistory_start = 2022-09-13\nretry_pause_seconds = 0',
    )
    with Services(network, *simulated_tables(network, now - 20 * DAY, now + 12 * DAY), now=now) as services:
        services.install(monkeypatch)
        for key in ("CDSAPI_KEY", "PM25_OPENAQ_KEY"):
            monkeypatch.delenv(key)
        assert command(workspace, "run", "--quiet") == (0, "")
        assert command(workspace, "status")[0] == 0
        assert latest(workspace)["weather_run"] is not None
        before, asked = files(workspace), [len(service.requests) for service in services.all.values()]

        services.advance("10min")
        assert command(workspace, "run", "--quiet") == (0, "")
        assert files(workspace) == before
        assert [len(service.requests) for service in services.all.values()] == asked

    services.advance("1h")  # Every connection is now refused.
    code, said = command(workspace, "run", "--quiet")
    assert code == 3
    assert all(f"{name} (127.0.0.1" in said for name in ("CNEMC", "Open-Meteo"))
    assert "the readings of a service that failed" in latest(workspace)["missing"]
    assert command(workspace, "status")[0] == 3


def test_a_reading_that_comes_within_the_hour_renews_the_forecast(city):
    city.advance(1, readings=False)
    assert run_cycle(city.workspace).issued.record.reading_age_hours == 1
    assert run_cycle(city.workspace).issued is None
    city.advance(0, weather=False)
    assert run_cycle(city.workspace).issued.record.reading_age_hours == 0


def test_stale_readings_give_3_and_then_nothing_is_published(city):
    city.advance(5, readings=False)
    assert command(city.workspace, "run")[0] == 3
    assert latest(city.workspace)["expires"] == "2023-03-02T17:00:00+08:00"
    published = files(city.workspace)
    city.advance(400, readings=False, weather=False)
    code, said = command(city.workspace, "run")
    assert code == 1
    assert "neither recent readings nor a weather run" in said
    assert files(city.workspace) == published


def test_a_weather_run_alone_is_enough_to_publish(city):
    city.advance(100, readings=False)
    assert command(city.workspace, "run")[0] == 3
    assert latest(city.workspace)["reading_age_hours"] is None


def test_an_old_weather_run_gives_3(city):
    city.advance(30, weather=False)
    outcome = run_cycle(city.workspace)
    assert outcome.exit_code == 3
    assert "no weather run from the last 24 hours" in outcome.problems[0]


def test_a_second_run_is_turned_away_but_training_holds_up_none(city):
    with locked(city.workspace.locks / "run.lock", "testing"):
        assert command(city.workspace, "run")[0] == 75
        assert command(city.workspace, "forecast")[0] == 0
    with locked(city.workspace.locks / "training.lock", "testing"):
        assert command(city.workspace, "run", "--retrain")[0] == 0


def test_a_step_that_hangs_is_stopped_and_the_rest_go_on(city, monkeypatch):
    city.configure("[operations]\nstep_deadline_seconds = 3")
    monkeypatch.setattr(cycle, "send_alerts", lambda *_: time.sleep(600))
    monkeypatch.setattr(cycle, "verify_recent", lambda *_: 1 / 0)
    code, said = command(city.workspace, "run")
    assert code == 3
    assert "Alerting failed: It was stopped after 3 seconds" in said
    assert "Verifying failed with ZeroDivisionError" in said
    assert "Traceback" in (city.root / "logs" / "pm25.log").read_text()
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("zone", "start", "issued", "hours"),
    [
        ("Europe/London", "2022-10-29T23:00", ["01:00:00+01:00", "01:00:00+00:00"], 25),
        ("America/New_York", "2023-03-11T23:00", ["01:00:00-05:00", "03:00:00-04:00"], 23),
        ("Asia/Kolkata", "2023-03-11T23:00", ["01:00:00+05:30", "02:00:00+05:30"], 24),
    ],
)
def test_each_hour_has_its_forecast_of_seven_whole_days_in_any_zone(new_city, zone, start, issued, hours):
    city = new_city(zone=zone, start=start)
    city.advance(1)
    for expected in issued:
        city.advance(1)
        outcome = run_cycle(city.workspace)
        assert outcome.exit_code == 0
        assert latest(city.workspace)["issue_time"][11:] == expected
        days = outcome.issued.daily.query("scope == 'city' and days_ahead <= 7")
        assert days["date"].dt.date.tolist() == [city.now.date() + timedelta(n) for n in range(8)]
        assert (days["measured_hours"] + days["forecast_hours"]).tolist() == [hours] + [24] * 7
    assert len(city.workspace.archive.issued()) == 2


@pytest.mark.parametrize(
    ("pattern", "remedy"),
    [
        ("models/climatology-1/*.npz", "pm25 models remove climatology-1 --force"),
        ("store/hourly/import/2023-03*.parquet", "delete it and import or fetch 2023-03 again"),
        ("store/runs/import/*/*.parquet", "delete it and fetch or import those weather runs again"),
    ],
)
def test_a_damaged_file_is_named_with_a_remedy_that_works(city, pattern, remedy):
    path = next(city.root.glob(pattern))
    path.write_bytes(path.read_bytes()[:100])
    (city.workspace.features / "2023-03.parquet").write_bytes(b"a cache, which is rebuilt unasked")
    code, said = command(city.workspace, "run")
    assert code == 1
    assert f"{path} is missing or damaged" in said
    assert remedy in said
    if remedy.startswith("pm25"):
        command(city.workspace, *remedy.split()[1:])
    else:
        path.unlink()
        city.advance(0)
    assert command(city.workspace, "run")[0] == 0


def test_pruning_spares_the_current_model_a_users_models_and_imported_files(city):
    city.configure("[operations]\nkeep_models = 1\nkeep_downloads_days = 30")
    for _ in range(3):
        train(city.workspace, "persistence", horizon=2)
    old = ["quotsoft/2020/china_sites_20200101.csv.gz", "era5/2020-01.nc", "era5/2020-01.nc.kept.json"]
    for name in [*old, "grids/import/mine.nc", "era5/new.nc"]:
        path = city.workspace.downloads / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (time.time() - (29 if "new" in name else 31) * 86400,) * 2)

    prune(city.workspace, retrained=["climatology-1", "persistence-3", "persistence-4"])

    assert ModelShelf(city.workspace).ids() == ["climatology-1", "persistence-2", "persistence-4"]
    assert sorted(path.name for path in city.workspace.downloads.rglob("*.*")) == ["mine.nc", "new.nc"]
