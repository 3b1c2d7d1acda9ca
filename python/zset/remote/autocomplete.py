"""Autocomplete on a server: AnyAutocomplete over another table. See lua/terms.lua."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from redis.exceptions import NoPermissionError

from zset import _core
from zset.files import FORMAT_VERSION, Saveable, revive
from zset.interfaces.autocomplete import AnyAutocomplete, Normalize
from zset.remote import columns, paging, wire
from zset.remote.base import Remote
from zset.remote.shards import BUDGET, Ask, Call, Meta, Shards, writer
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client

if TYPE_CHECKING:
    from numpy.typing import NDArray

WORDS_A_SCRIPT = 96
TERMS_A_REPAIR = 64
WORD_BYTES = 64
DECAY_PAGES_A_TRIP = 32
# What `normalize` makes of this is stored, so that another function is noticed.
SPECIMEN = " The Crème-Brûlée's No. 1, STRAẞE_2 "

_DECAYING = -1

Answer = TypeVar("Answer")
Candidate = tuple[float, bytes, bytes, bytes]  # Minus its weight, the word, key, weight and text.


class _Decaying(Exception):
    """A decay has to be finished first."""


def _escaped(key: str) -> bytes:
    return key.encode(errors="surrogatepass").replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _weight(data: bytes) -> float:
    return float(struct.unpack_from(">d", data)[0])


def _parts(row: bytes) -> tuple[bytes, ...]:
    """A term's key, its weight and eviction score, and its text."""
    key, _, rest = row.partition(b"\0")
    return key, rest[:16], rest[16:]


def _settled(reply: Any) -> Any:
    if reply == _DECAYING:
        raise _Decaying
    return reply


