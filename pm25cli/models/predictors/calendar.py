"""Predictors from the clock and the calendar."""

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.features.derived import sun_height
from pm25cli.features.normals import year_share
from pm25cli.features.windows import Windows
from pm25cli.models.scales import Scales

DAY = 24


def fade(windows: Windows, *hours: float) -> FloatArray:
    """(lead from 0, time scale): what is left of something known at the issue time."""
    return np.exp(-np.arange(windows.horizon + 1)[:, None] / hours).astype(np.float32)


def onset(horizon: int, hours: float, delay: int = 0) -> FloatArray:
    """By lead from 1: a share that grows from 0 towards 1 on this time scale, once `delay` has passed."""
    return 1 - np.exp(-np.maximum(np.arange(1, horizon + 1) - delay, 0) / hours)


def calendar(windows: Windows, scales: Scales) -> list[FloatArray]:
    hours = windows.issues[:, None] + np.arange(windows.horizon + 1)
    # The calendar is worked out once for each hour that occurs, and then looked up.
    distinct, places = np.unique(hours, return_inverse=True)
    starts = windows.panel.clock.local_starts(distinct)
    day, year, days = starts % DAY * np.pi / 12, 2 * np.pi * year_share(distinct), starts // DAY
    columns = [wave(turns * day) for turns in (1, 2) for wave in (np.sin, np.cos)]
    columns += [((days + 3) % 7 >= 5) | np.isin(days, scales.days_off)]
    night, since_dusk = divmod(starts - 18, DAY)
    for nights in (scales.great_fireworks, scales.lesser_fireworks):
        festive = np.isin(night, nights)
        columns += [6 * festive * np.exp(-0.5 * ((since_dusk - peak) / 1.5) ** 2) for peak in (3, 6.5)]
    columns += [wave(year) * scales.seasonal for wave in (np.sin, np.cos)]
    return [
        2 * sun_height(hours, windows.panel.regions.positions[windows.stations])[..., None],
        np.broadcast_to(fade(windows, 2, 8, 48), (*hours.shape, 3)),
        np.stack(columns, -1, dtype=np.float32).take(np.asarray(places), 0),
    ]
