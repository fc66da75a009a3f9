"""What `boxnet` and `gbm` are told, on a simulated city with enough history for seasonal normals."""

from dataclasses import replace

import numpy as np
import pytest

from pm25cli.domain.stations import Network
from pm25cli.features.ahead import no_weather, observed_weather, trusted
from pm25cli.models.predictors import HISTORY, predictors
from pm25cli.models.predictors.air import rhythm
from pm25cli.models.predictors.dust import dust_share
from pm25cli.models.predictors.level import misjudgements
from pm25cli.models.predictors.region import pattern
from pm25cli.models.predictors.weather import hourly_weather, recent_anomalies
from pm25cli.models.scales import Scales
from pm25cli.training.examples import load_examples
from tests.simulated import simulated_workspace


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return load_examples(simulated_workspace(tmp_path_factory.mktemp("year"), days=420, stations=3)[0], 24)


@pytest.fixture(scope="module")
def scales(examples):
    return Scales.fit(examples)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_after_the_issue_time_reaches_them(examples, scales, seed):
    issue = np.random.default_rng(seed).choice(examples.issues)
    whole = examples.windows(np.array([issue]), 24, no_weather)
    cut = replace(whole, panel=examples.panel.until(issue))
    for seen, known in zip(predictors(whole, scales), predictors(cut, scales), strict=True):
        np.testing.assert_array_equal(seen, known)


def test_anomalies_are_free_of_the_season_and_the_hour(examples, scales):
    issues = examples.issues[100::5]
    now = recent_anomalies(examples.windows(issues, 1, no_weather), scales)[0][::3]
    temperature = now[:, examples.panel.weather_names.index("temperature")]
    assert (abs(np.nanmean(now, 0)) < 0.15).all() and 0.7 < temperature.std() < 1.3
    for period in (24, 8766):
        assert abs(np.mean(temperature * np.exp(2j * np.pi * issues / period))) < 0.1


def test_without_a_year_of_weather_there_are_no_anomalies(examples):
    short = examples.until(examples.first + 24 * 200)
    assert recent_anomalies(short.windows(short.issues[-5:], 1, no_weather), Scales.fit(short)) == []


def test_with_a_year_of_weather_training_leaves_the_level_alone(examples, scales):
    random, short = np.random.default_rng(0), Scales.fit(examples.until(examples.first + 24 * 200))
    assert misjudgements(random, 9, scales) == 1
    assert np.ptp(misjudgements(random, 9, short)) > 0.3


def test_a_new_station_takes_its_neighbours_normals(examples, scales):
    first, *others = examples.panel.network
    panel = replace(examples.panel, network=Network([replace(first, id="NEW"), *others]))
    known, grown = scales.tables(examples.panel), scales.tables(panel)
    assert grown.rows.tolist() == [-1, 1, 2]
    np.testing.assert_allclose(grown.weather_normals[0], known.weather_normals[1:].mean(0), atol=1e-5)


def test_a_runs_details_fade_with_trust_and_its_levels_do_not(examples, scales):
    def doubted(windows):
        return trusted(observed_weather(windows).values, 0.5)

    (level, detail, *_), (doubted_level, doubted_detail, *_) = (
        hourly_weather(examples.windows(examples.issues[500:505], 24, ahead), scales)[0]
        for ahead in (observed_weather, doubted)
    )
    np.testing.assert_array_equal(doubted_level, level)
    np.testing.assert_allclose(doubted_detail[:, 1:], detail[:, 1:] / 4, rtol=1e-5)


def test_a_daily_peak_is_expected_at_the_same_hour_of_each_day_ahead(examples):
    windows = examples.windows(examples.issues[-1:], 48, no_weather)
    history = np.ones((len(windows), HISTORY, 2, 1), np.float32)
    history[:, 5::24] = 4
    usual = rhythm(windows, history, np.ones(len(windows), np.float32))[0][0]
    assert np.flatnonzero(usual[0, :, 0] > 0).tolist() == [19, 43]


def test_a_slope_points_to_the_dirtier_side_whatever_each_stations_level(examples, scales):
    windows = examples.windows(examples.issues[-1:], 1, no_weather)[:1]
    regions, levels = examples.panel.regions, scales.levels
    members = regions.members[0][regions.members[0] >= 0]

    def slopes(north):
        air = np.full((1, regions.members.shape[1], 2, levels.shape[1]), np.nan, np.float32)
        latitudes = regions.positions[members, 0]
        air[0, : len(members)] = (
            levels[members] * np.where(latitudes == latitudes.max(), north, 1)[:, None]
        )[:, None]
        return pattern(windows, scales, air[:, 0, :, None], air[:, 1:], levels[:1, 0])[0].reshape(-1, 2)

    np.testing.assert_allclose(slopes(1), 0, atol=1e-5)
    assert (slopes(2)[:, 1] > 0.5).all() and (slopes(0.5)[:, 1] < -0.5).all()


@pytest.mark.parametrize(
    ("here", "region", "usual_pm10", "share"),
    [
        ((300, 350), (300, 350), 80, 0),
        ((199, 799), (50, 60), 80, 0.6),
        ((199, np.nan), (199, 799), 80, 0.6),
        ((100, 5000), (100, 5000), 80, 0.9),
        ((199, 799), (199, 799), 300, 0),
        ((199, np.nan), (199, np.nan), 80, 0),
    ],
    ids=["haze", "storm", "storm seen nearby", "gale", "a dusty place", "no PM10"],
)
def test_dust_is_the_part_of_a_reading_that_unusual_coarse_particles_explain(here, region, usual_pm10, share):
    history, levels = (
        np.tile(np.array([here, region], np.float32), (1, 3, 1, 1)),
        np.array([[40, usual_pm10]]),
    )
    assert dust_share(history, levels, ("pm25", "pm10")) == pytest.approx([share])
