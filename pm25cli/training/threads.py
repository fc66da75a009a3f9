"""Keeping NumPy to one thread while models train and are scored."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The matrices are small. More threads only spin, and on a busy machine wait for each other."""
    with threadpool_limits(1, "blas"):
        yield
