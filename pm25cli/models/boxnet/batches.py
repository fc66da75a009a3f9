"""Training batches: many windows of the first day, where skill lies, and a few of the whole horizon."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pm25cli.domain.arrays import filled
from pm25cli.features.examples import WEATHER_SHARES, Examples
from pm25cli.models.boxnet.recipe import Recipe
from pm25cli.models.predictors import YEAR_WAVES, predictors
from pm25cli.models.scales import Scales

UNKNOWN_STATION_SHARE = 0.1
YEAR_NOISE = 1.0
"""Blurs the date, which with the weather would let the network recognise the days that it trains on."""
FAR_WEATHER_SHARES = (0.35, 0.6, 0.05)
"""Days ahead, what is hard to learn is how much of a weather run to believe."""


@dataclass(frozen=True)
class Group:
    horizon: int
    windows: int
    share: float
    weather: tuple[float, float, float] = WEATHER_SHARES


def groups(horizon: int) -> list[Group]:
    if horizon <= 24:
        return [Group(horizon, 128, 1)]
    return [Group(24, 72, 0.5), Group(horizon, min(72, 3400 // horizon), 0.5, FAR_WEATHER_SHARES)]


def draw_batches(
    examples: Examples, scales: Scales, recipe: Recipe, horizon: int, count: int, seed: list[int]
) -> list[Any]:
    """`count` of (inputs, (target, weight)), each a tuple over the groups. Drawing many at once is faster."""
    random, typical = np.random.default_rng(seed), np.nanmean(scales.levels[:, 0])
    inputs, targets = [], []
    for group in groups(horizon):
        windows = examples.draw(random, count * group.windows, group.horizon, group.weather)
        hourly, context, start, station, level = predictors(windows, scales)
        hourly[..., YEAR_WAVES] += YEAR_NOISE * scales.seasonal * random.normal(size=(len(windows), 1, 2))
        station *= random.random(len(windows)) > UNKNOWN_STATION_SHARE
        target = windows.target() / level[:, None]
        by_lead = 1 + recipe.first_hour_weight * np.exp(-np.arange(group.horizon) / 2)
        # Weighting by level makes the loss the deviance in µg/m³, as scores are.
        weight = (
            ~np.isnan(target)
            * by_lead
            * level[:, None]
            / typical
            * group.share
            / (group.windows * by_lead.sum())
        )
        inputs.append(zip(*(np.split(v, count) for v in (hourly, context, start, station)), strict=True))
        targets.append(
            zip(*(np.split(v, count) for v in (filled(target), weight.astype(np.float32))), strict=True)
        )
    return list(zip(zip(*inputs, strict=True), zip(*targets, strict=True), strict=True))
