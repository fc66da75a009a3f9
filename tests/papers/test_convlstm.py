"""The ConvLSTM layer against CR-LSTM's equations 9 to 14, worked one number at a time."""

import itertools
import math

import numpy as np
import pytest

from pm25cli.models.backend import keras
from pm25cli.models.papers.convlstm import EPSILON, BidirectionalConvLstm

OCCUPIED = np.array([[True, True, True], [True, False, True]])
CELLS = [cell for cell in np.ndindex(2, 3) if OCCUPIED[cell]]
SAMPLES, HOURS, FILTERS = 3, 3, 2


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def normalised_convolution(values, kernel, gain):
    """`values[sample, cell]` is a list of channels. Anything absent from it counts as zero."""
    sums = {}
    for sample, (row, column) in itertools.product(range(SAMPLES), CELLS):
        sums[sample, (row, column)] = sum(
            value * kernel[down, right, channel]
            for down, right in np.ndindex(2, 2)
            for channel, value in enumerate(values.get((sample, (row + down, column + right)), []))
        ) + np.zeros(len(gain))
    every = np.array(list(sums.values()))
    return {key: gain * (v - every.mean(0)) / np.sqrt(every.var(0) + EPSILON) for key, v in sums.items()}


def by_the_equations(layer, grids, direction, activation):
    wx, wh = (
        w.numpy()[direction].reshape(2, 2, -1, w.shape[-1]) for w in (layer.input_kernel, layer.state_kernel)
    )
    gains, biases = layer.gains.numpy()[:, direction, 0], layer.biases.numpy()[:, direction, 0, 0]
    peepholes = layer.peepholes.numpy()[:, direction, 0].reshape(3, 2, 3, FILTERS)
    h, c = {}, {}
    for hour in range(HOURS)[:: 1 - 2 * direction]:
        x = {(sample, cell): [grids[sample, hour][cell]] for sample in range(SAMPLES) for cell in CELLS}
        from_x, from_h = normalised_convolution(x, wx, gains[0]), normalised_convolution(h, wh, gains[1])
        for key, k in itertools.product(x, range(FILTERS)):
            n = np.broadcast_to((from_x[key] + from_h[key]).reshape(-1, FILTERS), (4, FILTERS))[:, k]
            (bi, bf, bc, bo), (wci, wcf, wco) = biases[:, k], peepholes[:, *key[1], k]
            before = c.get((key, k), 0)
            i, f = sigmoid(n[0] + wci * before + bi), sigmoid(n[1] + wcf * before + bf)
            c[key, k] = f * before + i * activation(n[2] + bc)
            o = sigmoid(n[3] + wco * c[key, k] + bo)
            h.setdefault(key, [0] * FILTERS)[k] = o * activation(c[key, k])
    return [[h.get((sample, cell), [0] * FILTERS) for cell in np.ndindex(2, 3)] for sample in range(SAMPLES)]


def random_case(**options):
    random, layer = np.random.default_rng(0), BidirectionalConvLstm(OCCUPIED, FILTERS, 2, **options)
    grids = random.normal(1, 2, (SAMPLES, HOURS, 2, 3)).astype(np.float32)
    layer.build(grids.shape)
    for weight in layer.trainable_weights:
        weight.assign(random.normal(0.2, 0.7, weight.shape))
    return layer, grids


def run(layer, grids, training):
    return keras.ops.convert_to_numpy(layer(grids, training=training))


@pytest.mark.parametrize(
    ("name", "activation", "separate"), [("relu", lambda v: max(v, 0), False), ("tanh", math.tanh, True)]
)
def test_both_directions_follow_the_equations(name, activation, separate):
    layer, grids = random_case(activation=name, separate_gates=separate)
    found = run(layer, grids, training=True)
    assert abs(found).mean() > 0.05
    for direction in (0, 1):
        expected = by_the_equations(layer, grids, direction, activation)
        np.testing.assert_allclose(found[:, direction], expected, atol=2e-5)


def test_a_forecast_uses_the_statistics_of_training_and_not_its_own_batch(monkeypatch):
    monkeypatch.setattr("pm25cli.models.papers.convlstm.MOMENTUM", 0)
    layer, grids = random_case()
    trained = run(layer, grids, training=True)
    np.testing.assert_allclose(run(layer, grids[:1], training=False), trained[:1], atol=2e-5)
