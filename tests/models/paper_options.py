"""Options under which each of the papers' models learns a simulated city in a few seconds."""

_SHORT = {"epochs": 2, "steps": 80, "batch": 32, "learning_rate": 0.01, "drop_period": 1, "patience": 0}
_EXTENDED = _SHORT | {"nodes": 32, "lag": 12}
# With a lag of 24 there is one unit to compile.
_ONE_UNIT = _EXTENDED | {"lag": 24, "steps": 50}

QUICK_OPTIONS = {
    "mlr": {},
    "svr": {"samples": 3000, "landmarks": 32},
    "bpnn": _SHORT | {"units": [16]},
    "lstm": _SHORT | {"units": [16], "lag": 3},
    "cnn-lstm": _SHORT | {"units": [16], "kernels": 4},
    "lstme": _EXTENDED | {"units": [8]},
    "ts-lstme": _ONE_UNIT | {"units": 4},
    "cr-lstm": _ONE_UNIT | {"filters": 4},
}
