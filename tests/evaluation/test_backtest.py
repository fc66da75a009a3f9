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
