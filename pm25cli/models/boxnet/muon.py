"""Muon (Jordan et al., 2024) for members side by side. Keras's own takes only plain matrices."""

from functools import reduce
from typing import Any

import numpy as np

from pm25cli.models.backend import keras

ops = keras.ops
Tensor = Any

QUINTIC = (3.4445, -4.775, 2.0315)
ROUNDS = 4
"""The square's rounding errors grow twelvefold a round. At a GPU's precision, a fifth would diverge."""
ADAM_STEP = 0.2
"""The usual root mean square of AdamW's steps. Matching it lets both share a learning rate."""
NARROWEST = 9
"""Narrower weights, such as the biases and the station embedding, stay with AdamW."""


class Muon(keras.optimizers.AdamW):
    """AdamW, but each member's weight matrices move as far in rare directions as in common ones."""

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        sides = variable.shape[1:]
        if min(sides) < NARROWEST:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign_add(momentum, (1 - self.beta_1) * ops.subtract(gradient, momentum))
        step = orthogonal(self.beta_1 * momentum + (1 - self.beta_1) * gradient)
        self.assign_sub(variable, learning_rate * ADAM_STEP * max(sides) ** 0.5 * step)


def orthogonal(matrices: Tensor) -> Tensor:
    """(member, row, column) with the singular values brought near one, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return ops.swapaxes(orthogonal(ops.swapaxes(matrices, 1, 2)), 1, 2)
    first, third, fifth = QUINTIC
    matrices *= ops.rsqrt(ops.sum(matrices * matrices, (1, 2), keepdims=True) + 1e-18)
    square, unit = matrices @ ops.swapaxes(matrices, 1, 2), np.eye(matrices.shape[1], dtype=np.float32)
    # Each round multiplies the matrices by a factor. Following their small square alone is far less work.
    factors = []
    for _ in range(ROUNDS):
        factors.append(first * unit + third * square + fifth * square @ square)
        square = factors[-1] @ square @ factors[-1]
    return reduce(ops.matmul, factors) @ matrices
