"""Weather measured at other places than our stations: kept, and weighted to ours by distance.

One file is kept for each source, kind and position. So weather stations that arrive in different files or
imports are weighted together, and a station added later gets their weather too.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.batch import Batch, Kind
from pm25cli.domain.files import locked
from pm25cli.domain.stations import Network, cartesian_km
from pm25cli.operations.gridded import store_batches
from pm25cli.sources.tables.units import possible
from pm25cli.store.changes import Changes, source_name, variables_in
from pm25cli.store.formats import LOCK_WAIT_SECONDS, months_of, read_parquet, reporting_damage, write_parquet
from pm25cli.store.workspace import Workspace

REACH_KM = 100
"""How far from a station a weather station may be and still say anything about it."""
FOLDER = "weather-stations"
POSITION = ["latitude", "longitude"]


def in_reach(stations: FloatArray, points: FloatArray) -> np.ndarray:
    """Shaped (station, point)."""
    return np.linalg.norm(cartesian_km(stations)[:, None] - cartesian_km(points), axis=-1) <= REACH_KM


def keep(workspace: Workspace, source: str, batch: Batch) -> None:
    """Add a batch that has positions for stations to what is kept. Its values win."""
    keys = _keys(batch.kind)
    with locked(workspace.locks / f"{FOLDER}.lock", "importing weather", LOCK_WAIT_SECONDS):
        for (latitude, longitude), rows in batch.table.groupby(POSITION):
            path = _folder(workspace, source, batch.kind) / f"{latitude:+.4f}_{longitude:+.4f}.parquet"
            tables = [*([_read(path)] if path.exists() else []), rows.drop(columns=POSITION)]
            write_parquet(path, pd.concat(tables).groupby(keys, as_index=False).last())


def _weighted(
    workspace: Workspace, source: str, kind: Kind, network: Network, given: pd.DataFrame | None
) -> Iterator[Batch]:
    """The kept weather at these stations, a year at a time; only at the times of `given`, if any."""
    # SciPy takes a third of a second to load, and most imports never come here.
    from pm25cli.features.interpolation import inverse_distance_weights, weighted_to_stations

    paths = sorted(_folder(workspace, source, kind).glob("*_*.parquet"))
    points = np.array([[float(part) for part in path.stem.split("_")] for path in paths]).reshape(-1, 2)
    if not paths or not len(network):
        return
    nearest, weights = inverse_distance_weights(network.positions, points)
    weights = weights * np.take_along_axis(in_reach(network.positions, points), nearest, 1)
    used, nearest = np.unique(nearest, return_inverse=True)
    keys = _keys(kind)
    table = pd.concat([_read(paths[point]).assign(point=number) for number, point in enumerate(used)])
    names = variables_in(table)
    if given is not None:
        table, names = table[table[keys[0]].isin(given[keys[0]])], [n for n in names if n in given]
    for _, year in table.groupby(months_of(table[keys[0]]).astype("datetime64[Y]").astype(int)):
        groups = year.groupby(keys)
        steps, stamps = groups.ngroup().to_numpy(), groups.size().index.to_frame(index=False)
        columns = {}
        for name in names:
            grid, values = np.full((len(stamps), len(used)), np.nan), year[name].to_numpy(np.float32)
            grid[steps, year["point"]] = np.where(
                possible(name, values, 24 if kind == "daily" else 1), values, np.nan
            )
            columns[name] = weighted_to_stations(grid, nearest.reshape(weights.shape), weights).ravel()
        stations = pd.Categorical.from_codes(np.tile(np.arange(len(network)), len(stamps)), network.ids)
        rows = stamps.iloc[np.arange(len(stamps)).repeat(len(network))].assign(station=stations, **columns)
        yield Batch(kind, rows.dropna(how="all", subset=names))


def store_weighted(workspace: Workspace, source: str, kind: Kind, tables: Sequence[pd.DataFrame]) -> Changes:
    """Bring the stations near these newly kept tables up to date, for their times and variables."""
    given, network = pd.concat(tables), workspace.stations.network()
    near = in_reach(network.positions, given[POSITION].drop_duplicates().to_numpy()).any(axis=1)
    return _store(workspace, source, kind, Network(network.stations[n] for n in np.flatnonzero(near)), given)


def extract_kept_weather(workspace: Workspace, stations: Network) -> Changes:
    """Store the kept weather stations' weather for these stations."""
    folders = sorted((workspace.downloads / FOLDER).glob("*/*/"))
    changes = (_store(workspace, f.parent.name, cast(Kind, f.name), stations) for f in folders)
    return sum(changes, Changes())


def _store(
    workspace: Workspace, source: str, kind: Kind, network: Network, given: pd.DataFrame | None = None
) -> Changes:
    batches = _weighted(workspace, source, kind, network, given)
    return sum((store_batches(workspace, source, [batch]) for batch in batches), Changes())


def _keys(kind: Kind) -> list[str]:
    return ["issue_time", "valid_time"] if kind == "runs" else ["time"]


def _folder(workspace: Workspace, source: str, kind: Kind) -> Path:
    return workspace.downloads / FOLDER / source_name(source) / kind


def _read(path: Path) -> pd.DataFrame:
    with reporting_damage(path, "Delete it and import that weather station again."):
        return read_parquet(path).to_pandas()
