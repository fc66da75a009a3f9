"""Which station, or which separate weather station, a table's rows and columns belong to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import numpy as np

from pm25cli.domain.arrays import IntArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station, cartesian_km, spelling
from pm25cli.domain.variables import LAND, POLLUTANTS
from pm25cli.sources.tables.headings import Heading, columns_of
from pm25cli.sources.tables.numbers import read_position
from pm25cli.sources.tables.options import ImportOptions
from pm25cli.sources.tables.sheet import Sheet

UNKNOWN, UNNAMED = -1, -2
SAME_SITE_KM = 0.5


@dataclass
class Places:
    """The stations that a table's names are looked up in."""

    network: Network
    separate: bool = False
    """Whether these are weather stations, whose values are to be weighted to the workspace's."""
    unknown: list[str] = field(default_factory=list)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {identifier: number for number, identifier in enumerate(self.network.ids)}

    @cached_property
    def _by_value(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for identifier, number in self._numbers.items():
            if identifier.isdecimal():
                found.setdefault(identifier.lstrip("0"), []).append(number)
        return found

    def number(self, name: str) -> int:
        """A station's place in the network. A spreadsheet turns 007 into 7, and pandas 7 into 7.0."""
        if station := self.network.find(name):
            return self._numbers[station.id]
        if digits := re.fullmatch(r"(\d+)(?:[.,]0+)?", name):
            numbers = self._by_value.get(digits[1].lstrip("0"), [])
            return numbers[0] if len(numbers) == 1 else UNKNOWN
        return UNKNOWN if name else UNNAMED

    def of_rows(self, sheet: Sheet, headings: Mapping[int, Heading]) -> IntArray | None:
        """Each row's station by the surest column that names one, or None if no column is for names."""
        named, cities = columns_of(headings, "station", "name", "alias"), columns_of(headings, "city")
        columns = [c for c in named if headings[c].rank <= 0 or not sheet.counts_rows(c)] or cities or named
        if not columns:
            return None
        texts = [sheet.distinct(column) for column in columns]
        found = [np.array([self.number(word) for word in words], int) for words, _ in texts]
        # A record's own id differs in every row, and may equal a station's by chance.
        doubtful = [len(numbers) == len(sheet) and UNKNOWN in numbers for numbers in found]
        best = min(range(len(columns)), key=lambda i: (not (found[i] >= 0).any(), doubtful[i]))
        words, codes = texts[best]
        self.unknown += [word for word, number in zip(words, found[best], strict=True) if number == UNKNOWN]
        return found[best][codes]

    def by_position(self, sheet: Sheet, position: list[int]) -> IntArray | None:
        """Each row's station by where it lies, or None unless the rows are of several sites."""
        placed = np.ones(len(sheet), bool)
        for words, codes in map(sheet.distinct, position):
            placed &= np.array([any(map(str.isdigit, word)) for word in words])[codes]
        points, numbers = _points(sheet.where(placed), position)
        sites, ours = cartesian_km(np.reshape(points, (-1, 2))), cartesian_km(self.network.positions)
        if (np.linalg.norm(sites - sites[:1], axis=1) <= SAME_SITE_KM).all():
            return None
        nearest = np.array([np.linalg.norm(ours - site, axis=1).argmin() for site in sites])
        nearest[np.linalg.norm(ours[nearest] - sites, axis=1) > SAME_SITE_KM] = UNKNOWN
        self.unknown += ["{:g} {:g}".format(*points[n]) for n in np.flatnonzero(nearest == UNKNOWN)]
        stations = np.full(len(sheet), UNNAMED)
        stations[placed] = nearest[numbers]
        return stations

    def of_sheet(self, sheet: Sheet, stated: str | None) -> int:
        """The station of a table without a column for it: as stated, or as its tab or file is called."""
        if stated:
            return self._numbers[self.network.require(stated).id]
        if len(self.network) == 1:
            return 0
        for text in (*sheet.titles, PurePath(sheet.name.partition(", sheet ")[0]).stem):
            # A bare number in a name is more often a year or a sheet's number than a station.
            parts = [*re.split(r"[\s_,;:：.\-\"]+", text), *re.split(r"[\t,;:：\"]", text)]
            words = [text, *(part for part in parts if not part.strip().isdecimal())]
            named = {self.number(word) for word in words if len(spelling(word)) > 1} - {UNKNOWN, UNNAMED}
            if len(named) == 1:
                return named.pop()
        raise Pm25Error(
            f"{sheet.name} has no station column, and none of {sheet.headings} is a station. "
            "Pass --station ID, --column station=HEADING, or for a weather station --position LAT,LON."
        )


def places_for(
    sheet: Sheet, headings: Mapping[int, Heading], places: Places, options: ImportOptions, variables: set[str]
) -> tuple[Places, IntArray]:
    """Each row's station. Weather with positions of its own is at separate places, unless it names ours."""
    if options.position:
        named = columns_of(headings, "station", "name")[:1]
        if named and len(sheet.distinct(named[0])[0]) > 1:
            raise Pm25Error(f"{sheet.name} holds several stations. List them in --weather-stations FILE.")
        return places, np.zeros(len(sheet), int)
    stations = places.of_rows(sheet, headings)
    position = [*columns_of(headings, "latitude")[:1], *columns_of(headings, "longitude")[:1]]
    is_weather = variables.isdisjoint((*POLLUTANTS, *LAND, "value"))
    ours = stations is not None and UNKNOWN not in stations
    if len(position) == 2 and is_weather and not (ours or options.station or places.separate):
        points, numbers = _points(sheet, position)
        network = Network(Station(str(number), *point) for number, point in enumerate(points))
        return Places(network, separate=True), numbers
    if stations is None and len(position) == 2:
        stations = places.by_position(sheet, position)
    if stations is None:
        return places, np.full(len(sheet), places.of_sheet(sheet, options.station))
    if options.station:
        stated = places.of_sheet(sheet, options.station)
        # One unknown name is another spelling of the stated station.
        renamed = len(places.unknown) == 1 and (stations < 0).all()
        stations = np.where(renamed | (stations == UNNAMED), stated, stations)
        places.unknown = [] if renamed else places.unknown
    return places, stations


def _points(sheet: Sheet, position: list[int]) -> tuple[list[tuple[float, float]], IntArray]:
    """The different positions, and which of them each row has."""
    (latitudes, rows), (longitudes, columns) = map(sheet.distinct, position)
    _, first, numbers = np.unique(rows.astype(int) * len(longitudes) + columns, True, True)
    points = [read_position(sheet, row, latitudes[rows[row]], longitudes[columns[row]]) for row in first]
    return points, numbers
