"""Training batches: many windows of the first day, where skill lies, and a few of the whole horizon."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pm25cli.domain.arrays import filled
from pm25cli.features.examples import Examples
from pm25cli.models.predictors import YEAR_WAVES, predictors
from pm25cli.models.scales import Scales

UNKNOWN_STATION_SHARE = 0.1
FIRST_HOUR_WEIGHT = 10
"""Errors in the first hours are small, and without a weight would hardly be fitted."""
YEAR_NOISE = 0.3
"""Blurs the date, which with the weather would let the network recognise the days that it trains on."""


@dataclass(frozen=True)
class Group:
    horizon: int
    windows: int
    share: float


def groups(horizon: int) -> list[Group]:
    if horizon <= 24:
        return [Group(horizon, 128, 1)]
    return [Group(24, 72, 0.5), Group(horizon, min(72, 3400 // horizon), 0.5)]


def draw_batches(examples: Examples, scales: Scales, horizon: int, count: int, seed: list[int]) -> list[Any]:
    """`count` of (inputs, (target, weight)), each a tuple over the groups. Drawing many at once is faster."""
    random, typical = np.random.default_rng(seed), np.nanmean(scales.levels[:, 0])
    inputs, targets = [], []
    for group in groups(horizon):
        windows = examples.draw(random, count * group.windows, group.horizon)
        hourly, context, start, station, level = predictors(windows, scales)
        hourly[..., YEAR_WAVES] += YEAR_NOISE * scales.seasonal * random.normal(size=(len(windows), 1, 2))
        station *= random.random(len(windows)) > UNKNOWN_STATION_SHARE
        target, by_lead = (
            windows.target() / level[:, None],
            1 + FIRST_HOUR_WEIGHT * np.exp(-np.arange(group.horizon) / 2),
        )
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
