"""From the replies of the Store's commands to those of a server, where the two differ."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from zset.store.arguments import flattened
from zset.store.commands.geo import unparsed
from zset.store.replies import flat_scores
from zset.store.server.resp import OK, Pairs, Status

# (the reply, the command's words after its name, whether the client speaks RESP3)
WireShape = Callable[[Any, list[bytes], bool], Any]

SHAPES: dict[str, WireShape] = {}


def _shape_of(names: str) -> Callable[[WireShape], WireShape]:
    def enter(shape: WireShape) -> WireShape:
        SHAPES.update(dict.fromkeys(names.split(), shape))
        return shape

    return enter


@_shape_of("FLUSHDB HMSET LSET LTRIM MSET PSETEX RENAME SET SETEX JSON.MERGE JSON.MSET JSON.SET")
@_shape_of("TS.ALTER TS.CREATE TS.CREATERULE TS.DELETERULE")
def _ok(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return OK if reply is True else reply


@_shape_of("TYPE")
def _status(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return Status(reply)


@_shape_of("TIME")
def _digits(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return [b"%d" % number for number in reply]


@_shape_of("SCAN SSCAN HSCAN")
def _page(reply: Any, words: list[bytes], resp3: bool) -> Any:
    cursor, page = reply
    return b"%d" % cursor, flattened(page.items()) if type(page) is dict else page


@_shape_of("ZSCAN")
def _scored_page(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return b"%d" % reply[0], flat_scores(reply[1])


@_shape_of("ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZUNION ZINTER ZDIFF")
@_shape_of("ZRANDMEMBER HRANDFIELD")
def _maybe_pairs(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return Pairs(reply) if type(reply) is list and reply and type(reply[0]) is not bytes else reply


@_shape_of("ZPOPMIN ZPOPMAX")
def _popped(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return Pairs(reply) if len(words) > 1 else flattened(reply)


@_shape_of("SPOP")
def _drawn(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return set(reply) if len(words) > 1 else reply


@_shape_of("LCS")
def _runs(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return dict(zip(reply[::2], reply[1::2])) if type(reply) is list else reply


@_shape_of("GEODIST")
def _distance(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return None if reply is None else b"%.4f" % reply


@_shape_of("GEOSEARCH GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO")
def _places(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return unparsed(reply)


@_shape_of("JSON.NUMINCRBY JSON.NUMMULTBY")
def _numbers(reply: Any, words: list[bytes], resp3: bool) -> Any:
    if not resp3:
        return reply
    return json.loads(reply if reply.startswith(b"[") else b"[%b]" % reply)


@_shape_of("JSON.TYPE")
def _types(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return [reply] if resp3 else reply


@_shape_of("TS.GET")
def _sample(reply: Any, words: list[bytes], resp3: bool) -> Any:
    return reply or []


@_shape_of("TS.MGET TS.MRANGE TS.MREVRANGE")
def _many_series(reply: Any, words: list[bytes], resp3: bool) -> Any:
    if resp3:
        return {one.key: [one.labels, *one.details, one.samples] for one in reply}
    return [[one.key, [*one.labels.items(), *one.more_labels], one.samples] for one in reply]


@_shape_of("TS.INFO")
def _series_info(reply: Any, words: list[bytes], resp3: bool) -> Any:
    info = dict(reply)
    if resp3:
        info[b"labels"] = dict(info[b"labels"])
        info[b"rules"] = {key: rule for key, *rule in info[b"rules"]}
    return info
