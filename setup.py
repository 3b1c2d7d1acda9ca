"""Builds zset._core, and one module of kernels for each instruction set."""

import os
import platform
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

# No fast-math and no fused multiply-add: every instruction set must give the same bits.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"]
FLAGS += ["-Wno-maybe-uninitialized"]  # Loops over axes, which are never fewer than one.
ALWAYS_INLINE = ("CYTHON_INLINE", "inline __attribute__((always_inline))")
NUMPY_API = ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")


def module(name: str, flags: list[str], macro: tuple[str, str]) -> Extension:
    return Extension(
        f"zset.{name}",
        [f"zset_ext/{name}.pyx"],
        include_dirs=["zset_ext", np.get_include()],
        define_macros=[macro],
        extra_compile_args=FLAGS + flags + os.environ.get("ZSET_CFLAGS", "").split(),
        depends=[str(header) for header in Path("zset_ext").glob("*.h")],
    )


modules = [module("_core", [], NUMPY_API), module("_baseline", [], ALWAYS_INLINE)]
target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform().replace(
    "universal2", platform.machine()
)
if target.endswith("x86_64"):
    modules += [module("_avx2", AVX2, ALWAYS_INLINE), module("_avx512", AVX512, ALWAYS_INLINE)]

setup(
    ext_modules=cythonize(
        modules,
        build_dir="build/c",
        include_path=["zset_ext"],
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
