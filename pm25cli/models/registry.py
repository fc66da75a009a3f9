"""Every model by name. A module is imported only when its model is used, since some load TensorFlow."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pm25cli.domain.errors import UsageError, suggestion
from pm25cli.models.base import Model

MODELS = {
    "persistence": "persistence.Persistence",
    "climatology": "climatology.Climatology",
    "gbm": "gbm.GradientBoosting",
    "boxnet": "boxnet.BoxNet",
    "cr-lstm": "papers.cr_lstm.CrLstm",
    "ts-lstme": "papers.cr_lstm.SlidingLstmExtended",
    "lstme": "papers.cr_lstm.LstmExtended",
    "cnn-lstm": "papers.cnn_lstm.CnnLstm",
    "lstm": "papers.cnn_lstm.Lstm",
    "bpnn": "papers.cnn_lstm.BackPropagation",
    "mlr": "papers.regression.LinearRegression",
    "svr": "papers.regression.SupportVectorRegression",
}
BASELINES = ("persistence", "climatology")
OWN_MODELS = ("boxnet", "gbm")
"""They err alike, so one close guess at their intervals serves both."""


def model_type(kind: str) -> type[Model[Any]]:
    if kind not in MODELS:
        raise UsageError(f'There is no model "{kind}". {suggestion(kind, MODELS)}')
    module, _, name = MODELS[kind].rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


def create_model(
    kind: str, horizon: int, options: Mapping[str, Any] | None = None, seed: int = 0
) -> Model[Any]:
    cls = model_type(kind)
    return cls(horizon, cls.options_type.checked(options or {}, f"The options of {kind}"), seed)
