"""What the subjects share: ids, forms of input, and the cases of the mapping interface."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

import zset
from harness import Entrant, Race, Rows

CALLS = 2000
BATCH = 10_000

WAYS = "__setitem__", "pop, then set", "del, then set", "update", "add", "remove, then add"

FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "array": lambda values: values,
    "list": lambda values: values.tolist(),
    "pandas": lambda values: pd.DataFrame(values) if values.ndim == 2 else pd.Series(values),
}


def same(result: Any) -> Any:
    return result


@contextlib.contextmanager
def scratch_file(write: Callable[[Any], Any] | None = None) -> Iterator[str]:
    """What `write` gives is on the disk first, as what zset saves is."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "saved")
        if write:
            with open(path, "wb") as file:
                write(file)
                file.flush()
                os.fsync(file.fileno())
        yield path


def race(
    operations: int,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]],
    answer: Callable[[Any], Any] = same,
    theirs: Callable[[Any], Any] | None = None,
) -> Race:
    """Each runs once first, which builds what it uses."""
    for run in ours, *peers.values():
        run()
    others = {name: Entrant(run, theirs or answer) for name, run in peers.items()}
    return Race(1, operations, Entrant(ours, answer), others)


def calls(
    arguments: list[Any],
    ours: Callable[[Any], Any],
    peers: dict[str, Callable[[Any], Any]],
    answer: Callable[[Any], Any] = same,
) -> Race:
    def each(call: Callable[[Any], Any]) -> Callable[[], list[Any]]:
        return lambda: list(map(call, arguments))

    others = {name: each(call) for name, call in peers.items()}
    return race(len(arguments), each(ours), others, lambda found: list(map(answer, found)))


