"""Keeping the peak memory of a conversion low."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_USUAL_THRESHOLD = 32 << 20  # What glibc's own adjustment rises to.


@contextmanager
def without_fragmentation() -> Iterator[None]:
    """Have glibc map each large tensor apart. Tracing a tower otherwise leaves its heap at four times the weights."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 1 << 20)
    try:
        yield
    finally:
        mallopt(_M_MMAP_THRESHOLD, _USUAL_THRESHOLD)
        mallopt(_M_TRIM_THRESHOLD, 2 * _USUAL_THRESHOLD)
