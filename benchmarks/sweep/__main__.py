"""Time each public call against the last release, and flag what got slower.

Each version runs in a process of its own, and they take turns row by row. The exit status is 1 if
a row is slower or fails.
"""

import argparse
import json
import os
import re
import select
import sys
import sysconfig
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen, run

from rows import Row, all_rows, calls_without_rows

HERE = Path(__file__).resolve().parent
TOLERANCE = 1.15
TIMEOUT = 30  # Seconds for a row, with the building of its data.
# The seconds that a pause may last. One that is within its limit is never called slower.
LIMITS = {"thread frozen": 0.05, "signal delayed": 0.05, "writer's wait": 0.05, "worst call": 0.01}

Figures = dict[str, float]


class Worker:
    """The process of one version, which is started again after a crash or a hang."""

    def __init__(self, python: str, environment: dict[str, str], *arguments: object) -> None:
        self.command = [python, str(HERE / "worker.py"), *map(str, arguments)]
        self.environment = environment | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        self.process: Popen[str] | None = None

    def measure(self, row: Row) -> Figures | str:
        """The row's figures, or why there are none."""
        process = self.process = self.process or Popen(
            self.command, env=self.environment, stdin=PIPE, stdout=PIPE, text=True
        )
        print(row.name, file=process.stdin, flush=True)
        answered = select.select([process.stdout], [], [], TIMEOUT)[0]
        if answered and (reply := process.stdout.readline()):
            return json.loads(reply)
        self.stop()
        return "crashed" if answered else f"no answer in {TIMEOUT} s"

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


def is_slower(label: str, now: float, before: float) -> bool:
    if label == "gain":
        return before > TOLERANCE * now
    return now > max(TOLERANCE * before, LIMITS.get(label, 0))


def compare(row: Row, workers: list[Worker]) -> list[Figures | str]:
    """Each version's median figures. A row is measured again for as long as it seems slower."""
    rounds = []
    for _ in range(7 if row.meter in ("each", "once") else 3):
        rounds.append(results := [worker.measure(row) for worker in workers])
        if len(results) < 2 or str in map(type, results):
            return results
        now, before = (
            {label: median(figures[label] for figures in version) for label in version[0]}
            for version in zip(*rounds)
        )
        if not any(is_slower(label, now[label], before[label]) for label in now):
            break
    return [now, before]


def shown(label: str, figure: float) -> str:
    if label == "gain":
        return f"{figure:.2f}x"
    scale, unit = (1e9, "ns") if figure < 1e-6 else (1e6, "us") if figure < 1e-3 else (1e3, "ms")
    return f"{figure * scale:,.1f} {unit}"


def lines(row: Row, now: Figures | str, before: Figures | str = "") -> Iterator[tuple[str, str]]:
    """A verdict and a line for each of a row's figures."""
    if isinstance(now, str):
        yield "FAILED", f"{'':30}  {row.name}  [{now}]"
        return
    for label, figure in now.items():
        verdict = "LONG" if figure > LIMITS.get(label, figure) else ""
        name = row.name if label == "time" else f"{row.name}  [{label}]"
        if isinstance(before, str):
            cells, name = f"{'-':>11} {'':6}", name + (before and f"  [release: {before}]")
        else:
            ratio = figure / before[label]
            cells = f"{shown(label, before[label]):>11} {ratio:6.2f}"
            verdict = "SLOWER" if is_slower(label, figure, before[label]) else verdict
        yield verdict, f"{shown(label, figure):>11} {cells}  {name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for row names")
    parser.add_argument("--release", metavar="PYTHON", help="an interpreter that has the release")
    parser.add_argument("--list", action="store_true", help="name the rows without running them")
    arguments = parser.parse_args()
    if missing := calls_without_rows():
        sys.exit(f"add rows to {HERE / 'rows.py'} for: {', '.join(missing)}")
    rows = [row for row in all_rows() if re.search(arguments.only, row.name)]
    if not rows:
        parser.error("no row matches; see --list")
    if arguments.list:
        print(*(row.name for row in rows), sep="\n")
        return 0
    verdicts: Counter[str] = Counter()
    with ExitStack() as stack:
        folder, port = stack.enter_context(tempfile.TemporaryDirectory()), 0
        if any("client" in row.subject.names for row in rows):
            sys.path.append(str(HERE.parents[1] / "tests"))
            from redis_server import running_server

            port = stack.enter_context(running_server())
        # hiredis and PyStemmer would turn a free-threaded interpreter's GIL back on.
        no_gil = {"PYTHON_GIL": "0"} if sysconfig.get_config_var("Py_GIL_DISABLED") else {}
        workers = [Worker(sys.executable, os.environ | no_gil, folder, port, 0)]
        if arguments.release:
            clean = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
            run([arguments.release, "-c", "import zset"], env=clean, check=True)
            workers.append(Worker(arguments.release, clean, folder, port, 1))
        for worker in workers:
            stack.callback(worker.stop)
        print(f"{'':6} {'now':>11} {'release':>11} {'ratio':>6}  row")
        for row in rows:
            for verdict, line in lines(row, *compare(row, workers)):
                verdicts[verdict] += 1
                print(f"{verdict:6} {line}", flush=True)
    slower, failed, long = (verdicts[verdict] for verdict in ("SLOWER", "FAILED", "LONG"))
    print(f"\n{len(rows):,} rows: {slower} slower, {failed} failed, {long} other long pauses")
    return int(slower + failed > 0)


if __name__ == "__main__":
    sys.exit(main())
