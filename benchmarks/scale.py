"""Wall time and peak memory of each command, and of the same work called from Python, at three sizes.

    [PM25_TEST_DATA=FOLDER] python -m benchmarks.scale SIZE... [--years N] [--keep DIR] [--only STEP]...

`12` is Beijing's real stations over four years. `130` and `1600` are SIMULATED, over five years unless told.
A command's time includes starting Python; a call's leaves out the imports. The backtest is of the last
year at 12 stations, and of the last month at the others.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.processes import measure

UNTIL = {"12": "2016-02-29T23:00", "130": "2023-11-30T23:00", "1600": "2023-11-30T23:00"}
PREPARE = """
import pandas as pd, sys
from pathlib import Path
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace
size, years, folder = int(sys.argv[1]), float(sys.argv[2]), Path(sys.argv[3])
network = PRESETS["beijing"] if size == 12 else simulated_network(size)
for name in ("workspace", "twin"):
    Workspace.create(folder / name, network, CHINA_ZONE, simulated=size != 12)
(folder / "files").mkdir()
ends = pd.date_range(end="2023-12-31 23:00", periods=round(5 * years), freq="73D", tz=CHINA_ZONE)
for seed, last in enumerate(ends if size != 12 else []):
    simulation = simulate(network, last, 73, seed)
    simulation.readings().to_parquet(folder / "files" / f"simulated_{seed:02}.parquet")
if size != 12:
    simulation.run(last).to_parquet(folder / "files" / "simulated_run.parquet")
else:
    last = pd.Timestamp("2017-02-28 23:00", tz=CHINA_ZONE)
hour = pd.DataFrame({"station": network.ids, "time": last + pd.Timedelta(hours=1), "pm25": 20})
hour.to_csv(folder / "hour.csv", index=False)
"""
CALL = """
import importlib, sys, time
from pathlib import Path
from pm25cli.store.workspace import Workspace
module, call = sys.argv[2].split(":", 1)
names = vars(importlib.import_module("pm25cli." + module))
names = names | {name: Workspace(Path(sys.argv[1], name)) for name in ("workspace", "twin")} | {"Path": Path}
start = time.perf_counter()
eval(call, names)
print(f"{'  from Python':24}{time.perf_counter() - start:8.2f} s")
"""


def steps(size: str, folder: Path) -> dict[str, tuple[list[object], str]]:
    """Each step's command line and its Python call. Work that can be done only once is done on a twin."""
    files = Path(os.environ["PM25_TEST_DATA"], "uci-beijing") if size == "12" else folder / "files"
    month, table = UNTIL[size][:8], str(folder / "month.parquet")
    hour, refresh = str(folder / "hour.csv"), "features.months:FeatureStore(twin).refresh()"
    chosen: dict[str, tuple[list[object], str]] = {
        "import": (["import", files], f"operations.importing:import_paths(twin, [{str(files)!r}])"),
        "features": (["features"], refresh),
        "train": (["train", "--until", UNTIL[size]], ""),
        "forecast": (["forecast", "--horizon", 168], "forecasting.issuing:issue_forecast(workspace, 168)"),
        "backtest": (["evaluate", "--every", "24h"], "training.evaluating:evaluate(workspace, every=24)"),
        "hourly-backtest": (["evaluate", "--every", "1h"], ""),
        "export": (
            ["export", table, "--from", f"{month}01", "--to", f"{month}28"],
            f"output.export:export_features(workspace, Path({table!r}), '{month}01', '{month}28')",
        ),
        "add-hour": (["import", hour], f"operations.importing:import_paths(twin, [{hour!r}])"),
        "add-hour-features": (["features"], refresh),
        "verify": (["verify"], "evaluation.verification:verify(workspace)"),
        "analyze": (
            ["analyze", "autocorrelation", "--from", f"{month}01", "--to", f"{month}28"],
            f"evaluation.analyses:autocorrelation(workspace, '{month}01', '{month}28')",
        ),
        "status": (["status"], "operations.status:status(workspace)"),
        "report": (["report"], "operations.reporting:write_report(workspace)"),
    }
    return {name: step for name, step in chosen.items() if size == "12" or name != "hourly-backtest"}


def show(name: str, cost: tuple[float, float, float]) -> None:
    print(f"{name:24}{cost[0]:8.2f} s {cost[1]:8.2f} s of CPU {cost[2]:6.0f} MB", flush=True)


def run(size: str, years: float, folder: Path, only: list[str] | None) -> None:
    print(f"\n{size} stations, {'4 real' if size == '12' else f'{years:g} simulated'} years", flush=True)
    if not (folder / "workspace").exists():
        measure("-c", PREPARE, size, years, folder)
    for name, (arguments, call) in steps(size, folder).items():
        if not only or name in only:
            show(name, measure("-m", "pm25cli", "--quiet", "--workspace", folder / "workspace", *arguments))
            if call:
                measure("-c", CALL, folder, call)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sizes", nargs="+", choices=UNTIL)
    parser.add_argument("--years", type=float, default=5, help="in fifths; 0.4 is five months")
    parser.add_argument("--keep", type=Path, help="a folder for the workspaces")
    parser.add_argument("--only", action="append", help="a step to run, in a workspace that was kept")
    arguments = parser.parse_args()
    quiet = "import io, sys; sys.stdout = io.StringIO(); import pm25cli.__main__"
    show("pm25 --help", min(measure("-c", quiet, "--help") for _ in range(3)))
    show(
        "import keras",
        measure("-c", "import os; os.close(2); os.open(os.devnull, os.O_WRONLY); import keras"),
    )
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.sizes:
            run(
                size,
                arguments.years,
                (arguments.keep or Path(scratch)) / f"{size}_{arguments.years:g}",
                arguments.only,
            )


if __name__ == "__main__":
    main()
