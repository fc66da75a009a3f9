"""CNEMC's live platform and the quotsoft archive."""

import numpy as np
import pandas as pd

from pm25cli.domain.presets import CHINA_ZONE
from tests.services.server import Reply, Service

HOUR = pd.Timedelta(hours=1)
TYPES = {"pm25": "PM2.5", "pm10": "PM10", "so2": "SO2", "no2": "NO2", "o3": "O3", "co": "CO"}
CHINESE = {"Beijing": "北京"}


def _text(value, variable, gap):
    return gap if pd.isna(value) else f"{value / 1000 if variable == 'co' else value:g}"


def _city(station):
    return station.name if station.city_mean else CHINESE.get(station.city, station.city)


class Cnemc(Service):
    """A reading that is NaN shows as a dash, and one that is absent has no row.

    A city mean of the world is served as two stations around it and a much cleaner background site.
    """

    delay = pd.Timedelta(minutes=25)

    def answer(self, request):
        newest = (self.world.now - self.delay).floor("h")
        hour = newest
        if request.method != "POST":
            return Reply(b"", 404)
        if "date" in request.query:
            asked = pd.Timestamp(request.query["date"], tz=CHINA_ZONE)
            hour = asked if newest - 24 * HOUR <= asked <= newest else newest
        if request.fault == "wrong":
            hour = newest if "date" in request.query else newest - HOUR
        by_station = {
            row["station"]: row for row in self.world.readings_between(hour, hour).to_dict("records")
        }
        rows = []
        for number, station in enumerate(self.world.network):
            sites = [(station.id, station.name + "(对照点)" * station.background, 1)]
            if station.city_mean:
                sites = [
                    (f"{9000 + 3 * number + i}A", *site)
                    for i, site in enumerate([("甲", 0.5), ("乙", 1.5), ("山(对照点)", 0.1)])
                ]
            for code, name, factor in sites if station.id in by_station else ():
                row = {
                    "StationCode": code,
                    "PositionName": name,
                    "Area": f"{_city(station)}市",
                    "Latitude": str(station.latitude),
                    "Longitude": str(station.longitude),
                    "TimePoint": f"/Date({hour.timestamp() * 1000:.0f})/",
                    "PM2_5_24h": "777",
                }
                for variable, kind in TYPES.items():
                    blank = request.fault == "null" and variable == "pm25"
                    value = np.nan if blank else by_station[station.id].get(variable, np.nan) * factor
                    row[kind.replace(".", "_")] = _text(value, variable, "—")
                rows.append(row)
        return rows


class Quotsoft(Service):
    delay = pd.Timedelta(hours=12)

    def answer(self, request):
        kind, _, day = request.path.removesuffix(".csv").rpartition("_")
        first = pd.Timestamp(day, tz=CHINA_ZONE) - (request.fault == "wrong") * 24 * HOUR
        table = self.world.readings_between(first, min(first + 23 * HOUR, self.world.now - self.delay))
        if table.empty:
            return Reply(b"Not found", 404)
        stations = [
            station for station in self.world.network if station.city_mean == (kind == "china_cities")
        ]
        names = [station.id if kind == "china_sites" else station.name for station in stations]
        variables = {"beijing_all": list(TYPES)[:2], "beijing_extra": list(TYPES)[2:]}.get(kind, TYPES)
        rows = {(row["time"], row["station"]): row for row in table.to_dict("records")}
        lines = [",".join(["date", "hour", "type", *names])]
        for hour in sorted(table["time"].dt.tz_convert(CHINA_ZONE).unique()):
            for variable in variables:
                blank = request.fault == "null" and variable == "pm25"
                values = [None if blank else rows.get((hour, s.id), {}).get(variable) for s in stations]
                start = f"{hour:%Y%m%d},{hour.hour},{TYPES[variable]}"
                lines.append(",".join([start, *(_text(value, variable, "") for value in values)]))
                lines.append(",".join([f"{start}_24h", *["777"] * len(names)]))
        return "\r\n".join([*lines, ""]).encode()
