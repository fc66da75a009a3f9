"""The first hours' intervals follow how much the readings have been jumping, in a simulated city."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.ahead import no_weather
from pm25cli.features.panel import OWN
from pm25cli.forecasting.issuing import issue_forecast
from pm25cli.forecasting.jitter import LIMITS, recent_jitter
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.fitting import train
from tests.simulated import simulated_workspace

ISSUE = pd.Timestamp("2023-04-27 23:00", tz="Asia/Shanghai")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace, _ = simulated_workspace(tmp_path_factory.mktemp("jitter") / "city")
    train(workspace, "gbm", 48, until="2023-04-25T23:00", options={"trees": 20, "rows": 5000})
    return workspace


@pytest.fixture
def windows(trained):
    examples = load_examples(trained, 24)
    return examples.windows(examples.issues[-30:-29], 24, no_weather)


def widths(trained, folder, jump, hours):
    """(station, lead), over the forecast, with a zigzag written over these hours from the issue time."""
    workspace = Workspace(shutil.copytree(trained.root, folder))
    zigzag = pd.DataFrame({"time": ISSUE + pd.to_timedelta(hours, "h"), "pm25": 50 + jump * (hours % 2)})
    readings = pd.concat([zigzag.assign(station=name) for name in workspace.stations.network().ids])
    workspace.series.write("import", [Batch("hourly", readings)])
    hourly = issue_forecast(workspace, 48, "gbm", ISSUE).hourly
    return ((hourly["q90"] - hourly["q10"]) / hourly["pm25"]).to_numpy().reshape(-1, 48)


def test_jumpy_hours_widen_the_first_hour_and_not_tomorrow(trained, tmp_path):
    steady, jumpy = (widths(trained, tmp_path / f"{jump}", jump, np.arange(-8, 1)) for jump in (1, 30))
    assert (jumpy[:, 0] > 1.5 * steady[:, 0]).all()
    np.testing.assert_allclose(jumpy[:, -1], steady[:, -1], rtol=0.1)


def test_readings_after_the_issue_time_have_no_say(trained, tmp_path):
    steady, jumpy = (widths(trained, tmp_path / f"{jump}", jump, np.arange(1, 9)) for jump in (1, 30))
    np.testing.assert_array_equal(jumpy, steady)


def test_a_jump_that_the_model_expects_counts_too(windows):
    latest = windows.latest.pm25
    assert (recent_jitter(windows, 1.2 * latest, 5) > 1.2 * recent_jitter(windows, latest, 5)).all()


def test_a_stuck_sensor_and_a_wild_one_stay_inside_the_limits(windows):
    panel, forecast = windows.panel, np.full(len(windows), 50, np.float32)
    panel.air[:] = panel.first_seen[:] = 50
    assert recent_jitter(windows, forecast, 5) == pytest.approx(LIMITS[0])
    panel.air[:, ::2] = 900
    assert recent_jitter(windows, forecast, 5) == pytest.approx(LIMITS[1])


def test_a_silent_station_takes_its_neighbours_and_a_silent_network_the_usual(windows):
    panel, forecast = windows.panel, windows.latest.pm25
    panel.air[:, ::2] *= 3
    panel.air[:, :, OWN] = panel.first_seen[:, :, OWN] = np.nan
    assert recent_jitter(windows, forecast, 5).min() > 2
    panel.air[:] = panel.first_seen[:] = np.nan
    assert recent_jitter(windows, forecast, 5) == pytest.approx(1)
