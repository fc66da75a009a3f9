"""Weather runs, keyed by source, issue time and station. A stored run never changes.

Each write is one new file, so it commits by a rename. The file is named for its first and last issue
time and kept in the month of the last, which lets a reader skip files and months by name.
"""

import logging
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pm25cli.domain import time
from pm25cli.store.changes import Changes, source_name, variables_in
from pm25cli.store.formats import (
    months_of,
    noting_damage,
    read_parquet,
    reporting_damage,
    store_lock,
    write_parquet,
)

log = logging.getLogger(__name__)

KEY = ["issue_time", "station", "valid_time"]
STAMP = "%Y%m%dT%H%M%SZ"
ROW_GROUP = 200_000
REMEDY = "Restore it from a backup, or delete it and fetch or import those weather runs again."


@dataclass(frozen=True)
class RunFile:
    path: Path
    source: str
    first: pd.Timestamp
    last: pd.Timestamp


class RunStore:
    def __init__(self, root: Path, lock: Path) -> None:
        self.root = root
        self._lock = lock

    def issue_times(
        self, first: pd.Timestamp | None = None, last: pd.Timestamp | None = None, source: str | None = None
    ) -> pd.DatetimeIndex:
        """When each stored run was issued, in order."""
        found = set()
        for file in self._files(first, last, source):
            if file.first == file.last:
                found.add(file.first)
                continue
            with reporting_damage(file.path, REMEDY):
                found.update(read_parquet(file.path, ["issue_time"])["issue_time"].unique().to_pandas())
        wanted = [t for t in found if (first is None or t >= first) and (last is None or t <= last)]
        return pd.DatetimeIndex(sorted(wanted), tz="UTC")

    def sources(self, first: pd.Timestamp, last: pd.Timestamp) -> set[str]:
        """Those that may have issued a run between these times."""
        return {file.source for file in self._files(first, last, None)}

    def read(
        self, issue_times: Iterable[pd.Timestamp], source: str | None = None, hours: int | None = None
    ) -> pd.DataFrame:
        """These runs in order of arrival: issue_time, station, valid_time, received, source, variables.

        Given `hours`, they are only a sample: each ends that long after its issue, and a damaged file is
        left out with a warning.
        """
        wanted = pd.DatetimeIndex(sorted(issue_times)).tz_convert("UTC")
        tables = []
        for file in self._files(wanted[0], wanted[-1], source):
            if wanted.searchsorted(file.first) < wanted.searchsorted(file.last, "right"):
                with nullcontext() if hours is None else noting_damage(log.warning):
                    table = _read(file, wanted, hours)
                    tables.append(table[table["issue_time"].isin(wanted)].assign(source=file.source))
        tables = sorted(
            (table for table in tables if len(table)), key=lambda table: table["received"].iloc[0]
        )
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*KEY, "source"])

    def write(self, source: str, table: pd.DataFrame) -> Changes:
        """Store the runs that this source has not yet given for their station."""
        source, names = source_name(source), variables_in(table)
        table = table[KEY + names].astype({"station": str} | dict.fromkeys(names, np.float32))
        for stamp in ("issue_time", "valid_time"):
            table[stamp] = table[stamp].dt.tz_convert("UTC").dt.as_unit("s").dt.as_unit("ms")
        table = table.dropna(how="all", subset=names).groupby(KEY, as_index=False).last()
        if table.empty:
            return Changes()
        with store_lock(self._lock):
            table, changes = _unseen(table, self.read(table["issue_time"].unique(), source), names)
            if changes:
                ends = table["issue_time"].iloc[[0, -1]]
                name = "_".join([*ends.dt.strftime(STAMP), os.urandom(6).hex()])
                table = table.astype({"station": "category"}).assign(received=time.now())
                path = self.root / source / str(months_of(ends)[-1]) / f"{name}.parquet"
                write_parquet(path, table, row_group_size=ROW_GROUP)
        return changes

    def _files(
        self, first: pd.Timestamp | None, last: pd.Timestamp | None, source: str | None
    ) -> list[RunFile]:
        low, high = (None if t is None else t.tz_convert("UTC").strftime(STAMP) for t in (first, last))
        files = []
        for folder in sorted(self.root.glob(f"{source or '*'}/????-??")):
            if low and folder.name.replace("-", "") < low[:6]:
                continue
            for path in sorted(folder.glob("*Z_*Z_*.parquet")):
                start, end = path.name.split("_")[:2]
                if (not low or end >= low) and (not high or start <= high):
                    files.append(RunFile(path, folder.parent.name, pd.Timestamp(start), pd.Timestamp(end)))
        return files


def _read(file: RunFile, wanted: pd.DatetimeIndex, hours: int | None) -> pd.DataFrame:
    """The file's row groups that may hold a wanted run."""
    with (
        reporting_damage(file.path, REMEDY),
        pq.ParquetFile(file.path, page_checksum_verification=True) as parquet,
    ):
        spans = [parquet.metadata.row_group(i).column(0).statistics for i in range(parquet.num_row_groups)]
        groups = [i for i, s in enumerate(spans) if ((wanted >= s.min) & (wanted <= s.max)).any()]
        table = parquet.read_row_groups(groups)
        if hours is not None:
            leads = pc.subtract(table["valid_time"], table["issue_time"])
            table = table.filter(pc.less_equal(leads, timedelta(hours=hours)))
        return table.to_pandas()


def _unseen(table: pd.DataFrame, stored: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, Changes]:
    """The rows of runs not stored yet, and what becomes of every value offered."""
    if stored.empty:
        return table, Changes(added=int(table[names].count().sum()))
    stored = stored.astype({"station": str}).reindex(columns=KEY + names)
    seen = pd.MultiIndex.from_frame(table[KEY[:2]]).isin(pd.MultiIndex.from_frame(stored[KEY[:2]]).unique())
    again, fresh = table[seen], table[~seen]
    before = again[KEY].merge(stored, how="left", on=KEY)
    same = int((again[names].to_numpy() == before[names].to_numpy(np.float32)).sum())
    offered, added = (int(rows[names].count().sum()) for rows in (again, fresh))
    return fresh, Changes(added=added, unchanged=same, refused=offered - same)
