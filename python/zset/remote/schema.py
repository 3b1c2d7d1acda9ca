"""Opening an index on Redis, and agreeing with other clients on the options that writes infer.

The first write infers the options that were left out, such as the type of the ids. Each is set
once, in shard 0 and then in the others, before any entry that needs it, and never changes. A handle
keeps them and sends them with every call, since a failover can make a shard forget its own.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from zset._core import IdRules, Lock, named_type
from zset.files import Saveable
from zset.interfaces.mapping import BatchIndex, type_name
from zset.remote.base import Remote
from zset.remote.columns import Column
from zset.remote.shards import Shards
from zset.remote.wire import Client, MissingKeyError

Options = dict[str, Any]


class Schema(NamedTuple):
    """What a handle knows of an index's types. Threads share it, so it is replaced, not changed."""

    inferred_options: Options
    ids: IdRules
    codec: Any
    in_use: bool  # Whether enough is inferred for the index to have entries.
    complete: bool  # Whether no write can infer more.


class WithSchema(Remote, BatchIndex):
    """A handle that tracks its index's `Schema`. It uses the same codec as the class in memory."""

    _inferable: ClassVar[tuple[str, ...]] = ()  # Options that any write infers, besides id_type.
    _bytes_ids: ClassVar[bool] = False  # Whether an id may be bytes.

    def __init__(
        self,
        client: Client,
        name: str,
        local_class: type[Saveable],
        codec: Any,
        id_type: type | None,
        shards: int,
        missing: str,
        parts: int = 3,
        **options: Any,
    ) -> None:
        """`options` are stored along with `_options()`. Each shard has `parts` keys."""
        self._local_class, self._learning = local_class, Lock()
        ids = IdRules(self._saved_as, id_type, self._bytes_ids)
        self._schema = Schema({}, ids, codec, False, False)
        given = self._inferred_from(codec, id_type)
        options |= {k: v for k, v in self._options().items() if k not in self._inferable}
        options = {"class": self._saved_as, **options}
        self._shards = Shards(client, name, options, parts, missing, shards, _dump(given))
        self._schema = self._schema_for({})
        self._learn(meta.inferred_options for meta in self._shards.opened)
        while not given.items() <= (known := self._schema.inferred_options).items():
            self._shards.require_same(given | known, given)
            self._propose(known | given)
        self._check_or_repair()

    @property
    def _codec(self) -> Any:
        return self._schema.codec

    def _new_codec(self, inferred_options: Options) -> Any:
        """A codec with these options. One that infers nothing can be shared."""
        return self._codec

    def _codec_options(self, codec: Any) -> Options:
        """The reverse of `_new_codec`, with None for an option that is still open."""
        return {}

    def _inferred_from(self, codec: Any, id_type: type | None) -> Options:
        options = {"id_type": type_name(id_type), **self._codec_options(codec)}
        return {name: value for name, value in options.items() if value is not None}

    def _schema_for(self, inferred_options: Options) -> Schema:
        ids = IdRules(self._saved_as, named_type(inferred_options.get("id_type")), self._bytes_ids)
        codec = self._new_codec(inferred_options)
        in_use = inferred_options.keys() >= {"id_type", *self._inferable}
        complete = in_use and inferred_options.keys() >= self._codec_options(codec).keys()
        return Schema(inferred_options, ids, codec, in_use, complete)

    def _learn(self, stored: Iterable[bytes | None]) -> None:
        """Add the shards' inferred options to those known, which never change."""
        held = [item for text in set(stored) for item in json.loads(text or b"{}").items()]
        if all(item in self._schema.inferred_options.items() for item in held):
            return
        self._learning.call(self._adopt, (held,))

    def _adopt(self, held: list[tuple[str, Any]]) -> None:
        known = dict(self._schema.inferred_options)
        for option, value in held:
            if known.setdefault(option, value) != value:
                raise MissingKeyError(
                    f"{self.name!r} now has {option}={value!r}, and this handle has "
                    f"{known[option]!r}: call on() again"
                )
        self._shards.inferred_options, self._schema = _dump(known), self._schema_for(known)

    def _propose(self, inferred_options: Options) -> None:
        """Offer inferred options to the servers, and adopt whichever they end up with."""
        self._learn(self._shards.decide(_dump(inferred_options)))

    def _refresh(self) -> None:
        if not self._schema.complete:
            self._learn(about[3] for about in self._shards.about())

    def _current(self) -> Schema:
        """Return the schema, after fetching any options that other clients have inferred."""
        self._refresh()
        return self._schema

    def _for_writing(self) -> tuple[IdRules, Any]:
        """The rules for ids, and a codec that may infer options from what it encodes."""
        schema = self._current()
        codec = schema.codec if schema.complete else self._new_codec(schema.inferred_options)
        return schema.ids, codec

    def _agree(self, codec: Any, ids: Any, values: Column) -> Column:
        """Store the options that a write infers from its id or ids and its encoded values.

        If another client has just stored others, the values are encoded again under those.
        """
        while True:
            schema = self._schema
            wanted = self._inferred_from(codec, schema.ids.type_with(ids))
            known = schema.inferred_options
            if wanted.items() <= known.items():
                return values
            if all(known.get(option, value) == value for option, value in wanted.items()):
                self._propose(known | wanted)
            else:
                given, codec = self._decode_as_given(codec, values), self._new_codec(known)
                values = codec.encode(given)

    def _decode_as_given(self, codec: Any, values: Column) -> Any:
        """Encoded values in a form that means the same to another codec."""
        return codec.decode(values)


def _dump(options: Options) -> bytes:
    return json.dumps(options, sort_keys=True).encode()
