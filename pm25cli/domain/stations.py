"""Stations, and the network that they form."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error, suggestion

EARTH_RADIUS_KM = 6371.0


@dataclass(frozen=True)
class Station:
    """A place with a PM2.5 series: a monitor, or a city's mean."""

    id: str
    latitude: float
    longitude: float
    name: str = ""
    city: str = ""
    background: bool = False
    """A site outside the built-up area, which city means leave out."""
    city_mean: bool = False
    retired: bool = False
    aliases: tuple[str, ...] = ()
    """What files and services call it besides its id and name."""


def spelling(name: str) -> str:
    """A name without what varies between files: letter case, full-width forms and spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


class Network:
    """Stations in a fixed order, which is the station axis of every array."""

    def __init__(self, stations: Iterable[Station]) -> None:
        self.stations = tuple(stations)
        self.ids = [station.id for station in self.stations]
        if twice := [name for name, count in Counter(map(spelling, self.ids)).items() if count > 1]:
            raise Pm25Error(f'Station "{twice[0]}" is listed twice. Give each station an id of its own.')

    def __len__(self) -> int:
        return len(self.stations)

    def __iter__(self) -> Iterator[Station]:
        return iter(self.stations)

    @cached_property
    def positions(self) -> FloatArray:
        """Latitude and longitude in degrees, shaped (station, 2)."""
        return np.array([(station.latitude, station.longitude) for station in self]).reshape(-1, 2)

    @cached_property
    def _by_spelling(self) -> dict[str, Station]:
        named = {(spelling(name), s) for s in self for name in (s.name, *s.aliases) if name}
        uses = Counter(name for name, _ in named)
        # Many cities have a station of the same name; such a name identifies none of them.
        return {name: s for name, s in named if uses[name] == 1} | {spelling(s.id): s for s in self}

    def find(self, name: str) -> Station | None:
        """The station with this id, or else the only one with this name or alias."""
        return self._by_spelling.get(spelling(name))

    def require(self, name: str) -> Station:
        if station := self.find(name):
            return station
        raise Pm25Error(
            f'There is no station "{name}". {suggestion(name, self.ids)} Run `pm25 stations` to list them.'
        )

    def active(self) -> Network:
        return Network(station for station in self if not station.retired)


def cartesian_km(positions: FloatArray) -> FloatArray:
    """(..., 2) degrees as (..., 3) points in space, where near distances are straight lines."""
    latitude, longitude = np.moveaxis(np.deg2rad(positions), -1, 0)
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], -1
    )
