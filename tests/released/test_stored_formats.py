"""Workspaces exactly as earlier releases wrote them, from simulated data. They are never regenerated."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pm25cli.forecasting.issuing import issue_forecast
from pm25cli.models.boxnet.litert import litert
from pm25cli.operations.status import status
from pm25cli.store.workspace import Workspace


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "workspace")
    return Workspace(tmp_path / "workspace")


def test_every_saved_model_repeats_the_forecast_that_it_issued(released):
    issued = {entry.record()["model_id"]: entry for entry in released.archive.issued()}
    assert sorted(issued) == sorted(path.name for path in released.models.glob("*/")) != []
    for model, before in issued.items():
        again, values = issue_forecast(released, model=model), ["pm25", "q10", "q50", "q90"]
        for name, rounding in (("hourly", 0.02), ("daily", 0.07)):
            np.testing.assert_allclose(
                getattr(again, name)[values], before.table(name)[values], atol=rounding
            )


@pytest.mark.parametrize("released", [Path(__file__).with_name("format-1.zip")], indirect=True)
def test_the_command_adds_a_forecast_to_what_was_stored(released, pm25):
    before = len(released.archive.issued())
    pm25("forecast", workspace=released)
    assert len(released.archive.issued()) == before + 1


def test_every_stored_file_is_read_without_damage(released):
    document = status(released, check=True)
    assert document["exit_code"] != 1 and document["model"] and document["forecast"] and document["coverage"]


def test_every_keras_network_loads_and_agrees_with_its_litert_copy(released):
    from pm25cli.models.boxnet.network import keras

    paths, random = sorted(released.models.glob("boxnet-*/*.keras")), np.random.default_rng(0)
    assert paths
    for path in paths:
        network = keras.models.load_model(path)
        inputs = [random.uniform(0, 2, (5, *given.shape[1:])).astype(given.dtype) for given in network.inputs]
        expected = litert(path.with_suffix(".tflite"))(inputs)
        np.testing.assert_allclose(network.predict_on_batch(inputs), expected, rtol=1e-3)
