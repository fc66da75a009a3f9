"""The numbers that `boxnet` and `gbm` learn from, made from windows. None is ever NaN.

Each is scaled to a spread of about one, and is zero when nothing is unusual or nothing is known. A saved
model is always given the `Scales.edition` of them that it was trained on.
"""

from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled
from pm25cli.features.windows import LATEST_WITHIN_HOURS, Windows
from pm25cli.models.predictors.air import HISTORY, neighbours, recent_air, rhythm
from pm25cli.models.predictors.calendar import DAY, calendar, fade
from pm25cli.models.predictors.weather import hourly_weather, recent_anomalies
from pm25cli.models.scales import Scales

YEAR_WAVES = slice(-2, None)
"""The hourly predictors that give the time of year."""
NO_WEATHER = -1
"""The context predictor that is 1 when no hour ahead has weather."""


class Predictors(NamedTuple):
    hourly: FloatArray
    """(window, lead, predictor): the weather and the calendar, from the issue hour itself to the horizon."""
    context: FloatArray
    """(window, predictor): the air up to the issue time."""
    start: FloatArray
    """(window,): PM2.5 at the issue time, as a multiple of `level`."""
    station: IntArray
    """(window,): the place among the trained stations, counted from 1; 0 for any other."""
    level: FloatArray
    """(window,): the station's usual PM2.5 these days."""


def predictors(windows: Windows, scales: Scales) -> Predictors:
    levels, latest, history = scales.current_levels(windows), windows.latest, windows.air(np.arange(HISTORY))
    level, faith = levels[:, 0], np.exp(-latest.age / DAY) * (latest.age < LATEST_WITHIN_HOURS)
    start = (faith * filled(latest.pm25 / level) + 1 - faith).astype(np.float32)
    hourly, wind = hourly_weather(windows, scales)
    around, slope = neighbours(windows, level, start, wind[:, 0])
    hourly.append(np.tanh(wind @ slope[..., None]) * fade(windows, 8))
    context = [*recent_air(history, levels, start), *around, faith, latest.from_neighbours]
    if scales.edition > 1:
        course, episode = rhythm(windows, history, level)
        hourly += course
        context += [episode, *recent_anomalies(windows, scales), (windows.future.trust == 0).all(1)]
    return Predictors(
        _bounded(np.concatenate([*hourly, *calendar(windows, scales)], -1, dtype=np.float32)),
        _bounded(np.column_stack(context)),
        start,
        (scales.tables(windows.panel).rows[windows.stations] + 1).astype(np.int32),
        level,
    )


def _bounded(values: FloatArray) -> FloatArray:
    """An outlier stops at the edge of what training can have seen."""
    values = values.astype(np.float32, copy=False)
    np.copyto(values, 0, where=np.isnan(values))
    return values.clip(-6, 6, out=values)
