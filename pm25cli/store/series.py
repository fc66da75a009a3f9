"""Hourly, daily and yearly values, keyed by station, time and source: one Parquet file a month.

A write adds files under new names and then replaces `manifest.json`, which lists those in force. So it
commits whole or not at all, however many months it spans.
"""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pm25cli.domain import time
from pm25cli.domain.batch import Batch, Kind
from pm25cli.domain.prefetch import MONTHS_AT_ONCE, built_ahead
from pm25cli.store.changes import Changes, merge, source_name, variables_in
from pm25cli.store.formats import (
    month_bounds,
    months_of,
    read_document,
    read_parquet,
    reporting_damage,
    store_lock,
    write_document,
    write_parquet,
)

log = logging.getLogger(__name__)

EDGE_HOURS = 48
"""How far into the next and the previous month a month's features may look."""


@dataclass(frozen=True)
class Partition:
    """One source's values of one kind for one UTC month."""

    kind: Kind
    source: str
    month: str
    file: str
    spans: dict[str, list[str]]
    """Each variable's first and last stamp."""
    head: str
    tail: str
    """Digests of the month's first and last `EDGE_HOURS`."""

    @property
    def remedy(self) -> str:
        return f"Restore it from a backup, or delete it and import or fetch {self.month} again."


class SeriesStore:
    def __init__(self, root: Path, lock: Path) -> None:
        self.root = root
        self._lock = lock
        self._manifest = root / "manifest.json"

    def partitions(self, kind: Kind | None = None, source: str | None = None) -> list[Partition]:
        if not self._manifest.exists() and not self._files():
            return []
        listed = [Partition(**row) for row in read_document(self._manifest)["partitions"]]
        return [p for p in listed if kind in (None, p.kind) and source in (None, p.source)]

    def span(
        self, variables: Iterable[str], kind: Kind = "hourly", source: str | None = None
    ) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """The first and last stamp with any of these variables, found without opening a Parquet file."""
        wanted = set(variables)
        ends = [
            end for p in self.partitions(kind, source) for v in wanted & set(p.spans) for end in p.spans[v]
        ]
        return (pd.Timestamp(min(ends)), pd.Timestamp(max(ends))) if ends else None

    def read(
        self,
        kind: Kind = "hourly",
        first: pd.Timestamp | None = None,
        last: pd.Timestamp | None = None,
        source: str | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Each source's rows stamped `first` to `last`: station, time, received and its variables."""
        first = pd.Timestamp.min.tz_localize("UTC") if first is None else first
        last = pd.Timestamp.max.tz_localize("UTC") if last is None else last
        low, high = (stamp.tz_convert("UTC").strftime("%Y-%m") for stamp in (first, last))
        # Only the copying waits for a writer; the files are decoded after the lock is given back.
        with store_lock(self._lock):
            chosen = [(p, self._bytes(p)) for p in self.partitions(kind, source) if low <= p.month <= high]
        tables = defaultdict(list)
        for partition, content in chosen:
            table = self._decode(partition, content)
            stamps = time.seconds(table["time"])
            table = table[(stamps >= first.timestamp()) & (stamps <= last.timestamp())]
            if len(table):
                tables[partition.source].append(table)
        return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}

    def write(self, source: str, batches: Sequence[Batch]) -> Changes:
        """Commit all the batches or none. Later batches win over earlier ones."""
        source, received = source_name(source), time.now()
        updates = defaultdict(list)
        for batch in batches:
            for month, rows in batch.table.groupby(months_of(batch.table["time"]).astype(np.int64)):
                updates[batch.kind, source, str(np.datetime64(int(month), "M"))].append(
                    (rows, batch.withdraws)
                )
        with store_lock(self._lock):
            current = {(p.kind, p.source, p.month): p for p in self.partitions()}
            if not self._manifest.exists():
                self._commit([])

            def update(key: tuple[Kind, str, str]) -> Changes:
                stored = self._decode(current[key], self._bytes(current[key])) if key in current else _empty()
                table, changes = merge(stored, updates[key], received)
                if changes:
                    current[key] = self._save(*key, table)
                return changes

            total = sum(built_ahead(update, updates, MONTHS_AT_ONCE), Changes())
            if total:
                self._commit([current[key] for key in sorted(current)])
        return total

    def _files(self) -> list[Path]:
        return [
            path for kind in ("hourly", "daily", "yearly") for path in self.root.glob(f"{kind}/*/*.parquet")
        ]

    def _commit(self, partitions: list[Partition]) -> None:
        write_document(self._manifest, {"partitions": [asdict(p) for p in partitions]})
        for superseded in set(self._files()) - {self.root / p.file for p in partitions}:
            superseded.unlink()

    def _save(self, kind: Kind, source: str, month: str, table: pd.DataFrame) -> Partition:
        file = f"{kind}/{source}/{month}.{os.urandom(6).hex()}.parquet"
        write_parquet(self.root / file, table)
        names, times = variables_in(table), table["time"]
        spans = {name: [t.isoformat() for t in times[table[name].notna()].iloc[[0, -1]]] for name in names}
        start, end = month_bounds(month)
        edges = (times <= start + EDGE_HOURS * time.HOUR, times >= end - EDGE_HOURS * time.HOUR)
        head, tail = (_digest(table.loc[edge, ["station", "time", *names]]) for edge in edges)
        return Partition(kind, source, month, file, spans, head, tail)

    def _bytes(self, partition: Partition) -> bytes | None:
        try:
            return (self.root / partition.file).read_bytes()
        except FileNotFoundError:
            log.warning("%s is gone. Import or fetch %s again.", self.root / partition.file, partition.month)
            return None

    def _decode(self, partition: Partition, content: bytes | None) -> pd.DataFrame:
        if content is None:
            return _empty()
        with reporting_damage(self.root / partition.file, partition.remedy):
            return read_parquet(pa.BufferReader(content)).to_pandas()


def _empty() -> pd.DataFrame:
    stamps = pd.DatetimeIndex([], tz="UTC")
    return pd.DataFrame({"station": pd.Series(dtype=str), "time": stamps, "received": stamps})


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()[:16] if len(rows) else ""
