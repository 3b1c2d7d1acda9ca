"""What is on a server, read with plain commands."""

import zset


def raw(client, *command):
    return client.execute_command(*command, NEVER_DECODE=True)


def dump(client):
    """Every key's contents."""
    read = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1)}
    return {key: read.get(client.type(key), client.get)(key) for key in client.scan_iter()}


def check_shards(index):
    """In each shard, the hash and the sorted set agree, and each id is at home."""
    client = index._shards.client
    for shard, (_, order, ids, *levels) in enumerate(index._shards.keys):
        entries = raw(client, "ZRANGEBYLEX", order, "-", "+")
        values = raw(client, "HGETALL", ids)
        assert entries == sorted(value + id for id, value in values.items())
        assert {index._home(id) for id in values} <= {shard}
        for key in levels:
            assert raw(client, "ZRANGEBYLEX", key, "-", "+") == sorted({e[:10] for e in entries})


def check_terms(terms):
    """The lists hold the entries of the terms in the hash, and no others."""
    client, (_, order, ids) = terms._shards.client, terms._shards.keys[0]
    expected = 0
    for reference, record in raw(client, "HGETALL", ids).items():
        key = record[20 : 20 + int.from_bytes(record[16:20], "big")] or reference
        words, form = (key.split(b"\1")[0], key.split(b"\1")[-1]) if terms._key_of else (key, b"")
        starts = [at for at in range(1, len(words)) if words[at - 1] == 32 != words[at]]
        readings = {("s", key), *(("w", words[at : at + 64]) for at in starts if not form)}
        spelling = key[len(words) + 2 : -len(form) - 2] if terms._key_of else b""
        if spelling or (terms._key_of and set(words) & set(b".,")):
            readings.add(("p", (spelling or words)[:64]))
        for at in range(len(form)):
            rest = form[at:].translate(None, b"\x1e\x1f") + b" "
            if at and form[at - 1] <= 32:
                readings.add(("w", rest.replace(b"\x1d", b" ")[:64]))
            if (not at or form[at - 1] <= 32) and set(rest) & set(b"\x1d+#"):
                readings.add(("w" if at else "j", rest.translate(None, b"\x1d+#")[:64]))
        expected += sum(2 + (len(text) >= 2) + (len(text) >= 4) for _, text in readings)
        expected += terms._capacity > 0
    assert client.zcard(order) == expected


def check_triples(triples):
    client, (_, order) = triples._shards.client, triples._shards.keys[0]
    counts = [client.zlexcount(order, b"[%c" % turn, b"(%c" % (turn + 1)) for turn in range(3)]
    assert counts == [len(triples)] * 3


def node_of(cluster, index, shard):
    return cluster.nodes_manager.get_node_from_slot(zset.key_slot(index._shards.keys[shard][0]))
