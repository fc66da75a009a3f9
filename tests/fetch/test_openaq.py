import pandas as pd
import pytest

from pm25cli.domain.stations import Network, Station
from tests.services.others import OpenAq

LONDON = Network([Station("openaq-100", 51.521, -0.213, "Kensington"), Station("MY1", 51.523, -0.155)])
FETCH = "fetch stations --from 2022-09-10 --to 2022-09-12"


def test_stations_are_found_by_id_or_position_and_gases_converted(world, command, stored):
    workspace, services = world(LONDON, "Europe/London")
    services.openaq.largest_page = 30
    services.openaq.fail("429", times=2)
    command(FETCH, workspace)
    table = stored(workspace, "openaq", services.readings)
    assert table[["pm25", "no2"]].count().tolist() == [2 * 73, 2 * 73]
    asked = len(services.openaq.requests)
    command(FETCH, workspace)
    assert len(services.openaq.requests) == asked


@pytest.mark.parametrize("fault", ["outage", "cut", "html", "null", "wrong"])
@pytest.mark.parametrize("sensor", [1010, 1011])
def test_one_bad_sensor_loses_no_other_and_is_tried_again(world, command, stored, fault, sensor):
    workspace, services = world(LONDON, "Europe/London")
    services.openaq.fail(fault, only=f"sensors/{sensor}")
    assert "MY1" in command(FETCH, workspace, code=3)
    assert stored(workspace, "openaq", services.readings)[["pm25", "no2"]].count().sum() == 3 * 73
    services.openaq.recover()
    command(FETCH, workspace)
    assert stored(workspace, "openaq", services.readings)[["pm25", "no2"]].count().sum() == 4 * 73


def test_hours_that_end_at_half_past_keep_their_stamps(world, command, stored):
    workspace, services = world(Network([Station("openaq-100", 28.6, 77.2)]), "Asia/Kolkata")
    services.readings["time"] += pd.Timedelta(minutes=30)
    command(FETCH, workspace)
    table = stored(workspace, "openaq", services.readings)
    assert ("openaq-100", pd.Timestamp("2022-09-13T00:00+05:30")) in table.index


def test_a_missing_or_refused_key_is_explained_and_never_shown(world, command, monkeypatch):
    workspace, _ = world(LONDON, "Europe/London")
    command(FETCH, workspace)
    monkeypatch.setenv("PM25_OPENAQ_KEY", "mistyped-key")
    said = command("fetch stations", workspace, code=1)
    assert "refuses the key" in said and "mistyped-key" not in said
    monkeypatch.delenv("PM25_OPENAQ_KEY")
    assert "explore.openaq.org/register" in command("fetch stations", workspace, code=1)
    saved = b"".join(path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())
    assert b"mistyped-key" not in saved and OpenAq.KEY.encode() not in saved