class Subject:
    """`index` is zset's, and `model` a dict of the same. `peer_*` are the peers' ways."""

    name: str
    peer: str
    forms = tuple(FORMS)

    def __init__(self, size: int, id_type: type) -> None:
        self.size, self.id_type = size, id_type
        self.rng = np.random.default_rng(size)

    def draw(self, count: int) -> np.ndarray:
        raise NotImplementedError

    def build(self, values: Any, ids: Any) -> Any:
        raise NotImplementedError

    def given(self, values: np.ndarray, form: str) -> Any:
        return FORMS[form](values)

    def add(self, values: Any, ids: Any) -> Any:
        return self.index.add(values, ids)

    def peer_build(self, values: Any, ids: Any) -> Any:
        raise NotImplementedError

    def peer_move(self, id: Any, value: Any) -> None:
        raise NotImplementedError

    def peer_remove(self, id: Any) -> None:
        raise NotImplementedError

    def peer_popitem(self) -> tuple[Any, Any]:
        raise NotImplementedError

    def peer_copy(self) -> list[Any]:
        """Of a dict by id, and then of what answers queries."""
        raise NotImplementedError

    def queries(self) -> Rows:
        raise NotImplementedError

    @cached_property
    def ids(self) -> np.ndarray:
        """Sparse, and in no order."""
        numbers = 10**9 + 7919 * self.rng.permutation(self.size)
        if self.id_type is int:
            return numbers
        return np.array([f"order-{number:x}" for number in numbers.tolist()], object)

    @cached_property
    def values(self) -> np.ndarray:
        return self.draw(self.size)

    @cached_property
    def index(self) -> Any:
        return self.build(self.values, self.ids)

    @cached_property
    def model(self) -> dict[Any, Any]:
        return dict(zip(self.ids.tolist(), plain(self.values)))

    def some_ids(self, count: int) -> list[Any]:
        """Equal to the stored ones but not the same objects, as ids from a request are."""
        rows = self.rng.choice(self.size, min(count, self.size), replace=False)
        return pickle.loads(pickle.dumps(self.ids[rows].tolist()))

    def building(self, form: str) -> Race:
        values, ids = self.given(self.values, form), FORMS[form](self.ids)
        theirs = Entrant(lambda: self.peer_build(values, ids), lambda _: self.size)
        return Race(
            1, self.size, Entrant(lambda: self.build(values, ids), len), {self.peer: theirs}
        )

    def reading(self, method: str) -> Race:
        ids = self.some_ids(CALLS)

        def read(held: Any) -> Callable[[], list[Any]]:
            if method == "__contains__":
                return lambda: [id in held for id in ids]
            if method == "__getitem__":
                return lambda: [held[id] for id in ids]
            if method == "__len__":
                return lambda: [len(held) for _ in ids]
            call, value = getattr(held, method), self.model[ids[0]]
            return lambda: [call(id, value) for id in ids]

        return race(len(ids), read(self.index), {"dict": read(self.model)})

    def looking_up(self, form: str) -> Race:
        ids = FORMS[form](np.array(self.some_ids(BATCH), self.ids.dtype))
        rows, values = pd.Index(self.ids), self.values
        return race(
            len(ids),
            lambda: self.index.lookup(ids),
            {
                "dict": lambda: list(map(self.model.__getitem__, ids)),
                "pandas": lambda: values[rows.get_indexer(ids)],
            },
            lambda found: plain(found) if isinstance(found, np.ndarray) else found,
        )

    def listing(self, work: Callable[[Any], Any]) -> Race:
        index, model = self.index, self.model
        return race(self.size, lambda: work(index), {"dict": lambda: work(model)}, len)

    def comparing(self) -> Race:
        index, model, other = self.index, self.model, pickle.loads(pickle.dumps(self.model))
        return race(self.size, lambda: index == other, {"dict": lambda: model == other})

    def exporting(self) -> Race:
        def theirs() -> tuple[np.ndarray, np.ndarray]:
            kind = object if self.values.dtype == object else (float, self.values.shape[1:])
            return (
                np.fromiter(self.model, self.ids.dtype, self.size),
                np.fromiter(self.model.values(), kind, self.size),
            )

        return race(self.size, self.index.to_arrays, {"dict": theirs}, lambda both: len(both[1]))

    def pickling(self) -> Race:
        def twin(held: Any) -> Callable[[], Any]:
            return lambda: pickle.loads(pickle.dumps(held))

        return race(self.size, twin(self.index), {"dict": twin(self.model)}, len)

    def saving(self) -> Race:
        def ours() -> Any:
            with scratch_file() as path:
                self.index.save(path)
                return zset.load(path)

        def theirs() -> Any:
            with scratch_file(partial(pickle.dump, self.model)) as path, open(path, "rb") as file:
                return pickle.load(file)

        return race(self.size, ours, {"dict": theirs}, len)

    def copying(self) -> Race:
        peers = {self.copied_peer: self.peer_copy}
        return race(self.size, self.index.copy, peers, len, lambda parts: len(parts[0]))

    def clearing(self) -> Race:
        ours = Entrant(lambda twin: twin.clear(), setup=self.index.copy)
        theirs = Entrant(list.clear, setup=self.peer_copy)
        return Race(1, self.size, ours, {self.copied_peer: theirs}, rounds=3)

    def reconciling(self) -> Race:
        """With a source that has lost a few ids. The peer is a loop over two dicts."""
        index, model, source = self.index, self.model, self.model.copy()
        for id in self.some_ids(10):
            del source[id]

        def theirs() -> Any:
            differing = [id for id, value in source.items() if model.get(id) != value]
            missing = [id for id in differing if id not in model]
            stale = [id for id in differing if id in model]
            return missing, stale, [id for id in model if id not in source]

        ours = partial(zset.reconcile, index, source)
        return race(self.size, ours, {"dict": theirs}, lambda report: [*map(sorted, report)])

    def popping(self, method: str, peer_pop: Callable[[], Any]) -> Race:
        index, count = self.index, 200

        def ours() -> int:
            pop = getattr(index, method)
            for id, value in [pop() for _ in range(count)]:
                index[id] = value
            return len(index)

        def theirs() -> int:
            move = self.peer_move
            for id, value in [peer_pop() for _ in range(count)]:
                move(id, value)
            return len(self.model)

        return race(count, ours, {self.changed_peer: theirs})

    def changing(self, way: str) -> Race:
        """Each run moves the same ids, or removes and adds them, to new values or back."""
        ids, index = self.some_ids(min(CALLS, self.size // 20)), self.index
        states = [self.draw(len(ids)), index.lookup(ids)]
        states[1] = np.fromiter(states[1], object) if type(states[1]) is list else states[1]
        items = [list(zip(ids, plain(values))) for values in states]

        def ours(state: int) -> None:
            if way == "__setitem__":
                for id, value in items[state]:
                    index[id] = value
            elif way == "pop, then set":
                for id, value in items[state]:
                    index.pop(id)
                    index[id] = value
            elif way == "del, then set":
                for id, value in items[state]:
                    del index[id]
                    index[id] = value
            elif way == "update":
                index.update(items[state])
            else:
                if way == "remove, then add":
                    index.remove(ids)
                self.add(states[state], ids)

        def theirs(state: int) -> None:
            move, remove, removing = self.peer_move, self.peer_remove, "then" in way
            for id, value in items[state]:
                if removing:
                    remove(id)
                move(id, value)

        def both_ways(run: Callable[[int], None]) -> Callable[[], Any]:
            return lambda: (run(0), run(1))

        peers = {self.changed_peer: both_ways(theirs)}
        return race(2 * len(ids), both_ways(ours), peers)

    @property
    def changed_peer(self) -> str:
        return self.peer

    copied_peer = changed_peer

    def cases(self) -> Rows:
        for form in self.forms:
            yield f"__init__, {form}", partial(self.building, form)
        yield from self.queries()
        for method in "__getitem__", "get", "setdefault", "__contains__", "__len__":
            yield method, partial(self.reading, method)
        for form in FORMS:
            yield f"lookup, {form}", partial(self.looking_up, form)
        yield "__iter__", partial(self.listing, list)
        yield "keys", partial(self.listing, lambda held: list(held.keys()))
        yield "items", partial(self.listing, lambda held: list(held.items()))
        yield "values", partial(self.listing, lambda held: list(held.values()))
        yield "__reversed__", partial(self.listing, lambda held: list(reversed(held)))
        yield "__eq__", self.comparing
        yield "to_arrays", self.exporting
        yield "pickle", self.pickling
        yield "save, then load", self.saving
        yield "copy", self.copying
        yield "clear", self.clearing
        yield "reconcile", self.reconciling
        for way in WAYS:
            yield way, partial(self.changing, way)
        yield "popitem, then set", partial(self.popping, "popitem", self.peer_popitem)


def plain(values: np.ndarray) -> list[Any]:
    return list(map(tuple, values.tolist())) if values.ndim == 2 else values.tolist()


def runs(ids: Any, counts: Any) -> list[list[Any]]:
    """Hits as a sorted list for each query."""
    each = iter(ids.tolist())
    return [sorted(itertools.islice(each, count)) for count in counts]
