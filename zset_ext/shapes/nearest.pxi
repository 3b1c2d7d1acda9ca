# The nearest entries to a point or a shape: depth first, and the nearest box first.

cdef struct Best:  # One query's k places in the results, as a heap with the farthest on top.
    double* distances
    int64_t* ids
    Py_ssize_t count

cdef struct Seeker:
    Worker* worker
    Py_ssize_t row
    Box box
    const Shape* shape  # NULL for a point.
    double reach  # No farther entry can be among the best.
    Best best
    Match latest  # The last entry to have joined the best.
    const Shape* seed  # A neighbour of the previous query, visited first for a tight bound.


cdef inline Best best_of(const Queries* queries, Py_ssize_t row) noexcept nogil:
    return Best(queries.distances + row * queries.k, queries.ids + row * queries.k, 0)


cdef inline bint ranks_before(double distance, int64_t id, const Best* best,
                              Py_ssize_t at) noexcept nogil:
    return distance < best.distances[at] or (distance == best.distances[at] and id < best.ids[at])


cdef inline void move_place(Best* best, Py_ssize_t to, Py_ssize_t source) noexcept nogil:
    best.distances[to], best.ids[to] = best.distances[source], best.ids[source]


cdef void sift_down(Best* best, double distance, int64_t id) noexcept nogil:
    """Replace the top of the heap."""
    cdef Py_ssize_t at = 0, below = 1
    while below < best.count:
        below += below + 1 < best.count and ranks_before(best.distances[below], best.ids[below],
                                                         best, below + 1)
        if not ranks_before(distance, id, best, below):
            break
        move_place(best, at, below)
        at, below = below, 2 * below + 1
    best.distances[at], best.ids[at] = distance, id


