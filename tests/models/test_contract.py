"""What every registered model must do."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.ahead import no_weather, observed_weather, simulated_weather
from pm25cli.features.months import FeatureStore
from pm25cli.forecasting.forecaster import Forecaster
from pm25cli.models.registry import BASELINES, MODELS
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples
from pm25cli.training.fitting import configured_model, fit
from tests.models.paper_options import QUICK_OPTIONS
from tests.simulated import simulated_workspace

QUICK = QUICK_OPTIONS | {
    "gbm": {"trees": 60, "rows": 12000},
    "boxnet": {"epochs": 2, "members": 2, "width": 16},
}
UNTIL = "2023-04-05T23:00"


def fitted(workspace, kind):
    model = configured_model(workspace, kind, 24, options=QUICK.get(kind))
    return fit(workspace, kind, model, load_examples(workspace, 24, UNTIL), calibrate=False)


def predicted(workspace, forecaster, ahead, issues=range(0, 550, 7)):
    issues = workspace.clock.parse_hour(UNTIL) + np.array(issues)
    panel = forecaster.panel(FeatureStore(workspace), range(issues[0], issues[-1] + 25))
    return forecaster.predict(panel, issues, ahead)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return simulated_workspace(tmp_path_factory.mktemp("contract") / "city")


@pytest.fixture(scope="module", params=MODELS)
def forecaster(request, city):
    return fitted(city[0], request.param)


@pytest.fixture
def workspace(city, tmp_path):
    return Workspace(shutil.copytree(city[0].root, tmp_path / "copy"))


def test_a_saved_model_holds_no_pickle_and_predicts_the_same(forecaster, workspace):
    saved = forecaster.save(workspace)
    before, after = (
        predicted(workspace, f, observed_weather).pm25
        for f in (forecaster, Forecaster.load(workspace, saved.card.id))
    )
    assert before.shape == (79, 4, 24)
    np.testing.assert_allclose(after, before, rtol=1e-3, atol=0.01)
    assert not any(
        (workspace.models / saved.card.id / name).read_bytes().startswith(b"\x80")
        for name in saved.card.files
    )


@pytest.mark.parametrize("ahead", [no_weather, simulated_weather])
def test_gaps_of_any_length_still_give_a_forecast(forecaster, workspace, city, ahead):
    readings = city[1].readings()
    late = readings["time"] > pd.Timestamp(UNTIL, tz="Asia/Shanghai")
    lost = readings[late & ((readings["station"] == "SIM1") | (readings["time"].dt.day > 9))].copy()
    lost.iloc[:, 2:] = np.nan
    workspace.series.write("import", [Batch("hourly", lost, withdraws=True)])
    prediction = predicted(workspace, forecaster, ahead)
    assert prediction.from_neighbours[1:10, 0].all() and prediction.reading_age[-1].min() >= 72
    assert ((prediction.pm25 >= 0) & (prediction.pm25 < 1500)).all() and prediction.pm25[-1].mean() > 10


def test_other_readings_after_the_issue_time_change_nothing(forecaster, workspace, city):
    issue, readings = pd.Timestamp(UNTIL, tz="Asia/Shanghai") + pd.Timedelta(hours=100), city[1].readings()
    # A high last reading, which only the hours after it can expose as a spike.
    last = readings[(readings["time"] == issue) & (readings["station"] == "SIM1")].assign(pm25=900)
    workspace.series.write("import", [Batch("hourly", last)])
    before = predicted(workspace, forecaster, no_weather, [100]).pm25
    later = readings[readings["time"] > issue].assign(
        pm25=lambda t: t["pm25"] + 700, no2=1, temperature=-20, wind_v=9
    )
    assert workspace.series.write("import", [Batch("hourly", later)]).corrected
    np.testing.assert_array_equal(predicted(workspace, forecaster, no_weather, [100]).pm25, before)


def test_a_learned_model_beats_climatology_on_learnable_data(forecaster, workspace):
    if forecaster.card.kind in BASELINES:
        pytest.skip("a baseline learns nothing")
    ours, usual = (
        predicted(workspace, f, observed_weather) for f in (forecaster, fitted(workspace, "climatology"))
    )
    assert np.nanmean((ours.pm25 - ours.measured()) ** 2) < np.nanmean((usual.pm25 - usual.measured()) ** 2)
