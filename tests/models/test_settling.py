"""Later days after a short history, on a simulated city."""

from dataclasses import replace

import numpy as np
import pytest

from pm25cli.features.ahead import no_weather, observed_weather, simulated_weather
from pm25cli.features.panel import OWN
from pm25cli.models.registry import create_model
from pm25cli.models.scales import Scales
from pm25cli.models.settling import settled
from pm25cli.training.examples import load_examples
from tests.simulated import simulated_workspace

WEEK = 168


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return load_examples(simulated_workspace(tmp_path_factory.mktemp("settling"), stations=3)[0], WEEK)


@pytest.fixture(scope="module")
def scales(examples):
    return Scales.fit(examples)


def week(examples, ahead=no_weather, pm25=None):
    """Each station's window at one issue time, with `pm25` for every hour if given."""
    panel, windows = examples.panel, examples.windows(examples.issues[-300:-299], WEEK, ahead)
    if pm25 is None:
        return windows
    air, seen = panel.air.copy(), panel.first_seen.copy()
    air[..., 0] = seen[:] = np.nan
    panel.known(air)[..., 0] = panel.known(seen)[:] = np.reshape(pm25, (-1, 1))
    return replace(windows, panel=replace(panel, air=air, first_seen=seen))


def from_200(windows, scales):
    """A constant forecast of 200 at a level of 50, settled."""
    level = np.full((len(windows), 1), 50, np.float32)
    return settled(np.full((len(windows), WEEK), 200, np.float32), windows, level, scales)


def test_only_the_days_after_the_first_move_and_only_as_far_as_the_weather_is_in_doubt(examples, scales):
    none, run, observed = (
        from_200(week(examples, ahead, 50), scales)
        for ahead in (no_weather, simulated_weather, observed_weather)
    )
    assert (none[:, :24] == 200).all() and (observed == 200).all()
    np.testing.assert_allclose(none[:, -1], 0.3 * 200 + 0.7 * 50, rtol=1e-4)
    assert (run[:, :48] > 198).all() and (none[:, -1] < run[:, -1]).all() and (run[:, -1] < 160).all()


def test_they_take_the_fortnights_weight_and_its_hour_of_the_day(examples, scales):
    hours = np.array(examples.panel.hours)
    windows = week(examples, pm25=np.where(hours % 24 == 5, 450, 50))
    last_day, peak = from_200(windows, scales)[:, -24:], windows.valid[:, -24:] % 24 == 5
    np.testing.assert_allclose(last_day[~peak], 95, rtol=1e-3)
    np.testing.assert_allclose(last_day[peak], 60 + 0.7 * (50 * 400) ** 0.5, rtol=1e-3)


def test_a_silent_station_takes_its_neighbours_air_and_a_silent_network_the_level(examples, scales):
    heard, silent = (week(examples, pm25=10) for _ in range(2))
    silent.panel.air[:, :, OWN] = silent.panel.first_seen[:, :, OWN] = np.nan
    np.testing.assert_array_equal(from_200(silent, scales), from_200(heard, scales))
    assert (from_200(heard, scales)[:, -1] < 80).all()
    np.testing.assert_allclose(from_200(week(examples, pm25=np.nan), scales)[:, -1], 95, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_after_the_issue_time_moves_them(examples, scales, seed):
    issue = np.random.default_rng(seed).choice(examples.issues)
    whole = examples.windows(np.array([issue]), WEEK, no_weather)
    known = replace(whole, panel=examples.panel.until(issue))
    np.testing.assert_array_equal(from_200(whole, scales), from_200(known, scales))


def test_a_year_of_history_needs_none(tmp_path):
    year = load_examples(simulated_workspace(tmp_path, days=365, stations=1)[0], WEEK)
    assert (from_200(week(year), Scales.fit(year)) == 200).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [("boxnet", {"epochs": 1, "members": 1, "width": 4}), ("gbm", {"trees": 5, "rows": 4000})],
)
def test_a_saved_model_settles(examples, scales, kind, options, tmp_path, brief_epochs):
    model, loaded, windows = create_model(kind, WEEK, options), create_model(kind, WEEK), week(examples)
    model.fit(examples)
    model.save(tmp_path)
    loaded.load(tmp_path)
    model.scales = replace(scales, settling=np.array(0))
    free, held = model.predict(windows), loaded.predict(windows)
    np.testing.assert_allclose(held[:, :24], free[:, :24], rtol=1e-3)
    # What remains of the last days, once the model's own share is taken out, is one day over and over.
    rest = (held - 0.3 * free)[:, -48:]
    np.testing.assert_allclose(rest[:, :24], rest[:, 24:], rtol=2e-3)
    assert not np.allclose(held[:, -24:], free[:, -24:], rtol=0.02)
