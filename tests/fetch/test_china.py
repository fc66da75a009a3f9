import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.presets import PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.operations.fetch.stations import fetch_stations
from pm25cli.operations.gridded import extract_kept
from pm25cli.sources import cnemc
from pm25cli.store.workspace import Workspace

THREE_DAYS = "fetch stations --from 2022-09-10 --to 2022-09-12"
RECENT = "history_start = 2022-09-29"
NEWEST = pd.Timestamp("2022-10-01T10:00+08:00")


@pytest.mark.parametrize("preset", ["beijing", "bth"])
def test_the_live_feed_and_the_archive_give_the_same_readings(world, command, stored, preset):
    workspace, services = world(preset, settings=RECENT)
    command("fetch stations", workspace)
    live, archive = (stored(workspace, source, services.readings) for source in ("cnemc", "quotsoft"))
    assert len(live) == 24 * len(services.network)
    assert live.index.get_level_values("time").max() == NEWEST
    assert len(live.index.intersection(archive.index)) == 12 * len(services.network)
    assert {"pm25", "co"} <= set(live.columns) & set(archive.columns)


def test_a_period_ends_with_its_hour_24_and_is_fetched_once_newest_first(world, command, stored):
    workspace, services = world(settings="connections = 1")
    services.readings.loc[services.readings["station"] == "1003A", ["pm25", "pm10", "no2", "co"]] = np.nan
    command(THREE_DAYS, workspace)
    assert ("1001A", pd.Timestamp("2022-09-13T00:00+08:00")) in stored(workspace, "quotsoft").index
    assert "nothing new" in command(THREE_DAYS, workspace)
    assert [request.path[-8:-4] for request in services.quotsoft.requests] == ["0913", "0912", "0911", "0910"]
    assert not services.cnemc.requests


@pytest.mark.parametrize("fault", ["outage", "404", "cut", "html", "null", "wrong"])
def test_one_bad_day_loses_no_other_and_is_tried_again(world, command, stored, fault):
    workspace, services = world()
    services.quotsoft.fail(fault, only="20220911")
    assert "china_sites_20220911.csv" in command(THREE_DAYS, workspace, code=3)
    assert stored(workspace, "quotsoft", services.readings)["pm25"].count() == 3 * 24 * 12
    services.quotsoft.recover()
    services.quotsoft.requests.clear()
    command(THREE_DAYS, workspace)
    assert len(services.quotsoft.requests) == 1
    assert stored(workspace, "quotsoft", services.readings)["pm25"].count() == 4 * 24 * 12


def test_both_services_are_asked_again_after_a_429(world, command, stored):
    workspace, services = world(settings=RECENT)
    services.cnemc.fail("429", times=2)
    services.quotsoft.fail("429", times=2)
    command("fetch stations", workspace)
    assert (len(stored(workspace, "cnemc")), len(stored(workspace, "quotsoft"))) == (24 * 12, 47 * 12)


@pytest.mark.parametrize("fault", ["outage", "cut", "html", "null"])
def test_a_broken_live_feed_withdraws_nothing_and_spares_the_archive(world, command, stored, fault):
    workspace, services = world(settings=RECENT)
    command("fetch stations", workspace)
    before = stored(workspace, "cnemc"), len(stored(workspace, "quotsoft"))
    services.advance("1h")
    services.cnemc.fail(fault)
    assert "CNEMC" in command("fetch stations", workspace, code=3)
    pd.testing.assert_frame_equal(stored(workspace, "cnemc"), before[0])
    assert len(stored(workspace, "quotsoft")) == before[1] + 12


def test_a_live_reply_for_another_hour_is_not_filed_under_the_one_asked_for(world, command, stored):
    workspace, services = world(settings=RECENT)
    services.cnemc.fail("wrong", only="2022-10-01 05")
    assert "nothing for 2022-10-01T05:00" in command("fetch stations", workspace)
    assert len(stored(workspace, "cnemc", services.readings)) == 23 * 12


