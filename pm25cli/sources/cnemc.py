"""The live platform of the China National Environmental Monitoring Centre: the last day's readings."""

import logging
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error, suggestion
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Network, Station, spelling
from pm25cli.sources.http import Deadline, Service, ServiceError

log = logging.getLogger(__name__)

SOURCE = "cnemc"
URL = "https://air.cnemc.cn:18007"
HISTORY_HOURS = 24
FIELDS = {"pm2_5": "pm25", "pm10": "pm10", "so2": "so2", "no2": "no2", "co": "co", "o3": "o3"}
BACKGROUND_MARK = "对照点"
JING_JIN_JI = {s.id: s.name for s in PRESETS["bth"]} | {
    "Handan": "邯郸",
    "Xingtai": "邢台",
    "Hengshui": "衡水",
}
"""The thirteen cities of Beijing, Tianjin and Hebei."""


def connect(settings: FetchSettings, deadline: Deadline) -> Service:
    url = settings.url("cnemc") or URL
    headers = {
        "User-Agent": "Mozilla/5.0 (compatible; pm25cli)",
        "X-Requested-With": "XMLHttpRequest",
        "Origin": url,
        "Referer": f"{url}/",
    }
    return Service(
        "CNEMC", url, settings, deadline, headers=headers, connections=2, verify=settings.cnemc_verify
    )


def national_code(station: Station) -> str | None:
    names = (name.strip().upper() for name in (station.id, *station.aliases))
    return next((name for name in names if re.fullmatch(r"\d{4}A", name)), None)


def serves(station: Station) -> bool:
    return station.city_mean or national_code(station) is not None


def national_hour(service: Service, hour: pd.Timestamp | None = None) -> pd.DataFrame:
    """Every station's row for this hour, or the newest. Rows carry their own time, which may be another."""
    if hour is None:
        rows = service.json("HourChangesPublish/GetAllAQIPublishLive", "POST")
    else:
        form = {"date": hour.tz_convert(CHINA_ZONE).strftime("%Y-%m-%d %H:00:00")}
        rows = service.json("HourChangesPublish/GetAQIHistoryByConditionHis", "POST", data=form)
    with service.checking():
        return table_of(rows)


def readings(table: pd.DataFrame, network: Network) -> Batch:
    """The network's stations and city means. A value that the platform has blanked is withdrawn."""
    # A pollutant that is blank across the whole country is the platform's fault, not a withdrawal.
    names = [name for name in FIELDS.values() if table[name].notna().any()]
    if "pm25" not in names:
        raise ServiceError("CNEMC sent no PM2.5 for any station.")
    codes = {code: station.id for station in network if (code := national_code(station))}
    cities = {_city(name): s.id for s in network if s.city_mean for name in (s.id, s.name, *s.aliases)}
    sites = table.assign(station=table["code"].map(codes))
    urban = table[~table["background"]].assign(station=table["city"].map(_city).map(cities))
    urban[names] = urban[names].where((urban[names] >= 0) & (urban[names] != 10000))
    # The published city values, which the archive holds, are whole µg/m³ and CO to 0.01 mg/m³.
    means = urban.groupby(["station", "time"], as_index=False)[names].mean()
    means = means.round(dict.fromkeys(names, 0) | {"co": 2})
    rows = pd.concat([sites.dropna(subset="station")[["station", "time", *names]], means], ignore_index=True)
    if "co" in names:
        rows["co"] *= 1000
    return Batch("hourly", rows, withdraws=True)


def find_stations(service: Service, cities: Iterable[str], skip_absent: bool = False) -> Network:
    """The stations that now report in these cities, named in Chinese or, for the thirteen, in English."""
    table = national_hour(service).drop_duplicates("code").sort_values("code")
    if table.empty:
        raise ServiceError("CNEMC lists no stations just now. Try again in an hour.")
    table = table[table["latitude"].between(15, 55) & table["longitude"].between(70, 140)]
    chinese = {spelling(english): name for english, name in JING_JIN_JI.items()}
    listed, wanted = table["city"].map(_city), set()
    for city in cities:
        name = chinese.get(_city(city), _city(city))
        if name in set(listed):
            wanted.add(name)
        elif skip_absent:
            log.warning(
                "CNEMC lists no stations in %s just now. Add them later with `pm25 stations add`.", city
            )
        else:
            hint = suggestion(city, [*JING_JIN_JI, *listed.unique()])
            raise Pm25Error(f'CNEMC lists no stations in "{city}". Write its name in Chinese. {hint}')
    if not wanted:
        raise ServiceError("CNEMC lists no stations in these cities just now. Try again in an hour.")
    return Network(
        Station(row.code, row.latitude, row.longitude, row.name, _city(row.city), bool(row.background))
        for row in table[listed.isin(wanted)].itertuples()
    )


def _city(name: str) -> str:
    return spelling(name).removesuffix("市")


def table_of(rows: Any) -> pd.DataFrame:
    if not isinstance(rows, list):
        raise TypeError("not a list of stations")
    given = pd.DataFrame(rows).rename(columns=str.lower)
    if rows and not {"stationcode", "timepoint"} <= set(given.columns):
        raise KeyError("StationCode or TimePoint")
    words = {"stationcode": "code", "positionname": "name", "area": "city", "timepoint": "time"}
    numbers = FIELDS | {"latitude": "latitude", "longitude": "longitude"}
    given = given.reindex(columns=[*words, *numbers])
    table = pd.DataFrame(
        {name: given[field].fillna("").astype(str).str.strip() for field, name in words.items()}
        | {
            name: pd.to_numeric(given[field], errors="coerce").astype(float)
            for field, name in numbers.items()
        }
    ).replace([np.inf, -np.inf], np.nan)
    stamps = {text: _stamp(text) for text in table["time"].unique()}
    table["time"] = pd.to_datetime(table["time"].map(stamps).astype(object), utc=True)
    table["background"] = table["name"].str.contains(BACKGROUND_MARK)
    return table.dropna(subset="time").drop_duplicates(["code", "time"], keep="last")


def _stamp(text: str) -> pd.Timestamp:
    if milliseconds := re.fullmatch(r"/Date\((\d{1,14})([+-]\d{4})?\)/", text):
        return pd.Timestamp(int(milliseconds[1]), unit="ms", tz="UTC")
    stamp = pd.to_datetime(text, format="ISO8601", errors="coerce")
    return stamp if stamp.tzinfo else stamp.tz_localize(CHINA_ZONE)
