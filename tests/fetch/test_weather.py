import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.stations import Network, Station
from pm25cli.operations.fetch.credentials import credentials_present
from pm25cli.operations.fetch.weather import fetch_weather

RECENT = "history_start = 2022-09-15"
PAST = "fetch weather --from 2022-09-10 --to 2022-09-12"
HOUR = pd.Timedelta(hours=1)


@pytest.mark.parametrize("now", ["2022-10-01T10:20+08:00", "2022-10-01T23:59Z"])
def test_a_run_is_issued_when_fetched_and_reaches_nine_days(world, command, stored, now):
    workspace, services = world("bth", now=now, settings=RECENT)
    services.open_meteo.fail("429", times=2)
    command("fetch weather", workspace)
    assert list(workspace.runs.issue_times()) == [services.now]
    run = workspace.runs.read([services.now])
    assert run["valid_time"].max() >= services.now + (192 + 24) * HOUR
    truth = run.astype({"station": str}).merge(
        services.weather, left_on=["station", "valid_time"], right_on=["station", "time"]
    )
    for name in ("wind_u", "wind_v", "pressure", "radiation"):
        np.testing.assert_allclose(truth[f"{name}_x"], truth[f"{name}_y"], atol=2e-3)
    past = stored(workspace, "open-meteo", services.weather, 2e-3).index.get_level_values("time")
    assert past.max() == services.now.floor("h") and past.min() <= services.now - 14 * 24 * HOUR
    archive = stored(workspace, "open-meteo-archive", services.weather, 2e-3).index.get_level_values("time")
    assert archive.min() <= pd.Timestamp("2022-09-15T01:00+08:00") and archive.max() > past.min()


def test_routine_fetches_ask_once_an_hour_and_only_for_the_days_they_lack(world):
    workspace, services = world("bth", settings=RECENT)
    for wait in ("0h", "10min", "1h"):
        services.advance(wait)
        assert fetch_weather(workspace, routine=True).exit_code == 0
    assert [request.query["past_days"] for request in services.open_meteo.asked("v1/forecast")] == ["14", "2"]
    assert len(services.open_meteo.asked("v1/archive")) == 1


@pytest.mark.parametrize("fault", ["outage", "cut", "html", "wrong"])
def test_a_bad_reply_stores_nothing_and_is_tried_again(world, command, stored, fault):
    workspace, services = world("bth", settings=RECENT)
    services.open_meteo.fail(fault)
    assert "Open-Meteo" in command("fetch weather", workspace, code=1)
    assert not workspace.series.partitions() and workspace.runs.issue_times().empty
    services.open_meteo.recover()
    command("fetch weather", workspace)
    assert len(workspace.runs.issue_times()) == 1 and len(stored(workspace, "open-meteo-archive"))


def test_a_null_variable_is_named_and_filled_when_its_dates_are_asked_for_again(world, command, stored):
    workspace, services = world("bth", settings=RECENT)
    services.open_meteo.fail("null")
    for line in (PAST, "fetch weather"):
        assert "no boundary_layer_height" in command(line, workspace)
    assert "boundary_layer_height" not in stored(workspace, "open-meteo-archive", services.weather, 2e-3)
    services.open_meteo.recover()
    command(PAST, workspace)
    assert stored(workspace, "open-meteo-archive")["boundary_layer_height"].count() == 4 * 24 * 10
    assert "nothing new" in command(PAST, workspace)


def test_a_deleted_month_that_lacked_a_variable_is_fetched_again(world, command, stored):
    workspace, services = world("bth", settings=RECENT)
    services.open_meteo.fail("null")
    command("fetch weather", workspace)
    before = len(stored(workspace, "open-meteo-archive"))
    (workspace.series.root / workspace.series.partitions(source="open-meteo-archive")[0].file).unlink()
    for _ in range(2):
        command("fetch weather", workspace)
    assert len(stored(workspace, "open-meteo-archive")) == before
    assert len(services.open_meteo.asked("v1/archive")) == 2


def test_days_that_came_from_the_cds_are_not_asked_of_the_archive(world, command):
    workspace, services = world("bth", settings=RECENT)
    command("fetch era5", workspace)
    command("fetch weather", workspace)
    assert not services.open_meteo.asked("v1/archive")


def test_a_forecast_too_short_for_a_week_is_stored_and_reported(world, command):
    workspace, services = world("bth", settings=RECENT)
    services.weather = services.weather[services.weather["time"] < services.now + 100 * HOUR]
    assert "only 99 hours" in command("fetch weather", workspace, code=3)
    assert len(workspace.runs.issue_times()) == 1


def test_past_runs_become_available_after_the_delay(world, command):
    one = Network([Station("a", 39.9, 116.4)])
    workspace, services = world(one, now="2025-03-20T07:00Z")
    services.open_meteo.forecast = lambda run: services.weather.assign(temperature=run.day)
    line = "fetch weather --runs --from 2025-03-18 --to 2025-03-20"
    services.open_meteo.fail("wrong", times=1, only="2025-03-18T00")
    assert "The run of 2025-03-18" in command(line, workspace, code=3)
    command(line, workspace)
    issued = workspace.runs.issue_times()
    assert list(issued) == [pd.Timestamp(f"2025-03-{day}T08:00Z") for day in (18, 19)]
    assert workspace.runs.read(issued).groupby("issue_time")["temperature"].max().tolist() == [18, 19]
    assert len(services.open_meteo.asked("'run'")) == 3


def test_one_failed_group_of_stations_spares_the_others(world, command):
    many = Network(Station(f"s{n}", 30 + n / 10, 110) for n in range(60))
    workspace, services = world(many, days=15, settings="history_start = 2022-10-01")
    services.open_meteo.fail("html", only="35.9000")
    assert "s50 and 9 more" in command("fetch weather", workspace, code=3)
    assert workspace.runs.read([services.now])["station"].nunique() == 50


def test_a_paid_key_is_sent_and_never_shown(world, command):
    workspace, services = world("bth", settings=f'{RECENT}\nopen_meteo_key = "paid-k3y"')
    services.open_meteo.fail("dropped")
    said = command("fetch weather", workspace, code=1)
    assert services.open_meteo.requests[0].query["apikey"] == "paid-k3y"
    assert "paid-k3y" not in said + repr(workspace.settings) + (workspace.root / "logs/pm25.log").read_text()
    assert credentials_present(workspace) == {"cds": True, "openaq": True, "open-meteo": True}
