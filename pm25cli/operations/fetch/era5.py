"""ERA5 from the Copernicus Climate Data Store, a UTC month at a time."""

import hashlib
import json
import logging
import math
from datetime import date, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.errors import BusyError, Pm25Error
from pm25cli.domain.files import locked
from pm25cli.domain.progress import track
from pm25cli.operations.fetch.job import FetchReport, Job, Period, fetching, service_days
from pm25cli.operations.gridded import NOTE, note_kept, read_grid
from pm25cli.sources import cds
from pm25cli.sources.grid_files import datasets_in
from pm25cli.sources.http import Deadline, OutOfTimeError, ServiceDownError, ServiceError
from pm25cli.store.formats import DamagedError
from pm25cli.store.holdings import DAY, Holdings, Notes
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)
Request = dict[str, Any]

FINAL_AFTER_DAYS = 60
"""From a month's end until its final version may be out."""
ROUTINE_PATIENCE_SECONDS = 10


def era5_requests(workspace: Workspace, period: Period | None = None, routine: bool = False) -> list[Request]:
    """One request for each UTC month with missing days, newest first; then those with provisional days."""
    network, today = workspace.stations.network().active(), time.now().date()
    newest = today - timedelta(cds.DELAY_DAYS + routine)
    days = [day for day in service_days(workspace, period) if day <= newest]
    if not days and period and not routine:
        raise Pm25Error(f"ERA5 ends about {newest}. For the days since, run `pm25 fetch weather`.")
    lacking = set(Holdings(workspace, cds.SOURCE, cds.REQUEST_NAMES).missing(days, network.ids))
    provisional = set(Notes(workspace, cds.SOURCE, "requests").content.get("provisional", ()))
    # Without dates, a provisional month is left until its final version can exist.
    again = {
        day
        for day in days
        if str(day) in provisional and (period or (today - day.replace(day=28)).days > FINAL_AFTER_DAYS)
    }
    months = [
        list(month)
        for _, month in groupby(sorted(lacking | again, reverse=True), lambda day: day.month + 12 * day.year)
    ]
    months.sort(key=lacking.isdisjoint)
    return [cds.request_for(month, cds.area_around(network.positions)) for month in months]


def fetch_era5(
    workspace: Workspace,
    period: Period | None = None,
    deadline: float | None = None,
    *,
    routine: bool = False,
) -> FetchReport:
    """A job still queued at the deadline (`era5_deadline_minutes` unless given) is picked up next time."""
    if routine and not cds.configuration().get("key"):
        return FetchReport()
    if deadline is None:
        deadline = 60 * workspace.settings.fetch.era5_deadline_minutes
    try:
        # The queue and half downloads are shared by all fetches of a workspace.
        with locked(workspace.locks / "fetch-era5.lock", "fetching ERA5"):
            return _fetch(workspace, period, deadline, routine)
    except BusyError as error:
        if not routine:
            raise
        return FetchReport(postponed=[str(error)])


def _fetch(workspace: Workspace, period: Period | None, deadline: float, routine: bool) -> FetchReport:
    with fetching(workspace, cds.SOURCE, deadline, routine) as job, job.part("ERA5"):
        if not job.is_due("queue"):
            return job.report
        client, done = cache(lambda: cds.Cds(job.settings, job.deadline)), set()
        for name, request in _queued(job).items():
            if not _retrieve(job, client(), request, name):
                return job.report
            done.update(cds.days_of(request))
        requests = [
            cds.request_for(days, request["area"])
            for request in era5_requests(workspace, period, routine)
            if job.is_due(_month(request)) and (days := [d for d in cds.days_of(request) if d not in done])
        ]
        for request in track(requests, "Fetching ERA5"):
            if not _retrieve(job, client(), request):
                break
    return job.report


def _month(request: Request) -> str:
    return f"{request['year'][0]}-{request['month'][0]}"


def _queued(job: Job) -> dict[str, Request]:
    """By id, the jobs that the CDS was given and whose results are not stored yet."""
    return dict(job.notes.content.get("jobs", {}))


def _forget(job: Job, name: str | None) -> None:
    if name:
        _part(job.workspace, name).unlink(missing_ok=True)
        job.notes.save(jobs={other: request for other, request in _queued(job).items() if other != name})


