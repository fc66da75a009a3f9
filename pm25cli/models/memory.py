"""Keeping what a model works out from a whole panel, which would cost too much for every batch."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from pm25cli.features.panel import Panel


def once_a_panel[Owner, Result](work: Callable[[Owner, Panel], Result]) -> Callable[[Owner, Panel], Result]:
    """Like `functools.cache`, but a result goes when its owner or its panel does."""
    known = WeakKeyDictionary[Owner, WeakKeyDictionary[Panel, Result]]()

    @wraps(work)
    def remembered(owner: Owner, panel: Panel) -> Result:
        results = known.setdefault(owner, WeakKeyDictionary())
        if panel not in results:
            results[panel] = work(owner, panel)
        return results[panel]

    return remembered
