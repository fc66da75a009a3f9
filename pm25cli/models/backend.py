"""Keras, started quietly on the chosen device, and the training loop that all networks share.

Import `keras` from here, and only inside code that trains or that cannot predict without it.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.prefetch import built_ahead
from pm25cli.domain.progress import progress
from pm25cli.models.silence import silenced

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Without its own pool, TensorFlow asks the system anew for each step's memory: a third of its time.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
# So would the threads that draw batches, unless glibc keeps 64 MB spare (-2) for arrays up to 32 MB (-3).
if sys.platform == "linux":
    for option, megabytes in {-2: 64, -3: 32}.items():
        ctypes.CDLL(None).mallopt(option, megabytes << 20)
# Both libraries would otherwise take the whole card's memory at once.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A card would otherwise add in any order and pick its kernels by timing them, so no seed would repeat.
os.environ["XLA_FLAGS"] = f"--xla_gpu_deterministic_ops=true {os.environ.get('XLA_FLAGS', '')}"
if os.environ.get("PM25_DEVICE") == "cpu":
    os.environ.update(CUDA_VISIBLE_DEVICES="-1", JAX_PLATFORMS="cpu")

with silenced():
    import keras

    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        DEVICE = "gpu" if tf.config.list_physical_devices("GPU") else "cpu"
    else:
        DEVICE = keras.distribution.list_devices()[0].split(":")[0]

if os.environ.get("PM25_DEVICE") == "gpu" and DEVICE != "gpu":
    raise Pm25Error('No GPU was found. Install the extra with `pip install ".[gpu]"`, or use --device auto.')

__all__ = ["DEVICE", "fit_network", "keras"]


def fit_network(
    network: keras.Model,
    batch: Callable[[int], Any],
    steps: int,
    epochs: int,
    description: str,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    at_once: int | None = None,
    **fit_options: Any,
) -> keras.callbacks.History:
    """Fit a compiled network to `batch(0)`, `batch(1)`, ..., with `steps` of them an epoch.

    Batches are built ahead on other threads, so each must depend on its number alone. Give them all one
    shape, which the network is compiled for. With `at_once`, each call returns that many, stacked.
    """
    # Left to make its variables in the first step, it would have TensorFlow trace that step twice.
    network.optimizer.build(network.trainable_variables)
    batches = built_ahead(batch, range(-(-steps * epochs // (at_once or 1))))
    with progress(description, steps * epochs) as advance:
        report = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: advance(steps))
        return network.fit(
            _feed(batches, at_once),
            steps_per_epoch=steps,
            epochs=epochs,
            callbacks=[report, *callbacks],
            shuffle=False,
            verbose=0,
            **fit_options,
        )


def _feed(batches: Iterator[Any], at_once: int | None) -> Any:
    """TensorFlow would tune its pipeline on a thread, and can wait up to a minute for that to end."""
    if keras.backend.backend() != "tensorflow":
        picks = [itemgetter(place) for place in range(at_once or 0)]
        return (keras.tree.map_structure(pick, v) for v in batches for pick in picks) if picks else batches
    first, options = next(batches), tf.data.Options()
    options.autotune.enabled = False
    shapes = tf.nest.map_structure(lambda values: tf.TensorSpec(values.shape, values.dtype), first)
    dataset = tf.data.Dataset.from_generator(lambda: chain([first], batches), output_signature=shapes)
    return (dataset.unbatch() if at_once else dataset).prefetch(2).with_options(options)
