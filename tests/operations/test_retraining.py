from time import sleep

import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.cycle import run_cycle
from pm25cli.operations.journal import Journal
from pm25cli.operations.status import status
from pm25cli.training import promotion
from pm25cli.training.fitting import train
from tests.operations.replay import DAY, command


def scale(city, factor, first, last=100):
    """Multiply the readings of these days from now, before they arrive."""
    days = (city.readings["time"] - city.now) / DAY
    city.readings.loc[(days > first) & (days <= last), "pm25"] *= factor


def test_a_better_model_is_tested_on_unseen_days_refitted_and_can_be_rolled_back(city, monkeypatch):
    shelf, fitted, fit = ModelShelf(city.workspace), [], promotion.fit
    monkeypatch.setattr(
        promotion, "fit", lambda *given: fitted.append(given[-1].panel.hours[-1]) or fit(*given)
    )
    scale(city, 3, 0)
    city.advance(29 * 24)
    assert promotion.reason_to_retrain(city.workspace) is None
    city.advance(24)

    outcome = run_cycle(city.workspace)

    assert (outcome.exit_code, outcome.issued.record.model_id) == (0, "climatology-1")
    contest = Journal(city.workspace, "retraining").content["last"]
    assert contest["challenger_rmse"] < contest["current_rmse"]
    assert pd.Timestamp(contest["first"]) == city.now - 14 * DAY
    assert list(map(city.workspace.clock.time, fitted)) == [city.now - 14 * DAY, city.now]
    assert shelf.current() == "climatology-2"

    command(city.workspace, "models", "use", "climatology-1")
    city.advance(10 * 24)
    assert run_cycle(city.workspace, retrain=True).issued.record.model_id == "climatology-1"
    assert (shelf.current(), len(fitted)) == ("climatology-1", 2)


def test_a_worse_model_is_dropped_and_the_next_try_waits_a_week(city):
    scale(city, 5, 0, 16)
    city.advance(30 * 24)
    assert "The current model stays" in command(city.workspace, "run")[1]
    assert ModelShelf(city.workspace).ids() == ["climatology-1"]
    journal = Journal(city.workspace, "retraining")
    city.now += 6 * DAY
    assert not journal.is_due("next")
    city.now += DAY
    assert journal.is_due("next")


def test_training_that_overruns_leaves_the_forecast_and_the_model_and_shows_in_status(city):
    city.configure("[operations]\ntraining_deadline_seconds = 0.3")
    city.advance(30 * 24)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(promotion, "fit", lambda *_: sleep(600))
        outcome = run_cycle(city.workspace)
    assert outcome.exit_code == 3
    assert "training_deadline_seconds" in outcome.problems[0]
    city.advance(1)
    assert run_cycle(city.workspace).exit_code == 0
    assert ModelShelf(city.workspace).ids() == ["climatology-1"]
    assert "Retraining has not finished" in status(city.workspace)["problems"][0]


def test_no_test_is_made_on_hours_that_the_current_model_saw(city):
    city.advance(24)
    with pytest.raises(Pm25Error, match="too little to test"):
        promotion.retrain(city.workspace)


def test_backfilled_history_makes_a_model_due_but_history_left_out_on_purpose_does_not(city):
    shelf, start = ModelShelf(city.workspace), city.now
    shelf.use(train(city.workspace, since=start - 20 * DAY).card.id, pinned=False)
    city.advance(48)
    assert promotion.reason_to_retrain(city.workspace) is None
    shelf.use("climatology-1", pinned=False)
    assert promotion.reason_to_retrain(city.workspace) is None
    older = city.readings[city.readings["time"] <= start]
    city.workspace.series.write("import", [Batch("hourly", older.assign(time=older["time"] - 40 * DAY))])
    assert "much history has arrived" in promotion.reason_to_retrain(city.workspace)
