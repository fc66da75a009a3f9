"""The intervals that `boxnet` and `gbm` start from, which are most of what a short history has."""

from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm25cli.forecasting.calibration import DAILY_LEVELS, HOURLY_LEVELS, UNTRIED_WIDTH, Calibration
from pm25cli.forecasting.cases import Cases
from pm25cli.training.evaluating import evaluate
from pm25cli.training.fitting import train
from tests.simulated import simulated_workspace

GBM = {"trees": 60, "rows": 24_000, "leaves": 24, "learning_rate": 0.1}


def guessed(lead=100, trust=0, swing=1):
    cases = Cases(*(np.array([value]) for value in (50.0, lead, trust, 400_000, 1.0, 1.0, swing, 1.0)))
    return Calibration.guessed(HOURLY_LEVELS, 50, close=True).quantiles(cases)[0]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 400), st.floats(0, 1), st.floats(0.3, 5))
def test_better_weather_an_earlier_hour_or_calmer_air_never_widens_an_interval(lead, trust, swing):
    low, _, high = guessed(lead, trust, swing)
    for surer in ((lead, (1 + trust) / 2, swing), ((1 + lead) / 2, trust, swing), (lead, trust, swing / 1.2)):
        inner = guessed(*surer)
        assert low - 1e-3 <= inner[0] < 50 < inner[2] <= high + 1e-3


def test_the_swing_counts_only_as_far_as_the_weather_fails_to_explain_it():
    np.testing.assert_allclose(guessed(trust=1, swing=1.6), guessed(trust=1), rtol=1e-5)
    assert np.ptp(guessed(swing=1.6)) > 1.1 * np.ptp(guessed()) > 1.3 * np.ptp(guessed(trust=1))


@pytest.mark.parametrize(("kind", "close"), [("gbm", True), ("mlr", False), ("persistence", False)])
def test_other_models_keep_the_broad_guess(tmp_path, kind, close):
    workspace, _ = simulated_workspace(tmp_path, days=60, stations=2)
    trained = train(workspace, kind, 6, options=GBM if kind == "gbm" else {})
    assert trained.hourly.calibrated and trained.hourly.close is trained.daily.close is close


@pytest.mark.parametrize("since", ["2014-12-01", "2015-01-29"], ids=["three months", "one month"])
def test_beijings_next_season_is_covered_alike_with_weather_and_without(uci, since):
    train(uci, "gbm", 72, "2015-02-28T23:00", options=GBM, since=since)
    for weather in ("observed", "none"):
        scores = evaluate(uci, ["gbm"], 72, "2015-03-01", "2015-05-28", 25, weather).scores
        coverage = scores.query("by == 'overall' and model == 'gbm'")["coverage"].item()
        assert 72 < coverage < 88


@pytest.mark.parametrize("days", [7, 30], ids=["uncalibrated", "calibrated"])
def test_weather_that_explained_little_in_the_trial_narrows_the_intervals_little(days):
    random, one = np.random.default_rng(0), np.ones(5000)
    cases = Cases(50 * one, 100 * one, one, random.integers(24 * days, size=len(one)), one, one, one, one)
    for error in (0.5, 0.8):
        trial, later = 50 * random.lognormal(-(error**2) / 2, error, (2, len(one)))
        low, _, high = Calibration.guessed(HOURLY_LEVELS, 1, True).fitted(cases, trial).quantiles(cases).T
        assert 0.77 < ((low <= later) & (later <= high)).mean() < 0.9


def test_a_short_trial_corrects_the_first_hours_but_hardly_the_later_days():
    """Both err by half as much again as the guess expects."""
    random, one = np.random.default_rng(0), np.ones(20_000)
    lead = np.resize([2.0, 120], len(one))
    cases = Cases(50 * one, lead, 0 * one, random.integers(24 * 45, size=len(one)), one, one, one, one)
    guess = Calibration.guessed(HOURLY_LEVELS, 1, True)
    spread = guess.guess(cases).spread / UNTRIED_WIDTH
    trial = 50 * random.lognormal(-((1.5 * spread) ** 2) / 2, 1.5 * spread)
    low, _, high = guess.fitted(cases, trial).quantiles(cases.rows([0, 1])).T
    early, late = np.log(high / low) / (2 * NormalDist().inv_cdf(0.9) * spread[:2])
    assert 1.25 < early < 1.5 and late < 1.1


def widths_after(years, sighted_error):
    """Days ahead with observed weather and with none, from a trial that erred by 0.9 without any."""
    random, one = np.random.default_rng(0), np.ones(4000)
    trust = np.arange(len(one)) % 2.0
    cases = Cases(50 * one, 100 * one, trust, random.integers(24 * 90, size=len(one)), one, one, one, one)
    trial = 50 * random.lognormal(0, np.where(trust, sighted_error, 0.9))
    fitted = Calibration.guessed(HOURLY_LEVELS, 1, True).fitted(cases, trial, years=years)
    return np.ptp(fitted.quantiles(cases.rows([1, 0])), axis=1)


def test_a_longer_history_narrows_the_intervals_only_with_weather_that_helped_the_trial():
    sighted, blind = widths_after(1, 0.55) / widths_after(0.25, 0.55)
    assert 0.75 < sighted < 0.85 and blind == 1
    assert widths_after(1, 0.9) == pytest.approx(widths_after(0.25, 0.9), rel=0.02)


def test_the_last_hour_of_a_day_errs_by_its_share_of_an_hours_error():
    def width(levels, share):
        cases = Cases(*(np.array([value]) for value in (50.0, 1.0, 0.0, 400_000, share, 1.0, 1.0, 1.0)))
        quantiles = Calibration.guessed(levels, 50, close=True).quantiles(cases)[0]
        return quantiles[levels.index(0.9)] - quantiles[levels.index(0.1)]

    assert 1 < 24 * width(DAILY_LEVELS, 1 / 24) / width(HOURLY_LEVELS, 1) < 1.2
