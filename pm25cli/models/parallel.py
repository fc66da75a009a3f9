"""Running long jobs at the same time, so that one's compiling and drawing leave no core idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from threading import Event
from typing import Any

from pm25cli.domain.progress import Advance, display


def side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    """Each job's result. If one fails, or the caller is interrupted, the rest end at their next progress."""
    shown, ended = display.get(), Event()

    @contextmanager
    def watched(description: str, total: float) -> Iterator[Advance]:
        with shown(description, total) as advance:

            def checked(amount: float) -> None:
                if ended.is_set():
                    raise CancelledError
                advance(amount)

            yield checked

    with ThreadPoolExecutor(len(jobs), initializer=lambda: display.set(watched)) as pool:
        try:
            futures = [pool.submit(job) for job in jobs]
            for future in as_completed(futures):
                future.result()
        finally:
            ended.set()
    return [future.result() for future in futures]
