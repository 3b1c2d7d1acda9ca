# Predicates between two shapes, from the few facts that can be proved of them quickly.
#
# If no segments of the two meet, each part of one is wholly inside or outside the other, and
# testing one of its vertices tells which. If two segments cross, the vertices near the crossing are
# tested.
# Any answer that depends on exactly how the shapes touch is left to GEOS.

cdef enum Verdict:
    NO
    YES
    ASK_GEOS

cdef enum Predicate:  # In the order of PREDICATES.
    BOXES_OVERLAP
    INTERSECTS
    TOUCHES
    OVERLAPS
    CROSSES
    CONTAINS
    CONTAINS_PROPERLY
    COVERS
    WITHIN
    COVERED_BY
    DWITHIN

PREDICATES = (None, "intersects", "touches", "overlaps", "crosses", "contains", "contains_properly",
              "covers", "within", "covered_by", "dwithin")

cdef enum:  # What has been proved of one shape, against the other.
    SOME_IN = 1  # It has a point in the interior of the other's polygons.
    SOME_OUT = 2  # It has a point that is not in the other.

cdef struct Relation:
    bint meet  # They have a point in common.
    bint complete  # No segments meet, so what has not been proved is false.
    int first
    int second

cdef struct Meeting:  # A search for two segments that meet.
    const Shape* one
    const Shape* other
    Pace* pace
    Contact contact
    const Point* segments[2]
    const Node* leaves[2]

cdef struct Tally:  # Of one shape's parts, against another that none of its segments meets.
    const Shape* shape
    const Shape* other
    Pace* pace
    uint32_t inside
    bint more_than_holes
    bint unsure


cdef bint leaves_meet(Meeting* meeting, const Node* a, const Node* b) noexcept nogil:
    cdef const Point* ours = vertices_of(meeting.one)
    cdef const Point* theirs = vertices_of(meeting.other)
    cdef Contact contact
    cdef size_t at, to
    cdef Box box
    for at in range(a.first, a.last):
        box = box_of(ours[at], ours[at + 1])
        if not boxes_overlap(box, b.box):
            continue
        for to in range(b.first, b.last):
            if boxes_overlap(box, box_of(theirs[to], theirs[to + 1])):
                contact = contact_of(ours[at], ours[at + 1], theirs[to], theirs[to + 1])
                if contact == TOUCHING and (is_hole(a) or is_hole(b)):
                    contact = MAY_TOUCH  # The hole may be outside its shell there.
                meeting.contact = max(meeting.contact, contact)
                if contact >= TOUCHING:
                    meeting.segments[0], meeting.segments[1] = ours + at, theirs + to
                    meeting.leaves[0], meeting.leaves[1] = a, b
                    return True
    return not goes_on(meeting.pace)


cdef inline bint splits_first(const Node* a, const Node* b) noexcept nogil:
    """Which of two nodes, not both leaves, a search of pairs should split next."""
    return b.child_count == 0 or (a.child_count and half_perimeter(a.box) > half_perimeter(b.box))


cdef bint nodes_meet(Meeting* meeting, const Node* a, const Node* b) noexcept nogil:
    """True once the search is over."""
    cdef const Node* below
    cdef size_t at
    if a.child_count == 0 and b.child_count == 0:
        return leaves_meet(meeting, a, b)
    if splits_first(a, b):
        below = children_of(meeting.one, a)
        for at in range(a.child_count):
            if boxes_overlap(below[at].box, b.box) and nodes_meet(meeting, below + at, b):
                return True
    else:
        below = children_of(meeting.other, b)
        for at in range(b.child_count):
            if boxes_overlap(a.box, below[at].box) and nodes_meet(meeting, a, below + at):
                return True
    return False


cdef void tally_parts(Tally* tally, const Node* node) noexcept nogil:
    cdef Location location
    cdef size_t at
    if not boxes_overlap(node.box, tally.other.root.box):
        return
    if node.part == NO_PART:
        for at in range(node.child_count):
            tally_parts(tally, children_of(tally.shape, node) + at)
    elif <int32_t>node.first == node.part and goes_on(tally.pace):
        location = locate(tally.other, vertices_of(tally.shape)[node.first])
        tally.inside += location == INSIDE
        tally.more_than_holes |= location == INSIDE and not is_hole(node)
        tally.unsure |= location == UNSURE


cdef inline int proved_by(Location location) noexcept nogil:
    return SOME_IN if location == INSIDE else SOME_OUT if location == OUTSIDE else 0


