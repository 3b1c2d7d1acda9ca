"""The same words go through redis-py to a Store and to a real server, and the replies must agree.

Replies are compared before redis-py's callbacks, which would hide some differences.
"""

# ruff: noqa: F811
import random
import re

import pytest
from store_calls import Calls
from store_compare import check, contents, outcome, plain
from test_store_against_server import stable_calls, words_of

import zset
from redis_server import connect, redis_port, server, version_of  # noqa: F401
from zset.store.command import COMMANDS

pytest.importorskip("redis", minversion="8.2")

pytestmark = pytest.mark.filterwarnings("ignore:Call to .*experimental")

UNORDERED = {"SMEMBERS", "SINTER", "SUNION", "SDIFF", "HGETALL"}


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def sides(request, server, redis_port):
    """A Store's client and a server's, each with one connection and no callbacks."""
    options = {"protocol": request.param, "single_connection_client": True}
    with zset.Store().client(**options) as ours, connect(redis_port, **options) as theirs:
        ours.response_callbacks, theirs.response_callbacks = {}, {}
        yield ours, theirs


def comparable(reply):
    """Redis 7 writes 17 digits of a score. The Store has one zero, and no line for a tail call."""
    if isinstance(reply, Exception):
        reply.args = (str(reply).partition(", on @user_script")[0],)
    if isinstance(reply, dict):
        return {name: comparable(value) for name, value in reply.items()}
    if isinstance(reply, list):
        return [*map(comparable, reply)]
    if type(reply) is bytes and re.search(rb"\.|e\+|^-0$|0{5}$", reply):
        number = outcome(float, reply)
        return b"%.17g" % (number + 0.0) if type(number) is float else reply
    return reply


def agree(sides, *words, unordered=False):
    ours, theirs = (comparable(outcome(side.execute_command, *words)) for side in sides)
    if unordered and isinstance(theirs, list):
        ours, theirs = sorted(ours), sorted(theirs)
    assert plain(ours) == plain(theirs), words
    assert getattr(ours, "status_code", None) == getattr(theirs, "status_code", None)
    return ours


def test_random_calls(server):
    ours, version = zset.Store().client(), version_of(server)
    calls = Calls("client", version, relative_times=False)
    for _ in range(1500):
        name, args, kwargs = getattr(calls, calls.pick(*Calls.FAMILIES))()
        check(ours, server, name, args, kwargs, True, version >= (8,))
    assert contents(ours) == contents(server)


def test_random_words(sides, server):
    calls = Calls(sides[0].get_connection_kwargs()["protocol"], version_of(server), False)
    for call in stable_calls(calls, 1500):
        for words in words_of(server, *call):
            agree(sides, *words, unordered=words[0] in UNORDERED)


@pytest.mark.parametrize("protocol", [2, 3])
def test_random_words_from_a_script(sides, server, protocol):
    pytest.importorskip("lupa")
    script = f"redis.setresp({protocol}) return {{redis.pcall(unpack(ARGV))}}"
    for call in stable_calls(Calls(protocol, version_of(server), False), 400):
        for words in words_of(server, *call):
            if words[0] not in UNORDERED and len(words) > 3:  # Its words for an arity differ.
                ours, theirs = (outcome(side.eval, script, 0, *words) for side in sides)
                if "Wrong number of args" not in repr(theirs):
                    assert plain(comparable(ours)) == plain(comparable(theirs)), words


