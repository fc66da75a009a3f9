"""Doing the next pieces of work on other threads while this one is in use."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

WORKERS = max(1, min(8, (os.cpu_count() or 1) // 2))


def built_ahead[Item, Result](
    build: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS
) -> Iterator[Result]:
    """Like `map`, and only a few results ahead of their use, which bounds memory."""
    waiting = deque[Future[Result]]()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            waiting.append(pool.submit(build, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
