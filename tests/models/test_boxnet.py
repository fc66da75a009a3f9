"""What is particular to `boxnet`, on a simulated city."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.ahead import no_weather, observed_weather
from pm25cli.models.boxnet.batches import draw_batches
from pm25cli.models.boxnet.recipe import BoxNetOptions, recipes
from pm25cli.models.predictors import predictors
from pm25cli.models.registry import create_model
from pm25cli.training.examples import load_examples
from tests.simulated import LAST, simulated_workspace

OPTIONS = {"epochs": 1, "members": 2, "width": 8}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return load_examples(simulated_workspace(tmp_path_factory.mktemp("boxnet"))[0], 24)


@pytest.fixture(scope="module")
def model(examples):
    model = create_model("boxnet", 24, OPTIONS)
    model.fit(examples)
    return model


def test_the_blind_network_makes_half_the_forecast_of_exactly_the_windows_without_weather(
    examples, model, tmp_path
):
    windows = examples.draw(np.random.default_rng(0), 40, 24, (0.5, 0, 0.5))
    given, without = predictors(windows, model.scales), windows.without_weather
    assert 5 < without.sum() < 35
    sighted, blind = model.runs[0](given.inputs()), model.runs[1](given.blind().inputs())
    haze = np.where(without[:, None], (sighted + blind) / 2, sighted)
    model.save(tmp_path)
    loaded = create_model("boxnet", 24, OPTIONS)
    loaded.load(tmp_path)
    np.testing.assert_allclose(
        loaded.uncorrected(windows), (haze + given.dust) * given.level[:, None], rtol=1e-3
    )


def test_the_weather_ahead_is_all_that_blinding_removes(examples, model):
    told, untold = (
        predictors(examples.windows(examples.issues[500:510], 24, ahead), model.scales)
        for ahead in (observed_weather, no_weather)
    )
    assert not np.array_equal(told.hourly, untold.hourly)
    # The first column left is the wind across the slope of PM2.5, which is zero without weather.
    np.testing.assert_array_equal(told.blind().hourly[..., 1:], untold.blind().hourly[..., 1:])
    assert not untold.blind().hourly[:, 1:, 0].any()


def test_compiled_dropout_drops_each_value_at_its_rate_whatever_befell_its_neighbour():
    from pm25cli.models.backend import keras
    from pm25cli.models.boxnet.dropout import dropout

    class Dropping(keras.Model):
        def __init__(self):
            super().__init__()
            self.seeds = keras.random.SeedGenerator(0)

        def call(self, values):
            return dropout(values, 0.2, self.seeds)

    network, ones = Dropping(), np.ones((4, 5), np.float32)
    network.compile(jit_compile=True)
    network(ones)
    steps = np.array([network.predict_on_batch(ones).ravel() for _ in range(2000)])
    np.testing.assert_allclose(np.unique(steps), [0, 1.25])
    np.testing.assert_allclose((steps == 0).mean(0), 0.2, atol=0.04)
    np.testing.assert_allclose(np.corrcoef(steps.T), np.eye(20), atol=0.1)


def test_a_member_in_its_own_lane_computes_what_it_would_on_those_windows_alone(examples, model):
    from pm25cli.models.backend import keras
    from pm25cli.models.boxnet.network import Boxes

    recipe = replace(recipes(examples, 24, BoxNetOptions())[1], members=2)
    inputs = [values[0] for values in draw_batches(examples, model.scales, recipe, 24, 1, [0])[0][0]]
    boxes = Boxes(2, 4, 2, len(examples.stations))
    shared, apart = (keras.ops.convert_to_numpy(boxes(inputs, lanes=lanes)) for lanes in (1, 2))
    np.testing.assert_allclose(apart, [shared[0, :32], shared[1, 32:]], rtol=1e-4)
    assert not np.array_equal(inputs[2][:32], inputs[2][32:])


@pytest.mark.parametrize("ahead", [no_weather, observed_weather])
def test_a_dust_storm_passes_sooner_than_haze_of_the_same_weight(model, tmp_path, ahead):
    forecasts = {}
    for name, pm10 in (("haze", 450), ("dust", 2000)):
        workspace, simulation = simulated_workspace(tmp_path / name)
        readings = simulation.readings()
        late = readings["time"] > pd.Timestamp(LAST, tz="Asia/Shanghai") - pd.Timedelta(hours=30)
        workspace.series.write(
            "import",
            [Batch("hourly", readings[late].assign(pm25=400 + np.arange(late.sum()) % 7, pm10=pm10))],
        )
        examples = load_examples(workspace, 24)
        forecasts[name] = model.predict(examples.windows(examples.issues[-24:-23], 24, ahead)).mean(0)
    assert forecasts["dust"][0] > 280
    assert forecasts["dust"][11] < 0.75 * forecasts["haze"][11]


@pytest.mark.parametrize(
    ("design", "first_moves", "last_moves"),
    [({}, True, True), ({"limit": 1.5}, False, False), ({"limit": 1.5, "shortcut": 8}, True, False)],
)
def test_past_the_limit_only_the_shortcut_answers_and_only_early(
    examples, model, design, first_moves, last_moves
):
    from pm25cli.models.boxnet.network import Boxes, keras

    keras.utils.set_random_seed(0)
    given = predictors(examples.windows(examples.issues[500:510], 24, observed_weather), model.scales)
    boxes = Boxes(8, 8, 1, len(examples.stations), **design)
    signs = np.random.default_rng(0).choice([-1, 1], given.context.shape).astype(np.float32)
    strong, extreme = (
        keras.ops.convert_to_numpy(boxes(given._replace(context=size * signs).inputs())) for size in (5, 10)
    )
    moved = abs(np.log(extreme / strong)).mean((0, 1)) > 0.005
    assert (moved[0], moved[-1]) == (first_moves, last_moves)


@pytest.mark.parametrize("shape", [(3, 40, 12), (3, 12, 40)])
def test_muon_steps_each_member_downhill_and_evenly_whatever_the_size_of_its_gradient(shape):
    from pm25cli.models.boxnet.muon import Muon, keras

    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.normal(size=shape), full_matrices=False)
    sizes = np.geomspace(1, 0.05, 12) * np.array([1e-4, 1, 1e3])[:, None]
    gradient = keras.ops.convert_to_tensor((left * sizes[:, None]) @ right, "float32")
    weights = keras.Variable(np.zeros(shape, np.float32))
    Muon(1.0).apply([gradient], [weights])
    steps = left.swapaxes(1, 2) @ -weights.numpy() @ right.swapaxes(1, 2) / (0.2 * 40**0.5)
    np.testing.assert_allclose(steps, np.tile(np.eye(12), (3, 1, 1)), atol=0.35)


def test_the_stretch_spares_the_first_hour_and_survives_saving(examples, model, tmp_path):
    from pm25cli.models.boxnet.litert import litert
    from pm25cli.models.boxnet.network import Boxes, Trainer, keras
    from pm25cli.models.boxnet.training import Trained

    inputs = predictors(examples.windows(examples.issues[::99], 24, observed_weather), model.scales).inputs()
    trainer = Trainer(Boxes(2, 8, 2, len(examples.stations), limit=1.5, bent=True, shortcut=4), 1)
    plain = Trained(trainer.ensemble(inputs, 0), inputs)(inputs)
    Trained(trainer.ensemble(inputs, 0.5), inputs).save(tmp_path / "network.tflite")
    loaded = keras.models.load_model(tmp_path / "network.keras")
    for stretched in (litert(tmp_path / "network.tflite")(inputs), loaded.predict_on_batch(inputs)):
        np.testing.assert_allclose(stretched[:, 0], plain[:, 0], rtol=1e-3)
        np.testing.assert_allclose(stretched[:, -1], plain[:, -1] ** 1.49, rtol=1e-2)


def test_the_anchor_holds_only_the_first_hours_to_the_latest_reading(examples, model, tmp_path):
    from pm25cli.models.boxnet.network import Boxes, Trainer, keras
    from pm25cli.models.boxnet.training import Trained

    given = predictors(examples.windows(examples.issues[::99], 24, observed_weather), model.scales)
    inputs, trainer = given.inputs(), Trainer(Boxes(2, 8, 2, len(examples.stations)), 1)
    free = Trained(trainer.ensemble(inputs, 0), inputs)(inputs)
    Trained(trainer.ensemble(inputs, 0, 0.5), inputs).save(tmp_path / "network.tflite")
    held = keras.models.load_model(tmp_path / "network.keras").predict_on_batch(inputs)
    np.testing.assert_allclose(held[:, 0], (free[:, 0] + given.start) / 2, rtol=1e-3)
    np.testing.assert_allclose(held[:, -1], free[:, -1], rtol=1e-3)


def test_a_compiled_training_learns_and_repeats_itself(examples, model, monkeypatch):
    from pm25cli.models.boxnet.training import train

    monkeypatch.setattr("pm25cli.models.boxnet.training.COMPILED_FROM_EPOCHS", 6)
    options = BoxNetOptions(epochs=6, members=1, width=8, boxes=2)
    recipe = replace(recipes(examples, 3, options)[0], blind=True)
    windows = examples.windows(examples.issues[400:-3:7], 3, no_weather)
    given = predictors(windows, model.scales).blind()
    first, again = (train(examples, model.scales, recipe, 3, 0, "")(given.inputs()) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    errors = [(haze * given.level[:, None] - windows.target()) ** 2 for haze in (first, given.start[:, None])]
    assert np.nanmean(errors[0]) < np.nanmean(errors[1])


def test_a_cards_way_to_look_stations_up_trains_the_same_network(examples, model, monkeypatch, brief_epochs):
    from pm25cli.models.boxnet.training import train

    recipe, embeddings = recipes(examples, 3, BoxNetOptions(**OPTIONS))[1], []
    for device in ("cpu", "gpu"):
        monkeypatch.setattr("pm25cli.models.boxnet.network.DEVICE", device)
        weights = train(examples, model.scales, recipe, 3, 0, "").network.weights
        embeddings += [values.numpy() for values in weights if values.name == "embedding"]
    np.testing.assert_allclose(*embeddings, atol=1e-5)
