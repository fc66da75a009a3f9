"""Running a saved network without Keras."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.models.silence import silenced

Run = Callable[[list[np.ndarray]], FloatArray]


def litert(path: Path) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    with silenced():
        interpreter = Interpreter(model_content=path.read_bytes())
        interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner()
    return lambda inputs: next(
        iter(runner(**{f"input{place}": v for place, v in enumerate(inputs)}).values())
    )
