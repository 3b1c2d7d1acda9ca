"""Running one call on a Store and on a server, and requiring the same outcome."""

import inspect
import re

import pytest

import zset

UNORDERED = {"keys", "scan_iter", "sscan_iter", "hscan_iter", "hkeys", "hvals"}
DRAWN = {"spop", "srandmember", "zrandmember", "hrandfield", "randomkey"}
# How far a reply may differ because the two did not run at the same instant.
COUNTDOWNS = {"ttl": 30, "httl": 30, "pttl": 30_000, "hpttl": 30_000}
DEADLINES = {"expiretime": 30, "hexpiretime": 30, "pexpiretime": 30_000, "hpexpiretime": 30_000}


def outcome(function, *args, **kwargs):
    try:
        reply = function(*args, **kwargs)
        return list(reply) if inspect.isgenerator(reply) else reply
    except (zset.store.RedisError, ValueError) as error:
        return error


def plain(reply):
    """A form in which `==` also compares types."""
    if isinstance(reply, Exception):
        return type(reply), str(reply)
    if isinstance(reply, dict):
        return dict, sorted(map(plain, reply.items()))
    if isinstance(reply, set):
        return set, sorted(map(plain, reply))
    return type(reply), [*map(plain, reply)] if isinstance(reply, (list, tuple)) else reply


def contents(client):
    readers = {
        "string": client.get,
        "hash": client.hgetall,
        "set": client.smembers,
        "list": lambda key: client.lrange(key, 0, -1),
        "zset": lambda key: client.zrange(key, 0, -1, withscores=True),
    }
    kinds = {key: client.type(key) for key in client.keys()}  # noqa: SIM118
    return {
        key: (readers[kind if type(kind) is str else kind.decode()](key), client.ttl(key) >= 0)
        for key, kind in kinds.items()
    }


def types(reply):
    return [*map(types, reply)] if isinstance(reply, list) else type(reply)


def to_17_places(reply):
    """Redis 7 rounds coordinates so."""
    if isinstance(reply, tuple):
        return tuple(round(number, 17) for number in reply)
    return [*map(to_17_places, reply)] if isinstance(reply, list) else reply


def check_draw(server, name, args, kwargs, ours, theirs):
    """Random replies agree in shape, and ours is drawn from what the server holds."""
    assert types(ours) == types(theirs)
    drawn = ours if isinstance(ours, list) else [] if ours is None else [ours]
    if name == "spop" and drawn:  # The server is made to have popped the same.
        server.sadd(args[0], *(theirs if isinstance(theirs, list) else [theirs]))
        assert server.srem(args[0], *drawn) == len(drawn)
    elif name == "randomkey":
        assert all(map(server.exists, drawn))
    elif drawn:
        width = 2 if kwargs else 1
        everything = getattr(server, name)(args[0], 1000, **kwargs)
        rows, known = (list(zip(*[iter(words)] * width)) for words in (drawn, everything))
        assert set(rows) <= set(known)
        assert len(set(rows)) == len(rows) or int(args[1]) < 0


def check(store, server, name, args, kwargs, exact_deadlines=False, exact_points=False):
    if name == "dbsize":  # A server counts an expired key until something meets it.
        list(server.scan_iter())
    ours, theirs = (outcome(getattr(side, name), *args, **kwargs) for side in (store, server))
    slack = (COUNTDOWNS if exact_deadlines else COUNTDOWNS | DEADLINES).get(name)
    if isinstance(ours, Exception) or isinstance(theirs, Exception):
        if name == "zmpop" and type(theirs) is zset.store.DataError:  # redis-py gives no text.
            assert type(ours) is type(theirs)
        else:
            assert plain(ours) == plain(theirs)
    elif name in DRAWN:
        check_draw(server, name, args, kwargs, ours, theirs)
    elif name in UNORDERED:
        assert sorted(ours) == sorted(theirs)
    elif slack:
        assert types(ours) == types(theirs)
        for left, right in zip(ours, theirs) if type(ours) is list else [(ours, theirs)]:
            assert left == (right if right < 0 else pytest.approx(right, abs=slack, rel=0))
    elif (name == "geopos" or "withcoord" in kwargs) and not exact_points:
        assert plain(to_17_places(ours)) == plain(to_17_places(theirs))
    elif "score_cast_func" in kwargs:  # The Store has one zero.
        assert repr(ours) == re.sub(r"-0(?=')", "0", repr(theirs))
    else:
        assert plain(ours) == plain(theirs)
    return ours
