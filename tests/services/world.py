"""The truth that all the stand-in services tell: stations, readings, weather and the time."""

import numpy as np
import pandas as pd

from pm25cli.domain.stations import Network


class World:
    def __init__(self, network: Network, readings, weather, now):
        self.network = network
        self.readings, self.weather = readings, weather
        self.now = now

    @property
    def now(self):
        """The real time, until one is set."""
        return pd.Timestamp.now("UTC").floor("s") if self._now is None else self._now

    @now.setter
    def now(self, value):
        self._now = None if value is None else pd.Timestamp(value).tz_convert("UTC")

    def readings_between(self, first, last):
        times = self.readings["time"]
        return self.readings[(times >= first) & (times <= last)]

    def weather_at(self, positions, times, table=None):
        """Each variable shaped (time, position), from the nearest station that has weather."""
        table = self.weather if table is None else table
        names = set(table["station"].unique())
        stations = Network(station for station in self.network if station.id in names)
        nearest = np.linalg.norm(np.array(positions)[:, None] - stations.positions, axis=-1).argmin(axis=1)
        table = table[table["time"].between(times[0], times[-1])]
        rows = times.get_indexer(table["time"].dt.tz_convert("UTC"))
        columns = pd.Index(stations.ids).get_indexer(table["station"])
        found = {}
        for name in table.columns.difference(["station", "time"]):
            values = np.full((len(times) + 1, len(stations)), np.nan)
            values[rows, columns] = table[name]
            found[name] = values[:-1, nearest]
        return found


def simulated_tables(network, first, last, seed=0):
    """Simulated readings and weather for every hour: PM2.5 builds up in calm air and blows away."""
    random = np.random.default_rng(seed)
    times = pd.date_range(
        *(pd.Timestamp(end).tz_convert("UTC").floor("h") for end in (first, last)), freq="h"
    )
    hours, shape = np.arange(len(times))[:, None], (len(times), len(network))
    sun = np.maximum(0, np.cos((times.hour.to_numpy()[:, None] - 4) * np.pi / 12))

    def wave(days):
        return np.sin(hours * np.pi / 12 / days + random.uniform(0, 6)) + random.normal(0, 0.1, shape)

    wind_u, wind_v, damp = 3 * wave(4.3), 3 * wave(6.1), wave(5.2)
    temperature = 12 + 5 * wave(9) + 6 * sun
    weather = {
        "temperature": temperature,
        "dew_point": temperature - 8 + 4 * damp,
        "cloud_cover": np.clip(50 + 40 * damp, 0, 100),
        "pressure": 1005 + 8 * wave(7),
        "precipitation": np.maximum(0, damp - 0.9) * 5,
        "water_vapour": 18 + 8 * damp,
        "wind_u": wind_u,
        "wind_v": wind_v,
        "boundary_layer_height": 200 + 900 * sun + 60 * np.hypot(wind_u, wind_v),
        "radiation": sun * (500 - 150 * damp),
    }
    pm25 = np.round(160 / (1 + np.hypot(wind_u, wind_v)) + random.uniform(0, 8, shape))
    readings = {"pm25": pm25, "pm10": np.round(1.5 * pm25), "no2": np.round(10 + pm25 / 3)}
    readings["co"] = 100 * np.round(3 + pm25 / 12)
    keys = {"station": np.tile(network.ids, len(times)), "time": times.repeat(len(network))}
    return tuple(pd.DataFrame(keys | {k: v.ravel() for k, v in part.items()}) for part in (readings, weather))
