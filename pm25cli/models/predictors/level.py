"""The level: a station's usual concentrations, which a model's inputs and its forecast are multiples of."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, filled, quotient
from pm25cli.features.regions import OWN
from pm25cli.features.windows import Windows
from pm25cli.models.scales import Scales

DRIFT_PRIOR_HOURS = 1000
"""Hours of assumed normality, so that one dirty month is not taken for a changed city."""
RECENT_PRIOR_HOURS = 48
LARGEST_RECENT_FACTOR = 3
LEVEL_NOISE = 0.3
"""The spread of the logarithm of a misjudged level."""


def current_levels(windows: Windows, scales: Scales, history: FloatArray) -> FloatArray:
    """(window, pollutant): the training means, moved as far as PM2.5 has moved over the past year.

    So a model follows a city that grows cleaner, and suits a station that it never saw. They then move
    `scales.recency` of the way to the mean of last month and the fortnight of `history`.
    """
    tables = scales.tables(windows.panel)
    levels = filled(tables.levels[windows.stations], 1)
    totals, counts, months = windows.past_months()
    usual = tables.monthly[windows.stations[:, None], months]
    prior = DRIFT_PRIOR_HOURS * levels[:, 0]
    levels = levels * quotient(totals.sum(1) + prior, (counts * usual).sum(1) + prior)[:, None]
    if not scales.recency:
        return levels
    fortnight = history[:, :, OWN, 0]
    total, count = totals[:, 0] + filled(fortnight).sum(1), counts[:, 0] + (~np.isnan(fortnight)).sum(1)
    recent = (total / levels[:, 0] + RECENT_PRIOR_HOURS) / (count + RECENT_PRIOR_HOURS)
    factor = recent.clip(1 / LARGEST_RECENT_FACTOR, LARGEST_RECENT_FACTOR) ** scales.recency
    return levels * factor[:, None].astype(np.float32)


def misjudgements(random: np.random.Generator, count: int, scales: Scales) -> FloatArray | float:
    """(window, 1): factors for levels in training, as if each window came from a cleaner or dirtier season.

    A model then takes its scale from the recent air, not from the months that it happened to see. A year
    of weather, enough for normals, explains the seasons, and noise would only hide that.
    """
    if scales.weather_normals.size:
        return 1
    return random.lognormal(0, LEVEL_NOISE, (count, 1)).astype(np.float32)
