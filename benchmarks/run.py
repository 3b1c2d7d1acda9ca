"""Run the benchmarks, and print each row as it is measured."""

from __future__ import annotations

import argparse
import gc
import os
import re
import sys
from importlib import import_module

os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"  # Before any peer loads.
os.environ["PARLAY_NUM_THREADS"] = "1"

import zset
from chart import draw
from harness import COLUMNS, OnKernels
from report import DOCS, SUITES, Report, this_run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for row names")
    parser.add_argument("--suite", action="append", choices=SUITES, help="run only this suite")
    parser.add_argument("--list", action="store_true", help="name the rows without running them")
    parser.add_argument("--save", action="store_true", help="write the results into docs/")
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        choices=zset._core.supported_simd(),
        help="repeat each row on this instruction set, which is printed but not saved",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    suites = {name: dict(import_module(name).rows()) for name in arguments.suite or SUITES}
    chosen = [(s, name) for s in suites for name in suites[s] if re.search(arguments.only, name)]
    if not chosen:
        sys.exit("no row matches; see --list")
    if arguments.list:
        print(*(name for _, name in chosen), sep="\n")
        return
    print(this_run(), COLUMNS.line(), sep="\n\n")
    report, met = Report(), 0
    gc.disable()  # Its pauses would fall on whoever makes the most objects.
    for suite, name in chosen:
        prepare = suites[suite][name]
        result = prepare().measure(name)
        met += result.met
        print(result.cells().line(), flush=True)
        if arguments.save:  # At once, so that a run that is stopped keeps what it has measured.
            report.record(suite, list(suites[suite]), result)
        for simd in arguments.also:
            print(OnKernels(simd, prepare()).measure(f"{name} ({simd})").cells().line(), flush=True)
    print(f"\n{met} of {len(chosen)} targets met")
    if arguments.save:
        draw(report.cells().values(), DOCS / "ratios.png")


if __name__ == "__main__":
    main()
