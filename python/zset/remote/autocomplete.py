"""Autocomplete on a server: AnyAutocomplete over another table. See lua/terms.lua."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from redis.exceptions import NoPermissionError, ResponseError

from zset import _core, _patterns
from zset.files import FORMAT_VERSION, Saveable, revive
from zset.interfaces.autocomplete import FOLD_NAME, AnyAutocomplete, Normalize
from zset.interfaces.folding import Typos, fold, to_typos
from zset.remote import columns, paging, wire
from zset.remote.base import Remote
from zset.remote.shards import BUDGET, Ask, Call, Meta, Shards, writer
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client, Command

if TYPE_CHECKING:
    from numpy.typing import NDArray

WORDS_A_SCRIPT = 96
TERMS_A_REPAIR = 64
DECAY_PAGES_A_TRIP = 32
# What `normalize` makes of this is stored, so that another function is noticed.
SPECIMEN = " The Crème-Brûlée's No. 1, STRAẞE_2 "

_UNSETTLED = -1

Answer = TypeVar("Answer")
Row = tuple[bytes, ...]  # See `_parts`.


class _Unsettled(Exception):
    """A decay, or a change of layout, has to be finished first."""


def _escaped(key: str) -> bytes:
    return key.encode(errors="surrogatepass").replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


def _unescaped(key: bytes) -> str:
    return _text(b"\0".join(part.replace(b"\1\2", b"\1") for part in key.split(b"\1\1")))


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _weight(data: bytes) -> float:
    return float(struct.unpack_from(">d", data)[0])


def _parts(row: bytes) -> Row:
    """A term's key, its weight and eviction score, and its text."""
    key, _, rest = row.partition(b"\0")
    return key, rest[:16], rest[16:]


def _cost(key: bytes) -> int:
    """About how many words a script has to list for a key."""
    return len(key) - len(key.translate(None, b" \x1d\x1e\x1f")) + 1 + len(key) // 256


def _settled(reply: Any) -> Any:
    if reply == _UNSETTLED:
        raise _Unsettled
    return reply


_UPGRADE = """
if redis.call('HGET', KEYS[1], 'options') == ARGV[1] then
  redis.call('HSET', KEYS[1], 'layout', 2, 'options', ARGV[2], 'rekeyed', '')
end
return redis.call('HMGET', KEYS[1], 'layout', 'options')
"""


class _Shards(Shards):
    """Terms under the default rules are in layout 2, and those under another function in layout 1.

    Opening takes an object of layout 1's default rules to layout 2, which shuts older clients out.
    Its keys are then changed a page at a time, by whichever clients use it.
    """

    upgraded = False

    def __init__(self, client: Client, name: str, options: dict[str, Any], missing: str) -> None:
        self.layout = 2 if "key_parts" in options else 1
        super().__init__(client, name, options, 3, missing)

    def require_ours(self, held: Meta) -> None:
        if (held.layout, self.layout) == (b"1", 2) and not self._dropped:
            before = json.loads(self.options) | {"normalize": None}
            del before["key_parts"]
            if json.loads(held.options) == before:
                held = self._upgrade(held)
        super().require_ours(held)

    def restore(self) -> list[Meta]:
        """Once the meta key is lost, nothing says which layout the terms are in."""
        is_lost = not self._step("look", self.keys)[0].identity
        metas = super().restore()
        if is_lost and self.layout == 2:
            self._upgrade(metas[0])
        return metas

    def _upgrade(self, held: Meta) -> Meta:
        script, arguments = wire.script(ending=_UPGRADE), (held.options, self.options)
        try:
            [(layout, options)] = wire.send(
                self.client, [Command(script, self.keys[0][:1], arguments)]
            )
        except ResponseError as error:
            raise ValueError(
                f"{self.name!r} is in layout 1, an older format; to upgrade it, a client that may "
                f"write must open it once: {error}"
            ) from error
        self.upgraded = True
        return held._replace(layout=layout, options=options or b"{}")


