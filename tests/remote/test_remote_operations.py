"""What operators do to a server: ACLs, reshards, failovers, flushes and eviction; and repair."""

import contextlib
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from stored import check_shards, check_terms, check_triples, dump, raw
from test_remote_faults import NEVER, WRITES, graph, numbers, words
from test_remote_opening import SAMPLES, contents, each_class, filled, in_memory, opened

import zset
from redis_server import (
    command_line_tool,
    connect,
    connect_cluster,
    running_cluster,
    running_server,
)

redis = pytest.importorskip("redis")

from zset.remote import MissingKeyError, wire  # noqa: E402

MANUAL = (Path(__file__).parents[2] / "docs" / "redis.md").read_text()
TO_READ, TO_WRITE = (line.split() for line in re.findall(r"^\S*~zset:.*", MANUAL, re.M))
MAPPINGS = [kind for kind in SAMPLES if kind != "RateLimiter"]


def dense(client):
    held = zset.Leaderboard.on(client, "dense", "dense")
    held.update(ann=1, bob=1, cy=2)
    return held


def limiter(client):
    held = zset.RateLimiter.on(client, "limits", 5, 600)
    held.hit("ann")
    return held


def pop_all(held):
    return [held.popitem() for _ in range(len(held))]


EVERY_WRITE = [
    *((make, write) for make, _, write in WRITES),
    *((make, pop_all) for make in (numbers, dense, words)),
    *((make, lambda held: held.clear()) for make in (numbers, dense, words, graph, limiter)),
    *((make, lambda held: held.repair()) for make in (numbers, dense, words, graph)),
    (partial(numbers, shards=2), lambda index: index.drop() or index.repair()),
    (numbers, lambda index: index.pop_range().tolist()),
    (dense, lambda held: held.remove(["ann", "bob", "cy", "ann"])),
    (dense, lambda held: held.incr("cy", 5)),
    (limiter, lambda held: held.hit("ann")[:2]),
    (limiter, lambda held: held.hit("bob")[:2]),
    (limiter, lambda held: held.reset("ann")),
]


def state_of(held):
    if isinstance(held, zset.TripleStore):
        check_triples(held._triples)
        return set(held)
    if isinstance(held, zset.Autocomplete):
        check_terms(held._terms)
    elif not hasattr(held, "items"):
        return {key: held.peek(key).remaining for key in held}
    else:
        check_shards(held)
    return dict(held.items())


@pytest.fixture
def user(client, port):
    """Gives a user exactly some rules, and returns a client of that user."""

    def with_rules(*rules):
        raw(client, "ACL", "SETUSER", "user", "reset", "on", "nopass", "+@connection", *rules)
        return theirs

    with connect(port, username="user", password="any") as theirs:
        yield with_rules
    raw(client, "ACL", "DELUSER", "user")


@pytest.mark.parametrize(("make", "write"), EVERY_WRITE)
def test_a_denied_command_is_denied_before_the_first_write(make, write, client, user):
    """Each script either works or changes nothing. With no command denied, they all work."""
    expected, refused = (write(held := make(client)), state_of(held)), 0
    send = wire.send

    def one_by_one(theirs, commands, *options):
        replies = []
        for command in commands:
            before = dump(client)
            try:
                replies += send(theirs, [command], *options)
            except redis.ResponseError:
                assert dump(client) == before, denied
                raise
        return replies

    for denied in None, *(rule[1:] for rule in TO_READ + TO_WRITE if rule[0] == "+"):
        client.flushall()
        held = make(user(*TO_READ, *TO_WRITE))
        user(*TO_READ, *TO_WRITE, *([f"-{denied}"] if denied else []))
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(wire, "send", one_by_one)
                patch.setattr(wire, "PATIENCE", 0)
                answer = write(held)
        except redis.ResponseError:
            assert denied
            refused += 1
        else:
            user("~*", "+@all")
            assert (answer, state_of(held)) == expected, denied
    assert refused


