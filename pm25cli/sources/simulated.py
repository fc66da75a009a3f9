"""A simulated city: seeded weather, the pollution that it causes, gaps, and imperfect weather runs.

Air gathers in calm, moist southerlies under a low boundary layer, and cold fronts or rain clear it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.stations import Network, Station

STATIONS_A_CITY = 8
RUN_HOURS = 216


def simulated_network(count: int = 6, seed: int = 0) -> Network:
    """Stations in cities of up to eight, on a grid of about 90 km from 40°N, 116°E."""
    scatter, across = np.random.default_rng(seed).normal(0, 0.08, (count, 2)), 16
    stations = []
    for number, (north, east) in enumerate(scatter.round(4).tolist()):
        city = number // STATIONS_A_CITY
        position = (40 - 0.8 * (city // across) + north, 116 - city % across + east)
        name = "Simulated City" + f" {city + 1}" * (count > STATIONS_A_CITY)
        stations.append(Station(f"SIM{number + 1}", *position, f"Simulated station {number + 1}", name))
    return Network(stations)


@dataclass(frozen=True)
class Simulation:
    """Values shaped (hour, station). The weather goes on for `RUN_HOURS` after the last reading."""

    network: Network
    times: pd.DatetimeIndex
    air: dict[str, FloatArray]
    weather: dict[str, FloatArray]

    def readings(self) -> pd.DataFrame:
        """station, time, the pollutants and the observed weather."""
        count, ids = len(self.times) - RUN_HOURS, self.network.ids
        keys = {"station": np.tile(ids, count), "time": self.times[:count].repeat(len(ids))}
        return pd.DataFrame(keys | {name: v[:count].ravel() for name, v in (self.air | self.weather).items()})

    def run(self, issue_time: pd.Timestamp) -> pd.DataFrame:
        """A weather run that drifts, with lead, from the truth towards the weather of nine days before."""
        steps, ids = self.times.get_loc(issue_time) + np.arange(1, RUN_HOURS + 1), self.network.ids
        wrong = 0.05 + 0.6 * (np.arange(RUN_HOURS)[:, None] / RUN_HOURS) ** 1.5
        keys = {
            "station": np.tile(ids, RUN_HOURS),
            "issue_time": issue_time,
            "valid_time": self.times[steps].repeat(len(ids)),
        }
        blends = {
            name: (1 - wrong) * v[steps] + wrong * v[steps - RUN_HOURS] for name, v in self.weather.items()
        }
        return pd.DataFrame(keys | {name: values.round(2).ravel() for name, values in blends.items()})


def simulate(network: Network, last: pd.Timestamp, days: int, seed: int = 0) -> Simulation:
    """`days` of hourly readings that end at `last`, whose time zone is the city's."""
    random, stations = np.random.default_rng(seed), len(network)
    times = pd.date_range(last - pd.Timedelta(hours=24 * days - 1), periods=24 * days + RUN_HOURS, freq="h")
    city = pd.factorize(np.array([station.city for station in network]))[0]

    def wander(hours: float, shared: float = 0.97) -> FloatArray:
        """Smooth noise of unit spread, mostly shared within a city and partly between cities."""
        everywhere, cities, own = (
            random.standard_normal((len(times), n), np.float32) for n in (1, city.max() + 1, stations)
        )
        noise = shared**0.5 * (0.8 * everywhere + 0.6 * cities[:, city]) + (1 - shared) ** 0.5 * own
        for memory in (np.exp(-1 / hours), np.exp(-5 / hours)):
            noise = lfilter([1 - memory], [1, -memory], noise, axis=0).astype(np.float32)
        return noise / noise.std()

    winter = np.cos(2 * np.pi * (times.day_of_year.to_numpy(np.float32)[:, None] - 15) / 365.25)
    afternoon = np.cos(2 * np.pi * (times.hour.to_numpy(np.float32)[:, None] - 14) / 24)
    front, moisture = wander(30), wander(20)
    wind_u = 1.3 * wander(10) + 0.6 * np.maximum(front, 0)
    wind_v = 0.5 - 1.6 * front + 0.7 * wander(6, 0.8) + 0.4 * afternoon
    speed = np.hypot(wind_u, wind_v)
    temperature = 13 - 14 * winter + 4.5 * afternoon - 2.5 * front + wander(50)
    dryness = np.maximum(9 + 3 * winter + 4 * afternoon + 4 * front - 3 * moisture, 0.3)
    rain = np.maximum(moisture - 1.5 - 0.6 * winter, 0) * random.exponential(2, speed.shape)
    mixing = 120 + (700 - 250 * winter) * np.maximum(afternoon + 0.4, 0) + 90 * speed
    weather = {
        "temperature": temperature,
        "dew_point": temperature - dryness,
        "pressure": 1012 + 9 * winter + 5 * front + wander(40),
        "precipitation": rain,
        "wind_u": wind_u,
        "wind_v": wind_v,
        "boundary_layer_height": mixing,
    }

    emitted = random.uniform(0.8, 1.2, stations) * (1 + 0.3 * winter) * np.exp(0.25 * wander(24, 0.7))
    inflow = emitted * (1.5 + 1.8 * np.exp(-dryness / 6) + 0.7 * np.maximum(wind_v, 0))
    stays = np.exp(-0.012 - 0.006 * speed - 0.03 * np.maximum(-wind_v, 0) ** 2 - 0.15 * rain)
    load = np.empty(speed.shape, np.float32)
    held = np.full(stations, 40.0)
    for hour in range(len(times)):
        load[hour] = held = stays[hour] * held + inflow[hour]
    pm25 = load * (500 / mixing) ** 0.2 * np.exp(0.08 * wander(1, 0.2))
    air = {
        "pm25": pm25,
        "pm10": (15 + 1.3 * pm25) * np.exp(0.15 * wander(8)),
        "no2": (8 + 4 * np.sqrt(pm25)) * (500 / mixing) ** 0.3 * np.exp(0.15 * wander(4, 0.5)),
    }
    silent = (wander(12, 0) > 2.1) | (random.random(speed.shape) < 0.01)
    air = {name: np.where(silent, np.nan, values.round()).astype(np.float32) for name, values in air.items()}
    return Simulation(
        network, times, air, {name: v.round(2).astype(np.float32) for name, v in weather.items()}
    )
