"""Every forecast that was issued live, kept for good: one folder each, filed by month."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pm25cli.store.formats import read_document, read_parquet, reporting_damage, write_document, write_parquet
from pm25cli.store.runs import STAMP

REMEDY = "Restore it from a backup, or delete its folder to go on without that forecast."


@dataclass(frozen=True)
class Archived:
    """Its folder is named for the issue time, the time of making and the model."""

    folder: Path

    @property
    def issue_time(self) -> pd.Timestamp:
        return pd.Timestamp(self.folder.name.partition("_")[0])

    def record(self) -> dict[str, Any]:
        record = read_document(self.folder / "record.json", REMEDY)
        return {name: value for name, value in record.items() if name != "format"}

    def table(self, name: str) -> pd.DataFrame:
        """`hourly` or `daily`."""
        path = self.folder / f"{name}.parquet"
        with reporting_damage(path, REMEDY):
            return read_parquet(path).to_pandas()


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = root

    def add(self, record: dict[str, Any], hourly: pd.DataFrame, daily: pd.DataFrame) -> Archived:
        issued, made = (pd.Timestamp(record[name]).tz_convert("UTC") for name in ("issue_time", "made_at"))
        name = f"{issued:{STAMP}}_{made:{STAMP}}_{record['model_id']}_{os.urandom(2).hex()}"
        folder = self.root / f"{issued:%Y-%m}" / name
        draft = folder.with_name(f".{name}.draft")
        try:
            write_document(draft / "record.json", record)
            write_parquet(draft / "hourly.parquet", hourly)
            write_parquet(draft / "daily.parquet", daily)
            return Archived(draft.rename(folder))
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def issued(self, first: pd.Timestamp | None = None, last: pd.Timestamp | None = None) -> list[Archived]:
        """Those with these issue times, in order of issue and then of making."""
        low, high = (
            t.tz_convert("UTC").strftime(STAMP) if t else end for t, end in ((first, "0"), (last, "9"))
        )
        months = [path for path in sorted(self.root.glob("????-??")) if path.name.replace("-", "") >= low[:6]]
        folders = [folder for month in months for folder in sorted(month.glob("[0-9]*Z_*"))]
        return [Archived(folder) for folder in folders if low <= folder.name.partition("_")[0] <= high]

    def newest(self) -> Archived | None:
        months = sorted(self.root.glob("????-??"), reverse=True)
        return next((Archived(max(found)) for m in months if (found := list(m.glob("[0-9]*Z_*")))), None)
