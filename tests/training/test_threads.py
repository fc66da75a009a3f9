from threadpoolctl import ThreadpoolController

from pm25cli.models.persistence import Persistence
from pm25cli.training.evaluating import evaluate
from pm25cli.training.fitting import train
from tests.simulated import simulated_workspace


def test_training_and_backtests_use_one_thread_and_give_the_rest_back(tmp_path, monkeypatch):
    workspace, _ = simulated_workspace(tmp_path, days=40, stations=1)
    blas, predict, seen = ThreadpoolController().select(user_api="blas"), Persistence.predict, []

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def watched(model, windows):
        seen.append(threads())
        return predict(model, windows)

    monkeypatch.setattr(Persistence, "predict", watched)
    with blas.limit(limits=2):
        train(workspace, "persistence", 6)
        in_training = len(seen)
        evaluate(workspace, ["persistence"], 6, "2023-04-20")
        assert threads() == {2}
    assert 0 < in_training < len(seen) and all(counts == {1} for counts in seen)
