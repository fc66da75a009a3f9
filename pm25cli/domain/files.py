"""Writing files so that a reader, or the next run after a crash, never meets half of one."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pm25cli.domain.errors import BusyError

ABANDONED_AFTER_SECONDS = 24 * 3600


def flush(path: Path) -> None:
    """Put a file's content on the disk before a rename makes it count."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.draft")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_abandoned_drafts(folder: Path) -> None:
    """Delete what killed processes left under `folder`, sparing drafts that may still be in use."""
    for draft in list(folder.rglob(".*.draft")):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


@contextmanager
def locked(path: Path, activity: str, wait_seconds: float = 0) -> Iterator[None]:
    """Hold an operating-system lock, which dies with its process and so cannot be left stuck."""
    from filelock import FileLock, Timeout  # It loads asyncio, which most commands never need.

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise BusyError(f"Another pm25 process is {activity}. Run this again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()
