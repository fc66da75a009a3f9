import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import LIVE_WEATHER
from pm25cli.features.runs import load_runs

DAYS = 12
HOURS = 24 * (DAYS + 2)


def store_runs(town, source="import", **series):
    """One a day, each for two days, cut from hourly series."""
    steps = (24 * np.arange(DAYS + 1)[:, None] + np.arange(48)).ravel()
    times = {"issue_time": town.times(24 * np.arange(DAYS + 1).repeat(48)), "valid_time": town.times(steps)}
    columns = {name: np.broadcast_to(values, HOURS)[steps] for name, values in series.items()}
    town.workspace.runs.write(source, pd.DataFrame({"station": "a"} | times | columns))


def ahead(town, name, step=24 * DAYS, stop=HOURS):
    panel = town.panel(stop, first=step - 5)
    runs = load_runs(town.workspace.runs, panel, np.array([town.zero + step]), 3)
    return town.window(panel, step, ahead=runs).future.values[0, :, 0, panel.weather_names.index(name)]


def test_past_days_are_corrected_by_their_overlap_with_the_reanalysis(town):
    town.write("a", source="era5", temperature=[10] * 240, boundary_layer_height=[500] * 240)
    town.write("a", source=LIVE_WEATHER, temperature=[13] * 360, boundary_layer_height=[1000] * 360)
    panel = town.panel(360, first=350)
    assert panel.weather_names == ("temperature", "boundary_layer_height")
    np.testing.assert_allclose(panel.weather[0, :, 0], [[10, 500]] * 10, rtol=0.06)


@pytest.mark.parametrize("source", ["import", LIVE_WEATHER])
def test_runs_without_past_days_are_corrected_by_their_own_first_days(town, source):
    town.write("a", temperature=[10] * HOURS, pressure=[850] * HOURS, precipitation=[0] * HOURS)
    store_runs(town, source, temperature=13, pressure=1015, precipitation=2)
    assert ahead(town, "temperature") == pytest.approx([10] * 3, abs=0.2)
    assert ahead(town, "pressure") == pytest.approx([850] * 3)
    assert ahead(town, "precipitation") == pytest.approx([2] * 3)


def test_each_source_has_a_shift_of_its_own(town):
    town.write("a", temperature=[10] * HOURS)
    store_runs(town, "warm", temperature=20)
    store_runs(town, "cold", temperature=5)
    shifts = town.panel(HOURS).shifts
    assert shifts["warm"]["temperature"].amounts[0, -1] == pytest.approx(-10, rel=0.05)
    assert shifts["cold"]["temperature"].amounts[0, -1] == pytest.approx(5, rel=0.05)


def test_too_strong_a_wind_keeps_its_direction_and_agrees_with_its_speed(town):
    east, north = np.random.default_rng(0).normal([1, -2], 2, (HOURS, 2)).T
    town.write("a", wind_u=east, wind_v=north)
    store_runs(town, wind_u=1.5 * east, wind_v=1.5 * north)
    later = slice(24 * DAYS + 1, 24 * DAYS + 4)
    for name, true in (("wind_u", east), ("wind_v", north), ("wind_speed", np.hypot(east, north))):
        assert ahead(town, name) == pytest.approx(true[later], rel=0.03)


def test_a_shift_knows_nothing_of_the_hours_after_its_run(town):
    town.write("a", temperature=[10] * 120 + [30] * (HOURS - 120))
    store_runs(town, temperature=13)
    assert ahead(town, "temperature", 120) == pytest.approx([10] * 3, abs=0.4)
    np.testing.assert_array_equal(ahead(town, "temperature", 120), ahead(town, "temperature", 120, stop=121))


def test_runs_from_before_the_first_past_days_are_corrected_too(town):
    town.write("a", temperature=[10] * HOURS)
    town.write("a", LIVE_WEATHER, first=HOURS - 5, temperature=[13] * 5)
    store_runs(town, LIVE_WEATHER, temperature=13)
    assert ahead(town, "temperature") == pytest.approx([10] * 3, abs=0.2)


def test_a_damaged_old_run_is_named_and_the_rest_still_correct(town, caplog):
    town.write("a", temperature=[10] * HOURS)
    for day in range(DAYS + 1):
        run = {"issue_time": town.times([24 * day])[0], "valid_time": town.times(24 * day + np.arange(30))}
        town.workspace.runs.write("import", pd.DataFrame(run).assign(station="a", temperature=13))
    oldest = min(town.workspace.runs.root.rglob("*.parquet"))
    oldest.write_bytes(b"cut")
    assert ahead(town, "temperature") == pytest.approx([10] * 3, abs=0.2)
    assert oldest.name in caplog.text
