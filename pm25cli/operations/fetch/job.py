"""What all fetchers share: the period, the report, and the bookkeeping of one fetch."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, timedelta

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import DONE_IN_PART, BusyError, Pm25Error, UsageError
from pm25cli.sources.http import Deadline, OutOfTimeError, ServiceDownError
from pm25cli.store.changes import Changes
from pm25cli.store.holdings import Holdings, Notes
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

HISTORY_YEARS = 3
RECENT_DAYS = 3
"""How long a service may still be filling a day in."""
FAILURES_SHOWN = 40
HELD_ROWS = 1_000_000


@dataclass(frozen=True)
class Period:
    """Local days, both included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first.year not in time.YEARS or self.last.year not in time.YEARS:
            raise UsageError(f"Dates must lie in the years {time.YEARS[0]} to {time.YEARS[-1]}.")
        if self.first > self.last:
            raise UsageError(f"The period starts on {self.first}, after its end on {self.last}.")


def history(workspace: Workspace) -> Period:
    today = time.now().tz_convert(workspace.clock.zone)
    start = workspace.settings.fetch.history_start or (today - pd.DateOffset(years=HISTORY_YEARS)).date()
    return Period(min(start, today.date()), today.date())


def days_between(first: date, last: date) -> list[date]:
    """Newest first."""
    return [last - timedelta(days) for days in range((last - first).days + 1)]


def service_days(workspace: Workspace, period: Period | None, utc_offset: int = 0) -> list[date]:
    """A service's own days that hold the period's hours, up to now, newest first."""
    period = period or history(workspace)
    hours = workspace.clock.day_hours(period.first, period.last)
    first, last = (workspace.clock.time(hour).tz_convert("UTC") for hour in (hours[0], hours[-1]))
    shift = utc_offset * time.HOUR
    return days_between((first + shift).date(), (min(last.ceil("h"), time.now()) + shift).date())


def stretches(days: Iterable[date], longest: int) -> list[list[date]]:
    """Runs of consecutive days, newest first, none longer than `longest`."""
    found: list[list[date]] = []
    for day in sorted(days, reverse=True):
        if found and len(found[-1]) < longest and found[-1][-1] - day == timedelta(1):
            found[-1].append(day)
        else:
            found.append([day])
    return found


def is_recent(day: date) -> bool:
    return (time.now().date() - day).days < RECENT_DAYS


@dataclass
class FetchReport:
    stored: dict[str, Changes] = field(default_factory=dict)
    """By source, for each source that answered."""
    failed: list[str] = field(default_factory=list)
    """What went wrong, a sentence each. All of it is tried again next time."""
    postponed: list[str] = field(default_factory=list)
    """What a deadline, a quota or a queue left for next time; in a routine fetch, holes in old history."""

    @property
    def exit_code(self) -> int:
        if self.failed and not self.stored:
            return 1
        return DONE_IN_PART if self.failed or self.postponed else 0


class Job:
    """One fetch in progress."""

    def __init__(self, workspace: Workspace, name: str, deadline: float | None, routine: bool) -> None:
        self.workspace, self.routine = workspace, routine
        self.settings = workspace.settings.fetch
        self.network = workspace.stations.network().active()
        self.deadline, self.report = Deadline(deadline), FetchReport()
        self.notes = Notes(workspace, name, "requests")
        self._hour = workspace.clock.hour_before(time.now())
        self._resting = {key: h for key, h in self.notes.content.get("resting", {}).items() if h > self._hour}

    def is_due(self, key: str) -> bool:
        return not (self.routine and key in self._resting)

    def rest(self, key: str, hours: int = 1) -> None:
        """Keep routine fetches from asking this again for so many clock hours."""
        self._resting[key] = self._hour + hours

    def stored(self, source: str, changes: Changes) -> None:
        self.report.stored[source] = self.report.stored.get(source, Changes()) + changes

    def write(self, source: str, batches: Sequence[Batch]) -> None:
        self.stored(source, self.workspace.series.write(source, batches))

    def fail(self, what: str, error: Exception | str, old: bool = False) -> None:
        """Record a failure. `old` marks history, which today's forecast does not depend on."""
        message = f"{what}: {error}"
        waits = isinstance(error, OutOfTimeError) or (self.routine and old)
        (self.report.postponed if waits else self.report.failed).append(message)
        if len(self.report.failed) + len(self.report.postponed) <= FAILURES_SHOWN:
            log.log(logging.INFO if waits and self.routine else logging.WARNING, "%s", message)

    def warn(self, message: str) -> None:
        """Say what is amiss but no failure. A scheduler would mail it every hour, so there it is news."""
        log.log(logging.INFO if self.routine else logging.WARNING, "%s", message)

    def fail_request(self, key: str, what: str, error: Pm25Error, newest: date) -> None:
        if isinstance(error, ServiceDownError):
            what += " and earlier"
        else:
            self.rest(key, 1 if is_recent(newest) else 24)
        self.fail(what, error, old=not is_recent(newest))

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        """A piece of work whose failure leaves the other pieces to go on."""
        try:
            yield
        except UsageError, BusyError:
            raise
        except Pm25Error as error:
            self.fail(what, error)

    @contextmanager
    def filling(self, source: str, holdings: Holdings) -> Iterator[Filling]:
        filling = Filling(self, source, holdings)
        try:
            yield filling
        finally:
            filling.flush()

    def finish(self) -> None:
        if self._resting != self.notes.content.get("resting", {}):
            self.notes.save(resting=self._resting)


class Filling:
    """Gathers replies and stores them a month at a time, since every write rewrites its month."""

    def __init__(self, job: Job, source: str, holdings: Holdings) -> None:
        self._job, self._source, self._holdings = job, source, holdings
        self._batches: list[Batch] = []
        self._answered: dict[date, dict[str, bool]] = defaultdict(dict)
        self._month: tuple[int, int] | None = None

    def add(
        self, batches: Sequence[Batch], days: Sequence[date], stations: Sequence[str] = (), final: bool = True
    ) -> None:
        """Take the answer for these days and stations. One that is not `final` is asked for again."""
        month = (days[0].year, days[0].month)
        if month != self._month or sum(len(batch.table) for batch in self._batches) > HELD_ROWS:
            self.flush()
        self._month = month
        self._batches += batches
        for day in days:
            if not is_recent(day):
                self._answered[day] |= dict.fromkeys(stations, final)

    def flush(self) -> None:
        batches, answered = self._batches, self._answered
        self._batches, self._answered = [], defaultdict(dict)
        if batches:
            self._job.write(self._source, batches)
        self._holdings.settle({day: stations for day, stations in answered.items() if stations})


@contextmanager
def fetching(workspace: Workspace, name: str, deadline: float | None, routine: bool) -> Iterator[Job]:
    """Fetches may overlap, so that a long backfill never keeps the hourly readings out."""
    job = Job(workspace, name, deadline, routine)
    if not len(job.network):
        raise Pm25Error("Every station is retired. Add one with `pm25 stations add`.")
    try:
        yield job
    finally:
        job.finish()
