"""A time limit for work that does not watch the clock itself."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pm25cli.domain.errors import Pm25Error

REPEAT_SECONDS = 5


class _Overdue(BaseException):
    """Not an `Exception`, so that no handler on its way out takes it for a failure of its own."""


def _interrupt(*_: object) -> None:
    raise _Overdue


@contextmanager
def deadline(seconds: float, setting: str) -> Iterator[None]:
    """Stop the block with an error that names `setting`. It takes a Unix signal, and so the main thread."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, _interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds, REPEAT_SECONDS)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Overdue:
        raise Pm25Error(
            f"It was stopped after {seconds:g} seconds. If it needs longer, raise operations.{setting} "
            "in pm25.toml."
        ) from None
    finally:
        signal.signal(signal.SIGALRM, previous)
