"""A mapping from id to value on a server: in each shard, a sorted set and a hash that agree.

An index in memory does all the checking and converting. Values are staged in a blank one and
encoded from it, and what is read is loaded into one. So the rules and the errors are the same.
"""

from __future__ import annotations

import json
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from zset import _core
from zset.files import State
from zset.interfaces.mapping import ID_TYPES, Index, type_name
from zset.remote import columns, paging
from zset.remote.base import Remote
from zset.remote.columns import Column
from zset.remote.reading import Reading, between
from zset.remote.shards import Call, Meta, Shards, reader, writer
from zset.remote.wire import Client, MissingKeyError, require_pipeline

if TYPE_CHECKING:
    from numpy.typing import NDArray

IDS_A_SCRIPT = 400
BYTES_AN_ID = 256  # Longer entries go fewer to a script.

Facts = dict[str, Any]

_ABSENT: Any = object()


def _dump(facts: Facts) -> bytes:
    return json.dumps(facts, sort_keys=True).encode()


class RemoteIndex(Remote, Index):
    """The mapping interface and batches. A subclass says how its values become bytes.

    Options that the first write may decide, such as the type of the ids, are its facts. Each is
    set once, in shard 0 and then in the others, before any entry that needs it. A handle keeps them
    and sends them with every call, since a failover can make a shard forget its own.
    """

    _open_options: ClassVar[tuple[str, ...]] = ()  # Facts that every write decides, but id_type.
    _writer: ClassVar[tuple[str, ...]] = ("store", "write")
    _facts: Facts
    _value_width = 0  # 0 where values vary in size.

    def _open(
        self,
        client: Client,
        name: str,
        blank: Any,
        shards: int,
        missing: str,
        parts: int = 3,
        **options: Any,
    ) -> None:
        """`blank` is an empty index in memory with the options given."""
        self._fixed_options, given = blank._options(), self._facts_of(blank)
        options |= {k: v for k, v in self._fixed_options.items() if k not in self._open_options}
        options = {"class": self._saved_as, **options}
        self._shards = Shards(client, name, options, parts, missing, shards, _dump(given))
        self._model, self._facts = self._blank_with({}), {}
        self._learn(meta.facts for meta in self._shards.opened)
        while any(self._facts.get(fact) != value for fact, value in given.items()):
            self._shards.require_same(given | self._facts, given)
            self._propose(self._facts, given)
        self._check_or_repair()

    def _rebuild(self, metas: list[Meta]) -> None:
        self._learn(meta.facts for meta in metas)
        if any(meta.has_entries for meta in metas):
            if "dtype" in self._facts and "aware" not in self._facts:
                self._propose(self._facts, {"aware": False})
            if not self._may_hold_entries(self._facts):
                raise ValueError(
                    f"the types of {self.name!r} were lost with its meta key: give on() its "
                    "id_type, and its dtype or key_type if it has one"
                )
        id_type = self._facts.get("id_type", "")
        self._shards.repair(("skipscan",), IDS_A_SCRIPT, id_type, *self._value_shape())

    def _value_shape(self) -> list[Any]:
        """The size of a value, or else the names of its columns' types."""
        return [self._value_width]

    # Facts.

    def _facts_of(self, local: Any) -> Facts:
        facts = {"id_type": type_name(local.id_type)}
        facts |= {k: v for k, v in local._options().items() if k in self._open_options}
        return {fact: value for fact, value in facts.items() if value is not None}

    def _blank_with(self, facts: Facts) -> Any:
        blank: Any = self._local_class.__new__(self._local_class)
        options = self._fixed_options | {name: facts.get(name) for name in self._open_options}
        blank._initialise(ID_TYPES[facts.get("id_type")], **options)
        return blank

    def _learn(self, stored: Iterable[bytes | None]) -> None:
        """Add the shards' facts to those known, which never change."""
        facts = dict(self._facts)
        for held in set(stored):
            for fact, value in json.loads(held or b"{}").items():
                if facts.setdefault(fact, value) != value:
                    raise MissingKeyError(
                        f"{self.name!r} now has {fact}={value!r}, and this handle has "
                        f"{facts[fact]!r}: call on() again"
                    )
        if len(facts) > len(self._facts):  # Another thread may know more by now.
            model, self._shards.facts = self._blank_with(facts), _dump(facts)
            self._model, self._facts = model, facts

    def _propose(self, seen: Facts, more: Facts) -> None:
        self._learn(self._shards.decide(_dump(seen | more)))

    def _is_settled(self, facts: Facts) -> bool:
        """Whether no write can add to the facts."""
        return self._may_hold_entries(facts)

    def _may_hold_entries(self, facts: Facts) -> bool:
        return all(fact in facts for fact in ("id_type", *self._open_options))

    def _current(self) -> tuple[Any, bool]:
        """A blank index to read arguments with, and whether this one can have any entries yet."""
        if not self._is_settled(self._facts):
            self._learn(about[3] for about in self._shards.about())
        in_use = self._may_hold_entries(self._facts)
        return self._model, in_use

    def _empty_like(self) -> Any:
        self._current()
        return self._blank_with(self._facts)

    def _decide(self, staged: Any) -> Any:
        """Make the server's facts those of staged values, or stage them anew under its own."""
        while True:
            seen, wanted = self._facts, self._facts_of(staged)
            if any(seen.get(fact, value) != value for fact, value in wanted.items()):
                staged, first = self._blank_with(seen), staged
                staged.update(first)
            elif wanted.keys() <= seen.keys():
                return staged
            else:
                self._propose(seen, wanted)

    # Entries.

    def _encode(self, staged: Any) -> tuple[NDArray[Any], Column]:
        """The ids and the bytes of the values of an index in memory."""
        raise NotImplementedError

    def _decode(self, values: Column) -> Any:
        """Values as `lookup` gives them."""
        raise NotImplementedError

    @property
    def _width(self) -> int:
        """The size of every entry, or 0."""
        return self._value_width + 8 if self._value_width and self._model.id_type is int else 0

    def _split(self, entries: Column) -> tuple[Column, Column]:
        """The bytes of the values and of the ids."""
        return columns.cut(entries, self._value_width)

    def _ids_in(self, entries: Column) -> NDArray[Any]:
        return columns.to_ids(self._split(entries)[1], self._model.id_type)

    def _load(self, ids: NDArray[Any], values: Column) -> Any:
        local = self._blank_with(self._facts)
        if len(ids):
            local._add_values(local._as_given(self._decode(values)), ids)
        return local

    def _load_entries(self, entries: Column) -> Any:
        values, ids = self._split(entries)
        return self._load(columns.to_ids(ids, self._model.id_type), values)

    def _value_of(self, value: bytes) -> Any:
        return self._decode(columns.from_list([value], self._value_width))[0]

    def _as_given(self, values: Any) -> Any:
        return self._model._as_given(values)

    # Ids and their shards.

    def _home(self, id: bytes) -> int:
        return crc32(id) % len(self._shards)

    def _homes(self, ids: Column) -> NDArray[np.int64]:
        if len(self._shards) == 1:
            return np.zeros(len(ids), np.int64)
        return np.fromiter(map(crc32, ids.tolist()), np.int64, len(ids)) % len(self._shards)

    def _deal(
        self, ids: Column, values: Column | None = None
    ) -> list[tuple[int, NDArray[np.intp]]]:
        """Rows in script-sized parts with their shards, which take turns."""
        homes, parts, most = self._homes(ids), [], IDS_A_SCRIPT * BYTES_AN_ID
        sizes = columns.sizes(ids) + (0 if values is None else columns.sizes(values))
        if len(self._shards) == 1 and 0 < len(ids) * max(sizes.max(initial=0), BYTES_AN_ID) <= most:
            return [(0, np.arange(len(ids)))]
        order = np.argsort(homes.astype(np.uint16), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            weights = np.maximum(sizes[rows], BYTES_AN_ID)
            for turn, part in enumerate(columns.stretches(weights, most)):
                parts.append((turn, int(homes[rows[0]]), rows[part]))
        return [(shard, rows) for _, shard, rows in sorted(parts, key=lambda part: part[:2])]

    def _id_bytes(self, id: Any) -> bytes | None:
        """None for what cannot be an id here."""
        model, in_use = self._current()
        key = _core.plain_id(model, id, False)
        return _bytes_of(key) if in_use and type(key) is model.id_type else None

    def _given_ids(self, ids: Any, name: str = "ids") -> tuple[Any, NDArray[Any]]:
        """A batch as it was meant, and those of it that could be here."""
        model, in_use = self._current()
        given = _core.plain_ids(model, ids, name, False)
        self._blank_with(self._facts).remove(given)  # It refuses ids of the wrong kind.
        if isinstance(given, list):
            return given, columns.objects(id for id in given if in_use and id is not None)
        return given, given[(given != _core.MISSING) & in_use]

    def _ask_by_id(self, op: str, ids: Column) -> Iterator[tuple[NDArray[np.intp], Any]]:
        parts = self._deal(ids)
        calls = ((shard, op, *columns.packed(ids[rows])) for shard, rows in parts)
        replies = self._shards.read(reader("read"), calls)
        return ((rows, reply) for (_, rows), (_, reply) in zip(parts, replies))

    def _get(self, ids: NDArray[Any]) -> tuple[NDArray[np.bool_], Column]:
        """Which of the ids are here, and their values."""
        values = np.empty(len(ids), object)
        for rows, reply in self._ask_by_id("get", columns.of_ids(ids)):
            values[rows] = columns.objects(reply)
        held = values.astype(bool)
        return held, columns.from_list(values[held].tolist(), self._value_width)

    def _require_held(self, given: Any, held: NDArray[Any]) -> None:
        if len(held) < len(given):
            known = set(held.tolist())
            given = given if isinstance(given, list) else given.tolist()
            raise KeyError(next(id for id in given if id not in known))

    def _part(self, ids: Any) -> Any:
        model, in_use = self._current()
        keys = (_core.plain_id(model, id, False) for id in ids)
        possible = [key for key in keys if in_use and type(key) is model.id_type]
        return self._subset(possible)

    def _subset(self, ids: Any, name: str = "ids") -> Any:
        """An index in memory of those of a batch that are here."""
        possible = np.unique(self._given_ids(ids, name)[1])
        held, values = self._get(possible)
        return self._load(possible[held], values)

    def _all_ids(self) -> Iterator[Any]:
        cursors = dict.fromkeys(range(len(self._shards)), b"0") if self._current()[1] else {}
        while cursors:
            calls = [(shard, "scan", at, IDS_A_SCRIPT) for shard, at in cursors.items()]
            replies = self._shards.read(reader("read"), calls)
            cursors = {shard: at for shard, (_, (at, _)) in zip(cursors, replies) if at != b"0"}
            for _, (_, ids) in replies:
                yield from columns.to_ids(columns.objects(ids), self._model.id_type).tolist()

    def _next_id(self) -> int:
        return max(int.from_bytes(about[2], "big") for about in self._shards.about())

    def _reserve(self, count: int) -> int:
        least = self._next_id() if len(self._shards) > 1 else 0
        first = self._write_one(0, "reserve", least.to_bytes(8, "big"), count)
        if not first:
            raise ValueError("no int64 is left above the ids already seen, so ids must be given")
        return int.from_bytes(first, "big")

    # Writes.

    def _write(self, calls: Any, pipeline: Any = None) -> list[Any]:
        if pipeline is None:
            return self._shards.write(writer(*self._writer), calls)
        self._shards.queue(writer(*self._writer), calls, pipeline)
        return []

    def _write_one(self, *call: Any) -> Any:
        return self._write([call])[0]

    def _add(
        self, stage: Callable[[Any], Any], ids: Any, existing_only: bool, pipeline: Any
    ) -> NDArray[Any]:
        """`stage` adds the values to a blank index, and returns the ids."""
        require_pipeline(pipeline)
        if ids is None and existing_only:
            raise ValueError("existing_only=True needs ids")
        staged = self._empty_like()
        given: NDArray[Any] = stage(staged)
        if not len(staged) or (existing_only and not self._may_hold_entries(self._facts)):
            return given
        stored, values = self._encode(self._decide(staged))
        only, next_id = "held" if existing_only else "", b""
        if ids is None:  # If someone else has taken one since, theirs counts as the later write.
            first, only = self._reserve(len(given)), "absent"
            given, stored = given + first, stored + first
        if self._model.id_type is int and not existing_only:
            next_id = _id_after(int(stored.max()))
        names = columns.of_ids(stored)
        calls = (
            (
                shard,
                "put",
                only,
                next_id,
                *columns.packed(names[rows]),
                *columns.packed(values[rows]),
            )
            for shard, rows in self._deal(names, values)
        )
        self._write(calls, pipeline)
        return given

    def add(
        self, values: Any, ids: Any = None, existing_only: bool = False, *, pipeline: Any = None
    ) -> NDArray[Any]:
        """Insert values, or move the ids that are there already, and return the ids. O(m log n).

        All are checked before any is sent, and each id changes atomically. With `pipeline`, the
        writes are queued on it, to be made when it is executed.

        >>> zset.NumericIndex.on(client, "ages").add([25, 18])
        array([0, 1])
        """
        return self._add(lambda blank: blank.add(values, ids), ids, existing_only, pipeline)

    def _add_values(self, values: Any, ids: Any) -> None:
        self._add(lambda blank: blank._add_values(values, ids), ids, False, None)

    def remove(self, ids: Any, *, pipeline: Any = None) -> Any:
        """Remove ids, passing over absent ones, and return how many went. O(m log n).

        With `pipeline`, the writes are queued on it, and this returns None.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.add([25, 18]), ages.remove([1, 7])
        (array([0, 1]), 1)
        """
        require_pipeline(pipeline)
        names = columns.of_ids(self._given_ids(ids)[1])
        calls = ((s, "remove", *columns.packed(names[rows])) for s, rows in self._deal(names))
        counts = self._write(calls, pipeline)
        return sum(counts) if pipeline is None else None

    def _stage_one(self, id: Any, value: Any) -> tuple[int, bytes, bytes, bytes]:
        """The shard, the next id after this one, and the bytes of the id and of the value."""
        staged = self._empty_like()
        staged[id] = value
        ids, values = self._encode(self._decide(staged))
        key = ids.item(0)
        name = _bytes_of(key)
        return self._home(name), _id_after(key) if type(key) is int else b"", name, values.item(0)

    def __setitem__(self, id: Any, value: Any) -> None:
        shard, next_id, name, data = self._stage_one(id, value)
        sizes = len(name).to_bytes(4, "little"), len(data).to_bytes(4, "little")
        self._write_one(shard, "put", "", next_id, name, sizes[0], data, sizes[1])

    def setdefault(self, id: Any, default: Any = None) -> Any:
        """Return an id's value, after storing `default` if it is absent. Atomic, O(log n).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.setdefault("ann", 25), ages.setdefault("ann", 99)
        (25, 25)
        """
        value = self.get(id, _ABSENT)
        if value is not _ABSENT:
            return value
        shard, next_id, name, data = self._stage_one(id, default)
        return self._value_of(self._write_one(shard, "swap", next_id, name, data, b"") or data)

    def pop(self, id: Any, default: Any = _ABSENT) -> Any:
        """Remove an id and return its value, or `default` if it is absent. Atomic, O(log n).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages["ann"] = 25
        >>> ages.pop("ann"), ages.pop("ann", None)
        (25, None)
        """
        name = self._id_bytes(id)
        value = name is not None and self._write_one(self._home(name), "pop", name)
        if not value and default is _ABSENT:
            raise KeyError(id)
        return self._value_of(value) if value else default

    def __delitem__(self, id: Any) -> None:
        self.pop(id)

    def popitem(self) -> tuple[Any, Any]:
        """Remove and return the first (id, value). No two callers get the same. O(log n) a shard.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({"ann": 25, "bob": 18})
        >>> ages.popitem()
        ('bob', 18)
        """
        while self._current()[1]:
            first = Reading(self._shards, self._width, between(b"-", b"+", take=1)).entries()[0][:1]
            if not len(first):
                break
            value, name = (part.item(0) for part in self._split(first))
            if self._write_one(self._home(name), "pop", name, value):
                return self._ids_in(first).item(0), self._value_of(value)
        raise KeyError(f"the {self._saved_as} is empty")

    def clear(self) -> None:
        """Remove everything, and keep the options. Omitted ids go on counting. O(shards).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.add([25]), ages.clear(), len(ages), ages.add([18])
        (array([0]), None, 0, array([1]))
        """
        self._shards.clear()

    # Reads.

    def get(self, id: Any, default: Any = None) -> Any:
        """Return an id's value, or `default` if it is absent. O(1), in one round trip.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages["ann"] = 25
        >>> ages.get("ann"), ages.get("bob")
        (25, None)
        """
        name = self._id_bytes(id)
        if name is None:
            return default
        call: Call = self._home(name), "get", name, len(name).to_bytes(4, "little")
        value = self._shards.read(reader("read"), [call])[0][1][0]
        return self._value_of(value) if value else default

    def __getitem__(self, id: Any) -> Any:
        value = self.get(id, _ABSENT)
        if value is _ABSENT:
            raise KeyError(id)
        return value

    def __len__(self) -> int:
        return sum(about[0] for about in self._shards.about())

    def lookup(self, ids: Any) -> Any:
        """Return the values of ids; KeyError if one is absent. O(m), in one round trip.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.add([25, 18]), ages.lookup([1, 0])
        (array([0, 1]), array([18, 25]))
        """
        given, possible = self._given_ids(ids)
        held, values = self._get(possible)
        self._require_held(given, possible[held])
        return self._decode(values) if len(values) else self._model.lookup([])

    def _everything(self, in_order: bool = True) -> Column:
        if not self._current()[1]:
            return columns.from_list([], self._width)
        return Reading(self._shards, self._width, between(b"-", b"+")).entries(in_order)[0]

    def to_arrays(self) -> tuple[NDArray[Any], Any]:
        """Return (ids, values) as new arrays, in the order of iteration. O(n).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({7: 25, 8: 18})
        >>> ages.to_arrays()
        (array([8, 7]), array([18, 25]))
        """
        entries = self._everything()
        if not len(entries):
            ids, values = self._model.to_arrays()
            return ids, values
        values = self._decode(self._split(entries)[0])
        return self._ids_in(entries), columns.objects(values) if type(values) is list else values

    def _walk(self, read: Callable[[Column], Any], reverse: bool = False) -> Iterator[Any]:
        if not self._current()[1]:
            return iter(())
        pages = paging.walk(self._shards, self._width, reverse)
        return self._shards.unchanged((versions, read(entries)) for versions, entries in pages)

    def __iter__(self) -> Iterator[Any]:
        return self._walk(lambda entries: self._ids_in(entries).tolist())

    def __reversed__(self) -> Iterator[Any]:
        return self._walk(lambda entries: self._ids_in(entries).tolist(), reverse=True)

    def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]:
        def read(entries: Column) -> list[tuple[Any, Any]]:
            local = self._load_entries(entries)
            return [(id, local[id]) for id in self._ids_in(entries).tolist()]

        return self._walk(read, backward)

    def copy(self) -> Any:
        """Return an independent copy in this process's memory. O(n).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages["ann"] = 25
        >>> ages.copy()
        <NumericIndex of 1, int64, str ids>
        """
        local = self._load_entries(self._everything())
        local._resume_ids(self._next_id())
        return local

    def _state(self) -> State:
        state: State = self.copy()._state()
        return state

    @property
    def id_type(self) -> type | None:
        """The type of the ids, or None until the first id decides it."""
        kind: type | None = self._current()[0].id_type
        return kind

    @property
    def shards(self) -> int:
        """The number of shards."""
        return len(self._shards)

    def hash_tag(self, id: Any) -> str:
        """Return the hash tag, braces and all, of the shard for an id. O(1).

        On a cluster, a key must have it in its name to share a MULTI with a change to that id.

        >>> zset.NumericIndex.on(client, "ages").hash_tag("ann")
        '{ages#0}'
        """
        name = _bytes_of(_core.plain_id(self._model, id, True))
        return f"{{{self._shards.tags[self._home(name)]}}}"

    def _details(self) -> Iterator[str]:
        yield from self._current()[0]._details()
        yield f"{self.name!r} in {self.shards} shard{'s' * (self.shards > 1)}"


def _bytes_of(id: Any) -> bytes:
    if isinstance(id, int):
        return (id + 2**63).to_bytes(8, "big")
    return id.encode(errors="surrogatepass") if isinstance(id, str) else bytes(id)


def _id_after(id: int) -> bytes:
    return (id + 1).to_bytes(8, "big") if id >= 0 else b""
