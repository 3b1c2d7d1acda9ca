"""The rules that hold for every index."""

import copy
import pickle
import random
import tracemalloc
import weakref
from collections.abc import MutableMapping

import numpy as np
import pandas as pd
import pytest

import zset
from kinds import KINDS, add, every_kind, filled, looked_up

ID_KINDS = pytest.mark.parametrize("name", [int, "id {}".format], ids=["int", "str"])


@every_kind
@ID_KINDS
def test_it_is_a_mutable_mapping(kind, name):
    index, model = filled(kind, map(name, range(500)))
    value, new = KINDS[kind][1], name(900)
    assert isinstance(index, MutableMapping)
    assert weakref.ref(index)() is index
    assert index == model
    assert index.to_arrays()[0].tolist() == list(index) == list(reversed(index))[::-1]
    assert kind in repr(index) and "500" in repr(index)
    for stranger in (new, None, 1.5, "x", -1, 10**30, (1,), zset.MISSING):
        assert stranger not in index
        assert index.get(stranger, 5) == index.pop(stranger, 5) == 5
        for call in (index.__getitem__, index.__delitem__, index.pop):
            with pytest.raises(KeyError):
                call(stranger)
    assert index.setdefault(new, value(3)) == index.setdefault(new) == index.pop(new) == value(3)
    id, popped = index.popitem()
    assert popped == model.pop(id)
    index.update([(id, value(1)), (id, value(2))])
    other = KINDS[kind][0]()
    other.update(index)
    assert other == {**model, id: value(2)}
    index.clear()
    assert not index
    index._check()


@every_kind
@ID_KINDS
@pytest.mark.parametrize("size", [3, 500])
def test_batches(kind, name, size):
    index, model = filled(kind, map(name, range(size)))
    value, ids = KINDS[kind][1], [name(n) for n in [1, 700, 1, 700, 2] * 4]
    values = [value(n) for n in range(20)]
    add(index, values, ids, existing_only=True)
    assert index == {**model, name(1): value(17), name(2): value(19)}
    assert add(index, values, pd.Series(ids)).tolist() == ids
    assert np.array_equal(looked_up(index, ids[:2]), [value(17), value(18)])
    with pytest.raises(KeyError, match="999"):
        index.lookup([name(1), name(999)])
    assert index.remove(np.array([*ids, name(999)])) == 3
    assert index.remove([]) == len(looked_up(index, [])) == 0
    index._check()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "SortedSet"])
def test_omitted_ids_count_up_from_above_every_id_seen(kind):
    index, value = KINDS[kind][0](), KINDS[kind][1]
    assert add(index, [value(0)] * 2).tolist() == [0, 1]
    index[5] = value(5)
    del index[5]
    assert add(index.copy(), [value(0)] * 6).tolist() == [6, 7, 8, 9, 10, 11]
    index[2**63 - 1] = value(5)
    with pytest.raises(ValueError, match="ids must be given"):
        add(index, [value(0)])
    with pytest.raises(TypeError, match="ids must be given"):
        add(KINDS[kind][0](id_type=str), [value(0)])


@every_kind
@pytest.mark.parametrize(
    ("ids", "error"),
    [
        ([1, "a"], TypeError),
        (["a", "b"], TypeError),
        ("ab", TypeError),
        ([1, None], TypeError),
        ([1, 2.5], TypeError),
        (np.array([True, False]), TypeError),
        ([1, zset.MISSING], ValueError),
        (np.array([1, zset.MISSING]), ValueError),
        ([1, 2**63], ValueError),
        (np.array([1, 2**63], np.uint64), ValueError),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError),
        ([1], ValueError),
    ],
)
def test_bad_ids_change_nothing(kind, ids, error):
    index, model = filled(kind, [7])
    with pytest.raises(error):
        add(index, [model[7]] * 2, ids)
    assert index == model


@every_kind
def test_a_failed_first_write_decides_nothing(kind):
    index, value = KINDS[kind][0](), KINDS[kind][1]
    with pytest.raises((TypeError, ValueError)):
        index.update({"a": value(0), "b": object()})
    index[1] = value(0)
    assert index.id_type is int


@every_kind
def test_text_ids_are_kept_exactly(kind):
    index, model = filled(kind, ["a\0", "a", "", "\udc80", "\U0001f600", np.str_("b")])
    assert index.copy() == pickle.loads(pickle.dumps(index.copy())) == index == model
    assert {type(id) for id in index} == {str}
    with pytest.raises(TypeError, match="not str"):
        index.remove("a")


