"""CSV, Excel and Parquet files as sheets. The header is found by the headings that are known."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from pm25cli.domain.errors import Pm25Error
from pm25cli.sources.tables.headings import CLOCKS, understand
from pm25cli.sources.tables.sheet import Sheet, quoted, tidy

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Known = Callable[[str], object]
"""Says whether a cell is a heading that the caller can use."""

MOST_CELLS = 400_000_000
MOST_WORKBOOK_CELLS = 30_000_000
MOST_COLUMNS = 20_000
HEADER_WITHIN = 60
SURELY_A_HEADER = 3
"""Known headings in one row."""
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheets(content: bytes, name: str, known: Known, encoding: str | None = None) -> list[Sheet]:
    """Every table in a file, whose format is told by its first bytes."""
    if content.startswith(b"PAR1"):
        return [_parquet(content, name)]
    if content.startswith(WORKBOOKS):
        return _workbook(content, name, known)
    return [_delimited(content, name, known, encoding)]


def typed_sheet(table: pa.Table, name: str) -> Sheet:
    flat = table.select([i for i, kind in enumerate(table.schema.types) if not pa.types.is_nested(kind)])
    return Sheet(name, [tidy(text) for text in flat.column_names], flat, np.arange(len(flat)) + 1, "row")


def _parquet(content: bytes, name: str) -> Sheet:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise Pm25Error(f"{name} has more than {MOST_CELLS:,} cells. Split it, for example by year.")
        return typed_sheet(file.read(), name)
    except pa.ArrowException, OSError:
        raise Pm25Error(f"{name} is a cut or damaged Parquet file. Copy or write it again.") from None


def _best_header(rows: Iterable[Sequence[str]], known: Known) -> int | None:
    """The first row with the most known headings.

    One with a time beats a title such as `Station,1001A`, or a table of the site's details above it.
    """
    best, found = (0.0, 0), None
    for index, cells in enumerate(rows):
        if len(cells) > MOST_COLUMNS:
            continue
        texts = dict.fromkeys(filter(None, cells))
        headings = list(islice(filter(known, map(tidy, texts)), SURELY_A_HEADER))
        timed = any(heading and heading.role in CLOCKS for heading in map(understand, headings))
        score = (len(headings) + timed / 2, len(texts))
        if best[0] >= SURELY_A_HEADER:
            # A station's row has its position, so one called HR does not pass for a header with an hour.
            if timed and len(headings) > 1 and not any(re.match(r"\W*\d", text) for text in texts):
                return index
        elif score[0] and len(cells) > 1 and (score[0] > best[0] or (best[1] < 2 and score > best)):
            best, found = score, index
            if score[0] > SURELY_A_HEADER:
                break
    return found


def _no_header(name: str, first: str) -> Pm25Error:
    return Pm25Error(
        f"{name}, line 1: no header names a time, a station or a variable; the file begins {quoted(first)}. "
        "Add a header such as station,time,pm25, or map its own with --column time=HEADING."
    )


def _delimited(content: bytes, name: str, known: Known, encoding: str | None) -> Sheet:
    matches = from_bytes(content, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=math.inf)
    # Bytes are not valid UTF-8 by chance, however odd the text looks.
    match = min(matches, key=lambda found: "utf_8" not in found.could_be_from_charset, default=None)
    if match is None:
        raise Pm25Error(f"{name} is not a table in text, Excel or Parquet. If it is text, pass --encoding.")
    text = str(match).lstrip("\ufeff")
    start = text[:1000].lstrip()
    if not start and not text.strip():
        raise Pm25Error(f"{name} is empty. Download or export it again.")
    if re.match(r"<(!doctype|html|head|body|\?xml|!--|h1|script|meta|title)", start, re.IGNORECASE):
        raise Pm25Error(f"{name}, line 1: this is an HTML page, not a table. Download the file again.")

    head = list(islice(io.StringIO(text[:500_000], newline=""), HEADER_WITHIN))
    trials = [(number, mark) for number, line in enumerate(head) for mark in ",;\t|" if mark in line]
    try:
        chosen = _best_header((_split(head[number], mark) for number, mark in trials), known)
    except csv.Error:
        chosen = None
    if chosen is None:
        raise _no_header(name, tidy(start.partition("\n")[0]))
    number, separator = trials[chosen]
    header = [tidy(cell) for cell in _split(head[number], separator)]
    body = text[sum(map(len, head[: number + 1])) :]
    titles = tuple(line.strip() for line in head[:number])
    if (cells := _regular_rows(body, separator, len(header))) is not None:
        return Sheet(name, header, cells, np.arange(len(cells)) + number + 2, titles=titles)
    cells, lines, short = _irregular_rows(body, separator, len(header), name, number + 1)
    return Sheet(name, header, cells, np.array(lines, int), titles=titles, short_lines=tuple(short))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _regular_rows(body: str, separator: str, width: int) -> pa.Table | None:
    """The cells, read many times faster, if every line is one row of the header's width."""
    names = [str(index) for index in range(width)]
    content = body.encode()
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # A quotation mark that is never closed would swallow the lines after it.
    whole = b'"' not in content or len(cells) == content.count(b"\n") + (not content.endswith(b"\n"))
    return cells if whole else None


