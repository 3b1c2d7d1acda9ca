# The best few of many docs, by a key. Of equal keys, the lower doc is the better.

cdef struct Ranked:
    word key
    word doc


@cython.final
@cython.internal
@cython.freelist(4)
cdef class Best:
    """A heap with the worst on top, and after `finish` a list with the best first."""

    cdef Ranked* items
    cdef Py_ssize_t count
    cdef Ranked small[16]

    def __dealloc__(self):
        if self.items != self.small:
            free(self.items)

    cdef inline void offer(self, word key, uint32_t doc) noexcept:
        """Docs must be offered in ascending order."""
        if key > self.items.key or unlikely(self.items.doc == NO_DOC):
            replace_worst(self.items, self.count, Ranked(key, doc))

    cdef void finish(self) noexcept:
        cdef Py_ssize_t at
        cdef Ranked worst
        for at in range(self.count - 1, 0, -1):
            soft_checkpoint(at)
            worst = self.items[0]
            replace_worst(self.items, at, self.items[at])
            self.items[at] = worst


cdef Best new_best(Py_ssize_t count):
    """A heap full of placeholders, which any doc beats."""
    cdef Best best = Best.__new__(Best)
    cdef Py_ssize_t at
    best.items = &best.small[0] if count <= 16 else <Ranked*>allocate(sizeof(Ranked) * count)
    if best.items == NULL:
        raise MemoryError
    best.count = count
    for at in range(count):
        soft_checkpoint(at)
        best.items[at] = Ranked(0, NO_DOC)
    return best


cdef Best page_from(Best first, Py_ssize_t start, list rest):
    """The docs of `first`, which may be None, and then of `rest`, less the first `start`."""
    cdef Py_ssize_t at, count = 0 if first is None else first.count
    cdef Best page = new_best(max(count + len(rest) - start, 0))
    for at in range(start, start + page.count):
        soft_checkpoint(at)
        page.items[at - start].doc = first.items[at].doc if at < count else rest[at - count]
    return page


cdef inline bint is_worse(Ranked a, Ranked b) noexcept nogil:
    return (a.key < b.key) | ((a.key == b.key) & (a.doc > b.doc))


cdef inline void replace_worst(Ranked* heap, Py_ssize_t size, Ranked item) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += is_worse(heap[min(child + 1, size - 1)], heap[child])
        if not is_worse(heap[child], item):
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = item
