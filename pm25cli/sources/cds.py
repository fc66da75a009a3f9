"""The Copernicus Climate Data Store, through cdsapi, with our own retries and deadline beneath it."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import requests

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.sources.http import Deadline, Service, ServiceDownError, ServiceError

log = logging.getLogger(__name__)

SOURCE = "era5"
SITE = "https://cds.climate.copernicus.eu"
DATASET = "reanalysis-era5-single-levels"
LICENCE_PAGE = f"{SITE}/datasets/{DATASET}?tab=download#manage-licences"
CELL_DEGREES = 0.25
DELAY_DAYS = 5
REQUEST_NAMES = {
    "temperature": "2m_temperature",
    "dew_point": "2m_dewpoint_temperature",
    "cloud_cover": "total_cloud_cover",
    "pressure": "surface_pressure",
    "precipitation": "total_precipitation",
    "water_vapour": "total_column_water_vapour",
    "wind_u": "10m_u_component_of_wind",
    "wind_v": "10m_v_component_of_wind",
    "boundary_layer_height": "boundary_layer_height",
    "radiation": "surface_solar_radiation_downwards",
}
KEY_REMEDY = (
    f"Copy your personal token from {SITE}/profile into CDSAPI_KEY or ~/.cdsapirc ({SITE}/how-to-api). "
    "With no account, `pm25 fetch weather` gets ERA5 through Open-Meteo."
)


class TooLargeError(ServiceError):
    """The request costs more than the CDS allows."""


class NotYetError(ServiceError):
    """None of the requested hours is published."""


class JobGoneError(ServiceError):
    """The CDS no longer knows the job, or its result has expired."""


def area_around(positions: FloatArray) -> list[float]:
    """North, west, south and east: whole cells around the stations, and one more."""
    south, west = (np.floor(positions.min(axis=0) / CELL_DEGREES) - 1) * CELL_DEGREES
    north, east = (np.ceil(positions.max(axis=0) / CELL_DEGREES) + 1) * CELL_DEGREES
    return [float(edge) for edge in (min(north, 90), max(west, -180), max(south, -90), min(east, 180))]


def request_for(days: Sequence[date], area: Sequence[float]) -> dict[str, Any]:
    """`days` are UTC days of one month."""
    return {
        "product_type": ["reanalysis"],
        "variable": list(REQUEST_NAMES.values()),
        "year": [f"{days[0]:%Y}"],
        "month": [f"{days[0]:%m}"],
        "day": [f"{day:%d}" for day in sorted(days)],
        "time": [f"{hour:02}:00" for hour in range(24)],
        "area": list(area),
        "data_format": "netcdf",
        "download_format": "unarchived",
    }


def days_of(request: dict[str, Any]) -> list[date]:
    return [date(int(request["year"][0]), int(request["month"][0]), int(day)) for day in request["day"]]


def megabytes(area: Sequence[float], days: int) -> float:
    """About two bytes a value, once packed."""
    north, west, south, east = area
    cells = ((north - south) / CELL_DEGREES + 1) * ((east - west) / CELL_DEGREES + 1)
    return cells * days * 24 * len(REQUEST_NAMES) * 2 / 1e6


def configuration() -> dict[str, str]:
    """`url`, `key` and `verify` from the places where cdsapi looks, forgiving quotes around a value."""
    from cdsapi.api import read_config

    file = Path(os.environ.get("CDSAPI_RC") or "~/.cdsapirc").expanduser()
    found = read_config(file) if file.is_file() else {}
    found |= {name: value for name in ("url", "key") if (value := os.environ.get(f"CDSAPI_{name.upper()}"))}
    return {name: value.strip().strip("\"'") for name, value in found.items()}


class _Routed(requests.Session):
    """Sends cdsapi's calls through a `Service`. Left alone, it retries each for sixteen hours."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    def request(self, method: Any, url: Any, *_: Any, **options: Any) -> requests.Response:
        return self._service.send(method, url, **options)


