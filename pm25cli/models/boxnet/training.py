"""Training one of `boxnet`'s networks to its recipe. Importing this starts Keras."""

import random
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.features.examples import Examples
from pm25cli.models.backend import DEVICE, fit_network, keras
from pm25cli.models.boxnet.batches import draw_batches
from pm25cli.models.boxnet.litert import litert
from pm25cli.models.boxnet.muon import Muon
from pm25cli.models.boxnet.network import Boxes, Trainer
from pm25cli.models.boxnet.recipe import Recipe
from pm25cli.models.predictors.surroundings import surroundings_shape
from pm25cli.models.scales import Scales
from pm25cli.models.silence import silenced

STEPS_AN_EPOCH = 50
WARM_UP_STEPS = 30
COMPILED_FROM_EPOCHS = 25
"""On a processor, XLA takes longer to compile a shorter training than it saves."""
CONTEXT_LIMIT = 1.5
SEEDING = Lock()
"""Keras draws a new network's seeds from Python's generator, which trainings side by side take in turn.

`keras.utils.set_random_seed` would also clear TensorFlow's caches under the others' running steps.
"""


@dataclass(frozen=True)
class Trained:
    network: keras.Model
    example: list[np.ndarray]

    def __call__(self, inputs: list[np.ndarray]) -> FloatArray:
        return np.asarray(self.network.predict_on_batch(inputs))

    def save(self, path: Path) -> None:
        """As LiteRT at `path`, and as Keras beside it."""
        self.network.save(path.with_suffix(".keras"))
        with silenced():
            self.network.export(str(path), format="litert", verbose=False)
        # A GPU multiplies in reduced precision, hence the tolerance.
        if not np.allclose(litert(path)(self.example), self(self.example), rtol=1e-2, atol=1e-3):
            raise Pm25Error("The exported network disagrees with the trained one, so it was not saved.")


def train(examples: Examples, scales: Scales, recipe: Recipe, horizon: int, seed: int, title: str) -> Trained:
    at_once = 10 if recipe.blind else 5

    def batches(number: int, count: int = at_once) -> tuple[Any, Any]:
        return draw_batches(examples, scales, recipe, horizon, count, [seed, number])

    sizes = (recipe.members, recipe.width, recipe.boxes, len(examples.stations))
    restraint = (recipe.context_dropout, CONTEXT_LIMIT, recipe.bent, recipe.shortcut)
    example = [values[0] for values in batches(0, 1)[0][-1]]
    with SEEDING:
        random.seed(seed)
        boxes = Boxes(
            *sizes, *restraint, surroundings_shape(scales), recipe.hourly_dropout, recipe.onset_hours
        )
        trainer = Trainer(boxes, recipe.lanes)
        network = trainer.ensemble(example, recipe.stretch, recipe.anchor)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0,
        recipe.epochs * STEPS_AN_EPOCH - WARM_UP_STEPS,
        warmup_target=recipe.learning_rate,
        warmup_steps=WARM_UP_STEPS,
    )
    optimizer = (keras.optimizers.AdamW if recipe.blind else Muon)(schedule, weight_decay=0.2, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    compiled = recipe.epochs >= COMPILED_FROM_EPOCHS or DEVICE == "gpu" or keras.backend.backend() == "jax"
    steps = STEPS_AN_EPOCH if compiled and keras.backend.backend() == "tensorflow" else 1
    trainer.compile(optimizer, jit_compile=compiled, steps_per_execution=steps)
    fit_network(trainer, batches, STEPS_AN_EPOCH, recipe.epochs, title, at_once=at_once)
    return Trained(network, example)
