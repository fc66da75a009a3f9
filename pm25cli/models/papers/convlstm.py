"""CR-LSTM's bidirectional ConvLSTM, from its equations 9 to 14:

N = BN(Wx * x) + BN(Wh * h)
i = σ(N + Wci ∘ c + bi)        f = σ(N + Wcf ∘ c + bf)
c = f ∘ c + i ∘ act(N + bc)    o = σ(N + Wco ∘ c + bo)        h = o ∘ act(c)
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pm25cli.domain.arrays import BoolArray
from pm25cli.models.backend import keras

ops = keras.ops
Tensor = Any

EPSILON, MOMENTUM = 1e-3, 0.9


class BidirectionalConvLstm(keras.layers.Layer):
    """(sample, hour, row, column) to the last h of each direction, shaped (sample, 2, cell, filter).

    On so small a grid the number of operations costs more than their size. So both directions run as one
    (the axis of length two), a convolution is one matrix product, and the inputs of all hours are
    gathered and normalised before the loop. Batch statistics are kept for each hour, as in Cooijmans et
    al. (2017). Cells that are not `occupied` hold no state and enter no statistic.
    """

    def __init__(
        self,
        occupied: BoolArray,
        filters: int,
        size: int,
        activation: str = "relu",
        separate_gates: bool = False,
        l2: float = 0,
    ) -> None:
        super().__init__()
        self.grid, self.occupied = occupied.shape, occupied.reshape(-1, 1).astype(np.float32)
        self.filters, self.size, self.activation = filters, size, keras.activations.get(activation)
        self.separate_gates, self.l2 = separate_gates, l2

    def build(self, shape: tuple[int, ...]) -> None:
        self.hours, taps, filters = shape[1], self.size**2, self.filters
        width = filters * (4 if self.separate_gates else 1)

        def kernel(rows: int, name: str) -> Tensor:
            start = keras.initializers.RandomNormal(0, rows**-0.5)
            return self.add_weight(
                (2, rows, width), start, regularizer=keras.regularizers.L2(self.l2), name=name
            )

        def constant(values: Any, *shape: int, **options: Any) -> Tensor:
            start = np.broadcast_to(np.float32(values), shape)
            return self.add_weight(shape, lambda *_, **__: ops.convert_to_tensor(start), **options)

        self.input_kernel, self.state_kernel = kernel(taps, "input"), kernel(taps * filters, "state")
        self.gains = constant(np.reshape([0.5, 0.1], (2, 1, 1, 1)), 2, 2, 1, width, name="gains")
        # In the order i, f, c, o. They take in equation 9's bias, which adds to each of them alike.
        self.biases = constant(
            np.reshape([0, 1, 0.5, 0], (4, 1, 1, 1, 1)), 4, 2, 1, 1, filters, name="biases"
        )
        self.peepholes = constant(0, 3, 2, 1, len(self.occupied), filters, name="peepholes")
        self.input_mean = constant(0, self.hours, 2, 1, taps, trainable=False)
        self.input_variance = constant(1, self.hours, 2, 1, width, trainable=False)
        self.state_moments = constant(
            np.reshape([0, 1], (2, 1, 1, 1)), self.hours, 2, 2, 1, width, trainable=False
        )

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], 2, len(self.occupied), self.filters)

    def call(self, grids: Tensor, training: bool = False) -> Tensor:
        hours, cells, samples = self.hours, len(self.occupied), ops.shape(grids)[0]
        share = ops.tile(self.occupied / self.occupied.sum(), (samples, 1)) / ops.cast(samples, "float32")
        input_gain, state_gain = ops.unstack(self.gains)
        patches, kernels = self._normalised_inputs(grids, share, input_gain, training)
        weights = [ops.convert_to_tensor(w) for w in (self.state_kernel, self.biases, self.peepholes)]
        usual = ops.convert_to_tensor(self.state_moments)

        def step(x: Tensor, kernel: Tensor, moments: Tensor, h: Tensor, c: Tensor, *given: Tensor) -> Tensor:
            state_kernel, biases, peepholes, gain, share = given
            state = ops.matmul(self._patches(h, 2), state_kernel)
            mean = ops.sum(share * state, 1, keepdims=True) if training else moments[0]
            state -= mean
            variance = ops.sum(share * state * state, 1, keepdims=True) if training else moments[1]
            n = ops.matmul(x, kernel) + state * (gain * ops.rsqrt(variance + EPSILON))
            n = ops.reshape(n, (2, -1, cells, n.shape[-1]))
            parts = ops.split(n, 4, -1) if self.separate_gates else [n] * 4
            enter, keep, new, leave = (a + b for a, b in zip(parts, ops.unstack(biases), strict=True))
            at_enter, at_keep, at_leave = ops.unstack(peepholes)
            c = ops.sigmoid(keep + at_keep * c) * c + ops.sigmoid(enter + at_enter * c) * self.activation(new)
            h = ops.sigmoid(leave + at_leave * c) * self.activation(c) * self.occupied
            return h, c, ops.stack([mean, variance])

        # Working a step out again for its gradient takes a little longer, but stores only its inputs.
        advance = keras.remat(step) if training else step

        def body(hour: Tensor, carried: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            h, c, seen = carried
            h, c, moments = advance(
                patches[hour], kernels[hour], usual[hour], h, c, *weights, state_gain, share
            )
            now = ops.reshape(ops.one_hot(hour, hours), (hours, 1, 1, 1, 1))
            return h, c, seen + now * ops.stop_gradient(moments)

        zeros = ops.zeros((2, samples, cells, self.filters))
        h, _, seen = _loop(hours, body, (zeros, zeros, ops.zeros(usual.shape)))
        if training:
            _follow(self.state_moments, seen)
        return ops.transpose(h, (1, 0, 2, 3))

    def _normalised_inputs(self, grids: Tensor, share: Tensor, gain: Tensor, training: bool) -> Tensor:
        """Centred patches and rescaled kernels for each hour, whose product is BN(Wx * x).

        A convolution's variance follows from the covariance of its few inputs.
        """
        grids = ops.transpose(grids * self.occupied.reshape(self.grid), (1, 0, 2, 3))
        patches = self._patches(grids[..., None], self.hours)
        patches, kernel = (
            ops.stack([patches, ops.flip(patches, 0)], 1),
            ops.convert_to_tensor(self.input_kernel),
        )
        mean = ops.sum(share * patches, 2, keepdims=True) if training else self.input_mean
        patches, variance = patches - mean, self.input_variance
        if training:
            covariance = ops.einsum("hdni,hdnj->hdij", share * patches, patches)
            variance = ops.sum(ops.matmul(covariance, kernel) * kernel, 2, keepdims=True)
            _follow(self.input_mean, mean)
            _follow(self.input_variance, variance)
        return patches, kernel * (gain * ops.rsqrt(variance + EPSILON))

    def _patches(self, values: Tensor, leading: int) -> Tensor:
        """Each cell's neighbourhood, with zeros beyond the edge: (leading, sample × cell, tap × channel)."""
        (rows, columns), channels = self.grid, values.shape[-1]
        edge = [(self.size - 1) // 2, self.size // 2]
        padded = ops.pad(ops.reshape(values, (-1, rows, columns, channels)), [[0, 0], edge, edge, [0, 0]])
        taps = [padded[:, y : y + rows, x : x + columns] for y, x in np.ndindex(self.size, self.size)]
        return ops.reshape(ops.concatenate(taps, -1), (leading, -1, len(taps) * channels))


def _follow(average: keras.Variable, value: Tensor) -> None:
    average.assign(MOMENTUM * average + (1 - MOMENTUM) * ops.stop_gradient(value))


def _loop(count: int, body: Callable[[Tensor, Any], Any], start: Any) -> Any:
    """Compiled gradients need `fori_loop` under JAX, and a bounded `while_loop` under TensorFlow."""
    if keras.backend.backend() != "tensorflow":
        return ops.fori_loop(0, count, body, start)
    return ops.while_loop(
        lambda step, *_: step < count, lambda step, *rest: (step + 1, *body(step, rest)), (0, *start), count
    )[1:]
