"""Open-Meteo's forecast, single-runs and archive hosts behind one address."""

import numpy as np
import pandas as pd

from tests.services.server import Reply, Service

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
FIELDS = {
    "temperature_2m": ("temperature", "°C"),
    "dew_point_2m": ("dew_point", "°C"),
    "relative_humidity_2m": ("relative_humidity", "%"),
    "cloud_cover": ("cloud_cover", "%"),
    "surface_pressure": ("pressure", "hPa"),
    "precipitation": ("precipitation", "mm"),
    "total_column_integrated_water_vapour": ("water_vapour", "kg/m²"),
    "wind_speed_10m": ("wind_speed", "m/s"),
    "wind_direction_10m": ("wind_direction", "°"),
    "boundary_layer_height": ("boundary_layer_height", "m"),
    "shortwave_radiation": ("radiation", "W/m²"),
}


class OpenMeteo(Service):
    """Its forecasts are the true weather, unless `forecast` is set."""

    forecast = None
    """A function from a run's time to that run, as a table like the world's weather."""
    archive_delay = 5 * DAY

    def answer(self, request):
        query, now, table = request.query, self.world.now, None
        if unknown := set(query["hourly"].split(",")) - set(FIELDS):
            return Reply({"error": True, "reason": f"Invalid value {unknown}"}, 400)
        if request.path == "v1/archive":
            first, end = (
                pd.Timestamp(query["start_date"], tz="UTC"),
                pd.Timestamp(query["end_date"], tz="UTC") + DAY,
            )
        else:
            issued = pd.Timestamp(query["run"], tz="UTC") if "run" in query else now
            first = issued.floor("D") - int(query.get("past_days", 0)) * DAY
            end = issued.floor("D") + int(query.get("forecast_days", 7)) * DAY
            table = self.forecast(issued) if self.forecast else None
        times = pd.date_range(first, end - HOUR, freq="h")
        positions = np.array([query[axis].split(",") for axis in ("latitude", "longitude")], float).T
        values = _derived(self.world.weather_at(positions, times, table))
        if request.fault == "null":
            values.pop("boundary_layer_height", None)
        if request.fault == "wrong":
            times -= 400 * DAY
        published = times <= (now - self.archive_delay if request.path == "v1/archive" else end)
        kilometres = query.get("wind_speed_unit") != "ms"
        places = []
        for place in range(len(positions)):
            hourly, units = {"time": times.strftime("%Y-%m-%dT%H:%M").tolist()}, {}
            if query.get("timeformat") == "unixtime":
                hourly["time"] = times.as_unit("s").asi8.tolist()
            for field in query["hourly"].split(","):
                name, units[field] = FIELDS[field]
                series = np.where(published, values[name][:, place] if name in values else np.nan, np.nan)
                if name == "wind_speed" and kilometres:
                    series, units[field] = 3.6 * series, "km/h"
                hourly[field] = [None if value != value else value for value in series.round(3).tolist()]
            places.append({"utc_offset_seconds": 0, "hourly_units": units, "hourly": hourly})
        return places if len(places) > 1 else places[0]


def _derived(values):
    if "wind_u" in values:
        values["wind_speed"] = np.hypot(values["wind_u"], values["wind_v"])
        values["wind_direction"] = (270 - np.degrees(np.arctan2(values["wind_v"], values["wind_u"]))) % 360
    if "dew_point" in values and "relative_humidity" not in values:
        dew, air = (17.625 * values[name] / (243.04 + values[name]) for name in ("dew_point", "temperature"))
        values["relative_humidity"] = np.minimum(100, 100 * np.exp(dew - air))
    return values
