"""Lost replies, killed clients, lost keys, dead nodes and moved slots."""

import contextlib
import math
import socket

import numpy as np
import pytest
from proxy import Proxy
from stored import check_shards, node_of, raw

import zset
from redis_server import connect, connect_cluster, running_cluster

redis = pytest.importorskip("redis")

from redis.backoff import NoBackoff  # noqa: E402
from redis.retry import Retry  # noqa: E402

from zset.remote import MissingKeyError, drop  # noqa: E402

NEVER = Retry(NoBackoff(), 0)
NETWORK_ERRORS = redis.RedisError, redis.exceptions.RedisClusterException


def numbers(client, **options):
    index = zset.NumericIndex.on(client, "numbers", **options)
    index.update({id: id for id in range(10)})
    return index


def board(client):
    held = zset.Leaderboard.on(client, "board", "first")
    held.update(ann=1, big=2**60)
    return held


def words(client):
    held = zset.Autocomplete.on(client, "words", 5)
    held.update(ant=4, bee=2)
    return held


def graph(client):
    held = zset.TripleStore.on(client, "graph")
    held.add(1, 2, 3)
    return held


WRITES = [
    (numbers, b"reserve", lambda index: index.add([7, 8]).tolist()),
    (numbers, b"put", lambda index: index.add(np.arange(2000)).tolist()),
    (numbers, b"remove", lambda index: index.remove(np.arange(3, 2000))),
    (numbers, b"pop", lambda index: index.pop(3)),
    (numbers, b"pop", lambda index: index.popitem()),
    (numbers, b"pop_range", lambda index: index.pop_range(2, 5).tolist()),
    (numbers, b"swap", lambda index: index.setdefault(77, 5)),
    (board, b"incr", lambda held: held.incr("ann", 5)),
    (board, b"swap", lambda held: held.incr("big", 5)),
    (board, b"submit", lambda held: held.submit("ann", 9)),
    (words, b"add", lambda held: held.add("ant", 3)),
    (words, b"add", lambda held: held.update({f"w{n}": n for n in range(300)})),
    (words, b"decay", lambda held: held.decay(0.5)),
    (words, b"go_on", lambda held: held.decay(0.5)),
    (words, b"pop", lambda held: held.popitem()),
    (graph, b"add", lambda held: held.add(4, 5, 6)),
    (graph, b"remove", lambda held: held.remove(1, 2, 3)),
]


@pytest.mark.parametrize(("make", "op", "write"), WRITES)
def test_a_write_whose_reply_is_lost_happens_once(make, op, write, proxy, proxied):
    write(make(proxied))  # Its scripts are now in the server's cache.
    proxied.flushall()
    held = make(proxied)
    local = held.copy()
    proxy.lose_reply(b"\r\n%s\r\n" % op)
    assert write(held) == write(local)
    assert proxy.struck
    assert held == local


def test_a_repeat_does_not_undo_what_others_did_meanwhile(client, proxy, proxied):
    ours, theirs = numbers(proxied), numbers(client)
    for write in lambda: ours.update({1: 5}), lambda: ours.remove([1]), ours.clear:
        write()
        theirs[1] = 0
        proxy.lose_reply(meanwhile=lambda: theirs.update({1: 99}))
        write()
        assert (proxy.struck, ours[1]) == (True, 99)


def test_a_repeated_transaction_changes_the_index_once(client, proxy, proxied):
    ours, theirs, pipe = numbers(proxied), numbers(client), proxied.pipeline()
    for value in 20, 30:
        ours.add([value], [1], pipeline=pipe)
        ours.add([value], [2], pipeline=pipe)
        proxy.lose_reply(b"EXEC", lambda: theirs.update({1: 99}))
        assert pipe.execute() == [1, 1]
        assert (proxy.struck, ours[1], ours[2]) == (True, 99, value)


def test_a_request_that_arrives_late_is_refused(port, proxy, proxied):
    index = numbers(proxied)
    proxy.hold_request()
    index[1] = 5
    index[1] = 6
    with socket.create_connection(("127.0.0.1", port)) as late:
        late.sendall(proxy.held)
        assert late.recv(100).startswith(b"-ZSETLATE")
    assert index[1] == 6


def test_a_limiter_counts_a_repeated_hit_once(client, proxy, proxied):
    ours, theirs = (zset.RateLimiter.on(c, "limits", 3, 600) for c in (proxied, client))
    ours.hit("other")
    proxy.lose_reply()
    assert (ours.hit("key", 3), proxy.struck) == ((True, 0, 0), True)
    proxy.lose_reply(meanwhile=lambda: theirs.hit("key"))
    assert (ours.reset("key"), proxy.struck) == (True, True)
    assert ours.peek("key").remaining == 2


def test_a_lost_reply_on_a_cluster(cluster, cluster_ports):
    with contextlib.ExitStack() as stack:
        proxies = {p: stack.enter_context(contextlib.closing(Proxy(p))) for p in cluster_ports}
        remap = {"address_remap": lambda address: (address[0], proxies[address[1]].port)}
        through = stack.enter_context(connect_cluster([proxies[cluster_ports[0]].port], **remap))
        index = zset.NumericIndex.on(through, "numbers", shards=6)
        index.add(np.arange(5000))
        for proxy in proxies.values():
            proxy.lose_reply(b"pop_range")
        assert index.pop_range(100, 3999).tolist() == list(range(100, 4000))
        assert all(proxy.struck for proxy in proxies.values())
        assert len(index) == 1100


