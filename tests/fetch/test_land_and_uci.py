import pandas as pd
import pytest

from pm25cli.domain.presets import PRESETS
from pm25cli.domain.stations import Network, Station

PAIR = Network([Station("a", 40.0, 116.25), Station("b", 39.0, 117.25)])


def ndvi(workspace):
    table = workspace.series.read("yearly")["modis"]
    return {(row.station, row.time): round(row.ndvi, 3) for row in table.itertuples()}


def test_each_whole_year_is_known_from_its_end(world, command):
    workspace, services = world(PAIR, days=1, settings="history_start = 2021-06-01")
    services.modis.fail("429", times=2)
    command("fetch land", workspace)
    ends = {0.3: pd.Timestamp("2021-01-01T00:00+08:00"), 0.31: pd.Timestamp("2022-01-01T00:00+08:00")}
    assert ndvi(workspace) == {(name, end): value for name in "ab" for value, end in ends.items()}
    assert "nothing new" in command("fetch land", workspace)


@pytest.mark.parametrize("fault", ["outage", "cut", "html", "null", "wrong"])
def test_one_bad_station_loses_no_other_and_is_tried_again(world, command, fault):
    workspace, services = world(PAIR, days=1)
    services.modis.fail(fault, only="117.25")
    assert "NDVI of 2021 at b" in command("fetch land --month 2021-05", workspace, code=3)
    assert len(ndvi(workspace)) == 1
    services.modis.recover()
    command("fetch land --month 2021-05", workspace)
    assert list(ndvi(workspace).values()) == [0.31, 0.31]


@pytest.mark.parametrize("fault", ["outage", "429", "cut", "html"])
def test_the_uci_data_is_downloaded_whole_and_once(world, command, stored, fault):
    workspace, services = world(Network(PRESETS["beijing"].stations[:2]), now="2016-03-01T00:00Z", days=1)
    services.now = "2020-01-01T00:00Z"
    services.uci.fail(fault)
    command("fetch uci", workspace, code=1)
    assert not workspace.series.partitions()
    services.uci.recover()
    command("fetch uci", workspace)
    assert len(stored(workspace, "uci", services.readings)) == len(services.readings)
    asked = len(services.uci.requests)
    assert "unchanged" in command("fetch uci", workspace)
    assert len(services.uci.requests) == asked


def test_a_null_variable_in_the_uci_data_spares_the_rest(world, command, stored):
    workspace, services = world(Network(PRESETS["beijing"].stations[:1]), now="2016-03-01T00:00Z", days=1)
    services.now = "2020-01-01T00:00Z"
    services.uci.fail("null")
    command("fetch uci", workspace)
    assert "pm10" not in stored(workspace, "uci", services.readings)


def test_the_uci_data_is_not_downloaded_for_another_network(world, command):
    workspace, services = world("bth", days=1)
    assert "--preset beijing" in command("fetch uci", workspace, code=1)
    assert not services.uci.requests
