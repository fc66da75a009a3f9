import pytest

from pm25cli.domain.stations import Network, Station
from pm25cli.store.workspace import Workspace

CHINA = Network(
    [
        Station("1001A", 39.88, 116.36, "万寿西宫", "北京"),
        Station("1002A", 40.29, 116.22, "定陵", "北京", background=True),
        Station("1047A", 36.62, 114.51, "环保局", "邯郸"),
        Station("1431A", 30.72, 103.97, "金泉两河", "成都"),
    ]
)


def test_a_preset_prints_the_next_commands_with_their_sizes(command, tmp_path):
    said = command(f"init {tmp_path} --preset beijing")
    assert "pm25 fetch stations" in said and "about 2.2 GB" in said and "pm25 fetch uci" in said
    assert len(Workspace(tmp_path).stations.network()) == 12
    assert "already a workspace" in command(f"init {tmp_path} --preset bth", code=1)


def test_a_station_list_needs_its_zone(command, tmp_path):
    (tmp_path / "list.csv").write_text("station,latitude,longitude\nKC1,51.5,-0.2\n")
    line = f"init {tmp_path / 'uk'} --stations {tmp_path / 'list.csv'}"
    assert "--timezone" in command(line, code=2)
    assert "Europe/London" in command(f"{line} --timezone europe/londn", code=1)
    assert "OpenAQ" in command(f"{line} --timezone Europe/London")
    assert Workspace(tmp_path / "uk").stations.network().ids == ["KC1"]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--city 成都市", ["1431A"]),
        ("--city handan --city 成都", ["1047A", "1431A"]),
        ("--preset bth-stations", ["1001A", "1002A", "1047A"]),
    ],
)
def test_chinese_stations_are_found_by_city(world, command, tmp_path, options, ids):
    world(CHINA, days=1)
    command(f"init {tmp_path / 'new'} {options}")
    network = Workspace(tmp_path / "new").stations.network()
    assert network.ids == ids
    assert [station.id for station in network if station.background] == [i for i in ids if i == "1002A"]


def test_a_box_takes_its_monitors_and_their_zone_from_openaq(world, command, tmp_path):
    _, services = world(Network(Station(f"s{n}", 51.5, n - 0.2) for n in (0, 0.1, 5)), "UTC", days=1)
    services.openaq.low_cost = ["s0.1"]
    for flag, count in (("", 1), ("--all-sensors", 2)):
        command(f"init {tmp_path / str(count)} --box -0.5,51.3,0.3,51.7 {flag}")
        workspace = Workspace(tmp_path / str(count))
        assert (len(workspace.stations.network()), workspace.clock.zone) == (count, "Europe/London")


@pytest.mark.parametrize(
    ("options", "code", "remedy"),
    [
        ("--preset bejing", 2, 'Did you mean "beijing"'),
        ("--preset bth --city 成都", 2, "only one"),
        ("--city Chengdu", 1, "in Chinese"),
        ("--box 1,2,3", 2, "west,south,east,north"),
        ("--box 1,2,3,4", 1, "no PM2.5 monitor"),
    ],
)
def test_a_mistake_is_explained_and_creates_nothing(world, command, tmp_path, options, code, remedy):
    world(CHINA, days=1)
    assert remedy in command(f"init {tmp_path / 'new'} {options}", code=code)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--month 2022-13",
        "--month 2022-09 --to 2022-09-03",
        "--from 2022-09-03 --to 2022-09-01",
        "--from 03/04/2022",
        "--month 2031-01",
        "--deadline 5",
    ],
)
def test_dates_that_make_no_sense_fetch_nothing(world, command, options):
    workspace, services = world(days=1)
    command(f"fetch stations {options}", workspace, code=2)
    assert not services.quotsoft.requests
