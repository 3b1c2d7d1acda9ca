# Reading the entries of some rank ranges (windows) of a weighted list, the heaviest first.

cdef struct Candidate:  # A block, with the heaviest of the entries or links that are left in it.
    int64_t weight  # The float's bits, which sort like it because it is not negative.
    Py_ssize_t rank  # Of that entry, or of the first below that link.
    Py_ssize_t first  # The rank of the block's first entry.
    const Block* block
    word left  # A bit for each slot that is in a window, and has not been taken.
    int best  # The slot.
    uint32_t window  # The first that the block overlaps.


cdef inline Window window_in(Packed windows, Py_ssize_t number) noexcept:
    cdef Window window
    memcpy(&window, windows.data + number * sizeof(Window), sizeof(Window))
    return window


cdef inline bint comes_before(const Candidate* a, const Candidate* b) noexcept nogil:
    return (a.weight > b.weight) | ((a.weight == b.weight) & (a.rank < b.rank))


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(2)
cdef class Heaviest:
    """The entries of some windows, heaviest first and equal ones in the list's order.

    A best-first search with a heap: O(log n) blocks an entry, however wide the windows.
    """

    cdef const List* items
    cdef Packed windows  # Ascending, and none is empty. The last is a sentinel past the list.
    cdef double floor  # Only heavier entries count.
    cdef Py_ssize_t count, capacity
    cdef Candidate* heap
    cdef Candidate small[96]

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

    cdef inline int offer(self, Candidate candidate) except -1:
        """Push a block, unless nothing that is left in it is above the floor."""
        cdef const Block* block = candidate.block
        cdef int width = self.items.order.width
        cdef const int64_t* weights = <int64_t*>column(block, WEIGHT)
        cdef int64_t slot, best = -1, heaviest = <int64_t>bits_of(self.floor)
        cdef word left = candidate.left
        if block.level:
            weights = <int64_t*>bounds_of(self.items, block, WEIGHT, True)
        while left:
            slot = low_bit(left)
            left &= left - 1
            best += (slot - best) & -<int64_t>(weights[slot] > heaviest)
            heaviest = max(heaviest, weights[slot])
        if best < 0:
            return 0
        candidate.weight, candidate.best, candidate.rank = heaviest, best, candidate.first
        if block.level:
            prefetch(child(block, width, best))
            for slot in range(best):
                candidate.rank += links(block, width, SPAN)[slot]
        else:
            prefetch(column(block, ID) + best)
            candidate.rank += best
        return self.push(candidate)

    cdef int open(self, const Block* block, Py_ssize_t first, Py_ssize_t size,
                  uint32_t number) except -1:
        """Offer a block of at most `size` entries that overlaps no window before `number`."""
        cdef Window window = window_in(self.windows, number)
        cdef Candidate candidate = Candidate(0, 0, first, block, 0, 0, 0)
        cdef Py_ssize_t slot
        while window.start + window.count <= first:
            number += 1
            window = window_in(self.windows, number)
        candidate.window = number
        if window.start <= first and first + size <= window.start + window.count:
            candidate.left = low_mask(block.count)
        elif block.level:
            for slot in range(block.count):
                while window.start + window.count <= first:
                    number += 1
                    window = window_in(self.windows, number)
                first += links(block, self.items.order.width, SPAN)[slot]
                candidate.left |= <word>(first > window.start) << slot
        else:
            while window.start < first + block.count:
                candidate.left |= (low_mask(min(window.start + window.count - first, block.count))
                                   & ~low_mask(max(window.start - first, 0)))
                number += 1
                window = window_in(self.windows, number)
        return self.offer(candidate)

    cdef Record* take(self, double* weight) except? NULL:
        """The next record, or NULL. Weights must not be negative."""
        cdef int width = self.items.order.width
        cdef Candidate top
        cdef Record* record
        while self.count:
            top = self.pop()
            top.left ^= <word>1 << top.best
            if top.block.level == 0:
                record, weight[0] = <Record*>column(top.block, ID)[top.best], float_of(top.weight)
                prefetch(record)
                prefetch(<char*>record + CACHE_LINE - 16)
                self.offer(top)
                return record
            self.offer(top)
            self.open(child(top.block, width, top.best), top.rank,
                      links(top.block, width, SPAN)[top.best], top.window)
        return NULL


cdef inline int put_window(Packed windows, Window window) except -1:
    return windows.put_bytes(Bytes(<char*>&window, sizeof(Window))) if window.count else 0


cdef inline Heaviest heaviest_under(const List* items, const Block* block, Py_ssize_t first,
                                    Packed windows, double floor):
    """The windows must lie within a block, whose first entry has the rank `first`."""
    cdef Heaviest found = Heaviest.__new__(Heaviest)
    found.items, found.windows, found.floor = items, windows, floor
    found.heap, found.capacity = &found.small[0], sizeof(found.small) // sizeof(Candidate)
    if windows.size:
        put_window(windows, Window(items.size, 1))
        found.open(block, first, items.size, 0)
    return found


cdef Heaviest heaviest_from(const List* items, Bytes prefix, double floor, Path* path):
    """Search the keys that start with `prefix`. None if there are none.

    Keys must not contain the byte 255, which UTF-8 never does. `path` is left at the first match.
    """
    if prefix.size >= MAX_KEY_BYTES:
        raise ValueError("a key must take under 2 GiB")
    cdef Scratch memory = scratch(prefix.size // 8 + 3)
    cdef Record* target = fill_record(<Record*>memory.words, prefix, Bytes(b"\xff", 1))
    cdef Py_ssize_t start, first, stop, slot
    cdef int level = 0
    cdef Path end
    target.size -= 1
    seek_record(items, target, path)
    if path.slot[0] == path.block[0].count and not next_leaf(items, path):
        return None
    for level in range(items.root.level + 1):
        end.block[level], end.slot[level] = path.block[level], path.slot[level]
    target.size += 1
    # At a leaf's first slot the prefix may lie before the leaf, and share none of its bytes.
    leap(items, target, prefix.size if path.slot[0] else -1, &end)
    if end.block[0] == path.block[0] and end.slot[0] == path.slot[0]:
        return None
    start, stop, level = rank_at(items, path), rank_at(items, &end), 0
    first = start - path.slot[0]
    while path.block[level] != end.block[level]:
        level += 1
        for slot in range(path.slot[level]):
            first -= links(path.block[level], items.order.width, SPAN)[slot]
    cdef Packed windows = new_packed()
    put_window(windows, between(start, stop))
    return heaviest_under(items, path.block[level], first, windows, floor)
