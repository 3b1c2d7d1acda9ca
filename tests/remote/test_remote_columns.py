"""What a dtype on Redis remembers, and that it never widens."""

import numpy as np
import pytest

import zset

pytest.importorskip("redis")


def test_float32_bounds_hold_for_every_handle(client):
    zset.NumericIndex.on(client, "n").add(np.array([0.1, 0.7, 4.3], "f4"))
    index = zset.NumericIndex.on(client, "n")
    assert index.range(0.7, 4.3).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"float32 cannot hold 0\.7 .*dtype="):
        index[3] = 0.7


def test_a_value_that_needs_a_wider_dtype_is_refused_with_the_remedy(client):
    index = zset.NumericIndex.on(client, "n")
    index.add([2, 3])
    with pytest.raises(ValueError, match=r"row 1: int64 .* dtype= in on\(\)"):
        index.add([4, 2.5])
    assert dict(index) == {0: 2, 1: 3}
