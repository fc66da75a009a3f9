"""Quantiles around any model's mean, learned from its errors on data that it did not fit.

Errors are taken as log ratios, which are alike in clean and dirty seasons. Each quantile starts from a
first guess, and a linear quantile regression moves it as far as the evidence allows: by lead, by the level
forecast, by the trust that the weather deserved and, given a whole year, by season. With less, the recent
swing of the readings stands in for the season.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.features.normals import year_share
from pm25cli.forecasting.cases import LEAD_KNOTS, Cases
from pm25cli.forecasting.debiasing import rescaled, unbiased
from pm25cli.forecasting.guess import Guesser
from pm25cli.forecasting.regression import quantile_regression

HOURLY_LEVELS = (0.1, 0.5, 0.9)
DAILY_LEVELS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
LEAST_DAYS = 14
"""With fewer days of errors, the guess stands and forecasts are marked as not calibrated."""
LEAST_CASES = 50
PRIOR_DAYS = 0.5
"""How firmly the regression is held to the guess, in days of evidence."""
FIRMEST_LEAD = 100
"""Earlier leads are held less, in proportion: their errors last hours, so a day is much more evidence."""
UNTRIED_WIDTH = 1.1
TELLING_LEAD = 8
"""Earlier hours follow the latest reading, and say little of what the weather explains."""
MATURING = ((0.25, 0.75), (0, 0.5))
"""Years of history, and the power of the trial's ratio of errors with weather to those without."""
LEAST_WEATHER_RATIO = 0.6
SWING_POWER = 0.7
SHARE_POWER = 0.9
UNSEEN_SEASON_WIDENING = 0.05
SILENCE_WIDENING = 0.15
MOST_CASES = 40_000


class Hold(NamedTuple):
    """How a guess stands against the errors of a trial in a season that it had not learned."""

    days: float
    """Replaces `PRIOR_DAYS`."""
    widths: dict[tuple[float, ...], float]
    """A guess that is held so firmly must be near the truth, and a day's mean errs less than its hours."""


BROAD_HOLD = Hold(20, {HOURLY_LEVELS: 0.85, DAILY_LEVELS: 0.75})
CLOSE_HOLD = Hold(120, {HOURLY_LEVELS: 1.0, DAILY_LEVELS: 0.8})


