"""The time zone that an option, a heading or a title states."""

import csv
import re
from datetime import timedelta, timezone, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

from pm25cli.domain.errors import Pm25Error, UsageError, suggestion
from pm25cli.sources.tables.numbers import normal
from pm25cli.sources.tables.sheet import Sheet, quoted
from pm25cli.sources.tables.units import plain

OFFSET = r"(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-]) ?(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"
OFFSET_HEADING = "utcoffsetseconds"
_ZONE = re.compile(r"(?:(?:utc|gmt)(?![a-z]|_off)|世界时)\s*([+-]\s*\d{1,2}(?::?\d\d)?)?", re.IGNORECASE)
_STATEMENT = re.compile(r"(?:time ?zone|times (?:are|in)|时区).{0,100}", re.IGNORECASE)
_MENTION = re.compile(r"all data.{0,12}(?:utc|gmt).*|\((?:utc|gmt)\)|\bin (?:utc|gmt).*|世界时|北京时")
_OTHER_TIMES = re.compile(r"\d:\d\d|exported|generated|created|downloaded|retrieved|updated|local|导出")


def seconds_ahead(found: re.Match[str]) -> int:
    """Of a match of `OFFSET`."""
    size = int(found["hours"] or 0) * 3600 + int(found["minutes"] or 0) * 60
    return -size if found["sign"] == "-" else size


def find_zone(text: str) -> tzinfo | None:
    """A zone's name, or a fixed offset such as `+08:00` or `UTC+8`."""
    if text.strip() and (found := re.fullmatch(OFFSET, normal(text))) and abs(seconds_ahead(found)) < 86400:
        return timezone(timedelta(seconds=seconds_ahead(found)))
    try:
        return ZoneInfo(text)
    except KeyError, ValueError, OSError:
        return None


def parse_zone(text: str) -> tzinfo:
    if zone := find_zone(text):
        return zone
    hint = suggestion(text, available_timezones())
    raise UsageError(f'"{text}" is not a time zone or an offset such as +08:00. {hint}')


def zone_in(text: str) -> str | None:
    """The fixed offset that the text names. `GMT/BST` is a local clock."""
    if "北京时" in text:
        return "+08:00"
    found = _ZONE.search(re.sub(r"(?i)gmt ?/ ?bst", "", text))
    return (found[1] or "UTC") if found else None


def zone_in_titles(sheet: Sheet) -> str | None:
    """The zone that lines above a header give for its times. When the file was exported is another matter."""
    for headings, cells in pairwise(filter(None, sheet.titles)):
        if OFFSET_HEADING in plain(headings):
            return _offset_below(sheet, headings, cells)
    if statement := _STATEMENT.search(" ".join(sheet.titles)):
        return zone_in(statement[0])
    for line in map(normal, sheet.titles):
        if (mention := _MENTION.search(line)) and not _OTHER_TIMES.search(line[: mention.start()]):
            return zone_in(mention[0])
    return None


def _offset_below(sheet: Sheet, headings: str, cells: str) -> str:
    """Open-Meteo's stamps keep one offset all year, which a line of the site's details gives."""
    separator = next(mark for mark in ";\t|, " if mark in headings or mark == " ")
    names, values = (next(csv.reader([line], delimiter=separator)) for line in (headings, cells))
    seconds = dict(zip(map(plain, names), values, strict=False)).get(OFFSET_HEADING, "").strip()
    if not (found := re.fullmatch(r"(-?)(\d{1,5})(?:[.,]0)?", seconds)):
        raise Pm25Error(f"{sheet.name}: {quoted(seconds)} is not an offset in seconds. Pass --timezone.")
    minutes = int(found[2]) // 60
    return f"{found[1] or '+'}{minutes // 60:02}:{minutes % 60:02}"
