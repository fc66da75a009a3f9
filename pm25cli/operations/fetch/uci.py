"""The Beijing Multi-Site Air-Quality Data (Song Xi Chen; UCI Machine Learning Repository, no. 501)."""

import tempfile
import zipfile
import zlib
from pathlib import Path

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import locked
from pm25cli.domain.presets import PRESETS
from pm25cli.domain.stations import Network
from pm25cli.operations.fetch.job import FetchReport, Period, fetching
from pm25cli.sources.http import Service, ServiceError
from pm25cli.store.changes import Changes
from pm25cli.store.workspace import Workspace

SOURCE = "uci"
URL = "https://archive.ics.uci.edu"
PATH = "static/public/501/beijing+multi+site+air+quality+data.zip"
MEGABYTES = 8


def has_uci_stations(network: Network) -> bool:
    return any(
        network.find(name) for station in PRESETS["beijing"] for name in (station.id, station.aliases[0])
    )


def fetch_uci(
    workspace: Workspace,
    period: Period | None = None,
    deadline: float | None = None,
    *,
    routine: bool = False,
) -> FetchReport:
    """Twelve stations' readings and weather, 2013-03 to 2017-02. It is one file, whatever the period."""
    lock = locked(workspace.locks / "fetch-uci.lock", "fetching the UCI data")
    with lock, fetching(workspace, SOURCE, deadline, routine) as job, job.part("The UCI data"):
        if not has_uci_stations(job.network):
            raise Pm25Error(
                "It is of Beijing's twelve national stations, and this workspace has none of them. "
                "Make one with `pm25 init beijing --preset beijing`."
            )
        archive = _archive(workspace)
        if not _is_whole(archive):
            url, part = job.settings.url("uci") or URL, archive.with_suffix(".part")
            service = Service("The UCI repository", url, job.settings, job.deadline)
            service.download(url if url.endswith(".zip") else PATH, part)
            if not _is_whole(part):
                part.unlink()
                raise ServiceError("The UCI repository sent something other than a whole zip file.")
            part.replace(archive)
        changes, failures = _import(workspace)
        job.stored(SOURCE, changes)
        for failure in failures:
            job.fail("The UCI data", failure)
    return job.report


def extract_kept_archive(workspace: Workspace, stations: Network) -> Changes:
    """Store the kept download again if it holds any of these stations, which the workspace must have."""
    return (
        _import(workspace)[0] if has_uci_stations(stations) and _is_whole(_archive(workspace)) else Changes()
    )


def _archive(workspace: Workspace) -> Path:
    return workspace.downloads / SOURCE / "beijing-multi-site.zip"


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except FileNotFoundError, zipfile.BadZipFile, zlib.error:
        return False


def _import(workspace: Workspace) -> tuple[Changes, list[str]]:
    from pm25cli.operations.importing import import_paths

    with zipfile.ZipFile(_archive(workspace)) as archive, tempfile.TemporaryDirectory() as folder:
        # The published zip also holds a photograph and tables of share prices.
        names = [name for name in archive.namelist() if name.endswith(".zip") or "PRSA" in name]
        archive.extractall(folder, names or None)
        report = import_paths(workspace, [Path(folder)], source=SOURCE)
    return report.changes, [problem.replace(f"{folder}/", "") for problem in report.failures.values()]
