"""From entries to one row for each station and time: wind as components, repeats, minutes into hours."""

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.time import Clock
from pm25cli.domain.variables import VARIABLES, WEATHER
from pm25cli.sources.tables.units import SENTINELS, WIND_DIRECTION, possible


def with_wind_components(values: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """A direction is where the wind comes from, clockwise from north. A calm needs none."""
    values = dict(values)
    direction, speed = values.pop(WIND_DIRECTION, None), values.get("wind_speed")
    if direction is None or speed is None:
        return values
    bearing = np.deg2rad(np.where(possible(WIND_DIRECTION, direction), direction, np.nan), dtype=np.float64)
    speed = np.where(possible("wind_speed", speed), speed, np.nan)
    for name, share in (("wind_u", np.sin(bearing)), ("wind_v", np.cos(bearing))):
        component = np.where(speed == 0, 0, -speed * share.round(12) + 0).astype(np.float32)
        given = values.get(name, component)
        values[name] = np.where(np.isnan(given), component, given)
    return values


def without_repeats(table: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, int]:
    """One row for each key, with its last values, and how many other values those replace."""
    if not table.duplicated(keys).any():
        return table, 0
    groups = table.groupby(keys, sort=False)
    return groups.last().reset_index(), int((groups.max() > groups.min()).sum().sum())


def into_hours(table: pd.DataFrame, clock: Clock, beginning: bool) -> tuple[list[pd.DataFrame], bool]:
    """Tables with `time` (seconds) at the end of an hour, and whether any rows were joined for that.

    Hourly weather between the zone's whole hours keeps its stamps, so that it can be interpolated.
    """
    past = (table["time"].to_numpy() - clock.phase) % 3600
    # A logger that writes 01:00:03 means the hour that has just ended.
    late = np.where(past < 60, past, 0)
    table, past = table.assign(time=table["time"] - late), past - late
    if (past == past[0]).all():
        table = table.assign(time=table["time"] + 3600 * beginning)
        if past[0] == 0:
            return [table], False
        weather = [name for name in table.columns if name in WEATHER]
        air = table.drop(columns=weather).assign(time=table["time"] - past + 3600)
        return [air, table[["station", "time", *weather]]], False

    keys = [table["station"], table["time"] - past + 3600 * (beginning | (past > 0))]
    raw = table.drop(columns=["station", "time"])
    sound = raw.apply(lambda column: column.where(_is_sound(str(column.name), column.to_numpy())))
    groups = sound.groupby(keys, sort=False)
    joined = groups.mean()
    for name in (name for name in raw.columns if VARIABLES[name].summed):
        joined[name] = groups[name].sum(min_count=1)
    # An hour of nothing but sentinels keeps one, for the quality flags to show.
    return [joined.fillna(raw.groupby(keys, sort=False).last()).reset_index()], len(joined) < len(table)


def _is_sound(variable: str, values: FloatArray) -> np.ndarray:
    return possible(variable, values) & ~np.isin(values, SENTINELS[(SENTINELS < 0) | (SENTINELS >= 9999)])
