"""Quantiles around any model's mean, learned from its errors on data that it did not fit.

Errors are taken as log ratios, which are alike in clean and dirty seasons. Each quantile starts from a
deliberately wide guess, and a linear quantile regression moves it as far as the evidence allows: by lead,
by the level forecast, by the trust that the weather deserved and, given a whole year, by season. With
less, the recent swing of the readings stands in for the season.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.features.normals import year_share

HOURLY_LEVELS = (0.1, 0.5, 0.9)
DAILY_LEVELS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
LEAD_KNOTS = np.log([1, 2, 4, 9, 24, 60, 120, 192, 384])
LEAST_DAYS = 14
"""With fewer days of errors, the wide guess stands and forecasts are marked as not calibrated."""
PRIOR_DAYS = 0.5
"""How firmly the regression is held to the guess, in days of evidence."""
STRANGE_SEASON_PRIOR_DAYS = 20
"""The same, for the errors of a trial in a season that it had not learned."""
FIRM_GUESS_WIDTHS = {HOURLY_LEVELS: 0.85, DAILY_LEVELS: 0.75}
"""A guess that is held so firmly must be nearer the truth, and a day's mean errs less than its hours."""
SWING_POWER = 0.7
UNSEEN_SEASON_WIDENING = 0.05
SILENCE_WIDENING = 0.15
MOST_CASES = 40_000
SCORES = np.linspace(-5, 5, 401)
CHANCES = np.array([NormalDist().cdf(-score) for score in SCORES])


class Cases(NamedTuple):
    """What a quantile depends on. The arrays broadcast together."""

    pm25: FloatArray
    lead: FloatArray
    """Hours since the newest reading, which is the lead when readings are fresh."""
    trust: FloatArray
    hour: IntArray
    share: FloatArray
    """The part of the value that is forecast rather than measured: 1 but for today's mean."""
    stations: FloatArray
    """How many stations the value averages."""
    swing: FloatArray
    """See `recent_swing`."""

    def flat(self) -> Cases:
        return Cases(*(values.ravel() for values in np.broadcast_arrays(*self)))

    def rows(self, rows: Any) -> Cases:
        return Cases(*(values[rows] for values in self))


