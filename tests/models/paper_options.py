"""Options under which each of the papers' models learns a simulated city in a few seconds."""

_SHORT = {"epochs": 2, "steps": 80, "batch": 32, "learning_rate": 0.01, "drop_period": 1, "patience": 0}
_EXTENDED = _SHORT | {"nodes": 32, "lag": 12}

QUICK_OPTIONS = {
    "mlr": {},
    "svr": {"samples": 3000, "landmarks": 32},
    "bpnn": _SHORT | {"units": [16]},
    "lstm": _SHORT | {"units": [16], "lag": 3},
    "cnn-lstm": _SHORT | {"units": [16], "kernels": 4},
    "lstme": _EXTENDED | {"units": [8]},
    "ts-lstme": _EXTENDED | {"units": 4},
    "cr-lstm": _EXTENDED | {"filters": 4},
}
