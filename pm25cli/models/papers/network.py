"""How the papers' six networks are trained, run and restored."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.models.papers.tabular import Table, TabularModel, TabularOptions

Tensor = Any

LEAST_STEPS, LEAST_BATCH = 90, 8
"""Batches shrink until an epoch has this many, or a month of data would end with hardly a step taken."""


class NetworkOptions(TabularOptions):
    epochs: int = Field(default=12, ge=1)
    patience: int = Field(default=3, ge=0)
    """Stop after this many epochs without a better validation score, and keep the best. 0 never stops."""
    batch: int = Field(default=128, ge=2)
    steps: int = Field(default=400, ge=1)
    """The most batches in an epoch."""
    learning_rate: float = Field(default=0.001, gt=0)
    drop_period: int = Field(default=2, ge=1)
    drop_factor: float = Field(default=0.5, gt=0, le=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    l2: float = Field(default=1e-4, ge=0)


class NetworkModel[Options: NetworkOptions](TabularModel[Options]):
    """Adam on the mean squared error, with gaps masked and the learning rate dropping in steps."""

    @abstractmethod
    def layers(self, recent: Tensor, auxiliary: Tensor) -> list[Tensor]:
        """Estimates of the target, shaped as in `Table`. All are trained, and the last is the forecast."""

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.network = self._build()
        self.network.set_weights([self.fitted[f"weight{n}"] for n in range(len(self.network.weights))])

    def _most_samples(self) -> int:
        return self.options.epochs * self.options.steps * self.options.batch

    def _build(self) -> Any:
        from pm25cli.models.backend import keras

        shapes = [(self.lag, len(self.fitted["variables"])), self.fitted["usual"].shape]
        recent, auxiliary = (keras.Input((self._group, *shape)) for shape in shapes)
        return keras.Model([recent, auxiliary], keras.ops.stack(self.layers(recent, auxiliary), 1))

    def _learn(self, table: Table, validation: Table | None) -> None:
        from pm25cli.models.backend import fit_network, keras

        options, count, random = self.options, len(table.target), np.random.default_rng(self.seed)
        size = min(options.batch, max(LEAST_BATCH, count // LEAST_STEPS))
        steps = min(options.steps, max(1, count // size))
        passes = 1 + options.epochs * steps * size // count
        order = np.concatenate([random.permutation(count) for _ in range(passes)])

        def batch(number: int) -> tuple[Any, ...]:
            recent, auxiliary, target = (values[order[number * size :][:size]] for values in table)
            # Targets take the estimates' rank here, or Keras would squeeze an axis of length one to match.
            return (recent, auxiliary), target[:, None]

        def loss(target: Tensor, estimates: Tensor) -> Tensor:
            known = ~keras.ops.isnan(target)
            error = keras.ops.where(known, keras.ops.nan_to_num(target) - estimates, 0)
            return keras.ops.mean(error**2, (1, 2, 3))

        def error(target: Tensor, estimates: Tensor) -> Tensor:
            return loss(target, estimates[:, -1:])

        keras.utils.set_random_seed(self.seed)
        self.network = self._build()
        rate = keras.optimizers.schedules.ExponentialDecay(
            options.learning_rate, options.drop_period * steps, options.drop_factor, staircase=True
        )
        self.network.compile(keras.optimizers.Adam(rate), loss, metrics=[error], jit_compile=True)
        checks: dict[str, Any] = {}
        if validation and options.patience:
            stop = keras.callbacks.EarlyStopping("val_error", 0, options.patience, 0, "min", None, True)
            # Equal batches, so that they compile once.
            width = min(len(validation.target), 4 * size)
            recent, auxiliary, target = (values[len(values) % width :] for values in validation)
            checks = {
                "validation_data": ((recent, auxiliary), target[:, None]),
                "validation_batch_size": width,
            }
            checks["callbacks"] = [stop]
        fit_network(self.network, batch, steps, options.epochs, f"Training {self.name}", **checks)
        if checks:
            self.options = options.model_copy(update={"epochs": stop.best_epoch + 1})
        weights = self.network.get_weights()
        if not all(np.isfinite(values).all() for values in weights):
            raise Pm25Error(f"Training {self.name} diverged. Lower learning_rate under [models.{self.name}].")
        self.fitted |= {f"weight{number}": values for number, values in enumerate(weights)}

    def _apply(self, recent: FloatArray, auxiliary: FloatArray) -> FloatArray:
        from pm25cli.models.backend import keras

        # TensorFlow runs a large batch sooner than it would compile it. JAX compiles either way.
        run = self.network if keras.backend.backend() == "tensorflow" else self.network.predict_on_batch
        return keras.ops.convert_to_numpy(run([recent, auxiliary]))[:, -1]
