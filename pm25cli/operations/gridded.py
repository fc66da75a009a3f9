"""Gridded files brought to the workspace's stations, and kept for stations added later."""

import hashlib
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import replacing
from pm25cli.domain.progress import track
from pm25cli.domain.stations import Network
from pm25cli.domain.variables import LAND, WEATHER
from pm25cli.sources import geotiff
from pm25cli.sources.grid_files import datasets_in, format_of, reporting_unreadable
from pm25cli.sources.grid_variables import unit_of
from pm25cli.store.changes import Changes, source_name
from pm25cli.store.formats import read_document, write_document
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

LARGEST_KEPT_BYTES = 2 * 2**30
NOTE = ".kept.json"


def is_grid(path: Path) -> bool:
    return format_of(path) in ("netcdf", "grib", "geotiff")


def grid_batches(
    workspace: Workspace,
    path: Path,
    source: str,
    *,
    variable: str | None = None,
    year: int | None = None,
    issue_time: pd.Timestamp | None = None,
    run_delay_hours: int | None = None,
    units: Mapping[str, str] | None = None,
    keep: bool = True,
) -> list[Batch]:
    """A NetCDF, GRIB or GeoTIFF file's values at every station, ready to store under `source`.

    A forecast becomes weather runs, issued `run_delay_hours` after its model started. `issue_time` says
    instead when the file's one run became available. `variable` and `year` describe a GeoTIFF. `units`
    overrides the file's own, by our variable names. With `keep`, a copy stays for `extract_kept`.
    """
    if issue_time is not None:
        issue_time += (run_delay_hours or 0) * time.HOUR
    options = {
        "variable": variable,
        "year": year,
        "issue_time": None if issue_time is None else issue_time.isoformat(),
        "delay_hours": workspace.settings.fetch.run_delay_hours
        if run_delay_hours is None
        else run_delay_hours,
        "units": dict(units or {}),
    }
    network = workspace.stations.network()
    batches = read_grid(workspace, path, network, **options)  # type: ignore[arg-type]
    if not batches:
        raise Pm25Error(f"{path.name} has no value at any station. Check its area against `pm25 stations`.")
    if keep:
        _keep(workspace, path, source, options)
    return batches


def read_grid(
    workspace: Workspace,
    path: Path,
    network: Network,
    variable: str | None = None,
    year: int | None = None,
    issue_time: str | None = None,
    delay_hours: int = 0,
    units: Mapping[str, str] | None = None,
) -> list[Batch]:
    """`grid_batches` for these stations only. Empty if the file reaches none of them."""
    with reporting_unreadable(path):
        if format_of(path) == "geotiff":
            variable, year = geotiff.subject_of(path, variable, year)
            batches = [_image_batch(workspace, path, network, variable, year, units or {})]
        else:
            issued = None if issue_time is None else pd.Timestamp(issue_time)
            batches = list(_field_batches(workspace, path, network, issued, delay_hours, units or {}))
    return [batch for batch in batches if any(c.notna().any() for c in _value_columns(batch.table))]


def store_batches(workspace: Workspace, source: str, batches: list[Batch]) -> Changes:
    changes = workspace.series.write(source, [batch for batch in batches if batch.kind != "runs"])
    return sum((workspace.runs.write(source, b.table) for b in batches if b.kind == "runs"), changes)


def extract_kept(workspace: Workspace, stations: Network) -> Changes:
    """Store what the kept downloads and imported grids hold for these stations, oldest file first."""
    from pm25cli.operations.fetch.china import extract_kept_days
    from pm25cli.operations.fetch.uci import extract_kept_archive

    changes = Changes()
    notes = {path: read_document(path, "Delete it.") for path in workspace.downloads.rglob(f"*{NOTE}")}
    for path in track(sorted(notes, key=lambda path: notes[path]["kept"]), "Reading kept grids"):
        file = path.with_name(path.name.removesuffix(NOTE))
        try:
            if file.exists():
                batches = read_grid(workspace, file, stations, **notes[path]["options"])
                changes += store_batches(workspace, notes[path]["source"], batches)
        except Pm25Error as error:
            log.warning("%s was left out: %s", file, error)
    return changes + extract_kept_days(workspace, stations) + extract_kept_archive(workspace, stations)


def note_kept(path: Path, source: str, options: Mapping[str, object] | None = None) -> None:
    """Record beside a kept grid how to read it again. File times would not survive a copied workspace."""
    kept = pd.Timestamp.now("UTC").isoformat(timespec="microseconds")
    write_document(
        path.with_name(path.name + NOTE), {"source": source, "options": options or {}, "kept": kept}
    )


