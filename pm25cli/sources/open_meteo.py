"""Open-Meteo: the newest weather forecast, its archived runs, and its copy of ERA5."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Station
from pm25cli.sources.grid_variables import unit_of
from pm25cli.sources.http import Deadline, Service, ServiceError

ARCHIVE_SOURCE = "open-meteo-archive"
Host = Literal["api", "archive-api", "single-runs-api"]
NAMES = {
    "temperature_2m": "temperature",
    "dew_point_2m": "dew_point",
    "relative_humidity_2m": "relative_humidity",
    "cloud_cover": "cloud_cover",
    "surface_pressure": "pressure",
    "precipitation": "precipitation",
    "total_column_integrated_water_vapour": "water_vapour",
    "wind_speed_10m": "wind_speed",
    "boundary_layer_height": "boundary_layer_height",
    "shortwave_radiation": "radiation",
}
DIRECTION = "wind_direction_10m"
FREE_LIMITS = {60: 580, 3600: 4900, 86400: 9800}
LOCATIONS_PER_REQUEST = 50
MEGABYTES_A_DAY = 0.0016
"""Of one station."""


def is_free(settings: FetchSettings) -> bool:
    return not (settings.url("open_meteo") or settings.key("open_meteo"))


def connect(settings: FetchSettings, deadline: Deadline, host: Host) -> Service:
    key = settings.key("open_meteo")
    url = settings.url("open_meteo") or f"https://{'customer-' if key else ''}{host}.open-meteo.com"
    limits = FREE_LIMITS if is_free(settings) else None
    return Service(
        "Open-Meteo", url.removesuffix("/v1"), settings, deadline, secret=key, limits=limits, connections=1
    )


def cost(stations: int, days: int) -> float:
    """A request's weight against the free tier's limits."""
    return stations * (len(NAMES) + 1) / 10 * max(1, days / 14)


def hours_at(
    service: Service, path: str, stations: Sequence[Station], days: int, query: Mapping[str, object]
) -> pd.DataFrame:
    """`station`, `time` and every variable, at the nearest cell's own height as ERA5 gives it."""
    query = {
        "latitude": ",".join(f"{station.latitude:.4f}" for station in stations),
        "longitude": ",".join(f"{station.longitude:.4f}" for station in stations),
        "elevation": ",".join(["nan"] * len(stations)),
        "cell_selection": "nearest",
        "hourly": ",".join([*NAMES, DIRECTION]),
        "wind_speed_unit": "ms",
        "timeformat": "unixtime",
        "apikey": service.settings.key("open_meteo"),
        **query,
    }
    reply = service.json(f"v1/{path}", params=query, weight=cost(len(stations), days))
    with service.checking():
        places = zip(stations, reply if isinstance(reply, list) else [reply], strict=True)
        table = pd.concat([_table(station, place) for station, place in places], ignore_index=True)
    if table.drop(columns=["station", "time"]).isna().all(axis=None):
        raise ServiceError("Open-Meteo sent nothing but nulls.")
    return table


def _table(station: Station, place: dict[str, Any]) -> pd.DataFrame:
    hourly, units = place["hourly"], place.get("hourly_units", {})
    if hourly["time"] and isinstance(hourly["time"][0], str):
        offset = pd.Timedelta(seconds=place.get("utc_offset_seconds", 0))
        times = pd.to_datetime(hourly["time"], utc=True, format="ISO8601") - offset
    else:
        times = pd.to_datetime(hourly["time"], utc=True, unit="s")
    nulls = [None] * len(times)
    columns = {}
    for field, name in NAMES.items():
        values = np.array(hourly.get(field) or nulls, np.float32)
        # A variable that the model lacks comes with the unit "undefined".
        unit = unit_of(name, "" if np.isnan(values).all() else units.get(field, ""))
        columns[name] = values * unit.scale + unit.shift
    source = np.deg2rad(np.array(hourly.get(DIRECTION) or nulls, np.float32))
    speed = columns["wind_speed"]
    wind = {"wind_u": -speed * np.sin(source), "wind_v": -speed * np.cos(source)}
    return pd.DataFrame({"station": station.id, "time": times, **columns, **wind})
