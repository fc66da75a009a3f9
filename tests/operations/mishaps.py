"""Killing commands, starving them of disk and running two at once, and checking what they leave behind.

Commands run in forks of a process that has the libraries loaded, so that a kill lands in the work itself.
"""

import json
import multiprocessing
import os
import resource
import signal
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd

from pm25cli.cli.main import main
from pm25cli.domain.batch import Batch
from pm25cli.operations.status import status
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        __name__,
        "lightgbm",
        "pm25cli.operations.cycle",
        "pm25cli.operations.importing",
        "pm25cli.operations.reporting",
    ]
)
STATIONS, HORIZON = 3, 192
SETTINGS = """
[training]
model = "{model}"
[models.gbm]
trees = 60
rows = 8000
[models.boxnet]
epochs = 1
[operations]
stale_readings_hours = 24
"""


def _command(arguments, pipe, largest_file):
    for descriptor in (1, 2):
        os.dup2(pipe.fileno(), descriptor)
    sys.stdout = sys.stderr = os.fdopen(1, "w", encoding="utf-8")
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    main(arguments)


class Command:
    def __init__(self, arguments, largest_file=None):
        self._output, pipe = FORKS.Pipe(duplex=False)
        self._process = FORKS.Process(target=_command, args=[list(map(str, arguments)), pipe, largest_file])
        self._process.start()
        pipe.close()

    def end(self, kill_after=None):
        """Its exit code, which is -9 if the kill came in time, and its words."""
        if kill_after is not None:
            self._process.join(kill_after)
            self._process.kill()
        with self._output, open(self._output.fileno(), encoding="utf-8", closefd=False) as output:
            said = output.read()
        self._process.join()
        assert "Traceback" not in said, said
        return self._process.exitcode, said


class Service:
    """A simulated workspace whose readings end at the present hour, and which `pm25 run` keeps going."""

    COMMANDS = ("import", "features", "train", "forecast", "run")

    def __init__(self, root, scratch, model, days=70):
        now = pd.Timestamp.now("Asia/Shanghai").floor("h")
        simulation = simulate(simulated_network(STATIONS), now, days)
        Workspace.create(root, simulation.network, "Asia/Shanghai", simulated=True)
        with (root / "pm25.toml").open("a") as file:
            file.write(SETTINGS.format(model=model))
        self.workspace, self.file = Workspace(root), Path(scratch, "readings.csv")
        self.readings, self.offset, self.archived = simulation.readings(), 0, set()
        self.workspace.series.write("import", [Batch("hourly", self.readings)])
        self.workspace.runs.write("import", simulation.run(now))
        self.recover()

    def start(self, name, largest_file=None):
        arguments = [name, *[self.file] * (name == "import"), "--workspace", self.workspace.root]
        return Command(arguments, largest_file)

    def prepare(self, name):
        """Give the command work to do: every reading is corrected by one, in a file or in the store."""
        corrected = self.readings.assign(pm25=self.readings["pm25"] + self.offset + 1)
        if name == "import":
            corrected[["station", "time", "pm25"]].to_csv(self.file, index=False)
        else:
            self.workspace.series.write("import", [Batch("hourly", corrected)])
            self.offset += 1

    def seconds(self, name):
        self.prepare(name)
        began = time.perf_counter()
        code, said = self.start(name).end()
        assert code == 0, said
        seconds = time.perf_counter() - began
        self.check()
        return seconds

    def kill(self, name, after):
        """Whether the command was still at work."""
        self.prepare(name)
        code, said = self.start(name).end(kill_after=after)
        assert code in (0, -signal.SIGKILL), said
        self.check()
        self.recover()
        return code != 0

    def recover(self):
        code, said = self.start("run").end()
        assert code == 0, said
        self.check()
        assert all("The disk has only" in problem for problem in status(self.workspace)["problems"])

    def check(self):
        """The readings are all old or all new, no forecast has left the archive, and every file is whole."""
        workspace = self.workspace
        stored = workspace.series.read()["import"].astype({"station": str})
        both = stored.merge(self.readings, on=["station", "time"]).dropna(subset="pm25_y")
        assert len(both) == self.readings["pm25"].count()
        (offset,) = np.unique(both["pm25_x"] - both["pm25_y"])
        assert offset in (self.offset, self.offset + 1)
        self.offset = offset
        archived = set(workspace.archive.issued())
        assert archived >= self.archived
        assert all(len(entry.table("hourly")) and entry.record() for entry in archived - self.archived)
        self.archived = archived
        whole = (168 * STATIONS, HORIZON * STATIONS)
        assert pd.read_csv(workspace.forecasts / "latest.csv")["expires"].count() in whole
        document = json.loads((workspace.forecasts / "latest.json").read_bytes())
        assert sum(len(station["pm25"]) for station in document["stations"]) in whole
        with netCDF4.Dataset(workspace.forecasts / "latest.nc") as file:
            assert file["q90"][:].count() in whole

    def starve(self, name, largest_file=None):
        """Run with a limit on the size of files, or on a disk that is full. Whether that stopped it."""
        code, said = self.start(name, largest_file).end()
        assert code == 0 or (code in (1, 3) and "disk space" in said), said
        return code != 0

    def race(self):
        """Two runs at once, with one correction to work on: their exit codes."""
        self.prepare("run")
        before = len(self.archived)
        codes = sorted(command.end()[0] for command in [self.start("run"), self.start("run")])
        self.check()
        assert codes in ([0, 0], [0, 75])
        crossed_an_hour = len({entry.issue_time for entry in self.workspace.archive.issued()[-2:]}) > 1
        assert len(self.archived) == before + 1 or crossed_an_hour
        return codes