def test_routine_fetches_see_late_and_withdrawn_readings_and_do_no_work_twice(world, stored):
    workspace, services = world(settings=RECENT)
    truth = services.readings
    late, withdrawn = ((truth["station"] == name) & (truth["time"] == NEWEST) for name in ("1001A", "1002A"))
    services.readings = truth[~late]
    assert fetch_stations(workspace, routine=True).exit_code == 0
    asked = len(services.cnemc.requests), len(services.quotsoft.requests)
    services.advance("10min")
    assert not fetch_stations(workspace, routine=True).stored
    assert (len(services.cnemc.requests), len(services.quotsoft.requests)) == asked
    services.readings = truth.assign(pm25=truth["pm25"].mask(withdrawn))
    services.advance("1h")
    assert fetch_stations(workspace, routine=True).stored["cnemc"].withdrawn == 1
    pm25 = stored(workspace, "cnemc", truth)["pm25"]
    assert pm25["1001A", NEWEST] > 0 and np.isnan(pm25["1002A", NEWEST])


def test_an_old_hole_is_no_failure_of_a_routine_fetch_and_waits_a_day(world):
    workspace, services = world(settings="history_start = 2022-09-24")
    services.quotsoft.fail("404", only="20220925")
    report = fetch_stations(workspace, routine=True)
    assert (report.failed, len(report.postponed)) == ([], 1)
    for wait, asked in (("2h", 1), ("23h", 2)):
        services.advance(wait)
        fetch_stations(workspace, routine=True)
        assert len(services.quotsoft.asked("20220925")) == asked


def test_a_deleted_month_is_fetched_again(world, command, stored):
    workspace, _ = world()
    for _ in range(2):
        command(THREE_DAYS, workspace)
    (workspace.series.root / workspace.series.partitions()[0].file).unlink()
    command(THREE_DAYS, workspace)
    assert len(stored(workspace, "quotsoft")) == 4 * 24 * 12


@pytest.mark.parametrize("kept", [True, False])
def test_a_new_station_comes_from_kept_files_or_else_is_fetched(world, command, stored, kept):
    workspace, services = world(Network(PRESETS["beijing"].stations[:2]))
    services.network = PRESETS["beijing"]
    services.readings = world()[1].readings
    with pytest.MonkeyPatch.context() as patch:
        services.install(patch)
        command(THREE_DAYS, workspace)
        added = Network(PRESETS["beijing"].stations[2:3])
        workspace.stations.put(added)
        if kept:
            assert extract_kept(Workspace(workspace.root), added).added == 4 * 24 * 4
        command(THREE_DAYS, workspace)
    assert len(services.quotsoft.requests) == (4 if kept else 8)
    assert len(stored(workspace, "quotsoft", services.readings)) == 4 * 24 * 3


def test_a_municipal_station_comes_from_the_beijing_files(world, command, stored):
    workspace, services = world(Network([Station("Yanqing", 40.45, 115.97, "延庆")]))
    services.quotsoft.fail("404", times=1, only="beijing_extra_20220911")
    command(THREE_DAYS, workspace, code=3)
    command(THREE_DAYS, workspace)
    assert stored(workspace, "quotsoft", services.readings)[["pm25", "no2"]].count().tolist() == [96, 96]


def test_the_real_feed_and_the_real_archive_agree_on_an_hour(real_data):
    from pm25cli.sources.quotsoft import checked_day

    samples, network = real_data / "service-samples", PRESETS["beijing"]
    rows = pd.read_csv(samples / "cnemc/live_2022-05-20T12_excerpt.csv", dtype=str).to_dict("records")
    live = cnemc.readings(cnemc.table_of(rows), network).table.set_index(["station", "time"])
    content = (samples / "quotsoft/china_sites_20220520.csv").read_bytes()
    day = checked_day(content, "china_sites", pd.Timestamp("2022-05-20").date(), network).table
    archive = day.astype({"station": str}).set_index(["station", "time"]).loc[live.index]
    assert len(live) == 4
    np.testing.assert_allclose(live[["pm25", "co"]], archive[["pm25", "co"]])
    city = cnemc.readings(cnemc.table_of(rows), PRESETS["bth"]).table.set_index("station")
    assert city.loc["Beijing", "pm25"] == round((58 + 55 + 44) / 3)
