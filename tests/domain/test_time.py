from datetime import date

import numpy as np
import pytest

from pm25cli.domain.errors import UsageError
from pm25cli.domain.time import Clock, parse_duration


def test_midnight_is_the_last_hour_of_the_day_before():
    clock = Clock("Asia/Shanghai")
    hours = np.array([clock.parse_hour("2022-09-02T00:00"), clock.parse_hour("2022-09-02T01:00")])
    assert clock.dates(hours).astype(str).tolist() == ["2022-09-01", "2022-09-02"]


@pytest.mark.parametrize(("day", "hours"), [(date(2022, 3, 27), 23), (date(2022, 10, 30), 25)])
def test_a_day_is_shorter_or_longer_when_the_clocks_change(day, hours):
    assert len(Clock("Europe/London").day_hours(day)) == hours


@pytest.mark.parametrize("stamp", ["2022-09-01T05:00+05:30", "2022-09-01T05:00+05:45"])
def test_hours_are_whole_on_the_local_clock(stamp):
    clock = Clock("Asia/Kolkata" if stamp.endswith("30") else "Asia/Kathmandu")
    assert clock.label(clock.parse_hour(stamp[:16])) == stamp


@pytest.mark.parametrize("text", ["03/04/2022", "2022-10-30T01:00", "0022-01-01"])
def test_a_time_that_could_be_misread_is_refused(text):
    with pytest.raises(UsageError):
        Clock("Europe/London").parse(text)


def test_spans_are_read_as_hours():
    assert [parse_duration(text) for text in ("7h", "90D", "2w", "5")] == [7, 2160, 336, 5]
    with pytest.raises(UsageError):
        parse_duration("0h")
