# Lists of byte keys with weights, whose links know the least and the greatest weight below them.

cdef enum:  # The columns after a record.
    WEIGHT = 2
    EVICTION_SCORE = 3  # Only in a list of `eviction_order`.

cdef Order weight_order = record_order, eviction_order = record_order
weight_order.width, weight_order.boxed = 3, 1
eviction_order.width, eviction_order.boxed = 4, 2
weight_order.first_slots = eviction_order.first_slots = 8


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
    cdef size_t blocks = 0
    for level in range(items.root.level + 1):
        block = first_block(items, level)
        while block != NULL:
            blocks += 1
            soft_checkpoint(blocks)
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


cdef struct Candidate:  # A block that may hold the next heaviest entry.
    double weight  # No entry that is left in it is heavier.
    Py_ssize_t first  # The rank of its first entry.
    const Block* block
    word left  # In a leaf that has been read: a bit for each slot that is yet to be given out.
    int best  # In a leaf: the slot that has `weight`, or -1 before it has been read.
    uint32_t window  # The first that it overlaps.


cdef inline Window window_in(Packed windows, Py_ssize_t number) noexcept:
    cdef Window window
    memcpy(&window, windows.data + number * sizeof(Window), sizeof(Window))
    return window


cdef inline bint comes_before(const Candidate* a, const Candidate* b) noexcept nogil:
    return a.weight > b.weight or (a.weight == b.weight and a.first < b.first)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(2)
cdef class Heaviest:
    """The entries of some windows, heaviest first and equal ones in the list's order.

    A best-first search with a heap: O(log n) blocks an entry, however wide the windows.
    """

    cdef const List* items
    cdef Packed windows  # They rise, and none is empty. The last lies beyond the list.
    cdef double floor  # Only heavier entries count.
    cdef Py_ssize_t count, capacity
    cdef Candidate* heap
    cdef Candidate small[192]

    def __dealloc__(self):
        if self.heap != self.small:
            free(self.heap)

    cdef int grow(self) except -1:
        cdef Candidate* heap = <Candidate*>allocate(2 * self.capacity * sizeof(Candidate))
        if heap == NULL:
            raise MemoryError
        memcpy(heap, self.heap, self.count * sizeof(Candidate))
        if self.heap != self.small:
            free(self.heap)
        self.heap, self.capacity = heap, 2 * self.capacity
        return 0

    cdef inline void rise(self, Py_ssize_t at, Candidate candidate) noexcept:
        while at and comes_before(&candidate, self.heap + (at - 1) // 2):
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at] = candidate

    cdef inline int push(self, Candidate candidate) except -1:
        if unlikely(self.count == self.capacity):
            self.grow()
        self.count += 1
        self.rise(self.count - 1, candidate)
        return 0

    cdef inline Candidate pop(self) noexcept:
        cdef Candidate top = self.heap[0]
        cdef Py_ssize_t at = 0, below = 1
        self.count -= 1
        while below < self.count:
            below += below + 1 < self.count and comes_before(self.heap + below + 1,
                                                             self.heap + below)
            self.heap[at] = self.heap[below]
            at, below = below, 2 * below + 1
        self.rise(at, self.heap[self.count])
        return top

    cdef int open_inner(self, Candidate candidate) except -1:
        cdef int slot, width = self.items.order.width
        cdef const word* spans = links(candidate.block, width, SPAN)
        cdef const double* weights = bounds_of(self.items, candidate.block, WEIGHT, True)
        cdef Py_ssize_t first = candidate.first, number = candidate.window
        cdef Window window = window_in(self.windows, number)
        prefetch_words(<word*>weights, INNER_SLOTS)
        prefetch_words(links(candidate.block, width, CHILD), 2 * INNER_SLOTS)
        for slot in range(candidate.block.count):
            while window.start + window.count <= first:
                number += 1
                window = window_in(self.windows, number)
            if first + <Py_ssize_t>spans[slot] > window.start and weights[slot] > self.floor:
                self.push(Candidate(weights[slot], first, child(candidate.block, width, slot), 0,
                                    -1, number))
            first += spans[slot]
        return 0

    cdef inline word slots_in_windows(self, Candidate leaf) noexcept:
        cdef Window window = window_in(self.windows, leaf.window)
        cdef word slots = 0
        while window.start < leaf.first + leaf.block.count:
            slots |= low_mask(min(window.start + window.count - leaf.first, leaf.block.count)) & (
                ~low_mask(max(window.start - leaf.first, 0)))
            leaf.window += 1
            window = window_in(self.windows, leaf.window)
        return slots

    cdef int read_leaf(self, Candidate candidate) except -1:
        cdef const double* weights = <double*>column(candidate.block, WEIGHT)
        cdef int slot
        if candidate.left == 0:
            return 0
        candidate.weight, candidate.best = self.floor, -1
        for slot in range(low_bit(candidate.left), top_bit(candidate.left) + 1):
            if weights[slot] > candidate.weight and candidate.left >> slot & 1:
                candidate.weight, candidate.best = weights[slot], slot
        if candidate.best < 0:
            return 0
        prefetch(column(candidate.block, ID) + candidate.best)
        return self.push(candidate)

    cdef Record* take(self, double* weight) except? NULL:
        """The next record, or NULL. Weights must not be negative."""
        cdef Candidate candidate
        cdef Record* record
        while self.count:
            candidate = self.pop()
            if candidate.best >= 0:
                record, weight[0] = <Record*>column(candidate.block,
                                                    ID)[candidate.best], candidate.weight
                prefetch(record)
                candidate.left ^= <word>1 << candidate.best
                self.read_leaf(candidate)
                return record
            if candidate.block.level:
                self.open_inner(candidate)
            else:
                candidate.left = self.slots_in_windows(candidate)
                self.read_leaf(candidate)
        return NULL


cdef inline int put_window(Packed windows, Window window) except -1:
    return windows.put_bytes(Bytes(<char*>&window, sizeof(Window))) if window.count else 0


cdef Heaviest heaviest_in(const List* items, Packed windows, double floor):
    cdef Heaviest found = Heaviest.__new__(Heaviest)
    found.items, found.windows, found.floor = items, windows, floor
    found.heap, found.capacity = &found.small[0], sizeof(found.small) // sizeof(Candidate)
    if windows.size:
        put_window(windows, Window(items.size, 1))
        found.push(Candidate(INFINITY, 0, items.root, 0, -1, 0))
    return found


cdef Heaviest heaviest_from(const List* items, Bytes prefix, double floor):
    """Of the keys that start with `prefix`. They must hold no byte 255, as UTF-8 does not."""
    cdef Packed windows = new_packed()
    put_window(windows, between(rank_of_bytes(items, prefix, NO_BYTES),
                                rank_of_bytes(items, prefix, Bytes(b"\xff", 1))))
    return heaviest_in(items, windows, floor)
