"""Wall time and peak memory of `pm25 import`, beside a plain pandas script that reads the same files.

    PM25_TEST_DATA=FOLDER python -m benchmarks.importing [--days 365] [--no-pandas]

The Beijing year is the real municipal archive of 2015, and is skipped without `PM25_TEST_DATA`. The national
year is SIMULATED in the layout and size of quotsoft's `china_sites` files. The pandas script checks nothing
and keeps no store: it only reshapes each file and writes Parquet.
"""

import argparse
import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import measure
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.store.workspace import Workspace

STATIONS = 2026
TYPES = "AQI PM2.5 PM2.5_24h PM10 PM10_24h SO2 SO2_24h NO2 NO2_24h O3 O3_24h O3_8h O3_8h_24h CO CO_24h"
PANDAS_SCRIPT = """
import pathlib, sys, pandas as pd
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.csv")):
    try:
        day = pd.read_csv(path)
    except ValueError:
        continue
    day = day[day["type"].isin(["PM2.5", "PM10", "SO2", "NO2", "CO", "O3"])]
    stamps = pd.to_datetime(day.pop("date").astype(str)) + pd.to_timedelta(day.pop("hour"), "h")
    tidy = day.set_index([stamps, "type"]).groupby(level=[0, 1]).last().stack().unstack("type")
    tidy.dropna(how="all").to_parquet(pathlib.Path(sys.argv[2], path.stem + ".parquet"))
"""


def simulate_national(folder: Path, days: int) -> Network:
    """Day files of about 2 MB, in which a sixth of the stations are silent."""
    random, types = np.random.default_rng(0), TYPES.split()
    network = Network(
        Station(f"{1001 + n}A", random.uniform(20, 50), random.uniform(80, 130)) for n in range(STATIONS)
    )
    words = np.array([*map(str, range(400)), *(f"{n / 10:g}" for n in range(400)), ""], object)
    is_co = np.tile([kind.startswith("CO") for kind in types], 24)[:, None]
    silent = random.random(STATIONS) < 1 / 6
    for day in pd.date_range("2022-01-01", periods=days).strftime("%Y%m%d"):
        levels = random.lognormal(3.5, 0.8, (24 * len(types), STATIONS)).clip(1, 399).astype(int)
        levels = np.where(is_co, 401 + levels // 4, levels)
        levels[silent | (random.random(levels.shape) < 0.02)] = -1
        keys = (f"{day},{hour},{kind}" for hour in range(24) for kind in types)
        rows = [",".join([key, *row]) for key, row in zip(keys, words[levels].tolist(), strict=True)]
        text = "\r\n".join([",".join(["date,hour,type", *network.ids]), *rows, ""])
        (folder / f"china_sites_{day}.csv").write_bytes(text.encode())
    return network


def compare(title: str, path: Path, folder: Path, network: Network, with_pandas: bool) -> None:
    files = list(folder.rglob("*.csv"))
    print(f"{title}: {len(files)} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        root = Workspace.create(Path(scratch, "workspace"), network, CHINA_ZONE).root
        runs = {"pm25 import": measure("-m", "pm25cli", "--quiet", "--workspace", root, "import", path)}
        if with_pandas:
            runs["pandas script"] = measure("-W", "ignore", "-c", PANDAS_SCRIPT, folder, scratch)
    for name, (wall, processor, megabytes) in runs.items():
        ratio = wall / runs["pm25 import"][0]
        print(f"  {name:14}{wall:7.1f} s ({ratio:.1f}x) {processor:7.1f} s of CPU {megabytes:6.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365, help="of the simulated national year")
    parser.add_argument("--no-pandas", action="store_true")
    arguments = parser.parse_args()
    if data := os.environ.get("PM25_TEST_DATA"):
        archive = Path(data, "beijing-archive", "beijing_2015.zip")
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive) as members:
            members.extractall(folder)
            compare("Beijing 2015", archive, Path(folder), PRESETS["beijing"], not arguments.no_pandas)
    with tempfile.TemporaryDirectory() as folder:
        network = simulate_national(Path(folder), arguments.days)
        compare("Simulated national days", Path(folder), Path(folder), network, not arguments.no_pandas)


if __name__ == "__main__":
    main()
