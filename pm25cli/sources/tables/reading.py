"""One sheet of readings, weather, weather runs or land, as batches for the store."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.batch import Batch, Kind
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import LAND, POLLUTANTS, VARIABLES, WEATHER
from pm25cli.sources.tables.findings import Findings, station_type, utc_stamps
from pm25cli.sources.tables.headings import MEASURED, Heading, columns_of
from pm25cli.sources.tables.hours import with_wind_components
from pm25cli.sources.tables.layouts import Entries, Layout, find_layout, read_entries
from pm25cli.sources.tables.options import ImportOptions, Setting
from pm25cli.sources.tables.places import UNKNOWN, UNNAMED, Places, places_for
from pm25cli.sources.tables.publishers import UCI, publisher_of
from pm25cli.sources.tables.rows import require_no_data, time_columns, valid_rows, without_unit_row
from pm25cli.sources.tables.sheet import Sheet
from pm25cli.sources.tables.stamps import DAY, Stamps, read_stamps
from pm25cli.sources.tables.timing import Timing
from pm25cli.sources.tables.units import WIND_DIRECTION

FORMS = {"hourly": "hourly", "daily": "daily weather", "yearly": "yearly land", "runs": "weather runs"}
HOLDS = {"hourly": POLLUTANTS + WEATHER, "daily": WEATHER, "yearly": LAND, "runs": WEATHER}


def values_in(sheet: Sheet, headings: Mapping[int, Heading], setting: Setting) -> Findings:
    """All of a sheet's values at known places. It raises `Pm25Error` rather than read part of them."""
    findings, options = Findings(""), setting.options
    _refuse_forecasts(sheet, headings)
    sheet, headings = without_unit_row(sheet, headings)
    publisher = publisher_of(sheet)
    headings = publisher.with_units(headings)
    wide = not options.station and not columns_of(headings, "station", "name", "alias", "city")
    places = Places(setting.weather_stations or setting.network, separate=bool(setting.weather_stations))
    layout = find_layout(sheet, headings, places, wide)
    if not layout:
        raise Pm25Error(
            f"{sheet.name} has no column for a known variable or station, only {sheet.headings}. "
            "Name one, as in --column pm25=HEADING."
        )
    used = [index for slot in layout.values() for index, _ in slot.values()]
    findings.unused_columns = [
        text
        for i, text in enumerate(sheet.header)
        if text and i not in used and (i not in headings or headings[i].role in MEASURED)
    ]

    columns = time_columns(sheet, headings)
    stamps = read_stamps(sheet, columns, options.date_format)
    if (untimed := np.isnan(stamps.day)).any():
        require_no_data(sheet, untimed, columns, used, findings)
        sheet, stamps = sheet.where(~untimed), stamps.where(~untimed)
    if not len(sheet):
        raise Pm25Error(f"{sheet.name} has a header but no rows. Export it again.")
    valid = valid_rows(sheet, findings)
    sheet, stamps = sheet.where(valid), stamps.where(valid)
    if sheet.short_lines and (short := np.isin(sheet.lines, sheet.short_lines)).any():
        findings.notes.append(
            f"{sheet.place(short.argmax())}: {short.sum()} row(s) stop early; their last columns are gaps."
        )

    stations = np.zeros(len(sheet), int)
    if next(iter(layout)).station is None:
        places, stations = places_for(sheet, headings, places, options, _variables(layout))
        findings.unknown_stations = places.unknown
        sheet, stamps, stations = (
            sheet.where(known := stations != UNKNOWN),
            stamps.where(known),
            stations[known],
        )
        if not len(sheet):
            return replace(findings, matched=False)

    kind = _kind(sheet, headings, layout, columns, stamps, options)
    entries = read_entries(sheet, headings, layout, options, 24 if kind == "daily" else 1, findings)
    if kind == "hourly" and entries.values and set(entries.values) <= set(LAND):
        kind = "yearly"
    values = _usable(sheet, entries, kind, places, findings)
    by_slot = entries.by_slot("station")
    table = pd.DataFrame({"station": entries.by_row(stations) if by_slot is None else by_slot, **values})
    held = np.flatnonzero(table[list(values)].notna().any(axis=1))
    table, rows = table.iloc[held], held % len(sheet)
    if (unnamed := table["station"].to_numpy() == UNNAMED).any():
        raise sheet.error(
            rows[unnamed][0], "this row has values but no station. Fill it in, or delete the row."
        )

    timing = Timing(sheet, headings, columns, rows, publisher, setting, findings)
    stamps = stamps.where(rows)
    if (hour := entries.by_slot("hour")) is not None:
        stamps = replace(stamps, clock=3600.0 * hour[held])
    days_ahead = entries.by_slot("days_ahead")
    tables = timing.tables(kind, table, stamps, None if days_ahead is None else days_ahead[held])
    findings.form = "UCI Beijing" if publisher is UCI else FORMS[kind]
    for part in tables:
        if any(name in VARIABLES for name in part.columns):
            (findings.elsewhere if places.separate else findings.batches).append(_batch(kind, part, places))
    return findings


