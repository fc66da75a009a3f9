"""NDVI at a point from the MODIS subsets of ORNL DAAC (MOD13Q1: 250 m, every 16 days)."""

from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Station
from pm25cli.sources.http import Deadline, Service, ServiceError

SOURCE = "modis"
URL = "https://modis.ornl.gov/rst/api/v1"
FIRST_YEAR = 2001
COMPOSITE_DAYS = range(1, 366, 16)
DATES_PER_REQUEST = 10
REQUESTS_PER_YEAR = -(-len(COMPOSITE_DAYS) // DATES_PER_REQUEST)
VALID = range(-2000, 10001)


def connect(settings: FetchSettings, deadline: Deadline) -> Service:
    # A call takes up to a minute, and bursts are refused.
    patient = settings.model_copy(update={"timeout_seconds": 2 * settings.timeout_seconds})
    url = settings.url("modis") or URL
    return Service("MODIS", url, patient, deadline, headers={"Accept": "application/json"}, connections=2)


def composites(service: Service, station: Station, year: int) -> dict[int, float | None]:
    """NDVI by day of the year, for the composites published so far. None is water or a lost image."""
    found: dict[int, float | None] = {}
    for at in range(0, len(COMPOSITE_DAYS), DATES_PER_REQUEST):
        days = {f"A{year}{day:03}": day for day in COMPOSITE_DAYS[at : at + DATES_PER_REQUEST]}
        query = {
            "latitude": station.latitude,
            "longitude": station.longitude,
            "band": "250m_16_days_NDVI",
            "startDate": min(days),
            "endDate": max(days),
            "kmAboveBelow": 0,
            "kmLeftRight": 0,
        }
        reply = service.json("MOD13Q1/subset", params=query)
        with service.checking():
            for composite in reply["subset"]:
                if composite["modis_date"] not in days:
                    raise ServiceError(f"MODIS sent {service.redacted(composite['modis_date'])} instead.")
                value = composite["data"][len(composite["data"]) // 2]
                found[days[composite["modis_date"]]] = (
                    value * float(reply["scale"]) if value in VALID else None
                )
    return found
