"""The `[operations]` table."""

import os
from typing import Literal

from pydantic import Field, SecretStr

from pm25cli.domain.settings.section import Section

Fetched = Literal["stations", "weather", "era5", "land"]
A_DAY_SECONDS = 24 * 3600


class AlertSettings(Section):
    webhook_url: SecretStr | None = None
    category: str | None = None
    """One of the standard's. Unless set, the first that lies above its daily limit."""
    chance: float = Field(default=0.6, gt=0, le=1)
    days_ahead: int = Field(default=3, ge=0, le=7)
    places: tuple[str, ...] = ()
    """Cities or stations. Unless set, every city, and the stations that have none."""

    def url(self) -> str | None:
        """`PM25_WEBHOOK_URL`, or else this table's. Whoever has it can post, so it is never shown."""
        saved = self.webhook_url.get_secret_value() if self.webhook_url else ""
        return os.environ.get("PM25_WEBHOOK_URL", "").strip() or saved.strip() or None


class OperationSettings(Section):
    fetch: tuple[Fetched, ...] = ("stations", "weather", "era5", "land")
    """What `pm25 run` fetches. Leave out what comes by `pm25 import`."""
    expires_after_hours: int = Field(default=24, ge=1)
    """How long after its issue time a forecast counts as current."""
    stale_readings_hours: int = Field(default=3, ge=1, le=72)
    stale_weather_hours: int = Field(default=24, ge=1, le=384)
    fetch_deadline_seconds: float = Field(default=90, gt=0, le=A_DAY_SECONDS)
    """For each fetch."""
    step_deadline_seconds: float = Field(default=600, gt=0, le=A_DAY_SECONDS)
    """For each of the other steps but training."""
    training_deadline_seconds: float = Field(default=2700, gt=0, le=A_DAY_SECONDS)
    retrain_after_days: int = Field(default=30, ge=0)
    """Of readings that the current model has not seen. 0 never retrains."""
    trial_days: int = Field(default=14, ge=2, le=365)
    """The newest days, on which a retrained model must be no worse than the current one."""
    keep_models: int = Field(default=5, ge=0)
    """Of those that `pm25 run` trained. 0 keeps them all."""
    keep_downloads_days: int = Field(default=365, ge=0)
    """0 keeps them for good."""
    alerts: AlertSettings = AlertSettings()
