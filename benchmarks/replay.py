"""Thirty days of real Beijing readings through `pm25 run`.

    PM25_TEST_DATA=FOLDER python -m benchmarks.replay [--every 1] [--model gbm] [--keep DIR]

The services are the loopback ones of the tests, with outages, late and withdrawn readings and a dead station.
Their weather forecast is the weather that was observed, so the scores are no measure of skill. The script
fails if a reading or a forecast is lost, if an exit code is wrong, or if `verify` disagrees with pandas.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd

from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.variables import POLLUTANTS, WEATHER
from pm25cli.models.shelf import ModelShelf
from pm25cli.store.workspace import Workspace
from tests.operations import replay as rig

START = pd.Timestamp("2016-11-20T00:00+08:00").tz_convert("UTC")
SETTINGS = """
[training]
model = "{model}"
[models.gbm]
trees = 60
rows = 8000
[operations]
retrain_after_days = 20
trial_days = 10
"""


def real_tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Readings and weather from the UCI set, for a year before the start and 45 days after it."""
    workspace = Workspace.create(folder, PRESETS["beijing"], CHINA_ZONE)
    code, said = rig.command(workspace, "import", Path(os.environ["PM25_TEST_DATA"]) / "uci-beijing")
    assert code == 0, said
    table = workspace.series.read("hourly", START - 365 * rig.DAY, START + 45 * rig.DAY)["import"]
    table = table.astype({"station": str})
    readings, weather = (
        table[["station", "time", *(name for name in names if name in table)]]
        for names in (POLLUTANTS, WEATHER)
    )
    return readings, weather


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, choices=[1, 2, 3, 6], help="hours between runs")
    parser.add_argument("--model", default="gbm")
    parser.add_argument("--keep", type=Path, help="a new folder for the workspace")
    options = parser.parse_args()
    script = rig.Script(
        hours=range(0, 30 * 24, options.every),
        outages={
            "cnemc": [range(60, 66), range(300, 336), range(600, 606)],
            "quotsoft": [range(130, 160), range(600, 606)],
            "open_meteo": [range(200, 250), range(600, 606)],
        },
        late=[*range(30, 40), *range(420, 426)],
        withdrawn=[24, 102, 402, 660],
        death=360,
    )
    with tempfile.TemporaryDirectory() as scratch:
        tables, settings = real_tables(Path(scratch, "uci")), SETTINGS.format(model=options.model)
        root = options.keep or Path(scratch, "service")
        result = rig.replay(root, PRESETS["beijing"], *tables, START, script, settings)
        runs = pd.DataFrame(result.runs)
        print(f"{len(runs)} runs, with the exit codes {dict(Counter(runs['code']))}")
        print(f"Models: {', '.join(ModelShelf(result.workspace).ids())}")
        first, last = (runs["seconds"].iloc[days].median() for days in (slice(24), slice(-24, None)))
        print(f"Median run: {first:.1f} s for the first 24, {last:.1f} s for the last 24")
        print(f"Runs that warned of drift: {runs['said'].str.contains('Drift').sum()}")
        print(rig.independent_scores(result)[0][["count", "rmse", "persistence_rmse", "bias", "coverage"]])
        print("Kept: {:,} readings and {} forecasts".format(*rig.check_nothing_is_lost(result, script)))
        print(f"Largest difference between verify and pandas: {rig.check_verification(result):.5f} µg/m³")
        rig.check_exit_codes(result, script)


if __name__ == "__main__":
    main()