def _retrieve(job: Job, client: cds.Cds, request: Request, resumed: str | None = None) -> bool:
    """Queue, await, download and store one request. Says whether another may follow it."""
    days, what, name = cds.days_of(request), f"ERA5 for {_month(request)}", resumed
    try:
        if name is None:
            name = client.submit(request)
            job.notes.save(jobs=_queued(job) | {name: request})
            log.info("%s is queued.", what)
        patience = min(job.deadline.remaining, ROUTINE_PATIENCE_SECONDS if job.routine else math.inf)
        url, size = client.wait_for(name, Deadline(patience))
        client.service.download(url, _part(job.workspace, name), size)
    except OutOfTimeError as error:
        job.rest("queue")
        job.fail(what, OutOfTimeError(f"{error} The job keeps its place." if name else str(error)))
        return False
    except ServiceDownError as error:
        if error.status == 400:
            _forget(job, name)
        # A refused key or licence needs the user. An outage of a source five days late can wait.
        job.fail(what, error, old=error.status not in (401, 403))
        return False
    except ServiceError as error:
        # A passing fault leaves the job and its half download to the next fetch, but only once.
        if resumed or (error.status or 500) < 500:
            _forget(job, name)
        return _recover(job, client, request, error, bool(resumed))
    try:
        _store(job, _part(job.workspace, name), request)
    except BusyError, DamagedError:
        raise
    except Pm25Error as error:
        client.dismiss(name)
        job.fail(what, str(error).replace(_part(job.workspace, name).name, "The download"), old=True)
    _forget(job, name)
    job.rest(_month(request), 24 if (time.now().date() - days[-1]).days < FINAL_AFTER_DAYS else 7 * 24)
    return True


def _recover(job: Job, client: cds.Cds, request: Request, error: ServiceError, resumed: bool) -> bool:
    days, what = cds.days_of(request), f"ERA5 for {_month(request)}"
    if resumed and (isinstance(error, cds.JobGoneError) or error.status == 404):
        return _retrieve(job, client, request)
    if isinstance(error, cds.TooLargeError) and len(days) > 1:
        halves = (days[len(days) // 2 :], days[: len(days) // 2])
        return all(_retrieve(job, client, cds.request_for(half, request["area"])) for half in halves)
    if isinstance(error, cds.NotYetError):
        log.info("%s from day %s on is not published yet.", what, days[0].day)
    else:
        job.fail(what, error, old=True)
    job.rest(_month(request), 6)
    return True


def _part(workspace: Workspace, job_id: str) -> Path:
    return workspace.downloads / cds.SOURCE / f"{hashlib.sha256(job_id.encode()).hexdigest()[:12]}.part"


def _store(job: Job, part: Path, request: Request) -> None:
    from pm25cli.features.grid_series import Sampler
    from pm25cli.sources.grids import is_provisional

    days = cds.days_of(request)
    network = job.workspace.stations.network()
    batches = read_grid(job.workspace, part, network)
    if not batches or any(batch.kind != "hourly" for batch in batches):
        raise ServiceError("The download has no weather at the stations.")
    stamps = pd.DatetimeIndex(pd.concat([batch.table["time"].drop_duplicates() for batch in batches]))
    if not (asked := stamps.floor("D").isin(pd.DatetimeIndex(days, tz="UTC"))).all():
        raise ServiceError(f"The download holds {stamps[~asked][0]:%Y-%m-%d}, which was not asked for.")
    provisional = sum(map(is_provisional, datasets_in(part, Sampler(network).cells))) > 0
    marked = set(job.notes.content.get("provisional", ()))
    covered = set(stamps.strftime("%Y-%m-%d"))
    if provisional:
        job.notes.save(provisional=sorted(marked | covered))
    job.write(cds.SOURCE, batches)
    if not provisional and marked & covered:
        job.notes.save(provisional=sorted(marked - covered))
    _keep(part, request, days)
    given = {name for batch in batches for name, column in batch.table.items() if column.notna().any()}
    if nulls := [name for name in cds.REQUEST_NAMES if name not in given]:
        job.fail(
            f"ERA5 for {_month(request)}", f"It has no {', '.join(nulls)}. The rest is stored.", old=True
        )
    elif stamps.max() < pd.Timestamp(days[-1], tz="UTC") + DAY - time.HOUR:
        log.info("ERA5 for %s ends at %s UTC so far.", _month(request), f"{stamps.max():%Y-%m-%dT%H:%M}")


def _keep(part: Path, request: Request, days: list[date]) -> None:
    """Keep the download under a name that tells its days and box, in place of those that it supersedes."""
    box = hashlib.sha256(json.dumps(request["area"]).encode()).hexdigest()[:6]
    with part.open("rb") as file:
        ending = "zip" if file.read(2) == b"PK" else "nc"
    kept = part.with_name(f"{_month(request)}_{days[0]:%d}_{days[-1]:%d}_{box}.{ending}")
    part.replace(kept)
    note_kept(kept, cds.SOURCE)
    for note in kept.parent.glob(f"{_month(request)}_*_{box}.*{NOTE}"):
        older = note.with_name(note.name.removesuffix(NOTE))
        first, last = map(int, older.name.split("_")[1:3])
        if older != kept and set(range(first, last + 1)) <= {day.day for day in days}:
            older.unlink(missing_ok=True)
            note.unlink()