@each_class
def test_usual_users_and_those_who_only_read(kind, client, user, port):
    expected = contents(kind, in_memory(kind))
    usual = "~*", "+@read", "+@write", "+@scripting", "+@transaction"
    for rules in usual, TO_READ + TO_WRITE:
        opened(kind, user(*rules)).drop()
        assert contents(kind, filled(kind, opened(kind, user(*rules)))) == expected
    for rules in TO_READ, ("%R~*", "+@all"):
        held = opened(kind, user(*rules))
        assert (contents(kind, held), contents(kind, held.copy())) == (expected, expected)
        assert held.nbytes > 0
        with pytest.raises(redis.exceptions.NoPermissionError):
            filled(kind, held)


def test_a_limiter_tells_the_time_without_the_time_command(user):
    held = zset.RateLimiter.on(user(*TO_READ, *TO_WRITE), "limits", 2, 0.5)
    assert [held.hit("ann").allowed for _ in range(2)] == [True, True]
    wait = held.hit("ann").retry_after
    assert 0 < wait <= 0.502
    time.sleep(wait + 0.002)
    assert held.hit("ann").allowed


@pytest.fixture(scope="module")
def own_ports():
    """A cluster whose slots these tests may leave anywhere."""
    with running_cluster() as ports:
        yield ports


@pytest.mark.parametrize(("make", "write"), EVERY_WRITE)
def test_a_write_in_a_migrating_slot(make, write, own_ports, monkeypatch):
    """A script that lacks one of its keys has to wait. The migration then ends."""
    with connect_cluster(own_ports) as cluster, contextlib.ExitStack() as stack:
        nodes = {port: stack.enter_context(connect(port)) for port in own_ports}
        cluster.RedisClusterRequestTTL = 2
        cluster.flushall()
        expected = write(held := make(cluster)), state_of(held)
        cluster.flushall()
        held, undo = make(cluster), stack.enter_context(contextlib.ExitStack())
        for slot in {zset.key_slot(key) for key in cluster.scan_iter()}:
            home = nodes[cluster.nodes_manager.get_node_from_slot(slot).port]
            away = next(node for node in nodes.values() if node is not home)
            for node, state, other in (away, "IMPORTING", home), (home, "MIGRATING", away):
                raw(node, "CLUSTER", "SETSLOT", slot, state, raw(other, "CLUSTER", "MYID"))
                undo.callback(raw, node, "CLUSTER", "SETSLOT", slot, "STABLE")
        monkeypatch.setattr(wire, "pause", lambda seconds: undo.close())
        answer = write(held)
        undo.close()
        assert (answer, state_of(held)) == expected


def test_a_reshard_while_it_is_written_to(own_ports):
    with connect_cluster(own_ports) as cluster, ThreadPoolExecutor(2) as pool:
        cluster.flushall()
        owner = cluster.nodes_manager.get_node_from_slot
        early = (n for n in map(str, count()) if 8 < zset.key_slot(f"{n}#0") < 200)
        queue = zset.NumericIndex.on(cluster, next(early), shards=3)
        scores, done = zset.Leaderboard.on(cluster, next(early), "dense"), threading.Event()
        scores.update({f"idle {n}": n for n in range(20_000)})

        def produce_and_consume():
            made, taken = [], []
            while not done.is_set():
                made += queue.add(np.arange(5)).tolist()
                taken += queue.pop_range().tolist()
            return made, taken

        def score():
            return [scores.incr("ann") for _ in iter(done.is_set, True)]

        jobs = pool.submit(produce_and_consume), pool.submit(score)
        source, target = (cluster.cluster_myid(owner(slot)).decode() for slot in (0, 16383))
        moves = f"--cluster-from {source} --cluster-to {target} --cluster-slots 200 --cluster-yes"
        try:
            reshard = f"--cluster reshard 127.0.0.1:{own_ports[0]} {moves}".split()
            subprocess.run([command_line_tool(), *reshard], check=True, capture_output=True)
        finally:
            done.set()
        (made, taken), counted = (job.result() for job in jobs)
        assert (sorted(taken), len(queue), len(scores)) == (made, 0, 20_001)
        assert counted == list(range(1, scores["ann"] + 1))
        assert owner(zset.key_slot(scores.hash_tag(0))).port == own_ports[-1]
        check_shards(scores)