cdef int proved_by_leaf(const Shape* shape, const Node* leaf, const Shape* other) noexcept nogil:
    cdef int proved = 0
    cdef Py_ssize_t at
    for at in range(leaf.first, leaf.last + 1):
        proved |= proved_by(locate(other, vertices_of(shape)[at]))
        if proved == SOME_IN | SOME_OUT:
            break
    return proved


cdef Relation relate_point(Point p, const Shape* other) noexcept nogil:
    cdef Location location = locate(other, p)
    cdef int proved = proved_by(location)
    return Relation(location >= INSIDE, proved != 0, proved, SOME_OUT if proved else 0)


cdef Relation relate_parts(const Shape* one, const Shape* other, Pace* pace) noexcept nogil:
    """For shapes none of whose segments meet."""
    cdef Tally ours = Tally(one, other, pace, 0, False, False)
    cdef Tally theirs = Tally(other, one, pace, 0, False, False)
    if other.dimension == 2:
        tally_parts(&ours, &one.root)
    if one.dimension == 2:
        tally_parts(&theirs, &other.root)
    cdef bint meet = ours.more_than_holes or theirs.more_than_holes
    if ours.unsure or theirs.unsure or (not meet and ours.inside + theirs.inside):
        return Relation(False, False, 0, 0)
    return Relation(meet, True,
                    SOME_IN * (ours.inside > 0) | SOME_OUT * (ours.inside < one.part_count),
                    SOME_IN * (theirs.inside > 0) | SOME_OUT * (theirs.inside < other.part_count))


cdef Relation relate(const Shape* one, const Shape* other, bint only_meeting,
                     Pace* pace) noexcept nogil:
    """With `only_meeting`, it stops once it has proved that they meet."""
    cdef Relation relation = Relation(False, False, 0, 0)
    cdef Meeting meeting
    if one.opaque or other.opaque:
        return relation
    if is_point(one):
        return relate_point(vertices_of(one)[0], other)
    if is_point(other):
        relation = relate_point(vertices_of(other)[0], one)
        return Relation(relation.meet, relation.complete, relation.second, relation.first)
    if only_meeting and other.dimension == 2 and locate(other, vertices_of(one)[0]) == INSIDE:
        return Relation(True, False, 0, 0)
    meeting.one, meeting.other, meeting.pace, meeting.contact = one, other, pace, APART
    nodes_meet(&meeting, &one.root, &other.root)
    if meeting.contact == APART:
        return relate_parts(one, other, pace)
    relation.meet = meeting.contact >= TOUCHING
    if meeting.contact == CROSSING and not only_meeting and cross_cleanly(
            meeting.segments[0], meeting.segments[1]):
        relation.first = proved_by_leaf(one, meeting.leaves[0], other)
        relation.second = proved_by_leaf(other, meeting.leaves[1], one)
    return relation


cdef Verdict judge(Predicate predicate, const Shape* one, const Shape* other,
                   Pace* pace) noexcept nogil:
    """`predicate(one, other)`, for any but DWITHIN, where their boxes overlap."""
    if predicate == BOXES_OVERLAP:
        return YES
    if predicate >= WITHIN:
        one, other = other, one
    cdef bint mixed = one.is_collection or other.is_collection
    if predicate >= CONTAINS and not (mixed or box_covers(one.root.box, other.root.box)):
        return NO
    cdef Relation relation = relate(one, other, predicate == INTERSECTS or mixed, pace)
    cdef bint some_in = (relation.first | relation.second) & SOME_IN
    cdef bint both_out = relation.first & relation.second & SOME_OUT
    if not relation.meet:
        return NO if relation.complete else ASK_GEOS
    if predicate == INTERSECTS:
        return YES
    if mixed:
        return ASK_GEOS
    if predicate >= CONTAINS:
        if relation.second & SOME_OUT:
            return NO
        return YES if relation.complete and not relation.first & SOME_IN else ASK_GEOS
    if predicate == TOUCHES:
        return NO if some_in else ASK_GEOS
    if (one.dimension == other.dimension) != (predicate == OVERLAPS):
        return ASK_GEOS if predicate == CROSSES and one.dimension == 1 else NO
    if predicate == CROSSES:  # The lesser shape must be partly in the greater, and partly out.
        some_in = (relation.first if one.dimension < other.dimension else relation.second) & SOME_IN
    else:  # Each must reach into the other, as a polygon that has collapsed to a line cannot.
        some_in = relation.first & relation.second & SOME_IN
    if some_in and both_out:
        return YES
    if relation.complete and relation.first ^ relation.second == SOME_IN | SOME_OUT:
        return NO  # One is within the other.
    return ASK_GEOS
