"""A mapping from id to value on Redis: in each shard, a sorted set and a hash that agree.

Ids are read by an `IdRules`, and values by the codec that the class has in memory, so the rules
and the errors are the same.
"""

from __future__ import annotations

from binascii import crc32
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from zset.files import State
from zset.interfaces.attributes import require_no_attributes
from zset.remote import columns, paging
from zset.remote.columns import Column
from zset.remote.reading import Reading, between
from zset.remote.schema import WithSchema
from zset.remote.shards import Call, Meta, reader, writer
from zset.remote.wire import require_pipeline

if TYPE_CHECKING:
    from numpy.typing import NDArray

IDS_PER_SCRIPT = 400
BYTES_PER_ID = 256  # Longer entries go fewer to a script.

_ABSENT: Any = object()


class RemoteIndex(WithSchema):
    """The mapping interface and the batch methods of an index on Redis."""

    _writer: ClassVar[tuple[str, ...]] = ("store", "write")
    _value_width = 0  # 0 where values vary in size.

    def _rebuild(self, metas: list[Meta]) -> None:
        self._learn(meta.inferred_options for meta in metas)
        if any(meta.has_entries for meta in metas):
            known = self._schema.inferred_options
            if "dtype" in known and "aware" not in known:
                self._propose(known | {"aware": False})
            if not self._schema.in_use:
                raise ValueError(
                    f"the types of {self.name!r} were lost with its meta key: give on() its "
                    "id_type, and its dtype or key_type if it has one"
                )
        id_type = self._schema.inferred_options.get("id_type", "")
        self._shards.repair(("skipscan",), IDS_PER_SCRIPT, id_type, *self._value_shape())

    def _value_shape(self) -> list[Any]:
        """The size of a value, or else the names of its columns' types."""
        return [self._value_width]

    # Entries. Each is a stored value and then an id.

    def _to_stored(self, encoded: Column) -> Column:
        """Values as the server holds them, given the codec's bytes."""
        return encoded

    def _decode(self, values: Column) -> Any:
        """Stored values as `lookup` gives them."""
        return self._codec.decode(values)

    def _value_of(self, value: bytes) -> Any:
        """A stored value as `get` gives it."""
        return self._codec.decode_one(value)

    @property
    def _width(self) -> int:
        """The size of every entry, or 0."""
        numbered = self._schema.ids.id_type in (int, np.uint64)
        return self._value_width + 8 if self._value_width and numbered else 0

    def _split(self, entries: Column) -> tuple[Column, Column]:
        """The bytes of the values and of the ids."""
        return columns.cut(entries, self._value_width)

    def _decode_ids(self, ids: Column) -> NDArray[Any]:
        return columns.to_ids(ids, self._schema.ids.id_type)

    def _ids_in(self, entries: Column) -> NDArray[Any]:
        return self._decode_ids(self._split(entries)[1])

    # Indexes in memory.

    def _new_local(self, **options: Any) -> Any:
        local: Any = self._local_class.__new__(self._local_class)
        local._initialise(self._schema.ids.id_type, **self._options(), **options)
        return local

    def _empty_like(self) -> Any:
        self._refresh()
        return self._new_local()

    def _load(self, ids: NDArray[Any], values: Column) -> Any:
        local = self._new_local()
        if len(ids):
            local._add_values(local._as_given(self._decode(values)), ids)
        return local

    def _load_entries(self, entries: Column) -> Any:
        values, ids = self._split(entries)
        return self._load(self._decode_ids(ids), values)

    # Ids and their shards.

    def _home(self, id: bytes) -> int:
        """Return the number of the shard that an encoded id belongs to."""
        return crc32(id) % len(self._shards)

    def _homes(self, ids: Column) -> NDArray[np.int64]:
        if len(self._shards) == 1:
            return np.zeros(len(ids), np.int64)
        return np.fromiter(map(crc32, ids.tolist()), np.int64, len(ids)) % len(self._shards)

    def _deal(
        self, ids: Column, values: Column | None = None
    ) -> list[tuple[int, NDArray[np.intp]]]:
        """Divide a batch among scripts. Return (shard, rows) for each, with shards taking turns."""
        homes, parts, most = self._homes(ids), [], IDS_PER_SCRIPT * BYTES_PER_ID
        sizes = columns.sizes(ids) + (0 if values is None else columns.sizes(values))
        if len(self._shards) == 1 and 0 < len(ids) * int(sizes.max(initial=BYTES_PER_ID)) <= most:
            return [(0, np.arange(len(ids)))]
        order = np.argsort(homes.astype(np.uint16), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            weights = np.maximum(sizes[rows], BYTES_PER_ID)
            for turn, part in enumerate(columns.stretches(weights, most)):
                parts.append((turn, int(homes[rows[0]]), rows[part]))
        return [(shard, rows) for _, shard, rows in sorted(parts, key=lambda part: part[:2])]

    def _id_bytes(self, id: Any) -> bytes | None:
        """Encode an id to look up. Return None if it cannot be in this index."""
        schema = self._current()
        key = schema.ids.to_find(id)
        return schema.ids.encode(key) if schema.in_use and key is not None else None

    def _given_ids(self, ids: Any, name: str = "ids") -> tuple[Any, NDArray[Any]]:
        """Read ids to look up. Return them all, and an array of those that could be present."""
        return self._sought(ids, name)[:2]

    def _sought(self, ids: Any, name: str) -> tuple[Any, NDArray[Any], NDArray[np.bool_]]:
        """As `_given_ids`, and also return the mask of the ids that could be present."""
        schema = self._current()
        given, mask = schema.ids.all_to_find(ids, name)
        mask &= schema.in_use
        possible = (columns.objects(given) if isinstance(given, list) else given)[mask]
        id_type = schema.ids.id_type
        if id_type in (int, np.uint64):
            possible = possible.astype(np.int64 if id_type is int else np.uint64, copy=False)
        return given, possible, mask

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
        """Raise KeyError for the first of the `given` ids that is not among those `held`."""
        if len(held) < len(given):
            known = set(held.tolist())
            given = given if isinstance(given, list) else given.tolist()
            raise KeyError(next(id for id in given if id not in known))

    def _part(self, ids: Any) -> Any:
        return self._subset(list(map(self._current().ids.to_find, ids)))

    def _subset(self, ids: Any, name: str = "ids") -> Any:
        """Return an index in memory of the entries with these ids."""
        possible = np.unique(self._given_ids(ids, name)[1])
        held, values = self._get(possible)
        return self._load(possible[held], values)

    def _all_ids(self) -> Iterator[Any]:
        cursors = dict.fromkeys(range(len(self._shards)), b"0") if self._current().in_use else {}
        while cursors:
            calls = [(shard, "scan", at, IDS_PER_SCRIPT) for shard, at in cursors.items()]
            replies = self._shards.read(reader("read"), calls)
            cursors = {shard: at for shard, (_, (at, _)) in zip(cursors, replies) if at != b"0"}
            for _, (_, ids) in replies:
                yield from self._decode_ids(columns.objects(ids)).tolist()

    def _next_id(self) -> int:
        return max(int.from_bytes(about[2], "big") for about in self._shards.about())

    def _reserve(self, count: int) -> int:
        """Reserve `count` consecutive automatic ids, and return the first."""
        least = self._next_id() if len(self._shards) > 1 else 0
        first = self._write_one(0, "reserve", least.to_bytes(8, "big"), count)
        if not first:
            raise ValueError(
                "ids must be given: counting up from the largest so far would pass int64"
            )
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
        self, values: Any, ids: Any, existing_only: bool, listing: bool, /, pipeline: Any = None
    ) -> NDArray[Any]:
        require_pipeline(pipeline)
        rules, codec = self._for_writing()
        encoded = codec.encode(values)
        given = rules.all_to_store(ids, len(encoded), existing_only)
        if not len(given) or (existing_only and not self._schema.in_use):
            return columns.objects(given) if isinstance(given, list) else np.asarray(given)
        stored = self._to_stored(self._agree(codec, given, encoded))
        if isinstance(given, list):
            given = columns.objects(given)
        elif self._schema.ids.id_type is np.uint64:  # Another client may have just decided that.
            given = given.view(np.uint64)
        only, next_id = "held" if existing_only else "", b""
        if ids is None:  # If another client stores a reserved id first, its write is kept.
            given, only = given + self._reserve(len(given)), "absent"
        if given.dtype != object and not existing_only:
            next_id = _id_after(int(given.max()))
        rows = _last_rows(given)
        rows = rows[columns.rough_sorting(stored[rows])]  # Redis inserts sorted entries faster.
        names, stored = columns.of_ids(given[rows]), stored[rows]
        calls = (
            (shard, "put", only, next_id, *columns.packed(names[at]), *columns.packed(stored[at]))
            for shard, at in self._deal(names, stored)
        )
        self._write(calls, pipeline)
        return np.asarray(given)

    def add(
        self,
        values: Any,
        ids: Any = None,
        existing_only: bool = False,
        *,
        attributes: None = None,
        pipeline: Any = None,
    ) -> NDArray[Any]:
        """Insert a batch of values, or change those whose ids are already in the index.

        All the values are checked before any is sent. Each id changes atomically, but other clients
        may see a batch half written. O(m log n).

        Parameters
        ----------
        values : array_like
            A value for each row, as for the class in memory.
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.
        attributes : None
            Not supported on Redis.
        pipeline : redis.client.Pipeline, optional
            If given, the writes are only queued on it, and happen when it is executed.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> zset.NumericIndex.on(client, "ages").add([25, 18])
        array([0, 1])
        """
        require_no_attributes(attributes)
        return self._add(values, ids, existing_only, True, pipeline)

    def remove(self, ids: Any, *, pipeline: Any = None) -> Any:
        """Remove a batch of ids. O(m log n).

        Parameters
        ----------
        ids : array_like
            The ids. Absent ones are skipped.
        pipeline : redis.client.Pipeline, optional
            If given, the writes are only queued on it, and happen when it is executed.

        Returns
        -------
        int or None
            The number of entries that were removed, or None with `pipeline`.

        Examples
        --------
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
        """Encode one entry. Return its shard, the next automatic id, and its id and value."""
        rules, codec = self._for_writing()
        key, data = rules.to_store(id), codec.encode_one(value)
        encoded = self._agree(codec, key, np.frombuffer(data, f"V{len(data)}"))
        name, next_id = self._schema.ids.encode(key), _id_after(key) if type(key) is int else b""
        return self._home(name), next_id, name, self._to_stored(encoded).item(0)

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
        while self._current().in_use:
            first = Reading(self._shards, self._width, between(b"-", b"+", take=1)).entries()[0][:1]
            if not len(first):
                break
            value, name = (part.item(0) for part in self._split(first))
            if self._write_one(self._home(name), "pop", name, value):
                return self._ids_in(first).item(0), self._value_of(value)
        raise KeyError(f"the {self._saved_as} is empty")

    def clear(self) -> None:
        """Remove every entry, and keep the options. Automatic ids are not reused. O(shards).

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

    def _lookup(self, ids: Any) -> Any:
        given, possible = self._given_ids(ids)
        held, values = self._get(possible)
        self._require_held(given, possible[held])
        return self._decode(values)

    def _lookup_present(self, ids: Any) -> tuple[NDArray[np.bool_], Any]:
        _, possible, mask = self._sought(ids, "ids")
        held, values = self._get(possible)
        mask[mask.copy()] = held
        return mask, self._decode(values)

    def _everything(self, in_order: bool = True) -> Column:
        if not self._current().in_use:
            return columns.from_list([], self._width)
        return Reading(self._shards, self._width, between(b"-", b"+")).entries(in_order)[0]

    def _to_arrays(self) -> tuple[NDArray[Any], Any]:
        stored, ids = self._split(self._everything())
        values = self._decode(stored)
        return self._decode_ids(ids), columns.objects(values) if type(values) is list else values

    def _walk(self, read: Callable[[Column], Any], reverse: bool = False) -> Iterator[Any]:
        if not self._current().in_use:
            return iter(())
        pages = paging.walk(self._shards, self._width, reverse)
        items = self._shards.unchanged((versions, read(entries)) for versions, entries in pages)
        return paging.SharedIterator(items)

    def __iter__(self) -> Iterator[Any]:
        return self._walk(lambda entries: self._ids_in(entries).tolist())

    def __reversed__(self) -> Iterator[Any]:
        return self._walk(lambda entries: self._ids_in(entries).tolist(), reverse=True)

    def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]:
        def read(entries: Column) -> list[tuple[Any, Any]]:
            values, ids = self._split(entries)
            return list(zip(self._decode_ids(ids).tolist(), map(self._value_of, values.tolist())))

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
        return self._current().ids.id_type

    @property
    def shards(self) -> int:
        """The number of shards."""
        return len(self._shards)

    def hash_tag(self, id: Any) -> str:
        """Return the Redis Cluster hash tag, with its braces, of the shard for `id`. O(1).

        To change a key of your own in the same transaction as that id, put the tag in its name.

        >>> zset.NumericIndex.on(client, "ages").hash_tag("ann")
        '{ages#0}'
        """
        if self._schema.ids.id_type is None:  # An integer's bytes depend on it.
            self._refresh()
        return f"{{{self._shards.tags[self._home(self._schema.ids.encode(id))]}}}"

    def _details(self) -> Iterator[str]:
        yield from super()._details()
        yield f"{self.name!r} in {self.shards} shard{'s' * (self.shards > 1)}"


def _last_rows(ids: NDArray[Any]) -> NDArray[np.intp]:
    """Return the row number of each id's last occurrence in a batch, in order."""
    if ids.dtype == object:
        return np.sort(list({id: row for row, id in enumerate(ids.tolist())}.values()))
    return np.sort(len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1])


def _id_after(id: int) -> bytes:
    """Encode the next automatic id after `id`, for the scripts. It is empty for a negative id."""
    return (id + 1).to_bytes(8, "big") if id >= 0 else b""
