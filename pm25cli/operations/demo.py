"""`pm25 demo` as a function: the whole path, offline, on a simulated city."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import locked
from pm25cli.domain.presets import CHINA_ZONE
from pm25cli.domain.stations import Network
from pm25cli.evaluation.backtest import Evaluation
from pm25cli.features.months import FeatureStore
from pm25cli.forecasting.issuing import USUAL_HORIZON, Issued, issue_forecast
from pm25cli.operations.importing import import_paths
from pm25cli.operations.publishing import publish
from pm25cli.operations.reporting import write_report
from pm25cli.output.report.skill import write_evaluation_report
from pm25cli.output.scores import write_scores
from pm25cli.output.tables import rounded, write_table
from pm25cli.sources.simulated import Simulation, simulate, simulated_network
from pm25cli.store.workspace import SETTINGS_FILE, Workspace
from pm25cli.training.evaluating import evaluate
from pm25cli.training.fitting import train

log = logging.getLogger(__name__)

MARK = ".pm25-demo"
"""The file by which a later demo knows that the folder is its own."""
STATIONS, DAYS, HELD_OUT_DAYS = 6, 670, 98
"""Long enough for the trial model, whose errors set the intervals, to have seen every season."""
EPOCHS, OPTIONS = 3, {"boxnet": {"members": 1}}
"""One small network, so that the demo is soon done."""


@dataclass(frozen=True)
class Demo:
    workspace: Workspace
    evaluation: Evaluation
    issued: Issued
    report: Path
    backtest_report: Path


def run_demo(folder: Path | str = "pm25-demo") -> Demo:
    """The readings end at the clock's hour, so that the forecast is a current one."""
    root, network = Path(folder).expanduser().absolute(), simulated_network(STATIONS)
    _claim(root)
    with locked(root / "locks" / "demo.lock", "running the demo in this folder"):
        workspace = _emptied(root, network)
        clock = workspace.clock
        last = clock.hour_before(time.now())
        until = last - 24 * HELD_OUT_DAYS

        log.info("1/6 Simulating %d days at %d stations, as CSV files in %s", DAYS, STATIONS, root / "input")
        issues = clock.times(range(until, last + 1, 24))
        files = _write_input(root / "input", simulate(network, clock.time(last), DAYS), issues)

        log.info("2/6 Importing them, and building features (pm25 import, pm25 features)")
        for failure in import_paths(workspace, files).failures.values():
            raise Pm25Error(failure)
        FeatureStore(workspace).refresh()

        log.info("3/6 Training, with the last %d days held out (pm25 train --until TIME)", HELD_OUT_DAYS)
        options = OPTIONS.get(workspace.settings.training.model.casefold())
        train(workspace, horizon=USUAL_HORIZON, until=clock.time(until), epochs=EPOCHS, options=options)

        log.info("4/6 Backtesting on those days (pm25 evaluate)")
        evaluation, scores = evaluate(workspace), workspace.reports / "evaluation"
        write_scores(evaluation, scores)
        backtest_report = write_evaluation_report(workspace, evaluation, scores)[0]

        log.info("5/6 Forecasting %d hours with a simulated weather run (pm25 forecast)", USUAL_HORIZON)
        issued = issue_forecast(workspace, USUAL_HORIZON)
        publish(workspace, issued)

        log.info("6/6 Writing the report (pm25 report)")
        return Demo(
            workspace, evaluation, issued, write_report(workspace, backtest=evaluation), backtest_report
        )


def _claim(root: Path) -> None:
    if not (root / MARK).is_file():
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise _not_ours(root, "is neither empty nor an earlier demo")
        root.mkdir(parents=True, exist_ok=True)
        (root / MARK).touch()


def _emptied(root: Path, network: Network) -> Workspace:
    """Without an earlier demo's data and models. The settings, and files that the user put there, stay."""
    if not (root / SETTINGS_FILE).exists():
        Workspace.create(root, network, CHINA_ZONE, simulated=True)
    workspace = Workspace(root)
    other_stations = workspace.stations.path.exists() and workspace.stations.network().ids != network.ids
    if other_stations or not workspace.settings.simulated:
        raise _not_ours(root, "began as a demo, but has since been put to other use")
    for folder in (workspace.series.root, workspace.features, workspace.models):
        if folder.exists():
            shutil.rmtree(folder)
    workspace.stations.create(network)
    return workspace


def _not_ours(root: Path, reason: str) -> Pm25Error:
    return Pm25Error(f"{root} {reason}, and was left as it is. Name a new folder: `pm25 demo DIR`.")


def _write_input(folder: Path, simulation: Simulation, issues: pd.DatetimeIndex) -> list[Path]:
    """Files in the forms that a user would bring. Those to import are returned."""
    columns = ["id", "latitude", "longitude", "name", "city"]
    stations = pd.DataFrame(simulation.network.stations)[columns].rename(columns={"id": "station"})
    write_table(folder / "simulated_stations.csv", rounded(stations, 4))
    tables = {"readings": simulation.readings(), "weather_runs": pd.concat(map(simulation.run, issues))}
    return [write_table(folder / f"simulated_{name}.csv", rounded(t, 2)) for name, t in tables.items()]
