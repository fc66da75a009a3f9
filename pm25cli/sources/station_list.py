"""Station lists as agencies publish them and as people type them."""

import logging
from collections.abc import Mapping
from pathlib import Path

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station, spelling
from pm25cli.sources.archives import read_limited
from pm25cli.sources.quotsoft_files import FILE_NAME
from pm25cli.sources.tables.files import read_sheets
from pm25cli.sources.tables.findings import Findings
from pm25cli.sources.tables.headings import CLOCKS, MEASURED, Heading, columns_of, interpret, understand
from pm25cli.sources.tables.numbers import GAPS, normal, read_position
from pm25cli.sources.tables.sheet import TOTALS, Sheet, quoted

log = logging.getLogger(__name__)

MOST_BYTES = 20 * 2**20
SERIES_ROWS = 24
"""A list may give a station once for each of its instruments, but not this often."""
NAMING = ("station", "name", "alias", "city")
YES = {"y", "yes", "true", "t", "1", "1.0", "x", "是", "✓", "background"}
NO = {"n", "no", "false", "f", "0", "0.0", "否"}


def read_station_list(path: Path) -> Network:
    """The stations of a CSV, Excel or Parquet file. Rows without a position are left out with a warning."""
    with path.open("rb") as file:
        sheets = read_sheets(read_limited(file, str(path), MOST_BYTES), str(path), understand)
    tables = [(sheet, interpret(sheet.header, {})) for sheet in sheets]
    findings = [list_in(*table) for table in [t for t in tables if has_positions(t[1])] or tables[:1]]
    for note in (note for found in findings for note in found.notes):
        log.warning("%s", note)
    return Network(dict.fromkeys(station for found in findings for station in found.listed or ()))


def looks_like_station_list(path: Path) -> bool:
    """A quick look at a small file, which need not be readable at all."""
    try:
        if not path.is_file() or path.stat().st_size > 2**20 or FILE_NAME.search(path.name):
            return False
        sheets = read_sheets(path.read_bytes(), path.name, understand)
    except Pm25Error, OSError:
        return False
    return all(is_station_list(sheet, interpret(sheet.header, {})) for sheet in sheets)


def has_positions(headings: Mapping[int, Heading]) -> bool:
    return bool(columns_of(headings, "latitude") and columns_of(headings, "longitude"))


def is_station_list(sheet: Sheet, headings: Mapping[int, Heading]) -> bool:
    """Positions, but no series. One whose time or variable is not understood still repeats its position."""
    timed, measured = columns_of(headings, *CLOCKS, "year"), columns_of(headings, *MEASURED, "value")
    positions = columns_of(headings, "latitude", "longitude")
    if not positions or (timed and measured):
        return False
    return not (timed or measured) or len(sheet) < SERIES_ROWS * len(sheet.distinct(positions[0])[0])


def list_in(sheet: Sheet, headings: Mapping[int, Heading]) -> Findings:
    naming = columns_of(headings, *NAMING)
    needed = {"station": naming} | {role: columns_of(headings, role) for role in ("latitude", "longitude")}
    if absent := [role for role, found in needed.items() if not found]:
        raise Pm25Error(
            f"{sheet.name} has no {absent[0]} column, only {sheet.headings}. "
            "A station list needs the columns station, latitude and longitude."
            + " If it holds readings, name them with --column value=HEADING."
            * bool(columns_of(headings, *CLOCKS))
        )
    cells = {column: sheet.texts(column) for column in headings}
    # An agency's code identifies a station better than its name, or a column that numbers the rows.
    naming = [c for c in naming if headings[c].rank <= 0 or not sheet.counts_rows(c)] or naming
    key = min(naming, key=lambda column: not any(cells[column]))
    names = [c for c in columns_of(headings, "name", "station", "alias") if c != key and c in naming]

    def cell(row: int, role: str) -> str:
        return next((cells[column][row] for column in columns_of(headings, role)), "")

    stations: dict[str, Station] = {}
    unplaced = []
    for row, identifier in enumerate(cells[key]):
        if identifier == sheet.header[key]:
            continue
        texts = cell(row, "latitude"), cell(row, "longitude")
        if not any(character.isdigit() for character in "".join(texts)) or normal(identifier) in TOTALS:
            unplaced += [row] if identifier.strip("`") else []
            continue
        if not identifier:
            raise sheet.error(row, f"column {quoted(sheet.header[key])} is empty. Give the station an id.")
        others = list(dict.fromkeys(filter(None, (cells[column][row] for column in names))))
        named = bool(cell(row, "name")) and headings[key].role != "name"
        station = Station(
            identifier,
            *read_position(sheet, row, *texts),
            name=others[0] if named else identifier if headings[key].role == "name" else "",
            city=cell(row, "city"),
            background=_yes(sheet, row, cell(row, "background")),
            city_mean=headings[key].role == "city" or _yes(sheet, row, cell(row, "city_mean")),
            aliases=tuple(others[named:]),
        )
        if stations.setdefault(spelling(identifier), station) != station:
            raise sheet.error(row, f"station {quoted(identifier)} is listed twice. Give each its own id.")
    if not stations:
        raise Pm25Error(f"{sheet.name} lists no station with a latitude and a longitude. Add one a row.")
    findings = Findings("station list", listed=Network(stations.values()))
    if unplaced:
        shown = ", ".join(
            f"{cells[key][row]} ({sheet.line_word} {sheet.lines[row]})" for row in unplaced[:12]
        )
        findings.notes.append(f"{sheet.name}: left out {len(unplaced)} row(s) without a position: {shown}.")
    return findings


def _yes(sheet: Sheet, row: int, text: str) -> bool:
    word = normal(text)
    if word not in YES | NO and not GAPS.fullmatch(word):
        raise sheet.error(row, f"{quoted(text)} is neither yes nor no. Write one of those, or nothing.")
    return word in YES
