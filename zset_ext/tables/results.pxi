# Making results.

cdef type hits_type = immortal(results.Hits), neighbors_type = immortal(results.Neighbors)
cdef type pairs_type = results.Pairs


cpdef Py_ssize_t hit_limit(object max_hits, Py_ssize_t hit_bytes=8) except -1:
    """The most hits that `max_hits=` allows. None means 4 GB of hits of `hit_bytes` each."""
    if max_hits is None:
        return <Py_ssize_t>4_000_000_000 // max(hit_bytes, 1)
    return whole_number(max_hits, "max_hits", 0)


cdef inline int pair_cell(PyObject** cell, object value) except -1:
    """Turn the id in a place of a new list into (id, value)."""
    cdef tuple pair = PyTuple_New(2)
    PyTuple_SET_ITEM(pair, 0, <object>cell[0])
    set_item(pair, 1, value)
    fill_cell(cell, pair)
    return 0


cdef object new_neighbors(object distances, object ids, object queries, object id_limit):
    """`queries` is the number of queries in a batch, or None for a single query."""
    neighbors = new_named_tuple(neighbors_type, (distances, ids))
    neighbors._extent = queries, id_limit
    return neighbors


cdef int refuse_hits(object count, Py_ssize_t max_hits, str qualifier="") except -1:
    raise ValueError(f"the query would return {qualifier}{count} hits, more than max_hits="
                     f"{max_hits} (by default, as many as fit in 4 GB); narrow the query, split "
                     "the batch, use a count method, or raise max_hits")


cdef Py_ssize_t accumulate(int64_t* offsets, Py_ssize_t count) noexcept nogil:
    """Turn the counts at offsets[1:] into offsets, and return their total."""
    cdef Py_ssize_t at
    cdef int64_t total = 0
    offsets[0] = 0
    for at in range(1, count + 1):
        soft_checkpoint(at)
        total += offsets[at]
        offsets[at] = total
    return total


def too_many_hits(count, Py_ssize_t max_hits, str qualifier=""):
    """Raise the error of a query that passes `max_hits`."""
    refuse_hits(count, max_hits, qualifier)
