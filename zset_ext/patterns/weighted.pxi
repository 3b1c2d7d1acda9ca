# Lists of byte keys with weights, whose links know the least and the greatest weight below them.

cdef enum:  # The columns after a record.
    WEIGHT = 2
    STANDING = 3  # Only in a list of `standing_order`.

cdef Order weight_order = record_order, standing_order = record_order
weight_order.width, weight_order.boxed = 3, 1
standing_order.width, standing_order.boxed = 4, 2
weight_order.first_slots = standing_order.first_slots = 8


cdef inline Record* record_on(const Path* path) noexcept nogil:
    return <Record*>column(path.block[0], ID)[path.slot[0]]


cdef inline double* cell_on(const Path* path, int number) noexcept nogil:
    return <double*>column(path.block[0], number) + path.slot[0]


cdef inline double* bounds_of(const List* items, const Block* inner, int number,
                              bint greatest) noexcept nogil:
    return <double*>links(inner, items.order.width, summary_column(number) + greatest)


cdef inline void set_cell(List* items, const Path* path, int number, double value) noexcept nogil:
    cell_on(path, number)[0] = value
    repair_links(items, path, 0, 1 << number)


cdef void rescale(List* items, int number, double less, double factor) noexcept nogil:
    """Turn each x of a column into (x - less) * factor. That keeps order, so summaries follow."""
    cdef Block* block
    cdef double* cells
    cdef int level, side, slot
    for level in range(items.root.level + 1):
        block = first_block(items, level)
        while block != NULL:
            for side in range(2 if level else 1):
                cells = bounds_of(items, block, number, side) if level else <double*>column(
                    block, number)
                for slot in range(block.count):
                    cells[slot] = (cells[slot] - less) * factor
            block = block.next


cdef void seek_least(const List* items, int number, Path* path) noexcept nogil:
    """Find the first entry with a column's least value, in a list that is not empty. O(log n)."""
    cdef Block* block = items.root
    cdef const double* cells
    cdef int level, slot, best
    for level in range(block.level, -1, -1):
        cells = bounds_of(items, block, number, False) if level else <double*>column(block, number)
        best = 0
        for slot in range(1, block.count):
            if cells[slot] < cells[best]:
                best = slot
        path.block[level], path.slot[level] = block, best
        if level:
            block = child(block, items.order.width, best)


cdef struct Lead:  # A block that may hold the next heaviest entry.
    double weight  # No entry that is left in it is heavier.
    Py_ssize_t first  # The rank of its first entry.
    const Block* block
    word given  # In a leaf: a bit for each slot that has been given out.
    int best  # In a leaf: the slot that has `weight`, or -1 before it has been read.


cdef inline bint leads_before(const Lead* a, const Lead* b) noexcept nogil:
    return a.weight > b.weight or (a.weight == b.weight and a.first < b.first)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(2)
cdef class Heaviest:
    """The entries of a window, heaviest first and equal ones in the list's order.

    A best-first descent over a heap of leads: O(log n) blocks an entry, however wide the window.
    """

    cdef const List* items
    cdef Py_ssize_t start, stop, count, room
    cdef Lead* heap
    cdef Lead small[192]

    def __dealloc__(self):
        if self.heap != self.small:
            free(self.heap)

    cdef int grow(self) except -1:
        cdef Lead* heap = <Lead*>allocate(2 * self.room * sizeof(Lead))
        if heap == NULL:
            raise MemoryError
        memcpy(heap, self.heap, self.count * sizeof(Lead))
        if self.heap != self.small:
            free(self.heap)
        self.heap, self.room = heap, 2 * self.room
        return 0

    cdef inline void rise(self, Py_ssize_t at, Lead lead) noexcept:
        while at and leads_before(&lead, self.heap + (at - 1) // 2):
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at] = lead

    cdef inline int push(self, Lead lead) except -1:
        if unlikely(self.count == self.room):
            self.grow()
        self.count += 1
        self.rise(self.count - 1, lead)
        return 0

    cdef inline Lead pop(self) noexcept:
        cdef Lead top = self.heap[0]
        cdef Py_ssize_t at = 0, below = 1
        self.count -= 1
        while below < self.count:
            below += below + 1 < self.count and leads_before(self.heap + below + 1,
                                                             self.heap + below)
            self.heap[at] = self.heap[below]
            at, below = below, 2 * below + 1
        self.rise(at, self.heap[self.count])
        return top

    cdef int open_lane(self, Lead lead) except -1:
        cdef int slot, width = self.items.order.width
        cdef const word* spans = links(lead.block, width, SPAN)
        cdef const double* weights = bounds_of(self.items, lead.block, WEIGHT, True)
        cdef Py_ssize_t first = lead.first
        prefetch_words(<word*>weights, INNER_SLOTS)
        prefetch_words(links(lead.block, width, CHILD), 2 * INNER_SLOTS)
        for slot in range(lead.block.count):
            if first < self.stop and first + <Py_ssize_t>spans[slot] > self.start:
                self.push(Lead(weights[slot], first, child(lead.block, width, slot), 0, -1))
            first += spans[slot]
        return 0

    cdef int read_leaf(self, Lead lead) except -1:
        cdef const double* weights = <double*>column(lead.block, WEIGHT)
        cdef Py_ssize_t slot
        lead.weight, lead.best = -1, -1
        for slot in range(max(self.start - lead.first, 0),
                          min(self.stop - lead.first, lead.block.count)):
            if weights[slot] > lead.weight and not lead.given >> slot & 1:
                lead.weight, lead.best = weights[slot], slot
        if lead.best < 0:
            return 0
        prefetch(column(lead.block, ID) + lead.best)
        return self.push(lead)

    cdef Record* take(self, double* weight) except? NULL:
        """The next record, or NULL. Weights must not be negative."""
        cdef Lead lead
        cdef Record* record
        while self.count:
            lead = self.pop()
            if lead.best >= 0:
                record, weight[0] = <Record*>column(lead.block, ID)[lead.best], lead.weight
                prefetch(record)
                lead.given |= <word>1 << lead.best
                self.read_leaf(lead)
                return record
            if lead.block.level:
                self.open_lane(lead)
            else:
                self.read_leaf(lead)
        return NULL


cdef Heaviest heaviest_from(const List* items, Bytes prefix):
    """Of the keys that start with `prefix`. They must hold no byte 255, as UTF-8 does not."""
    cdef Heaviest found = Heaviest.__new__(Heaviest)
    found.items = items
    found.heap, found.room = &found.small[0], sizeof(found.small) // sizeof(Lead)
    found.start = rank_of_bytes(items, prefix, NO_BYTES)
    found.stop = rank_of_bytes(items, prefix, Bytes(b"\xff", 1))
    if found.start < found.stop:
        found.push(Lead(INFINITY, 0, items.root, 0, -1))
    return found
