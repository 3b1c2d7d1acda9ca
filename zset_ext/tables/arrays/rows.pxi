# Completing the rows of a batch on its workers: their ids, and the entries that a rebuild keeps.

cdef struct Numbering:
    Rows rows
    const word* ids  # NULL to count up from `first`.
    word first

cdef struct Keeping:
    const List* items
    const IdFilter* gone
    IdRange extent
    word* target
    word* starts  # Where each part's rows go, and then their total.


cdef bint number_rows(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Numbering job = (<Numbering*>context)[0]
    cdef Py_ssize_t row
    for row in range(start, stop):
        job.rows.data[row * job.rows.width + ID] = job.ids[row] if job.ids else job.first + row
    return True


cdef int attach_ids(Batch batch, const word* ids, word first) except -1:
    cdef Numbering job = Numbering(batch.rows, ids, first)
    cdef bint done = batch.numbered and ids == NULL and first == 0
    batch.numbered = False
    return 0 if done else share_batch(batch, number_rows, &job, batch.rows.count, PART_ROWS)


cdef void drop_missing(Rows* rows) noexcept nogil:
    """Drop the rows whose id is MISSING."""
    cdef Py_ssize_t at, kept = 0
    cdef word* data = rows.data
    cdef int width = rows.width
    for at in range(rows.count):
        soft_checkpoint(at)
        copy_words(data + kept * width, data + at * width, width)
        kept += <int64_t>data[kept * width + ID] != no_id()
    rows.count = kept


cdef Py_ssize_t keep_ranks(Keeping job, Py_ssize_t start, Py_ssize_t stop,
                           word* target) noexcept nogil:
    """Count the entries of some ranks that stay, and copy them unless `target` is NULL."""
    cdef Path path
    seek_rank(job.items, start, &path)
    cdef const Block* leaf = path.block[0]
    cdef const word* ids
    cdef word stay, span = <word>job.extent.greatest - <word>job.extent.least
    cdef Py_ssize_t kept = 0
    cdef int slot, end, first = path.slot[0], width = job.items.order.width
    while start < stop:
        ids, end = column(leaf, ID), min(leaf.count, first + stop - start)
        if leaf.next != NULL:
            prefetch(leaf.next)
            prefetch_words(<word*>(leaf.next + 1),
                           LEAF_SLOTS * ((width if target else VALUES) - leaf.headless))
        stay = low_mask(end) & ~low_mask(first)
        if job.gone != NULL:
            for slot in range(first, end):
                stay ^= <word>has_id(job.gone, ids[slot]) << slot
        elif job.extent.least <= job.extent.greatest:
            for slot in range(first, end):
                stay ^= <word>(ids[slot] - <word>job.extent.least <= span) << slot
        kept += count_bits(stay)
        while stay and target != NULL:
            get_row(leaf, low_bit(stay), width, target)
            target += width
            stay &= stay - 1
        start += end - first
        leaf, first = leaf.next, 0
    return kept


cdef bint count_kept(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Keeping* job = <Keeping*>context
    job.starts[start // PART_ROWS + 1] = keep_ranks(job[0], start, stop, NULL)
    return True


cdef bint copy_kept(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Keeping* job = <Keeping*>context
    cdef const word* starts = job.starts + start // PART_ROWS
    if starts[0] < starts[1]:
        keep_ranks(job[0], start, stop, job.target + starts[0] * job.items.order.width)
    return True


cdef int keep_others(const List* items, Batch batch, const IdFilter* gone,
                     IdRange extent) except -1:
    """Append a list's entries, but for the ids in `gone`, or in `extent` if `gone` is NULL."""
    cdef Py_ssize_t part, parts = (items.size + PART_ROWS - 1) // PART_ROWS
    cdef Scratch starts = scratch(parts + 1)
    cdef Keeping job = Keeping(items, gone, extent, NULL, starts.words)
    if parts == 0:
        return 0
    share_batch(batch, count_kept, &job, items.size, PART_ROWS)
    job.starts[0] = batch.rows.count
    for part in range(parts):
        job.starts[part + 1] += job.starts[part]
    batch.reserve(job.starts[parts])
    job.target = batch.rows.data
    share_batch(batch, copy_kept, &job, items.size, PART_ROWS)
    batch.rows.count = job.starts[parts]
    return 0


cdef Batch all_entries(const List* items, bint must_finish):
    cdef Batch batch = new_batch(0, items.order.width)
    batch.must_finish = must_finish
    keep_others(items, batch, NULL, IdRange(0, -1, False))
    return batch