@dataclass(frozen=True)
class Calibration:
    levels: list[float]
    offset: float
    """Added before taking logarithms, in µg/m³."""
    centre: float
    bounds: list[float]
    """The forecast levels and the longest lead that the errors covered; the regression stays inside them."""
    seasons: list[bool]
    """Which twelfths of the year the errors covered."""
    weights: list[list[float]]
    """(term, level); empty when there was too little to calibrate on."""
    swing_power: float = 0
    unseen_widening: float = 0.2
    """These two defaults are for saved models that state neither, and keep their quantiles as they were."""
    guess_width: float = 1

    @property
    def calibrated(self) -> bool:
        return bool(self.weights)

    @classmethod
    def wide(cls, levels: tuple[float, ...], mean: float) -> Calibration:
        offset = max(0.1 * mean, 0.01)
        return cls(list(levels), offset, 0, [0, 0, 0], [True] * 12, [], SWING_POWER, UNSEEN_SEASON_WIDENING)

    @classmethod
    def fit(
        cls, levels: tuple[float, ...], mean: float, cases: Cases, measured: FloatArray, learns: bool = True
    ) -> Calibration:
        """From flat cases and what was then measured. `mean` is the training period's PM2.5.

        A trial that is validated on part of a year is mostly meeting a season that it never saw. The final
        model has seen it, so the trial's bias must not move its quantiles. Nor, if the model `learns` how
        far to follow the readings, must the trial's habit of following them too far or too little.
        """
        wide = cls.wide(levels, mean)
        known = np.flatnonzero(~np.isnan(measured + cases.pm25))
        hours = cases.hour[known]
        days = int(np.ptp(hours)) // 24 + 1 if len(known) else 0
        if days < LEAST_DAYS or len(known) < 50:
            return wide
        # Early leads are few and differ most from each other, so more of them are kept.
        chance = 1 / np.sqrt(cases.lead[known])
        known = known[np.random.default_rng(0).random(len(known)) < chance * MOST_CASES / chance.sum()]
        cases, measured = cases.rows(known), measured[known]
        seasons = (np.bincount(_twelfth(hours), minlength=12) > 0).tolist()
        blank, prior_days = replace(wide, seasons=seasons), PRIOR_DAYS
        if all(seasons):
            blank = replace(blank, swing_power=0)
        else:
            cases = _unbiased(cases, measured)
            if learns:
                cases, prior_days = _unbiased(_rescaled(cases, measured), measured), STRANGE_SEASON_PRIOR_DAYS
                blank = replace(blank, guess_width=FIRM_GUESS_WIDTHS[levels])
        logs = np.log(cases.pm25 + wide.offset)
        low, high = np.quantile(logs - logs.mean(), [0.005, 0.995])
        bounds = [float(low), float(high), float(cases.lead.max())]
        blank = replace(blank, centre=float(logs.mean()), bounds=bounds)
        errors = (np.log(measured + wide.offset) - logs) / blank._spread(cases)
        weights = _quantile_regression(blank._terms(cases), errors, blank.levels, prior_days / days)
        return replace(blank, weights=weights.tolist())

    def quantiles(self, cases: Cases, silence: FloatArray | float = 0) -> FloatArray:
        """Shaped (..., level), never crossing or negative. `silence` is 0 to 1: how stale readings are."""
        shape, flat = np.broadcast_shapes(*(values.shape for values in cases)), cases.flat()
        scores = np.tile(np.array([_score(level) for level in self.levels], np.float32), (len(flat.pm25), 1))
        for start in range(0, len(scores) if self.weights else 0, 20_000):
            rows = slice(start, start + 20_000)
            scores[rows] += self._terms(flat.rows(rows)) @ np.array(self.weights, np.float32)
        scores.sort(axis=1)
        widening = self.unseen_widening * ~np.array(self.seasons)[_twelfth(flat.hour)]
        widening = widening + SILENCE_WIDENING * np.broadcast_to(silence, shape).ravel()
        scores += (scores - scores[:, len(self.levels) // 2, None]) * widening[:, None]
        ratios = np.exp(scores * self._spread(flat)[:, None])
        return np.maximum((flat.pm25[:, None] + self.offset) * ratios - self.offset, 0).reshape(*shape, -1)

    def _spread(self, cases: Cases) -> FloatArray:
        """The guess at the log ratio's standard deviation."""
        by_lead = self.guess_width * (0.9 - 0.65 * np.exp(-(cases.lead - 1) / 12))
        return (by_lead * np.maximum(cases.share, 0.02) * cases.swing**self.swing_power).astype(np.float32)

    def _terms(self, cases: Cases) -> FloatArray:
        low, high, longest = self.bounds
        level = np.clip(np.log(np.nan_to_num(cases.pm25) + self.offset) - self.centre, low, high)
        lead = np.log(np.clip(cases.lead, 1, longest))
        knots = LEAD_KNOTS[: max(2, LEAD_KNOTS.searchsorted(np.log(longest) - 0.2) + 1)]
        by_lead = [np.interp(lead, knots, unit) for unit in np.eye(len(knots))]
        doubt, blind = np.sqrt(1 - np.minimum(cases.trust, 1) ** 2), cases.trust == 0
        far = 1 - np.exp(-np.exp(lead) / 24)
        year = (2 * np.pi * year_share(cases.hour)).astype(np.float32)
        season = [wave(year) * all(self.seasons) for wave in (np.sin, np.cos)]
        common = [np.ones_like(level), level, level**2, doubt, doubt * level, blind, blind * level, *season]
        common += [1 - cases.share, 1 - 1 / cases.stations]
        terms = [*common, *(far * term for term in common), *by_lead, *(term * level for term in by_lead)]
        return np.array([*terms, *(term * doubt for term in by_lead)], np.float32).T


def chance_above(
    quantiles: FloatArray, levels: list[float], offset: float, threshold: FloatArray | float
) -> FloatArray:
    """From (case, level) quantiles, joined and extended as a log-normal distribution would be."""
    logs, scores = np.log(quantiles + offset), np.array([NormalDist().inv_cdf(level) for level in levels])
    wanted = np.log(np.broadcast_to(threshold, len(logs)) + offset)
    upper, rows = np.clip((logs <= wanted[:, None]).sum(1), 1, len(levels) - 1), np.arange(len(logs))
    below, above = logs[rows, upper - 1], logs[rows, upper]
    score = (
        scores[upper - 1] + (wanted - below) / np.maximum(above - below, 1e-3) * np.diff(scores)[upper - 1]
    )
    return np.interp(score, SCORES, CHANCES)


def _groups(cases: Cases) -> IntArray:
    """By lead and by kind of weather."""
    leads = LEAD_KNOTS.searchsorted(np.log(cases.lead))
    return np.asarray(3 * leads + np.ceil(cases.trust).astype(int) + (cases.trust == 1))


def _ratios(group: IntArray, above: FloatArray, below: FloatArray) -> FloatArray:
    """For each case, the ratio of its group's sums."""
    return ((np.bincount(group, above) + 1) / (np.bincount(group, below) + 1))[group]


def _unbiased(cases: Cases, measured: FloatArray) -> Cases:
    return cases._replace(pm25=cases.pm25 * _ratios(_groups(cases), measured, cases.pm25))


def _rescaled(cases: Cases, measured: FloatArray) -> Cases:
    """The forecasts drawn towards their group's mean, or from it, as the slope of the measurements asks."""
    group = _groups(cases)
    mean = _ratios(group, cases.pm25, np.ones(len(group)))
    logs = np.log(cases.pm25 / mean + 0.05)
    logs -= np.bincount(group, logs)[group] / np.bincount(group)[group]
    slope = _ratios(group, logs * measured, logs * cases.pm25).clip(0.2, 2)
    return cases._replace(pm25=mean * (cases.pm25 / mean) ** slope)


def _score(level: float) -> float:
    """The wide guess, in spreads. A skewed distribution's median lies below its mean."""
    return NormalDist().inv_cdf(level) - 0.25


def _twelfth(hours: IntArray) -> IntArray:
    return (12 * year_share(hours)).astype(np.int64)


def _quantile_regression(
    terms: FloatArray, errors: FloatArray, levels: list[float], penalty: float
) -> FloatArray:
    """Weights (term, level) that minimise a slightly smoothed pinball loss plus a ridge.

    All levels descend together, with momentum, preconditioned by the terms' covariance.
    """
    quantiles = np.array(levels, np.float32)[:, None]
    targets = errors.astype(np.float32) - np.array([_score(level) for level in levels], np.float32)[:, None]
    covariance = terms.T.astype(float) @ terms / len(terms)
    ridge = 2 * penalty * (covariance.diagonal() + 1e-3)
    inverse = np.linalg.inv(2 * covariance + np.diag(ridge))
    weights = step = np.zeros((len(levels), len(covariance)))
    for _ in range(50):
        below = 0.5 - 0.5 * np.tanh(20 * (targets - weights.astype(np.float32) @ terms.T))
        step = 0.75 * step + ((quantiles - below) @ terms / len(terms) - ridge * weights) @ inverse
        weights = weights + step
    return weights.T
