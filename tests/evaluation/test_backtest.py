import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from pm25cli.training.evaluating import evaluate
from tests.simulated import simulated_workspace


@pytest.mark.parametrize("refit", [None, 240])
def test_a_baseline_scores_the_same_whether_asked_for_or_run_beside(tmp_path, refit):
    workspace, _ = simulated_workspace(tmp_path, days=90, stations=2)

    def run(*models):
        kept = []
        result = evaluate(workspace, models, 48, refit=refit, keep=kept.append)
        assert list(pd.concat(kept)["model"].unique()) == list(models)
        return result

    beside, asked = run("climatology"), run("climatology", "persistence")
    assert list(beside.scores["model"].unique()) == ["climatology", "persistence"]
    for name in ("scores", "daily_scores", "comparisons"):
        pd.testing.assert_frame_equal(getattr(beside, name), getattr(asked, name))


def test_forecasts_are_kept_on_the_callers_thread_where_its_database_is_open(tmp_path):
    workspace, _ = simulated_workspace(tmp_path, days=40, stations=2)
    with closing(sqlite3.connect(":memory:")) as database:

        def keep(table):
            table[["station", "pm25"]].to_sql("forecasts", database, if_exists="append")

        result = evaluate(workspace, ["persistence"], 6, keep=keep)
        assert database.execute("select count(*) from forecasts").fetchone() == (result.issue_count * 2 * 6,)
