"""Readings of China's stations and cities: the last day from CNEMC, and history from quotsoft."""

import gzip
import logging
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import replacing
from pm25cli.domain.presets import CHINA_ZONE
from pm25cli.domain.progress import track
from pm25cli.domain.stations import Network
from pm25cli.operations.fetch.job import Job, Period, is_recent, service_days
from pm25cli.sources import cnemc, quotsoft
from pm25cli.sources.http import Service, ServiceDownError, ServiceError
from pm25cli.store.changes import Changes
from pm25cli.store.holdings import Holdings
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

BEIJING_OFFSET = 8
REVISED_HOURS = 6
"""How far back a routine fetch looks for late, corrected and withdrawn values."""


def fetch_live(job: Job, network: Network) -> None:
    now = time.now().floor("h")
    hours = pd.date_range(end=now, periods=cnemc.HISTORY_HOURS, freq="h")[::-1]
    stored = job.workspace.series.read("hourly", hours[-1], now, cnemc.SOURCE).get(cnemc.SOURCE)
    held = set() if stored is None else set(stored["time"].unique())
    if now in held and not job.is_due("live"):
        return
    service, batches = cnemc.connect(job.settings, job.deadline), []
    try:
        batches.append(_live_hour(service, network, None))
        newest = batches[0].table["time"].max()
    except ServiceDownError:
        raise
    except ServiceError as error:
        job.fail("The newest hour", error)
        newest = now
    if job.is_due("live"):
        revised = REVISED_HOURS if job.routine else cnemc.HISTORY_HOURS
        wanted = [
            hour for age, hour in enumerate(hours) if hour < newest and (age <= revised or hour not in held)
        ]
        absent = []
        for hour, outcome in service.each(
            wanted, lambda h: _live_hour(service, network, h), "Fetching hours"
        ):
            label = f"{hour.tz_convert(CHINA_ZONE):%Y-%m-%dT%H:%M}"
            if isinstance(outcome, Batch):
                batches.append(outcome)
            elif isinstance(outcome, _AbsentHourError):
                absent.append(label)
            else:
                job.fail(label, outcome, old=hour in held)
        if absent:
            log.info(
                "CNEMC has nothing for %s.", absent[0] if len(absent) == 1 else f"{len(absent)} recent hours"
            )
    if batches:
        job.write(cnemc.SOURCE, batches[::-1])
        job.rest("live")


class _AbsentHourError(ServiceError):
    """Whole hours are sometimes never published."""


def _live_hour(service: Service, network: Network, hour: pd.Timestamp | None) -> Batch:
    table = cnemc.national_hour(service, hour)
    # For an hour that it lacks, the platform sends nothing or, without a word, its newest hour.
    table = table[table["time"] <= time.now() + time.HOUR if hour is None else table["time"] == hour]
    if table.empty:
        raise _AbsentHourError("CNEMC sent no readings.")
    batch = cnemc.readings(table, network)
    if batch.table.empty:
        raise _AbsentHourError("CNEMC sent none of this workspace's stations.")
    return batch


@dataclass(frozen=True)
class _Day:
    day: date
    kinds: tuple[str, ...]
    stations: list[str]

    @property
    def name(self) -> str:
        return quotsoft.file_name(self.kinds[0], self.day)


def fetch_archive(job: Job, network: Network, period: Period | None) -> None:
    holdings = Holdings(job.workspace, quotsoft.SOURCE, ["pm25"], BEIJING_OFFSET)
    days = [
        day for day in service_days(job.workspace, period, BEIJING_OFFSET) if day >= quotsoft.BEIJING_START
    ]
    stations, tasks = dict(zip(network.ids, network, strict=True)), []
    for day, lacking in holdings.missing(days, network.ids).items():
        by_kinds: dict[tuple[str, ...], list[str]] = {}
        for name in lacking:
            by_kinds.setdefault(quotsoft.kinds_for(stations[name], day), []).append(name)
        tasks += [_Day(day, kinds, names) for kinds, names in by_kinds.items() if kinds]
    if period and period.first < quotsoft.NATIONAL_START:
        log.info(
            "The archive begins on %s, and for Beijing on %s.",
            quotsoft.NATIONAL_START,
            quotsoft.BEIJING_START,
        )
    tasks = [task for task in tasks if job.is_due(task.name)]
    service = quotsoft.connect(job.settings, job.deadline)
    outcomes = service.each(tasks, lambda task: _day_files(job, service, task, network), "Fetching day files")
    with job.filling(quotsoft.SOURCE, holdings) as filling:
        for task, outcome in outcomes:
            if not isinstance(outcome, Pm25Error):
                batches, error = outcome
                # A day whose gases failed, or whose PM2.5 is blank everywhere, is asked for again.
                table = batches[0].table
                whole = not error and (table.empty or table.get("pm25", pd.Series()).notna().any())
                filling.add(batches, [task.day], task.stations, final=whole)
                job.rest(task.name, 1 if whole or is_recent(task.day) else 24)
                if not error:
                    continue
                outcome = error
            # The file after the period holds only its last hour, 24:00.
            optional = is_recent(task.day) or bool(period and task.day > period.last)
            if optional and getattr(outcome, "status", None) == 404:
                log.info("%s is not in the archive yet.", task.name)
                job.rest(task.name)
            else:
                job.fail_request(task.name, task.name, outcome, task.day)


def _day_files(
    job: Job, service: Service, task: _Day, network: Network
) -> tuple[list[Batch], Pm25Error | None]:
    """The day's batches, and what went wrong with a file other than the one that has PM2.5."""
    batches: list[Batch] = []
    for kind in task.kinds:
        name = quotsoft.file_name(kind, task.day)
        try:
            content = service.content(name)
            batches.append(quotsoft.checked_day(content, kind, task.day, network))
        except Pm25Error as error:
            if not batches:
                raise
            return batches, ServiceError(f"{name}, with its gases: {error}", getattr(error, "status", None))
        if job.settings.keep_day_files:
            with replacing(_folder(job.workspace) / f"{task.day:%Y}" / f"{name}.gz") as draft:
                draft.write_bytes(gzip.compress(content, compresslevel=3))
    return batches, None


def extract_kept_days(workspace: Workspace, stations: Network) -> Changes:
    """Store these stations' readings from the kept day files."""
    files = sorted(_folder(workspace).glob("*/*.csv.gz"), key=_kind_and_day)
    changes = Changes()
    for _, month in groupby(track(files, "Reading kept day files"), lambda file: file.name[:-9]):
        batches = []
        for file in month:
            kind, day = _kind_and_day(file)
            try:
                if any(kind in quotsoft.kinds_for(station, day) for station in stations):
                    batches.append(quotsoft.checked_day(file.read_bytes(), kind, day, stations))
            except Pm25Error as error:
                log.warning("%s was left out: %s", file, error)
        changes += workspace.series.write(quotsoft.SOURCE, batches)
    return changes


def _kind_and_day(file: Path) -> tuple[str, date]:
    kind, _, day = file.name.removesuffix(".csv.gz").rpartition("_")
    return kind, datetime.strptime(day, "%Y%m%d").date()


def _folder(workspace: Workspace) -> Path:
    return workspace.downloads / quotsoft.SOURCE
