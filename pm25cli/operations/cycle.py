"""`pm25 run`: fetch, forecast, alert, verify, report and prune; then give the lock back, and retrain."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pm25cli.domain import time
from pm25cli.domain.errors import DONE_IN_PART, Pm25Error
from pm25cli.domain.files import locked
from pm25cli.domain.settings.operations import Fetched, OperationSettings
from pm25cli.evaluation.drift import drift
from pm25cli.evaluation.verification import verify_recent
from pm25cli.features.months import FeatureStore
from pm25cli.forecasting.issuing import Issued, issue_forecast
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.alerts import send_alerts
from pm25cli.operations.deadlines import deadline
from pm25cli.operations.fetch.era5 import fetch_era5
from pm25cli.operations.fetch.job import FetchReport
from pm25cli.operations.fetch.land import fetch_land
from pm25cli.operations.fetch.stations import fetch_stations
from pm25cli.operations.fetch.weather import fetch_weather
from pm25cli.operations.freshness import Freshness
from pm25cli.operations.journal import Journal, stamp
from pm25cli.operations.pruning import prune
from pm25cli.operations.publishing import LATEST, publish
from pm25cli.operations.retraining import retrain_if_due, train_first
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

WHOLE_WEEK_HOURS = 192
"""Covers seven whole calendar days from any hour."""
FETCHERS: dict[Fetched, Callable[..., FetchReport]] = {
    "stations": fetch_stations,
    "weather": fetch_weather,
    "era5": fetch_era5,
    "land": fetch_land,
}
UNFETCHED = {
    "stations": "the readings of a service that failed",
    "weather": "the newest weather of a service that failed",
}
LEAST_WEATHER_HOURS = 24
NOTHING_TO_GO_ON = (
    "There are neither recent readings nor a weather run that the model can use, so nothing is published. "
    "Try `pm25 fetch stations` and `pm25 fetch weather`."
)
STEP, TRAINING = "step_deadline_seconds", "training_deadline_seconds"


@dataclass
class Outcome:
    published: bool = False
    """Whether this hour has its forecast, from this run or an earlier one."""
    issued: Issued | None = None
    """The forecast, if this run made it."""
    problems: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return 1 if not self.published else DONE_IN_PART if self.problems else 0


def run_cycle(workspace: Workspace, fetch: bool = True, retrain: bool | None = None) -> Outcome:
    """One turn of the service. A step's failure is logged and reported; only `BusyError` is raised.

    `retrain` forces or forbids retraining, which otherwise happens when the model is due.
    """
    with locked(workspace.locks / "run.lock", "running the cycle"):
        cycle = _Cycle(workspace, fetch)
        outcome = cycle.serve()
    # In a total outage the run should end soon, and there is nothing new to learn from.
    if retrain or (retrain is None and outcome.published and not cycle.cut_off):
        with cycle.step("Retraining", TRAINING):
            retrain_if_due(workspace, forced=bool(retrain))
    return outcome


def longest_seconds(settings: OperationSettings) -> float:
    """The sum of all deadlines. A run that outlasts it is stuck where no signal can reach it."""
    fetching = len(FETCHERS) * (settings.fetch_deadline_seconds + settings.step_deadline_seconds)
    return fetching + 7 * settings.step_deadline_seconds + 2 * settings.training_deadline_seconds


class _Cycle:
    def __init__(self, workspace: Workspace, fetch: bool) -> None:
        self.workspace, self.settings = workspace, workspace.settings.operations
        self.journal, self.outcome = Journal(workspace, "run"), Outcome()
        # Real weather has no place among simulated readings.
        self._unfetched = set(self.settings.fetch if fetch and not workspace.settings.simulated else ())
        self._fetched: dict[str, FetchReport] = {}

    @property
    def cut_off(self) -> bool:
        reports = self._fetched.values()
        return any(report.failed for report in reports) and not any(report.stored for report in reports)

    @contextmanager
    def step(self, name: str, setting: str = STEP, extra_seconds: float = 0) -> Iterator[None]:
        """Work with a deadline, whose failure is a problem of this run but lets the next step go on."""
        try:
            with deadline(getattr(self.settings, setting) + extra_seconds, setting):
                yield
        except Pm25Error as error:
            self._problem(f"{name} failed: {error}")
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            advice = "Check the free disk space and the permissions."
            self._problem(f"{name} failed: {error.strerror or error}{place}. {advice}")
        except Exception as error:
            self._problem(f"{name} failed with {type(error).__name__}. logs/pm25.log has the details.", error)

    def serve(self) -> Outcome:
        started, outcome = stamp(self.workspace), self.outcome
        self._fetch("stations", "weather")
        self._forecast()
        with self.step("Alerting"):
            self._alert()
        if outcome.issued or self.journal.content.get("reported") != self._hour():
            self._verify_and_report()
        # No forecast waits for these: the one is five days late, and the other yearly.
        self._fetch("era5", "land")
        with self.step("Pruning"):
            if self.journal.is_due("pruning"):
                prune(self.workspace, Journal(self.workspace, "retraining").content.get("models", ()))
                self.journal.put_off("pruning", 24)
        with self.step("Recording the run"):
            ending = {"exit_code": outcome.exit_code, "problems": outcome.problems}
            self.journal.save(last={"started": started, "finished": stamp(self.workspace), **ending})
        return outcome

    def _problem(self, message: str, cause: Exception | None = None) -> None:
        self.outcome.problems.append(message)
        log.warning("%s", message, exc_info=cause)

    def _fetch(self, *names: Fetched) -> None:
        seconds = self.settings.fetch_deadline_seconds
        for name in (name for name in names if name in self._unfetched):
            self._unfetched.remove(name)
            self._fetched[name] = FetchReport(failed=[name])
            # A fetcher keeps to its own deadline, and then needs time to store what it has.
            with self.step(f"Fetching {name}", extra_seconds=seconds):
                report = self._fetched[name] = FETCHERS[name](self.workspace, None, seconds, routine=True)
                self.outcome.problems += report.failed[:5]
                for source, changes in report.stored.items():
                    if changes:
                        log.info("Values from %s: %s.", source, changes)

    def _forecast(self) -> None:
        workspace, fresh, trained = self.workspace, None, True
        with self.step("Building the features"):
            FeatureStore(workspace).refresh()
            fresh, trained = Freshness.of(workspace), bool(ModelShelf(workspace).current())
        if fresh and not fresh.has_recent_readings and fresh.run is None:
            self._problem(NOTHING_TO_GO_ON)
            return
        if not trained:
            fresh = None
            self._fetch("era5", "land")
            with self.step("Training", TRAINING):
                train_first(workspace)
                fresh = Freshness.of(workspace)
        if fresh:
            with self.step("Forecasting"):
                self._issue(fresh)

    def _issue(self, fresh: Freshness) -> None:
        """Publish this hour's forecast, unless one stands that was made from the same data."""
        workspace, outcome, shelf = self.workspace, self.outcome, ModelShelf(self.workspace)
        card, before = shelf.card(shelf.resolve(None)), self.journal.content.get("forecast", {})
        basis = f"{card.id} {fresh.digest()}"
        for problem in fresh.problems():
            self._problem(problem)
        if before.get("basis") == basis and all((workspace.forecasts / name).exists() for name in LATEST):
            log.info("The forecast of %s stands, as nothing new has come.", fresh.issue_time.isoformat())
            if before["unfetched"] and not outcome.problems:
                self._problem(f"This hour's forecast was made without {' and '.join(before['unfetched'])}.")
            outcome.published = True
            return
        failed = [name for name, report in self._fetched.items() if report.failed]
        unfetched = [phrase for name, phrase in UNFETCHED.items() if name in failed]
        horizon = min(WHOLE_WEEK_HOURS, card.horizon)
        issued = issue_forecast(workspace, horizon, card.id, fresh.issue_time, fresh.now, unfetched)
        record = issued.record
        if not fresh.has_recent_readings and record.weather_hours < min(LEAST_WEATHER_HOURS, horizon):
            self._problem(NOTHING_TO_GO_ON)
            return
        publish(workspace, issued)
        outcome.published, outcome.issued = True, issued
        log.info(
            "%s%s forecast %d stations for %d hours from %s%s.",
            *("Simulated data. " * record.simulated, card.id, len(issued.network), horizon),
            *(record.issue_time.isoformat(), f", without {'; '.join(record.missing)}" * bool(record.missing)),
        )
        self.journal.save(forecast={"basis": basis, "unfetched": unfetched})

    def _alert(self) -> None:
        if issued := self.outcome.issued:
            send_alerts(self.workspace, issued.daily)
        elif self.outcome.published and self.settings.alerts.url():
            # An alert that could not be delivered is still due.
            entries = self.workspace.archive.issued(time.now() - time.HOUR)
            for entry in [entry for entry in entries if entry.record().get("current")][-1:]:
                send_alerts(self.workspace, entry.table("daily"))

    def _verify_and_report(self) -> None:
        workspace, verification = self.workspace, None
        with self.step("Verifying"):
            if verification := verify_recent(workspace, self._problem):
                signs = drift(verification)
                if signs and self.journal.is_due("drift_warning"):
                    log.warning("%s See `pm25 verify`.", " ".join(signs.values()))
                    self.journal.put_off("drift_warning", 24)
        with self.step("Writing the report"):
            from pm25cli.operations.reporting import write_report  # A repeated run need not load the plots.

            log.info("Wrote %s", write_report(workspace, verification))
            self.journal.save(reported=self._hour())

    def _hour(self) -> str:
        return self.workspace.clock.label(self.workspace.clock.hour_before(time.now()))
