# Distances between shapes, by branch and bound over their trees.

cdef double UNMEASURED = -1  # In place of a distance that GEOS must give.

cdef struct Closest:  # A search for the least distance from `shape` to `other`, or to `point`.
    const Shape* shape
    const Shape* other
    Point point
    Pace* pace
    double error
    double distance  # The least so far, or the greatest that is of interest.
    double enough  # A distance below this ends the search.
    const Point* segment  # The earliest segment at that distance, or NULL for none yet.


cdef inline void consider(Closest* closest, double distance, const Point* segment) noexcept nogil:
    if distance < closest.distance or (distance == closest.distance and (
            closest.segment == NULL or segment < closest.segment)):
        closest.distance, closest.segment = distance, segment


cdef inline void measure_leaf(Closest* closest, const Node* leaf) noexcept nogil:
    """From the point. Only the segments that may be the nearest are measured as GEOS does."""
    cdef const Point* vertices = vertices_of(closest.shape) + leaf.first
    cdef double squares[RUN]
    cdef double least = INFINITY
    cdef int at, count = leaf.last - leaf.first
    cdef word near = 0
    for at in range(count):
        squares[at] = rough_square(closest.point, vertices[at], vertices[at + 1])
        least = min(squares[at], least)
    if least > widest_gap(closest.distance, closest.error):
        return
    least = widest_gap(sqrt(least), closest.error)
    for at in range(count):
        near |= <word>(squares[at] <= least) << at
    while near:
        at, near = low_bit(near), near & near - 1
        consider(closest, distance_to_segment(closest.point, vertices[at], vertices[at + 1]),
                 vertices + at)


cdef void measure_leaves(Closest* closest, const Node* a, const Node* b) noexcept nogil:
    cdef const Point* ours = vertices_of(closest.shape)
    cdef size_t at, to
    for at in range(a.first, a.last):
        if squared_gap(box_of(ours[at], ours[at + 1]), b.box) <= widest_gap(closest.distance,
                                                                            closest.error):
            for to in range(b.first, b.last):
                consider(closest, distance_of_ends(ours + at, vertices_of(closest.other) + to),
                         ours + at)


cdef void measure_nodes(Closest* closest, const Node* a, const Node* b) noexcept nogil:
    if a.child_count == 0 and b.child_count == 0:
        if closest.other == NULL:
            measure_leaf(closest, a)
        else:
            measure_leaves(closest, a, b)
        return
    cdef bint first = splits_first(a, b)
    cdef const Node* below = children_of(closest.shape, a) if first else (
        children_of(closest.other, b))
    cdef int at, nearest, count = a.child_count if first else b.child_count
    cdef double gaps[FAN_OUT]
    for at in range(count):
        gaps[at] = squared_gap(below[at].box, b.box if first else a.box)
    for _ in range(count):
        nearest = 0
        for at in range(1, count):
            nearest = at if gaps[at] < gaps[nearest] else nearest
        if gaps[nearest] > widest_gap(closest.distance, closest.error) or (
                closest.distance < closest.enough or not goes_on(closest.pace)):
            return
        gaps[nearest] = INFINITY
        measure_nodes(closest, below + nearest if first else a, b if first else below + nearest)


cdef inline Closest closest_segment(const Shape* shape, Point p, double reach,
                                    Pace* pace) noexcept nogil:
    cdef Node leaf = Node(box_of(p, p), 0, 0, 0, 0, 0, 0)
    cdef Closest closest = Closest(shape, NULL, p, pace, error_between(shape.root.box, leaf.box),
                                   reach, 0, NULL)
    measure_nodes(&closest, &shape.root, &leaf)
    return closest


cdef inline double distance_to_point(const Shape* shape, Point p, double reach,
                                     Pace* pace) noexcept nogil:
    """The distance; infinity if it is beyond `reach`; or UNMEASURED if GEOS must measure it."""
    cdef Location location = locate(shape, p) if shape.dimension == 2 else OUTSIDE
    if location == UNSURE or shape.opaque:
        return UNMEASURED
    if location != OUTSIDE:
        return 0
    cdef Closest closest = closest_segment(shape, p, reach, pace)
    return INFINITY if closest.segment == NULL else closest.distance


cdef double distance_between(const Shape* one, const Shape* other, double reach, double enough,
                             Pace* pace) noexcept nogil:
    """As `distance_to_point`, but it may stop at the first distance below `enough`."""
    if is_point(one) and not one.opaque:
        return distance_to_point(other, vertices_of(one)[0], reach, pace)
    cdef Relation relation = relate(one, other, True, pace)
    if relation.meet or not relation.complete:
        return 0 if relation.meet else UNMEASURED
    cdef Closest closest = Closest(one, other, Point(0, 0), pace,
                                   error_between(one.root.box, other.root.box), reach, enough, NULL)
    measure_nodes(&closest, &one.root, &other.root)
    return INFINITY if closest.segment == NULL else closest.distance


cdef Verdict judge_distance(const Shape* one, const Shape* other, double reach,
                            Pace* pace) noexcept nogil:
    """Whether two shapes are at most `reach` apart."""
    cdef double error = error_between(one.root.box, other.root.box)
    cdef double surely = reach * (1 - SLACK) - error
    cdef double distance = distance_between(one, other, reach * (1 + SLACK) + error, surely, pace)
    return NO if distance == INFINITY else YES if 0 <= distance < surely else ASK_GEOS


cdef Point snapped(const Shape* shape, Point p, double distance, Pace* pace) noexcept nogil:
    """The closest place on a shape, given its distance."""
    if distance == 0:
        return p
    cdef Closest closest = closest_segment(shape, p, INFINITY, pace)
    if closest.segment == NULL:  # The search was stopped.
        return p
    return closest_on_segment(p, closest.segment[0], closest.segment[1])
