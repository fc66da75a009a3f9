"""The feature store: one Parquet file for each UTC month, with a row for every station and hour.

It is a cache. Each file carries a fingerprint of all that went into it, and is rebuilt on use when that
no longer matches or the file is damaged. Files are replaced whole, so processes need no lock.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pm25cli.domain.arrays import FloatArray, filled
from pm25cli.domain.prefetch import MONTHS_AT_ONCE, built_ahead
from pm25cli.domain.progress import progress
from pm25cli.domain.variables import POLLUTANTS, WEATHER
from pm25cli.features.hourly import FLAG, build_hours
from pm25cli.features.quality import Flag
from pm25cli.features.regions import Regions
from pm25cli.store.formats import month_after, month_bounds, read_parquet, write_parquet
from pm25cli.store.workspace import Workspace

RULES_VERSION = 2
"""Raise it when the same store would give other features."""
KEYS = ["station", "time"]
UNREADABLE = (OSError, pa.ArrowException)
BUILDING = defaultdict[Path, Lock](Lock)
"""By file, so that threads which want the same stale month build it only once."""


class FeatureStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.network = workspace.stations.network()
        self._faults = workspace.stations.faults()
        self._partitions = defaultdict(list)
        for partition in workspace.series.partitions():
            if partition.kind != "yearly":
                self._partitions[partition.month].append(partition)
        self._basis = _digest(
            [RULES_VERSION, self.network.ids, self.network.positions.tolist()],
            [workspace.clock.zone, workspace.settings.features.model_dump()],
        )

    @cached_property
    def months(self) -> list[str]:
        """Those that may hold a value. A day that ends early in a month began in the one before."""
        held = {month for month, partitions in self._partitions.items() if partitions}
        days = [p for month in held for p in self._partitions[month] if p.kind == "daily" and p.head]
        return sorted(held | {month_after(partition.month, -1) for partition in days})

    @cached_property
    def regions(self) -> Regions:
        path, settings = self.workspace.features / "regions.parquet", self.workspace.settings.features
        if _notes(path).get(b"fingerprint") == self._basis:
            with suppress(*UNREADABLE):
                flat = read_parquet(path)["neighbour"].to_numpy()
                return Regions(flat.reshape(len(self.network), -1), self.network.positions)
        regions = Regions.find(self.network.positions, settings.region_radius_km, settings.region_stations)
        write_parquet(
            path, pa.table({"neighbour": regions.neighbours.ravel()}, metadata={"fingerprint": self._basis})
        )
        return regions

    def span(self, variables: Collection[str] = POLLUTANTS + WEATHER) -> range:
        """The hours from the first stored value of these variables to the last."""
        series, clock = self.workspace.series, self.workspace.clock
        ends = list(series.span(variables) or ())
        if days := series.span(set(variables) & set(WEATHER), "daily"):
            ends += [days[0] - pd.Timedelta(hours=23), days[1]]
        if not ends:
            return range(0)
        hours = clock.hours(pd.DatetimeIndex(ends))
        return range(int(hours.min()), int(hours.max()) + 1)

    def hours(self, month: str) -> range:
        return range(*self.workspace.clock.hours(pd.DatetimeIndex(month_bounds(month))))

    def months_in(self, hours: range) -> list[str]:
        first, last = (f"{self.workspace.clock.time(hours[end]).tz_convert('UTC'):%Y-%m}" for end in (0, -1))
        return [month for month in self.months if first <= month <= last]

    def refresh(self, months: Collection[str] | None = None) -> list[str]:
        """Rebuild those of the months that are stale, and name them."""
        stale = [
            month
            for month in (self.months if months is None else months)
            if _notes(self._path(month)).get(b"fingerprint") != self._fingerprint(month)
        ]
        if stale:
            _ = self.regions  # Found once, before the months ask for it at the same time.
            with progress("Building features", len(stale)) as advance:
                for _ in built_ahead(lambda month: self._rebuilt(month).num_rows, stale, MONTHS_AT_ONCE):
                    advance(1)
        return stale

    def columns(self, month: str) -> list[str]:
        self.refresh([month])
        return pq.read_schema(self._path(month)).names[len(KEYS) :]

    def read(self, month: str) -> dict[str, np.ndarray]:
        """The month's columns, shaped (station, hour)."""
        table = self._stored(month) or self._rebuilt(month)
        return {name: table[name].to_numpy().reshape(len(self.network), -1) for name in table.column_names}

    def totals(self, month: str) -> FloatArray:
        """The month's sum and count of PM2.5 readings as first seen, shaped (station, 2)."""
        notes = _notes(self._path(month))
        if notes.get(b"fingerprint") != self._fingerprint(month):
            notes = self._rebuilt(month).schema.metadata
        return np.array(json.loads(notes[b"totals"]), np.float32)

    def _path(self, month: str) -> Path:
        return self.workspace.features / f"{month}.parquet"

    def _fingerprint(self, month: str) -> bytes:
        start, end = month_bounds(month_after(month, -1))[0], month_bounds(month_after(month))[1]
        root = self.workspace.series.root
        return _digest(
            self._basis.decode(),
            [(p.file, (root / p.file).exists()) for p in self._partitions[month]],
            [(p.kind, p.source, p.tail) for p in self._partitions[month_after(month, -1)] if p.tail],
            [(p.kind, p.source, p.head) for p in self._partitions[month_after(month)] if p.head],
            [
                (f.station, str(f.first), str(f.last))
                for f in self._faults
                if f.first < end and f.last >= start
            ],
        )

    def _stored(self, month: str) -> pa.Table | None:
        """Without its keys, unless it is stale or damaged."""
        path, fingerprint = self._path(month), self._fingerprint(month)
        with suppress(*UNREADABLE), pa.OSFile(str(path)) as file:
            schema = pq.read_schema(file)
            if (schema.metadata or {}).get(b"fingerprint") == fingerprint:
                return read_parquet(file, schema.names[len(KEYS) :])
        return None

    def _rebuilt(self, month: str) -> pa.Table:
        """By this thread, or by one that it had to wait for."""
        with BUILDING[self._path(month)]:
            return self._stored(month) or self._build(month).drop_columns(KEYS)

    def _build(self, month: str) -> pa.Table:
        hours, count = self.hours(month), len(self.network)
        columns = build_hours(self.workspace, self.network, self.regions, hours)
        pm25 = np.where(columns[FLAG] == Flag.STUCK, np.nan, columns.get("pm25", np.nan))
        totals = np.stack([filled(pm25).sum(1, np.float64), (~np.isnan(pm25)).sum(1)], 1)
        keys = {
            "station": pa.DictionaryArray.from_arrays(
                np.arange(count, dtype=np.int32).repeat(len(hours)), self.network.ids
            ),
            "time": pa.array(self.workspace.clock.times(np.tile(hours, count)).tz_convert("UTC")),
        }
        notes = {"fingerprint": self._fingerprint(month), "totals": json.dumps(totals.round(1).tolist())}
        table = pa.table(keys | {name: values.ravel() for name, values in columns.items()}, metadata=notes)
        write_parquet(self._path(month), table, use_dictionary=[*KEYS, FLAG], write_statistics=False)
        return table


def _notes(path: Path) -> dict[bytes, bytes]:
    with suppress(*UNREADABLE):
        return pq.read_schema(path).metadata or {}
    return {}


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest().encode()
