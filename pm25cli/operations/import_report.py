"""What an import read, stored and left out."""

from dataclasses import dataclass, field

import pandas as pd

from pm25cli.domain.batch import Batch
from pm25cli.domain.stations import Station
from pm25cli.sources.tables.findings import Findings
from pm25cli.store.changes import Changes, variables_in


@dataclass
class Summary:
    """All the files of one form."""

    files: int = 0
    values: int = 0
    stations: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    first: pd.Timestamp | None = None
    last: pd.Timestamp | None = None

    def count(self, batch: Batch) -> None:
        table, names = batch.table, variables_in(batch.table)
        if table.empty:
            return
        counts = table[names].count()
        self.values += int(counts.sum())
        self.variables.update(counts.index[counts > 0])
        places = (
            table["station"].unique()
            if "station" in table
            else table.groupby(["latitude", "longitude"]).groups
        )
        self.stations.update(map(str, places))
        times = table["issue_time" if batch.kind == "runs" else "time"]
        self.first = min(filter(None, (self.first, times.min())))
        self.last = max(filter(None, (self.last, times.max())))


@dataclass
class ImportReport:
    read: dict[str, Summary] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Each file of which nothing was stored, and why."""
    changes: Changes = field(default_factory=Changes)
    added_stations: list[Station] = field(default_factory=list)
    updated_stations: list[Station] = field(default_factory=list)
    ignored_files: list[str] = field(default_factory=list)
    unknown_stations: dict[str, None] = field(default_factory=dict)
    unused_columns: dict[str, None] = field(default_factory=dict)
    assumed_units: dict[str, str] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)

    def record(self, sheets: list[Findings]) -> None:
        """Count one file, but for its values."""
        for form in dict.fromkeys(findings.form for findings in sheets if findings.matched):
            self.read.setdefault(form, Summary()).files += 1
        for findings in sheets:
            self.unknown_stations |= dict.fromkeys(findings.unknown_stations)
            self.unused_columns |= dict.fromkeys(findings.unused_columns)
            self.assumed_units |= findings.assumed_units
            self.notes |= dict.fromkeys(findings.notes)
