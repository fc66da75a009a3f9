"""The correction by the last fortnight's hindcasts, on a simulated city."""

from dataclasses import replace

import numpy as np
import pytest

from pm25cli.features.ahead import no_weather, observed_weather, simulated_weather
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import OWN, load_panel
from pm25cli.features.windows import Future, Windows
from pm25cli.models.hindcast import Hindcasting
from pm25cli.models.registry import create_model
from pm25cli.models.scales import Scales
from pm25cli.training.examples import load_examples, split
from tests.simulated import simulated_workspace

WEEK = 168


class Fifty(Hindcasting):
    """Forecasts 50 whatever it is given."""

    windows_seen = 0
    save = load = None

    def fit(self, examples, validation=None):
        self.adopt(Scales.fit(examples))

    def uncorrected(self, windows):
        self.windows_seen += len(windows)
        return np.full((len(windows), windows.horizon), 50, np.float32)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("hindcast"), stations=3)[0]


@pytest.fixture(scope="module")
def examples(workspace):
    return load_examples(workspace, WEEK)


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    return load_examples(simulated_workspace(tmp_path_factory.mktemp("years"), 3 * 365, 1)[0], WEEK)


def fifty(examples, horizon=WEEK):
    model = Fifty(horizon, None)
    model.fit(examples)
    return model


def reading(examples, pm25, ahead=observed_weather, horizon=WEEK):
    """Each station's window at one issue time, with `pm25` for every (station, hour)."""
    panel = replace(examples.panel, air=examples.panel.air.copy())
    panel.air[:, :, OWN, 0] = pm25
    windows = examples.windows(examples.issues[-400:-399], horizon, ahead)
    return replace(windows, panel=replace(panel, first_seen=panel.air[..., 0]))


@pytest.mark.parametrize("horizon", [36, WEEK, 360])
def test_each_station_moves_towards_its_own_readings_by_a_bounded_share(examples, horizon):
    pm25 = fifty(examples, horizon).predict(reading(examples, [[80], [50], [5]], horizon=horizon))
    np.testing.assert_allclose(pm25[:, -1], 50 * np.array([1.6, 1, 0.5]) ** 0.65, rtol=0.01)
    np.testing.assert_allclose(pm25[:, 0], 50, rtol=0.06)


def test_it_counts_as_far_as_the_weather_is_trusted(examples):
    none, run, observed = (
        fifty(examples).predict(reading(examples, 80, ahead))[:, -1]
        for ahead in (no_weather, simulated_weather, observed_weather)
    )
    assert (none == 50).all() and (run > 55).all() and (run < observed - 5).all()


def test_hours_without_readings_or_weather_say_nothing(examples):
    hours = np.array(examples.panel.hours)
    whole, sparse, silent = (
        fifty(examples).predict(reading(examples, pm25))[:, -1]
        for pm25 in (80, np.where(hours % 24 == 5, 80, np.nan), np.nan)
    )
    assert (silent == 50).all() and (sparse > 50).all() and (sparse < whole - 10).all()
    windows = reading(examples, 80)
    panel = replace(windows.panel, weather=windows.panel.weather.copy())
    panel.weather[:, hours <= windows.issues[0]] = np.nan
    assert (fifty(examples).predict(replace(windows, panel=panel)) == 50).all()


def test_a_backtest_makes_each_hindcast_once(examples):
    model, day = fifty(examples), examples.issues[-600] // 24 * 24
    for hour in range(day, day + 24):
        model.predict(examples.windows(np.array([hour]), WEEK, observed_weather))
    assert model.windows_seen == 3 * (24 + 2)


def test_the_correction_weakens_as_the_history_grows(years):
    short, one, two = (
        fifty(years.until(years.issues[24 * days])).predict(reading(years, 80))[0, -1]
        for days in (200, 400, 730)
    )
    assert short > one > two > 55


def test_a_large_network_hindcasts_only_short_of_a_year(years, monkeypatch):
    monkeypatch.setattr("pm25cli.models.scales.HINDCAST_STATIONS", 0)
    short, year = (Scales.fit(years.until(years.issues[24 * days])).hindcast for days in (200, 400))
    assert short > year == 0


def test_a_trial_hindcasts_as_its_final_model_does(years):
    for examples in (years.until(years.issues[24 * 450]), years):
        trial, final = Scales.fit(*split(examples, WEEK)), Scales.fit(examples)
        assert trial.hindcast == final.hindcast


def test_three_years_of_history_or_none_of_weather_need_none(workspace, years):
    for examples in (years, load_examples(workspace, WEEK, weather=())):
        model = fifty(examples)
        assert (model.predict(reading(examples, 80)) == 50).all()
        assert model.windows_seen == len(examples.stations)


@pytest.mark.parametrize(
    ("kind", "horizon", "options"),
    [
        ("boxnet", WEEK, {"epochs": 1, "members": 1, "width": 4}),
        ("gbm", 24, {"trees": 20, "rows": 4000}),
        ("gbm", 100, {"trees": 20, "rows": 4000}),
    ],
)
def test_a_saved_model_corrects_a_live_forecast_as_it_does_a_backtest(
    workspace, examples, kind, horizon, options, tmp_path, brief_epochs
):
    """A live forecast loads only the model's history, and nothing after the issue time."""
    model, loaded = create_model(kind, horizon, options), create_model(kind, horizon)
    model.fit(examples.until(examples.issues[700]))
    model.save(tmp_path)
    loaded.load(tmp_path)
    for issue in examples.issues[-400] // 24 * 24 + np.array([0, 23]):
        past = examples.windows(np.array([issue]), horizon, observed_weather)
        known = load_panel(FeatureStore(workspace), range(issue - loaded.history, issue + 1), sealed=True)
        live = Windows(known, past.issues, past.stations, horizon, lambda w, past=past: Future(*past.future))
        np.testing.assert_allclose(loaded.predict(live), model.predict(past), rtol=1e-4)
        assert not np.allclose(loaded.predict(live), loaded.uncorrected(live), rtol=0.005)
