# Sorting entries into a list's order.
#
# Each entry becomes one word, the leading bits of its key above its row number, and NumPy's
# vectorised sort orders those. Runs that tie are sorted again by the next bits of their keys.

cdef enum:
    SHORT_RUN = 8
    PLACE_BITS = 8
    SHARED_SORT = 256

ctypedef int (*SortFunction)(void* start, cnp.npy_intp count, void* array) noexcept nogil

cdef extern from *:
    """
    #define uint64_sort_function(descr) ((void *)PyDataType_GetArrFuncs(descr)->sort[NPY_QUICKSORT])
    """
    void* uint64_sort_function(cnp.dtype descr)

cdef SortFunction sort_words = <SortFunction>uint64_sort_function(np.dtype(np.uint64))
if sort_words == NULL:
    raise ImportError("this version of NumPy does not export its sort for uint64")


cdef inline int compare_rows(const Order* order, const word* a, const word* b) noexcept nogil:
    if a[HEAD] != b[HEAD]:
        return -1 if a[HEAD] < b[HEAD] else 1
    return order.compare(order, a, 1, b)


cdef inline const word* visit(const Rows* rows, const word* picks, Py_ssize_t at,
                              Py_ssize_t count) noexcept nogil:
    """The row of a pick, in a loop over all of them."""
    cdef const word* later = rows.data + (picks[min(at + 64, count - 1)] & rows.mask) * rows.width
    prefetch(later)
    if rows.width > 2:
        prefetch(later + rows.width - 1)
    return rows.data + (picks[at] & rows.mask) * rows.width


