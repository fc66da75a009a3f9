"""What a source still lacks, judged by what the store really holds.

A day is whole when a station has all 24 hours. Services have true gaps too, so beside the store, in one
small file a month, is noted how many hours a service's final answer had. Notes can only excuse a gap that
the service itself left: a deleted month and a new station are missing, whatever was fetched before.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.arrays import IntArray
from pm25cli.store.formats import DamagedError, read_document, write_document
from pm25cli.store.workspace import Workspace

DAY = pd.Timedelta(days=1)
UNFINISHED = 25
"""More hours than a day can hold, which keeps it missing although its hours are all there."""


class Notes:
    """A fetcher's own small memory. Losing it costs some requests and nothing else."""

    def __init__(self, workspace: Workspace, source: str, name: str) -> None:
        self.path: Path = workspace.series.root / "fetched" / source / f"{name}.json"
        try:
            self.content: dict[str, Any] = read_document(self.path)
        except DamagedError:
            self.content = {}

    def save(self, **changed: Any) -> None:
        self.content |= changed
        write_document(self.path, self.content)


class Holdings:
    """An hour counts when it has all of `variables`. A day is the stamps 00:00 to 23:00 at `utc_offset`."""

    def __init__(
        self, workspace: Workspace, source: str, variables: Iterable[str], utc_offset: int = 0
    ) -> None:
        self._workspace, self._source, self._variables = workspace, source, list(variables)
        self._offset = utc_offset * time.HOUR

    def missing(self, days: Iterable[date], stations: Sequence[str]) -> dict[date, list[str]]:
        """The stations that lack hours on each day, newest day first."""
        lacking = {}
        partitions = self._workspace.series.partitions("hourly", self._source)
        for month, group in groupby(sorted(days, reverse=True), lambda day: f"{day:%Y-%m}"):
            asked, notes = list(group), Notes(self._workspace, self._source, month)
            earliest = f"{self._start(asked[-1]):%Y-%m}"
            files = [p.file for p in partitions if p.month in (earliest, month)]
            files = [file for file in files if (self._workspace.series.root / file).exists()]
            # A file's name changes with its content, so an untouched whole month need not be read again.
            state = repr((files, asked, list(stations), self._variables)).encode()
            digest = hashlib.sha256(state).hexdigest()[:16]
            if notes.content.get("whole") == digest:
                continue
            gaps = notes.content.get("gaps", {})
            for day, counts in zip(asked, self.counts(asked, stations), strict=True):
                had = gaps.get(str(day), {})
                held = zip(stations, counts.tolist(), strict=True)
                if names := [name for name, count in held if count < had.get(name, 24)]:
                    lacking[day] = names
            if files and not lacking.keys() & set(asked):
                notes.save(whole=digest)
        return lacking

    def settle(self, answered: Mapping[date, Mapping[str, bool]]) -> None:
        """Note by day and station whether what the store now holds is all that the service has."""
        for month, group in groupby(sorted(answered), lambda day: f"{day:%Y-%m}"):
            days, notes = list(group), Notes(self._workspace, self._source, month)
            stations = list(dict.fromkeys(name for day in days for name in answered[day]))
            gaps = notes.content.get("gaps", {})
            for day, counts in zip(days, self.counts(days, stations), strict=True):
                held = dict(zip(stations, counts.tolist(), strict=True))
                due = {name: held[name] if final else UNFINISHED for name, final in answered[day].items()}
                gaps[str(day)] = {name: n for name, n in (gaps.get(str(day), {}) | due).items() if n != 24}
            notes.save(whole=None, gaps={day: short for day, short in gaps.items() if short})

    def counts(self, days: Sequence[date], stations: Sequence[str]) -> IntArray:
        """Hours held, shaped (day, station)."""
        first, length = self._start(min(days)), (max(days) - min(days)).days + 1
        last = first + length * DAY - pd.Timedelta(seconds=1)
        table = self._workspace.series.read("hourly", first, last, self._source).get(self._source)
        counts = np.zeros((length, len(stations)), int)
        if table is not None:
            codes, names = pd.factorize(table["station"])
            columns = pd.Index(stations).get_indexer(names.astype(str))[codes]
            rows = (time.seconds(table["time"]) - int(first.timestamp())) // 86400
            whole = table.reindex(columns=self._variables).notna().all(axis=1).to_numpy() & (columns >= 0)
            np.add.at(counts, (rows[whole], columns[whole]), 1)
        return counts[[(day - min(days)).days for day in days]]

    def _start(self, day: date) -> pd.Timestamp:
        return pd.Timestamp(day, tz="UTC") - self._offset
