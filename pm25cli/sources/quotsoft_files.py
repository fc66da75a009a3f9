"""The day files of the quotsoft archive: `china_sites`, `china_cities`, `beijing_all`, `beijing_extra`.

Each has a row for every hour and quantity and a column for every place. Stamps are Beijing time and end
their hour; CO is in mg/m³.
"""

import io
import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station, spelling
from pm25cli.sources.archives import GZIP, gunzip
from pm25cli.sources.tables import units
from pm25cli.sources.tables.files import read_sheets
from pm25cli.sources.tables.findings import Findings, station_type, utc_stamps
from pm25cli.sources.tables.headings import understand
from pm25cli.sources.tables.numbers import read_numbers
from pm25cli.sources.tables.options import DEFAULTS, ImportOptions
from pm25cli.sources.tables.sheet import Sheet, quoted
from pm25cli.sources.tables.stamps import read_stamps

KEYS = ["date", "hour", "type"]
QUANTITIES = {"PM2.5": "pm25", "PM10": "pm10", "SO2": "so2", "NO2": "no2", "CO": "co", "O3": "o3"}
BEIJING_OFFSET = 8 * 3600
FILE_NAME = re.compile(r"(china_sites|china_cities|beijing_all|beijing_extra)_\d{8}", re.IGNORECASE)


def read_day_file(content: bytes, name: str, network: Network) -> Batch:
    """The hourly readings of the network's stations, which may be none. A broken file raises `Pm25Error`."""
    if content.startswith(GZIP):
        content = gunzip(io.BytesIO(content), name)
    sheet = read_sheets(content, name, understand)[0]
    if not _key_columns(sheet):
        raise Pm25Error(f"{name}, line 1: the header does not begin date,hour,type. Download the file again.")
    return day_in(sheet, network).batches[0]


def _key_columns(sheet: Sheet) -> list[int]:
    """Where the date, the hour and the type are, or nothing unless all are there."""
    header = [text.casefold() for text in sheet.header]
    return [header.index(key) for key in KEYS] if set(KEYS) <= set(header) else []


def is_day_file(sheet: Sheet) -> bool:
    """Whether the name or the trailing means show that a table of this layout is the archive's."""
    keys = _key_columns(sheet)
    if not keys or sum(bool(understand(text)) for text in sheet.header[:20]) > len(KEYS):
        return False
    kinds, _ = sheet.distinct(keys[2])
    return bool(FILE_NAME.search(sheet.name)) or any(kind.lower().endswith("_24h") for kind in kinds)


def day_in(sheet: Sheet, network: Network, options: ImportOptions = DEFAULTS) -> Findings:
    if (keys := _key_columns(sheet)) != [0, 1, 2]:
        order = keys + [column for column in range(len(sheet.header)) if column not in keys]
        sheet = replace(
            sheet, header=[sheet.header[column] for column in order], cells=sheet.cells.select(order)
        )
    form, columns, codes, unknown = _places(tuple(sheet.header), network)
    _refuse_cut_rows(sheet)
    kinds, kind_of_row = sheet.distinct(2)
    variables = np.array([QUANTITIES.get(kind.upper(), "") for kind in kinds], str)[kind_of_row]
    wanted = variables != ""
    if not any(kinds):
        raise Pm25Error(f"{sheet.name} has a header but no rows. Download it again.")
    walls = read_stamps(sheet, {"date": 0, "hour": 1}, options.date_format).wall
    if (unreadable := wanted & np.isnan(walls)).any():
        row = int(unreadable.argmax())
        raise sheet.error(
            row, f"{quoted(','.join(sheet.row(row)[:2]))} is not a date and an hour. Correct it."
        )

    hours, hour_of_row = np.unique(walls[wanted].astype(np.int64) - BEIJING_OFFSET, return_inverse=True)
    stations, station_of_column = np.unique(np.array(codes, int), return_inverse=True)
    values = read_numbers(sheet, columns, options)[:, wanted]
    table = {}
    for variable in dict.fromkeys(variables[wanted].tolist()):
        rows = variables[wanted] == variable
        block = values[:, rows]
        # Some days list a station twice, once empty; a gap must not cover the other column's value.
        column, row_in_block = np.nonzero(~np.isnan(block))
        grid = np.full((len(hours), len(stations)), np.nan)
        grid[hour_of_row[rows][row_in_block], station_of_column[column]] = block[column, row_in_block]
        unit = units.find_unit(variable, "mg/m3" if variable == "co" else "ug/m3")
        assert unit
        table[variable] = units.converted(variable, grid.ravel(), unit).astype(np.float32)
    held = ~np.isnan(np.array(list(table.values())).reshape(len(table), len(hours) * len(stations))).all(0)
    key_table = {
        "station": pd.Categorical.from_codes(
            np.tile(stations, len(hours))[held], dtype=station_type(network)
        ),
        "time": utc_stamps(hours.repeat(len(stations))[held]),
    }
    batch = Batch("hourly", pd.DataFrame(key_table | {name: column[held] for name, column in table.items()}))
    return Findings(form, [batch], unknown_stations=list(unknown), matched=bool(columns))


def _refuse_cut_rows(sheet: Sheet) -> None:
    for row in np.flatnonzero(np.isin(sheet.lines, sheet.short_lines)) if sheet.short_lines else ():
        if any(sheet.row(row)[3:]):
            raise sheet.error(row, "this row is cut short. Download the file again, or delete the line.")


@lru_cache(maxsize=8)
def _places(header: tuple[str, ...], network: Network) -> tuple[str, list[int], list[int], list[str]]:
    """The kind of file; our columns and their stations' numbers; the other columns' names."""
    names = header[3:]
    cities = {
        spelling(name).removesuffix("市"): station
        for station in network
        if station.city_mean
        for name in (station.city, *station.aliases, station.name, station.id)
        if name
    }
    found: list[Station | None]
    if any(re.fullmatch(r"\d{4}A", name, re.IGNORECASE) for name in names):
        form, found = "quotsoft stations", [network.find(name) for name in names]
    elif len(names) > 60 or any(name == "北京" or spelling(name) in cities for name in names):
        form, found = "quotsoft cities", [cities.get(spelling(name).removesuffix("市")) for name in names]
    else:
        # Other cities have stations of the same names.
        beijing = Network(s for s in network if 39.3 < s.latitude < 41.2 and 115.3 < s.longitude < 117.6)
        form, found = "quotsoft Beijing", [beijing.find(name) for name in names]
    numbers = {identifier: number for number, identifier in enumerate(network.ids)}
    ours = {column: numbers[station.id] for column, station in enumerate(found, 3) if station}
    unknown = [name for name, station in zip(names, found, strict=True) if name and not station]
    return form, list(ours), list(ours.values()), unknown
