"""The level that concentrations are measured against, on a simulated city."""

from dataclasses import replace

import numpy as np
import pytest

from pm25cli.features.ahead import no_weather
from pm25cli.features.panel import OWN
from pm25cli.models.boxnet.batches import draw_batches
from pm25cli.models.boxnet.recipe import BoxNetOptions, recipes
from pm25cli.models.predictors import level, predictors
from pm25cli.models.registry import create_model
from pm25cli.models.scales import Scales
from pm25cli.training.examples import load_examples
from tests.simulated import simulated_workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("level"), days=200, stations=3)[0]


@pytest.fixture(scope="module")
def examples(workspace):
    return load_examples(workspace, 24, weather=())


def last_weeks_times(examples, factor):
    """The last window of each station, with PM2.5 multiplied since the first of last month."""
    panel, windows = examples.panel, examples.windows(examples.issues[-30:-29], 24, no_weather)
    air, seen, monthly = panel.air.copy(), panel.first_seen.copy(), panel.monthly.copy()
    air[:, -60 * 24 :, :, 0] *= factor
    seen[:, -60 * 24 :] *= factor
    monthly[:, -1, 0] *= factor
    return replace(windows, panel=replace(panel, air=air, first_seen=seen, monthly=monthly))


def test_it_follows_the_last_weeks_halfway_only_in_a_history_without_weather(workspace, examples):
    gains = []
    for history in (examples, load_examples(workspace, 24)):
        scales = Scales.fit(history)
        usual, halved = (predictors(last_weeks_times(history, factor), scales).level for factor in (1, 0.5))
        gains.append(halved / usual)
    # The year's own mean has moved too, and half of that movement remains.
    assert (gains[1] > 0.85).all()
    np.testing.assert_allclose(gains[0], np.sqrt(0.5 * gains[1]), rtol=0.03)


def test_a_station_without_recent_readings_keeps_the_years_level(examples):
    scales, panel = Scales.fit(examples), examples.panel
    silent = last_weeks_times(examples, np.nan)
    silent.panel.monthly[:, -1] = 0
    assert np.isnan(silent.air([0])).any() and not np.isnan(panel.air[:, -30, OWN, 0]).all()
    np.testing.assert_allclose(
        predictors(silent, scales).level, predictors(silent, replace(scales, recency=np.array(0))).level
    )


@pytest.mark.parametrize("seed", range(3))
def test_nothing_after_the_issue_time_moves_it(examples, seed):
    scales, issue = Scales.fit(examples), np.random.default_rng(seed).choice(examples.issues)
    whole = examples.windows(np.array([issue]), 24, no_weather)
    np.testing.assert_array_equal(
        predictors(whole, scales).level,
        predictors(replace(whole, panel=examples.panel.until(issue)), scales).level,
    )


def test_training_misjudges_the_level_of_the_start_and_the_target_alike(examples, monkeypatch):
    scales, recipe = Scales.fit(examples), replace(recipes(examples, 24, BoxNetOptions())[0], blind=False)
    starts, targets = [], []
    for noise in (0, level.LEVEL_NOISE):
        monkeypatch.setattr(level, "LEVEL_NOISE", noise)
        inputs, wanted = draw_batches(examples, scales, recipe, 24, 1, [0])
        starts.append(inputs[0][2])
        targets.append(wanted[0][0].sum(-1))
    moved = np.log(targets[1] / targets[0])
    assert 0.2 < moved.std() < 0.4
    assert np.median(abs(np.log(starts[1] / starts[0]) - moved)) < 1e-4


@pytest.mark.parametrize(
    ("kind", "options"),
    [("boxnet", {"epochs": 6, "members": 1, "width": 8}), ("gbm", {"trees": 60, "learning_rate": 0.1})],
)
def test_a_saved_model_follows_a_season_cleaner_than_any_that_it_saw(examples, kind, options, tmp_path):
    model, loaded = (create_model(kind, 24, options) for _ in range(2))
    model.fit(examples)
    model.save(tmp_path)
    loaded.load(tmp_path)
    usual, clean = (loaded.predict(last_weeks_times(examples, factor))[:, -1] for factor in (1, 0.3))
    assert (clean < 0.41 * usual).all()
