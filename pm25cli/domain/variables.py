"""What is measured, in which unit, and what values are physically possible."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Variable:
    long_name: str
    unit: str
    lowest: float
    highest: float
    summed: bool = False
    """A day's value is the sum of its hours, where others are their mean."""


# Instruments report slightly negative concentrations in clean air; dust storms reach several thousand.
VARIABLES = {
    "pm25": Variable("PM2.5", "µg/m³", -15, 5000),
    "pm10": Variable("PM10", "µg/m³", -15, 15000),
    "so2": Variable("sulphur dioxide", "µg/m³", -15, 5000),
    "no2": Variable("nitrogen dioxide", "µg/m³", -15, 2000),
    "co": Variable("carbon monoxide", "µg/m³", -300, 100000),
    "o3": Variable("ozone", "µg/m³", -15, 1500),
    "temperature": Variable("air temperature at 2 m", "°C", -90, 60),
    "dew_point": Variable("dew point at 2 m", "°C", -95, 40),
    "relative_humidity": Variable("relative humidity", "%", 0, 105),
    "cloud_cover": Variable("cloud cover", "%", -1, 101),
    "pressure": Variable("surface pressure", "hPa", 450, 1100),
    "precipitation": Variable("precipitation", "mm", -0.1, 400, summed=True),
    "water_vapour": Variable("total column water vapour", "mm", 0, 120),
    "wind_u": Variable("eastward wind at 10 m", "m/s", -90, 90),
    "wind_v": Variable("northward wind at 10 m", "m/s", -90, 90),
    "wind_speed": Variable("wind speed at 10 m", "m/s", 0, 90),
    "boundary_layer_height": Variable("boundary layer height", "m", 0, 8000),
    "radiation": Variable("downward solar radiation", "W/m²", -5, 1500),
    "sunshine": Variable("sunshine duration", "h", 0, 1.01, summed=True),
    "ndvi": Variable("normalised difference vegetation index", "1", -1, 1),
    "night_light": Variable("night light", "nW/cm²/sr", 0, 100000),
}
POLLUTANTS = ("pm25", "pm10", "so2", "no2", "co", "o3")
LAND = ("ndvi", "night_light")
WEATHER = tuple(name for name in VARIABLES if name not in POLLUTANTS + LAND)
SIGNED = ("temperature", "dew_point", "wind_u", "wind_v", "ndvi")
"""The variables that can truly be negative."""

_NINES = [999, 999.9, 999.99, 9999, 9999.9, 99999, 999999]
SENTINELS = np.array(
    [*_NINES, *(-n for n in (*_NINES, 99, 99.9, 99.99)), 10000, 32700, 32744, 32766, 32767, -32768],
    np.float32,
)
"""Numbers that loggers and archives write for "no value"."""
