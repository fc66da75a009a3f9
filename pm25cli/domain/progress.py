"""How long work reports progress without knowing who, if anyone, is watching."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

display: ContextVar[Display] = ContextVar("display", default=lambda *_: nullcontext(lambda _: None))


def progress(description: str, total: float) -> AbstractContextManager[Advance]:
    """A block that calls what it is given with each amount of work done."""
    return display.get()(description, total)


def track[Item](items: Collection[Item], description: str) -> Iterator[Item]:
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