def _variables(layout: Layout) -> set[str]:
    return {role for slot in layout.values() for role in slot}


def _refuse_forecasts(sheet: Sheet, headings: Mapping[int, Heading]) -> None:
    ahead = columns_of(headings, "issue_time", "run_start", "lead")
    if columns_of(headings, "quantile") or (ahead and columns_of(headings, "pm25")):
        raise Pm25Error(
            f"{sheet.name} is a PM2.5 forecast, not readings or weather. Import only what was measured; "
            "if it is a weather run, leave its PM2.5 out with --column pm25=."
        )


def _kind(
    sheet: Sheet,
    headings: Mapping[int, Heading],
    layout: Layout,
    columns: Mapping[str, int],
    stamps: Stamps,
    options: ImportOptions,
) -> Kind:
    slot = next(iter(layout))
    if options.issue_time or slot.days_ahead is not None or columns_of(headings, "issue_time", "run_start"):
        return "runs"
    if columns_of(headings, "lead"):
        raise Pm25Error(f"{sheet.name} has leads but no issue time. Pass --column issue_time=HEADING.")
    if _variables(layout) <= set(LAND) or not {"date", "day"} & set(columns):
        return "yearly"
    if options.period or slot.hour is not None or columns_of(headings, "flag"):
        return options.period or "hourly"
    # Spreadsheets and pandas write a date as its midnight.
    steps = np.diff(np.unique(stamps.day))
    midnights = not np.nan_to_num(stamps.clock).any() and len(steps) > 1 and np.median(steps) == DAY
    midnights &= "hour" not in columns
    return "daily" if midnights or np.isnan(stamps.clock).all() else "hourly"


def _usable(
    sheet: Sheet, entries: Entries, kind: Kind, places: Places, findings: Findings
) -> dict[str, FloatArray]:
    """The variables that this kind of table can give."""
    values = with_wind_components(entries.values)
    allowed = [name for name in HOLDS[kind] if name in WEATHER or not places.separate]
    usable = {name: column for name, column in values.items() if name in allowed}
    if WIND_DIRECTION in entries.values and "wind_speed" not in values:
        findings.notes.append("Left out the wind direction, which needs a wind speed in the same table.")
    if not values:
        raise Pm25Error(
            f"{sheet.name} holds no value of a known variable at your stations. Check the export."
        )
    if others := ", ".join(name for name in values if name not in usable):
        if kind == "daily" and not usable:
            raise Pm25Error(
                f"{sheet.name} has dates but no hours, and {others} must be hourly. Name the hour's column "
                "with --column hour=HEADING, or pass --period hourly if these are readings at midnight."
            )
        place = "a separate weather station" if places.separate else f"a table of {FORMS[kind]} values"
        if not usable:
            raise Pm25Error(
                f"{sheet.name} holds only {others}, which cannot come from {place}. Check its times."
            )
        findings.notes.append(f"Left out {others}, which cannot come from {place}.")
    return usable


def _batch(kind: Kind, table: pd.DataFrame, places: Places) -> Batch:
    columns = {name: table[name].to_numpy() for name in table.columns}
    numbers = columns.pop("station")
    if places.separate:
        keys = dict(zip(("latitude", "longitude"), places.network.positions[numbers].T, strict=True))
    else:
        keys = {"station": pd.Categorical.from_codes(numbers, dtype=station_type(places.network))}
    stamps = {name: utc_stamps(columns.pop(name)) for name in list(columns) if name.endswith("time")}
    return Batch(kind, pd.DataFrame(keys | stamps | columns))
