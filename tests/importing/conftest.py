import pandas as pd
import pytest

from pm25cli.domain.stations import Network, Station
from pm25cli.operations.importing import ImportOptions, import_paths
from pm25cli.store.changes import variables_in
from pm25cli.store.workspace import Workspace


class Desk:
    """A workspace, and a folder beside it for the files that a test imports."""

    def __init__(self, workspace, folder):
        self.workspace, self.folder = workspace, folder
        folder.mkdir()

    def write(self, content, name="air.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, *paths, source="import", **options):
        return import_paths(self.workspace, paths, ImportOptions(**options), source)

    def load(self, content, name="air.csv", kind="hourly", **options):
        report = self.run(self.write(content, name), **options)
        assert not report.failures
        self.report = report
        return self.values(kind)

    def refusal(self, content, name="air.csv", **options):
        (message,) = self.run(self.write(content, name), **options).failures.values()
        assert not self.workspace.series.partitions()
        return message

    def values(self, kind="hourly", source="import"):
        """What is stored, as {(station, local time, variable): value}."""
        table = self.workspace.series.read(kind).get(source, pd.DataFrame())
        return {
            (row["station"], self.label(row["time"]), name): round(row[name], 3)
            for row in table.to_dict("records")
            for name in variables_in(table)
            if pd.notna(row[name])
        }

    def label(self, stamp):
        local = stamp.tz_convert(self.workspace.clock.zone)
        return f"{local:%Y-%m-%d %H:%M}{' summer' if local.dst() else ''}"


@pytest.fixture
def desk(beijing, tmp_path):
    return Desk(beijing, tmp_path / "files")


@pytest.fixture
def desk_in(tmp_path):
    """Makes a desk in another zone, whose stations have the given ids."""

    def make(zone, *ids):
        network = Network(Station(name, 51.5 + n / 10, -0.2) for n, name in enumerate(ids))
        return Desk(Workspace.create(tmp_path / "other", network, zone), tmp_path / "other-files")

    return make
