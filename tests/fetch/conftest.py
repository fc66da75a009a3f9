import logging

import pandas as pd
import pytest

from pm25cli.cli.main import main
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.store.workspace import Workspace
from tests.services import Services, simulated_tables

DAY = pd.Timedelta(days=1)


@pytest.fixture
def workspace(tmp_path):
    """For grids over Beijing, which reach station a alone."""
    return Workspace.create(
        tmp_path / "w", Network([Station("a", 40, 116.25), Station("far", 30, 104)]), "UTC"
    )


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Make a workspace and the services that feed it, with 25 simulated days on each side of `now`."""
    running = []

    def make(network="beijing", zone=CHINA_ZONE, now="2022-10-01T10:40+08:00", days=25, settings=""):
        network = PRESETS[network] if isinstance(network, str) else network
        now = pd.Timestamp(now)
        services = Services(network, *simulated_tables(network, now - days * DAY, now + 12 * DAY), now=now)
        running.append(services.__enter__())
        services.install(monkeypatch)
        root = Workspace.create(tmp_path / f"workspace-{len(running)}", network, zone).root
        with (root / "pm25.toml").open("a", encoding="utf-8") as file:
            file.write(f"[fetch]\nretry_pause_seconds = 0\n{settings}\n")
        return Workspace(root), services

    yield make
    for services in running:
        services.__exit__()


@pytest.fixture
def command(capsys):
    """Run a whole command line in this process, where the services' clock holds. Returns what it said."""
    log = logging.getLogger("pm25cli")

    def run(line, workspace=None, code=0):
        where = ["--workspace", str(workspace.root)] if workspace else []
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *where])
        said = "".join(capsys.readouterr())
        assert ending.value.code == code, said
        return said

    yield run
    for handler in log.handlers:
        handler.close()
    log.handlers.clear()
    log.propagate = True


@pytest.fixture
def stored():
    """A source's hourly values, indexed by station and time."""

    def read(workspace, source, truth=None, atol=1e-3):
        """With `truth`, first check every stored value against it."""
        table = workspace.series.read(source=source).get(source, pd.DataFrame(columns=["station", "time"]))
        table = table.astype({"station": str}).set_index(["station", "time"]).sort_index()
        if truth is not None:
            expected = truth.set_index(["station", "time"]).reindex(table.index)
            assert len(table)
            for name in expected.columns.intersection(table.columns):
                assert (table[name] - expected[name]).abs().max() <= atol, name
        return table

    return read
