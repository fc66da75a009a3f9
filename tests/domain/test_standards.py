from datetime import date

import numpy as np
import pytest

from pm25cli.domain.festivals import firework_nights
from pm25cli.domain.settings import Settings
from pm25cli.domain.standards import Standard


def standard(zone="Asia/Shanghai", **outlook):
    return Standard.of(Settings(timezone=zone, outlook=outlook))


@pytest.mark.parametrize(
    ("day", "limit", "index", "category"),
    [
        (date(2026, 2, 28), 75, 94, "good"),
        (date(2026, 3, 1), 60, 110, "light"),
        (date(2031, 1, 1), 50, 110, "light"),
    ],
)
def test_chinas_standard_follows_the_date(day, limit, index, category):
    edition = standard().on(day)
    assert (edition.limit, edition.index(np.array(70.0))) == (limit, index)
    assert edition.categories[edition.category_numbers(np.array(70.0))] == category


def test_chinas_index_rounds_up_and_stops_at_500():
    assert standard().on(date(2020, 1, 1)).index(np.array([0, 35, 35.1, 75, 900])).tolist() == [
        0,
        50,
        51,
        100,
        500,
    ]


def test_the_us_index_cuts_to_one_decimal_and_goes_past_500():
    edition = standard("America/Chicago").on(date(2025, 1, 1))
    assert edition.index(np.array([9.09, 9.1, 35.4, 35.5, 325.4, 425.3])).tolist() == [
        50,
        51,
        100,
        101,
        500,
        699,
    ]


def test_elsewhere_the_who_guideline_or_the_users_own_limit_holds():
    assert standard("Europe/London").on(date(2025, 1, 1)).limit == 15
    assert standard("Europe/London", daily_limit=25).on(date(2025, 1, 1)).limit == 25


def test_chinas_fireworks_fall_on_new_years_eve_and_the_lantern_festival():
    assert firework_nights("Asia/Shanghai", range(2017, 2018)) == ([date(2017, 1, 27)], [date(2017, 2, 11)])
