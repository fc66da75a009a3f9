"""Weather from Open-Meteo: the live run, the days that bridge ERA5's delay, ERA5 itself, and past runs."""

import logging
import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import LIVE_WEATHER, Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Station
from pm25cli.operations.fetch.job import (
    FetchReport,
    Job,
    Period,
    days_between,
    fetching,
    history,
    service_days,
    stretches,
)
from pm25cli.sources import cds, open_meteo
from pm25cli.sources.http import Service, ServiceError
from pm25cli.store.holdings import DAY, Holdings
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

BRIDGE_DAYS = 14
FORECAST_DAYS = 11
"""Counted from 00:00 UTC today, so at any hour they cover 192 hours and a day's outage."""
SHORTEST_RUN = 168 * time.HOUR
LEAD_IN_DAYS = 2
"""A run keeps these past days, for a forecast that issues from readings older than the run."""
ARCHIVE_DAYS_PER_REQUEST = 92
FIRST_ARCHIVED_RUN = date(2024, 3, 14)
FREE_DAILY_SHARE = 7000
"""Of the free tier's 10,000 calls a day, what routine live runs may use."""


def fetch_weather(
    workspace: Workspace,
    period: Period | None = None,
    deadline: float | None = None,
    *,
    routine: bool = False,
    runs: bool = False,
) -> FetchReport:
    """With no period, the live run and then the history that ERA5 lacks; with one, that period's ERA5.

    `runs` adds each day's 00 UTC run as it was forecast then.
    """
    with fetching(workspace, "weather", deadline, routine) as job:
        if period is None and job.is_due("live"):
            with job.part("The weather forecast"):
                _fetch_live(job)
        with job.part("Past weather"):
            _fetch_archive(job, period)
        if runs:
            with job.part("Past runs"):
                _fetch_runs(job, period or history(workspace))
    return job.report


def _groups(stations: Iterable[Station]) -> list[Sequence[Station]]:
    listed, size = list(stations), open_meteo.LOCATIONS_PER_REQUEST
    return [listed[at : at + size] for at in range(0, len(listed), size)]


def _named(stations: Sequence[Station]) -> str:
    return stations[0].id + (f" and {len(stations) - 1} more" if len(stations) > 1 else "")


def _report_nulls(job: Job, what: str, table: pd.DataFrame, old: bool = False) -> None:
    """A variable that the model lacks is worth a warning. A station with nothing at all is a failure."""
    given = table.drop(columns="time").groupby("station").count() > 0
    if nulls := list(given.columns[~given.any()]):
        job.warn(f"{what} has no {', '.join(nulls)}. The rest is stored.")
    if blank := list(given.index[~given.any(axis=1)]):
        job.fail(what, f"Open-Meteo sent nothing but nulls for {', '.join(blank[:10])}.", old)


def _fetch_live(job: Job) -> None:
    today = time.now().date()
    bridge = days_between(today - timedelta(BRIDGE_DAYS), today - timedelta(LEAD_IN_DAYS))
    lacking = Holdings(job.workspace, LIVE_WEATHER, ["temperature"]).missing(bridge, job.network.ids)
    past_days = (today - min(lacking, default=bridge[0])).days
    service = open_meteo.connect(job.settings, job.deadline, "api")
    query = {"models": job.settings.weather_model, "past_days": past_days, "forecast_days": FORECAST_DAYS}

    def newest(stations: Sequence[Station]) -> pd.DataFrame:
        table = open_meteo.hours_at(service, "forecast", stations, past_days + FORECAST_DAYS, query)
        if not (_reach(table) > time.now()):
            raise ServiceError(f"Open-Meteo's forecast ends on {_reach(table):%Y-%m-%d}, in the past.")
        return table

    tables, groups = [], _groups(job.network)
    for stations, outcome in service.each(groups, newest, "Fetching the weather forecast"):
        if isinstance(outcome, Pm25Error):
            job.fail(f"The weather forecast for {_named(stations)}", str(outcome))
        else:
            tables.append(outcome)
    if not tables:
        return
    table, issued = pd.concat(tables, ignore_index=True), time.now()
    run = table[table["time"] >= issued - LEAD_IN_DAYS * DAY].rename(columns={"time": "valid_time"})
    job.stored(LIVE_WEATHER, job.workspace.runs.write(LIVE_WEATHER, run.assign(issue_time=issued)))
    job.write(LIVE_WEATHER, [Batch("hourly", table[table["time"] <= issued])])
    _report_nulls(job, "The weather forecast", table)
    if _reach(table) < issued + SHORTEST_RUN:
        hours = (_reach(table) - issued) // time.HOUR
        job.fail("The weather forecast", f"It reaches only {hours} hours ahead. Check fetch.weather_model.")
    if len(tables) == len(groups):
        daily = 24 * open_meteo.cost(len(job.network), LEAD_IN_DAYS + FORECAST_DAYS)
        job.rest("live", math.ceil(daily / FREE_DAILY_SHARE) if open_meteo.is_free(job.settings) else 1)


