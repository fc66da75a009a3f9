"""What a user can state about files that do not say it themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock

Period = Literal["hourly", "daily"]


@dataclass(frozen=True)
class ImportOptions:
    """Each field is the flag of `pm25 import` with the same name, and applies to every file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """A variable or a key such as `time`, and the heading of its column. An empty heading leaves it out."""
    units: Mapping[str, str] = field(default_factory=dict)
    variable: str | None = None
    """What a table with one column for each station holds, or a GeoTIFF."""
    station: str | None = None
    timezone: str | None = None
    date_format: str | None = None
    hour_beginning: bool = False
    period: Period | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    weather_stations: Path | None = None
    position: tuple[float, float] | None = None
    """Latitude and longitude of the one weather station that the files come from."""
    year: int | None = None
    issue_time: str | None = None
    run_delay_hours: int | None = None
    dry_run: bool = False


DEFAULTS = ImportOptions()


@dataclass(frozen=True)
class Setting:
    """What a file is read against."""

    network: Network
    clock: Clock
    options: ImportOptions
    run_delay_hours: int
    weather_stations: Network | None = None
