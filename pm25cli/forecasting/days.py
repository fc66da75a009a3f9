"""Hours gathered into local calendar days, for stations and for cities."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray, filled, known_sums, quotient
from pm25cli.domain.stations import Network
from pm25cli.features.panel import Panel
from pm25cli.features.regions import own_else_region
from pm25cli.features.windows import Windows

LEAST_HOURS = 20
"""A day's mean needs this many hours, as in China's GB 3095."""
TODAY = np.arange(23, -1, -1)


@dataclass(frozen=True)
class Places:
    """Every station, and then every city."""

    stations: list[str]
    cities: dict[str, list[int]]
    """The stations in each city's mean: its own series if it has one, else all but background sites."""

    @classmethod
    def of(cls, network: Network) -> Places:
        members = defaultdict(list)
        for place, station in enumerate(network):
            if station.city and not station.background:
                members[station.city].append(place)
        whole = {
            city: [p for p in places if network.stations[p].city_mean] for city, places in members.items()
        }
        return cls(network.ids, {city: whole[city] or places for city, places in members.items()})

    @property
    def names(self) -> list[str]:
        return [*self.stations, *self.cities]

    @property
    def scopes(self) -> list[str]:
        return ["station"] * len(self.stations) + ["city"] * len(self.cities)

    @property
    def sizes(self) -> IntArray:
        return np.array([1] * len(self.stations) + [len(members) for members in self.cities.values()])

    def with_cities(self, values: FloatArray) -> FloatArray:
        """(any, station, any) with the cities' means added to the middle axis."""
        members = values[:, list(chain.from_iterable(self.cities.values()))]
        starts = np.cumsum([0, *map(len, self.cities.values())])[:-1]
        return np.concatenate([values, quotient(*known_sums(members, starts, 1))], 1)


@dataclass(frozen=True)
class Days:
    """Daily values shaped (issue, place, days ahead). Day 0 is the day of the first hour forecast."""

    first_day: IntArray
    """(issue,): day 0, counted from 1970."""
    pm25: FloatArray
    """NaN where the day is not covered."""
    measured_part: FloatArray
    """How much of `pm25` was already measured, below which the day cannot end."""
    measured_hours: FloatArray
    forecast_hours: FloatArray
    lead: FloatArray
    """The mean over the day's forecast hours, like `trust`."""
    trust: FloatArray


def gather_days(
    windows: Windows, places: Places, pm25: FloatArray, lead: FloatArray, trust: FloatArray
) -> Days:
    """From (issue, station, lead) arrays. Today's past hours are the station's, or else its neighbours'."""
    issues, horizon = windows.issues[:: len(places.stations)], pm25.shape[-1]
    days = windows.panel.clock.days(issues[:, None] + np.arange(1 - len(TODAY), horizon + 1))
    first_day = days[:, len(TODAY)]
    member = (days - first_day[:, None])[..., None] == np.arange((horizon + 23) // 24 + 1)
    past, ahead = np.split(member.astype(np.float32), [len(TODAY)], axis=1)
    air = own_else_region(windows.air(TODAY)[..., 0]).reshape(len(issues), -1, len(TODAY))
    so_far = places.with_cities(air)
    measured_total, measured_hours = filled(so_far) @ past, (~np.isnan(so_far)).astype(np.float32) @ past
    forecast_hours = np.broadcast_to(ahead.sum(1, keepdims=True), measured_hours.shape)
    hours = np.where(measured_hours + forecast_hours >= LEAST_HOURS, measured_hours + forecast_hours, 0)
    total, leads, trusts = (places.with_cities(values) @ ahead for values in (pm25, lead, trust))
    return Days(
        first_day,
        quotient(measured_total + total, hours),
        quotient(measured_total, hours),
        measured_hours,
        forecast_hours,
        filled(quotient(leads, forecast_hours), horizon),
        filled(quotient(trusts, forecast_hours)),
    )


@dataclass(frozen=True)
class MeasuredDays:
    """The daily means that were measured, shaped (place, day from `first_day`)."""

    first_day: int
    pm25: FloatArray

    @classmethod
    def of(cls, panel: Panel, stations: IntArray, places: Places) -> MeasuredDays:
        hourly = places.with_cities(panel.known(panel.measured)[None, stations])[0]
        days = panel.clock.days(np.array(panel.hours))
        starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
        total, count = known_sums(hourly, starts, 1)
        return cls(int(days[0]), quotient(total, np.where(count >= LEAST_HOURS, count, 0)))

    def at(self, places: IntArray, days: IntArray) -> FloatArray:
        steps = days - self.first_day
        inside = (steps >= 0) & (steps < self.pm25.shape[1])
        return np.where(inside, self.pm25[places, np.where(inside, steps, 0)], np.nan)
