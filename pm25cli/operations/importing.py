"""Importing files, folders and zips. A file is stored whole or not at all, and never stops the others."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePath

import pandas as pd

from pm25cli.domain.batch import IMPORTED, Batch, Kind
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.progress import progress
from pm25cli.domain.stations import Network, Station
from pm25cli.operations import weather_stations
from pm25cli.operations.gridded import grid_batches, is_grid, store_batches
from pm25cli.operations.import_report import ImportReport
from pm25cli.operations.stations import add_stations, plan_addition
from pm25cli.sources.archives import Ignored, Member, Unreadable, files_under, unpack
from pm25cli.sources.grid_files import GRID_STARTS
from pm25cli.sources.station_list import looks_like_station_list, read_station_list
from pm25cli.sources.table_files import checked_options, read_table_file
from pm25cli.sources.tables.findings import Findings
from pm25cli.sources.tables.options import DEFAULTS, ImportOptions, Setting
from pm25cli.store.changes import source_name
from pm25cli.store.workspace import Workspace

__all__ = ["ImportOptions", "ImportReport", "import_paths"]

ROWS_PER_COMMIT = 1_500_000
"""Bounds memory, yet is a month of 2,000 stations, so that a month's file is rarely written twice."""


def import_paths(
    workspace: Workspace, paths: Sequence[Path], options: ImportOptions = DEFAULTS, source: str = IMPORTED
) -> ImportReport:
    """Store what these files, folders and zips hold. Where they disagree, the later file wins.

    A file that cannot be read is listed in the report's `failures` and raises nothing.
    """
    job = _Import(workspace, checked_options(options), source_name(source))
    files = job.files([Path(path).expanduser() for path in paths])
    with progress("Importing", sum(max(_size(path), 1) for path, _ in files)) as advance:
        for path, named in files:
            job.take(path, named)
            advance(max(_size(path), 1))
    return job.finish()


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