def _irregular_rows(
    body: str, separator: str, width: int, name: str, above: int
) -> tuple[pa.Table, list[int], list[int]]:
    """The cells, each row's line, and the lines that were short."""
    reader = csv.reader(
        io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines, short = [], []

    def rows() -> Iterator[list[str]]:
        line = above + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[width:]):
                    raise Pm25Error(
                        f"{name}, line {line}: {len(cells)} cells, where the header has {width}. "
                        f"Put quotation marks round any value with {separator!r} in it, or correct the line."
                    )
                if 1 < len(cells) < width:
                    short.append(line)
                lines.append(line)
                yield cells[:width] + [""] * (width - len(cells))
                line = above + reader.line_num + 1
        except csv.Error:
            raise Pm25Error(f"{name}, line {line}: a quotation mark is out of place. Correct it.") from None

    cells = _table(rows(), width)
    if short and short[-1] == lines[-1] and not body.endswith(("\n", "\r")):
        raise Pm25Error(
            f"{name}, line {short[-1]}: the file is cut in the middle of this row. "
            "Download it again, or delete the line."
        )
    return cells, lines, short


def _table(rows: Iterator[list[str]], width: int) -> pa.Table:
    schema = pa.schema([(str(index), pa.string()) for index in range(width)])
    chunks = iter(lambda: list(islice(rows, 1_000_000 // width)), [])
    batches = [pa.record_batch(list(zip(*chunk, strict=True)), schema=schema) for chunk in chunks]
    return pa.Table.from_batches(batches, schema)


def _workbook(content: bytes, name: str, known: Known) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        mergeable = b"opendocument" not in content[:100]
        tabs = [
            (tab, _rows(book.get_sheet_by_name(tab, load_merged_cells=mergeable), name, mergeable))
            for tab in book.sheet_names
        ]
    except CalamineError:
        raise Pm25Error(f"{name} is not a workbook that can be opened. Save it again as .xlsx.") from None
    for tab, rows in tabs:
        head = [[_text(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
        if (number := _best_header(head, known)) is None:
            continue
        cells = _table(([_text(cell) for cell in row] for row in rows[number + 1 :]), len(head[number]))
        label = f"{name}, sheet {quoted(tab)}" if len(tabs) > 1 else name
        titles = (tab, *(" ".join(row) for row in head[:number]))
        header = [tidy(cell) for cell in head[number]]
        sheets.append(Sheet(label, header, cells, np.arange(len(cells)) + number + 2, "row", titles))
    if not sheets:
        raise _no_header(
            name, ",".join(_text(cell) for _, rows in tabs[:1] for row in rows[:1] for cell in row)
        )
    return sheets


def _rows(tab: CalamineSheet, name: str, mergeable: bool) -> list[list[Any]]:
    """A cell merged down several rows, as a station or a date often is, counts for each of them."""
    if math.prod(tab.end or ()) > MOST_WORKBOOK_CELLS:
        raise Pm25Error(f"{name} has a sheet of more than {MOST_WORKBOOK_CELLS:,} cells. Save it as CSV.")
    rows = tab.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in tab.merged_cell_ranges if mergeable else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal shows that the point of 1.234 does not separate thousands.
        return f"{text}0" if text[-4:-3] == "." else text
    if isinstance(cell, timedelta):
        minutes = round(cell.total_seconds() / 60)
        return f"{minutes // 60}:{minutes % 60:02}"
    return cell.isoformat() if isinstance(cell, datetime | time) else str(cell)
