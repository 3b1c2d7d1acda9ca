"""Several processes and threads on one object."""

import datetime
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from stored import check_shards

import zset
from redis_server import connect_cluster

pytest.importorskip("redis")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

WORKERS, STEPS = 3, 60


def open_all(client):
    return (
        zset.NumericIndex.on(client, "numbers", shards=4),
        zset.Leaderboard.on(client, "board", "dense"),
        zset.Autocomplete.on(client, "words"),
        zset.RateLimiter.on(client, "limits", 100, 600),
    )


def work(ports, worker):
    with connect_cluster(ports) as client:
        index, board, words, limiter = open_all(client)
        made, taken, allowed = [], [], 0
        for step in range(STEPS):
            made += index.add([step, -1 - worker]).tolist()
            taken += index.pop_range(0, None).tolist()
            board.incr("small")
            board.incr("large", 2**53 + 1)
            words.add("term")
            allowed += limiter.hit("key").allowed
        return made, taken, allowed


def test_processes_lose_no_write_and_repeat_none(cluster, cluster_ports):
    zset.TripleStore.on(cluster, "graph").clear()  # The children inherit a writer from this.
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
        made, taken, allowed = zip(
            *pool.starmap(work, [(cluster_ports, n) for n in range(WORKERS)])
        )
    index, board, words, _ = open_all(cluster)
    total = WORKERS * STEPS
    assert sorted(np.concatenate(made)) == list(range(2 * total))
    assert sorted([*np.concatenate(taken), *index]) == list(range(2 * total))
    assert (len(index), words["term"], sum(allowed)) == (total, total, 100)
    assert board.top() == [(1, "large", total * (2**53 + 1)), (2, "small", total)]
    check_shards(index)
    check_shards(board)


def test_queries_see_each_id_once_while_others_move_them(place):
    count, rng, done = 12_000, np.random.default_rng(0), threading.Event()
    numbers, points = place.index(zset.NumericIndex), place.index(zset.GeoIndex)
    rows = place.index(zset.CompositeIndex, {"a": int, "b": float})

    def scatter(ids):
        values = rng.random(len(ids))
        numbers.add(values, ids)
        points.add(lon=values, lat=rng.random(len(ids)), ids=ids)
        rows.add({"a": (values * 50).astype(int), "b": values}, ids)

    def move():
        while not done.is_set():
            scatter(rng.integers(0, count, 40))

    scatter(np.arange(count))
    with ThreadPoolExecutor(1) as pool:
        mover = pool.submit(move)
        try:
            for _ in range(3):
                for ids in (
                    numbers.range(0, 1),
                    numbers.to_arrays()[0],
                    points.within(lon=0.5, lat=0.5, radius=100_000),
                    rows.find({"b": zset.Range(0, 1)}),
                ):
                    assert np.array_equal(np.sort(ids), np.arange(count))
                assert len(set(numbers.range(offset=count - 1000).tolist())) == 1000
                assert points.nearest(lon=[0.1, 9], lat=0.5, k=5).found.all()
                assert not zset.reconcile(numbers, dict.fromkeys(range(count), 2)).missing
        finally:
            done.set()
        mover.result()


def test_threads_share_a_handle(place):
    board = place.pattern(zset.Leaderboard)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(board.incr, ["ann"] * 200)) == list(range(1, 201))


def test_every_handle_learns_what_the_first_write_decided(client):
    first, second = (zset.NumericIndex.on(client, "numbers") for _ in range(2))
    assert second.range().tolist() == []
    first["a"] = 1.5
    assert (second.range().tolist(), second.dtype, second.id_type) == (["a"], float, str)
    with pytest.raises(TypeError, match="str ids"):
        second[1] = 2


