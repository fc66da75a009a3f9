"""Daily weather, land, weather runs, and weather from separate weather stations."""

import pandas as pd
import pytest

from pm25cli.domain.stations import Station
from pm25cli.operations.stations import add_stations


def runs(desk):
    table = desk.workspace.runs.read(desk.workspace.runs.issue_times())
    return [
        (desk.label(row.issue_time), desk.label(row.valid_time), row.temperature)
        for row in table.itertuples()
    ]


def test_a_daily_value_is_stamped_at_the_end_of_its_local_day(desk):
    text = "station,date,meantemp,maxtemp,sunshine,pm25\n1001A,01.02.2022,4,9,7.5,30\n"
    assert desk.load(text, kind="daily") == {
        ("1001A", "2022-02-02 00:00", "temperature"): 4,
        ("1001A", "2022-02-02 00:00", "sunshine"): 7.5,
    }
    assert "pm25" in next(iter(desk.report.notes))


def test_successive_midnights_are_days(desk):
    days = pd.date_range("2022-02-01", periods=3, tz="Asia/Shanghai")
    content = pd.DataFrame({"station": "1001A", "time": days, "rain": [1.0, 2, 3]}).to_parquet()
    assert desk.load(content, "days.parquet", "daily")["1001A", "2022-02-02 00:00", "precipitation"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "station,year,NDVI\n1001A,2021,0.3\n",
        "station,date,ndvi\n1001A,2021-01-01,0.1\n1001A,2021-07-12,0.5\n",
    ],
)
def test_land_is_known_from_the_year_after(desk, text):
    assert desk.load(text, kind="yearly") == {("1001A", "2022-01-01 00:00", "ndvi"): 0.3}


@pytest.mark.parametrize(
    ("keys", "cells", "options"),
    [
        ("issue_time,valid_time", "2022-03-04 16:00,2022-03-05 08:00", {}),
        ("issue_time,lead", "2022-03-04 16:00,16", {}),
        ("init_time (UTC),step", "2022-03-04 00:00,24", {}),
        ("time", "2022-03-05 08:00", {"issue_time": "2022-03-04T16:00"}),
    ],
)
def test_a_run_is_issued_when_it_became_available(desk, keys, cells, options):
    assert desk.load(f"station,{keys},temperature\n1001A,{cells},4\n", **options) == {}
    assert runs(desk) == [("2022-03-04 16:00", "2022-03-05 08:00", 4)]


def test_earlier_forecasts_join_only_runs_that_could_have_known_them(desk):
    names = ",".join(f"temperature_2m_previous_day{days}" for days in range(3))
    desk.load(f"station,time,{names}\n1001A,2022-03-05T12:00Z,0,1,2\n")
    assert runs(desk) == [
        ("2022-03-04 08:00", "2022-03-05 20:00", 2),
        ("2022-03-05 08:00", "2022-03-05 20:00", 1),
    ]


def test_a_run_split_over_files_is_stored_whole_and_then_never_changes(desk):
    text = "station,issue_time,valid_time,{}\n1001A,2022-03-04 16:00,2022-03-05 08:00,{}\n"
    report = desk.run(
        desk.write(text.format("temp", 4), "a.csv"), desk.write(text.format("rain", 1), "b.csv")
    )
    assert report.changes.added == 2
    assert desk.run(desk.write(text.format("temp", 9))).changes.refused == 1
    assert runs(desk)[0][2] == 4


@pytest.fixture
def london(desk_in):
    """Station A lies at 51.5 north, a third of the way from weather station S to N."""
    desk = desk_in("UTC", "A")
    desk.positions = desk.write("station,lat,lon\nS,51.4,-0.2\nN,51.7,-0.2\n", "positions.csv")
    return desk


def test_weather_stations_are_weighted_together_across_imports_and_cover_each_others_gaps(london):
    text = "station,time,temp\n{0},2022-03-04 01:00,{1}\n{0},2022-03-04 02:00,{2}\n"
    london.load(text.format("S", 10, -999), weather_stations=london.positions)
    found = london.load(text.format("N", 20, 20), weather_stations=london.positions)
    assert list(found.values()) == [12, 20]
    assert london.workspace.stations.network().ids == ["A"]


def test_a_table_may_give_its_weather_stations_positions_itself(london):
    text = "station,lat,lon,time,temp\nS,51.4,-0.2,2022-03-04 01:00,10\nN,51.7,-0.2,2022-03-04 01:00,20\n"
    assert list(london.load(text).values()) == [12]


def test_a_station_added_later_gets_the_weather_if_it_is_near_enough(london):
    london.load("date,temp\n2022-03-04,10\n", position=(51.4, -0.2))
    addition = add_stations(london.workspace, [Station("near", 51.3, 0), Station("far", 55, 0)])
    assert addition.extracted.added == 1
    assert [key[0] for key in london.values("daily")] == ["A", "near"]


def test_weather_from_too_far_away_is_refused(london):
    assert "100 km" in london.refusal("date,temp\n2022-03-04,10\n", position=(-0.2, 51.4))
