"""Run the benchmarks, and print a Markdown table as they go."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import platform
import re

os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"  # Before any peer loads.
os.environ["PARLAY_NUM_THREADS"] = "1"

import zset
from chart import draw
from harness import TABLE_HEAD, OnKernels

SUITES = ["points", "point_changes", "point_queries", "point_variety", "shapes", "codes"]
SUITES += ["ordered", "keys", "frames", "pattern_classes", "store_commands", "document_search"]
SUITES += ["typos", "whole_sets", "attributes", "extents", "on_redis"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for row names")
    parser.add_argument("--list", action="store_true", help="name the rows without running them")
    parser.add_argument("--chart", metavar="FILE", help="draw the headline ratios to this file")
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        choices=zset._core.supported_simd(),
        help="repeat each row on this instruction set",
    )
    arguments = parser.parse_args()
    rows = (  # Lazily, so that a row's data is freed once it has run.
        (name, prepare)
        for suite in SUITES
        for name, prepare in importlib.import_module(suite).rows()
        if re.search(arguments.only, name)
    )
    if arguments.list:
        print(*(name for name, _ in rows), sep="\n")
        return
    print(f"{zset.simd()}, Python {platform.python_version()}\n\n{TABLE_HEAD}")
    results = []
    gc.disable()  # Its pauses would fall on whoever makes the most objects.
    for name, prepare in rows:
        results.append(prepare().measure(name))
        print(results[-1].line(), flush=True)
        for simd in arguments.also:
            results.append(OnKernels(simd, prepare()).measure(f"{name} ({simd})"))
            print(results[-1].line(), flush=True)
    if not results:
        parser.error("no row matches; see --list")
    print(f"\n{sum(result.met for result in results)} of {len(results)} targets met")
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
