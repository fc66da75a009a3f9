"""Training batches: many windows of the first day, where skill lies, and a few of the whole horizon."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pm25cli.domain.arrays import IntArray, filled
from pm25cli.features.examples import WEATHER_SHARES, Examples
from pm25cli.models.boxnet.recipe import Recipe
from pm25cli.models.predictors import YEAR_WAVES, predictors
from pm25cli.models.predictors.level import misjudgements
from pm25cli.models.scales import Scales

UNKNOWN_STATION_SHARE = 0.1
YEAR_NOISE = 1.0
"""Blurs the date, which with the weather would let the network recognise the days that it trains on."""
FAR_WEATHER_SHARES = (0.35, 0.6, 0.05)
"""Days ahead, what is hard to learn is how much of a weather run to believe."""
NO_WEATHER_SHARES = (0, 0, 1)


@dataclass(frozen=True)
class Group:
    horizon: int
    windows: int
    """That one member sees in a step."""
    share: float
    weather: tuple[float, float, float] = WEATHER_SHARES


def groups(horizon: int, blind: bool) -> list[Group]:
    sighted = [Group(horizon, 128, 1)]
    if horizon > 24:
        sighted = [Group(24, 72, 0.5), Group(horizon, min(72, 3400 // horizon), 0.5, FAR_WEATHER_SHARES)]
    if blind:
        return [replace(group, windows=group.windows // 4, weather=NO_WEATHER_SHARES) for group in sighted]
    return sighted


def draw_batches(
    examples: Examples, scales: Scales, recipe: Recipe, horizon: int, count: int, seed: list[int]
) -> tuple[Any, Any]:
    """Each group's inputs, and its (target, weight, dust). All are (batch, the lanes' windows, ...).

    Drawing `count` batches at once is faster. Lanes each pick from the same draw, which saves more.
    """
    random, typical = np.random.default_rng(seed), np.nanmean(scales.levels[:, 0])
    inputs: list[Any] = []
    targets: list[Any] = []
    for group in groups(horizon, recipe.blind):
        used = count * group.windows
        windows = examples.draw(random, used * (2 if recipe.blind else 1), group.horizon, group.weather)
        given = predictors(windows, scales, misjudgements(random, len(windows), scales))
        given.hourly[..., YEAR_WAVES] += (
            YEAR_NOISE * scales.seasonal * random.normal(size=(len(windows), 1, 2))
        )
        given.station[random.random(len(windows)) < UNKNOWN_STATION_SHARE] = 0
        level = given.level[:, None]
        target = windows.target() / level
        by_lead = 1 + recipe.first_hour_weight * np.exp(-np.arange(group.horizon) / 2)
        # Weighting by level makes the loss the deviance in µg/m³, as scores are.
        weight = ~np.isnan(target) * by_lead * level / typical * group.share / (group.windows * by_lead.sum())
        wanted = (filled(target), weight.astype(np.float32), given.dust)
        rows: slice | IntArray = slice(None)
        if recipe.blind:
            picks = [random.permutation(len(windows))[:used].reshape(count, -1) for _ in range(recipe.lanes)]
            given, rows = given.blind(), np.hstack(picks).ravel()
        for kept, arrays in ((inputs, given.inputs()), (targets, wanted)):
            kept.append(tuple(values[rows].reshape(count, -1, *values.shape[1:]) for values in arrays))
    return tuple(inputs), tuple(targets)
