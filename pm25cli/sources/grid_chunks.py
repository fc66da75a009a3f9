"""Picking scattered cells out of a compressed NetCDF 4 variable, which is how ERA5 comes.

Nearly all the time goes into unpacking chunks. The netCDF library does that on one core, and then puts the
bytes of every value back in order. Here libdeflate unpacks on several, and only wanted cells are rebuilt.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import deflate
import h5py
import numpy as np
import xarray as xr

from pm25cli.domain.arrays import FloatArray, IntArray

MOST_THREADS = 4
SHUFFLED_AND_DEFLATED = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]


def read_cells(array: xr.DataArray, cells: IntArray) -> FloatArray | None:
    """Values at `cells`, which are indices into the last axes, shaped (axis, cell), as the new last axis.

    None unless the variable is plain floats stored in that way, with NaN for a gap.
    """
    encoding = array.encoding
    marks = [
        encoding.get(name, np.nan) for name in ("_FillValue", "missing_value", "scale_factor", "add_offset")
    ]
    if not (encoding.get("zlib") and encoding["dtype"].kind == "f" and np.isnan(np.hstack(marks)).all()):
        return None
    with h5py.File(encoding["source"], locking=False) as file:
        stored = file.get(str(array.name))
        if stored is None or stored.shape != array.shape:
            return None
        layout = stored.id.get_create_plist()
        if [layout.get_filter(n)[0] for n in range(layout.get_nfilters())] != SHUFFLED_AND_DEFLATED:
            return None
        if stored.id.get_num_chunks() < np.prod(-(-np.array(stored.shape) // stored.chunks)):
            return None
        return _gathered(stored, cells)


def _gathered(stored: h5py.Dataset, cells: IntArray) -> FloatArray | None:
    split, dtype, chunk = stored.ndim - len(cells), stored.dtype, stored.chunks
    shape, tile = stored.shape[:split], np.array(chunk[split:])[:, None]
    values = np.empty((*shape, cells.shape[1]), np.float32)
    corners, handle, reading = cells // tile * tile, stored.id, threading.Lock()

    def unpack(starts: tuple[int, ...], corner: IntArray) -> bool:
        # HDF5 is not safe for threads, and h5py does not guard this call.
        with reading:
            skipped_filters, packed = handle.read_direct_chunk((*starts, *corner))
        if skipped_filters:
            return False
        try:
            content = deflate.zlib_decompress(packed, int(np.prod(chunk)) * dtype.itemsize)
        except deflate.DeflateError as error:
            raise ValueError(error) from None
        inside = np.flatnonzero((corner == corners.T).all(axis=1))
        wanted = np.ravel_multi_index(tuple(cells[:, inside] % tile), chunk[split:])
        # A shuffled chunk holds the first bytes of all its values, then the second bytes, and so on.
        planes = np.frombuffer(content, np.uint8).reshape(dtype.itemsize, *chunk[:split], -1)
        picked = np.stack([plane.take(wanted, axis=-1) for plane in planes], axis=-1).view(dtype)[..., 0]
        target = values[tuple(slice(at, at + size) for at, size in zip(starts, chunk, strict=False))]
        target[..., inside] = picked[tuple(map(slice, target.shape[:-1]))]
        return True

    starts = product(*(range(0, size, step) for size, step in zip(shape, chunk, strict=False)))
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        done = list(pool.map(lambda task: unpack(*task), product(starts, np.unique(corners, axis=1).T)))
    return values if all(done) else None
