"""Where words go: results to standard output; problems and progress to standard error; all to the log.

Library code only calls `logging` and `domain.progress`. On a terminal that becomes Rich output; off one,
plain lines with a timestamp.
"""

import io
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from pm25cli.domain import progress

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("pm25cli")
STAMP = "%Y-%m-%dT%H:%M:%S%z"
PLAIN_PROGRESS_SECONDS = 15
_quiet = False
_drawing = Lock()


class _Screen(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        problem = record.levelno >= logging.WARNING
        stream = sys.stderr if problem else sys.stdout
        prefix = f"{record.levelname.capitalize()}: " if problem else ""
        stamp = "" if stream.isatty() else time.strftime(f"{STAMP} ")
        with suppress(BrokenPipeError):
            print(f"{stamp}{prefix}{record.getMessage()}", file=stream, flush=True)


class _LogFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by the work that it stops, not once for every line of the log."""


def start(quiet: bool) -> None:
    global _quiet
    _quiet = quiet
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log.handlers[:] = [_Screen(logging.WARNING if quiet else logging.INFO)]
    log.setLevel(logging.INFO)
    log.propagate = False
    progress.display.set(_bar if sys.stderr.isatty() and not quiet else _lines)


def log_to(path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    handler = _LogFile(path, maxBytes=2_000_000, backupCount=5, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", STAMP))
    log.handlers[1:] = [handler]


def show(text: str) -> None:
    """Print a result as it is, unless `--quiet`."""
    if not _quiet:
        print(text)


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a result table, unless `--quiet`. Cells are never read as markup, and never cut in a pipe."""
    if _quiet:
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 400)
    console.print(f"\n{title}", style="bold")
    console.print(table)


@cache
def _bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    console = Console(stderr=True)
    return Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    )


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    with _drawing:
        bars = _bars()
        task = bars.add_task(description, total=total)
        bars.start()
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        with _drawing:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


@contextmanager
def _lines(description: str, total: float) -> Iterator[progress.Advance]:
    done, reported = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, reported
        done += amount
        if time.monotonic() - reported >= PLAIN_PROGRESS_SECONDS:
            reported = time.monotonic()
            log.info("%s: %.0f%%", description, 100 * done / max(total, 1))

    yield advance