def test_a_busy_server_is_waited_for(monkeypatch):
    with running_server("--busy-reply-threshold", 1) as port, connect(port) as client:
        index, waits = numbers(client), []
        with ThreadPoolExecutor(1) as pool, connect(port) as other:
            endless = pool.submit(other.eval, "while true do end", 0)
            with pytest.raises(redis.ResponseError, match="BUSY"):
                while client.ping():
                    pass
            kill = lambda _: waits.append(waits or client.script_kill()) or time.sleep(0.02)  # noqa: E731
            monkeypatch.setattr(wire, "pause", kill)
            assert index.pop_range().tolist() == list(range(10))
            assert waits and endless.exception()


def test_pop_range_takes_the_lowest_in_parts(place, rng, monkeypatch):
    index, values = place.index(zset.NumericIndex), rng.integers(0, 900, 12_000)
    order = index.add(values)[np.argsort(values, kind="stable")].tolist()
    taken = [index.pop_range(limit=limit).tolist() for limit in (0, 1, 7, 5000)]
    assert taken == [[], order[:1], order[1:8], order[8:5008]]
    with pytest.raises(ValueError, match="limit"):
        index.pop_range(limit=-1)
    write, parts = index._write_one, count()

    def failing(*call):
        if next(parts) == 2:
            raise redis.ConnectionError
        return write(*call)

    monkeypatch.setattr(index, "_write_one", failing)
    some, rest = index.pop_range().tolist(), index.pop_range(limit=10**30).tolist()
    assert (sorted(some + rest), len(index)) == (sorted(order[5008:]), 0)
    assert 1000 < len(some) <= 2000


@pytest.mark.parametrize("shards", [1, 4])
@pytest.mark.parametrize("new_comes_first", [False, True])
def test_a_failover_that_loses_the_types(shards, new_comes_first, client):
    old = zset.NumericIndex.on(client, "ages", shards=shards)
    before = {key: raw(client, "DUMP", key) for key in client.scan_iter()}
    old[0] = 7
    client.flushall()
    for key, saved in before.items():
        client.restore(key, 0, saved)
    new = zset.NumericIndex.on(client, "ages", shards=shards)
    if new_comes_first:
        new[9] = 0.5
        for use in *(partial(old.update, {id: 25}) for id in range(9)), old.range, old.copy:
            with pytest.raises(MissingKeyError, match=r"on\(\) again"):
                use()
        assert new == {9: 0.5}
    else:
        old[1] = 25
        assert (new, new.dtype) == ({1: 25}, np.int64)


@each_class
def test_a_handle_takes_up_an_object_that_is_created_again(kind, place):
    old = filled(kind, opened(kind, place.client))
    place.client.flushall()
    for use in len, partial(filled, kind):
        with pytest.raises(MissingKeyError, match="repair"):
            use(old)
    assert not list(place.client.scan_iter())
    new = opened(kind, place.client)
    assert (
        contents(kind, filled(kind, old)) == contents(kind, new) == contents(kind, in_memory(kind))
    )


@pytest.mark.parametrize("kind", MAPPINGS)
def test_missing_create_starts_again_only_if_all_is_lost(kind, client):
    held = filled(kind, opened(kind, client, missing="create"))
    client.flushall()
    assert len(held) == 0
    client.flushall()
    assert contents(kind, filled(kind, held)) == contents(kind, in_memory(kind))
    client.delete(client.keys("*:order")[0].replace(b":order", b":meta"))
    with pytest.raises(MissingKeyError, match="repair"):
        len(held)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_pipeline_after_a_flush(shards, client):
    for missing in "create", "raise":
        index = numbers(client, shards=shards, missing=missing)
        client.flushall()
        if missing == "raise":
            zset.NumericIndex.on(client, "numbers", shards=shards)
        index.add([5], [1], pipeline=(pipe := client.pipeline()))
        assert (pipe.execute(), zset.NumericIndex.on(client, "numbers", shards=shards)) == (
            [1],
            {1: 5},
        )


