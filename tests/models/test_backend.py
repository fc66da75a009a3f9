import numpy as np

from pm25cli.models.backend import fit_network, keras


def test_the_training_step_is_traced_once():
    traces, ones = [], np.ones((4, 1), np.float32)

    def loss(target, estimate):
        traces.append(estimate)
        return (target - estimate) ** 2

    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    network.compile("adam", loss)
    fit_network(network, lambda _: (ones, ones), 3, 2, "Training")
    assert len(traces) == 1
    assert int(network.optimizer.iterations) == 6
