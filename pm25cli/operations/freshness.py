"""How old the readings and the weather run are now: what `run` and `status` both judge a service by."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.arrays import FloatArray
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import OWN, load_panel
from pm25cli.features.runs import choose_runs
from pm25cli.models.shelf import ModelShelf
from pm25cli.store.workspace import Workspace

WEEK = 168


@dataclass(frozen=True)
class Freshness:
    workspace: Workspace
    now: pd.Timestamp
    stations: list[str]
    """Those that are not retired."""
    pm25: FloatArray
    """(station, hours before the clock's hour) for a week; NaN where there is no usable reading."""
    run: pd.Timestamp | None

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        now, features = time.now().tz_convert(workspace.clock.zone), FeatureStore(workspace)
        hour, active = workspace.clock.hour_before(now), [not s.retired for s in features.network]
        panel = load_panel(features, range(hour + 1 - WEEK, hour + 1), ["pm25"], (), sealed=True)
        stored, newest = choose_runs(workspace.runs, pd.DatetimeIndex([now]))
        run = stored[newest[0]].tz_convert(now.tz) if newest[0] >= 0 else None
        return cls(workspace, now, features.network.active().ids, panel.first_seen[active, ::-1, OWN], run)

    @property
    def issue_time(self) -> pd.Timestamp:
        return self.workspace.clock.time(self.workspace.clock.hour_before(self.now))

    @property
    def ages(self) -> FloatArray:
        """Hours since each station's newest reading; infinite if it has had none this week."""
        gaps = np.isnan(self.pm25)
        return np.where(gaps.all(1), np.inf, gaps.argmin(1))

    @property
    def silent(self) -> list[str]:
        limit = self.workspace.settings.operations.stale_readings_hours
        return [station for station, age in zip(self.stations, self.ages, strict=True) if age >= limit]

    @property
    def has_recent_readings(self) -> bool:
        """Whether a forecast made from the newest reading would still be current."""
        return bool((self.ages < self.workspace.settings.operations.expires_after_hours).any())

    def digest(self) -> str:
        """Changes with the hour, the weather run and the last day's readings."""
        readings = np.nan_to_num(self.pm25[:, :24], nan=-1).tobytes()
        return hashlib.sha256(f"{self.issue_time} {self.run}".encode() + readings).hexdigest()[:16]

    def problems(self) -> list[str]:
        """A few dead stations are none: every network has them, and they would hide a real outage."""
        settings, found = self.workspace.settings.operations, []
        if 2 * len(self.silent) > len(self.stations):
            found.append(
                f"The readings are stale: {len(self.silent)} of {len(self.stations)} stations have none in "
                f"the last {settings.stale_readings_hours} hours. Try `pm25 fetch stations`."
            )
        stale = self.run is None or self.now - self.run >= settings.stale_weather_hours * time.HOUR
        if stale and self._wants_weather():
            found.append(
                f"There is no weather run from the last {settings.stale_weather_hours} hours. "
                "Try `pm25 fetch weather`."
            )
        return found

    def _wants_weather(self) -> bool:
        shelf = ModelShelf(self.workspace)
        if "weather" in self.workspace.settings.operations.fetch:
            return True
        return bool((current := shelf.current()) and shelf.card(current).weather)
