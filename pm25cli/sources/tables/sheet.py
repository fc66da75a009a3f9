"""A file's cells below its header, each row knowing the line that it came from."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pm25cli.domain.arrays import BoolArray, IntArray
from pm25cli.domain.errors import Pm25Error

Row = int | np.integer

TOTALS = {
    "total",
    "totals",
    "grand total",
    "sum",
    "mean",
    "average",
    "avg",
    "min",
    "max",
    "minimum",
    "maximum",
}
TOTALS |= {"count", "合计", "总计", "平均", "平均值", "均值", "最大值", "最小值"}
"""What people call a row that sums up the others."""
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b\ufeff]")


@dataclass(frozen=True)
class Sheet:
    name: str
    """The file, and the tab of a workbook that has several."""
    header: list[str]
    cells: pa.Table
    """Text from CSV and Excel; Parquet and NetCDF keep their types."""
    lines: IntArray
    line_word: str = "line"
    titles: tuple[str, ...] = ()
    """The tab's name and what stands above the header."""
    short_lines: tuple[int, ...] = ()
    """Lines that stopped before the last column and were taken to end in empty cells."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headings(self) -> str:
        """The header, for a message."""
        return quoted(", ".join(self.header))

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.line_word} {self.lines[row]}"

    def error(self, row: Row, problem: str) -> Pm25Error:
        return Pm25Error(f"{self.place(row)}: {problem}")

    def where(self, kept: BoolArray) -> Sheet:
        if kept.all():
            return self
        return replace(self, cells=self.cells.filter(pa.array(kept)), lines=self.lines[kept])

    def distinct(self, column: int) -> tuple[list[str], IntArray]:
        """A column's different texts, and which of them each row has."""
        return distinct(self.cells.column(column))

    def texts(self, column: int) -> list[str]:
        words, codes = self.distinct(column)
        return [words[code] for code in codes]

    def row(self, row: Row) -> list[str]:
        return [
            tidy(str("" if (cell := column[row].as_py()) is None else cell)) for column in self.cells.columns
        ]

    def counts_rows(self, column: int) -> bool:
        """Whether a column only numbers the rows, from 0 or 1."""
        words, _ = self.distinct(column)
        return len(words) == len(self) > 1 and words in (
            [str(n + start) for n in range(len(self))] for start in (0, 1)
        )

    def filled(self) -> IntArray:
        """How many cells of each row hold anything."""
        counts = np.zeros(len(self), int)
        for column in self.cells.columns:
            text = pc.utf8_trim_whitespace(column.cast(pa.string())) if is_text(column) else None
            held = pc.is_valid(column) if text is None else pc.fill_null(pc.not_equal(text, ""), False)
            counts += held.to_numpy()
        return counts


def is_text(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind)


def distinct(column: pa.ChunkedArray) -> tuple[list[str], IntArray]:
    encoded = pc.dictionary_encode(column.cast(pa.string()), "encode").combine_chunks()
    return [tidy(text or "") for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


def tidy(text: str) -> str:
    """A cell without padding, or the apostrophe that keeps a spreadsheet from reading it as a formula."""
    if not text.isprintable():
        text = " ".join(_INVISIBLE.sub("", text).split())
    text = text.strip()
    if text[:1] == '"' == text[-1:]:
        text = text[1:-1].strip()
    return text[1:] if text[:1] == "'" and text[1:2] in ("=", "+", "-", "@") else text


def quoted(text: str) -> str:
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'
