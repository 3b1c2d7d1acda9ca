"""Measures the C heap and the interpreter's, to find leaks, and makes the interpreter's fail."""

import ctypes
import gc
import sys
from types import CodeType, FunctionType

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


def allocation_hooks():
    """CPython's `set_nomemory` and `remove_mem_hooks`, made safe for the code loaded so far.

    When Python 3.12 or 3.13 has no memory for a lambda, a generator expression or an inner
    function, it releases that function's code twice. So such code gets references to spare.
    """
    if (3, 12) <= sys.version_info < (3, 14):
        codes = [found.__code__ for found in gc.get_objects() if type(found) is FunctionType]
        for code in codes:
            for inner in code.co_consts:
                if type(inner) is CodeType and sys.getrefcount(inner) < 2**16:
                    ctypes.c_ssize_t.from_address(id(inner)).value += 2**20
                    codes.append(inner)
    return pytest.importorskip("_testcapi")
