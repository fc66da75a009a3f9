"""What is particular to the papers' models. test_contract.py has what all models share."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.svm import SVR

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.presets import PRESETS
from pm25cli.features.ahead import no_weather, observed_weather
from pm25cli.features.panel import OWN
from pm25cli.models.papers import correlation, inputs
from pm25cli.models.papers.cr_lstm import chain_starts
from pm25cli.models.papers.grid import EMPTY, lay_out
from pm25cli.models.papers.regression import fit_tube
from pm25cli.models.papers.tabular import period_means
from pm25cli.models.registry import create_model
from pm25cli.training.examples import load_examples, split
from tests.models.paper_options import QUICK_OPTIONS
from tests.simulated import simulated_workspace

BRIEF = {"epochs": 1, "steps": 3}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("papers") / "city", days=45, stations=5)[0]


@pytest.fixture(scope="module")
def examples(workspace):
    return load_examples(workspace, 24)


def test_the_grid_keeps_north_on_top_and_west_on_the_left():
    positions = np.array([[40, 117], [41, 116], [40, 116], [41, 117], [39, 116], [39, 117]])
    assert lay_out(positions).tolist() == [[1, 3], [2, 0], [4, 5]]
    assert lay_out(np.array([[0, -179.5], [0, 179.5]])).tolist() == [[1, 0]]
    assert sorted(lay_out(PRESETS["beijing"].positions).shape) == [3, 4]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(30, 33), st.integers(110, 113)), min_size=1, max_size=40))
def test_every_station_gets_one_cell_of_a_grid_with_no_row_to_spare(positions):
    grid = lay_out(np.array(positions, float))
    assert sorted(grid[grid != EMPTY]) == list(range(len(positions)))
    assert grid.size - len(positions) < min(grid.shape)


@pytest.mark.parametrize("lag", [3, 12])
def test_the_suggested_lag_is_where_the_autocorrelation_is_0_6(lag):
    noise = np.random.default_rng(0).normal(size=(2, 40_000))
    pm25 = lfilter([1], [1, -(0.6 ** (1 / lag))], noise)
    pm25[:, ::11] = np.nan
    assert correlation.suggested_lag(pm25) == lag


def test_the_last_unit_is_one_period_unless_it_is_the_only_one():
    assert chain_starts(24, 12).tolist() == list(range(13))
    assert chain_starts(24, 4).tolist() == list(range(21))
    assert chain_starts(24, 24).tolist() == list(range(24))
    assert chain_starts(7, 3).tolist() == list(range(7))


def test_a_period_with_too_few_hours_has_no_mean():
    hourly = np.array([[1, 2, 4, 6, np.nan], [np.nan, 2, 4, np.nan, np.nan]])
    np.testing.assert_array_equal(period_means(hourly, np.array([0, 1])), [[1, 4], [np.nan, np.nan]])


def test_the_tube_is_fitted_as_libsvm_fits_it_and_gaps_count_for_nothing():
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 3)) / 4
    target = (rows @ [2, -1, 0.5] + 0.3 * random.exponential(size=400)).astype(np.float32)
    gappy = np.where(np.arange(400) % 5, target, np.nan)
    weights = fit_tube(np.column_stack([rows, np.ones(400)]), np.column_stack([target, gappy]), 1, 0.1)
    for found, known in zip(weights.T, [slice(None), ~np.isnan(gappy)], strict=True):
        exact = SVR(kernel="linear", C=1, epsilon=0.1).fit(rows[known], target[known])
        np.testing.assert_allclose(found, [*exact.coef_[0], *exact.intercept_], atol=0.02)


def test_each_station_reads_only_the_inputs_that_were_significant_for_it(examples):
    panel, air = examples.panel, examples.panel.air.copy()
    no2 = panel.pollutants.index("no2")
    air[1, :, OWN, no2] = np.random.default_rng(0).uniform(10, 60, air.shape[1])
    examples = replace(examples, panel=replace(panel, air=air))
    model = create_model("mlr", 1, {"inputs": "significant", "lag": 1})
    model.fit(examples)
    before = model.predict(examples.windows(examples.issues[100:101], 1, no_weather))
    air[..., no2] *= 3
    after = model.predict(examples.windows(examples.issues[100:101], 1, no_weather))
    assert (before != after).ravel().tolist() == [True, False, True, True, True]


def test_the_daily_weather_is_the_day_ahead_or_else_the_day_past(examples):
    issue, temperature = examples.issues[200:201], inputs.series(examples.panel, "temperature")[0]
    step = issue[0] + 1 - examples.panel.hours.start
    ahead, past = (
        inputs.auxiliary(examples.windows(issue, 24, weather), ["temperature"])[0, :2]
        for weather in (observed_weather, no_weather)
    )
    assert ahead == pytest.approx([temperature[step : step + 24].mean(), 1], abs=1e-4)
    assert past == pytest.approx([temperature[step - 24 : step].mean(), 0], abs=1e-4)


def test_cr_lstm_serves_a_ragged_grid_and_horizon_with_pm25_alone(workspace):
    examples = load_examples(workspace, 5, weather=(), pollutants=["pm25"])
    model = create_model("cr-lstm", 5, QUICK_OPTIONS["cr-lstm"] | BRIEF | {"lag": 3})
    model.fit(examples)
    pm25 = model.predict(examples.windows(examples.issues[50:52], 5, no_weather))
    assert (model.fitted["grid"] == EMPTY).sum() == 1 and pm25.shape == (10, 5)
    assert (pm25[:, 3] == pm25[:, 4]).all() and (pm25[:, 2] != pm25[:, 3]).all()
    assert model.notes() == ["Hours 4 to 5 repeat one value: the mean of that period."]


def test_cr_lstm_refuses_a_national_network_with_an_estimate(examples):
    model = create_model("cr-lstm", 192)
    model.check_size(replace(examples, stations=np.arange(35)))
    with pytest.raises(Pm25Error, match=r"1,600 stations .* GB.* ts-lstme"):
        model.check_size(replace(examples, stations=np.arange(1600)))


def test_a_seed_repeats_and_validation_settles_the_epochs(examples):
    # Steps this large make later epochs no better than the first few.
    options = QUICK_OPTIONS["bpnn"] | {"epochs": 40, "steps": 4, "patience": 1, "learning_rate": 0.3}
    fitted, validation = split(examples, 24)
    trial = create_model("bpnn", 24, options | {"drop_factor": 1})
    trial.fit(fitted, validation)
    again = create_model("bpnn", 24, options | {"drop_factor": 1})
    again.fit(fitted, validation)
    windows = examples.windows(examples.issues[-50:], 24, no_weather)
    assert trial.options.epochs < 20
    np.testing.assert_array_equal(trial.predict(windows), again.predict(windows))


def test_cnn_lstm_fits_one_station_at_a_horizon_of_one_hour(examples):
    alone, model = (
        replace(examples, stations=examples.stations[:1]),
        create_model("cnn-lstm", 1, QUICK_OPTIONS["cnn-lstm"]),
    )
    model.fit(alone)
    windows = alone.windows(alone.issues, 1, no_weather)
    assert np.nanmean((model.predict(windows) - windows.measured()) ** 2) < 0.25 * np.nanvar(
        windows.measured()
    )


def test_a_suggested_lag_grows_to_keep_a_long_chain_short():
    noise = np.random.default_rng(0).normal(size=(2, 500))
    assert [create_model("ts-lstme", horizon)._suggested_lag(noise) for horizon in (12, 192)] == [1, 12]
