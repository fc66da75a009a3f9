"""A file of any tabular kind, recognised by its header and read."""

import codecs
from collections.abc import Collection
from dataclasses import replace

from pm25cli.domain.errors import Pm25Error, UsageError, suggestion
from pm25cli.domain.variables import VARIABLES
from pm25cli.sources.quotsoft_files import day_in, is_day_file
from pm25cli.sources.station_list import is_station_list, list_in
from pm25cli.sources.tables.files import read_sheets
from pm25cli.sources.tables.findings import Findings
from pm25cli.sources.tables.headings import CLOCKS, ROLES, columns_of, interpret, understand
from pm25cli.sources.tables.options import ImportOptions, Setting
from pm25cli.sources.tables.reading import values_in
from pm25cli.sources.tables.units import UNITS, find_unit, plain, unit_names
from pm25cli.sources.tables.zones import parse_zone


def read_table_file(content: bytes, name: str, setting: Setting) -> list[Findings]:
    """What each of the file's sheets holds. If any cannot be read, `Pm25Error` is raised."""
    options, network = setting.options, setting.weather_stations or setting.network
    mapped = {plain(heading) for heading in options.columns.values()} - {""}

    def known(text: str) -> object:
        return understand(text) or plain(text) in mapped or (not text.isdecimal() and network.find(text))

    sheets, found, skipped = read_sheets(content, name, known, options.encoding), [], []
    for sheet in sheets:
        if is_day_file(sheet):
            found.append(day_in(sheet, setting.network, options))
        elif is_station_list(sheet, headings := interpret(sheet.header, options.columns)):
            found.append(list_in(sheet, headings))
        elif len(sheets) == 1 or (len(sheet) and columns_of(headings, *CLOCKS, "year")):
            found.append(values_in(sheet, headings, setting))
        else:
            skipped.append(f"Left out {sheet.name}, which has no rows with a time.")
    if not any(findings.matched for findings in found):
        names = [name for findings in found for name in findings.unknown_stations]
        raise Pm25Error(
            f"{name} holds none of your stations"
            f"{', only ' * bool(names)}{', '.join(names[:5])}{', ...' * (len(names) > 5)}. Add them with "
            "`pm25 stations add`, or give separate weather stations' positions with --weather-stations FILE."
            if found
            else f"{name} has no sheet with a column for the time. Name it with --column time=HEADING."
        )
    found[0].notes += skipped
    return found


def checked_options(options: ImportOptions) -> ImportOptions:
    """The options with the product's own names for variables, or a `UsageError` before any file is read."""

    def role(flag: str, text: str, choices: Collection[str]) -> str:
        if (found := understand(text)) and found.role in choices:
            return found.role
        raise UsageError(f'{flag} does not know "{text}". {suggestion(text, choices)}')

    units = {role("--unit", name, UNITS): unit for name, unit in options.units.items()}
    for variable, unit in units.items():
        if not find_unit(variable, unit):
            raise UsageError(f'"{unit}" is not a unit of {variable}. Choose from: {unit_names(variable)}.')
    if options.timezone:
        parse_zone(options.timezone)
    if options.decimal not in (None, ",", "."):
        raise UsageError("--decimal is either , or . and nothing else.")
    if options.position and options.weather_stations:
        raise UsageError("Give either --position or --weather-stations, not both.")
    if options.position and not (abs(options.position[0]) <= 90 and abs(options.position[1]) <= 180):
        raise UsageError("--position is not on the globe. Give the latitude first, as in 40.07,116.59.")
    try:
        encoding = options.encoding and codecs.lookup(options.encoding).name
    except LookupError:
        raise UsageError(f'"{options.encoding}" is not an encoding. Try utf-8, gb18030 or cp1252.') from None
    return replace(
        options,
        columns={role("--column", name, ROLES): heading for name, heading in options.columns.items()},
        units=units,
        variable=options.variable and role("--variable", options.variable, VARIABLES),
        encoding=encoding,
    )
