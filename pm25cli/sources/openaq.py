"""OpenAQ's API, version 3: hourly means of stations outside China."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Network, Station, cartesian_km
from pm25cli.domain.variables import POLLUTANTS
from pm25cli.sources.http import Deadline, Service, ServiceError
from pm25cli.sources.tables.units import find_unit

SOURCE = "openaq"
URL = "https://api.openaq.org/v3"
KEY_REMEDY = (
    "OpenAQ needs a key. Get a free one at https://explore.openaq.org/register and set "
    "PM25_OPENAQ_KEY, or openaq_key under [fetch] in pm25.toml."
)
PAGE = 1000
MOST_PAGES = 100
SAME_SITE_KM = 0.25

Box = tuple[float, float, float, float]
"""West, south, east and north, in degrees."""


@dataclass(frozen=True)
class Location:
    station: Station
    timezone: str
    is_monitor: bool
    sensors: dict[int, str]
    """Each sensor's variable."""


def connect(settings: FetchSettings, deadline: Deadline) -> Service:
    key, url = settings.key("openaq"), settings.url("openaq")
    if not key:
        raise Pm25Error(KEY_REMEDY)
    limits = None if url else {60: 55, 3600: 1900}
    return Service(
        "OpenAQ", url or URL, settings, deadline, headers={"X-API-Key": key}, secret=key, limits=limits
    )


def locations_in(service: Service, box: Box) -> list[Location]:
    """The fixed sites in the box that measure PM2.5."""
    query = {"bbox": ",".join(f"{edge:.4f}" for edge in box), "parameters_id": 2}
    with service.checking():
        found = [_location(row) for row in _pages(service, "locations", query) if not row.get("isMobile")]
    return [location for location in found if "pm25" in location.sensors.values()]


def locate(service: Service, network: Network) -> dict[str, Location]:
    """Each station's location: the one named in its id or an alias, else the monitor at its position."""
    (south, west), (north, east) = network.positions.min(axis=0) - 0.05, network.positions.max(axis=0) + 0.05
    locations = locations_in(service, (max(west, -180), max(south, -90), min(east, 180), min(north, 90)))
    named = {station.id: place for place in locations if (station := network.find(place.station.id))}
    monitors = [place for place in locations if place.is_monitor]
    points = cartesian_km(Network(place.station for place in monitors).positions)
    for station, position in zip(network, cartesian_km(network.positions), strict=True):
        if station.id not in named and monitors and not station.id.startswith(f"{SOURCE}-"):
            distances = np.linalg.norm(points - position, axis=1)
            if distances.min() <= SAME_SITE_KM:
                named[station.id] = monitors[distances.argmin()]
    return named


def sensor_hours(
    service: Service, sensor: int, variable: str, first: pd.Timestamp, last: pd.Timestamp
) -> pd.DataFrame:
    """`time` and the variable in µg/m³, for the hours that end from `first` to `last`."""
    ends = (first - pd.Timedelta(hours=1), last)
    query = dict(
        zip(("datetime_from", "datetime_to"), (f"{t:%Y-%m-%dT%H:%M:%SZ}" for t in ends), strict=True)
    )
    with service.checking():
        rows = list(_pages(service, f"sensors/{sensor}/hours", query))
        times = pd.to_datetime(
            [row["period"]["datetimeTo"]["utc"] for row in rows], utc=True, format="ISO8601"
        )
        values = np.array([row["value"] for row in rows], float)
        units = [row["parameter"]["units"] for row in rows]
        scales = {unit: _scale(variable, unit) for unit in set(units)}
    table = pd.DataFrame({"time": times, variable: values * [scales[unit] for unit in units]})
    asked = table[table["time"].between(*ends)]
    if rows and np.isnan(values).all():
        raise ServiceError(f"OpenAQ sent nothing but nulls for {variable}.")
    if rows and asked.empty:
        raise ServiceError(f"OpenAQ sent {times[0]:%Y-%m-%d} instead.")
    return asked


def _scale(variable: str, text: str) -> float:
    if unit := find_unit(variable, text):
        return unit.scale
    raise ServiceError(f'OpenAQ gives {variable} in "{text[:20]}", which is not a known unit.')


def _pages(service: Service, path: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
    for page in range(1, MOST_PAGES + 1):
        reply = service.json(path, params={**query, "limit": PAGE, "page": page})
        yield from reply["results"]
        # `meta.found` can be a text such as ">1000", so only a short page marks the end.
        if len(reply["results"]) < reply.get("meta", {}).get("limit", PAGE):
            return
    raise ServiceError(f"OpenAQ has over {MOST_PAGES * PAGE:,} results for this. Use a smaller box.")


def _location(row: dict[str, Any]) -> Location:
    place = row["coordinates"]
    station = Station(
        f"{SOURCE}-{int(row['id'])}",
        float(place["latitude"]),
        float(place["longitude"]),
        row.get("name") or "",
        row.get("locality") or "",
    )
    sensors = {int(sensor["id"]): sensor["parameter"]["name"] for sensor in row["sensors"]}
    known = {sensor: sensors[sensor] for sensor in sorted(sensors) if sensors[sensor] in POLLUTANTS}
    return Location(station, row.get("timezone") or "", bool(row.get("isMonitor")), known)
