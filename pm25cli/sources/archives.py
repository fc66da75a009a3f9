"""The files inside folders, zips, zips in zips and gzip."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from pm25cli.domain.errors import Pm25Error

MOST_BYTES = 2**30
DEEPEST = 4
GZIP = b"\x1f\x8b"
DATA_ENDINGS = {
    *(
        ".csv",
        ".tsv",
        ".txt",
        ".dat",
        ".parquet",
        ".pq",
        ".xlsx",
        ".xlsm",
        ".xlsb",
        ".xls",
        ".ods",
        ".zip",
        ".gz",
    ),
    *(".nc", ".nc4", ".grib", ".grib2", ".grb", ".grb2", ".tif", ".tiff"),
}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, ValueError)
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Member:
    """A file that is not itself an archive."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Unreadable:
    name: str
    problem: str


@dataclass(frozen=True)
class Ignored:
    """A file found in a folder or zip whose ending is not that of data."""

    name: str


def read_limited(file: IO[bytes] | gzip.GzipFile, name: str, limit: int = MOST_BYTES) -> bytes:
    parts, size = [], 0
    while part := file.read(2**24):
        parts.append(part)
        if (size := size + len(part)) > limit:
            raise _too_large(name, limit)
    return b"".join(parts)


def gunzip(file: IO[bytes], name: str) -> bytes:
    try:
        return read_limited(gzip.GzipFile(fileobj=file), name)
    except _DAMAGE:
        raise _damaged(name) from None


def _damaged(name: str) -> Pm25Error:
    return Pm25Error(f"{name} is cut or damaged, and cannot be unpacked. Download it again.")


def _too_large(name: str, limit: int) -> Pm25Error:
    return Pm25Error(
        f"{name} is larger than the limit of {limit // 2**20:,} MB. Split it into smaller files."
    )


def files_under(folder: Path, skipped: Collection[Path]) -> list[Path | Ignored]:
    """A folder's files in the order of their names, without hidden ones and the `skipped` paths."""
    found: list[Path | Ignored] = []
    for parent, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = [n for n in folders if not _hidden(n) and Path(parent, n).resolve() not in skipped]
        paths = (Path(parent, name) for name in names if not _hidden(name))
        for path in (path for path in paths if path.resolve() not in skipped):
            found.append(path if _is_data(path.name) and path.is_file() else Ignored(str(path)))
    return sorted(found, key=lambda item: str(item) if isinstance(item, Path) else item.name)


def _raise(error: OSError) -> None:
    raise error


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")


def _is_data(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.suffix in DATA_ENDINGS and not path.stem.startswith(("readme", "licen"))


def unpack(path: Path) -> Iterator[Member | Unreadable | Ignored]:
    """The file itself, or all that it holds. One damaged member does not hide the others."""
    if path.is_file():
        return _unpack(str(path), lambda: path.open("rb"), path.stat().st_size, 0)
    return _unpack(str(path), lambda: path.open("rb"), 0, 0, seekable=False)


def _unpack(
    name: str, opener: Callable[[], IO[bytes]], size: int, depth: int, seekable: bool = True
) -> Iterator[Member | Unreadable | Ignored]:
    try:
        if depth > DEEPEST:
            raise Pm25Error(f"{name} lies more than {DEEPEST} archives deep. Unpack the outer ones first.")
        if not seekable and size > MOST_BYTES:
            raise _too_large(name, MOST_BYTES)
        with opener() as opened:
            file = opened if seekable else io.BytesIO(read_limited(opened, name))
            start = file.read(4)
            file.seek(0)
            if start.startswith(GZIP):
                inner = io.BytesIO(gunzip(file, name))
                yield from _unpack(name, lambda: inner, 0, depth + 1)
                return
            if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                with zipfile.ZipFile(file) as archive:
                    if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                        yield from _members(archive, name, depth)
                        return
                    size = sum(part.file_size for part in archive.infolist())
                file.seek(0)
            if size > MOST_BYTES:
                raise _too_large(name, MOST_BYTES)
            content = file.read()
        yield Member(name, content)
    except Pm25Error as error:
        yield Unreadable(name, str(error))
    except _DAMAGE:
        yield Unreadable(name, str(_damaged(name)))
    except OSError as error:
        yield Unreadable(name, f"{name} cannot be opened: {error.strerror or error}. Check the path.")


def _members(archive: zipfile.ZipFile, name: str, depth: int) -> Iterator[Member | Unreadable | Ignored]:
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        inner = f"{name}/{entry.filename}"
        if entry.is_dir() or any(map(_hidden, PurePosixPath(entry.filename).parts)):
            continue
        if not _is_data(entry.filename):
            yield Ignored(inner)
        elif entry.flag_bits & 1:
            yield Unreadable(inner, f"{inner} is protected by a password. Unpack it first.")
        else:
            yield from _unpack(
                inner, partial(archive.open, entry), entry.file_size, depth + 1, seekable=False
            )
