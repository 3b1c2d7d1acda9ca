"""TripleStore on Redis. lua/triples.lua describes its entries."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from zset import _patterns
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.names import Name, name_from_bytes, name_to_bytes
from zset.interfaces.triples import AnyTripleStore, Join, Solutions, Triple
from zset.remote import columns, paging, reading
from zset.remote.base import Remote
from zset.remote.shards import Ask, Meta, Shards, reader, writer
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client

if TYPE_CHECKING:
    from numpy.typing import NDArray

TRIPLES_PER_SCRIPT = 200
BYTES_PER_TRIPLE = 256  # Longer ones go fewer to a script.

Pattern = tuple[Name | None, Name | None, Name | None]
Answer = TypeVar("Answer")


def _packed(term: Name | None) -> bytes:
    if term is None:
        return b""
    data = name_to_bytes(term)
    return len(data).to_bytes(4, "big") + data


def _entry(triple: Any, row: int = -1) -> bytes:
    return b"".join(map(_packed, _patterns.to_triple(triple, row)))


def _triple_in(entry: bytes) -> Triple:
    terms, at = [], 1
    for _ in range(3):
        start, at = at + 4, at + 4 + int.from_bytes(entry[at : at + 4], "big")
        terms.append(name_from_bytes(entry[start:at]))
    return terms[-entry[0]], terms[1 - entry[0]], terms[2 - entry[0]]


def _bounds(pattern: Pattern) -> tuple[bytes, bytes]:
    """Return the range of a pattern's matches, in the rotation that has its known terms first."""
    _patterns.check_pattern(pattern)
    known = [_packed(term) for term in pattern]
    turns = (known[turn:] + known[:turn] for turn in range(3))
    turn, terms = next((n, t) for n, t in enumerate(turns) if all(t[: 3 - t.count(b"")]))
    start = bytes([turn]) + b"".join(terms)
    return b"[" + start, b"(" + start + b"\xff"


def _join_there(
    ask: Ask, variables: list[str], terms: list[Name], places: list[int], limit: int | None
) -> Solutions:
    """Join on the server, in as many scripts as it takes."""
    slots = columns.objects([b""] * len(variables) + [_packed(term) for term in terms])
    numbers = [1 + (place if place >= 0 else len(variables) + ~place) for place in places]
    patterns = json.dumps([numbers[at : at + 3] for at in range(0, len(numbers), 3)])
    given = len(variables), patterns.encode(), *columns.packed(slots)
    found: list[list[bytes]] = []
    take, state = paging.to_limit(limit), [b""]
    while state:
        solutions, *state = ask([(0, "join", *state, take - len(found), *given)])[0]
        found += solutions
    return [dict(zip(variables, (name_from_bytes(t[4:]) for t in row))) for row in found]


def _join_here(
    snapshot: Snapshot, local: _patterns.TripleTable, fetched: set[Pattern], *part: Any
) -> Solutions:
    """Join in memory, after fetching into `local` the triples that match each pattern."""
    _, terms, places, _ = part
    known = iter([terms[~place] if place < 0 else None for place in places])
    for pattern in set(zip(known, known, known)) - fetched:
        local.add(list(map(_triple_in, snapshot.range(*_bounds(pattern)))))
        fetched.add(pattern)
    return local.join(*part)