class _Terms:
    """The calls of the compiled TermTable. `key_of` gives a text's key in layout 2."""

    def __init__(self, shards: Shards, capacity: int, key_of: Normalize | None) -> None:
        self._shards, self._capacity, self._script = shards, capacity, writer("terms")
        self._key_of = key_of

    def _finish_decay(self) -> None:
        pages = 1
        while not any(self._shards.write(self._script, [(0, "go_on", self._capacity)] * pages)):
            pages = DECAY_PAGES_A_TRIP

    def _settle(self) -> None:
        self._finish_decay()
        while self._key_of and (page := self._shards.read(self._script, [(0, "outdated")])[0][1]):
            terms, after, last = page
            keys = [
                key for old, text in terms for key in (old, _escaped(self._key_of(_text(text))))
            ]
            call = 0, "rekey", self._capacity, after, last, *keys
            if not self._shards.write(self._script, [call])[0]:
                self._finish_decay()

    def _once_settled(self, attempt: Callable[[], Answer]) -> Answer:
        waits = wire.pauses()
        while True:
            with suppress(_Unsettled):
                return attempt()
            try:
                self._settle()
            except NoPermissionError:  # A user who may only read waits for the writer.
                if not next(waits, False):
                    raise

    def _read(self, calls: list[Call]) -> list[tuple[int, Any]]:
        return self._once_settled(
            lambda: [(v, _settled(reply)) for v, reply in self._shards.read(self._script, calls)]
        )

    def _write(self, calls: list[Call]) -> list[Any]:
        """The replies, in no order."""
        done: list[Any] = []
        while True:
            replies = self._shards.write(self._script, calls)
            done += (reply for reply in replies if reply != _UNSETTLED)
            calls = [call for call, reply in zip(calls, replies) if reply == _UNSETTLED]
            if not calls:
                return done
            self._settle()

    def _rows(self, tags: str = "s", prefix: bytes = b"") -> tuple[float, list[Row]]:
        """In one state: the eviction floor, and at least the rows with a prefix in these lists."""

        def query(snapshot: Snapshot) -> tuple[float, list[Row]]:
            def step(tag: str, after: bytes) -> Any:
                return _settled(snapshot.ask("list", BUDGET, tag, prefix, after))

            floor = _weight(_settled(snapshot.first)[0])
            rows = (row for tag in tags for row in snapshot.scan(partial(step, tag), b"", list))
            return floor, list(map(_parts, rows))

        script = writer("terms", "snapshot")
        return self._once_settled(
            lambda: in_snapshot(self._shards, script, 0, query, "get", "", "")
        )

    def _add(self, terms: dict[str, tuple[str, float, float]], how: str) -> Any:
        keys = columns.objects(map(_escaped, terms))
        texts = columns.of_ids(columns.objects(text for text, _, _ in terms.values()))
        numbers = np.array([term[1:] for term in terms.values()], ">f8").reshape(-1, 2)
        words = np.array([*map(_cost, keys.tolist())])
        order, floor = np.arange(len(keys)), b""
        if len(keys) > 1 and words.sum() > WORDS_A_SCRIPT:
            order, floor = self._plan(keys, texts, numbers, how == "add")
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

    def _plan(
        self, keys: Any, texts: Any, numbers: Any, adding: bool
    ) -> tuple[NDArray[np.intp], bytes]:
        """For a batch of several scripts: check its sums, and put the terms that are here first.

        Those then gain their weight before any newcomer can evict them.
        """
        starts = range(0, len(keys), BUDGET // 8)
        parts = (columns.packed(keys[start : start + starts.step]) for start in starts)
        replies = [reply for _, reply in self._read([(0, "get", *part) for part in parts])]
        floor, held = replies[0][0], [pair for _, pairs in replies for pair in pairs]
        starts_from = (pair if pair and adding else bytes(8) + floor for pair in held)
        before = np.frombuffer(b"".join(starts_from), ">f8")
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
        self, prefix: str, limit: int | None, inner_words: bool, spelling: str, typos: int
    ) -> list[tuple[str, float]]:
        """The server finds candidates, among which are the best, and a table here ranks them."""
        take, start, has_parts = paging.to_limit(limit), _escaped(prefix), bool(self._key_of)
        inner_words = bool(inner_words and prefix)
        tags = "s" + "w" * inner_words + "j" * (has_parts and bool(prefix))
        as_spelled = [tag + "!" for tag in tags] if inner_words else ["p"]
        question = start, _escaped(spelling), take

        def query(ask: Ask) -> list[Row]:
            steps = dict.fromkeys([*tags, *(as_spelled if spelling else ())], 0)
            walked: dict[str, set[bytes]] = {search: set() for search in steps}
            found = []
            while steps:
                searches = (word for pair in steps.items() for word in pair)
                replies, look_alikes = _settled(ask([(0, "complete", *question, *searches)])[0])
                found += look_alikes
                for search, (rows, done, walking) in zip(list(steps), replies):
                    found += rows
                    walked[search].update(rows if walking else ())
                    steps[search] = done
                    if done < 0 or len(walked[search]) >= take:
                        del steps[search]
            return [*map(_parts, found)]

        def otherwise() -> list[Row]:
            return self._rows(tags, start.removesuffix(b" ") if has_parts else start)[1]

        search = partial(self._shards.in_one_state, self._script, query, otherwise)
        rows = self._once_settled(search) if take else []
        table = _patterns.TermTable(0, has_parts)
        table.add({_unescaped(key): (_text(text), _weight(n), 0.0) for key, n, text in rows})
        return table.heaviest(prefix, limit, inner_words, spelling, typos)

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
    return ValueError(
        f"the weight of {_text(text)!r:.80} would overflow float64: use smaller weights"
    )


class RemoteAutocomplete(Remote, AnyAutocomplete):
    """An Autocomplete on Redis, as `Autocomplete.on` returns it. It has the same methods.

    A change to a term takes O(log n) for each of its words, and `decay` takes O(n log n).
    `complete` usually needs one round trip, and at worst reads every term that matches. It does not
    support `typos`: for those, complete from a `copy()` in memory.

    >>> terms = zset.Autocomplete.on(client, "searches")
    >>> terms.update({"banana": 3, "band": 5, "cherry": 9})
    >>> terms.complete("ban")
    [('band', 5.0), ('banana', 3.0)]
    """

    _shards: _Shards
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
        options: dict[str, Any] = {"class": "Autocomplete", "max_terms": self.max_terms}
        if self._has_default_rules:
            options |= {"normalize": FOLD_NAME if normalize is fold else None, "key_parts": 3}
        else:
            options["normalize"] = self._key(SPECIMEN)
        self._shards = _Shards(client, name, options, missing)
        key_of = self._key if self._has_default_rules else None
        self._terms = _Terms(self._shards, self.max_terms or 0, key_of)
        self._check_or_repair()
        if self._shards.upgraded:
            self._terms._settle()

    def _to_typos(self, typos: Typos) -> int:
        if to_typos(typos):
            raise ValueError("typos are not supported on Redis: complete from a copy() in memory")
        return 0

    def _rebuild(self, metas: list[Meta]) -> None:
        self._shards.repair(("terms",), TERMS_A_REPAIR, self.max_terms or 0)
        if self._shards.upgraded:
            self._terms._settle()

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
