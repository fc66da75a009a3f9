"""Tables as CSV or Parquet, written whole or piece by piece, and never seen half done."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pm25cli.domain.errors import UsageError
from pm25cli.domain.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
QUOTED = set(',"\r\n')
CSV_ROWS = 20_000


def ending(path: Path, allowed: Collection[str]) -> str:
    """The file's format, checked before any work is done."""
    if path.suffix.lower() not in allowed or path.is_dir():
        raise UsageError(
            f"{path} does not say which format to write. Name a file ending in {', '.join(allowed)}."
        )
    return path.suffix.lower()


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Times as ISO 8601 with their offset, and days as dates."""
    columns = {name: column.array for name, column in table.items()}
    for name, column in table.items():
        if column.dtype.kind == "M":
            codes, times = pd.factorize(column)
            columns[name] = pd.Series(np.array([*_texts(times), None], object)[codes], table.index, object)
    return pd.DataFrame(columns, table.index)


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """A function that appends tables of the same columns. The file appears when the block ends."""
    parquet = ending(path, (".csv", ".parquet")) == ".parquet"
    with replacing(path) as draft, draft.open("wb") as file, ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []

        def append(table: pd.DataFrame) -> None:
            if not parquet:
                file.writelines(_csv_lines(table, header=not file.tell()))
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


def _texts(values: pd.Index) -> list[str]:
    if isinstance(values, pd.DatetimeIndex):
        return [(time if values.tz else time.date()).isoformat() for time in values]
    return [str(value) for value in values.to_numpy()]


def _csv_lines(table: pd.DataFrame, header: bool) -> Iterator[bytes]:
    """Each distinct value is formatted once, and Arrow joins them.

    Its own writer would quote every station and time, and pandas' takes several times as long.
    """
    if header:
        yield table.iloc[:0].to_csv(index=False, lineterminator="\n").encode()
    columns = [_cells(column) for _, column in table.items()]
    for start in range(0, len(table), CSV_ROWS):
        cells = [column[start : start + CSV_ROWS].dictionary_decode() for column in columns]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        yield "\n".join([*lines.to_pylist(), ""]).encode()


def _cells(column: pd.Series) -> pa.DictionaryArray:
    codes, values = pd.factorize(column + 0 if column.dtype.kind == "f" else column)  # No -0.0.
    texts = _texts(values)
    if column.dtype.kind == "O":
        texts = ["'" * text.startswith(FORMULA_STARTS) + text for text in texts]
        texts = ['"' + text.replace('"', '""') + '"' if QUOTED & set(text) else text for text in texts]
    return pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.string()), mask=codes < 0)
