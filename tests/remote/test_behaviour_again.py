"""The tests of the classes in memory, with each constructor making its object on a server."""

import numpy as np
import pytest
from stored import check_shards, check_terms, check_triples

import kinds
import test_autocomplete
import test_columns
import test_geo
import test_ids
import test_key_indexes
import test_leaderboard
import test_limiter
import test_mapping
import test_numeric
import test_point_forms
import test_reconcile
import test_spatial_input
import test_spatial_model
import test_spatial_options
import test_triples
import zset
from test_limiter import clock  # noqa: F401
from test_point_forms import gpd, space  # noqa: F401
from test_reconcile import small_pages  # noqa: F401

pytest.importorskip("redis")

# Those that are about memory, files, kernels or an order that is not promised; and the slowest.
NOT_HERE = {
    test_autocomplete: "long_terms_match a_file_asks after_load newly_popular",
    test_columns: "widen float32 only_when search",
    test_geo: "distance_is_accurate",
    test_ids: "constructor_refuses saved_files",
    test_key_indexes: "",
    test_leaderboard: "",
    test_limiter: "idle_keys huge_costs saved_limiter against_a_list waiting_retry",
    test_mapping: (
        "memory_falls never_initialised before_init makes_none steady_size sparse_ids_keeps"
    ),
    test_numeric: "every_density",
    test_point_forms: "saved_and_copied",
    test_reconcile: "",
    test_spatial_input: "blocks_stay counted_before",
    test_spatial_model: (
        "grows_and instruction_set small_batches agrees_with random_changes every_number "
        "one_neighbour"
    ),
    test_spatial_options: "one_order",
    test_triples: "leave_no_memory dead_end sparse_joins",
}
globals().update(
    (f"{module.__name__}_{name.removeprefix('test_')}", function)
    for module, left_out in NOT_HERE.items()
    for name, function in vars(module).items()
    if name.startswith("test_") and not any(words in name for words in left_out.split())
)


@pytest.fixture
def simd():
    pass


@pytest.fixture
def blocks():
    pass


def constructors(place):
    numeric, lex, composite = zset.NumericIndex, zset.LexIndex, zset.CompositeIndex
    spatial, geo, triples = zset.SpatialIndex, zset.GeoIndex, zset.TripleStore

    def moved_in(local, *arguments, **options):
        index = place.index(type(local), *arguments, id_type=local.id_type, **options)
        index.update(local)
        return index

    def numbers(*arguments, **options):
        local = numeric(*arguments, **options)
        return moved_in(local, dtype=local.dtype)

    def points(*arguments, **options):
        local = spatial(*arguments, **options)
        held = local.to_arrays()[1] if local else np.array([[0] * local.dims, [9] * local.dims])
        bounds = np.quantile(held, [0.05, 0.95], axis=0)
        return moved_in(local, bounds, local.metric, local.period)

    def graph(rows=()):
        store = place.pattern(triples)
        store.update(rows)
        return store

    def pattern(cls):
        return lambda *arguments, **options: place.pattern(cls, *arguments, **options)

    return {
        "NumericIndex": numbers,
        "SpatialIndex": points,
        "GeoIndex": lambda *arguments, **options: moved_in(geo(*arguments, **options)),
        "LexIndex": lambda *arguments, **options: moved_in(lex(*arguments, **options)),
        "CompositeIndex": lambda columns, *a, **o: moved_in(composite(columns, *a, **o), columns),
        "TripleStore": graph,
        **{name: pattern(getattr(zset, name)) for name in ("Autocomplete", "Leaderboard")},
        "RateLimiter": pattern(zset.RateLimiter),
    }


def stand_in(cls, make):
    class StandIn(type):
        def __call__(self, *arguments, **options):
            return make(*arguments, **options)

        def __instancecheck__(self, instance):
            return getattr(instance, "_saved_as", None) == cls.__name__

    return StandIn(cls.__name__, (), {})


@pytest.fixture(autouse=True)
def on_a_server(place, monkeypatch, request):
    from zset.remote import autocomplete, index, triples

    if any(kind in request.node.name for kind in ("BoxIndex", "IntervalIndex", "ShapeIndex")):
        pytest.skip("it has no twin on Redis")
    for name, make in constructors(place).items():
        original = getattr(zset, name)
        monkeypatch.setattr(zset, name, stand_in(original, make))
        for table in kinds.KINDS, test_reconcile.KINDS:
            for kind, (maker, value) in table.items():
                if maker is original:
                    monkeypatch.setitem(table, kind, (make, value))
    monkeypatch.setattr(index.RemoteIndex, "_check", check_shards, raising=False)
    monkeypatch.setattr(autocomplete._Terms, "_check", check_terms, raising=False)
    monkeypatch.setattr(triples._Triples, "_check", check_triples, raising=False)