def test_two_first_writes_at_once(client, proxy, proxied):
    for theirs_first, ours, expected in (0.5, 2, {0: 0.5, 1: 2.0}), (7, 2.5, None):
        client.flushall()
        late, early = (zset.NumericIndex.on(c, "numbers") for c in (proxied, client))
        proxy.before_request(b"decide", lambda i=early, v=theirs_first: i.update({0: v}))
        if expected:
            late[1] = ours
        else:
            with pytest.raises(ValueError, match="exactly"):
                late[1] = ours
        assert early == late == (expected or {0: 7})


def test_a_new_id_that_someone_takes_meanwhile_keeps_their_value(client, proxy, proxied):
    ours, theirs = (zset.NumericIndex.on(c, "numbers") for c in (proxied, client))
    proxy.before_request(b"put", lambda: theirs.update({1: 99}))
    assert ours.add([5, 6]).tolist() == [0, 1]
    assert ours == {0: 5, 1: 99}


def test_iteration_notices_another_clients_write(client):
    ours, theirs = (zset.NumericIndex.on(client, "numbers") for _ in range(2))
    ours.add(np.arange(500))
    assert len([ours.pop(-1, id) for id in ours]) == 500
    ids = iter(ours)
    theirs[next(ids)] = 999
    with pytest.raises(RuntimeError, match="changed during iteration"):
        list(ids)


def test_a_shared_iterator_gives_each_item_once(client):
    graph, board = zset.TripleStore.on(client, "graph"), zset.Leaderboard.on(client, "board")
    words = zset.Autocomplete.on(client, "words")
    graph.update((number, "is", "here") for number in range(9000))
    board.add(np.arange(9000))
    words.update(map(str, range(3000)))
    for view in graph, board, board.items(), words, words.values():
        with ThreadPoolExecutor(4) as pool:
            shares = pool.map(list, [iter(view)] * 4)
        assert sorted(item for share in shares for item in share) == sorted(view)


NOON = datetime.datetime(2020, 1, 1, 12)
NOON_UTC = NOON.replace(tzinfo=datetime.timezone.utc)


@pytest.mark.parametrize(
    ("cls", "arguments", "theirs", "ours", "refusal"),
    [
        (zset.NumericIndex, (), {0: np.datetime64(NOON, "ms")}, {1: NOON}, None),
        (zset.NumericIndex, ("M8[s]",), {0: NOON_UTC}, {1: NOON}, "zone"),
        (zset.NumericIndex, (), {0: 1}, {"a": 1}, "holds int ids"),
        (zset.LexIndex, (), {0: "a"}, {1: b"b"}, "all str or all bytes"),
        (zset.CompositeIndex, ({"t": type(NOON)},), {0: (None,)}, {1: (NOON_UTC,)}, None),
        (zset.CompositeIndex, ({"t": type(NOON)},), {0: (NOON,)}, {1: (NOON_UTC,)}, "zone"),
    ],
)
def test_a_batch_that_loses_the_first_write_is_read_as_in_memory(
    cls, arguments, theirs, ours, refusal, client, proxy, proxied
):
    late, early = (cls.on(c, "index", *arguments) for c in (proxied, client))
    proxy.before_request(b"decide", lambda: early.update(theirs))
    with pytest.raises((TypeError, ValueError), match=refusal) if refusal else nullcontext():
        late.update(ours)
    assert late == late.copy() == (theirs if refusal else theirs | ours)


def test_threads_make_the_first_writes_through_one_handle(place):
    index = place.index(zset.NumericIndex)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.setdefault, range(40), range(40))) == list(range(40))
    assert (index.dtype, index.id_type, len(index)) == (np.int64, int, 40)


def test_a_repeated_id_is_written_as_in_memory(place):
    ids, scores = [*"abacbca"], [1, 1, 1, 2, 3, 1, 1]
    for local, remote in (
        (zset.NumericIndex(), place.index(zset.NumericIndex)),
        (zset.Leaderboard("first"), place.pattern(zset.Leaderboard, "first")),
    ):
        assert remote.add(scores, ids).tolist() == local.add(scores, ids).tolist()
        assert list(remote.items()) == list(local.items())
        check_shards(remote)
