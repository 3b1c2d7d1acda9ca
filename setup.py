"""Builds the core, the patterns, search, shapes, and the kernels for each instruction set."""

import os
import platform
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

# No fast-math and no fused multiply-add: every instruction set must give the same bits.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
# Without this, GCC 12 can take a loop over two arrays of one struct for a null dereference.
FLAGS += ["-fno-delete-null-pointer-checks"]
FLAGS += ["-fno-lto"]  # Some Pythons ask for it, and then each module is compiled twice.
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"]
FLAGS += ["-Wno-maybe-uninitialized"]  # Loops over axes, which are never fewer than one.
FLAGS += ["-Wno-unused-variable"]  # datetime.h defines one.
EXTRA = os.environ.get("ZSET_CFLAGS", "").split()
KERNELS = [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
# Without C lines, tracebacks confuse the included files' lines of the same number.
CORE = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"), ("CYTHON_CLINE_IN_TRACEBACK", "1")]


def accepted(*flags: str) -> list[str]:
    """Those of the flags that the compiler knows. Making an sdist needs no compiler."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    if not shutil.which(compiler[0]):
        return []
    probe = [*compiler, "-Werror", "-fsyntax-only", "-x", "c", os.devnull]
    return [f for f in flags if not subprocess.run([*probe, f], capture_output=True).returncode]


def module(name: str, flags: list[str], macros: list[tuple[str, str]]) -> Extension:
    return Extension(
        f"zset.{name}",
        [f"zset_ext/zset/{name}.pyx"],
        include_dirs=["zset_ext/port", np.get_include()],
        define_macros=macros,
        extra_compile_args=FLAGS + flags + EXTRA,
        extra_link_args=EXTRA,
        depends=[str(header) for header in Path("zset_ext/port").glob("*.h")],
    )


# These save a tenth of a small call. GCC's own `rep stos` and `rep movs` are slow to start.
SMALL_CALLS = accepted("-mstringop-strategy=libcall", "-fno-plt")
modules = [module(name, SMALL_CALLS, CORE) for name in ("_core", "_patterns", "_search", "_shapes")]
modules += [module("_baseline", [], KERNELS)]
target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform().replace(
    "universal2", platform.machine()
)
if target.endswith("x86_64"):
    modules += [module("_avx2", AVX2, KERNELS), module("_avx512", AVX512, KERNELS)]

if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=cythonize(
            modules,
            nthreads=os.cpu_count(),
            c_line_in_traceback=True,
            build_dir="build/c",
            include_path=["zset_ext", "zset_ext/port", "zset_ext/engine", "zset_ext/kernels"],
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "autotestdict": False,
                "cdivision": True,
                "freethreading_compatible": True,
            },
        ),
        options={
            "build": {"build_base": "build/custom" if EXTRA else "build"},
            "build_ext": {"parallel": os.cpu_count(), "force": bool(EXTRA)},
        },
    )
