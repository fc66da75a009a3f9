"""The `[fetch]` table."""

import os
from datetime import date
from typing import Literal

from pydantic import Field, SecretStr

from pm25cli.domain.settings.section import Section

ServiceName = Literal["cnemc", "quotsoft", "open_meteo", "openaq", "modis", "uci"]


class FetchSettings(Section):
    history_start: date | None = None
    """How far back a fetch without dates fills. Three years ago unless set."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    """How long a service may stay silent."""
    tries: int = Field(default=3, ge=1, le=10)
    retry_pause_seconds: float = Field(default=1, ge=0, le=60)
    """The pause after a first failure. It doubles with each further one."""
    connections: int = Field(default=3, ge=1, le=8)
    era5_deadline_minutes: float = Field(default=60, gt=0)
    weather_model: str = Field(default="ecmwf_ifs", pattern=r"^\w+$")
    run_delay_hours: int = Field(default=8, ge=0, le=72)
    """From a weather model's start until its archived or gridded run counts as available."""
    keep_day_files: bool = True
    cnemc_verify: bool | str = True
    """Whether to check CNEMC's certificate, or the file of the authority to check it against."""

    cnemc_url: str | None = None
    quotsoft_url: str | None = None
    open_meteo_url: str | None = None
    openaq_url: str | None = None
    modis_url: str | None = None
    uci_url: str | None = None
    open_meteo_key: SecretStr | None = None
    openaq_key: SecretStr | None = None

    def url(self, service: ServiceName) -> str | None:
        """Where the environment, or else this table, redirects a service."""
        url = os.environ.get(f"PM25_{service.upper()}_URL") or getattr(self, f"{service}_url")
        return url.strip().rstrip("/") if url else None

    def key(self, service: Literal["open_meteo", "openaq"]) -> str | None:
        names = (f"PM25_{service.upper()}_KEY", f"{service.upper()}_API_KEY")
        saved = getattr(self, f"{service}_key")
        found = [*(os.environ.get(name, "") for name in names), saved.get_secret_value() if saved else ""]
        return next((key.strip() for key in found if key.strip()), None)
