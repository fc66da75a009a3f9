"""Opening NetCDF, GRIB and zips of them, whatever the file is named."""

import errno
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pm25cli.domain.errors import Pm25Error

if TYPE_CHECKING:
    import xarray as xr

    from pm25cli.sources.grib import Wanted

SIGNATURES = {
    "netcdf": (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05"),
    "grib": (b"GRIB",),
    "geotiff": (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+"),
    "zip": (b"PK\x03\x04",),
}
GRID_STARTS = (*SIGNATURES["netcdf"], *SIGNATURES["grib"], *SIGNATURES["geotiff"])
LARGEST_MEMBER_BYTES = 20 * 2**30


def format_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(4)
    return next((name for name, signatures in SIGNATURES.items() if start in signatures), None)


def extra(module: str, name: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Pm25Error(f'Reading this format needs an extra. Run `pip install "pm25cli[{name}]"`.') from None


@contextmanager
def reporting_unreadable(path: Path) -> Iterator[None]:
    """Reading can fill the temporary folder, which is no reason to give the file up."""
    try:
        yield
    except FileNotFoundError, PermissionError:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None
        raise Pm25Error(f"{path.name} is cut short or damaged ({error}). Download it again.") from None


def datasets_in(path: Path, wanted: Wanted) -> Iterator[xr.Dataset]:
    """The file's data sets, each open only until the next is asked for.

    NetCDF is left unread. GRIB is read at once, and only its `wanted` points are kept.
    """
    import xarray as xr

    from pm25cli.sources import wrf

    match format_of(path):
        case "netcdf":
            with xr.open_dataset(path, engine="netcdf4", decode_timedelta=True, cache=False) as dataset:
                _require_whole(path, dataset)
                yield wrf.as_forecast(dataset) if wrf.is_wrf(dataset) else dataset
        case "grib":
            yield from extra("pm25cli.sources.grib", "grib").grib_datasets(path, wanted)
        case "zip":
            with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
                for member in archive.infolist():
                    if member.file_size > LARGEST_MEMBER_BYTES:
                        raise Pm25Error(f"{path.name} holds a file of over 20 GB. Download shorter periods.")
                    file = Path(archive.extract(member, folder))
                    if file.is_file() and format_of(file) in ("netcdf", "grib"):
                        yield from datasets_in(file, wanted)
        case _:
            raise Pm25Error(f"{path.name} is neither NetCDF nor GRIB. Check what was downloaded.")


def _require_whole(path: Path, dataset: xr.Dataset) -> None:
    """The library reads the missing end of a classic file as zeros, which unpack to plausible weather."""
    with path.open("rb") as file:
        classic = file.read(3) == b"CDF"
    stored = sum(v.size * v.encoding["dtype"].itemsize for v in dataset.data_vars.values() if v.ndim > 1)
    if classic and path.stat().st_size < stored:
        raise EOFError("it is smaller than its own header says")
