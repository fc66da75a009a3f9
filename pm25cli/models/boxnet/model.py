"""Fitting, running and saving `boxnet`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows
from pm25cli.models.base import Model
from pm25cli.models.boxnet.batches import draw_batches
from pm25cli.models.boxnet.recipe import Recipe
from pm25cli.models.predictors import HISTORY, predictors
from pm25cli.models.prefetch import built_ahead
from pm25cli.models.scales import Scales
from pm25cli.models.silence import silenced

Run = Callable[[list[np.ndarray]], FloatArray]

STEPS_AN_EPOCH = 50
WARM_UP_STEPS = 30
BATCHES_AT_ONCE = 5
PART_STATION_HOURS = 6000
LITERT, KERAS = "network.tflite", "network.keras"


class BoxNetOptions(Section):
    epochs: int | None = Field(default=None, ge=1)
    """Of 50 steps each. Unless set, it grows with the history and the network."""
    members: int = Field(default=6, ge=1, le=64)
    width: int = Field(default=32, ge=1, le=1024)
    boxes: int = Field(default=8, ge=1, le=256)
    learning_rate: float = Field(default=6e-3, gt=0)


class BoxNet(Model[BoxNetOptions]):
    """Above each station stand `boxes` reservoirs of particles, from quickly to slowly emptied.

    Every hour, gates read the weather and decide what share of each stays, how much flows in, and how
    much is seen at the ground. The boxes start at the latest reading and cannot go negative. A trial has
    one member, since it only measures errors; the model itself is the mean of all.
    """

    options_type = BoxNetOptions
    history = HISTORY

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        from pm25cli.models.backend import DEVICE, fit_network, keras
        from pm25cli.models.boxnet.network import Boxes, Trainer

        options, recipe, self.scales = self.options, Recipe.of(examples, self.horizon), Scales.fit(examples)
        members, epochs = 1 if validation else options.members, options.epochs or recipe.epochs

        def batches(number: int, count: int = BATCHES_AT_ONCE) -> list[Any]:
            return draw_batches(examples, self.scales, recipe, self.horizon, count, [self.seed, number])

        keras.utils.set_random_seed(self.seed)
        boxes = Boxes(members, options.width, options.boxes, len(examples.stations), recipe.context_dropout)
        trainer = Trainer(boxes, members // 3 if examples.panel.weather_names else 0, recipe.skipped_share)
        self.example = list(batches(0, 1)[0][0][-1])
        self.network = trainer.ensemble(self.example)
        schedule = keras.optimizers.schedules.CosineDecay(
            0.0,
            epochs * STEPS_AN_EPOCH - WARM_UP_STEPS,
            warmup_target=options.learning_rate,
            warmup_steps=WARM_UP_STEPS,
        )
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.2, beta_2=0.99)
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        # On a processor, XLA takes longer to compile this network than it saves.
        trainer.compile(optimizer, jit_compile=DEVICE == "gpu" or keras.backend.backend() == "jax")
        title = "Training boxnet" + " for validation" * bool(validation)
        fit_network(trainer, batches, STEPS_AN_EPOCH, epochs, title, at_once=BATCHES_AT_ONCE)
        self.run: Run = self.network.predict_on_batch

    def predict(self, windows: Windows) -> FloatArray:
        parts = windows.parts(1 + PART_STATION_HOURS // windows.horizon)
        built = built_ahead(lambda part: predictors(part, self.scales), parts)
        return np.concatenate([self.run(inputs) * level[:, None] for *inputs, level in built])

    def save(self, folder: Path) -> None:
        from pm25cli.models.boxnet.network import export

        self.scales.save(folder)
        self.network.save(folder / KERAS)
        export(self.network, folder / LITERT)
        # A GPU multiplies in reduced precision, hence the tolerance.
        if not np.allclose(
            _litert(folder / LITERT)(self.example), self.run(self.example), rtol=1e-2, atol=1e-3
        ):
            raise Pm25Error("The exported network disagrees with the trained one, so it was not saved.")

    def load(self, folder: Path) -> None:
        self.scales, self.run = Scales.load(folder), _litert(folder / LITERT)


def _litert(path: Path) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    with silenced():
        interpreter = Interpreter(model_content=path.read_bytes())
        interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner()
    return lambda inputs: next(
        iter(runner(**{f"input{place}": v for place, v in enumerate(inputs)}).values())
    )
