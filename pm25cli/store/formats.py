"""What all stored files share: the format version, month names, and how damage is reported."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import locked, replace_text, replacing
from pm25cli.domain.time import seconds

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 60


class DamagedError(Pm25Error):
    """A stored file cannot be read."""


def store_lock(path: Path) -> AbstractContextManager[None]:
    return locked(path, "writing to the store", LOCK_WAIT_SECONDS)


@contextmanager
def reporting_damage(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except PermissionError, MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise DamagedError(f"{path} is missing or damaged. {remedy}") from error


@contextmanager
def noting_damage(note: Callable[[str], None]) -> Iterator[None]:
    """Give up only this block if it meets a damaged file, and pass the message to `note`."""
    try:
        yield
    except DamagedError as error:
        note(str(error))


def read_document(path: Path, remedy: str = "Restore it from a backup.") -> dict[str, Any]:
    with reporting_damage(path, remedy):
        document = json.loads(path.read_text(encoding="utf-8"))
        newer = document["format"] > FORMAT_VERSION
    if newer:
        raise Pm25Error(f"{path} was written by a newer pm25. Upgrade pm25 to open it.")
    return document


def write_document(path: Path, content: dict[str, Any]) -> None:
    replace_text(path, json.dumps({**content, "format": FORMAT_VERSION}, ensure_ascii=False, indent=1) + "\n")


def read_parquet(file: Path | pa.NativeFile, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
        return parquet.read(columns)


def write_parquet(path: Path, table: pd.DataFrame | pa.Table, **options: Any) -> None:
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    with replacing(path) as draft:
        pq.write_table(table, draft, compression="zstd", write_page_checksum=True, **options)


def months_of(times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
    """The UTC month that files each stamp, so that no setting can move a value between files."""
    return seconds(times).astype("datetime64[s]").astype("datetime64[M]")


def month_after(month: str, count: int = 1) -> str:
    return str(np.datetime64(month, "M") + np.timedelta64(count, "M"))


def month_bounds(month: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    """A UTC month's first instant, and the next month's."""
    start, end = np.datetime64(month, "M"), np.datetime64(month_after(month), "M")
    return pd.Timestamp(start, tz="UTC"), pd.Timestamp(end, tz="UTC")
