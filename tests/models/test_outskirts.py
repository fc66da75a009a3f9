"""What the airshed of a dense network tells a model, in a simulated city."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station, cartesian_km
from pm25cli.features.ahead import no_weather
from pm25cli.features.airsheds import AIRSHED_KM, find_airsheds
from pm25cli.features.regions import OWN
from pm25cli.models.predictors import HISTORY
from pm25cli.models.predictors.level import current_levels
from pm25cli.models.predictors.outskirts import outskirts
from pm25cli.models.registry import create_model
from pm25cli.models.scales import Scales
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from tests.simulated import LAST, simulated_workspace

DOWNTOWN = [Station(f"D{place}", 40 + 0.02 * (place // 4), 116 + 0.02 * (place % 4)) for place in range(16)]
COUNTRY = {"North": (40.6, 116), "East": (40, 116.8), "South": (39.4, 116), "West": (40, 115.2)}
CITY = Network([*DOWNTOWN, *(Station(name, *place) for name, place in COUNTRY.items())])
EXCESS, SIDES = 0, 4


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("city"), days=30, stations=CITY)[0]


@pytest.fixture(scope="module")
def examples(workspace):
    return load_examples(workspace, 24)


@pytest.fixture(scope="module")
def scales(examples):
    return Scales.fit(examples)


def seen(examples, scales, issue=None, silence=None):
    windows = examples.windows(np.array([issue or examples.issues[-1]]), 24, no_weather)
    windows = replace(windows, silence=silence)
    history = windows.air(np.arange(HISTORY))
    return outskirts(windows, scales, history, current_levels(windows, scales, history))


def altered(examples, change):
    """Once `change` has altered the (station, hour, pollutant) readings."""
    air = examples.panel.air.copy()
    change(air[:, :, OWN])
    examples.panel.regions.add_means(air, including_itself=False)
    return replace(examples, panel=replace(examples.panel, air=air, first_seen=air[..., 0]))


def test_only_more_stations_than_a_region_holds_make_an_airshed():
    for sparse in (PRESETS["beijing"].positions, PRESETS["bth"].positions, CITY.positions[:13]):
        assert not find_airsheds(sparse, 12).size
    assert len(find_airsheds(CITY.positions[:14], 12)) == 1
    assert not find_airsheds(CITY.positions, 19).size


@pytest.mark.parametrize("seed", range(5))
def test_each_city_has_one_around_its_downtown_whatever_the_order_of_the_list(seed):
    random = np.random.default_rng(seed)
    cities = np.array([(random.uniform(-50, 50), 180), (random.uniform(-50, 50), random.uniform(-90, 90))])
    positions = np.vstack([*(CITY.positions - (40, 116) + city for city in cities), (70, 0)])
    positions[:, 1] = (positions[:, 1] + 180) % 360 - 180
    middles = cartesian_km(find_airsheds(random.permutation(positions), 12))
    assert len(middles) == 2
    assert np.linalg.norm(middles[:, None] - cartesian_km(cities), axis=-1).min(0).max() < AIRSHED_KM / 10


@pytest.mark.parametrize(
    ("name", "sides"), [("North", {0}), ("East", {1, 2}), ("South", {3}), ("West", {4, 5})]
)
def test_a_plume_beyond_the_region_shows_on_its_side(examples, scales, name, sides):
    def plume(air, times=4):
        air[:] = scales.levels[:, None]
        air[CITY.ids.index(name), -2:, 0] *= times

    calm = seen(altered(examples, lambda air: plume(air, 1)), scales)
    columns = seen(altered(examples, plume), scales)
    assert CITY.ids.index(name) not in examples.panel.regions.neighbours[5]
    np.testing.assert_allclose(calm[SIDES], 0, atol=1e-4)
    assert columns[SIDES][5].argmax() in sides and columns[SIDES][5].max() > 1
    rise = (columns[EXCESS] - calm[EXCESS])[5]
    assert rise[0] > 0.2 and abs(rise[1:]).max() < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_only_what_was_known_at_the_issue_time_counts(workspace, examples, scales, seed):
    issue = int(np.random.default_rng(seed).choice(examples.issues[HISTORY:]))
    then = load_examples(workspace, 24, workspace.clock.label(issue))
    later, then = (np.column_stack(seen(known, scales, issue)) for known in (examples, then))
    assert np.nanstd(later) > 0.05
    np.testing.assert_allclose(later, then, atol=1e-4)


def test_a_spike_counts_in_its_own_hour_when_nobody_could_know_it_for_one(examples, scales):
    def spike(air):
        air[-1, -2, 0] = 900

    spiked = altered(examples, spike)
    screened = replace(spiked.panel, air=spiked.panel.air.copy())
    screened.air[-1, -2, OWN, 0] = np.nan
    np.testing.assert_array_equal(
        seen(replace(spiked, panel=screened), scales)[SIDES], seen(spiked, scales)[SIDES]
    )


def test_training_hides_the_airshed_as_an_outage_would(examples, scales):
    def outage(air):
        air[:, -6:] = np.nan

    hidden = np.column_stack(seen(examples, scales, silence=np.full((len(CITY), 2), 5)))
    assert np.isnan(hidden).any() and not np.isnan(hidden).all()
    lost = np.column_stack(seen(altered(examples, outage), scales, examples.issues[-1]))
    np.testing.assert_allclose(hidden, lost, atol=1e-5)


def test_a_station_opened_later_sees_the_airshed_that_it_lies_in(workspace, examples, scales, tmp_path):
    opened = [Station("Hills", 40.4, 116.4), Station("Shanghai", 31.2, 121.5)]
    grown = Workspace.create(tmp_path, Network([*opened, *CITY]), CHINA_ZONE, simulated=True)
    grown.series.write("import", [Batch("hourly", workspace.series.read("hourly")["import"])])
    hills, shanghai, *old = seen(replace(load_examples(grown, 24), stations=np.arange(22)), scales)[SIDES]
    assert np.isnan(shanghai).all()
    assert np.corrcoef(hills, old[0])[0, 1] > 0.999
    assert np.corrcoef(old[0], seen(examples, scales)[SIDES][0])[0, 1] > 0.9


def test_a_network_that_has_moved_away_sees_none(workspace, scales, tmp_path):
    moved = Network(replace(station, latitude=station.latitude - 10) for station in CITY)
    corrected = Workspace.create(tmp_path, moved, CHINA_ZONE, simulated=True)
    corrected.series.write("import", [Batch("hourly", workspace.series.read("hourly")["import"])])
    assert np.isnan(np.column_stack(seen(load_examples(corrected, 24), scales))).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [("boxnet", {"epochs": 10, "members": 1, "width": 16}), ("gbm", {"trees": 100, "rows": 40_000})],
)
def test_a_saved_model_foresees_what_comes_from_the_outskirts(kind, options, tmp_path):
    """The southern station's air takes eight hours to downtown. The rest is noise."""
    times = pd.date_range(end=pd.Timestamp(LAST, tz=CHINA_ZONE), periods=24 * 120, freq="h")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 4)), times, list(COUNTRY))
    air = 40 * np.exp(1.2 * noise.rolling(6, min_periods=1).mean())
    air = air.assign(**{station.id: air["South"].shift(8) for station in DOWNTOWN})
    readings = air.rename_axis("time").reset_index().melt("time", var_name="station", value_name="pm25")
    workspace = Workspace.create(tmp_path / "city", CITY, CHINA_ZONE, simulated=True)
    workspace.series.write("import", [Batch("hourly", readings.dropna())])
    examples = load_examples(workspace, 8)
    model, loaded = (create_model(kind, 8, options) for _ in range(2))
    model.fit(examples.until(examples.issues[-600]))
    model.save(tmp_path)
    loaded.load(tmp_path)
    windows = replace(examples, stations=np.array([5])).windows(examples.issues[-590:-8], 8, no_weather)
    assert CITY.ids.index("South") not in examples.panel.regions.neighbours[5]
    assert np.corrcoef(loaded.predict(windows)[:, -1], windows.target()[:, -1])[0, 1] > 0.5
