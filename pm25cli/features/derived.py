"""Weather that follows from other weather, and the sun's height."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, fill_column
from pm25cli.domain.vapour import dew_point_of_humidity, humidity

SOLAR_CONSTANT = 1361


def sun_height(hours: IntArray, positions: FloatArray) -> FloatArray:
    """The sine of the sun's elevation in the middle of each hour; zero at night. Shaped (place, hour)."""
    latitude, longitude = np.deg2rad(positions).astype(np.float32).T[:, :, None]
    year = (2 * np.pi * ((hours / 24 + 10) / 365.2422 % 1)).astype(np.float32)
    declination = -0.4091 * np.cos(year)
    angle = ((hours % 24 - 12.5) * np.pi / 12).astype(np.float32) + longitude
    height = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(angle)
    return np.maximum(height, 0)


def complete(weather: dict[str, FloatArray], sun: FloatArray | None) -> None:
    """Fill humidity, dew point, wind speed and, given the sun's height, sunshine from what is there."""

    if "temperature" in weather and "relative_humidity" in weather:
        dew_point = dew_point_of_humidity(weather["temperature"], weather["relative_humidity"])
        fill_column(weather, "dew_point", dew_point)
    if "temperature" in weather and "dew_point" in weather:
        fill_column(weather, "relative_humidity", humidity(weather["temperature"], weather["dew_point"]))
    if "wind_u" in weather and "wind_v" in weather:
        fill_column(weather, "wind_speed", np.hypot(weather["wind_u"], weather["wind_v"]))
    if "radiation" in weather and sun is not None:
        # Ångström's relation, inverted: a quarter of the light passes overcast, three quarters a clear sky.
        clearness = weather["radiation"] / (SOLAR_CONSTANT * np.maximum(sun, 0.05))
        fill_column(weather, "sunshine", np.clip((clearness - 0.25) / 0.5, 0, 1) * (sun > 0.05))
