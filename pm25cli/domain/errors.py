"""Failures a user can act on. Each message names the thing, the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches

DONE_IN_PART = 3
"""The exit code of a command that left something out."""


class Pm25Error(Exception):
    exit_code = 1


class UsageError(Pm25Error):
    """An option's value makes no sense, whatever the workspace holds."""

    exit_code = 2


class BusyError(Pm25Error):
    """Another process holds a lock that this one needs."""

    exit_code = 75


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the first few when none is near."""
    by_case = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_case, n=1):
        return f'Did you mean "{by_case[near[0]]}"?'
    names = list(by_case.values())
    return f"Choose from: {', '.join(names[:15])}{', ...' if len(names) > 15 else ''}."
