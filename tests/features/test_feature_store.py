import time

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.hourly import build_hours
from pm25cli.features.months import FeatureStore
from pm25cli.features.quality import Flag
from pm25cli.models.parallel import side_by_side


def own(panel, name):
    return panel.weather[0, :, 0, panel.weather_names.index(name)]


def test_only_the_month_that_changed_is_rebuilt(town):
    town.write("a", pm25=np.arange(24 * 70) % 50)
    assert FeatureStore(town.workspace).refresh() == ["2022-09", "2022-10", "2022-11"]
    assert FeatureStore(town.workspace).refresh() == []
    town.write("a", first=24 * 35, pm25=[61])
    assert FeatureStore(town.workspace).refresh() == ["2022-10"]


def test_threads_that_want_the_same_stale_month_build_it_once(town, monkeypatch):
    town.write("a", pm25=[1, 2])
    built = []

    def slowly(*arguments):
        built.append(arguments[-1])
        time.sleep(0.2)
        return build_hours(*arguments)

    monkeypatch.setattr("pm25cli.features.months.build_hours", slowly)
    one, other = side_by_side(lambda: town.panel(2), lambda: town.panel(2))
    assert one.measured[0].tolist() == other.measured[0].tolist() == [1, 2]
    assert len(built) == 1


def test_the_next_months_first_hour_can_reveal_a_spike(make_town):
    town = make_town(zone="UTC", start="2022-09-30T22:00")
    town.write("a", pm25=[20, 600])
    assert town.panel(2).flags[0, 1] == Flag.GOOD
    town.write("a", first=2, pm25=[20])
    assert town.panel(2).flags[0, 1] == Flag.SPIKE


def test_a_damaged_feature_file_is_rebuilt(town):
    town.write("a", pm25=[1, 2])
    town.panel(2)
    for path in town.workspace.features.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[:4] + bytes(len(content) // 2) + content[4 + len(content) // 2 :])
    assert town.panel(2).measured[0].tolist() == [1, 2]


def test_the_preferred_source_wins_and_another_fills_its_gaps_and_its_nonsense(town):
    town.write("a", source="quotsoft", pm25=[10, 20, 30])
    town.write("a", source="import", pm25=[1, np.nan, -999])
    assert town.panel(3).measured[0].tolist() == [1, 20, 30]


def test_humidity_and_wind_speed_are_derived(town):
    town.write("a", temperature=[20], dew_point=[10], wind_u=[3], wind_v=[-4])
    panel = town.panel(1)
    assert own(panel, "relative_humidity") == pytest.approx([52.5], abs=0.1)
    assert own(panel, "wind_speed") == pytest.approx([5])


def test_utc_weather_is_interpolated_to_a_half_hour_zone(make_town):
    town = make_town(zone="Asia/Kolkata", start="2022-09-10T06:00")
    times = pd.date_range("2022-09-10T00:00Z", periods=3, freq="h")
    table = pd.DataFrame({"station": "a", "time": times, "temperature": [10, 20, 40]})
    town.workspace.series.write("era5", [Batch("hourly", table)])
    np.testing.assert_array_equal(own(town.panel(3), "temperature"), [15, 30, 40])


def test_three_hourly_utc_weather_reaches_a_half_hour_zone(make_town):
    town = make_town(zone="Asia/Kolkata", start="2022-09-10T06:00")
    times = pd.date_range("2022-09-10T00:00Z", periods=3, freq="3h")
    table = pd.DataFrame({"station": "a", "time": times, "temperature": [10, 13, 19]})
    town.workspace.series.write("import", [Batch("hourly", table)])
    np.testing.assert_allclose(own(town.panel(8), "temperature"), [10, 11, 12, 13, 15, 17, 19, np.nan])


def test_a_region_holds_only_stations_within_the_radius(town):
    for station, value in (("a", 10), ("b", 30), ("far", 500)):
        town.write(station, pm25=[value])
    np.testing.assert_array_equal(town.panel(1).air[:, 0, 1, 0], [30, 10, np.nan])
