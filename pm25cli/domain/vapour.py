"""Humidity by the Magnus formula over water, with the constants of Alduchov and Eskridge (1996)."""

import numpy as np

from pm25cli.domain.arrays import FloatArray

SLOPE, CELSIUS, PASCALS = 17.625, 243.04, 610.94
WATER_TO_AIR = 0.622
"""The ratio of their molar masses."""


def humidity(temperature: FloatArray, dew_point: FloatArray) -> FloatArray:
    return 100 * np.exp(np.minimum(_log_pressure(dew_point) - _log_pressure(temperature), 0))


def dew_point_of_humidity(temperature: FloatArray, percent: FloatArray) -> FloatArray:
    return _dew_point(_log_pressure(temperature) + np.log(np.clip(percent, 1, 100) / 100))


def dew_point_of_mixing_ratio(ratio: FloatArray, pascals: FloatArray) -> FloatArray:
    """`ratio` is the mass of water vapour for each of dry air."""
    return _dew_point(np.log(np.maximum(pascals * ratio / (WATER_TO_AIR + ratio), 0.1) / PASCALS))


def _log_pressure(celsius: FloatArray) -> FloatArray:
    return SLOPE * celsius / (CELSIUS + celsius)


def _dew_point(log_pressure: FloatArray) -> FloatArray:
    return CELSIUS * log_pressure / (SLOPE - log_pressure)
