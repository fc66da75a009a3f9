"""Doing the next pieces of work on other threads while this one is in use."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

WORKERS = max(1, min(8, (os.cpu_count() or 1) // 2))
MONTHS_AT_ONCE = 2
"""A national network's month takes half a gigabyte to work on."""


def built_ahead[Item, Result](
    build: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS
) -> Iterator[Result]:
    """Like `map`, and only a few results ahead of their use, which bounds memory."""
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(build, items, buffersize=2 * workers)