def _reach(table: pd.DataFrame) -> pd.Timestamp:
    return table.dropna(thresh=3)["time"].max()


def _fetch_archive(job: Job, period: Period | None) -> None:
    workspace, names = job.workspace, job.network.ids
    newest = time.now().date() - timedelta(cds.DELAY_DAYS + 1)
    days = [day for day in service_days(workspace, period) if day <= newest]
    if period and period.last > newest:
        log.info("ERA5 ends about %s. `pm25 fetch weather` without dates gets the days since.", newest)
    # The archive has half a year without boundary layer height. Only dates ask for such gaps again.
    holdings = Holdings(
        workspace, open_meteo.ARCHIVE_SOURCE, open_meteo.NAMES.values() if period else ["temperature"]
    )
    lacking = {day: set(stations) for day, stations in holdings.missing(days, names).items()}
    if period is None and lacking:
        direct = Holdings(workspace, cds.SOURCE, cds.REQUEST_NAMES).missing(days, names)
        lacking = {day: both for day in lacking if (both := lacking[day].intersection(direct.get(day, ())))}
    tasks = []
    for span in stretches(lacking, ARCHIVE_DAYS_PER_REQUEST):
        wanted = {name for day in span for name in lacking[day]}
        tasks += [(span, group) for group in _groups(s for s in job.network if s.id in wanted)]
    tasks = [(span, group) for span, group in tasks if job.is_due(f"{span[0]} {group[0].id}")]
    service = open_meteo.connect(job.settings, job.deadline, "archive-api")
    outcomes = service.each(tasks, lambda task: _archived(service, *task), "Fetching past weather")
    with job.filling(open_meteo.ARCHIVE_SOURCE, holdings) as filling:
        for (span, group), outcome in outcomes:
            key, what = f"{span[0]} {group[0].id}", f"The weather of {span[-1]} to {span[0]}"
            if isinstance(outcome, Pm25Error):
                job.fail_request(key, what, outcome, span[0])
                continue
            filling.add([Batch("hourly", outcome)], span)
            job.rest(key, 24)
            _report_nulls(job, what, outcome, old=True)


def _archived(service: Service, days: list[date], stations: Sequence[Station]) -> pd.DataFrame:
    query = {"models": "era5", "start_date": days[-1], "end_date": days[0]}
    table = open_meteo.hours_at(service, "archive", stations, len(days), query)
    first = pd.Timestamp(days[-1], tz="UTC")
    asked = table[table["time"].between(first, first + len(days) * DAY, inclusive="left")]
    if asked.empty:
        raise ServiceError(f"Open-Meteo sent {table['time'].min():%Y-%m-%d} instead.")
    return asked


def _fetch_runs(job: Job, period: Period) -> None:
    workspace, delay = job.workspace, job.settings.run_delay_hours * time.HOUR
    if period.first < FIRST_ARCHIVED_RUN:
        log.info("Open-Meteo keeps whole runs from %s on.", FIRST_ARCHIVED_RUN)
    days = days_between(max(period.first, FIRST_ARCHIVED_RUN), min(period.last, (time.now() - delay).date()))
    stored, tasks = set(workspace.runs.issue_times(source=LIVE_WEATHER)), []
    for start in (pd.Timestamp(day, tz="UTC") for day in days):
        held = (
            set(workspace.runs.read([start + delay], LIVE_WEATHER)["station"])
            if start + delay in stored
            else ()
        )
        tasks += [(start, group) for group in _groups(s for s in job.network if s.id not in held)]
    service = open_meteo.connect(job.settings, job.deadline, "single-runs-api")

    def whole_run(task: tuple[pd.Timestamp, Sequence[Station]]) -> pd.DataFrame:
        start, stations = task
        query = {"models": job.settings.weather_model, "run": f"{start:%Y-%m-%dT%H:%M}", "forecast_days": 10}
        table = open_meteo.hours_at(service, "forecast", stations, 10, query)
        # A server that does not know `run` answers with its newest forecast.
        if table["time"].min() != start:
            raise ServiceError(f"Open-Meteo sent the run of {table['time'].min():%Y-%m-%d} instead.")
        return table.rename(columns={"time": "valid_time"}).assign(issue_time=start + delay)

    for (start, _), outcome in service.each(tasks, whole_run, "Fetching past runs"):
        if isinstance(outcome, Pm25Error):
            job.fail_request(f"run {start}", f"The run of {start:%Y-%m-%d}", outcome, start.date())
        else:
            job.stored(LIVE_WEATHER, workspace.runs.write(LIVE_WEATHER, outcome))