@every_kind
@ID_KINDS
@pytest.mark.parametrize("size", [0, 3, 60, 700])
def test_a_copy_goes_its_own_way(kind, name, size, blocks):
    (index, model), value = filled(kind, map(name, range(size))), KINDS[kind][1]
    chance, held = random.Random(size), []
    for _ in range(4):
        held.append((index, model))
        index, model = index.copy(), model.copy()
        for number in chance.choices(range(size + 9), k=size // 2 + 3):
            if number % 3:
                index[name(number)] = model[name(number)] = value(chance.randrange(5000))
            else:
                assert index.pop(name(number), None) == model.pop(name(number), None)
    held.append((index, model))
    while held:
        index, model = held.pop(0)
        index._check()
        assert index == model
        assert list(index.keys()) == list(reversed(index.keys()))[::-1] == list(index)
        assert list(index.values()) == [model[id] for id in index]
        assert list(reversed(index.values())) == [model[id] for id in reversed(index)]


@every_kind
def test_changing_while_iterating_raises(kind):
    index, model = filled(kind, range(5))
    for change in (lambda: index.pop(4), lambda: index.update({0: model[1]}), index.clear):
        items = iter(index.items())
        next(items)
        change()
        with pytest.raises(RuntimeError, match="changed during iteration"):
            next(items)


@every_kind
@ID_KINDS
@pytest.mark.parametrize("step", [100, 19_800])
def test_memory_falls_after_removals(kind, name, step, rng):
    index, _ = filled(kind, map(name, range(20_000)))
    full, doomed = index.nbytes, [name(n) for n in rng.permutation(20_000)[200:]]
    for start in range(0, len(doomed), step):
        index.remove(doomed[start : start + step])
    index._check()
    assert index.nbytes < full / 15


@every_kind
def test_an_instance_that_was_never_initialised_does_not_crash(kind):
    blank = getattr(zset, kind).__new__(getattr(zset, kind))
    assert (len(blank), list(blank), blank.get(1), blank.remove([1])) == (0, [], None, 0)
    with pytest.raises(KeyError):
        blank.lookup([1, 2])
    if kind != "SortedSet" and kind != "LexIndex":
        with pytest.raises(RuntimeError, match="not been initialised"):
            blank[1] = KINDS[kind][1](0)
    if kind == "SpatialIndex":
        with pytest.raises(RuntimeError, match="not been initialised"):
            blank.nearest([[]])


@every_kind
@ID_KINDS
def test_items_and_values_come_in_order(kind, name):
    index, model = filled(kind, map(name, range(700)))
    items = [(id, model[id]) for id in index]
    assert list(index.items()) == items == list(reversed(index.items()))[::-1]
    assert list(index.values()) == [v for _, v in items] == list(reversed(index.values()))[::-1]
    assert items[5] in index.items() and items[5][1] in index.values()


@pytest.mark.parametrize("kind", ["SpatialIndex", "NumericIndex"])
def test_str_ids_whose_hashes_collide(kind, rng):
    zset._core._weaken_name_hashes(True)
    try:
        (index, model), value = filled(kind, ["", "a", "š", "a\1", "\U00010161"]), KINDS[kind][1]
        for step in range(200):
            ids = [f"{'é' * (n % 3)}{n}" for n in rng.integers(0, 150, rng.choice([1, 5, 60]))]
            if step % 2:
                assert index.remove(ids) == len({id for id in ids if model.pop(id, None)})
            else:
                index.update(dict.fromkeys(ids, value(step)))
                model.update(dict.fromkeys(ids, value(step)))
            index._check()
            assert np.array_equal(index.lookup(list(model)), list(model.values()))
            assert [id in index for id in ids] == [id in model for id in ids]
    finally:
        zset._core._weaken_name_hashes(False)


@every_kind
@ID_KINDS
@pytest.mark.parametrize(("size", "repeats"), [(9, 1), (3000, 0), (3000, 1), (3000, 2000)])
def test_a_first_batch_of_sparse_ids_keeps_the_last_of_each(kind, name, size, repeats, rng):
    numbers = rng.integers(-(2**62), 2**62, size)
    numbers[rng.permutation(size - 1)[:repeats] + 1] = numbers[0]
    ids, values = list(map(name, numbers)), [KINDS[kind][1](n) for n in range(size)]
    index, model = KINDS[kind][0](), dict(zip(ids, values))
    add(index, values, ids)
    ids.reverse()
    assert dict(index.items()) == model
    assert np.array_equal(looked_up(index, ids), [model[id] for id in ids])
    assert all(id in index and index[id] == model[id] for id in ids)
    assert not any(name(number + 1) in index for number in numbers)
    index._check()


@every_kind
def test_str_ids_in_any_form(kind):
    ids = ["", "b", "é", "d"]
    model = filled(kind, ids)[1]
    records = np.array([(0, id) for id in ids], [("pad", "u1"), ("id", object)])
    for given in (
        tuple(ids),
        np.array(ids[::-1], object).repeat(2)[::-2],
        records["id"],
        [*ids[:3], np.str_("d")],
        pd.Series(ids, dtype="string"),
        pd.Series(ids, dtype="category"),
    ):
        index = KINDS[kind][0]()
        add(index, list(model.values()), given)
        assert index == model
        assert {type(id) for id in index} == {str}
    with pytest.raises(TypeError, match="row 1"):
        add(index, [model[""]] * 2, pd.Series(["a", None], dtype="string"))
    assert index.remove([None, "b"]) == 1
    assert "" in index and "b" not in index


@every_kind
def test_a_call_before_init_leaves_a_sound_index(kind):
    index, model = filled(kind, range(300))

    class Early(type(index)):
        def __init__(self):
            assert 0 not in self and "a" not in self and self.get(0) is None
            self._initialise(None, **index._options())

    early = Early()
    early.update(model)
    early._check()
    assert early == model
    with pytest.raises(RuntimeError, match="initialised already"):
        early._initialise(None, **index._options())


class Tagged(zset.NumericIndex):
    __slots__ = ("__hidden", "tag", "unset")

    def hidden(self, *value):
        self.__hidden = value[0] if value else self.__hidden
        return self.__hidden


@pytest.mark.parametrize(
    "clone", [Tagged.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_keeps_the_slots_of_a_subclass(clone):
    index = Tagged([1, 2])
    index.tag = index.hidden("x")
    twin = clone(index)
    assert (twin, twin.tag, twin.hidden(), hasattr(twin, "unset")) == (index, "x", "x", False)


@every_kind
@ID_KINDS
def test_equality_is_that_of_dicts_and_makes_none(kind, name):
    index, model = filled(kind, map(name, range(20_000)))
    twin, other_order = index.copy(), KINDS[kind][0]()
    for id in reversed(model):
        other_order[id] = model[id]
    tracemalloc.start()
    try:
        assert index == twin
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()
    assert index == other_order == model
    twin[name(5)] = model[name(6)]
    other_order[name(-1)] = other_order.pop(name(5))
    assert index != twin and index != other_order and twin != model


@pytest.mark.parametrize("kind", ["SpatialIndex", "NumericIndex", "SortedSet"])
@pytest.mark.parametrize("name", [int, str, lambda n: n * 2**40], ids=["int", "str", "sparse"])
@pytest.mark.parametrize("size", [60, 20_000])
def test_a_steady_size_stays_right_as_ids_come_and_go(kind, name, size, blocks):
    """Places of names are reused, and a large id table grows while it is in use."""
    index, model = filled(kind, map(name, range(size)))
    dice, held, value = random.Random(size), list(model), KINDS[kind][1]
    for number in range(size, 2 * size + 2000):
        at = dice.randrange(size) if number % 3 else number % size
        gone, new = held[at], name(number)
        held[at], model[new] = new, value(number % 50)
        if number % 2:
            assert index.pop(gone) == model.pop(gone)
            index[new] = model[new]
        else:
            add(index, [model[new]], [new])
            assert index.remove([gone]) == 1 and gone not in index
            del model[gone]
        if number % (size // 4) == 0:
            index._check()
            assert len(index.lookup(held)) == size
    assert index == model == index.copy()
    if kind == "SpatialIndex":  # Ties go to the least int, or to the str that was stored first.
        tied = [id for id in model if model[id] == model[new]]
        for twin in index, index.copy(), pickle.loads(pickle.dumps(index)):
            assert twin.nearest(model[new], len(tied)).ids.tolist() == tied
            assert twin.nearest(model[new], among=[new, held[0]], exclude=held[0]).ids == new


def test_a_result_hashes_as_the_tuple_that_it_equals():
    found = zset.SpatialIndex([[0, 0]]).nearest([3, 4])
    assert found in {(5.0, 0)} and hash(found) == hash(tuple(found))
