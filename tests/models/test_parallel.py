import time
from contextlib import contextmanager
from threading import Barrier

import pytest

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.progress import display, track
from pm25cli.models.parallel import side_by_side
from pm25cli.operations.deadlines import deadline


def plod(done):
    for step in track(range(2000), "Plodding"):
        time.sleep(0.01)
        done.append(step)


def test_jobs_overlap_and_answer_in_their_order():
    both = Barrier(2, timeout=20)

    def job(answer, pause):
        both.wait()
        time.sleep(pause)
        return answer

    assert side_by_side(lambda: job("slow", 0.1), lambda: job("quick", 0)) == ["slow", "quick"]


def test_the_callers_display_sees_every_jobs_progress():
    seen = []

    @contextmanager
    def record(description, total):
        yield lambda amount: seen.append(description)

    token = display.set(record)
    try:
        side_by_side(lambda: list(track("ab", "two")), lambda: side_by_side(lambda: list(track("a", "one"))))
    finally:
        display.reset(token)
    assert sorted(seen) == ["one", "two", "two"]


def test_a_failure_is_reported_and_ends_the_others_even_nested_ones():
    done = []

    def fail():
        raise Pm25Error("No luck.")

    with pytest.raises(Pm25Error, match="No luck"):
        side_by_side(lambda: side_by_side(lambda: plod(done), lambda: plod(done)), fail)
    assert len(done) < 2000


def test_a_deadline_ends_every_job():
    done = []
    with pytest.raises(Pm25Error, match="stopped after"), deadline(0.1, "training_deadline_seconds"):
        side_by_side(lambda: plod(done), lambda: plod(done))
    count = len(done)
    time.sleep(0.1)
    assert len(done) == count < 2000
