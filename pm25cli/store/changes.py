"""Merging a source's new rows into what it gave before."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm25cli.domain.errors import UsageError
from pm25cli.domain.time import seconds
from pm25cli.domain.variables import VARIABLES


@dataclass(frozen=True)
class Changes:
    """What a write did, counted in values."""

    added: int = 0
    corrected: int = 0
    withdrawn: int = 0
    unchanged: int = 0
    refused: int = 0
    """Values that differ from a stored weather run, which never changes."""

    def __add__(self, other: Changes) -> Changes:
        return Changes(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in vars(self).items() if count)

    def __bool__(self) -> bool:
        return bool(self.added or self.corrected or self.withdrawn)


def source_name(name: str) -> str:
    """A source's name as it is stored. It becomes a folder, so it is held to plain characters."""
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise UsageError(f'"{name}" cannot name a source. Use up to 40 letters, digits and hyphens.')
    return name.casefold()


def variables_in(table: pd.DataFrame) -> list[str]:
    return [name for name in VARIABLES if name in table.columns]


def merge(
    stored: pd.DataFrame, updates: Sequence[tuple[pd.DataFrame, bool]], received: pd.Timestamp
) -> tuple[pd.DataFrame, Changes]:
    """Apply each (rows, whether their gaps withdraw) in turn. The result is sorted by time and station."""
    tables = [stored, *(table for table, _ in updates)]
    # Only the distinct ids are spelt out, not every row's.
    named = [pd.factorize(table["station"]) for table in tables]
    stations = pd.Index(sorted({str(name) for _, names in named for name in names.tolist()}), str)
    codes = np.concatenate([stations.get_indexer(names.astype(str))[rows] for rows, names in named])
    stamps = np.concatenate([seconds(table["time"]) for table in tables])
    keys, rows = np.unique(stamps * len(stations) + codes, return_inverse=True)
    stored_rows, *update_rows = np.split(rows, np.cumsum([len(table) for table in tables[:-1]]))

    columns, changes = {}, Changes()
    touched, occupied = np.zeros((2, len(keys)), bool)
    for name in VARIABLES:
        if not any(name in table.columns for table in tables):
            continue
        old = np.full(len(keys), np.nan, np.float32)
        if name in stored.columns:
            old[stored_rows] = stored[name].to_numpy(np.float32)
        new, offered = old.copy(), np.zeros(len(keys), bool)
        for (table, withdraws), places in zip(updates, update_rows, strict=True):
            if name in table.columns:
                values = table[name].to_numpy(np.float32, na_value=np.nan)
                given = slice(None) if withdraws else ~np.isnan(values)
                new[places[given]], offered[places[given]] = values[given], True
        had, has, same = ~np.isnan(old), ~np.isnan(new), old == new
        cases = (has & ~had, has & had & ~same, had & ~has, same & offered)
        changes += Changes(*(int(case.sum()) for case in cases))
        touched |= (had | has) & ~same
        occupied |= has
        if has.any():
            columns[name] = new

    arrivals = np.zeros(len(keys), np.int64)
    arrivals[stored_rows] = seconds(stored["received"])
    arrivals[touched] = int(received.timestamp())
    merged = {
        "station": pd.Categorical.from_codes(keys % len(stations), stations),
        "time": pd.to_datetime(keys // len(stations), unit="s", utc=True),
        "received": pd.to_datetime(arrivals, unit="s", utc=True),
    }
    return pd.DataFrame(merged | columns)[occupied], changes
