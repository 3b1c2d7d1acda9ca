# Choosing the kernels for this processor, once, at import.

cdef str simd_name


def supported_simd():
    """The instruction sets that this processor can run, the best last."""
    return ["baseline"] + ["avx2"] * bool(has_avx2()) + ["avx512"] * bool(has_avx512())


def simd():
    """Name the kernels in use: "baseline", "avx2" or "avx512".

    The best that the processor supports are chosen at import, unless the environment variable
    ``ZSET_SIMD`` names others. All give the same results. O(1).

    >>> zset.simd() in ("baseline", "avx2", "avx512")
    True
    """
    return simd_name


def _use_simd(name):
    global kernels, simd_name
    if name not in supported_simd():
        raise ImportError(f"ZSET_SIMD is {name!r}, but this machine can run only "
                          f"{', '.join(supported_simd())}")
    module = importlib.import_module(f"zset._{name}")
    kernels = <const Kernels*>PyCapsule_GetPointer(module.table, b"zset.kernels")
    simd_name = name


_use_simd(os.environ.get("ZSET_SIMD") or supported_simd().pop())