def test_random_databases_transactions_pops_and_sorts(sides):
    chance = random.Random(0)
    pick = chance.choice
    key, item = lambda: pick("lmzsh"), lambda: pick(["1", "2", "10", "-1.5", "1e1", "3", "x"])
    database, end = lambda: pick([0, 0, 0, 1, 1, 16]), lambda: pick(["LEFT", "RIGHT"])

    def sort():
        options = [["DESC"], ["ASC"], ["LIMIT", pick([-1, 0, 2]), pick([-1, 0, 2])], ["STORE", "o"]]
        options += [["GET", pick(["#", "w*", "h*->f", "w", "h*->"])] for _ in range(2)]
        source = key()
        by = [["ALPHA"], [], ["BY", "w*"], ["BY", "h*->f"], ["BY", "none"] * (source != "s")]
        chosen = [pick(by), *chance.sample(options, chance.randrange(4))]
        return [pick(["SORT"] * 5 + ["SORT_RO"]), source, *(word for one in chosen for word in one)]

    makers = [
        *[sort] * 4,
        lambda: ["RPUSH", pick("lm"), item(), item()],
        lambda: ["SADD", "s", item()],
        lambda: ["LRANGE", "o", 0, -1],
        lambda: ["ZADD", "z", chance.randrange(3), item()],
        lambda: ["SET", f"w{item()}", chance.randrange(4)],
        lambda: ["HSET", f"h{item()}", "f", chance.randrange(4)],
        lambda: pick([["SELECT", database()], ["SWAPDB", database(), 1], ["FLUSHDB"], ["DBSIZE"]]),
        lambda: pick([["MOVE", key(), database()], ["COPY", key(), key(), "DB", database()]]),
        lambda: pick([["MULTI"], ["EXEC"], ["EXEC"], ["DISCARD"], ["WATCH", key()], ["GET"]]),
    ]
    pops = [
        lambda: [
            pick(["BLPOP", "BRPOP", "BZPOPMIN", "BZPOPMAX"]),
            key(),
            key(),
            pick([0, -1, "x"]),
        ],
        lambda: ["BLMOVE", key(), key(), end(), end(), 0],
        lambda: ["BLMPOP", 0, 2, key(), key(), end(), "COUNT", 2],
        lambda: ["BZMPOP", 0, 1, key(), "MAX"],
    ]
    for _ in range(1500):
        agree(sides, *pick(makers)())
        if not chance.randrange(12):  # In a transaction they do not wait.
            for words in ["MULTI"], pick(pops)(), ["EXEC"]:
                agree(sides, *words)


@pytest.mark.parametrize("protocol", [2, 3])
def test_random_subscriptions(server, redis_port, protocol):
    chance, names = random.Random(0), ["a", "b", "a*", "?"]
    with (
        zset.Store().client(protocol=protocol) as ours,
        connect(redis_port, protocol=protocol) as theirs,
    ):
        sides = [(client, client.connection_pool.get_connection()) for client in (ours, theirs)]
        for _ in range(120):
            verb = chance.choice(["", "P", "S"]) + chance.choice(["SUBSCRIBE", "UNSUBSCRIBE"])
            chosen, channel, heard = chance.sample(names, 2), chance.choice("ab"), []
            for client, listener in sides:
                listener.send_command(verb, *chosen)
                got = [listener.read_response(push_request=True) for _ in chosen]
                count = client.publish(channel, "x") + client.spublish(channel, "y")
                got += sorted(listener.read_response(push_request=True) for _ in range(count))
                listener.send_command("PING")
                got += (
                    listener.read_response(),
                    client.pubsub_numsub(*names),
                    client.pubsub_numpat(),
                )
                heard.append([*got, sorted(client.pubsub_channels("[ab]*"))])
            assert heard[0] == heard[1]


def test_capped_streams(sides):
    """The two give different ids, so each is asked about its own."""
    chance, ids = random.Random(0), ([], [])
    for step in range(100):
        cap, picks = chance.randint(3, 6), [-chance.randint(1, 8) for _ in "ab"]
        brackets, count = chance.choices([b"", b"("], k=2), chance.randint(1, 4)
        texts = []
        for side, own in zip(sides, ids):
            own.append(side.execute_command("XADD", "s", "MAXLEN", cap, "*", "n", step, "", b"\0"))
            low, high = (own[max(-len(own), at)] for at in picks)
            replies = [
                side.execute_command(*words)
                for words in (
                    ["XRANGE", "s", brackets[0] + low, brackets[1] + high],
                    ["XREVRANGE", "s", "+", "-", "COUNT", count],
                    ["XREAD", "COUNT", count, "STREAMS", "none", "s", "$", low],
                    ["XLEN", "s"],
                )
            ]
            texts.append(re.sub(r"\d{13}-\d+", "id", repr(replies)))
        assert texts[0] == texts[1]
    agree(sides, "TYPE", "s"), agree(sides, "LLEN", "s"), agree(sides, "XRANGE", "s", "x", "+")


def test_which_commands_a_script_may_run(server):
    from zset.store.server.session import SESSION_COMMANDS
    from zset.store.server.table import NOT_IN_SCRIPTS, READS

    for name, about in server.command().items():
        name, flags = name.upper(), about["flags"]
        if (name in COMMANDS or name in SESSION_COMMANDS) and name not in NOT_IN_SCRIPTS:
            assert (name in READS) is ("write" not in flags and "PUBLISH" not in name), name


