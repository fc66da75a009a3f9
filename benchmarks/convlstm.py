"""An epoch of `cr-lstm`, timed beside the same network made of stock `Bidirectional(ConvLSTM2D)` layers.

    python benchmarks/convlstm.py [--steps 90] [--rounds 5] [--batch 32] [--xla-stock]

The data is simulated, at Beijing's twelve stations. All sides have the default sizes and train through the
model's own loop. They take turns, a short epoch each, so that other work on the machine slows them alike;
the first epoch, which compiles, is given apart. The stock layers have no batch normalisation and no
peepholes, and run without XLA, under which they are several times slower on a CPU.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.models import backend
from pm25cli.models.papers.cr_lstm import CrLstm, CrLstmOptions
from pm25cli.models.papers.network import LEAST_STEPS
from pm25cli.sources.simulated import simulate
from pm25cli.store.workspace import Workspace
from pm25cli.training.examples import load_examples

layers = backend.keras.layers


class StockCrLstm(CrLstm):
    def convolved(self, grids):
        options, penalty = self.options, backend.keras.regularizers.L2(self.options.l2)
        layer = layers.ConvLSTM2D(
            options.filters,
            options.kernel_size,
            padding="same",
            activation=options.activation,
            kernel_regularizer=penalty,
            recurrent_regularizer=penalty,
        )
        return layers.Bidirectional(layer)(backend.keras.ops.expand_dims(grids, -1))


def epoch_of(model, examples, xla):
    """A function that trains the model's network for one more epoch, and returns seconds and CPU seconds."""
    with patch.object(backend, "fit_network") as prepared:
        model.fit(examples)
    network, *arguments = prepared.call_args.args
    network.jit_compile = xla

    def epoch():
        wall, cpu = time.perf_counter(), time.process_time()
        backend.fit_network(network, *arguments)
        return time.perf_counter() - wall, time.process_time() - cpu

    return epoch


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"steps": LEAST_STEPS, "rounds": 5, "batch": CrLstmOptions().batch}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--xla-stock", action="store_true")
    given = parser.parse_args()
    if given.steps < LEAST_STEPS:
        parser.error(f"with under {LEAST_STEPS} steps, the models would shrink their batches")
    with tempfile.TemporaryDirectory() as folder:
        days = 10 + given.steps * given.batch // 24
        simulation = simulate(PRESETS["beijing"], pd.Timestamp("2023-04-30", tz=CHINA_ZONE), days)
        workspace = Workspace.create(Path(folder), simulation.network, CHINA_ZONE, simulated=True)
        workspace.series.write("import", [Batch("hourly", simulation.readings())])
        examples = load_examples(workspace, 24)
    sizes = {"lag": 12, "epochs": 1, "steps": given.steps, "batch": given.batch}
    sides = {
        "stock layers": epoch_of(StockCrLstm(24, CrLstmOptions(**sizes)), examples, given.xla_stock),
        "cr-lstm": epoch_of(CrLstm(24, CrLstmOptions(**sizes)), examples, True),
        "separate_gates": epoch_of(CrLstm(24, CrLstmOptions(**sizes, separate_gates=True)), examples, True),
    }
    times = np.array([[epoch() for epoch in sides.values()] for _ in range(1 + given.rounds)])
    usual, ratios = np.median(times[1:], 0), np.median(times[1:, :1] / times[1:], 0)
    print(f"{given.steps} batches of {given.batch}, {backend.keras.backend.backend()}, {backend.DEVICE}")
    print(f"{'':16}{'first, s':>10}{'epoch, s':>10}{'CPU, s':>10}{'speed':>10}{'by CPU':>10}")
    for side, name in enumerate(sides):
        print(f"{name:16}" + "".join(f"{v:10.2f}" for v in (times[0, side, 0], *usual[side], *ratios[side])))


if __name__ == "__main__":
    main()
