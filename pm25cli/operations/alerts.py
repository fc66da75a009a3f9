"""Webhook alerts: one when an episode comes into view, another if it worsens, and the all-clear."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import requests

from pm25cli.domain.errors import Pm25Error, suggestion
from pm25cli.domain.settings.operations import AlertSettings
from pm25cli.domain.standards import Standard
from pm25cli.domain.stations import Network, spelling
from pm25cli.forecasting.days import Places
from pm25cli.forecasting.outlook import CHANCE_OVER
from pm25cli.operations.journal import Journal
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
ALL_CLEAR_SHARE = 0.5
"""Of the set chance. Without this gap, a chance that hovers at the level would post every hour."""
MOST_LINES = 20


@dataclass(frozen=True)
class Alert:
    event: Literal["start", "worse", "clear"]
    place: str
    scope: str
    category: str
    over: float
    """The daily mean above which the category begins."""
    date: str
    """The day most likely to reach the category; `chance` and `pm25` are that day's."""
    chance: float
    pm25: float

    def __str__(self) -> str:
        chance = f'{self.chance:.0%} chance of "{self.category}" or worse (over {self.over:g} µg/m³)'
        if self.event == "clear":
            return f"All clear for {self.place}: at most a {chance}."
        opening = "PM2.5 alert" if self.event == "start" else "Worse outlook"
        return f"{opening} for {self.place}: {chance} on {self.date}, with a mean of {self.pm25:.0f} µg/m³."


def send_alerts(workspace: Workspace, daily: pd.DataFrame) -> list[Alert]:
    """Post what this daily outlook changes, as one message. What cannot be delivered is tried next time."""
    settings, journal = workspace.settings.operations.alerts, Journal(workspace, "alerts")
    if not (url := settings.url()):
        return []
    watched = _watched(settings, workspace.stations.network())
    days = daily[pd.MultiIndex.from_frame(daily[["place", "scope"]]).isin(watched)]
    standard, before = Standard.of(workspace.settings), journal.content.get("standing", {})
    alerts, standing = decide(days, before, settings, standard)
    if alerts:
        lines = [*map(str, alerts[:MOST_LINES])]
        lines += [f"... and {len(alerts) - MOST_LINES} more."] * (len(alerts) > MOST_LINES)
        message = {
            "text": "Simulated data. " * workspace.settings.simulated + "\n".join(lines),
            "issue_time": daily["issue_time"].iloc[0].isoformat(),
            "simulated": workspace.settings.simulated,
            "alerts": [asdict(alert) for alert in alerts],
        }
        _post(url, message)
        for line in lines:
            log.info("Posted: %s", line)
    if alerts or not journal.content:
        journal.save(standing=standing)
    return alerts


def decide(
    daily: pd.DataFrame, standing: Mapping[str, str], settings: AlertSettings, standard: Standard
) -> tuple[list[Alert], dict[str, str]]:
    """The alerts due, and by `scope place` the worst category announced in each episode still open."""
    days = daily[daily["covered"] & (daily["days_ahead"] <= settings.days_ahead)].reset_index(drop=True)
    names, alerts, standing = standard.editions[0].categories, [], dict(standing)
    chances = np.ones((len(days), len(names)))
    editions = standard.in_force(days["date"].to_numpy())
    for number in np.unique(editions):
        columns = [f"{CHANCE_OVER}{edge:g}" for edge in standard.editions[number].edges]
        chances[editions == number, 1:] = days.loc[editions == number, columns].to_numpy(float).round(3)
    chosen = _chosen_category(settings, standard)
    for (place, scope), rows in days.groupby(["place", "scope"], observed=True).indices.items():
        key, highest = f"{scope} {place}", chances[rows].max(0)
        reached = int(np.flatnonzero(highest >= settings.chance)[-1])
        announced = names.index(standing[key]) if standing.get(key) in names else None
        event: Literal["start", "worse", "clear"]
        if reached >= chosen and (announced is None or reached > announced):
            event, standing[key] = "start" if announced is None else "worse", names[reached]
        elif announced is not None and highest[chosen] < ALL_CLEAR_SHARE * settings.chance:
            event, reached = "clear", chosen
            del standing[key]
        else:
            continue
        row = rows[chances[rows, reached].argmax()]
        day, over = days.loc[row], float(standard.editions[editions[row]].edges[reached - 1])
        facts = f"{day['date']:%Y-%m-%d}", float(highest[reached]), float(day["pm25"])
        alerts.append(Alert(event, place, scope, names[reached], over, *facts))
    return alerts, standing


def _chosen_category(settings: AlertSettings, standard: Standard) -> int:
    edition = standard.editions[0]
    if settings.category is None:
        return min(int(np.searchsorted(edition.edges, edition.limit)) + 1, len(edition.edges))
    names = edition.categories[1:]
    if (name := " ".join(settings.category.casefold().split())) not in names:
        raise Pm25Error(
            f'operations.alerts.category in pm25.toml cannot be "{settings.category}". '
            f"Choose from: {', '.join(names)}."
        )
    return 1 + names.index(name)


def _watched(settings: AlertSettings, network: Network) -> list[tuple[str, str]]:
    cities = {spelling(city): city for city in Places.of(network).cities}
    if not settings.places:
        alone = [(s.id, "station") for s in network if spelling(s.city) not in cities]
        return [(city, "city") for city in cities.values()] + alone
    watched = []
    for name in settings.places:
        if spelling(name) in cities:
            watched.append((cities[spelling(name)], "city"))
        elif station := network.find(name):
            watched.append((station.id, "station"))
        else:
            hint = suggestion(name, [*cities.values(), *network.ids])
            raise Pm25Error(f'operations.alerts.places has "{name}", which is no city or station. {hint}')
    return watched


def _post(url: str, message: dict[str, Any]) -> None:
    """The library's own errors quote the address, so none of them is passed on."""
    try:
        # A redirect would turn the POST into a GET, which looks like success and delivers nothing.
        with requests.post(
            url, json=message, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            if 200 <= response.status_code < 300:
                return
            problem = f"answered {response.status_code}"
    except ValueError:
        problem = "has no valid http or https address"
    except requests.RequestException:
        problem = "cannot be reached"
    raise Pm25Error(
        f"The webhook {problem}, so the next run sends the alert again. "
        "Check PM25_WEBHOOK_URL or operations.alerts.webhook_url."
    )
