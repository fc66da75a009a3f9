import os
import subprocess
import sys

import numpy as np

from pm25cli.models.backend import fit_network, keras
from tests.simulated import simulated_workspace

COMPILING = """
from pm25cli.models.backend import keras
network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
network.compile(jit_compile=True)
network.predict_on_batch(keras.ops.ones((1, 1)))
"""


def test_the_training_step_is_traced_once():
    traces, ones = [], np.ones((4, 1), np.float32)

    def loss(target, estimate):
        traces.append(estimate)
        return (target - estimate) ** 2

    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    network.compile("adam", loss)
    fit_network(network, lambda _: (ones, ones), 3, 2, "Training")
    assert len(traces) == 1
    assert int(network.optimizer.iterations) == 6


def test_xla_compiles_quietly_and_repeatably_and_with_the_users_flags(tmp_path):
    env = os.environ | {"XLA_FLAGS": f"--xla_dump_to={tmp_path}"}
    result = subprocess.run([sys.executable, "-c", COMPILING], env=env, capture_output=True, check=True)
    assert result.stdout + result.stderr == b""
    assert "xla_gpu_deterministic_ops: true" in next(tmp_path.glob("*.debug_options")).read_text()


def test_a_flag_that_xla_does_not_know_is_named(pm25, tmp_path):
    workspace, env = simulated_workspace(tmp_path)[0], {"XLA_FLAGS": "--xla_outdated=true"}
    result = pm25("train", "--model", "bpnn", "--horizon", 1, workspace=workspace, env=env, code=1)
    assert "XLA_FLAGS: --xla_outdated=true" in result.stderr
