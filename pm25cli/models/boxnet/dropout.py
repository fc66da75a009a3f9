"""Dropout that draws one random number a step. Importing this starts Keras."""

from math import prod
from typing import Any

import numpy as np

from pm25cli.models.backend import keras

ops = keras.ops
Tensor = Any

MASKS = 2**16


def dropout(values: Tensor, rate: float, seeds: keras.random.SeedGenerator) -> Tensor:
    """The mask is cut from a fixed run of coin tosses, at a random place. `values` needs a known shape.

    On a processor, XLA draws a number for each value so slowly that it would take half of a step.
    """
    size = prod(values.shape)
    # TensorFlow would copy booleans into its graph one by one.
    tosses = (np.random.default_rng(0).random(size + MASKS) >= rate).astype(np.uint8)
    # A slice would be compiled anew for each place.
    mask = ops.take(tosses, ops.arange(size) + keras.random.randint((), 0, MASKS, seed=seeds), axis=0)
    return ops.where(ops.reshape(mask, values.shape) > 0, values / (1 - rate), 0)
