# Ball and box queries, which count or collect.

cdef enum:
    TURNS = 6  # The most ranges of longitude that a box on the globe becomes.


cdef inline double turned(double lon, int turns, double inward) noexcept nogil:
    """A box's edge, some whole turns on, rounded toward the inside."""
    cdef double moved = lon + 360.0 * turns
    if (moved - 360.0 * turns - lon) * inward < 0:
        return nextafter(moved, inward * INFINITY)
    return moved


cdef inline double within_half_turn(double lon) noexcept nogil:
    """The same meridian from -180 to 180, exactly."""
    while fabs(lon) > 180:
        lon -= 360 if lon > 0 else -360
    return lon


cdef void survey_longitudes(const Job* job, double* held) noexcept nogil:
    """The least and the greatest longitude of the places, as the root has them."""
    cdef const Block* root = job.points.root
    cdef const double* lows = <const double*>column(root, VALUES + job.space.given)
    cdef const double* highs = lows
    cdef double least = INFINITY, greatest = -INFINITY
    cdef int slot
    if root.level:
        lows = <const double*>links(root, job.points.order.width, BOX + 2 * job.space.given)
        highs = lows + INNER_SLOTS
    for slot in range(root.count):
        least, greatest = min(least, lows[slot]), max(greatest, highs[slot])
    held[0], held[1] = least, greatest


cdef inline void add_box(Group* group, Py_ssize_t number, const double* low, const double* high,
                         int dims) noexcept nogil:
    cdef int axis, at = group.count
    for axis in range(dims):
        group.coordinates[axis][at], group.coordinates[dims + axis][at] = low[axis], high[axis]
    group.bounds[at], group.numbers[at], group.count = 0, number, at + 1


cdef void add_globe_box(Group* group, Py_ssize_t number, const double* low, const double* high,
                        const double* held) noexcept nogil:
    """Longitudes are kept as given, so a box is a range of them for each turn that is `held`."""
    cdef double[2] start = [held[0], low[1]]
    cdef double[2] end = [held[1], high[1]]
    cdef double west = within_half_turn(low[0]), east = within_half_turn(high[0])
    cdef int turns, crosses = west > east, before = group.count
    if high[0] - low[0] < 360:
        for turns in range(-TURNS // 2, TURNS // 2):
            if west + 360.0 * turns <= held[1] and east + 360.0 * (turns + crosses) >= held[0]:
                start[0], end[0] = turned(west, turns, 1), turned(east, turns + crosses, -1)
                add_box(group, number, start, end, 2)
        start[0], end[0] = INFINITY, -INFINITY  # A query with no hits still needs its place.
    if group.count == before:
        add_box(group, number, start, end, 2)


cdef inline int gather_boxes(const Job* job, Group* group, Py_ssize_t start, Py_ssize_t stop,
                             const double* longitudes) noexcept nogil:
    """Make a group of the queries from a position on, and return how many it takes."""
    cdef bint on_globe = job.space.metric == SPHERE
    cdef Rows queries = job.queries
    cdef int taken = 0, dims = job.space.dims, width = queries.width - 2 * dims
    cdef const word* query
    cdef const double* low
    group.count, group.axes, group.shape = 0, dims, BOX_SHAPE
    while start + taken < stop and group.count <= GROUP - (TURNS if on_globe else 1):
        query = next_query(&queries, start + taken)
        low = <const double*>query + width
        taken += 1
        if on_globe:
            add_globe_box(group, query[ID], low, low + 2, longitudes)
        elif dims == 2:
            add_box(group, query[ID], low, low + 2, 2)
        else:
            add_box(group, query[ID], low, low + dims, dims)
    return taken


cdef inline void gather_overlaps(const Job* job, Group* group, Py_ssize_t start,
                                 int count) noexcept nogil:
    """As gather_boxes, for a list of boxes, whose queries have the form of its entries."""
    cdef int at, axis, dims = job.space.dims
    cdef const word* query
    cdef const double* low
    group.count, group.axes, group.shape = 0, dims, OVERLAP_SHAPE
    for at in range(count):
        query = next_query(&job.queries, start + at)
        low = <const double*>query + VALUES
        add_box(group, query[ID], low, low + dims, dims)
        for axis in range(dims):
            if unlikely(low[axis] > low[dims + axis]):  # A box could reach both its sides.
                group.coordinates[axis][at] = INFINITY
                group.coordinates[dims + axis][at] = -INFINITY


cdef inline Shape shape_of_balls(const Space* space, const Group* group) noexcept nogil:
    cdef bint plain = is_plain(space) or space.metric == SPHERE
    cdef int at
    if space.metric == SPHERE:
        for at in range(group.count):
            plain &= group.bounds[at] < PLAIN_SPHERE_LIMIT
    return PLAIN_BALL if plain else ANY_BALL


cdef void ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                 Py_ssize_t stop) noexcept nogil:
    """The first pass: count the hits of some queries and, unless that is all, mark them."""
    cdef Reach reach = Reach(-1, 0)
    cdef double[2] longitudes = [0, 0]
    cdef int taken
    cdef Group group
    if job.boxes and job.space.metric == SPHERE:
        survey_longitudes(job, longitudes)
    if job.want != COUNTS:
        memset(job.ids_at + start, 0, (stop - start) * sizeof(int64_t*))
    while start < stop:
        taken = min(stop - start, GROUP)
        if job.space.holds == BOXES:
            gather_overlaps(job, &group, start, taken)
        elif job.boxes:
            taken = gather_boxes(job, &group, start, stop, longitudes)
        else:
            if job.space.axes == 2:
                gather_balls(job, &group, &reach, start, taken, NULL, 2)
            else:
                gather_balls(job, &group, &reach, start, taken, NULL, job.space.axes)
            group.shape = shape_of_balls(job.space, &group)
        if not mark_group(job, &group, found, start):
            return
        start += taken
