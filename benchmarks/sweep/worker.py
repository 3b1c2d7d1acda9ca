"""Measures rows with whichever zset it imports: a row's name comes in, and its figures go out."""

import ast
import gc
import json
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import lru_cache, partial
from importlib import import_module
from itertools import cycle, pairwise
from pathlib import Path
from threading import Barrier, Event
from time import perf_counter, sleep
from typing import Any

from rows import NAMES, Subject, all_rows

import zset

sys.path.append(str(Path(__file__).parent.parent))

from harness import Entrant

FOLDER, PORT, DATABASE = sys.argv[1:]


class Data:
    """The names that a subject's statements use, each worked out when it is first needed."""

    def __init__(self, subject: Subject, size: int, id_type: type) -> None:
        self.sources = NAMES | subject.names
        self.names = {name: getattr(zset, name) for name in zset.__all__}
        self.names |= {"module": import_module, "size": size, "id_type": id_type}
        self.names |= {"path": f"{FOLDER}/{DATABASE}", "port": int(PORT), "db": int(DATABASE)}

    def prepare(self, code: str) -> set[str]:
        used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
        for name in sorted(used & self.sources.keys() - {"w"}):
            if name not in self.names:
                self.names[name] = self.evaluate(self.sources[name])
        return used

    def evaluate(self, expression: str) -> Any:
        self.prepare(expression)
        return eval(expression, self.names)

    def entrant(self, statement: str, loop: bool) -> Entrant:
        body = ("for id, new_id, value, rank in items: " if loop else "return ") + statement
        scratch = self.sources["w"] if "w" in self.prepare(body) else "None"
        exec(f"def run(w, items=items):\n {body}", scope := {"items": None} | self.names)
        return Entrant(scope["run"], setup=lambda: self.evaluate(scratch))


def fastest(entrant: Entrant) -> float:
    """The best of three rounds or 10 ms of them, whichever is more. A slow call has fewer."""
    start, times = perf_counter(), [entrant.time()[0]]
    while perf_counter() - start < (0.06 if len(times) < 3 else 0.01):
        times.append(entrant.time()[0])
    return min(times)


def once(data: Data, statement: str) -> dict[str, float]:
    return {"time": fastest(data.entrant(statement, loop=False))}


def each(data: Data, statement: str) -> dict[str, float]:
    return {"time": fastest(data.entrant(statement, loop=True)) / len(data.names["items"])}


def pause(data: Data, statement: str) -> dict[str, float]:
    """The longest gaps between the ticks of another thread, and of a timer's signal handler."""
    entrant, done = data.entrant(statement, loop=False), Event()
    scratch, ticks, signals = entrant.setup(), [perf_counter()], [perf_counter()]

    def tick() -> None:
        while not done.wait(0.001):
            ticks.append(perf_counter())

    signal.signal(signal.SIGALRM, lambda *_: signals.append(perf_counter()))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(tick)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        try:
            _result = entrant.run(scratch)  # Held, since freeing it is no part of the call.
            end = perf_counter()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            done.set()
    return {
        label: max(later - sooner for sooner, later in pairwise(sorted([*times, end])))
        for label, times in {"thread frozen": ticks, "signal delayed": signals}.items()
    }


def churn(data: Data, statement: str) -> dict[str, float]:
    """Replaces the oldest entry by one with a new id, until every entry has been replaced."""
    index, ids, values = data.evaluate("x.copy(), id_list + spare_ids, listed(values)")
    size, slowest = len(index), 0.0
    index[ids[0]] = index.pop(ids[0])  # What is built at the first change is not steady work.
    for old, new, value in zip(ids, ids[size:], cycle(values)):
        start = perf_counter()
        del index[old]
        middle = perf_counter()
        index[new] = value
        slowest = max(slowest, middle - start, perf_counter() - middle)
    return {"worst call": slowest}


def repeat_for(seconds: float, call: Callable[[], Any], barrier: Barrier) -> float:
    """Calls a second, from when all the threads are ready."""
    barrier.wait()
    start, count = perf_counter(), 0
    while (elapsed := perf_counter() - start) < seconds:
        call()
        count += 1
    return count / elapsed


def writer(data: Data, statement: str) -> dict[str, float]:
    """The longest write while four threads read for 0.5 s. A starved writer waits that long."""
    reader, waits, barrier = data.entrant(statement, loop=False), [], Barrier(5)
    index, id = data.evaluate("x, id_list[0]")
    value = index[id] = index[id]
    with ThreadPoolExecutor(4) as pool:
        read = partial(reader.run, None)
        readers = [pool.submit(repeat_for, 0.5, read, barrier) for _ in range(4)]
        barrier.wait()
        while not waits or not all(one.done() and one.result() for one in readers):
            sleep(0.005)
            start = perf_counter()
            index[id] = value
            waits.append(perf_counter() - start)
    return {"writer's wait": max(waits)}


def threads(data: Data, statement: str) -> dict[str, float]:
    """Two threads' throughput over one's. They share x, and each has a w of its own."""
    entrant, items = data.entrant(statement, loop=True), data.names["items"]

    def work(barrier: Barrier) -> float:
        return repeat_for(0.06, partial(entrant.run, entrant.setup(), deepcopy(items)), barrier)

    def throughput(count: int) -> float:
        with ThreadPoolExecutor(count) as pool:
            return sum(pool.map(work, [Barrier(count)] * count))

    one, two = map(max, zip(*[(throughput(1), throughput(2)) for _ in range(3)]))
    return {"gain": two / one}


@lru_cache(maxsize=1)
def data_for(subject: Subject, size: int, id_type: type) -> Data:
    gc.collect()
    return Data(subject, size, id_type)


if __name__ == "__main__":
    gc.disable()  # Its pauses would fall on whichever row came next.
    meters = {meter.__name__: meter for meter in (once, each, pause, churn, writer, threads)}
    rows = {row.name: row for row in all_rows()}
    for line in sys.stdin:
        row = rows[line.rstrip("\n")]
        try:
            reply = meters[row.meter](data_for(row.subject, row.size, row.id_type), row.statement)
        except Exception as error:
            reply = f"{type(error).__name__}: {error}"[:120]
        print(json.dumps(reply), flush=True)
