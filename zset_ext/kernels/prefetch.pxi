# Prefetching the parts of a block that a query will read.

cdef enum:
    SPARSE_BATCH = 64  # With over this many points a query, a query's blocks are seldom in cache.


cdef inline void prefetch_inner(const Job* job, const Block* inner, Shape shape,
                                int axes) noexcept nogil:
    cdef int width = job.points.order.width
    prefetch(inner)
    prefetch_words(links(inner, width, CHILD), 2 * INNER_SLOTS)
    prefetch_words(links(inner, width, BOX + 2 * job.space.given * (shape == BOX_SHAPE)),
                   2 * INNER_SLOTS * (axes + to_high_corner(shape, axes)))


cdef void prefetch_attributes(unsigned columns, const Block* leaf, Py_ssize_t count) noexcept nogil:
    while columns:
        prefetch_words(point_column(leaf, low_bit(columns), LEAF_SLOTS), count)
        columns &= columns - 1


cdef inline void prefetch_leaf(const Job* job, const Block* leaf, Py_ssize_t count, bint with_ids,
                               Shape shape, int axes) noexcept nogil:
    cdef const word* ids = point_column(leaf, ID, LEAF_SLOTS)
    cdef const word* values = ids + (1 + job.space.given * (shape == BOX_SHAPE)) * LEAF_SLOTS
    cdef Py_ssize_t at = 0
    cdef int axis
    if unlikely(job.attribute_columns):
        prefetch_attributes(job.attribute_columns, leaf, count)
    while at < count:
        if with_ids:
            prefetch(ids + at)
        for axis in range(axes + to_high_corner(shape, axes)):
            prefetch(values + axis * LEAF_SLOTS + at)
        at += 8


cdef inline bint is_sparse(const Job* job) noexcept nogil:
    return job.points.size > SPARSE_BATCH * job.queries.count + SMALL_LIST


cdef inline void prefetch_links(const Job* job, const Block* inner, unsigned bits,
                                int axes) noexcept nogil:
    """In a sparse batch, prefetch the children that a ball is about to enter."""
    cdef int width = job.points.order.width
    if inner.level <= 2 and is_sparse(job):
        while bits:
            if inner.level == 1:
                prefetch_leaf(job, child(inner, width, low_bit(bits)),
                              links(inner, width, SPAN)[low_bit(bits)], True, PLAIN_BALL, axes)
            else:
                prefetch_inner(job, child(inner, width, low_bit(bits)), PLAIN_BALL, axes)
            bits &= bits - 1