def test_without_retries_the_error_is_redis_pys(client, proxy):
    with connect(proxy.port, retry=NEVER) as once:
        held = board(once)
        held.incr("ann")
        for call in lambda: held.incr("ann"), held.top:
            proxy.lose_reply()
            with pytest.raises(redis.ConnectionError):
                call()
        assert held["ann"] == 3


@pytest.mark.parametrize("after", [100, 30_000, 70_001])
def test_a_client_that_dies_in_mid_batch_leaves_each_id_whole(after, client, proxy):
    index = zset.NumericIndex.on(client, "numbers", shards=2)
    ids = index.add(np.zeros(10_000))
    with connect(proxy.port, retry=NEVER) as doomed:
        theirs = zset.NumericIndex.on(doomed, "numbers", shards=2)
        proxy.cut_request(after)
        with pytest.raises(redis.ConnectionError):
            theirs.add(np.ones(10_000), ids)
    check_shards(index)
    assert len(index) == 10_000
    assert (after > 100) <= index.count(1, 1) < 10_000


def test_a_decay_that_was_cut_short_is_finished_by_the_next_call(client, proxy):
    held = zset.Autocomplete.on(client, "words")
    held.update({f"w{n}": n for n in range(500)})
    held.decay(1)
    local = held.copy()
    for call in lambda w: w.complete("w1"), lambda w: w.add("w499"), lambda w: w["w499"], dict:
        with connect(proxy.port, retry=NEVER) as doomed:
            proxy.lose_reply(b"go_on")
            with pytest.raises(redis.ConnectionError):
                zset.Autocomplete.on(doomed, "words").decay(0.3)
        local.decay(0.3)
        assert call(held) == call(local)


def test_a_flushed_script_cache(place):
    index = place.index(zset.NumericIndex)
    for call, expected in [
        (lambda: len(index.add(np.arange(3000))), 3000),
        (lambda: index.range([0, 5], [1, 2999]).counts.tolist(), [2, 2995]),
        (lambda: index.pop(7), 7),
    ]:
        place.client.script_flush()
        assert call() == expected


def uses(index):
    return [
        lambda: len(index),
        lambda: index.range(0, 5),
        lambda: index.count([0], [5]),
        lambda: list(index),
        lambda: index.lookup(np.arange(100)),
        lambda: index.add(np.arange(100), np.arange(100)),
        lambda: index.pop_range(),
        lambda: zset.reconcile(index, {}),
    ]


@pytest.mark.parametrize("shard", [0, -1])
@pytest.mark.parametrize("parts", [[0], [1], [2], [1, 2]], ids=str)
def test_a_missing_key_is_an_error(parts, shard, place):
    index = place.index(zset.NumericIndex)
    index.add(np.arange(100))
    place.client.delete(*(index._shards.keys[shard][part] for part in parts))
    again = [lambda: zset.NumericIndex.on(place.client, index.name, shards=place.shards)] * 2
    for use in uses(index) + again:
        with pytest.raises(MissingKeyError, match="drop"):
            use()
    drop(place.client, index.name)
    assert len(again[0]()) == 0


def test_the_loss_of_a_whole_shard_is_an_error(client):
    for shard in 0, 2:
        index = numbers(client, shards=3)
        client.delete(*index._shards.keys[shard])
        for use in *uses(index), lambda: numbers(client, shards=3):
            with pytest.raises(MissingKeyError):
                use()
        drop(client, "numbers")
        assert client.dbsize() == 0


def test_patterns_notice_missing_keys_too(client):
    for make, use in (board, "top"), (words, "popitem"), (graph, "match"):
        held = make(client)
        client.delete(held._shards.keys[0][1])
        with pytest.raises(MissingKeyError):
            getattr(held, use)()


def test_a_dead_node_is_an_error():
    with running_cluster(2) as ports, connect_cluster(ports, retry=NEVER) as cluster:
        index = zset.NumericIndex.on(cluster, "numbers", shards=4)
        places = zset.GeoIndex.on(cluster, "places", shards=4)
        index.add(np.arange(100))
        places.add(lon=np.arange(100), lat=0)
        with connect(ports[1], retry=NEVER) as doomed:
            doomed.shutdown(nosave=True)
        for use in *uses(index), lambda: places.nearest(lon=0, lat=0):
            with pytest.raises(NETWORK_ERRORS):
                use()
        with connect(ports[0]) as living:
            alive = [keys for keys in index._shards.keys if zset.key_slot(keys[0]) < 8192]
            assert all(living.zcard(order) for _, order, _ in alive)  # pop_range took nothing.


