import errno
import json
import tempfile
from datetime import date
from unittest import mock

import pandas as pd
import pytest

from pm25cli.domain.stations import Network, Station
from pm25cli.operations.fetch.era5 import fetch_era5
from pm25cli.operations.fetch.job import Period
from pm25cli.operations.gridded import extract_kept
from pm25cli.sources.cds import REQUEST_NAMES
from tests.services.cds import Cds

# On cell centres, so that each station's weather is exactly one cell's.
PAIR = Network([Station("a", 40.0, 116.25), Station("b", 39.0, 117.25)])
DAYS = "fetch era5 --from 2022-09-01 --to 2022-09-02"
LATER = "2023-03-01T10:00Z"


@pytest.fixture
def september(world):
    workspace, services = world(PAIR, now="2022-09-25T10:40Z", days=30, settings="history_start = 2022-09-18")
    return workspace, services


@pytest.mark.parametrize("layout", ["zip", "old"])
def test_a_local_month_has_every_variable_in_our_units_and_is_fetched_once(
    september, command, stored, layout
):
    workspace, services = september
    services.now, services.cds.layout = LATER, layout
    services.cds.fail("429", times=2, only="execution")
    command("fetch era5 --month 2022-09", workspace)
    table = stored(workspace, "era5", services.weather, atol=0.02)
    month = workspace.clock.times(workspace.clock.day_hours(date(2022, 9, 1), date(2022, 9, 30)))
    assert table.loc["a"].loc[month, list(REQUEST_NAMES)].notna().all(axis=None)
    assert "nothing new" in command("fetch era5 --month 2022-09", workspace)
    assert [(request["month"], len(request["day"])) for request in services.cds.submitted] == [
        (["09"], 30),
        (["08"], 1),
    ]


@pytest.mark.parametrize("layout", ["zip", "old"])
def test_provisional_hours_are_replaced_by_the_final_ones(september, command, stored, layout):
    workspace, services = september
    services.cds.layout = layout
    services.cds.final_after = services.now - pd.Timestamp("2022-09-01T12:00Z")
    command(DAYS, workspace)
    assert len(stored(workspace, "era5", services.weather, atol=0.02)) == 3 * 24 * 2
    services.now = LATER
    services.weather["temperature"] += 1
    assert "corrected" in command(DAYS, workspace)
    assert "nothing new" in command(DAYS, workspace)
    assert [request["month"] for request in services.cds.submitted] == [["09"], ["08"], ["09"]]
    assert len(list(workspace.downloads.glob("era5/*.kept.json"))) == 2


def test_without_dates_only_the_partial_day_and_new_ones_are_asked_for(september, command, stored):
    workspace, services = september
    assert "ends at 2022-09-20T10:00" in command("fetch era5", workspace)
    services.advance("24h")
    command("fetch era5", workspace)
    assert [request["day"] for request in services.cds.submitted] == [["17", "18", "19", "20"], ["20", "21"]]


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_job_queued_at_the_deadline_is_picked_up_next_time(september, command, stored, forgotten):
    workspace, services = september
    services.cds.queued = True
    assert "keeps its place" in command("fetch era5 --deadline 1s", workspace, code=3)
    services.cds.queued = False
    if forgotten:
        services.cds.jobs.clear()
    command("fetch era5", workspace)
    assert len(services.cds.submitted) == 1 + forgotten
    assert len(stored(workspace, "era5", services.weather, atol=0.02))


@pytest.mark.parametrize(
    ("fault", "only", "code"),
    [
        ("outage", "", 1),
        ("html", "", 1),
        ("cut", "files", 1),
        ("html", "files", 1),
        ("wrong", "", 1),
        ("null", "", 3),
    ],
)
def test_a_bad_download_is_reported_and_fetched_again(september, command, stored, fault, only, code):
    workspace, services = september
    services.now = LATER
    services.cds.fail(fault, only=only)
    assert "ERA5 for 2022-09" in command(DAYS, workspace, code=code)
    assert "boundary_layer_height" not in stored(workspace, "era5")
    assert bool(workspace.series.partitions()) == (fault == "null")
    services.cds.recover()
    command(DAYS, workspace)
    assert (
        stored(workspace, "era5", services.weather, atol=0.02)["boundary_layer_height"].count() == 3 * 24 * 2
    )
    assert not list(workspace.downloads.rglob("*.part"))


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_download_that_finds_no_room_to_unpack_is_not_queued_again(september, command, stored, number):
    workspace, services = september
    with mock.patch("zipfile.ZipFile.extract", side_effect=OSError(number, "No room")):
        said = command("fetch era5", workspace, code=1)
    assert f"No room ({tempfile.gettempdir()})" in said and "damaged" not in said
    command("fetch era5", workspace)
    assert len(services.cds.submitted) == 1
    assert len(stored(workspace, "era5", services.weather, atol=0.02))


def test_a_request_over_the_cost_limit_is_split(september, command, stored):
    workspace, services = september
    services.cds.most_days = 1
    command(DAYS, workspace)
    assert len(stored(workspace, "era5")) == 3 * 24 * 2


def test_licence_and_key_problems_name_the_page_and_never_the_key(september, command, monkeypatch):
    workspace, services = september
    services.cds.licence_accepted = False
    assert "reanalysis-era5-single-levels?tab=download#manage-licences" in command(DAYS, workspace, code=1)
    for key, problem in {
        "mistyped-token": "refuses the key",
        "1234:old-token": "retired",
        "": "needs a key",
    }.items():
        monkeypatch.setenv("CDSAPI_KEY", key)
        said = command(DAYS, workspace, code=1)
        assert problem in said and "cds.climate.copernicus.eu/profile" in said and "-token" not in said
    assert fetch_era5(workspace, routine=True).exit_code == 0
    monkeypatch.setenv("CDSAPI_KEY", Cds.KEY)
    services.cds.licence_accepted = True
    command(DAYS, workspace)
    assert not any(b"-token" in path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())


def test_a_dry_run_shows_the_requests_and_sends_none(september, command):
    workspace, services = september
    first = json.loads(command(f"{DAYS} --dry-run", workspace).splitlines()[0])
    assert (first["area"], first["day"]) == ([40.25, 116.0, 38.75, 117.5], ["01", "02"])
    assert not services.cds.requests


def test_routine_fetches_do_no_work_twice(september):
    workspace, services = september
    assert fetch_era5(workspace, routine=True).stored["era5"].added
    asked = len(services.cds.requests)
    services.advance("1h")
    assert not fetch_era5(workspace, routine=True).stored
    assert len(services.cds.requests) == asked


def test_a_new_station_inside_the_box_needs_no_new_request(september, stored):
    workspace, services = september
    services.now, period = LATER, Period(date(2022, 9, 2), date(2022, 9, 2))
    fetch_era5(workspace, period)
    added = Network([Station("near", 40.0, 116.5), Station("far", 30.0, 104.0)])
    workspace.stations.put(added)
    assert extract_kept(workspace, added).added == 2 * 24 * 10
    table = stored(workspace, "era5")
    assert (table.loc["near", "temperature"] - table.loc["a", "temperature"]).abs().max() < 1e-3