cdef void sort_short_run(const Order* order, const Rows* rows, word* picks,
                         Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t done, at
    cdef word pick
    for done in range(1, count):
        pick = picks[done]
        at = done
        while at and compare_rows(order, rows.data + (picks[at - 1] & rows.mask) * rows.width,
                                  rows.data + (pick & rows.mask) * rows.width) > 0:
            picks[at] = picks[at - 1]
            at -= 1
        picks[at] = pick


cdef inline word differing_bits(const word* keys, Py_ssize_t count) noexcept nogil:
    cdef word differing = 0
    cdef Py_ssize_t at
    for at in range(count):
        differing |= keys[at] ^ keys[0]
    return differing


cdef inline bint is_rising(const word* keys, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(1, count):
        if keys[at - 1] >= keys[at]:
            return False
    return True


cdef void sort_run(const Order* order, const Rows* rows, word* picks, word* keys, Py_ssize_t count,
                   bint roughly) noexcept nogil:
    """Sort picks, whose bits above the mask are lost, with `keys` as scratch space."""
    cdef Py_ssize_t at
    cdef word differing
    while count > SHORT_RUN:
        for at in range(count):
            keys[at] = visit(rows, picks, at, count)[HEAD]
        differing = differing_bits(keys, count)
        if differing == 0:
            order.refine(order, rows, picks, count, keys)
            differing = differing_bits(keys, count)
            if differing == 0 or is_rising(keys, count):
                return
        for at in range(count):
            picks[at] = (keys[at] << (63 - top_bit(differing)) & ~rows.mask) | picks[at] & rows.mask
        sort_words(picks, count, NULL)
        at = sort_ties(order, rows, picks, keys, &count, roughly)
        picks += at
    if not roughly:
        sort_short_run(order, rows, picks, count)


cdef Py_ssize_t sort_ties(const Order* order, const Rows* rows, word* picks, word* keys,
                          Py_ssize_t* count, bint roughly) noexcept nogil:
    """Sort the runs of picks that tie above the mask, but for one that holds more than half.

    That one is left to the caller, which bounds the recursion: this returns where it starts, and
    sets `count` to its length.
    """
    cdef Py_ssize_t start = 0, stop, total = count[0], largest = 0, asked = 0
    cdef word mask = rows.mask
    count[0] = 0
    while True:
        while start + 1 < total and picks[start] ^ picks[start + 1] > mask:
            start += 1
        if start + 1 >= total:
            return largest
        stop = start + 2
        while stop < total and picks[start] ^ picks[stop] <= rows.mask:
            stop += 1
        if total > SMALL_LIST and not roughly:
            asked = prefetch_ties(rows, picks, max(asked, stop), min(stop + 32, total))
        if 2 * (stop - start) > total:
            largest, count[0] = start, stop - start
        else:
            sort_tied_run(order, rows, picks + start, keys, stop - start, roughly)
        start = stop


cdef inline Py_ssize_t prefetch_ties(const Rows* rows, const word* picks, Py_ssize_t start,
                                     Py_ssize_t stop) noexcept nogil:
    """If ties go on at `start`, ask for the rows up to `stop`. Returns how far it has asked."""
    cdef Py_ssize_t at
    if start + 1 < stop and picks[start] ^ picks[start + 1] <= rows.mask:
        for at in range(start, stop):
            prefetch(rows.data + (picks[at] & rows.mask) * rows.width)
        return stop
    return start


cdef void sort_tied_run(const Order* order, const Rows* rows, word* picks, word* keys,
                        Py_ssize_t count, bint roughly) noexcept nogil:
    cdef word lead = picks[0] & ~rows.mask
    cdef Py_ssize_t at
    sort_run(order, rows, picks, keys, count, roughly)
    for at in range(count):
        picks[at] = lead | picks[at] & rows.mask


cdef void sort_ties_together(const Order* order, const Rows* rows, word* keys) noexcept nogil:
    """As sort_ties, for all the picks of (head, id) pairs.

    Sorting a short run alone is mostly mispredicted branches, so many share one sort.
    """
    cdef word* picks = rows.picks
    cdef Py_ssize_t stop, start = 0, count = rows.count
    while start < count:
        stop = min(start + SHARED_SORT, count)
        while start < stop < count and picks[stop - 1] ^ picks[stop] <= rows.mask:
            stop -= 1
        if stop > start:
            sort_short_runs(order, rows, picks + start, keys, stop - start)
        else:
            while stop < count and picks[start] ^ picks[stop] <= rows.mask:
                stop += 1
            sort_tied_run(order, rows, picks + start, keys, stop - start, False)
        start = stop


cdef void sort_short_runs(const Order* order, const Rows* rows, word* picks, word* keys,
                          int count) noexcept nogil:
    """Each tied pick becomes a word: the number of its run, the lead of its id, and its place."""
    cdef word tied[SHARED_SORT]
    cdef word heads[SHARED_SORT]
    cdef word words[SHARED_SORT]
    cdef unsigned char places[SHARED_SORT]
    cdef unsigned char runs[SHARED_SORT]
    cdef const word* data = rows.data
    cdef word mask = rows.mask
    cdef Py_ssize_t at, stop, found = 0, run = 0
    cdef bint follows = False, leads, unsure
    for at in range(count - 1):
        leads = picks[at] ^ picks[at + 1] <= mask
        places[found] = at
        found += follows | leads
        follows = leads
    places[found] = count - 1
    found += follows
    if found == 0:
        return
    cdef word last = picks[places[0]]
    for at in range(found):
        tied[at] = picks[places[at]]
        run += tied[at] ^ last > mask
        last, runs[at], heads[at] = tied[at], run, data[2 * (tied[at] & mask) + HEAD]
    order.refine(order, rows, tied, found, words)
    cdef int shift = 63 - top_bit(differing_bits(words, found) | 1)
    for at in range(found):
        words[at] = (<word>runs[at] << 64 - PLACE_BITS
                     | words[at] << shift >> 2 * PLACE_BITS << PLACE_BITS | at)
    sort_words(words, found, NULL)
    for at in range(found):
        picks[places[at]] = tied[words[at] & low_mask(PLACE_BITS)]
    at = 1
    while at < found:  # A run is still to sort if its heads differ, or the leads of its ids tie.
        unsure = (heads[at - 1] != heads[at]) | ((words[at - 1] ^ words[at]) >> PLACE_BITS == 0)
        if unlikely(unsure & (runs[at - 1] == runs[at])):
            stop = at
            while at and runs[at - 1] == runs[stop]:
                at -= 1
            while stop < found and runs[stop] == runs[at]:
                stop += 1
            sort_tied_run(order, rows, picks + places[at], keys, stop - at, False)
            at = stop
        at += 1


cdef inline bint ids_rise(const Rows* rows, Py_ssize_t most) noexcept nogil:
    cdef const int64_t* ids = <int64_t*>rows.data + ID
    cdef Py_ssize_t row
    for row in range(1, min(most, rows.count)):
        if ids[(row - 1) * rows.width] > ids[row * rows.width]:
            return False
    return True


cdef void sort_rows(const Order* order, Rows* rows, word* keys, bint roughly) noexcept nogil:
    """Fill in rows.picks and rows.mask. `keys` is scratch space, a word a row.

    `roughly` leaves short runs of near ties unsorted, which is enough to keep queries in cache.
    """
    cdef Py_ssize_t row, count = rows.count
    cdef word* picks = rows.picks
    cdef const word* data = rows.data
    cdef word differing = 0, mask = low_mask(top_bit(count | 1) + 1)
    cdef int width = rows.width, shift
    rows.mask = mask
    if count <= 1:
        picks[0] = 0
        return
    for row in range(count):
        picks[row] = data[row * width]
        differing |= picks[row] ^ data[0]
    shift = 63 - top_bit(differing | 1)
    for row in range(count):
        picks[row] = (picks[row] << shift & ~mask) | row
    sort_words(picks, count, NULL)
    cdef bint by_id = order.compare == compare_ids
    # Ties are now in the order of their rows. If ids rise, as the first few suggest, each run
    # takes one pass, or none with whole heads in the picks.
    if width == 2 and order.head == NULL and not (roughly or (by_id and ids_rise(rows, 32))):
        sort_ties_together(order, rows, keys)
    elif differing << shift & mask or not (by_id and ids_rise(rows, count)):
        row = sort_ties(order, rows, picks, keys, &count, roughly)
        sort_tied_run(order, rows, picks + row, keys, count, roughly)


# The order of (head, id) pairs.

cdef inline int compare_ints(int64_t a, int64_t b) noexcept nogil:
    return (a > b) - (a < b)


cdef int compare_ids(const Order* order, const word* a, Py_ssize_t stride,
                     const word* b) noexcept nogil:
    return compare_ints(a[ID * stride], b[ID])


cdef void refine_by_id(const Order* order, const Rows* rows, const word* picks, Py_ssize_t count,
                       word* keys) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        keys[at] = visit(rows, picks, at, count)[ID] ^ <word>no_id()


cdef Order pair_order = Order(2, 0, 0, 4, NULL, compare_ids, refine_by_id, NULL, NULL, NULL, NULL)


cdef void sort_pairs(Rows* rows, word* keys) noexcept nogil:
    sort_rows(&pair_order, rows, keys, False)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(8)
cdef class Batch:
    """Rows with their own memory, and room to sort them."""

    cdef Rows rows
    cdef Py_ssize_t room
    cdef word small[32]  # Enough for most single entries.
    cdef object note  # Whatever its maker needs to know of it later.
    cdef void* memory  # NULL while `small` will do.

    def __dealloc__(self):
        free(self.memory)

    cdef inline word* row(self, Py_ssize_t number) noexcept nogil:
        return self.rows.data + number * self.rows.width

    cdef inline void sort(self, const Order* order, bint roughly) noexcept nogil:
        sort_rows(order, &self.rows, self.rows.picks + self.room, roughly)

    cdef int reserve(self, Py_ssize_t room) except -1:
        cdef Py_ssize_t words = room * (self.rows.width + 2) + 8  # Kernels read a vector too far.
        cdef word* data = &self.small[0]
        cdef void* memory = NULL
        if self.rows.data != NULL and room <= self.room:
            return 0
        if words > 32:
            memory = allocate(8 * words + CACHE_LINE)
            if memory == NULL:
                raise MemoryError
            data = <word*>on_cache_line(memory)
        if self.rows.count:
            memmove(data, self.rows.data, 8 * self.rows.count * self.rows.width)
        free(self.memory)
        self.memory = memory
        self.rows.data, self.rows.picks, self.room = data, data + room * self.rows.width, room
        return 0


cdef Batch new_batch(Py_ssize_t count, int width):
    cdef Batch batch = Batch.__new__(Batch)
    batch.rows.width = width
    batch.reserve(count)
    batch.rows.count = count
    return batch