class Cds:
    def __init__(self, settings: FetchSettings, deadline: Deadline) -> None:
        import cdsapi

        found = configuration()
        key, url = found.get("key"), (found.get("url") or f"{SITE}/api").rstrip("/")
        if not key:
            raise Pm25Error(f"ERA5 needs a key for the Copernicus Climate Data Store. {KEY_REMEDY}")
        if ":" in key or url.endswith("/api/v2"):
            raise Pm25Error(
                f"The CDS key or URL is of the kind retired in 2024. Use {SITE}/api. {KEY_REMEDY}"
            )
        verify = found.get("verify") != "0"
        self.service = Service("The CDS", url, settings, deadline, secret=key, verify=verify)
        with warnings.catch_warnings(action="ignore"):
            self._client = cdsapi.Client(
                url=url,
                key=key,
                quiet=True,
                progress=False,
                retry_max=1,
                sleep_max=0,
                wait_until_complete=False,
                session=_Routed(self.service),
                # cdsapi hands its debug log the key in clear.
                debug_callback=lambda *_, **__: None,
                warning_callback=self._pass_on,
                error_callback=self._pass_on,
            )

    def submit(self, request: dict[str, Any]) -> str:
        """Queue a job and return its id."""
        with self._explained(of_job=False):
            return self._client.retrieve(DATASET, request).request_id

    def wait_for(self, job: str, patience: Deadline) -> tuple[str, int]:
        """The address and size of the job's result, once it has run."""
        with self._explained(of_job=True):
            remote, pause = self._remote(job), self.service.settings.retry_pause_seconds / 2
            while not remote.results_ready:
                patience.wait(pause)
                pause = min(max(1.5 * pause, 0.05), 30, max(patience.remaining / 2, 0.5))
            results = remote.get_results()
            return results.location, results.content_length

    def dismiss(self, job: str) -> None:
        """Delete a job whose result is of no use, lest the CDS answer from it again."""
        with suppress(ServiceError), self._explained(of_job=True):
            self._remote(job).delete()

    def _remote(self, job: str) -> Any:
        """The client's handle on a job, which may be an earlier fetch's."""
        from ecmwf.datastores import Remote

        return Remote(
            f"{self.service.url}/retrieve/v1/jobs/{job}",
            headers={"PRIVATE-TOKEN": self._client.key},
            session=self._client.session,
            retry_options={"maximum_tries": 1, "retry_after": 0},
            request_options={},
            download_options={},
            sleep_max=0,
            cleanup=False,
            log_callback=self._client.log,
        )

    def _pass_on(self, message: object, *_: object, **__: object) -> None:
        log.info("The CDS says: %s", self.service.redacted(message))

    @contextmanager
    def _explained(self, of_job: bool) -> Iterator[None]:
        from ecmwf.datastores.processing import LinkError, ProcessingFailedError

        try:
            with self.service.checking():
                yield
        except LinkError, AssertionError:
            raise ServiceError("The CDS sent a reply of an unknown form.") from None
        except (requests.HTTPError, ProcessingFailedError) as error:
            status = getattr(getattr(error, "response", None), "status_code", 400)
            said = self.service.redacted(str(error).partition("\n")[2] or error)
            raise _refusal(said, status, of_job) from None


def _refusal(said: str, status: int, of_job: bool) -> ServiceError:
    words = said.lower()
    if "licence" in words or "license" in words:
        return ServiceDownError(f"ERA5's licence is not accepted yet. Accept it at {LICENCE_PAGE}", status)
    if "cost limit" in words or "too large" in words:
        return TooLargeError(f"The CDS refuses the request as too large: {said}", status)
    if "available yet" in words:
        return NotYetError(said, status)
    if "queued requests" in words:
        return ServiceDownError(f"The CDS queue is full for this account. See {SITE}/requests", status)
    if of_job and (status in (403, 404) or "dismissed" in words or "deleted" in words):
        return JobGoneError(f"The CDS has dropped the job: {said}", status)
    if status in (401, 403):
        return ServiceDownError(f"The CDS refuses the key. {KEY_REMEDY}", 401)
    return ServiceError(f"The CDS answered {status}: {said}", status)
