import numpy as np

from pm25cli.features.quality import Flag
from pm25cli.store.stations import Fault


def flags(town, count):
    return [Flag(flag).name.lower() for flag in town.panel(count).flags[0]]


def test_sentinels_and_impossible_values_are_dropped_but_stay_in_the_store(town):
    town.write("a", pm25=[20, -999, 500000, -2, 999, 10000])
    assert flags(town, 6) == ["good", "sentinel", "impossible", "good", "sentinel", "sentinel"]
    np.testing.assert_array_equal(town.panel(6).measured[0], [20, np.nan, np.nan, 0, np.nan, np.nan])
    assert town.workspace.series.read()["import"]["pm25"].tolist() == [20, -999, 500000, -2, 999, 10000]


def test_a_lone_spike_is_flagged(town):
    town.write("a", pm25=[20, 600, 22])
    town.write("b", pm25=[21, 25, 20])
    assert flags(town, 3) == ["good", "spike", "good"]


def test_fireworks_that_a_neighbour_sees_survive(town):
    town.write("a", pm25=[20, 999, 22])
    town.write("b", pm25=[21, 450, 20])
    assert flags(town, 3) == ["good"] * 3


def test_a_dust_storm_at_one_station_survives(town):
    town.write("a", pm25=[30, 700, 1574, 900, 60])
    assert flags(town, 5) == ["good"] * 5


def test_a_stuck_instrument_is_flagged_only_from_when_that_was_known(town):
    town.write("a", pm25=[77] * 14 + [3] * 20)
    assert flags(town, 34) == ["good"] * 11 + ["stuck"] * 3 + ["good"] * 20


def test_a_faulty_period_can_be_masked_and_unmasked(town):
    town.write("a", pm25=[1, 2, 3], no2=[4, 5, 6])
    second = town.times([1])[0]
    town.workspace.stations.mask(Fault("a", second, second))
    assert flags(town, 3) == ["good", "faulty", "good"]
    assert np.isnan(town.panel(3).air[0, 1, 0]).all()
    town.workspace.stations.unmask("a", second, second)
    assert town.panel(3).air[0, 1, 0].tolist() == [2, 5]
