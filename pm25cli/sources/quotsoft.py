"""Wang Xiaolei's archive of China's hourly readings at quotsoft.net: one file a day of each kind."""

from datetime import date

from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Network, Station
from pm25cli.sources.cnemc import national_code
from pm25cli.sources.http import Deadline, Service, ServiceError
from pm25cli.sources.quotsoft_files import read_day_file

SOURCE = "quotsoft"
URL = "https://quotsoft.net/air/data"
NATIONAL_START = date(2014, 5, 13)
BEIJING_START = date(2013, 12, 6)
GASES_START = date(2014, 4, 2)
MEGABYTES = {"china_sites": 2.0, "china_cities": 0.4, "beijing_all": 0.02, "beijing_extra": 0.03}


def connect(settings: FetchSettings, deadline: Deadline) -> Service:
    url = settings.url("quotsoft")
    # It is one person's small server.
    return Service("quotsoft", url or URL, settings, deadline, limits=None if url else {1: 4})


def kinds_for(station: Station, day: date) -> tuple[str, ...]:
    """The kinds of file that hold this station on this day, the one with PM2.5 first."""
    if station.city_mean:
        return ("china_cities",) if day >= NATIONAL_START else ()
    if national_code(station) and day >= NATIONAL_START:
        return ("china_sites",)
    if 39.4 < station.latitude < 41.1 and 115.4 < station.longitude < 117.5 and day >= BEIJING_START:
        return ("beijing_all", "beijing_extra") if day >= GASES_START else ("beijing_all",)
    return ()


def file_name(kind: str, day: date) -> str:
    return f"{kind}_{day:%Y%m%d}.csv"


def checked_day(content: bytes, kind: str, day: date, network: Network) -> Batch:
    """The file's readings, if it is whole and is the day that was asked for."""
    header, last = content.partition(b"\n")[0], content.rpartition(b"\n")[2]
    if header.lstrip(b"\xef\xbb\xbf").startswith(b"date") and last and last.count(b",") < header.count(b","):
        raise ServiceError("The file is cut short.")
    batch = read_day_file(content, file_name(kind, day), network)
    days = batch.table["time"].dt.tz_convert(CHINA_ZONE).drop_duplicates().dt.date
    if len(days) and day not in set(days):
        raise ServiceError(f"The file holds {days.iloc[0]} instead.")
    # PM2.5 missing at all of ten stations while the rest is there is the file's fault, not theirs.
    blank = batch.table.reindex(columns=["pm25"])["pm25"].isna().all()
    if blank and kind != "beijing_extra" and batch.table["station"].nunique() >= 10:
        raise ServiceError("The file has no PM2.5.")
    return batch
