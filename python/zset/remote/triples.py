"""TripleStore on a server: the same class over another table. See lua/triples.lua."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _patterns
from zset.patterns.names import Name, name_from_bytes, name_to_bytes
from zset.patterns.triples import Triple, TripleStore
from zset.remote import columns, paging, reading
from zset.remote.base import Remote
from zset.remote.shards import Ask, Meta, Shards, reader, writer
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client

if TYPE_CHECKING:
    from numpy.typing import NDArray

TRIPLES_A_SCRIPT = 200
BYTES_A_TRIPLE = 256  # Longer ones go fewer to a script.

Pattern = tuple[Name | None, Name | None, Name | None]

_BLANK = _patterns.TripleTable()  # It checks arguments.


def _packed(term: Name | None) -> bytes:
    if term is None:
        return b""
    data = name_to_bytes(term)
    return len(data).to_bytes(4, "big") + data


def _triple_in(entry: bytes) -> Triple:
    terms, at = [], 1
    for _ in range(3):
        start, at = at + 4, at + 4 + int.from_bytes(entry[at : at + 4], "big")
        terms.append(name_from_bytes(entry[start:at]))
    return terms[-entry[0]], terms[1 - entry[0]], terms[2 - entry[0]]


def _bounds(pattern: Pattern) -> tuple[bytes, bytes]:
    """The range of a pattern's matches, in the turn that puts its known terms first."""
    _BLANK.count(pattern)
    known = [_packed(term) for term in pattern]
    turns = (known[turn:] + known[:turn] for turn in range(3))
    turn, terms = next((n, t) for n, t in enumerate(turns) if all(t[: 3 - t.count(b"")]))
    start = bytes([turn]) + b"".join(terms)
    return b"[" + start, b"(" + start + b"\xff"


class _Triples:
    """The calls of the compiled TripleTable."""

    def __init__(self, shards: Shards) -> None:
        self._shards, self._script = shards, writer("triples")

    def add(self, triples: list[Any]) -> int:
        staged = _patterns.TripleTable()
        staged.add(triples)
        return self.load(*staged.snapshot())

    def load(self, terms: list[Name], triples: NDArray[np.int64]) -> int:
        entries = columns.objects(map(_packed, terms))[triples].sum(axis=1)
        weights = np.maximum(columns.sizes(entries), BYTES_A_TRIPLE)
        parts = columns.stretches(weights, TRIPLES_A_SCRIPT * BYTES_A_TRIPLE)
        calls = ((0, "add", *columns.packed(entries[part])) for part in parts)
        return sum(self._shards.write(self._script, calls))

    def remove(self, triple: Triple) -> bool:
        _BLANK.remove(triple)
        call = 0, "remove", b"".join(map(_packed, triple))
        return bool(self._shards.write(self._script, [call])[0])

    def clear(self) -> None:
        self._shards.clear()

    def has(self, triple: Triple) -> bool:
        return None not in triple and self.count((triple[0], triple[1], triple[2])) > 0

    def count(self, pattern: Pattern) -> int:
        return reading.count_one(self._shards, *_bounds(pattern))

    def match(self, pattern: Pattern, limit: int | None) -> list[Triple]:
        found = paging.one_page(
            self._shards, 0, *_bounds(pattern), False, 0, paging.to_limit(limit)
        )
        return list(map(_triple_in, found.tolist()))

    def join(
        self, variables: list[str], terms: list[Name], places: list[int], limit: int | None
    ) -> list[dict[str, Name]]:
        trivial, take = _BLANK.join(variables, terms, places, limit), paging.to_limit(limit)
        if not places:
            return trivial
        slots = columns.objects([b""] * len(variables) + [_packed(term) for term in terms])
        numbers = [1 + (place if place >= 0 else len(variables) + ~place) for place in places]
        patterns = json.dumps([numbers[at : at + 3] for at in range(0, len(numbers), 3)])
        given = len(variables), patterns.encode(), *columns.packed(slots)

        def query(ask: Ask) -> list[dict[str, Name]]:
            found: list[list[bytes]] = []
            state = [b""]
            while state:
                solutions, *state = ask([(0, "join", *state, take - len(found), *given)])[0]
                found += solutions
            return [dict(zip(variables, (name_from_bytes(t[4:]) for t in row))) for row in found]

        def query_snapshot(snapshot: Snapshot) -> list[dict[str, Name]]:
            """Join here, over the triples that have the terms of some pattern."""
            local, known = _core.TripleTable(), iter([terms[~p] if p < 0 else None for p in places])
            for pattern in set(zip(known, known, known)):
                local.add(list(map(_triple_in, snapshot.range(*_bounds(pattern)))))
            return local.join(variables, terms, places, limit)

        def otherwise() -> list[dict[str, Name]]:
            return in_snapshot(self._shards, reader("snapshot"), 0, query_snapshot)

        return self._shards.in_one_state(self._script, query, otherwise)

    def snapshot(self) -> tuple[list[Name], NDArray[np.int64]]:
        return TripleStore(self.match((None, None, None), None))._triples.snapshot()

    def __iter__(self) -> Iterator[Triple]:
        pages = paging.walk(self._shards, 0, False, *_bounds((None, None, None)))
        return self._shards.unchanged(
            (v, map(_triple_in, entries.tolist())) for v, entries in pages
        )

    def __len__(self) -> int:
        return int(self._shards.about()[0][0]) // 3


class RemoteTripleStore(Remote, TripleStore):
    """What `TripleStore.on` returns. Its methods mean what they do in memory, at the same O().

    Joins run on the server. A call takes a round trip for each 4,000 rows, or 200 steps of a join.

    >>> graph = zset.TripleStore.on(client, "graph")
    >>> graph.update([("ann", "knows", "bob"), ("bob", "knows", "cy")])
    2
    >>> graph.match("bob")
    [('bob', 'knows', 'cy')]
    """

    _local_class = TripleStore
    _triples: Any

    def __init__(self, client: Client, name: str, missing: str) -> None:
        self._shards = Shards(client, name, {"class": "TripleStore"}, 2, missing)
        self._triples = _Triples(self._shards)
        self._check_or_repair()

    def _rebuild(self, metas: list[Meta]) -> None:
        self._shards.repair(("triples",), TRIPLES_A_SCRIPT)

    @classmethod
    def _from_iterable(cls, triples: Iterable[Any]) -> Any:
        return TripleStore(triples)