def test_a_slot_that_moves(cluster, cluster_ports, monkeypatch):
    monkeypatch.setattr("zset.remote.wire.PATIENCE", 0)
    index = zset.NumericIndex.on(cluster, "moving", shards=3)
    index.add(np.arange(2000))
    keys, home = index._shards.keys[1], node_of(cluster, index, 1).port
    slot, away = zset.key_slot(keys[0]), next(port for port in cluster_ports if port != home)
    with contextlib.ExitStack() as stack:
        nodes = {port: stack.enter_context(connect(port)) for port in cluster_ports}
        names = {port: raw(node, "CLUSTER", "MYID") for port, node in nodes.items()}
        raw(nodes[away], "CLUSTER", "SETSLOT", slot, "IMPORTING", names[home])
        raw(nodes[home], "CLUSTER", "SETSLOT", slot, "MIGRATING", names[away])
        assert index.count() == 2000
        nodes[home].migrate("127.0.0.1", away, keys[1], 0, 5000)
        with pytest.raises(NETWORK_ERRORS):  # Half of the shard is on each node.
            index.count()
        nodes[home].migrate("127.0.0.1", away, [keys[0], keys[2]], 0, 5000)
        assert index.remove(np.arange(100)) == 100
        for port in sorted(nodes, key=lambda port: port != away):
            raw(nodes[port], "CLUSTER", "SETSLOT", slot, "NODE", names[away])
    assert index.range().tolist() == list(range(100, 2000))
    assert node_of(cluster, index, 1).port == away


def test_a_full_server_refuses_whole_writes_and_allows_removals(client):
    index, held, terms = numbers(client), board(client), words(client)
    client.config_set("maxmemory", 1)
    try:
        for write in (
            lambda: index.update({1: 5, 77: 3}),
            lambda: held.incr("ann"),
            lambda: terms.add("ant"),
        ):
            with pytest.raises(redis.exceptions.OutOfMemoryError):
                write()
        assert (index.remove([2]), index.count(), index[1]) == (1, 9, 1)
        assert (held["ann"], terms.complete("a")) == (1, [("ant", 4)])
        check_shards(index)
        index.drop()
    finally:
        client.config_set("maxmemory", 0)


@pytest.mark.parametrize("step", [b"ready", b"finish", b"\r\ndrop\r\n"])
def test_creating_and_dropping_that_were_cut_short_are_finished(step, client, proxy):
    with connect(proxy.port, retry=NEVER) as doomed:
        proxy.lose_reply(step)
        with pytest.raises(redis.ConnectionError):
            numbers(doomed, shards=3).drop()
    index = zset.NumericIndex.on(client, "numbers", shards=3)
    assert (len(index), len(index.add(np.arange(50))), len(index)) == (0, 50, 50)


def test_a_write_between_the_pages_of_a_query(client, proxy, proxied):
    ours, theirs = (zset.NumericIndex.on(c, "numbers", shards=2) for c in (proxied, client))
    theirs.add(np.arange(20_000.0))
    ours.range()
    proxy.before_request(b"slices", lambda: theirs.add([math.inf, -1], [0, 19_999]))
    assert ours.range().tolist() == [19_999, *range(1, 19_999), 0]
    assert proxy.struck


def test_a_write_between_the_steps_of_a_scan(client, proxy, proxied, monkeypatch):
    ours, theirs = (zset.CompositeIndex.on(c, "rows", {"n": int}) for c in (proxied, client))
    theirs.add([(n,) for n in range(10_000)])
    ours.find()

    def write_before_each_step():
        theirs[0] = (theirs[0][0] + 10**6,)
        proxy.before_request(b"find", write_before_each_step)

    write_before_each_step()
    assert ours.find() == [*range(1, 10_000), 0]
    monkeypatch.setattr("zset.remote.shards.MOST_AT_ONCE", 5000)
    assert ours.find() == [*range(1, 10_000), 0]


def test_neighbours_that_leave_between_the_steps_of_nearest(client, proxy, proxied):
    ours, theirs = (zset.SpatialIndex.on(c, "line", ([0], [1000])) for c in (proxied, client))
    theirs.add(np.arange(1000.0))
    ours.nearest([0])
    leave = lambda: theirs.remove(np.arange(450, 560))  # noqa: E731
    proxy.before_request(b"ranges", lambda: proxy.before_request(b"ranges", leave))
    assert ours.nearest([500], k=2).ids.tolist() == [449, 448]
    assert proxy.struck


def test_writers_that_have_gone_leave_nothing_for_long(client):
    index = numbers(client)
    meta = index._shards.keys[0][0]
    before = client.hlen(meta)
    for number in range(300):
        index[number] = 1
        with client.pipeline() as pipe:
            index.remove([number], pipeline=pipe)
            pipe.execute()
        del pipe
    assert (client.dbsize(), client.hlen(meta) <= before + 4) == (1, True)
    index.add(np.arange(5000))
    index.pop_range()
    assert client.memory_usage(meta) < 2000
    client.hdel(meta, *(field for field in client.hkeys(meta) if b":" in field))
    client.hset(meta, mapping={"writer:gone": bytes(16) + b"\1\0\0\0", "reply:gone:1": ""})
    index[1] = 1
    assert not [field for field in client.hkeys(meta) if b"gone" in field]
