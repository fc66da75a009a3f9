"""Taking out of a trial's forecasts the faults that its final model will not share."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray
from pm25cli.forecasting.cases import LEAD_KNOTS, Cases


def _groups(cases: Cases) -> IntArray:
    """By lead and by kind of weather."""
    leads = LEAD_KNOTS.searchsorted(np.log(cases.lead))
    return np.asarray(3 * leads + np.ceil(cases.trust).astype(int) + (cases.trust == 1))


def _ratios(group: IntArray, above: FloatArray, below: FloatArray) -> FloatArray:
    """For each case, the ratio of its group's sums."""
    return ((np.bincount(group, above) + 1) / (np.bincount(group, below) + 1))[group]


def unbiased(cases: Cases, measured: FloatArray) -> Cases:
    return cases._replace(pm25=cases.pm25 * _ratios(_groups(cases), measured, cases.pm25))


def rescaled(cases: Cases, measured: FloatArray) -> Cases:
    """The forecasts drawn towards their group's mean, or from it, as the slope of the measurements asks."""
    group = _groups(cases)
    mean = _ratios(group, cases.pm25, np.ones(len(group)))
    logs = np.log(cases.pm25 / mean + 0.05)
    logs -= np.bincount(group, logs)[group] / np.bincount(group)[group]
    slope = _ratios(group, logs * measured, logs * cases.pm25).clip(0.2, 2)
    return cases._replace(pm25=mean * (cases.pm25 / mean) ** slope)
