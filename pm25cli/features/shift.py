"""The shift between a forecast source and the weather that models train on, measured where both exist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, fill_column, filled
from pm25cli.domain.batch import LIVE_WEATHER
from pm25cli.domain.settings import LONGEST_HORIZON
from pm25cli.domain.variables import SIGNED, VARIABLES, WEATHER
from pm25cli.features.hourly import BRIDGE, Columns
from pm25cli.features.months import FeatureStore
from pm25cli.features.run_grid import with_first_days

OVERLAP_DAYS = 30
PRIOR_HOURS = 12
"""Hours of assumed agreement, which keep a short overlap from being believed in full."""
COMPONENTS = ("wind_u", "wind_v")
"""Both take the slope of the reference's wind on the source's. Moving their means does harm."""
BY_RATIO = (*COMPONENTS, "wind_speed", "boundary_layer_height", "radiation", "sunshine")
UNCORRECTED = ("precipitation",)


@dataclass(frozen=True)
class Shift:
    """One variable's correction for each station and UTC day, from the `OVERLAP_DAYS` before that day."""

    name: str
    first_day: int
    amounts: FloatArray

    def corrected(self, live: FloatArray, as_of: IntArray) -> FloatArray:
        """(station, hour) values, each hour corrected by what was known at its `as_of`."""
        amount = self.amounts[:, np.clip(as_of // 24 - self.first_day, 0, self.amounts.shape[1] - 1)]
        moved, variable = live + (amount * live if self.name in BY_RATIO else amount), VARIABLES[self.name]
        return np.clip(moved, variable.lowest if self.name in SIGNED else 0, variable.highest)


def forecast_sources(features: FeatureStore, hours: range) -> set[str]:
    """Those whose runs or past days may reach these hours."""
    workspace, months = features.workspace, features.months_in(hours)
    first, last = map(workspace.clock.time, (hours.start - LONGEST_HORIZON, hours[-1]))
    bridged = any(name.startswith(BRIDGE) for month in months for name in features.columns(month))
    return workspace.runs.sources(first, last) | ({LIVE_WEATHER} if bridged else set())


def reconcile(
    features: FeatureStore, columns: Columns, hours: range, sources: set[str], names: Sequence[str]
) -> dict[str, dict[str, Shift]]:
    """Measure each source's shifts, and fill the columns' gaps in place from the live source's past days.

    Where a source has no past days, it is judged by the first day of its runs.
    """
    shifts = {}
    for source in sorted(sources, key=lambda source: source != LIVE_WEATHER):
        held = [name for name in WEATHER if source == LIVE_WEATHER and BRIDGE + name in columns]
        past = {name: columns.pop(BRIDGE + name) for name in held}
        comparable = [name for name in names if name in columns and name not in UNCORRECTED]
        live = with_first_days(features, source, past, comparable, hours) if comparable else past
        shifts[source] = _measure(columns, live, hours)
        for name, values in past.items():
            shift = shifts[source].get(name)
            fill_column(columns, name, shift.corrected(values, np.array(hours)) if shift else values)
    return shifts


def _measure(reference: Columns, live: Columns, hours: range) -> dict[str, Shift]:
    """For the variables that both have, each shaped (station, hour)."""
    days = np.array(hours) // 24
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    earliest = np.maximum(np.arange(len(starts)) - OVERLAP_DAYS, 0)

    def lately(values: FloatArray) -> FloatArray:
        daily = np.add.reduceat(filled(values), starts, axis=1, dtype=np.float64)
        before = daily.cumsum(1) - daily
        return before - before[:, earliest]

    shifts, shared = {}, live.keys() & reference.keys() - set(UNCORRECTED)
    winds = [name for name in COMPONENTS if name in shared]
    for name in shared:
        wanted, given = reference[name], live[name]
        if name in winds:
            wanted, given = (np.sum([side[n] * live[n] for n in winds], 0) for side in (reference, live))
        given = np.where(np.isnan(wanted), np.nan, given)
        count, amounts = lately(np.isfinite(given).astype(np.float32)), lately(wanted - given)
        if name in BY_RATIO:
            amounts = np.clip(amounts / np.maximum(lately(given), 1e-6), -0.7, 2) * count
        # Pressures differ by the height that they are given for, which one hour shows.
        amounts /= count + (1e-6 if name == "pressure" else PRIOR_HOURS)
        shifts[name] = Shift(name, int(days[0]), amounts.astype(np.float32))
    return shifts
