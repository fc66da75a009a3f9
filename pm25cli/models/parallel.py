"""Running long jobs at the same time, so that one's compiling and drawing leave no core idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from pm25cli.domain.progress import Advance, display


def side_by_side(first: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
    """Each job's result. If one fails, or the caller is interrupted, the rest end at their next progress.

    The first runs on the caller's thread, where an interrupt stops it at once.
    """
    shown, failures = display.get(), list[BaseException]()

    @contextmanager
    def watched(description: str, total: float) -> Iterator[Advance]:
        with shown(description, total) as advance:

            def checked(amount: float) -> None:
                if failures:
                    raise CancelledError
                advance(amount)

            yield checked

    def run(job: Callable[[], Any]) -> Any:
        display.set(watched)
        try:
            return job()
        except BaseException as failure:
            failures.append(failure)
            raise

    with ThreadPoolExecutor(max(1, len(others))) as pool:
        try:
            futures = [pool.submit(run, job) for job in others]
            return [copy_context().run(run, first), *(future.result() for future in futures)]
        except CancelledError:
            raise failures[0] from failures[0].__cause__
        except BaseException as interruption:
            failures.append(interruption)
            raise
