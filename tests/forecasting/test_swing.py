"""Intervals follow the recent swing of the readings, in a simulated city with a short history."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.ahead import no_weather
from pm25cli.features.panel import OWN
from pm25cli.forecasting.issuing import issue_forecast
from pm25cli.forecasting.swing import SWING_HOURS, recent_swing
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.fitting import train
from tests.simulated import simulated_workspace

ISSUE = pd.Timestamp("2023-04-27 23:00", tz="Asia/Shanghai")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace, _ = simulated_workspace(tmp_path_factory.mktemp("swing") / "city")
    assert train(workspace, "persistence", 48, until="2023-04-25T23:00").hourly.calibrated
    return workspace


def widths(trained, folder, amplitude, hours):
    """Of tomorrow's hourly and daily intervals, with a wave written over these hours from the issue time."""
    workspace = Workspace(shutil.copytree(trained.root, folder))
    wave = pd.DataFrame(
        {
            "time": ISSUE + pd.to_timedelta(hours, "h"),
            "pm25": 50 * np.exp(amplitude * np.sin(hours * np.pi / 36)),
        }
    )
    readings = pd.concat([wave.assign(station=name) for name in workspace.stations.network().ids])
    workspace.series.write("import", [Batch("hourly", readings)])
    issued = issue_forecast(workspace, 48, "persistence", ISSUE)
    tables = (issued.hourly.query("lead == 36"), issued.daily.query("days_ahead == 1"))
    return np.concatenate([table["q90"] - table["q10"] for table in tables])


def test_a_wild_fortnight_widens_the_intervals_of_hours_days_and_cities(trained, tmp_path):
    calm, wild = (
        widths(trained, tmp_path / f"{size}", size, np.arange(-SWING_HOURS, 1)) for size in (0.3, 1.5)
    )
    assert (wild > 1.4 * calm).all()


def test_readings_after_the_issue_time_have_no_say(trained, tmp_path):
    calm, wild = (widths(trained, tmp_path / f"{size}", size, np.arange(1, 49)) for size in (0.3, 1.5))
    np.testing.assert_array_equal(wild, calm)


def test_a_silent_station_swings_with_its_neighbours_and_a_silent_network_as_usual(trained):
    examples = load_examples(trained, 24)
    windows, panel = examples.windows(examples.issues[-30:-29], 24, no_weather), examples.panel
    panel.air[..., 0] **= 3
    whole = recent_swing(windows, 5)
    panel.air[:, :, OWN] = panel.first_seen[:, :, OWN] = np.nan
    assert whole.min() > 1.3 and recent_swing(windows, 5) == pytest.approx(whole, rel=0.25)
    panel.air[:] = panel.first_seen[:] = np.nan
    assert (recent_swing(windows, 5) == 1).all()