def _keep(workspace: Workspace, path: Path, source: str, options: Mapping[str, object]) -> None:
    if path.stat().st_size > LARGEST_KEPT_BYTES:
        log.info("%s is too large to keep a copy of. Import it again after adding stations.", path.name)
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    copy = workspace.downloads / "grids" / source_name(source) / f"{digest}-{path.name[-60:]}"
    if not copy.exists():
        with replacing(copy) as draft:
            shutil.copyfile(path, draft)
    note_kept(copy, source, options)


def _value_columns(table: pd.DataFrame) -> Iterator[pd.Series]:
    return (column for _, column in table.items() if column.dtype.kind == "f")


def _image_batch(
    workspace: Workspace, path: Path, network: Network, variable: str, year: int, units: Mapping[str, str]
) -> Batch:
    values = geotiff.sample(path, network.positions) * unit_of(variable, units.get(variable, "")).scale
    if variable == "ndvi" and (np.abs(values) > 1).any():
        raise Pm25Error(
            f"{path.name} reads {np.nanmax(np.abs(values)):g}, but NDVI lies between -1 and 1. "
            "If it is scaled as MODIS is, pass --unit ndvi=0.0001."
        )
    end = pd.Timestamp(year + 1, 1, 1, tz=workspace.clock.zone)
    return Batch("yearly", pd.DataFrame({"station": network.ids, "time": end, variable: values}))


def _field_batches(
    workspace: Workspace,
    path: Path,
    network: Network,
    issued: pd.Timestamp | None,
    delay_hours: int,
    units: Mapping[str, str],
) -> Iterator[Batch]:
    from pm25cli.features.grid_series import Sampler, require_possible, series_of, table_of
    from pm25cli.sources.grids import fields_in

    sampler, alike = Sampler(network), defaultdict(list)
    names: list[str] = []
    for dataset in datasets_in(path, sampler.cells):
        names += map(str, dataset.data_vars)
        for grid in fields_in(dataset):
            is_run = issued is not None or grid.stamps[0] is not None
            if is_run and grid.variable not in WEATHER:
                continue
            series = series_of(grid, sampler, units, is_run)
            require_possible(series.variable, series.values)
            delay = 0 if grid.has_delay_included else delay_hours
            starts = None if series.starts is None else series.starts.tobytes()
            alike[series.variable in LAND, series.valid.tobytes(), starts, delay].append(series)
    if not alike:
        raise Pm25Error(
            f"{path.name} holds no surface variable that pm25 knows (it has: {', '.join(names[:12])}). "
            "docs/data-sources.md lists the names that it reads."
        )
    runs = []
    for (is_land, *_, delay), group in alike.items():
        table = table_of(group, network)
        if "issue_time" in table:
            runs.append(_issued(table, path, issued, delay))
        elif is_land:
            yield _yearly(table, workspace, exported=_is_hourly(group[0].valid))
        elif table["time"].max() > time.now() + 2 * time.HOUR:
            raise Pm25Error(f"{path.name} holds hours still to come. If it is a forecast, pass --issue-time.")
        else:
            yield Batch("hourly", table)
    if runs:
        yield Batch("runs", reduce(_joined, runs))


def _joined(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    key = ["station", "issue_time", "valid_time"]
    return pd.concat([one, other]).groupby(key, as_index=False, observed=True).last()


def _issued(table: pd.DataFrame, path: Path, issued: pd.Timestamp | None, delay_hours: int) -> pd.DataFrame:
    if issued is None:
        return table.assign(issue_time=table["issue_time"] + delay_hours * time.HOUR)
    if table["issue_time"].nunique() > 1:
        raise Pm25Error(f"{path.name} holds several runs, each with its own time. Leave out --issue-time.")
    return table.assign(issue_time=issued)


def _is_hourly(stamps: np.ndarray) -> bool:
    return bool((np.diff(stamps) == 3600).any())


def _yearly(table: pd.DataFrame, workspace: Workspace, exported: bool) -> Batch:
    """Each year's mean. An export repeats in every hour the value of the year before."""
    times = table["time"].dt.tz_convert(workspace.clock.zone) - time.HOUR if exported else table["time"]
    years = times.dt.year + (not exported)
    table = table.drop(columns="time").groupby(["station", years], observed=True).mean().reset_index()
    ends = pd.to_datetime(table["time"].astype(str), format="%Y").dt.tz_localize(workspace.clock.zone)
    return Batch("yearly", table.assign(time=ends))
