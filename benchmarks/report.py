"""Keeps the figures in docs/benchmark-results.md, which is both their store and their page.

The headline table of docs/benchmarks.md and the README's chart are made from that page, so they
stay whole when only some rows are run.
"""

from __future__ import annotations

import ast
import datetime
import platform
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import zset
from harness import COLUMNS, Cells, Result

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
RESULTS, OVERVIEW = DOCS / "benchmark-results.md", DOCS / "benchmarks.md"

# Each suite's module, and the heading of its table. Its docstring introduces the table.
SUITES = {
    "points": "Points",
    "point_changes": "Moving points, and single calls",
    "point_queries": "Other queries on points",
    "point_variety": "Other kinds of points and batches",
    "attributes": "Attributes",
    "whole_sets": "Pairs and clusters",
    "extents": "Intervals and rectangles",
    "shapes": "Shapes",
    "ordered": "Sorted sets and numbers",
    "keys": "Composite keys",
    "codes": "Morton codes",
    "frames": "Data frames",
    "pattern_classes": "Patterns",
    "document_search": "Search, JSON and time series",
    "typos": "Typos",
    "store_commands": "The Store",
    "on_redis": "On Redis",
}

HEADLINES = {
    "build, 2-D": "Index a million 2-D points (time for each point)",
    "nearest 10, 2-D": "Find a point's 10 nearest neighbours",
    "within, 2-D": "Find the 30 or so points within a radius",
    "geo nearest 10, places": "Find the 10 nearest of 234,908 places on the globe",
    "move 1%, 2-D": "Move 1% of the points (time for each move)",
    "move 1%, then query, 2-D": "The same, then find neighbours for 10,000 (time for each query)",
    "rectangles: window, 15 hits": "Find the rectangles that overlap a window",
    "intervals: 3 hits": "Find the intervals that overlap an interval",
    "shapes: 500,000 points in 3,233 counties": "Find which of 3,233 counties a point is in",
    "NumericIndex: range of 30": "Find the 30 or so numbers in a range",
    "SortedSet: change": "Change a score in a sorted set, in one call",
    "Search: word, tag and range": "Search 100,000 documents by word, tag and price, in one call",
}

INTRODUCTION = """# Benchmark results

`make bench` writes this page, so edit the suites in [benchmarks/](../benchmarks) instead.
[Benchmarks](benchmarks.md) gives the method and the usual sizes. A time is for one operation, and
a ratio is the fastest peer's time divided by zset's: above 1x, zset is faster. A target is the
least ratio, or the most bytes, that zset aims for. [Runs](#runs) says when and where each row was
measured."""


def this_run() -> str:
    processor = platform.processor()
    if sys.platform == "linux":  # There, that is at most the architecture.
        fields = dict(re.findall(r"(.+?)\t+: (.*)", Path("/proc/cpuinfo").read_text()))
        names = "model name", "cpu family"
        processor = ", family ".join(fields[name] for name in names if name in fields)
    system = f"{processor or platform.machine()}, {zset.simd()}, Python {platform.python_version()}"
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y-%m-%d}: {system}"


def table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(head)
    rule = ["--:" if name in ("zset", "Ratio", "Run") else "---" for name in head]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *rows])


class Report:
    def __init__(self) -> None:
        # For each heading, and each row's name: its cells, and the run that measured it.
        self.sections: dict[str, dict[str, tuple[Cells, str]]] = {}
        text = RESULTS.read_text("utf-8") if RESULTS.exists() else ""
        runs = dict(re.findall(r"^(\d+)\. (.*)", text, re.MULTILINE))
        for section in text.split("\n## ")[1:]:
            heading, *lines = section.splitlines()
            rows = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")][2:]
            self.sections[heading] = {row[0]: (Cells(*row[:-1]), runs[row[-1]]) for row in rows}

    def cells(self) -> dict[str, Cells]:
        return {name: row[0] for rows in self.sections.values() for name, row in rows.items()}

    def record(self, suite: str, names: list[str], result: Result) -> None:
        """Replace one row. `names` is all of the suite's, which orders them and drops old ones."""
        rows = self.sections.get(SUITES[suite], {}) | {result.name: (result.cells(), this_run())}
        self.sections[SUITES[suite]] = {name: rows[name] for name in names if name in rows}
        self.write_results()
        self.write_headlines()

    def write_results(self) -> None:
        runs = sorted({run for rows in self.sections.values() for _, run in rows.values()})
        parts = [INTRODUCTION]
        for suite, heading in SUITES.items():
            if rows := self.sections.get(heading):
                about = ast.get_docstring(ast.parse((HERE / f"{suite}.py").read_text("utf-8")))
                lines = [(*cells, str(runs.index(run) + 1)) for cells, run in rows.values()]
                command = f'`make bench ARGS="--suite {suite}"`'
                parts += f"## {heading}", about, command, table([*COLUMNS, "Run"], lines)
        parts += "## Runs", "\n".join(f"{number}. {run}" for number, run in enumerate(runs, 1))
        RESULTS.write_text("\n\n".join(parts) + "\n", "utf-8")

    def write_headlines(self) -> None:
        """Replace the first table of the overview."""
        cells = self.cells()
        rows = [
            (job, row.ours, row.theirs + " ns", row.ratio)
            for name, job in HEADLINES.items()
            if (row := cells.get(name))
        ]
        headlines = table(["Job", "zset", "Fastest peer", "Ratio"], rows) + "\n"
        text = OVERVIEW.read_text("utf-8")
        text = re.sub(r"(^\|.*\n)+", lambda _: headlines, text, count=1, flags=re.MULTILINE)
        OVERVIEW.write_text(text, "utf-8")
