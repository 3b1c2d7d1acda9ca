# The entries that hold each of some points, or that stand in a relation to each of some shapes.

cdef enum:
    GROUP = 64  # This many points descend the list together, and split up as their paths differ.

cdef struct Group:
    int count
    Point points[GROUP]
    Py_ssize_t rows[GROUP]


cdef inline word overlapping_slots(const Block* block, Box box) noexcept nogil:
    """A bit for each entry or link whose box overlaps."""
    cdef Boxes boxes = boxes_in(block)
    cdef word slots = 0
    cdef vec gap
    cdef int part, at
    for part in range((block.count + LANES - 1) // LANES):
        at = part * LANES
        gap = vmax(vmax(vload(boxes.west + at) - box.east, box.west - vload(boxes.east + at)),
                   vmax(vload(boxes.south + at) - box.north, box.south - vload(boxes.north + at)))
        slots |= <word>at_most(gap, splat(0)) << at
    return slots & low_mask(block.count)


cdef void find_holders(Worker* worker, const Block* block, const Group* group) noexcept nogil:
    cdef Box box = no_box()
    cdef const Shape* shape
    cdef Group some
    cdef int at, slot, count
    for at in range(group.count):
        box = united(box, box_of(group.points[at], group.points[at]))
    cdef word slots = overlapping_slots(block, box)
    while slots and goes_on(&worker.pace):
        slot, slots = low_bit(slots), slots & slots - 1
        box, count = box_at(boxes_in(block), slot), 0
        for at in range(group.count):
            some.points[count], some.rows[count] = group.points[at], group.rows[at]
            count += box_holds(box, group.points[at])
        if block.level == 0:
            shape = shape_at(block, slot)
            for at in range(count):
                note(worker, holds_point(shape, some.points[at]),
                     Match(some.rows[at], column(block, ID)[slot], shape))
        elif count:
            some.count = count
            find_holders(worker, child(block, ENTRY_WIDTH, slot), &some)


cdef bint match_points(void* workers, int number, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Worker* worker = <Worker*>workers + number
    cdef const Queries* queries = worker.queries
    cdef Group group
    cdef int at
    while start < stop and queries.root != NULL:
        group.count = min(GROUP, stop - start)
        for at in range(group.count):
            group.rows[at] = row_at(queries, start + at)
            group.points[at] = queries.points[group.rows[at]]
            prefetch(queries.points + row_at(queries, min(start + GROUP + at, stop - 1)))
        find_holders(worker, queries.root, &group)
        start += GROUP
    return not worker.pace.stopped


cdef inline void test_match(Worker* worker, Match match, Box box) noexcept nogil:
    """`box` is the query's bounds, widened by its distance."""
    cdef const Queries* queries = worker.queries
    cdef const Shape* asked = queries.shapes[match.row]
    if match.shape.vertex_count == 0 or not boxes_overlap(match.shape.root.box, box):
        return
    if queries.predicate == DWITHIN:
        note(worker, judge_distance(asked, match.shape,
                                    queries.reach[match.row * queries.reach_step], &worker.pace),
             match)
    else:
        note(worker, judge(queries.predicate, asked, match.shape, &worker.pace), match)


cdef void find_related(Worker* worker, const Block* block, Py_ssize_t row, Box box) noexcept nogil:
    cdef word slots = overlapping_slots(block, box)
    cdef int slot
    while slots and goes_on(&worker.pace):
        slot, slots = low_bit(slots), slots & slots - 1
        if block.level:
            find_related(worker, child(block, ENTRY_WIDTH, slot), row, box)
        else:
            test_match(worker, Match(row, column(block, ID)[slot], shape_at(block, slot)), box)


cdef bint match_shapes(void* workers, int number, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Worker* worker = <Worker*>workers + number
    cdef const Queries* queries = worker.queries
    cdef const word* entry
    cdef Py_ssize_t position, row, at
    cdef double reach
    cdef Box box
    for position in range(start, stop):
        row = row_at(queries, position)
        prefetch_query(queries, position, stop)
        if not is_asked(queries, row):
            continue
        box, reach = queries.shapes[row].root.box, queries.reach[row * queries.reach_step]
        box = Box(box.west - reach, box.south - reach, box.east + reach, box.north + reach)
        if queries.among == NULL:
            find_related(worker, queries.root, row, box)
            continue
        for at in range(queries.among.count):
            entry = queries.among.data + at * ENTRY_WIDTH
            if goes_on(&worker.pace):
                test_match(worker, Match(row, entry[ID], <Shape*>entry[SHAPE_COLUMN]), box)
    return not worker.pace.stopped


cdef tuple gather_hits(Search search, object ask_geos):
    """The ids and offsets of a search's hits, and of the doubts that GEOS confirms."""
    cdef Py_ssize_t at, total, count = search.queries.count
    cdef const Log* log
    cdef int number
    doubts, verdicts = search.settle(ask_geos)
    for at in range(0 if doubts is None else len(doubts)):
        checkpoint(at)
        if (<double*>words_of(verdicts))[at]:  # Log it last, so that it follows the other hits.
            note(search.workers + search.worker_count - 1, YES, (<Match*>words_of(doubts))[at])
    search.raise_failure()
    # A counting sort. Query q's count goes in cell q + 2, so that after the running sum cell q + 1
    # is its write position, and after the writes cell q + 1 is its end.
    cdef cnp.ndarray edges = np.zeros(count + 2, np.int64)
    cdef int64_t* offsets = <int64_t*>words_of(edges)
    for number in range(search.worker_count):
        log = &search.workers[number].hits
        for at in range(log.count):
            checkpoint(at)
            offsets[log.matches[at].row + 2] += 1
    total = accumulate(offsets + 1, count)
    if total > search.queries.hits.limit:
        _core.too_many_hits(total, search.queries.hits.limit)
    cdef cnp.ndarray ids = new_vector(total, cnp.NPY_INT64)
    for number in range(search.worker_count):
        log = &search.workers[number].hits
        for at in range(log.count):
            checkpoint(at)
            words_of(ids)[offsets[log.matches[at].row + 1]] = log.matches[at].id
            offsets[log.matches[at].row + 1] += 1
    return ids, edges[:count + 1]
