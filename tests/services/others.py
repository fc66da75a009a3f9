"""OpenAQ, the MODIS subsets and the UCI repository."""

import io
import zipfile

import numpy as np
import pandas as pd

from pm25cli.domain.presets import CHINA_ZONE
from tests.services.server import Reply, Service, ranged

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


class OpenAq(Service):
    """The world's nth station is location 100 + n. NO2 is served in ppb."""

    KEY = "openaq-loopback-key"
    SENSORS = (("pm25", "µg/m³", 1), ("no2", "ppb", 24.45 / 46.006))
    timezone = "Europe/London"
    low_cost = ()
    """Ids of the stations that are not reference monitors."""
    largest_page = 1000

    def answer(self, request):
        if (key := request.headers.get("X-API-Key")) != self.KEY:
            return Reply({"detail": f"Invalid credentials {key}"}, 401)
        rows = self._locations(request) if request.path == "locations" else self._hours(request)
        limit, page = min(int(request.query["limit"]), self.largest_page), int(request.query["page"])
        return {"meta": {"limit": limit, "found": f">{limit}"}, "results": rows[(page - 1) * limit :][:limit]}

    def _locations(self, request):
        west, south, east, north = map(float, request.query["bbox"].split(","))
        return [
            {
                "id": number,
                "name": station.name,
                "locality": None,
                "timezone": self.timezone,
                "isMobile": False,
                "isMonitor": station.id not in self.low_cost,
                "coordinates": {"latitude": station.latitude, "longitude": station.longitude},
                "sensors": [
                    {"id": 10 * number + i, "parameter": {"name": name, "units": unit}}
                    for i, (name, unit, _) in enumerate(self.SENSORS)
                ],
            }
            for number, station in enumerate(self.world.network, 100)
            if west <= station.longitude <= east and south <= station.latitude <= north
        ]

    def _hours(self, request):
        location, sensor = divmod(int(request.path.split("/")[1]), 10)
        name, unit, scale = self.SENSORS[sensor]
        first, last = (pd.Timestamp(request.query[f"datetime_{end}"]) for end in ("from", "to"))
        table = self.world.readings_between(first + pd.Timedelta(seconds=1), min(last, self.world.now))
        table = table[table["station"] == self.world.network.ids[location - 100]].dropna(subset=name)
        ends = table["time"].dt.tz_convert("UTC") - (request.fault == "wrong") * 400 * DAY
        return [
            {
                "value": None if request.fault == "null" else value * scale,
                "parameter": {"name": name, "units": unit},
                "period": {
                    "datetimeFrom": {"utc": (end - HOUR).isoformat()},
                    "datetimeTo": {"utc": end.isoformat()},
                },
            }
            for end, value in zip(ends, table[name], strict=True)
        ]


class Modis(Service):
    """NDVI is 0.3 plus a hundredth for each year since 2020, with one image a year lost."""

    def answer(self, request):
        first, last = request.query["startDate"], request.query["endDate"]
        year = int(first[1:5]) - (request.fault == "wrong")
        days = [day for day in range(1, 366, 16) if int(first[5:]) <= day <= int(last[5:])]
        if len(days) > 10:
            return Reply(b'"At most 10 dates"', 400)
        value = -3000 if request.fault == "null" else 3000 + 100 * (year - 2020)
        subset = [{"modis_date": f"A{year}{day:03}", "data": [-3000 if day == 17 else value]} for day in days]
        return {"scale": "0.0001", "nrows": 1, "ncols": 1, "subset": subset}


class Uci(Service):
    """The world's readings in the data set's layout: a zip that holds a zip and some unrelated files."""

    def answer(self, request):
        files = {}
        for station in self.world.network:
            table = self.world.readings[self.world.readings["station"] == station.id]
            times = table["time"].dt.tz_convert(CHINA_ZONE).dt
            columns = {"No": np.arange(len(table)) + 1}
            columns |= {part: getattr(times, part) for part in ("year", "month", "day", "hour")}
            for heading in ("PM2.5", "PM10", "SO2", "NO2", "CO", "O3"):
                blank = request.fault == "null" and heading == "PM10"
                columns[heading] = np.nan if blank else table.get(heading.replace(".", "").lower(), np.nan)
            columns |= {"TEMP": 10.5, "PRES": 1012.3, "DEWP": 2.5, "RAIN": 0, "wd": "NW", "WSPM": 2.1}
            text = pd.DataFrame(columns | {"station": station.aliases[0]}).to_csv(index=False, na_rep="NA")
            files[f"PRSA_Data_20130301-20170228/PRSA_Data_{station.aliases[0]}_20130301-20170228.csv"] = text
        outer = {"PRSA2017_Data_20130301-20170228.zip": _zipped(files), "data.csv": "Open,Close\n1,2\n"}
        return ranged(request, _zipped(outer | {"photograph.JPG": b"\xff\xd8\xff"}))


def _zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()
