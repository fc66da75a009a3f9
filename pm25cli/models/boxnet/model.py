"""Fitting, running and saving `boxnet`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.settings.section import Section
from pm25cli.features.examples import Examples
from pm25cli.features.windows import Windows
from pm25cli.models.base import Model
from pm25cli.models.predictors import HISTORY, predictors
from pm25cli.models.scales import Scales
from pm25cli.models.silence import silenced

Run = Callable[[list[np.ndarray]], FloatArray]

STEPS_AN_EPOCH = 50
PART_STATION_HOURS = 6000
LITERT, KERAS = "network.tflite", "network.keras"


class BoxNetOptions(Section):
    epochs: int = Field(default=16, ge=1)
    members: int = Field(default=2, ge=1, le=64)
    width: int = Field(default=48, ge=1, le=1024)
    boxes: int = Field(default=8, ge=1, le=256)
    learning_rate: float = Field(default=5e-3, gt=0)


class BoxNet(Model[BoxNetOptions]):
    options_type = BoxNetOptions
    history = HISTORY

    def fit(self, examples: Examples, validation: Examples | None = None) -> None:
        from pm25cli.models.backend import fit_network, keras
        from pm25cli.models.boxnet.network import Boxes, Trainer, ensemble

        o = self.options
        self.scales = Scales.fit(examples)
        groups = [(min(24, self.horizon), 96, 1.0)]
        if self.horizon > 24:
            groups.append((self.horizon, 12, 0.7))
        mean = np.nanmean(self.scales.levels[:, 0])

        def batch(number: int) -> tuple[Any, ...]:
            random = np.random.default_rng([self.seed, number])
            xs, ys = [], []
            for horizon, count, share in groups:
                windows = examples.draw(random, count, horizon)
                p = predictors(windows, self.scales)
                target = windows.target() / p.level[:, None]
                weight = (
                    ~np.isnan(target) * (1 + 3 * np.exp(-np.arange(horizon) / 2)) * p.level[:, None] / mean
                )
                xs.append((*p[:3], p.station * (random.random(count) > 0.1)))
                ys.append((filled(target), (weight * share / weight.size).astype(np.float32)))
            return tuple(xs), tuple(ys)

        keras.utils.set_random_seed(self.seed)
        trainer = Trainer(Boxes(1 if validation else o.members, o.width, o.boxes, len(examples.stations)))
        example = batch(0)[0]
        trainer(example)
        steps = o.epochs * STEPS_AN_EPOCH
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - 20, warmup_target=o.learning_rate, warmup_steps=20
        )
        optimizer = keras.optimizers.AdamW(rate, weight_decay=0.1, beta_2=0.99)
        trainer.compile(optimizer, jit_compile=True)
        fit_network(trainer, batch, STEPS_AN_EPOCH, o.epochs, "Training boxnet")
        self.example = list(example[-1])
        self.network = ensemble(trainer.boxes, self.example)
        self.run: Run = self.network.predict_on_batch

    def predict(self, windows: Windows) -> FloatArray:
        parts = []
        for part in windows.parts(1 + PART_STATION_HOURS // windows.horizon):
            *inputs, level = predictors(part, self.scales)
            parts.append(self.run(inputs) * level[:, None])
        return np.concatenate(parts)

    def save(self, folder: Path) -> None:
        from pm25cli.models.boxnet.network import export

        self.scales.save(folder)
        self.network.save(folder / KERAS)
        export(self.network, folder / LITERT)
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
