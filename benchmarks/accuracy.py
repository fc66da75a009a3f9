"""Accuracy with default settings, on real data that no setting was tuned on.

    PM25_TEST_DATA=FOLDER python -m benchmarks.accuracy TASK... [--model NAME]... [--runs FILE] [--keep DIR]

Each model is trained once for a task, and then scored under each of its weather settings. `--runs` names
weather runs for the week-ahead tasks; without it they use pm25's own simulated runs.
"""

import argparse
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.evaluation.backtest import Evaluation
from pm25cli.operations.importing import ImportOptions, import_paths
from pm25cli.output.scores import forecasts_writer, write_scores
from pm25cli.sources.station_list import read_station_list
from pm25cli.store.workspace import Workspace
from pm25cli.training.evaluating import evaluate
from pm25cli.training.fitting import train

BRITISH = {
    "KC1": (51.521, -0.213),
    "MY1": (51.523, -0.155),
    "BMLD": (52.481, -1.918),
    "BIRR": (52.476, -1.875),
}
SETS = {
    "uci-beijing": (PRESETS["beijing"], CHINA_ZONE, "uci-beijing/*.csv", {}),
    "dongsi": (Network([PRESETS["beijing"].require("1003A")]), CHINA_ZONE, "uci-beijing/*Dongsi*.csv", {}),
    "uk-era5": (
        Network(Station(name, *place) for name, place in BRITISH.items()),
        "Europe/London",
        "uk-era5/*.parquet",
        {},
    ),
    "beijing-archive": (PRESETS["beijing"], CHINA_ZONE, "beijing-archive/beijing_202?.zip", {}),
    "beijing-35": ("station-lists/北京*.xlsx", CHINA_ZONE, "beijing-archive/beijing_202?.zip", {}),
    "ten-cities": (PRESETS["bth"], CHINA_ZONE, "ten-cities/ten_cities_hourly.csv", {"co": "mg/m3"}),
}
"""The network or the file that lists it, its time zone, its readings' files and their units."""


@dataclass(frozen=True)
class Task:
    data: str
    horizon: int
    until: str
    first: str
    last: str
    weather: tuple[str, ...]
    since: str | None = None


def short_history(since: str, until: str, last: str) -> Task:
    """A short history to train on, and the months after it to forecast."""
    end, weather = f"{until}T23:00", ("runs", "observed", "none")
    return Task("uci-beijing", 168, end, end, f"{last}T23:00", weather, since)


DAY = Task(
    "uci-beijing", 24, "2016-02-29T23:00", "2016-02-29T23:00", "2017-02-27T23:00", ("observed", "none")
)
TASKS = {
    "day": DAY,
    "single": replace(DAY, data="dongsi"),
    "week": Task("uci-beijing", 168, "2016-02-29T23:00", "2016-02-29T23:00", "2017-02-21T23:00", ("runs",)),
    "april": Task("uci-beijing", 168, "2016-04-30T23:00", "2016-12-01", "2017-02-21T23:00", ("runs",)),
    "september": Task("uci-beijing", 168, "2016-09-30T23:00", "2016-12-01", "2017-02-21T23:00", ("runs",)),
    "spring": short_history("2015-12-01", "2016-02-29", "2016-05-24"),
    "summer": short_history("2016-03-01", "2016-05-31", "2016-08-24"),
    "autumn": short_history("2016-06-01", "2016-08-31", "2016-11-23"),
    "winter": short_history("2016-09-01", "2016-11-30", "2017-02-21"),
    "year": short_history("2015-03-01", "2016-02-29", "2017-02-21"),
    "uk": Task("uk-era5", 24, "2022-12-31T23:00", "2022-12-31T23:00", "2024-12-30T23:00", ("observed",)),
    "archive": Task(
        "beijing-archive", 24, "2022-12-31T23:00", "2022-12-31T23:00", "2023-12-30T23:00", ("none",)
    ),
    "dense": Task("beijing-35", 24, "2022-12-31T23:00", "2022-12-31T23:00", "2023-12-30T23:00", ("none",)),
    "cities": Task("ten-cities", 24, "2019-06-30T23:00", "2019-12-02", "2020-06-29T23:00", ("none",)),
}


def workspace_for(name: str, folder: Path) -> Workspace:
    if (folder / name).exists():
        return Workspace(folder / name)
    network, zone, pattern, units = SETS[name]
    data = Path(os.environ["PM25_TEST_DATA"])
    if isinstance(network, str):
        network = read_station_list(next(data.glob(network)))
    workspace = Workspace.create(folder / name, network, zone)
    import_paths(workspace, sorted(data.glob(pattern)), ImportOptions(units=units))
    return workspace


def report(result: Evaluation) -> None:
    print(f"{result.issue_count} issues, {result.first} to {result.last}, weather: {result.weather}")
    scores, days = result.scores.round(2), result.daily_scores.query("scope == 'station'").round(2)
    overall = scores.query("by == 'overall'").set_index("model")
    overall["first_hour"] = scores.query("by == 'lead' and group == '1'").set_index("model")["rmse"]
    print(overall[["count", "rmse", "first_hour", "mae", "bias", "r2", "pinball", "coverage"]].to_string())
    if result.horizon > 24:
        print(
            scores.query("by == 'lead_day'")
            .pivot(index="group", columns="model", values=["rmse", "coverage"])
            .T.to_string()
        )
        print(
            days.pivot(
                index="days_ahead",
                columns="model",
                values=["brier_skill", "worst_tenth_rmse", "worst_tenth_bias"],
            ).T.to_string()
        )
    print(result.comparisons.round(2).to_string(index=False), flush=True)


def run(name: str, models: list[str], runs: Path | None, folder: Path) -> None:
    task = TASKS[name]
    workspace, ids = workspace_for(task.data, folder), []
    if runs and "runs" in task.weather:
        import_paths(workspace, [runs])
    for model in models:
        started, used = time.perf_counter(), time.process_time()
        ids.append(train(workspace, model, task.horizon, task.until, since=task.since).card.id)
        seconds = f"{time.perf_counter() - started:.0f} s ({time.process_time() - used:.0f} s of CPU)"
        print(f"\n{name}: {ids[-1]} trained in {seconds}", flush=True)
    for weather in task.weather:
        # Steps that share no factor with 24 try every hour of the day.
        every, setting = (
            7 if task.horizon == 24 else 25,
            weather if runs or weather != "runs" else "simulated",
        )
        with forecasts_writer(folder / f"{name}_{weather}.parquet") as keep:
            result = evaluate(workspace, ids, task.horizon, task.first, task.last, every, setting, keep=keep)
        write_scores(result, folder / f"{name}_{weather}")
        report(result)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--model", action="append")
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the workspaces, forecasts and scores")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tasks:
            run(name, arguments.model or ["boxnet", "gbm"], arguments.runs, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