@pytest.mark.parametrize("kind", MAPPINGS)
@pytest.mark.parametrize("lost", ["meta", "order", "ids", "levels", "meta order", "one entry"])
def test_repair(kind, lost, place):
    client, local = place.client, in_memory(kind)
    held = filled(kind, opened(kind, client))
    for key in list(client.scan_iter()):
        if lost == "one entry" and "order" in str(key):
            client.zremrangebyrank(key, 0, 0)
        elif str(key).strip("'").rpartition(":")[2] in lost.split():
            client.delete(key)
    if kind == "TripleStore" and "order" in lost:
        local.clear()
    assert held.repair() == held.repair() == len(local)
    state_of(held)
    if (kind, lost) == ("Autocomplete", "ids"):
        assert {text: held[text] for text in local} == local
    else:
        assert contents(kind, opened(kind, client)) == contents(kind, local)


def test_a_long_repair_from_a_new_process_that_is_cut_short(client, proxy, rng):
    def reopen(client, **options):
        return zset.Leaderboard.on(client, "board", "first", missing="repair", **options)

    scores, local = rng.integers(0, 9, 3000), zset.Leaderboard("first")
    held = reopen(client)
    held.add(scores), local.add(scores)
    client.delete(*held._shards.keys[0][::2])
    with pytest.raises(ValueError, match="id_type"):
        reopen(client)
    with connect(proxy.port, retry=NEVER) as doomed, pytest.raises(redis.ConnectionError):
        proxy.lose_reply(b"\r\nrepair\r\n")
        reopen(doomed, id_type=int)
    with pytest.raises(MissingKeyError, match="repair"):
        held.top()
    assert reopen(client).add([4]) == local.add([4])
    assert held.top(None) == local.top(None)


def test_limits_that_change(place):
    on = partial(zset.RateLimiter.on, place.client, "api", window=600)
    first = on()
    assert (first.limit, first.hit("ann", 3).remaining, on(limit=2).limit) == (100, 97, 2)
    assert (first.hit("ann")[:2], first.limit, on().limit) == ((False, 0), 2, 2)
    assert (first.peek("ann", limit=9).remaining, first.hit("ann", 5, limit=9).remaining) == (6, 1)
    on(limit=500)
    assert (first.hit("ann", 400).remaining, on().peek("ann").remaining) == (92, 92)
    for bad in 0, 2**52, 3:
        with pytest.raises(ValueError, match="limit"):
            first.hit("ann", 4, limit=bad)
    on().drop()
    with pytest.raises(MissingKeyError, match="dropped"):
        first.hit("ann")


def test_a_hit_under_a_stale_limit_is_taken_back_from_among_others(client, proxy, proxied):
    ours = limiter(proxied)
    theirs = zset.RateLimiter.on(client, "limits", 2, 600)
    theirs.hit("ann")
    proxy.before_request(b"undo", lambda: [theirs.hit("ann", cost, 99) for cost in (5, 7)])
    assert (ours.hit("ann", 2).allowed, proxy.struck) == (False, True)
    assert theirs.peek("ann", limit=99).remaining == 99 - 14


@pytest.mark.parametrize(
    ("policy", "rule", "is_set_first"),
    [
        ("volatile-lru", "+info", True),
        ("volatile-lru", "-info", True),
        ("volatile-lru", "+info", False),
        ("allkeys-lru", "+info", True),
    ],
)
def test_a_limiter_whose_keys_are_evicted_allows_no_more(policy, rule, is_set_first):
    with running_server() as port, connect(port) as client:
        room = client.info("memory")["used_memory"] + 2_000_000
        evict = partial(raw, client, "CONFIG", "SET", "maxmemory", room, "maxmemory-policy", policy)
        raw(client, "ACL", "SETUSER", "user", "on", "nopass", "~*", "+@all", rule)
        with connect(port, username="user", password="any") as theirs:
            if is_set_first:
                evict()
            held = zset.RateLimiter.on(theirs, "limits", 1, 600)
            assert held.hit("ann")
            evict()
            while client.keys("*:hits"):
                client.set(time.time_ns(), bytes(50_000), ex=600)
            with pytest.raises(MissingKeyError):
                held.hit("ann")
            if is_set_first and policy == "volatile-lru":
                client.config_set("maxmemory", 0)
                assert (held.hit("bob").allowed, held.reset("ann")) == (True, False)
                assert held.hit("ann")