SCRIPTS = r"""
return {1, -2.9, 'a', true, false, {3, {4}}, nil, 5}
return {KEYS, ARGV, #KEYS, tostring(2^53), 10 / 3 .. ''}
return {redis.status_reply('FINE'), redis.error_reply('MY bad'), redis.error_reply('bad')}
return {err = 'ERR two\nlines'}
return {{double = 1.5}, {map = {a = 1}}, {set = {a = true}}}
return {redis.call('set', 'a', 1.5), redis.call('get', 'a'), redis.call('get', 'b') == false}
return {redis.call('set', 'a', 1e15), redis.call('get', 'a'), redis.call('type', 'a').ok}
redis.call('set', 'a', 'x') return redis.call('incr', 'a')
redis.call('set', 'a', 'x') return {redis.pcall('lpop', 'a').err, pcall(redis.call, 'incr', 'a')}
redis.call('select', 1) redis.call('set', 'a', 1) return redis.call('lpop', 'none')
return redis.call('multi')
return redis.call('set', 'a', {})
error('boom')
error({err = 'MINE boom'})
return missing
leaked = 1
redis.call = nil
return (
return {redis.sha1hex('a'), select('#', unpack({1, 2})), ('x'):rep(2), string.format('%5.1f', 1)}
return struct.pack('>bBhHi3I8l', -1, 255, -2, 7, -3, 2^53, -2^40)
return struct.pack('<!4bi4xfdsc2c0', 1, 2, 0.1, 0 * -1, 'a', 'bcd', 'ef')
return {struct.unpack('>Bc0si2', '-\2abcd\0\255\254', 2)}
return {struct.size('!bi8c3'), tostring(struct.unpack('<f', struct.pack('<f', 1e300)))}
return {(pcall(struct.unpack, 'i4', 'abc')), (pcall(struct.pack, 'q', 1)), (pcall(bit.bor, {}))}
return {bit.band(-1, 255, 15), bit.bor(1, 2^31), bit.bxor(5, '3'), bit.bnot(0), bit.tobit(2^40 + 1)}
return {bit.lshift(1, 33), bit.rshift(-1, 4), bit.arshift(-64, 4), bit.rol(-2, 4), bit.ror(1, 1)}
return {bit.tohex(-1), bit.tohex(255, -4), bit.bswap(0x12345678), bit.rol(5, 0)}
return cjson.encode({1, 0.1, 2^53, 'é/"\1\127\255', {}, {a = {true}}, cjson.null, {[3] = 1}})
local v = cjson.decode('{"a":[1.5,null,"\\u00e9\255"]}').a return {#v, v[2] == cjson.null, v[3]}
return {(pcall(cjson.decode, '{')), (pcall(cjson.encode, 1/0)), (pcall(cjson.encode, {[99] = 1}))}
return cmsgpack.pack(0, 127, 128, -32, -33, -129, 65536, 2^32, -2^31 - 1, 0.5, 0.1, 1/0, nil, true)
return cmsgpack.pack({}, {1, {2}}, {a = 1}, ('x'):rep(31), ('x'):rep(32), ('x'):rep(256))
return {cmsgpack.unpack(cmsgpack.pack({-200, ('x'):rep(70000)}, {('y'):rep(20):byte(1, -1)}, true))}
return {cmsgpack.unpack(cmsgpack.pack({a = {b = 'c'}})).a.b, (pcall(cmsgpack.unpack, '\146\1'))}
"""


def test_scripts(sides):
    pytest.importorskip("lupa")
    for script in SCRIPTS.strip().splitlines():
        agree(sides, "EVAL", script, 1, "key", b"\0\xff", 2)
        agree(sides, "GET", "a")
    digest = agree(sides, "SCRIPT", "LOAD", "return redis.call(ARGV[1], 'a')")
    for words in (
        ["EVALSHA_RO", digest.upper(), 0, "get"],
        ["EVALSHA_RO", digest, 0, "del"],
        ["EVAL", "#!lua flags=no-writes\nreturn redis.call('del', 'a')", 0],
        ["EVALSHA", digest, 2, "one"],
        ["EVALSHA", digest, -1],
        ["SCRIPT", "EXISTS", digest, "x"],
        ["SCRIPT", "FLUSH"],
        ["EVALSHA", digest, 0],
    ):
        agree(sides, *words)
