"""Station readings, each from the services that carry that station."""

from datetime import date, timedelta
from itertools import groupby

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station
from pm25cli.operations.fetch import china
from pm25cli.operations.fetch.job import (
    FetchReport,
    Job,
    Period,
    fetching,
    is_recent,
    service_days,
    stretches,
)
from pm25cli.sources import cnemc, openaq, quotsoft
from pm25cli.sources.http import Service, ServiceDownError
from pm25cli.store.holdings import DAY, Holdings
from pm25cli.store.workspace import Workspace

OPENAQ_DAYS = 40
"""As many as fit one page of a reply."""


def in_china_archive(station: Station) -> bool:
    return bool(quotsoft.kinds_for(station, date.max)) and not station.id.startswith(f"{openaq.SOURCE}-")


def fetch_stations(
    workspace: Workspace,
    period: Period | None = None,
    deadline: float | None = None,
    *,
    routine: bool = False,
) -> FetchReport:
    """Readings from CNEMC and quotsoft for China's stations and cities, and from OpenAQ for the others."""
    with fetching(workspace, "stations", deadline, routine) as job:
        live = Network(filter(cnemc.serves, job.network))
        archived = Network(filter(in_china_archive, job.network))
        others = Network(station for station in job.network if not in_china_archive(station))
        yesterday = (time.now() - DAY).tz_convert(workspace.clock.zone).date()
        if len(live) and (period is None or (period.last >= yesterday and service_days(workspace, period))):
            with job.part("The live readings"):
                china.fetch_live(job, live)
        if len(archived):
            with job.part("The archive"):
                china.fetch_archive(job, archived, period)
        # Without a key, a station that is not known to be OpenAQ's is taken to be fed by imports.
        named = any(name.startswith(f"{openaq.SOURCE}-") for name in others.ids)
        if len(others) and (job.settings.key("openaq") or named):
            with job.part("Readings outside China's network"):
                _fetch_openaq(job, others, period)
        elif len(others) and not routine:
            problem = (
                "No service is known for them. In China, use national codes, such as 1001A, as ids. "
                f"Elsewhere: {openaq.KEY_REMEDY} Or bring their readings with `pm25 import`."
            )
            if len(archived):
                job.warn(f"{_listed(others.ids)}: {problem}")
            else:
                job.fail(_listed(others.ids), problem)
    return job.report


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _fetch_openaq(job: Job, network: Network, period: Period | None) -> None:
    service = openaq.connect(job.settings, job.deadline)
    holdings = Holdings(job.workspace, openaq.SOURCE, ["pm25"])
    lacking = holdings.missing(service_days(job.workspace, period), network.ids)
    days: dict[str, list[date]] = {name: [] for name in network.ids}
    for day, names in lacking.items():
        for name in names:
            days[name].append(day)
    tasks = [(name, span) for name in days for span in _spans(days[name]) if job.is_due(f"{name} {span[0]}")]
    if not tasks:
        return
    locations = openaq.locate(service, network)
    if unknown := [name for name in network.ids if name not in locations]:
        if not locations:
            raise Pm25Error(
                f"OpenAQ has no monitor at {_listed(unknown)}. Find its stations with `pm25 init --box`, "
                "or use `pm25 import`."
            )
        job.warn(f"OpenAQ has no monitor at {_listed(unknown)}.")
    for name, span in tasks:
        if name not in locations:
            job.rest(f"{name} {span[0]}", 24)
    tasks = sorted(
        (task for task in tasks if task[0] in locations), key=lambda task: task[1][0], reverse=True
    )
    outcomes = service.each(
        tasks, lambda t: _site_hours(service, locations[t[0]], *t), "Fetching from OpenAQ"
    )
    with job.filling(openaq.SOURCE, holdings) as filling:
        for (name, span), outcome in outcomes:
            key, what = f"{name} {span[0]}", f"{name}, {span[-1]} to {span[0]}"
            batches, error = ([], outcome) if isinstance(outcome, Pm25Error) else outcome
            filling.add(batches, span, [name], final=not error)
            if error:
                job.fail_request(key, what, error, span[0])
            else:
                job.rest(key)


def _spans(days: list[date]) -> list[list[date]]:
    """The recent days apart, so that every station's newest hours come before anyone's history."""
    return [span for _, part in groupby(days, is_recent) for span in stretches(part, OPENAQ_DAYS)]


def _site_hours(
    service: Service, location: openaq.Location, station: str, days: list[date]
) -> tuple[list[Batch], Pm25Error | None]:
    """What the site's sensors measured, and what went wrong with any of them."""
    first, last = (pd.Timestamp(day, tz="UTC") for day in (days[-1], days[0] + timedelta(1)))
    batches, failure = [], None
    for sensor, variable in location.sensors.items():
        try:
            table = openaq.sensor_hours(service, sensor, variable, first, last)
            batches.append(Batch("hourly", table.assign(station=station)))
        except ServiceDownError:
            raise
        except Pm25Error as error:
            failure = error
    return batches, failure
