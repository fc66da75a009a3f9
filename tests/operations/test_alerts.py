import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm25cli.domain.settings.operations import AlertSettings
from pm25cli.domain.standards import STANDARDS, Standard
from pm25cli.operations.alerts import decide
from tests.operations.replay import command

CHINA = Standard(STANDARDS["china"])


def outlook(light, heavy=0.0, date="2023-01-10", days_ahead=1, limit=75):
    chances = {35: 1.0, limit: light, 115: heavy, 150: heavy, 250: 0.0}
    row = {"place": "Beijing", "scope": "city", "date": pd.Timestamp(date), "days_ahead": days_ahead}
    columns = {f"chance_over_{edge}": np.float32(chance) for edge, chance in chances.items()}
    return pd.DataFrame([row | {"covered": True, "pm25": 99.0} | columns])


def events(outlooks, **options):
    standing, found = {}, []
    for daily in outlooks:
        alerts, standing = decide(daily, standing, AlertSettings(**options), CHINA)
        found.append(" ".join(f"{alert.event} {alert.category}" for alert in alerts))
    return found


def test_an_episode_is_announced_once_again_when_it_worsens_and_at_its_end():
    chances = [(0.5,), (0.6,), (0.9,), (0.5,), (0.9, 0.7), (0.9, 0.1), (0.9, 0.8), (0.2,), (0.1,), (0.7,)]
    assert events(outlook(*pair) for pair in chances) == [
        *("", "start light", "", "", "worse heavy"),
        *("", "", "clear light", "", "start light"),
    ]


def test_the_category_the_days_and_the_edition_in_force_are_heeded():
    assert events([outlook(1), outlook(1, 0.8)], category="Heavy") == ["", "start heavy"]
    assert events([outlook(1, days_ahead=4)]) == [""]
    assert events([outlook(1, date="2026-03-01", limit=60)]) == ["start light"]


@pytest.mark.parametrize(("date", "edge"), [("2026-02-28", 75), ("2026-03-01", 60)])
def test_an_alert_says_where_its_category_begins_on_its_day(date, edge):
    (alert,), _ = decide(outlook(0.9, date=date, limit=edge), {}, AlertSettings(), CHINA)
    assert f'90% chance of "light" or worse (over {edge} µg/m³) on {date}' in str(alert)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.floats(0, 1), max_size=6))
def test_starts_and_all_clears_take_turns(chances):
    found = list(filter(None, events(map(outlook, chances))))
    assert found == (["start light", "clear light"] * 3)[: len(found)]


def test_an_undelivered_alert_is_sent_by_the_next_run_and_the_address_is_never_shown(city, webhook):
    city.configure('[operations.alerts]\ncategory = "good"\nchance = 0.2')
    said = ""
    for webhook.status, expected, delivered in [(500, 3, 0), (302, 3, 0), (200, 0, 1), (200, 0, 1)]:
        code, words = command(city.workspace, "run")
        assert (code, len(webhook.messages)) == (expected, delivered)
        said += words
    message = webhook.messages[0]
    assert message["text"].startswith("Simulated data. PM2.5 alert for Simulated City: ")
    assert [(alert["event"], alert["scope"]) for alert in message["alerts"]] == [("start", "city")]
    said += command(city.workspace, "status", "--json")[1]
    assert "SECRET" not in said
    assert not [path for path in city.root.rglob("*.*") if path.is_file() and b"SECRET" in path.read_bytes()]


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ('webhook_url = "hook/SECRET"\ncategory = "good"\nchance = 0.2', "no valid http or https address"),
        ('webhook_url = "hook/SECRET"\ncategory = "bad"', "Choose from: good, light"),
        ('webhook_url = "hook/SECRET"\nplaces = ["Simulated Cty"]', 'Did you mean "Simulated City"'),
    ],
)
def test_a_wrong_setting_is_explained_and_does_not_cost_the_forecast(city, setting, advice):
    city.configure(f"[operations.alerts]\n{setting}")
    code, said = command(city.workspace, "run")
    assert code == 3
    assert advice in said
    assert "SECRET" not in said
