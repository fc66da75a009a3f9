"""Stored weather runs laid on the hourly grid, for the issue times that will use them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.domain.settings import LONGEST_HORIZON
from pm25cli.features.ahead import (
    WeatherSetting,
    no_weather,
    observed_weather,
    simulated_weather,
    skill,
    trusted,
)
from pm25cli.features.panel import OWN, REGION, Panel
from pm25cli.features.run_grid import runs_on_grid
from pm25cli.features.windows import Future, WeatherAhead, Windows
from pm25cli.store.runs import RunStore

FALLBACK_RUNS = 3
"""How many earlier runs may stand in for a station that the newest one lacks."""


@dataclass(frozen=True)
class Runs:
    """The `WeatherAhead` of stored runs. The last run is an empty one, for issues that have none."""

    issues: IntArray
    chosen: IntArray
    """The run that each of the sorted `issues` uses."""
    issue_times: pd.DatetimeIndex
    starts: IntArray
    values: FloatArray
    """(run, station, hour from the run's start, 4, variable)"""
    made: FloatArray
    """(run, station): the hour, with its fraction, at which the station's run was issued."""

    def __call__(self, windows: Windows) -> Future:
        place = np.minimum(np.searchsorted(self.issues, windows.issues), len(self.issues) - 1)
        run = np.where(self.issues[place] == windows.issues, self.chosen[place], -1)
        steps = windows.valid - self.starts[run, None]
        inside = (steps >= 0) & (steps < self.values.shape[2])
        values = self.values[run[:, None], windows.stations[:, None], np.where(inside, steps, 0)]
        values[~inside] = np.nan
        return trusted(values, skill(windows.valid - self.made[run, windows.stations, None]))


def weather_ahead(
    setting: WeatherSetting, store: RunStore, panel: Panel, issues: IntArray, horizon: int
) -> WeatherAhead:
    """What `--weather` means for these sorted issue hours."""
    if setting == "none" or not panel.weather_names:
        return no_weather
    if setting == "runs":
        return load_runs(store, panel, issues, horizon)
    return observed_weather if setting == "observed" else simulated_weather


def choose_runs(store: RunStore, as_of: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, IntArray]:
    """The runs that may matter, and the newest of them at each of the sorted times, or -1."""
    oldest = LONGEST_HORIZON * time.HOUR
    stored = store.issue_times(as_of[0] - oldest, as_of[-1])
    newest = np.searchsorted(time.seconds(stored), time.seconds(as_of), "right") - 1
    ages = time.seconds(as_of) - np.append(time.seconds(stored), 0)[newest]
    return stored, np.where(ages <= oldest.total_seconds(), newest, -1)


def load_runs(
    store: RunStore, panel: Panel, issues: IntArray, horizon: int, as_of: pd.Timestamp | None = None
) -> Runs:
    """For each of the sorted issue hours, the newest run at that hour, or at `as_of` if given."""
    clock, count, names = panel.clock, len(panel.network), panel.weather_names
    times = clock.times(issues) if as_of is None else pd.DatetimeIndex([as_of] * len(issues))
    stored, newest = choose_runs(store, times)
    used, first_use = np.unique(newest[newest >= 0], return_index=True)
    starts = np.append(issues[newest >= 0][first_use] + 1, 0)
    chosen = np.where(newest >= 0, np.searchsorted(used, newest), -1)
    length = horizon + int(np.max(issues + 1 - starts[chosen], where=chosen >= 0, initial=0))
    values = np.full((len(used) + 1, count, length, 4, len(names)), np.nan, np.float32)
    made = np.zeros(values.shape[:2])
    wanted = np.array([not station.retired for station in panel.network])
    for back in range(FALLBACK_RUNS + 1):
        lacking = np.flatnonzero((used >= back) & (wanted & (made[:-1] == 0)).any(1))
        if not len(lacking):
            break
        issued = stored[used[lacking] - back]
        hours = (time.seconds(issued) - clock.phase) / 3600
        # Of sources that share an issue time, the last to arrive is tried first.
        for source, table in reversed(list(store.read(issued).groupby("source", sort=False))):
            grid, given = runs_on_grid(table, panel.network, clock, names, issued, starts[lacking], length)
            shifts = panel.shifts.get(str(source), {})
            for name in shifts.keys() & names:
                for part, hour in zip(grid[..., names.index(name)], hours, strict=True):
                    part[:] = shifts[name].corrected(part, np.array([int(hour)]))
            place, station = np.nonzero(given & (made[lacking] == 0))
            run = lacking[place]
            values[run, station, :, OWN], made[run, station] = grid[place, station], hours[place]
    panel.regions.add_means(values[:-1].swapaxes(0, 1).swapaxes(2, 3), including_itself=True)
    absent = made == 0
    values[absent, :, OWN] = values[absent, :, REGION]
    made = np.where(absent, made.max(1, keepdims=True), made)
    return Runs(issues, chosen, stored[used], starts, values, made)
