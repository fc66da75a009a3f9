import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import lognorm

from pm25cli.forecasting.calibration import DAILY_LEVELS, HOURLY_LEVELS, Calibration
from pm25cli.forecasting.cases import Cases
from pm25cli.forecasting.chances import chance_above


def cases_and_truth(days, seed, count=20_000):
    """Errors that grow with lead, and double without weather."""
    random, one = np.random.default_rng(seed), np.ones(count)
    lead, trust = random.integers(1, 169, count).astype(float), random.choice([0.0, 1.0], count)
    pm25 = random.lognormal(4, 0.5, count)
    truth = pm25 * random.lognormal(0, (0.1 + 0.25 * (1 - np.exp(-lead / 20))) * (2 - trust))
    return Cases(pm25, lead, trust, random.integers(0, 24 * days, count), one, one, one, one), truth


@pytest.fixture(scope="module")
def calibration():
    return Calibration.guessed(HOURLY_LEVELS, 60).fitted(*cases_and_truth(365, 0))


def test_intervals_cover_four_fifths_at_every_lead_and_with_any_weather(calibration):
    cases, truth = cases_and_truth(365, 1)
    low, _, high = calibration.quantiles(cases).T
    for rows in (cases.lead <= 6, cases.lead > 144, cases.trust == 0, cases.trust == 1):
        assert ((low <= truth) & (truth <= high))[rows].mean() == pytest.approx(0.8, abs=0.05)


def test_a_few_days_of_errors_leave_the_intervals_wide_and_marked(calibration):
    cases, truth = cases_and_truth(5, 0)
    short = Calibration.guessed(HOURLY_LEVELS, 60).fitted(cases, truth)
    assert calibration.calibrated and not short.calibrated
    assert (
        np.ptp(short.quantiles(cases), axis=1).mean()
        > 1.3 * np.ptp(calibration.quantiles(cases), axis=1).mean()
    )


def test_a_bias_seen_in_one_season_does_not_push_the_mean_out_of_its_interval():
    cases, truth = cases_and_truth(90, 0)
    low, _, high = Calibration.guessed(HOURLY_LEVELS, 60).fitted(cases, 3 * truth).quantiles(cases).T
    assert ((low < cases.pm25) & (cases.pm25 < high)).all()


@pytest.mark.parametrize("learns", [True, False])
def test_a_trial_that_exaggerated_in_one_season_flattens_only_a_baselines_quantiles(learns):
    cases, truth = cases_and_truth(90, 0)
    exaggerated = cases._replace(pm25=cases.pm25**2 / 55)
    medians = Calibration.guessed(HOURLY_LEVELS, 60).fitted(exaggerated, truth, learns).quantiles(cases)[:, 1]
    slope = np.polyfit(np.log(cases.pm25), np.log(medians), 1)[0]
    assert slope == pytest.approx(1 if learns else 0.5, abs=0.15)


@pytest.mark.parametrize(("levels", "far_error"), [(HOURLY_LEVELS, 0.75), (DAILY_LEVELS, 0.65)])
def test_a_fortnight_of_ordinary_errors_gives_intervals_that_are_not_too_wide(levels, far_error):
    cases, _ = cases_and_truth(15, 0)
    error = far_error * (1 - 0.7 * np.exp(-cases.lead / 12))
    truth = cases.pm25 * np.random.default_rng(1).lognormal(-(error**2) / 2, error)
    quantiles = Calibration.guessed(levels, 1).fitted(cases, truth).quantiles(cases)
    low, high = (quantiles[:, levels.index(level)] for level in (0.1, 0.9))
    assert ((low <= truth) & (truth <= high)).mean() == pytest.approx(0.8, abs=0.025)


@pytest.mark.parametrize("swing", [0.5, 1.6])
def test_intervals_from_one_season_still_cover_a_calmer_or_a_wilder_one(swing):
    fitted = Calibration.guessed(HOURLY_LEVELS, 60).fitted(*cases_and_truth(90, 0), learns=False)
    cases, truth = cases_and_truth(90, 1)
    truth = cases.pm25 * (truth / cases.pm25) ** swing**0.7
    low, _, high = fitted.quantiles(cases._replace(swing=swing * cases.swing)).T
    assert ((low <= truth) & (truth <= high)).mean() == pytest.approx(0.8, abs=0.04)


def test_a_whole_year_of_errors_leaves_the_swing_no_say(calibration):
    cases, _ = cases_and_truth(365, 1, 100)
    wilder = cases._replace(swing=2 * cases.swing)
    np.testing.assert_array_equal(calibration.quantiles(wilder), calibration.quantiles(cases))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.floats(0, 5000), st.integers(1, 450), *[st.floats(0, 1)] * 3, st.floats(0.3, 5))
def test_quantiles_never_cross_or_go_negative(calibration, pm25, lead, trust, share, silence, swing):
    cases = Cases(*(np.array([value]) for value in (pm25, lead, trust, 400_000, share, 1.0, swing, swing)))
    for fitted in (calibration, Calibration.guessed(HOURLY_LEVELS, 60)):
        low, middle, high = fitted.quantiles(cases, silence)[0]
        assert 0 <= low <= middle <= high < np.inf


def test_chances_match_the_distribution_that_the_quantiles_came_from():
    truth, thresholds = lognorm(0.5, scale=60), np.array([10, 45, 60, 115, 250])
    quantiles = np.tile(truth.ppf(DAILY_LEVELS), (len(thresholds), 1))
    chances = chance_above(quantiles, list(DAILY_LEVELS), 0, thresholds)
    assert chances == pytest.approx(truth.sf(thresholds), abs=0.001)