cdef inline void offer(Seeker* seeker, double distance, int64_t id,
                       const Shape* shape) noexcept nogil:
    cdef Best* best = &seeker.best
    cdef Py_ssize_t at = best.count
    if best.count < seeker.worker.queries.k:
        while at and not ranks_before(distance, id, best, (at - 1) // 2):
            move_place(best, at, (at - 1) // 2)
            at = (at - 1) // 2
        best.distances[at], best.ids[at] = distance, id
        best.count += 1
    elif ranks_before(distance, id, best, 0):
        sift_down(best, distance, id)
    else:
        return
    seeker.latest = Match(seeker.row, id, shape)
    if best.count == seeker.worker.queries.k:
        seeker.reach = best.distances[0]


cdef inline void visit_entry(Seeker* seeker, int64_t id, const Shape* shape) noexcept nogil:
    cdef Pace* pace = &seeker.worker.pace
    cdef double distance
    if shape.vertex_count == 0:
        return
    if seeker.shape == NULL:
        distance = distance_to_point(shape, Point(seeker.box.west, seeker.box.south), seeker.reach,
                                     pace)
    else:
        distance = distance_between(seeker.shape, shape, seeker.reach, 0, pace)
    if distance == UNMEASURED:
        note(seeker.worker, ASK_GEOS, Match(seeker.row, id, shape))
    elif distance != INFINITY:
        offer(seeker, distance, id, shape)


cdef inline double measure_gaps(const Block* block, Box box, double* gaps) noexcept nogil:
    """The `squared_gap` from a box to each of a block's, and the least of them."""
    cdef Boxes boxes = boxes_in(block)
    cdef vec dx, dy, least = splat(INFINITY)
    cdef int part, at, count = block.count
    for part in range((count + LANES - 1) // LANES):
        at = part * LANES
        dx = vmax(vload(boxes.west + at) - box.east, box.west - vload(boxes.east + at))
        dy = vmax(vload(boxes.south + at) - box.north, box.south - vload(boxes.north + at))
        dx, dy = vmax(dx, splat(0)), vmax(dy, splat(0))
        dx = dx * dx + dy * dy
        if at + LANES > count:
            dx = choose(low_mask(count - at), dx, splat(INFINITY))
        vstore(gaps + at, dx)
        least = vmin(least, dx)
    return least_lane(least)


cdef inline word slots_within(const double* gaps, int count, double widest) noexcept nogil:
    cdef word slots = 0
    cdef int part, at
    for part in range((count + LANES - 1) // LANES):
        at = part * LANES
        slots |= <word>at_most(vload(gaps + at), splat(widest)) << at
    return slots & low_mask(count)


cdef void seek_nearest(Seeker* seeker, const Block* block, Box extent) noexcept nogil:
    """`extent` covers the block's boxes."""
    cdef double gaps[LEAF_SLOTS]
    cdef double error = error_between(extent, seeker.box), widest = widest_gap(seeker.reach, error)
    cdef double least = measure_gaps(block, seeker.box, gaps)
    if least > widest:
        return
    cdef int at, slot = low_bit(slots_within(gaps, block.count, least))
    cdef word rest, slots = 0
    while goes_on(&seeker.worker.pace):
        if block.level:
            seek_nearest(seeker, child(block, ENTRY_WIDTH, slot), box_at(boxes_in(block), slot))
        elif shape_at(block, slot) != seeker.seed:
            visit_entry(seeker, column(block, ID)[slot], shape_at(block, slot))
        widest = widest_gap(seeker.reach, error)
        rest = (slots or slots_within(gaps, block.count, widest)) & ~(<word>1 << slot)
        slots, least = 0, INFINITY
        while rest:
            at, rest = low_bit(rest), rest & rest - 1
            slots |= <word>(gaps[at] <= widest) << at
            slot, least = at if gaps[at] <= least else slot, min(gaps[at], least)
        if slots == 0:
            return


cdef void finish_row(Best* best, Py_ssize_t k) noexcept nogil:
    """Sort the heap, nearest first, and mark the places that are left as empty."""
    cdef Py_ssize_t at
    cdef double distance
    cdef int64_t id
    for at in range(best.count, k):
        soft_checkpoint(at)
        best.distances[at], best.ids[at] = INFINITY, no_id()
    while best.count > 1:
        soft_checkpoint(best.count)
        best.count -= 1
        distance, id = best.distances[best.count], best.ids[best.count]
        move_place(best, best.count, 0)
        sift_down(best, distance, id)


cdef bint find_nearest(void* workers, int number, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Worker* worker = <Worker*>workers + number
    cdef const Queries* queries = worker.queries
    cdef Py_ssize_t position, row
    cdef Match nothing = Match(0, 0, NULL), before = nothing
    cdef Seeker seeker
    for position in range(start, stop):
        row = prefetch_query(queries, position, stop)
        prefetch_write(queries.distances + row * queries.k)
        prefetch_write(queries.ids + row * queries.k)
        row = row_at(queries, position)
        seeker = Seeker(worker, row, query_box(queries, row), NULL,
                        queries.reach[row * queries.reach_step], best_of(queries, row), nothing,
                        before.shape)
        if queries.shapes != NULL:
            seeker.shape = queries.shapes[row]
        if is_asked(queries, row):
            if before.shape != NULL:
                visit_entry(&seeker, before.id, before.shape)
            seek_nearest(&seeker, queries.root, queries.extent)
        finish_row(&seeker.best, queries.k)
        before = seeker.latest
        if queries.places != NULL:
            queries.places[row] = Point(NAN, NAN) if before.shape == NULL else snapped(
                before.shape, queries.points[row], seeker.reach, &worker.pace)
    return not worker.pace.stopped


cdef int merge_doubts(Search search, object ask_geos) except -1:
    """Put the entries that GEOS had to measure into their places in the results."""
    cdef const Queries* queries = &search.queries
    cdef Py_ssize_t at, place
    cdef double distance
    cdef Match doubt
    cdef Best best
    doubts, distances = search.settle(ask_geos)
    for at in range(0 if doubts is None else len(doubts)):
        checkpoint(at)
        doubt, distance = (<Match*>words_of(doubts))[at], (<double*>words_of(distances))[at]
        best, place = best_of(queries, doubt.row), queries.k - 1
        if distance <= queries.reach[doubt.row * queries.reach_step] and (
                ranks_before(distance, doubt.id, &best, place)):
            while place and ranks_before(distance, doubt.id, &best, place - 1):
                move_place(&best, place, place - 1)
                place -= 1
            best.distances[place], best.ids[place] = distance, doubt.id
            if queries.places != NULL:
                queries.places[doubt.row] = snapped(doubt.shape, queries.points[doubt.row],
                                                    distance, &search.workers.pace)
    return search.raise_failure()