@dataclass(frozen=True)
class Calibration(Guesser):
    offset: float
    """Added before taking logarithms, in µg/m³."""
    centre: float
    bounds: list[float]
    """The forecast levels and the longest lead that the errors covered; the regression stays inside them."""
    seasons: list[bool]
    """Which twelfths of the year the errors covered."""
    weights: list[list[float]]
    """(term, level); empty when there was too little to calibrate on."""
    unseen_widening: float = 0.2
    """The default keeps the quantiles of saved models that lack it."""

    @property
    def calibrated(self) -> bool:
        return bool(self.weights)

    @classmethod
    def guessed(cls, levels: tuple[float, ...], mean: float, close: bool = False) -> Calibration:
        """Without any evidence. `mean` is the training period's PM2.5, and `close` suits our own models."""
        blank = cls(max(0.1 * mean, 0.01), 0, [0, 0, 0], [True] * 12, [], levels=list(levels))
        broad = replace(blank, swing_power=SWING_POWER, unseen_widening=UNSEEN_SEASON_WIDENING)
        if not close:
            return broad
        width = UNTRIED_WIDTH * CLOSE_HOLD.widths[levels]
        return replace(broad, close=True, guess_width=width, jittery=True, share_power=SHARE_POWER)

    def fitted(
        self, cases: Cases, measured: FloatArray, learns: bool = True, years: float = 0
    ) -> Calibration:
        """This guess, corrected by flat cases and what was then measured.

        A trial that is validated on part of a year is mostly meeting a season that it never saw. The final
        model has seen it, so the trial's bias must not move its quantiles. Nor, if the model `learns` how
        far to follow the readings, must the trial's habit of following them too far or too little.
        `years` is the final model's history.
        """
        known = np.flatnonzero(~np.isnan(measured + cases.pm25))
        hours = cases.hour[known]
        days = int(np.ptp(hours)) // 24 + 1 if len(known) else 0
        if days < LEAST_DAYS or len(known) < LEAST_CASES:
            return self._suited_to_the_weather(cases, measured, known)
        # Early leads are few and differ most from each other, so more of them are kept.
        chance = 1 / np.sqrt(cases.lead[known])
        kept = known[np.random.default_rng(0).random(len(known)) < chance * MOST_CASES / chance.sum()]
        sample, truth = cases.rows(kept), measured[kept]
        seasons = (np.bincount(_twelfth(hours), minlength=12) > 0).tolist()
        if all(seasons):
            plain = replace(self, swing_power=0, guess_width=1, close=False)
            return plain._regressed(sample, truth, PRIOR_DAYS / days)
        guess = replace(self._suited_to_the_weather(cases, measured, known), seasons=seasons)
        centred = unbiased(sample, truth)
        if not learns:
            return guess._regressed(centred, truth, PRIOR_DAYS / days)
        hold = CLOSE_HOLD if self.close else BROAD_HOLD
        guess = replace(guess, guess_width=hold.widths[tuple(self.levels)])
        fitted = guess._regressed(unbiased(rescaled(centred, truth), truth), truth, hold.days / days)
        return fitted._matured(sample, truth, years) if self.close else fitted

    def _regressed(self, cases: Cases, measured: FloatArray, firmness: float) -> Calibration:
        logs = np.log(cases.pm25 + self.offset)
        low, high = np.quantile(logs - logs.mean(), [0.005, 0.995])
        bounds = [float(low), float(high), float(cases.lead.max())]
        blank = replace(self, centre=float(logs.mean()), bounds=bounds)
        spread, scores = blank.guess(cases)
        errors = (self._errors(cases, measured) / spread).astype(np.float32) - scores
        terms = blank._terms(cases)
        by_lead = np.tile(np.minimum(np.exp(blank._knots) / FIRMEST_LEAD, 1), 3)
        holds = np.pad(by_lead, (terms.shape[1] - len(by_lead), 0), constant_values=1)
        weights = quantile_regression(terms, errors, blank.levels, firmness * holds)
        return replace(blank, weights=weights.tolist())

    def quantiles(self, cases: Cases, silence: FloatArray | float = 0) -> FloatArray:
        """Shaped (..., level), never crossing or negative. `silence` is 0 to 1: how stale readings are."""
        shape, flat = np.broadcast_shapes(*(values.shape for values in cases)), cases.flat()
        spread, scores = self.guess(flat)
        for start in range(0, len(spread) if self.weights else 0, 20_000):
            rows = slice(start, start + 20_000)
            scores[:, rows] += (self._terms(flat.rows(rows)) @ np.array(self.weights, np.float32)).T
        crossed = (scores[1:] < scores[:-1]).any(0)
        scores[:, crossed] = np.sort(scores[:, crossed], 0)
        unseen = ~np.array(self.seasons)[_twelfth(cases.hour)]
        widening = np.broadcast_to(self.unseen_widening * unseen + SILENCE_WIDENING * silence, shape)
        scores += (scores - scores[len(self.levels) // 2]) * widening.astype(np.float32).ravel()
        quantiles = np.maximum((flat.pm25 + self.offset) * np.exp(scores * spread) - self.offset, 0)
        return quantiles.T.reshape(*shape, -1)

    def _suited_to_the_weather(self, cases: Cases, measured: FloatArray, known: IntArray) -> Calibration:
        """Poor weather data, such as temperature alone, explains less than the close guess expects."""
        if not self.close:
            return self
        rows = known[(cases.trust[known] == 1) & (cases.lead[known] > TELLING_LEAD)]
        if len(rows) < LEAST_CASES:
            return self
        cases, usual = cases.rows(rows), replace(self, guess_width=CLOSE_HOLD.widths[tuple(self.levels)])
        errors = self._errors(cases, measured[rows]) / usual.guess(cases).spread
        return replace(self, weather_width=max(1, float(np.std(errors))))

    def _matured(self, cases: Cases, measured: FloatArray, years: float) -> Calibration:
        """Having met more seasons, the final model gains from good weather beyond what the trial did.

        Weather that did little for the trial will do little more.
        """
        errors, late = self._errors(cases, measured), cases.lead > TELLING_LEAD
        sighted, blind = (errors[late & (cases.trust == trust)] for trust in (1, 0))
        if min(len(sighted), len(blind)) < LEAST_CASES or sighted.std() >= blind.std():
            return self
        gain = max(sighted.std() / blind.std(), LEAST_WEATHER_RATIO) ** np.interp(years, *MATURING)
        return replace(self, weather_width=self.weather_width * float(gain))

    def _errors(self, cases: Cases, measured: FloatArray) -> FloatArray:
        return np.log((measured + self.offset) / (cases.pm25 + self.offset))

    @property
    def _knots(self) -> FloatArray:
        return LEAD_KNOTS[: max(2, LEAD_KNOTS.searchsorted(np.log(self.bounds[2]) - 0.2) + 1)]

    def _terms(self, cases: Cases) -> FloatArray:
        """(case, term), ending with three runs of a term for each of the `_knots`."""
        low, high, longest = self.bounds
        level = np.clip(np.log(np.nan_to_num(cases.pm25) + self.offset) - self.centre, low, high)
        lead, knots = np.log(np.clip(cases.lead, 1, longest)), self._knots
        steps = np.arange(len(knots), dtype=np.float32)
        by_lead = np.maximum(1 - abs(np.interp(lead, knots, steps).astype(np.float32) - steps[:, None]), 0)
        doubt, blind = np.sqrt(1 - np.minimum(cases.trust, 1) ** 2), cases.trust == 0
        far = 1 - np.exp(-np.exp(lead) / 24)
        year = (2 * np.pi * year_share(cases.hour)).astype(np.float32)
        season = [wave(year) * all(self.seasons) for wave in (np.sin, np.cos)]
        common = [np.ones_like(level), level, level**2, doubt, doubt * level, blind, blind * level, *season]
        near = np.array([*common, 1 - cases.share, 1 - 1 / cases.stations], np.float32)
        terms = [near, far * near, by_lead, by_lead * level, by_lead * doubt]
        return np.concatenate(terms, dtype=np.float32).T


def _twelfth(hours: IntArray) -> IntArray:
    return (12 * year_share(hours)).astype(np.int64)
