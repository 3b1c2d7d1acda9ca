# Sorting entries into a list's order.
#
# Each entry becomes a sort key: one word, the leading bits of its key above its row number, and
# radix.pxi orders those. Runs that tie are sorted again by the next bits of their keys.

cdef enum:
    SHORT_RUN = 8
    PLACE_BITS = 8
    SHARED_SORT = 256


cdef inline int compare_rows(const Order* order, const word* a, const word* b) noexcept nogil:
    if a[HEAD] != b[HEAD]:
        return -1 if a[HEAD] < b[HEAD] else 1
    return order.compare(order, a, 1, b)


cdef inline const word* visit_row(const Rows* rows, const word* permutation, Py_ssize_t at,
                                  Py_ssize_t count) noexcept nogil:
    """The row at a place in a permutation, in a loop over all of them."""
    cdef const word* later = rows.data + (permutation[ahead_far(at, count)]
                                          & rows.mask) * rows.width
    soft_checkpoint(at)
    prefetch(later)
    if rows.width > 2:
        prefetch(later + rows.width - 1)
    return rows.data + (permutation[at] & rows.mask) * rows.width


cdef void sort_short_run(const Order* order, const Rows* rows, word* permutation,
                         Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t done, at
    cdef word sort_key
    for done in range(1, count):
        sort_key = permutation[done]
        at = done
        while at and compare_rows(order, rows.data + (permutation[at - 1] & rows.mask) * rows.width,
                                  rows.data + (sort_key & rows.mask) * rows.width) > 0:
            permutation[at] = permutation[at - 1]
            at -= 1
        permutation[at] = sort_key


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


cdef void sort_run(const Order* order, const Rows* rows, word* permutation, word* keys,
                   Py_ssize_t count, bint roughly) noexcept nogil:
    """Sort part of a permutation, overwriting its bits above the mask. `keys` is scratch space."""
    cdef Py_ssize_t at
    cdef word differing
    while count > SHORT_RUN:
        for at in range(count):
            keys[at] = visit_row(rows, permutation, at, count)[HEAD]
        differing = differing_bits(keys, count)
        if differing == 0:
            order.refine(order, rows, permutation, count, keys)
            differing = differing_bits(keys, count)
            if differing == 0 or is_rising(keys, count):
                return
        for at in range(count):
            permutation[at] = (keys[at] << (63 - top_bit(differing))
                               & ~rows.mask) | permutation[at] & rows.mask
        radix_sort(permutation, count, keys, roughly)
        at = sort_ties(order, rows, permutation, keys, &count, roughly)
        permutation += at
    if not roughly:
        sort_short_run(order, rows, permutation, count)


cdef Py_ssize_t sort_ties(const Order* order, const Rows* rows, word* permutation, word* keys,
                          Py_ssize_t* count, bint roughly) noexcept nogil:
    """Sort the runs of sort keys that tie above the mask, but for one that holds more than half.

    That one is left to the caller, which bounds the recursion: this returns where it starts, and
    sets `count` to its length.
    """
    cdef Py_ssize_t start = 0, stop, total = count[0], largest = 0, asked = 0
    cdef word mask = rows.mask
    count[0] = 0
    while True:
        while start + 1 < total and permutation[start] ^ permutation[start + 1] > mask:
            start += 1
        if start + 1 >= total:
            return largest
        stop = start + 2
        while stop < total and permutation[start] ^ permutation[stop] <= rows.mask:
            stop += 1
        if total > SMALL_LIST and not roughly:
            asked = prefetch_ties(rows, permutation, max(asked, stop), min(stop + 32, total))
        if 2 * (stop - start) > total:
            largest, count[0] = start, stop - start
        else:
            sort_tied_run(order, rows, permutation + start, keys, stop - start, roughly)
        if (start ^ stop) >> 12:
            pause_if_due()
        start = stop


cdef inline Py_ssize_t prefetch_ties(const Rows* rows, const word* permutation, Py_ssize_t start,
                                     Py_ssize_t stop) noexcept nogil:
    """If ties go on at `start`, prefetch the rows up to `stop`. Returns how far it got."""
    cdef Py_ssize_t at
    if start + 1 < stop and permutation[start] ^ permutation[start + 1] <= rows.mask:
        for at in range(start, stop):
            prefetch(rows.data + (permutation[at] & rows.mask) * rows.width)
        return stop
    return start


cdef void sort_tied_run(const Order* order, const Rows* rows, word* permutation, word* keys,
                        Py_ssize_t count, bint roughly) noexcept nogil:
    cdef word lead = permutation[0] & ~rows.mask
    cdef Py_ssize_t at
    sort_run(order, rows, permutation, keys, count, roughly)
    for at in range(count):
        permutation[at] = lead | permutation[at] & rows.mask


cdef void sort_ties_together(const Order* order, const Rows* rows, word* keys) noexcept nogil:
    """As sort_ties, for all the sort keys of (head, id) pairs.

    Sorting a short run alone is mostly mispredicted branches, so many share one sort.
    """
    cdef word* permutation = rows.permutation
    cdef Py_ssize_t stop, start = 0, count = rows.count
    while start < count:
        stop = min(start + SHARED_SORT, count)
        while start < stop < count and permutation[stop - 1] ^ permutation[stop] <= rows.mask:
            stop -= 1
        if stop > start:
            sort_short_runs(order, rows, permutation + start, keys, stop - start)
        else:
            while stop < count and permutation[start] ^ permutation[stop] <= rows.mask:
                stop += 1
            sort_tied_run(order, rows, permutation + start, keys, stop - start, False)
        if (start ^ stop) >> 12:
            pause_if_due()
        start = stop


cdef void sort_short_runs(const Order* order, const Rows* rows, word* permutation, word* keys,
                          int count) noexcept nogil:
    """Each tied sort key becomes a word: its run's number, the top of its id, and its place."""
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
        leads = permutation[at] ^ permutation[at + 1] <= mask
        places[found] = at
        found += follows | leads
        follows = leads
    places[found] = count - 1
    found += follows
    if found == 0:
        return
    cdef word last = permutation[places[0]]
    for at in range(found):
        tied[at] = permutation[places[at]]
        run += tied[at] ^ last > mask
        last, runs[at], heads[at] = tied[at], run, data[2 * (tied[at] & mask) + HEAD]
    order.refine(order, rows, tied, found, words)
    cdef int shift = 63 - top_bit(differing_bits(words, found) | 1)
    for at in range(found):
        words[at] = (<word>runs[at] << 64 - PLACE_BITS
                     | words[at] << shift >> 2 * PLACE_BITS << PLACE_BITS | at)
    sort_words(words, found)
    for at in range(found):
        permutation[places[at]] = tied[words[at] & low_mask(PLACE_BITS)]
    at = 1
    while at < found:  # A run is still to sort if its heads differ or its ids start alike.
        unsure = (heads[at - 1] != heads[at]) | ((words[at - 1] ^ words[at]) >> PLACE_BITS == 0)
        if unlikely(unsure & (runs[at - 1] == runs[at])):
            stop = at
            while at and runs[at - 1] == runs[stop]:
                at -= 1
            while stop < found and runs[stop] == runs[at]:
                stop += 1
            sort_tied_run(order, rows, permutation + places[at], keys, stop - at, False)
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
    """Fill in rows.permutation and rows.mask. `keys` is scratch space, a word a row.

    `roughly` leaves short runs of near ties unsorted, which is enough to keep queries in cache.
    """
    cdef Py_ssize_t row, count = rows.count
    cdef Window part = Window(0, 0)
    cdef word* permutation = rows.permutation
    cdef const word* data = rows.data
    cdef word differing = 0, mask = low_mask(top_bit(count | 1) + 1)
    cdef int width = rows.width, shift
    rows.mask = mask
    if count <= 1:
        permutation[0] = 0
        return
    while next_stretch(&part, count):
        for row in range(part.start, part.start + part.count):
            permutation[row] = data[row * width]
            differing |= permutation[row] ^ data[0]
    shift = 63 - top_bit(differing | 1)
    part = Window(0, 0)
    while next_stretch(&part, count):
        for row in range(part.start, part.start + part.count):
            permutation[row] = (permutation[row] << shift & ~mask) | row
    radix_sort(permutation, count, keys, roughly)
    cdef bint by_id = order.compare == compare_ids
    # Ties are now in the order of their rows. If ids rise, as the first few suggest, each run
    # takes one pass, or none with whole heads in the sort keys.
    if width == 2 and order.head == NULL and not (roughly or (by_id and ids_rise(rows, 32))):
        sort_ties_together(order, rows, keys)
    elif differing << shift & mask or not (by_id and ids_rise(rows, count)):
        row = sort_ties(order, rows, permutation, keys, &count, roughly)
        sort_tied_run(order, rows, permutation + row, keys, count, roughly)


# The order of (head, id) pairs.

cdef int compare_ids(const Order* order, const word* a, Py_ssize_t stride,
                     const word* b) noexcept nogil:
    return compare_ints(a[ID * stride], b[ID])


cdef void refine_by_id(const Order* order, const Rows* rows, const word* permutation,
                       Py_ssize_t count, word* keys) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        keys[at] = visit_row(rows, permutation, at, count)[ID] ^ <word>no_id()


pair_order = Order(2, 0, 0, 4, NULL, compare_ids, refine_by_id, NULL, NULL, NULL, NULL, 0, 0, 0,
                   NULL)


cdef void sort_pairs(Rows* rows, word* keys) noexcept nogil:
    sort_rows(&pair_order, rows, keys, False)