class _Terms:
    """The calls of the compiled TermTable."""

    def __init__(self, shards: Shards, capacity: int) -> None:
        self._shards, self._capacity, self._script = shards, capacity, writer("terms")

    def _finish_decay(self) -> None:
        pages = 1
        while not any(self._shards.write(self._script, [(0, "go_on", self._capacity)] * pages)):
            pages = DECAY_PAGES_A_TRIP

    def _after_decay(self, attempt: Callable[[], Answer]) -> Answer:
        waits = wire.pauses()
        while True:
            with suppress(_Decaying):
                return attempt()
            try:
                self._finish_decay()
            except NoPermissionError:  # A user who may only read waits for the writer.
                if not next(waits, False):
                    raise

    def _read(self, calls: list[Call]) -> list[tuple[int, Any]]:
        return self._after_decay(
            lambda: [(v, _settled(reply)) for v, reply in self._shards.read(self._script, calls)]
        )

    def _write(self, calls: list[Call]) -> list[Any]:
        """The replies, in no order."""
        done: list[Any] = []
        while True:
            replies = self._shards.write(self._script, calls)
            done += (reply for reply in replies if reply != _DECAYING)
            calls = [call for call, reply in zip(calls, replies) if reply == _DECAYING]
            if not calls:
                return done
            self._finish_decay()

    def _rows(self, tags: str = "s", prefix: bytes = b"") -> tuple[float, list[tuple[bytes, ...]]]:
        """In one state: the eviction floor, and at least the rows with a prefix in these lists."""

        def query(snapshot: Snapshot) -> tuple[float, list[tuple[bytes, ...]]]:
            def step(tag: str, after: bytes) -> Any:
                return _settled(snapshot.ask("list", BUDGET, tag, prefix, after))

            floor = _weight(_settled(snapshot.first)[0])
            rows = (row for tag in tags for row in snapshot.scan(partial(step, tag), b"", list))
            return floor, list(map(_parts, rows))

        script = writer("terms", "snapshot")
        return self._after_decay(lambda: in_snapshot(self._shards, script, 0, query, "get", "", ""))

    def _add(self, terms: dict[str, tuple[str, float, float]], how: str) -> Any:
        keys = columns.objects(map(_escaped, terms))
        texts = columns.of_ids(columns.objects(text for text, _, _ in terms.values()))
        numbers = np.array([term[1:] for term in terms.values()], ">f8").reshape(-1, 2)
        words = np.array([key.count(b" ") + 1 + len(key) // 256 for key in keys.tolist()])
        order, floor = np.arange(len(keys)), b""
        if len(keys) > 1 and words.sum() > WORDS_A_SCRIPT:
            order, floor = self._plan(keys, texts, numbers)
        calls: list[Call] = []
        for part in columns.stretches(words[order], WORDS_A_SCRIPT):
            rows = order[part]
            given = (
                numbers[rows].tobytes(),
                *columns.packed(keys[rows]),
                *columns.packed(texts[rows]),
            )
            calls.append((0, "add", self._capacity, how, floor, *given))
        replies = self._write(calls)
        for reply in replies:
            if isinstance(reply, list):
                raise _overflow(reply[0])
        return replies[0] if replies else b""

    def _plan(self, keys: Any, texts: Any, numbers: Any) -> tuple[NDArray[np.intp], bytes]:
        """For a batch of several scripts: check its sums, and put the terms that are here first.

        Those then gain their weight before any newcomer can evict them.
        """
        starts = range(0, len(keys), BUDGET // 8)
        parts = (columns.packed(keys[start : start + starts.step]) for start in starts)
        replies = [reply for _, reply in self._read([(0, "get", *part) for part in parts])]
        floor, held = replies[0][0], [pair for _, pairs in replies for pair in pairs]
        before = np.frombuffer(b"".join(pair or bytes(8) + floor for pair in held), ">f8")
        with np.errstate(over="ignore"):
            sums = numbers + before.reshape(-1, 2) * [1, self._capacity > 0]
        for row in np.flatnonzero(np.isinf(sums).any(axis=1)):
            raise _overflow(texts[row])
        return np.argsort([not pair for pair in held], kind="stable"), floor

    def add(self, terms: dict[str, tuple[str, float, float]], replace: bool = False) -> None:
        self._add(terms, "replace" if replace else "add")

    def add_if_absent(self, key: str, text: str, weight: float) -> float:
        held = self._add({key: (text, weight, weight)}, "absent")
        return _weight(held) if held else weight

    def get(self, key: str) -> float | None:
        call = 0, "get", *columns.packed(columns.objects([_escaped(key)]))
        held = self._read([call])[0][1][1][0]
        return _weight(held) if held else None

    def pop(self, key: str, default: Any) -> Any:
        held = self._write([(0, "pop", self._capacity, _escaped(key))])[0]
        return _weight(held) if held else default

    def popitem(self) -> tuple[str, float]:
        held = self._write([(0, "pop", self._capacity)])[0]
        if not held:
            raise KeyError("there are no terms")
        return _text(held[8:]), _weight(held)

    def clear(self) -> None:
        self._shards.clear()

    def scale(self, factor: float) -> None:
        self._write([(0, "decay", struct.pack(">d", factor))])
        self._finish_decay()

    def heaviest(
        self, prefix: str, limit: int | None, inner_words: bool
    ) -> list[tuple[str, float]]:
        take, start = paging.to_limit(limit), _escaped(prefix)
        tags = "sw" if inner_words and prefix else "s"

        def query(ask: Ask) -> list[Candidate]:
            steps = dict.fromkeys(tags, 0)
            walked: dict[str, set[bytes]] = {tag: set() for tag in steps}
            found = []
            while steps:
                lists = (word for pair in steps.items() for word in pair)
                replies = _settled(ask([(0, "complete", start, take, *lists)])[0])
                for tag, (rows, done, walking) in zip(list(steps), replies):
                    found += [(-_weight(shown), word, key, shown) for word, key, shown in rows]
                    walked[tag].update(key for _, key, _ in rows if walking)
                    steps[tag] = done
                    if done < 0 or len(walked[tag]) >= take:
                        del steps[tag]
            return found

        def otherwise() -> list[Candidate]:
            found = []
            for key, numbers, text in self._rows(tags, start)[1]:
                inner = (space.end() for space in re.finditer(b" +(?=[^ ])", key) if "w" in tags)
                for at in 0, *inner:
                    if key.startswith(start, at):
                        word = key[at : at + WORD_BYTES] if at else key
                        found.append((-_weight(numbers), word, key, numbers[:8] + text))
            return found

        search = partial(self._shards.in_one_state, self._script, query, otherwise)
        found = self._after_decay(search) if take else []
        best = list({key: shown for _, _, key, shown in sorted(found)}.values())[:take]
        return [(_text(shown[8:]), _weight(shown)) for shown in best]

    def items(self) -> Iterator[tuple[str, float]]:
        def pages() -> Iterator[tuple[list[int], Any]]:
            after = [b""]
            while after:
                version, (rows, *after) = self._read([(0, "list", BUDGET, "s", "", *after)])[0]
                yield [version], ((_text(t), _weight(n)) for _, n, t in map(_parts, rows))

        return paging.SharedIterator(self._shards.unchanged(pages()))

    def snapshot(self) -> tuple[Any, NDArray[np.float64], NDArray[np.float64]]:
        floor, rows = self._rows()
        numbers = np.frombuffer(b"".join(row[1] for row in rows), ">f8").astype(np.float64)
        weights, scores = numbers.reshape(-1, 2).T.copy()
        texts = _core.join_texts([row[2] for row in rows])
        return texts, weights, np.maximum(scores - floor, 0) if self._capacity else weights

    def _iter_items(self, backward: bool) -> Iterator[tuple[str, float]]:
        return reversed(list(self.items())) if backward else self.items()

    def __iter__(self) -> Iterator[str]:
        return map(itemgetter(0), self.items())

    def __len__(self) -> int:
        return int(self._shards.about()[0][1])


def _overflow(text: bytes) -> ValueError:
    return ValueError(f"the weight of {_text(text)!r:.80} would overflow")


class RemoteAutocomplete(Remote, AnyAutocomplete):
    """What `Autocomplete.on` returns. Its methods mean what they do in memory.

    A change to a term takes O(log n) for each of its words, and `decay` O(n log n). `complete` is
    mostly one round trip, and at worst reads every term that matches: see docs/redis.md.

    >>> terms = zset.Autocomplete.on(client, "searches")
    >>> terms.update({"banana": 3, "band": 5, "cherry": 9})
    >>> terms.complete("ban")
    [('band', 5.0), ('banana', 3.0)]
    """

    _terms: Any

    def __init__(
        self,
        client: Client,
        name: str,
        local_class: type[Saveable],
        max_terms: int | None,
        normalize: Normalize | None,
        missing: str,
    ) -> None:
        self._set_options(max_terms, normalize)
        self._local_class = local_class
        specimen = None if normalize is None else self._key(SPECIMEN)
        options = {"class": "Autocomplete", "max_terms": self.max_terms, "normalize": specimen}
        self._shards = Shards(client, name, options, 3, missing)
        self._terms = _Terms(self._shards, self.max_terms or 0)
        self._check_or_repair()

    def _rebuild(self, metas: list[Meta]) -> None:
        self._shards.repair(("terms",), TERMS_A_REPAIR, self.max_terms or 0)

    def copy(self) -> Any:
        """Return an independent copy in this process's memory. O(n).

        >>> terms = zset.Autocomplete.on(client, "searches")
        >>> terms["banana"] = 3
        >>> type(terms.copy()).__name__, dict(terms.copy())
        ('Autocomplete', {'banana': 3.0})
        """
        options, saved = self._state()
        options["normalize"] = self.normalize
        return revive(self._local_class, FORMAT_VERSION, options, saved)