class _Triples:
    """The methods of the compiled TripleTable, implemented on Redis."""

    def __init__(self, shards: Shards) -> None:
        self._shards, self._script = shards, writer("triples")

    def add(self, triples: list[Any]) -> int:
        rows = range(len(triples)) if len(triples) != 1 else [-1]
        return self._send(columns.objects({_entry(*pair): None for pair in zip(triples, rows)}))

    def load(self, terms: list[Name], triples: NDArray[np.int64]) -> int:
        return self._send(columns.objects(map(_packed, terms))[triples].sum(axis=1))

    def _send(self, entries: NDArray[Any]) -> int:
        weights = np.maximum(columns.sizes(entries), BYTES_PER_TRIPLE)
        parts = columns.stretches(weights, TRIPLES_PER_SCRIPT * BYTES_PER_TRIPLE)
        calls = ((0, "add", *columns.packed(entries[part])) for part in parts)
        return sum(self._shards.write(self._script, calls))

    def remove(self, triple: Triple) -> bool:
        return bool(self._shards.write(self._script, [(0, "remove", _entry(triple))])[0])

    def clear(self) -> None:
        self._shards.clear()

    def has(self, triple: Triple) -> bool:
        return self.count(_patterns.to_triple(triple)) > 0

    def count(self, pattern: Pattern) -> int:
        return reading.count_one(self._shards, *_bounds(pattern))

    def match(self, pattern: Pattern, limit: int | None) -> list[Triple]:
        found = paging.one_page(
            self._shards, 0, *_bounds(pattern), False, 0, paging.to_limit(limit)
        )
        return list(map(_triple_in, found.tolist()))

    def join(
        self, variables: list[str], terms: list[Name], places: list[int], limit: int | None
    ) -> Solutions:
        return self.in_one_state(lambda join: join(variables, terms, places, limit))

    def in_one_state(self, solve: Callable[[Join], Answer]) -> Answer:
        def from_snapshot(snapshot: Snapshot) -> Answer:
            return solve(partial(_join_here, snapshot, _patterns.TripleTable(), set()))

        return self._shards.in_one_state(
            self._script,
            lambda ask: solve(partial(_join_there, ask)),
            lambda: in_snapshot(self._shards, reader("snapshot"), 0, from_snapshot),
        )

    def snapshot(self) -> tuple[list[Name], NDArray[np.int64]]:
        terms: dict[Name, int] = {}
        triples = self.match((None, None, None), None)
        numbers = (terms.setdefault(term, len(terms)) for triple in triples for term in triple)
        positions = np.fromiter(numbers, np.int64).reshape(-1, 3)
        return list(terms), positions

    def __iter__(self) -> Iterator[Triple]:
        pages = paging.walk(self._shards, 0, False, *_bounds((None, None, None)))
        triples = ((versions, map(_triple_in, entries.tolist())) for versions, entries in pages)
        return paging.SharedIterator(self._shards.unchanged(triples))

    def __len__(self) -> int:
        return int(self._shards.about()[0][0]) // 3


@inherits_docstrings
class RemoteTripleStore(Remote, AnyTripleStore):
    """What `TripleStore.on` returns. Its methods mean what they do in memory, at the same O().

    Joins run on the server. A call takes a round trip for each 4,000 rows, or 200 steps of a join.

    >>> graph = zset.TripleStore.on(client, "graph")
    >>> graph.update([("ann", "knows", "bob"), ("bob", "knows", "cy")])
    2
    >>> graph.match("bob")
    [('bob', 'knows', 'cy')]
    """

    _triples: Any = None

    def __init__(self, client: Client, name: str, local_class: type[Any], missing: str) -> None:
        self._local_class = local_class
        self._shards = Shards(client, name, {"class": "TripleStore"}, 2, missing)
        self._triples = _Triples(self._shards)
        self._check_or_repair()

    def _rebuild(self, metas: list[Meta]) -> None:
        self._shards.repair(("triples",), TRIPLES_PER_SCRIPT)

    def add(self, subject: Name, predicate: Name, object: Name) -> bool:
        return bool(self._triples.add([(subject, predicate, object)]))

    def remove(self, subject: Name, predicate: Name, object: Name) -> bool:
        return bool(self._triples.remove((subject, predicate, object)))

    def __contains__(self, triple: object) -> bool:
        try:
            return isinstance(triple, tuple) and len(triple) == 3 and self._triples.has(triple)
        except TypeError:
            return False

    def _from_iterable(self, triples: Iterable[Any]) -> Any:  # type: ignore[override]
        """What the operators of a set return."""
        local_class: Any = self._local_class
        return local_class(triples)
