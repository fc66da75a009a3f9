"""`pm25.toml` as types."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, field_validator

from pm25cli.domain.errors import suggestion
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.settings.operations import OperationSettings
from pm25cli.domain.settings.section import Section

LONGEST_HORIZON = 384
"""Sixteen days, where weather forecasts end."""


class FeatureSettings(Section):
    source_precedence: tuple[str, ...] = (
        "import",
        "*",
        "cnemc",
        "quotsoft",
        "openaq",
        "uci",
        "era5",
        "open-meteo-archive",
    )
    """Which source wins where several have a value. `*` stands for those not named."""
    region_radius_km: float = Field(default=250, gt=0)
    region_stations: int = Field(default=12, ge=1, le=64)


class TrainingSettings(Section):
    model: Annotated[str, AfterValidator(str.casefold)] = "boxnet"
    horizon: int = Field(default=192, ge=1, le=LONGEST_HORIZON)
    seed: int = Field(default=0, ge=0, lt=2**31)
    max_station_hours: int = Field(default=18_000_000, ge=10_000)
    """Bounds memory: a larger history gives up its oldest hours. Fifteen months of 1,600 stations fit."""


class OutlookSettings(Section):
    standard: Literal["auto", "china", "china-2012", "china-2026", "us-epa-2024", "who-2021"] = "auto"
    """`china` follows each day's date; `auto` goes by the time zone's country."""
    daily_limit: float | None = Field(default=None, gt=0)


class Settings(Section):
    timezone: str
    simulated: bool = False
    """Marks everything written from this workspace as coming from simulated data."""
    fetch: FetchSettings = FetchSettings()
    features: FeatureSettings = FeatureSettings()
    training: TrainingSettings = TrainingSettings()
    outlook: OutlookSettings = OutlookSettings()
    operations: OperationSettings = OperationSettings()
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each model's own options by its name, which that model checks."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except KeyError, ValueError, OSError:
            raise ValueError(
                f'"{zone}" is not a time zone. {suggestion(zone, available_timezones())}'
            ) from None
        return zone
