"""Random changes and queries against a plain scan, and a direct BM25."""

import itertools
import statistics

import numpy as np
import pytest
from search_model import FIELDS, WORDS, Model, squared, values

import zset
from zset.search.columns import postings


def filled(seed, count):
    model = Model(seed)
    model.documents = {id: model.document() for id in range(count)}
    return zset.SearchIndex(FIELDS, model.documents), model


def change(index, model, most):
    ids = model.random.sample(range(2 * most), model.random.choice([1, 1, 1, most // 4, most]))
    if model.random.randrange(5) < 2:
        assert index.remove(ids) == sum(model.documents.pop(id, 0) != 0 for id in ids)
        return
    batch = {id: model.document() for id in ids}
    if ids[0] in model.documents:  # Most of its fields stay as they are.
        batch[ids[0]] = model.documents[ids[0]] | {"n": 3}
    model.documents |= batch
    index.update(batch)


def check(index, model):
    query = model.query()
    expected = model.matches(query)
    found = index.search(query.text, model.params, limit=None)
    assert dict(zip(found.ids, found.scores)) == pytest.approx(expected), query.text
    places = {id: at for at, id in enumerate(index)}
    keys = [(-score, places[id]) for id, score in zip(found.ids, found.scores)]
    assert keys == sorted(keys)
    offset, limit = model.random.randrange(5), model.random.randrange(12)
    page = index.search(query.text, model.params, offset=offset, limit=limit)
    assert (page.total, page.ids) == (len(expected), found.ids[offset : offset + limit]), query.text
    assert page.scores == found.scores[offset : offset + limit]
    assert page.documents == [model.documents[id] for id in page.ids]


@pytest.mark.parametrize("seed", range(4))
def test_queries_while_documents_change(seed, monkeypatch):
    monkeypatch.setattr(postings, "STRIP_BYTES", [30, 100, 4096, 30][seed])
    index, model = filled(seed, 0)
    for _ in range(70):
        change(index, model, 40)
        check(index, model)
        check(index, model)
    assert index == model.documents


def test_queries_on_many_documents():
    index, model = filled(9, 1200)
    for _ in range(30):
        check(index, model)


def test_ruling_matches_out_loses_none_of_the_best(monkeypatch):
    monkeypatch.setattr(postings, "STRIP_BYTES", 300)
    index, model = filled(7, 600)
    index[0] = {"body": "ant " * 700}
    for _ in range(600):
        index[model.random.randrange(1, 700)] = model.document()
        first, second = (model.random.choice(WORDS) for _ in range(2))
        form = model.random.choice(
            ["{}", "@body:({} {})", "@body:({} | {})", "{} ~{} | -cat", '"{} {}"', "{} | an*"]
        )
        query = form.format(first, second)
        best, every = index.search(query, limit=3), index.search(query, limit=None)
        assert (best.ids, best.scores) == (every.ids[:3], every.scores[:3])


@pytest.mark.parametrize("count", [30, 1500])
def test_sorting(count):
    index, model = filled(1, count)
    index.remove(range(0, count, 7))
    for name, descending in itertools.product(["n", "sizes", "tags", "title"], [False, True]):
        for query in ("*", "cat", "@n:[-3 2]", "@tags:{blue} x1"):
            every = index.search(query, limit=None)
            scores = dict(zip(every.ids, every.scores))
            firsts = {id: values(model.documents[id], name)[:1] for id in sorted(every.ids)}
            keys = {id: one[0] for id, one in firsts.items() if one}
            if name in ("tags", "title"):
                keys = {id: key.lower() for id, key in keys.items()}
            order = sorted(keys, key=keys.get, reverse=descending)
            order += [id for id in firsts if id not in keys]
            for offset, limit in (0, 3), (5, 10), (max(len(keys) - 2, 0), 5), (0, count):
                page = index.search(query, None, name, descending, offset, limit)
                assert page.ids == order[offset : offset + limit]
                assert page.scores == [scores[id] for id in page.ids]


def test_the_nearest_are_cut_after_the_filter():
    index, model = filled(2, 400)
    for k in [0, 1, 3, 20, 1000] * 6:
        query, vector = model.query(1), [model.random.randint(-3, 3) for _ in range(3)]
        holders = [id for id in model.matches(query) if model.documents[id].get("v")]
        expected = sorted((squared(model.documents[id], vector), id) for id in holders)[:k]
        text = f"({query.text})=>[KNN {k} @v {model.param(vector)} EF_RUNTIME 9 AS d]"
        found = index.search(text, model.params, limit=None)
        assert (found.total, [*zip(found.scores, found.ids)]) == (len(expected), expected)
        assert index.search(text, model.params, "d", True, 0, k).scores == found.scores[::-1]
        assert {*index.search(text, model.params, "n", limit=None).ids} == {*found.ids}


@pytest.mark.parametrize("metric", ["l2", "ip", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (1000, 0.01), (0, 1e-25), (0, 1e33)])
def test_vectors_are_exact_at_any_scale(metric, dtype, centre, spread, rng):
    matrix = (centre + spread * rng.standard_normal((500, 24))).astype(dtype)
    index = zset.SearchIndex({"v": zset.Vector(24, metric)}, [{"v": row} for row in matrix])
    rows, query = matrix.astype(float), centre + spread * rng.standard_normal(24)
    products, lengths = (rows * query).sum(1), np.sqrt((rows * rows).sum(1))
    distances = {
        "l2": ((rows - query) ** 2).sum(1),
        "ip": 1 - products,
        "cosine": 1 - products / (lengths * np.sqrt((query * query).sum())),
    }[metric]
    order = distances.argsort(kind="stable")[:7].tolist()
    found = index.search("*=>[KNN 7 @v $q]", {"q": query})
    assert (found.ids, found.scores) == (order, pytest.approx(distances[order].tolist()))
    radius = found.scores[-1]
    ball = index.search("@v:[VECTOR_RANGE $r $q]", {"q": query.tobytes(), "r": radius}, limit=None)
    assert ball.ids == np.flatnonzero(distances <= radius).tolist()


REDUCERS = {
    "count": len,
    "count_distinct": lambda found: len(set(found)),
    "sum": sum,
    "min": lambda found: min(found, default=None),
    "max": lambda found: max(found, default=None),
    "avg": lambda found: statistics.mean(found) if found else None,
    "stddev": lambda found: statistics.stdev(found) if found[1:] else 0 if found else None,
    "quantile": lambda found: np.quantile(found, 0.3) if found else None,
    "tolist": lambda found: sorted(set(found)),
}


def lower(value):
    return value.lower() if isinstance(value, str) else value


@pytest.mark.parametrize("count", [0, 25, 400])
@pytest.mark.parametrize("group_by", [[], ["tags"], ["n"], ["title"], ["sizes", "tags"]], ids=str)
def test_aggregate(count, group_by):
    index, _ = filled(3, count)
    reduce = {
        f"{function} {name}": (function, name, *[0.3][: function == "quantile"])
        for function in REDUCERS
        for name in ("n", "sizes")
    }
    for query in ("*", "cat -@tags:{red}", "nothing"):
        groups = {} if group_by else {(): []}
        for one in index.search(query, limit=None).documents:
            keys = [{*map(lower, values(one, name))} or [None] for name in group_by]
            for key in itertools.product(*keys):
                groups.setdefault(key, []).append(one)
        rows = index.aggregate(query, group_by, reduce | {"size": "count", "t": ("tolist", "tags")})
        keys = [tuple(lower(row[name]) for name in group_by) for row in rows]
        assert keys == sorted(groups, key=lambda key: [(part is None, part) for part in key])
        for key, row in zip(keys, rows):
            assert row["size"] == len(groups[key])
            tags = {tag.lower() for one in groups[key] for tag in values(one, "tags")}
            assert [*map(lower, row["t"])] == sorted(tags)
            for label, (function, name, *_) in reduce.items():
                found = [value for one in groups[key] for value in values(one, name)]
                assert row[label] == pytest.approx(REDUCERS[function](found)), label


def test_aggregate_sorts_pages_and_keeps_integers_exact():
    index = zset.SearchIndex({"team": zset.Tag(), "n": zset.Numeric("int64")})
    big = 2**62 + 1
    index.add([{"team": t, "n": n} for t, n in zip("AaBCD", [big, big + 2, 5, None, 5])])
    reduce = {"sum": ("sum", "n"), "max": ("max", "n"), "sd": ("stddev", "n")}
    rows = index.aggregate("*", "team", reduce, "max", descending=True)
    assert rows[0] == {"team": "A", "sum": 2 * big + 2, "max": big + 2, "sd": 2**0.5}
    assert [row["team"] for row in rows] == list("ABDC")
    assert index.aggregate("*", "team", reduce, "max", 2, offset=1) == [rows[2], rows[0]]
    assert index.aggregate("@n:[$n]", reduce={"n": "count"}, params={"n": big}) == [{"n": 1}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_by": ["nope"]}, "no field 'nope'"),
        ({"group_by": ["at"]}, "not a Text, Tag or Numeric"),
        ({"reduce": {"x": "median"}}, "'median' is not one of"),
        ({"reduce": {"x": "sum"}}, "a field"),
        ({"reduce": {"x": ("avg", "tags")}}, "needs a Numeric"),
        ({"reduce": {"x": ("quantile", "n", 2)}}, "from 0 to 1"),
        ({"group_by": ["n"], "reduce": {"n": "count"}}, "twice"),
        ({"sort_by": "n"}, "neither"),
    ],
)
def test_a_bad_aggregation_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        zset.SearchIndex(FIELDS).aggregate("*", **options)