class _Import:
    def __init__(self, workspace: Workspace, options: ImportOptions, source: str) -> None:
        self.workspace, self.options, self.source = workspace, options, source
        self.report = ImportReport()
        others = read_station_list(options.weather_stations) if options.weather_stations else None
        if options.position:
            others = Network([Station("weather station", *options.position)])
        delay = options.run_delay_hours
        delay = workspace.settings.fetch.run_delay_hours if delay is None else delay
        self.setting = Setting(workspace.stations.network(), workspace.clock, options, delay, others)
        self.issue_time = workspace.clock.parse(options.issue_time) if options.issue_time else None
        if options.station:
            (others or self.setting.network).require(options.station)
        self.pending: list[tuple[str, Batch]] = []
        self.rows = 0
        self.kept: dict[Kind, list[pd.DataFrame]] = defaultdict(list)
        self.found_lists: list[tuple[str, Findings]] = []

    def files(self, paths: list[Path]) -> list[tuple[Path, bool]]:
        """Each file, and whether the user named it. Named station lists come first."""
        workspace = self.workspace
        own = [workspace.series.root, workspace.features, workspace.models, workspace.forecasts]
        own += [workspace.reports, workspace.downloads, workspace.locks, workspace.root / "logs"]
        skipped = {path.resolve() for path in (*own, self.options.weather_stations) if path}
        files = []
        for path in paths:
            if not path.is_dir():
                if (
                    not self.options.weather_stations
                    or path.resolve() != self.options.weather_stations.resolve()
                ):
                    files.append((path, True))
                continue
            found = files_under(path, skipped)
            self.report.ignored_files += [item.name for item in found if isinstance(item, Ignored)]
            if not (inside := [(item, False) for item in found if isinstance(item, Path)]):
                self.report.failures[str(path)] = f"{path} holds no data files. Check the folder."
            files += inside
        if len(files) > 1:
            files.sort(key=lambda file: not (file[1] and looks_like_station_list(file[0])))
        return files

    def take(self, path: Path, named: bool) -> None:
        empty = True
        for item in self._contents(path):
            if isinstance(item, Ignored):
                self.report.ignored_files.append(item.name)
                continue
            empty, name = False, str(item) if isinstance(item, Path) else item.name
            try:
                if isinstance(item, Unreadable):
                    raise Pm25Error(item.problem)
                sheets = self._read(item)
            except Pm25Error as error:
                self.report.failures[name] = str(error)
            else:
                self._accept(name, sheets, named and name == str(path))
        if empty:
            self.report.failures[str(path)] = f"{path} holds no data files. Check the archive."

    def _contents(self, path: Path) -> Iterator[Path | Member | Unreadable | Ignored]:
        """A grid on disk is read where it lies, because it may be larger than memory."""
        try:
            on_disk = path.is_file() and is_grid(path)
        except OSError:
            on_disk = False
        return iter([path]) if on_disk else unpack(path)

    def _read(self, item: Path | Member) -> list[Findings]:
        if isinstance(item, Path):
            return [self._grid(item, str(item))]
        if item.content.startswith(GRID_STARTS):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, PurePath(item.name).name[-100:])
                path.write_bytes(item.content)
                return [self._grid(path, item.name)]
        sheets = read_table_file(item.content, item.name, self.setting)
        for batch in (batch for findings in sheets for batch in findings.elsewhere):
            points = batch.table[weather_stations.POSITION].drop_duplicates().to_numpy()
            if not weather_stations.in_reach(self.setting.network.positions, points).any():
                raise Pm25Error(
                    f"{item.name} holds weather from more than {weather_stations.REACH_KM} km away from all "
                    f"your stations, at {points[0, 0]:g},{points[0, 1]:g}. Is the latitude first?"
                )
        return sheets

    def _grid(self, path: Path, name: str) -> Findings:
        options = self.options
        try:
            batches = grid_batches(
                self.workspace,
                path,
                self.source,
                variable=options.variable,
                year=options.year,
                issue_time=self.issue_time,
                run_delay_hours=options.run_delay_hours,
                units=options.units,
                keep=not options.dry_run,
            )
        except Pm25Error as error:
            # The members of every ERA5 zip have the same names, so only the whole path tells them apart.
            problem = str(error).replace(str(path), path.name)
            named = name + problem.removeprefix(path.name)
            raise Pm25Error(named if problem.startswith(path.name) else f"{name}: {problem}") from None
        return Findings("grid", batches)

    def _accept(self, name: str, sheets: list[Findings], named: bool) -> None:
        lists = [findings for findings in sheets if findings.listed]
        if not named or len(lists) < len(sheets):
            self.found_lists += [(name, findings) for findings in lists]
            sheets = [findings for findings in sheets if not findings.listed]
        for findings in sheets:
            if findings.elsewhere:
                findings.form += " at weather stations"
        self.report.record(sheets)
        for findings in sheets:
            if findings.listed:
                self._add(findings)
            self.pending += [(findings.form, batch) for batch in findings.batches if len(batch.table)]
            self.rows += sum(len(batch.table) for batch in findings.batches)
            for batch in findings.elsewhere:
                self.report.read[findings.form].count(batch)
                if not self.options.dry_run:
                    weather_stations.keep(self.workspace, self.source, batch)
                    self.kept[batch.kind].append(batch.table)
        if self.rows >= ROWS_PER_COMMIT:
            self._commit()

    def _add(self, findings: Findings) -> None:
        stations = list(findings.listed or ())
        if self.options.dry_run:
            addition = plan_addition(self.setting.network, stations)
        else:
            addition = add_stations(self.workspace, stations)
        self.setting = replace(self.setting, network=addition.network)
        self.report.read[findings.form].stations.update(station.id for station in stations)
        self.report.added_stations += addition.added
        self.report.updated_stations += addition.updated
        self.report.changes += addition.extracted

    def _commit(self) -> None:
        batches = []
        for (form, kind), alike in groupby(self.pending, lambda item: (item[0], item[1].kind)):
            batches.append(Batch(kind, pd.concat([batch.table for _, batch in alike], ignore_index=True)))
            self.report.read[form].count(batches[-1])
        self.pending, self.rows = [], 0
        # A stored run never changes, so its variables must arrive together even from separate files.
        if len(runs := [batch.table for batch in batches if batch.kind == "runs"]) > 1:
            batches = [*(batch for batch in batches if batch.kind != "runs"), Batch("runs", pd.concat(runs))]
        if batches and not self.options.dry_run:
            self.report.changes += store_batches(self.workspace, self.source, batches)

    def finish(self) -> ImportReport:
        # An archive often holds a whole country's list, which must not slip into one city's workspace.
        only_lists = not self.report.read
        for name, findings in self.found_lists:
            if only_lists:
                self._accept(name, [findings], named=True)
            else:
                self.report.notes[
                    f"Left out the station list {name}. To add them: pm25 stations add FILE."
                ] = None
        self._commit()
        for kind, tables in self.kept.items():
            self.report.changes += weather_stations.store_weighted(self.workspace, self.source, kind, tables)
        return self.report
