"""How much of the C heap and of the interpreter's is in use, for tests of leaks."""

import ctypes
import gc
import sys

import pytest

_C = ctypes.CDLL(None)
SANITIZED = hasattr(_C, "__sanitizer_get_current_allocated_bytes")


class _MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def bytes_in_use():
    """Each of the interpreter's small blocks counts as 32 bytes."""
    gc.collect()
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    if SANITIZED:
        count = getattr(_C, "__sanitizer_get_current_allocated_bytes")
        count.restype = ctypes.c_size_t
        return count() + 32 * sys.getallocatedblocks()
    if not hasattr(_C, "mallinfo2"):
        pytest.skip("measuring the heap needs glibc 2.33 or AddressSanitizer")
    _C.mallinfo2.restype = _MallocInfo
    counts = _C.mallinfo2().counts
    return counts[4] + counts[7] + 32 * sys.getallocatedblocks()  # Mapped, and from the arenas.


def leaks(work):
    """Whether memory grows once `work` has filled the caches. Under the sanitizer it is exact."""
    work()
    work()
    before = bytes_in_use()
    for _ in range(5):
        work()
    return bytes_in_use() - before > (500 if SANITIZED else 100_000)
