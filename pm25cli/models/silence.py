"""Keeping the start-up noise of TensorFlow and LiteRT from the user, and from cron's mail."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path


@contextmanager
def silenced() -> Iterator[None]:
    """Their C++ writes to the process's standard error before any setting can stop it."""
    sys.stderr.flush()
    kept = os.dup(2)
    with (
        Path(os.devnull).open("w") as nowhere,
        redirect_stdout(nowhere),
        warnings.catch_warnings(action="ignore"),
    ):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(kept, 2)
            os.close(kept)
