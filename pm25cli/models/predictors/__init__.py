"""The numbers that `boxnet` and `gbm` learn from, made from windows. None is ever NaN.

Each is scaled to a spread of about one, and is zero when nothing is unusual or nothing is known. A saved
model is always given the `Scales.edition` of them that it was trained on.
"""

from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled
from pm25cli.features.windows import LATEST_WITHIN_HOURS, Windows
from pm25cli.models.predictors.air import HISTORY, mixing, recent_air, rhythm
from pm25cli.models.predictors.calendar import DAY, calendar, fade
from pm25cli.models.predictors.dust import DECAY_HOURS, dust_share
from pm25cli.models.predictors.level import current_levels
from pm25cli.models.predictors.outskirts import outskirts
from pm25cli.models.predictors.region import LAGS, neighbours, pattern
from pm25cli.models.predictors.surroundings import surroundings
from pm25cli.models.predictors.weather import hourly_weather, recent_anomalies, unrest
from pm25cli.models.scales import Scales

YEAR_WAVES = slice(-2, None)
"""The hourly predictors that give the time of year."""


class Predictors(NamedTuple):
    hourly: FloatArray
    """(window, lead, predictor): the weather and the calendar, from the issue hour itself to the horizon."""
    context: FloatArray
    """(window, predictor): the air up to the issue time, beginning with any surroundings."""
    start: FloatArray
    """(window,): PM2.5 at the issue time, less its dust, as a multiple of `level`."""
    station: IntArray
    """(window,): the place among the trained stations, counted from 1; 0 for any other."""
    level: FloatArray
    """(window,): the station's usual PM2.5 these days."""
    dust: FloatArray
    """(window, lead): what is left of the dust, as a multiple of `level`. A model forecasts the rest."""
    weather_count: int
    """How many of the hourly predictors, from the first on, are the weather's."""

    def blind(self) -> Predictors:
        """Without the weather ahead. That of the issue hour joins the context."""
        now, hourly = self.hourly[:, 0, : self.weather_count], self.hourly[..., self.weather_count :]
        return self._replace(hourly=hourly, context=np.hstack([self.context, now]), weather_count=0)

    def inputs(self, rows: slice | IntArray = slice(None)) -> list[np.ndarray]:
        return [values[rows] for values in (self.hourly, self.context, self.start, self.station)]


def predictors(windows: Windows, scales: Scales, misjudged: FloatArray | float = 1) -> Predictors:
    """Training may multiply each window's level by `misjudged`."""
    latest, history = windows.latest, windows.air(np.arange(HISTORY))
    levels = current_levels(windows, scales, history) * misjudged
    level, faith = levels[:, 0], np.exp(-latest.age / DAY) * (latest.age < LATEST_WITHIN_HOURS)
    start = (faith * filled(latest.pm25 / level) + 1 - faith).astype(np.float32)
    (weather, wind), nearby = hourly_weather(windows, scales), windows.neighbour_air(LAGS)
    around, slope = neighbours(windows, nearby, level, start, wind[:, 0])
    hourly = [*weather, np.tanh(wind @ slope[..., None]) * fade(windows, 8)]
    context = [*recent_air(history, levels, start), *around, faith, latest.from_neighbours]
    dust, pollutants = np.zeros_like(start), windows.panel.pollutants
    if scales.edition > 1:
        course, episode = rhythm(windows, history, level)
        hourly += course
        context += [episode, *recent_anomalies(windows, scales), windows.without_weather]
    if scales.edition > 2:
        context += [*pattern(windows, scales, history, nearby, level), *mixing(history, pollutants)]
        context += unrest(windows, scales)
        dust = start * dust_share(history, levels, pollutants)
    if scales.airshed_positions.size:
        context += outskirts(windows, scales, history, levels)
    if scales.town_positions.size:
        context.insert(0, surroundings(windows, scales).reshape(len(windows), -1))
    return Predictors(
        _bounded(np.concatenate([*hourly, *calendar(windows, scales)], -1, dtype=np.float32)),
        _bounded(np.column_stack(context)),
        start - dust,
        (scales.tables(windows.panel).rows[windows.stations] + 1).astype(np.int32),
        level,
        dust[:, None] * fade(windows, DECAY_HOURS)[1:, 0],
        sum(values.shape[-1] for values in weather),
    )


def _bounded(values: FloatArray) -> FloatArray:
    """An outlier stops at the edge of what training can have seen."""
    values = values.astype(np.float32, copy=False)
    np.copyto(values, 0, where=np.isnan(values))
    return values.clip(-6, 6, out=values)
