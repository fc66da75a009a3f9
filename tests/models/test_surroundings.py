"""What the towns of a wide network tell a model, on ten simulated cities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station, cartesian_km
from pm25cli.features.ahead import no_weather
from pm25cli.features.regions import OWN
from pm25cli.features.towns import TOWN_KM, find_towns
from pm25cli.models.predictors import HISTORY, predictors
from pm25cli.models.predictors.surroundings import surroundings, surroundings_shape
from pm25cli.models.registry import create_model
from pm25cli.models.scales import Scales
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from tests.simulated import LAST, simulated_workspace

CITIES = PRESETS["bth"]
BEIJING, ZHANGJIAKOU = (CITIES.ids.index(name) for name in ("Beijing", "Zhangjiakou"))
CLOSE_MEAN, CLOSE_EAST, CLOSE_NORTH = 3, 4, 5


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("cities"), days=40, stations=CITIES)[0]


@pytest.fixture(scope="module")
def examples(workspace):
    return load_examples(workspace, 24)


@pytest.fixture(scope="module")
def scales(examples):
    return Scales.fit(examples)


def last_windows(examples, change=lambda air: None):
    """Of the last issue time, once `change` has altered the (station, hour, pollutant) readings."""
    panel = replace(examples.panel, air=examples.panel.air.copy())
    change(panel.air[:, :, OWN])
    return replace(examples, panel=replace(panel, first_seen=panel.air[..., 0])).windows(
        examples.issues[-1:], 24, no_weather
    )


@pytest.mark.parametrize("seed", range(5))
def test_towns_are_apart_and_leave_no_station_out(seed):
    random = np.random.default_rng(seed)
    positions = random.uniform((-60, -180), (60, 180)) + random.normal(0, 2, (200, 2))
    centres = cartesian_km(find_towns(positions).positions)
    to_stations, between = (
        np.linalg.norm(points[:, None] - centres, axis=-1) for points in (cartesian_km(positions), centres)
    )
    assert to_stations.min(1).max() <= TOWN_KM < np.sort(between)[:, 1].min()


def test_only_a_wide_network_has_towns():
    one_province = np.random.default_rng(0).uniform((39.5, 115.8), (40.7, 117.2), (100, 2))
    for compact in (PRESETS["beijing"].positions, CITIES.positions[:5], one_province):
        assert find_towns(compact) is None
    assert len(find_towns(np.vstack([CITIES.positions, PRESETS["beijing"].positions[2:7]])).positions) == 10


def test_a_plume_shows_on_its_side_of_the_home_town(examples, scales):
    def plume(air):
        air[:] = 50
        air[ZHANGJIAKOU, -2:, 0] = 300

    calm = surroundings(last_windows(examples, lambda air: air.fill(50)), scales)
    assert calm.shape == (10, *surroundings_shape(scales))
    np.testing.assert_allclose(calm[..., :9], 0, atol=1e-5)
    pm25, pm10 = surroundings(last_windows(examples, plume), scales)[BEIJING].T[:2]
    assert pm25[CLOSE_EAST] < -0.02 and pm25[CLOSE_NORTH] > 0.02 and pm25[CLOSE_MEAN] > 0.02
    np.testing.assert_allclose(pm10, 0, atol=1e-5)


def test_a_town_that_is_always_dirtier_looks_the_same(examples, scales):
    def dirtier(air):
        air[ZHANGJIAKOU] *= 3

    np.testing.assert_allclose(
        surroundings(last_windows(examples, dirtier), scales),
        surroundings(last_windows(examples), scales),
        atol=1e-4,
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_the_fortnight_as_known_at_the_issue_time_counts(workspace, examples, scales, seed):
    issue = int(np.random.default_rng(seed).choice(examples.issues[HISTORY:]))
    until, since = (workspace.clock.label(hour) for hour in (issue, issue + 1 - HISTORY))
    later, then = (
        surroundings(known.windows(np.array([issue]), 24, no_weather), scales)
        for known in (examples, load_examples(workspace, 24, until, since))
    )
    assert later.std() > 0.1
    np.testing.assert_allclose(later, then, atol=1e-5)


def test_a_spike_counts_in_its_own_hour_when_nobody_could_know_it_for_one(examples, scales):
    def spike(air):
        air[ZHANGJIAKOU, -2, 0] = 900

    seen = last_windows(examples, spike)
    screened = replace(seen.panel, air=seen.panel.air.copy())
    screened.air[ZHANGJIAKOU, -2, OWN, 0] = np.nan
    np.testing.assert_array_equal(
        surroundings(replace(seen, panel=screened), scales), surroundings(seen, scales)
    )


def test_training_hides_the_towns_as_an_outage_would(examples, scales):
    def outage(air):
        air[:, -6:] = np.nan

    hidden = replace(last_windows(examples), silence=np.full((10, 2), 5))
    np.testing.assert_array_equal(surroundings(hidden, scales), 0)
    np.testing.assert_array_equal(surroundings(last_windows(examples, outage), scales), 0)


def test_stations_opened_later_see_from_the_nearest_town_and_leave_the_others_alone(
    workspace, examples, scales, tmp_path
):
    opened = [Station("Hills", 40.5, 116.4), Station("Shanghai", 31.2, 121.5)]
    grown = Workspace.create(tmp_path, Network([*opened, *CITIES]), CHINA_ZONE, simulated=True)
    readings = workspace.series.read("hourly")["import"]
    news = (
        readings[readings["station"] == "Beijing"].tail(48).assign(station="Hills", pm25=lambda t: 3 * t.pm25)
    )
    grown.series.write("import", [Batch("hourly", pd.concat([readings, news]))])
    later = load_examples(grown, 24)
    seen = surroundings(
        replace(later, stations=np.arange(12)).windows(later.issues[-1:], 24, no_weather), scales
    )
    before = surroundings(examples.windows(examples.issues[-1:], 24, no_weather), scales)
    np.testing.assert_allclose(seen[2:], before, atol=1e-6)
    np.testing.assert_allclose(seen[0], before[BEIJING], atol=1e-6)
    assert not seen[1].any()


@pytest.mark.parametrize(
    ("kind", "options"),
    [("boxnet", {"epochs": 8, "members": 1, "width": 8}), ("gbm", {"trees": 100, "rows": 40_000})],
)
def test_a_saved_model_foresees_what_comes_from_beyond_the_region(kind, options, tmp_path):
    """Three western towns share their air, which takes eight hours to the last. The rest is noise."""
    towns = Network(Station(f"T{place}", 40 + 0.1 * (place % 2), 112 + place) for place in range(6))
    times = pd.date_range(end=pd.Timestamp(LAST, tz=CHINA_ZONE), periods=24 * 150, freq="h")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 6)), times, towns.ids)
    air = 40 * np.exp(1.2 * noise.rolling(6, min_periods=1).mean())
    air = air.assign(T1=air["T0"], T2=air["T0"], T5=air["T0"].shift(8))
    readings = air.rename_axis("time").reset_index().melt("time", var_name="station", value_name="pm25")
    workspace = Workspace.create(tmp_path / "line", towns, CHINA_ZONE, simulated=True)
    workspace.series.write("import", [Batch("hourly", readings.dropna())])
    examples = load_examples(workspace, 8)
    model, loaded = (create_model(kind, 8, options) for _ in range(2))
    model.fit(examples.until(examples.issues[-600]))
    model.save(tmp_path)
    loaded.load(tmp_path)
    windows = replace(examples, stations=np.array([5])).windows(examples.issues[-590:-8], 8, no_weather)
    assert not {0, 1, 2} & set(examples.panel.regions.neighbours[5])
    assert np.corrcoef(loaded.predict(windows)[:, -1], windows.target()[:, -1])[0, 1] > 0.5


def test_a_member_in_its_own_lane_reads_its_own_surroundings(examples, scales):
    from pm25cli.models.boxnet.network import Boxes, keras

    inputs = predictors(examples.windows(examples.issues[[400, 700]], 24, no_weather), scales).inputs()
    boxes = Boxes(2, 4, 2, 10, surroundings=surroundings_shape(scales))
    shared, apart = (keras.ops.convert_to_numpy(boxes(inputs, lanes=lanes)) for lanes in (1, 2))
    np.testing.assert_allclose(apart, [shared[0, :10], shared[1, 10:]], rtol=1e-4)
