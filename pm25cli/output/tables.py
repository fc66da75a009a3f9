"""Tables as CSV or Parquet, written whole or piece by piece, and never seen half done."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pm25cli.domain.errors import UsageError
from pm25cli.domain.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def ending(path: Path, allowed: Collection[str]) -> str:
    """The file's format, checked before any work is done."""
    if path.suffix.lower() not in allowed or path.is_dir():
        raise UsageError(
            f"{path} does not say which format to write. Name a file ending in {', '.join(allowed)}."
        )
    return path.suffix.lower()


def as_text(table: pd.DataFrame, spreadsheet: bool = False) -> pd.DataFrame:
    """Times as ISO 8601 with their offset and days as dates. For a spreadsheet, formulas become text."""
    columns = {name: column.array for name, column in table.items()}
    for name, column in table.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            columns[name] = _each_distinct(column, lambda time: time.isoformat())
        elif column.dtype.kind == "M":
            columns[name] = _each_distinct(column, lambda time: time.date().isoformat())
        elif spreadsheet and column.dtype.kind == "O":
            columns[name] = _each_distinct(
                column, lambda text: "'" * str(text).startswith(FORMULA_STARTS) + str(text)
            )
    return pd.DataFrame(columns, table.index)


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """A function that appends tables of the same columns. The file appears when the block ends."""
    parquet = ending(path, (".csv", ".parquet")) == ".parquet"
    with replacing(path) as draft, draft.open("wb") as file, ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []

        def append(table: pd.DataFrame) -> None:
            if not parquet:
                as_text(table, spreadsheet=True).to_csv(
                    file, index=False, header=not file.tell(), lineterminator="\n"
                )
                return
            arrow = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
            if not writers:
                plain = [
                    f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in arrow.schema
                ]
                writers.append(
                    stack.enter_context(pq.ParquetWriter(file, pa.schema(plain), compression="zstd"))
                )
            writers[0].write_table(arrow.cast(writers[0].schema))

        yield append


def write_table(path: Path, table: pd.DataFrame) -> Path:
    with table_writer(path) as append:
        append(table)
    return path


def rounded(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """In double precision, where a rounded number also prints as one."""
    return pd.DataFrame(
        {
            name: c.to_numpy(float).round(decimals) if c.dtype.kind == "f" else c.array
            for name, c in table.items()
        },
        table.index,
    )


def _each_distinct(column: pd.Series, convert: Callable[..., str]) -> pd.Series:
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*map(convert, values), None], object)[codes], column.index, object)
