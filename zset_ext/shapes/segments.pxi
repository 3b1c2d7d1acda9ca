# Points, boxes and line segments.
#
# A predicate here gives the answer of exact arithmetic, or says that it cannot tell. A distance
# takes the rounded steps that GEOS takes, so the two break near ties alike.

cdef double LARGEST = 1e150  # The square of a difference of coordinates must be finite.
cdef double SLACK = 2.0 ** -47  # An upper bound on the relative rounding error of a distance.

cdef struct Point:
    double x
    double y

cdef struct Box:
    double west
    double south
    double east
    double north

cdef enum:
    UNKNOWN_SIDE = 2

cdef enum Contact:
    APART
    MAY_TOUCH
    TOUCHING  # An end of one segment is on the other.
    CROSSING


cdef inline Box no_box() noexcept nogil:
    """The box of nothing, which overlaps no other and adds nothing to a union."""
    return Box(LARGEST, LARGEST, -LARGEST, -LARGEST)


cdef inline Box box_of(Point a, Point b) noexcept nogil:
    return Box(min(a.x, b.x), min(a.y, b.y), max(a.x, b.x), max(a.y, b.y))


cdef inline Box united(Box a, Box b) noexcept nogil:
    return Box(min(a.west, b.west), min(a.south, b.south), max(a.east, b.east),
               max(a.north, b.north))


cdef inline bint boxes_overlap(Box a, Box b) noexcept nogil:
    return (a.west <= b.east) & (b.west <= a.east) & (a.south <= b.north) & (b.south <= a.north)


cdef inline bint box_covers(Box a, Box b) noexcept nogil:
    return (a.west <= b.west) & (b.east <= a.east) & (a.south <= b.south) & (b.north <= a.north)


cdef inline bint box_holds(Box box, Point p) noexcept nogil:
    return box_covers(box, Box(p.x, p.y, p.x, p.y))


cdef inline double half_perimeter(Box box) noexcept nogil:
    return (box.east - box.west) + (box.north - box.south)


cdef inline double squared_gap(Box a, Box b) noexcept nogil:
    cdef double dx = max(a.west - b.east, b.west - a.east)
    cdef double dy = max(a.south - b.north, b.south - a.north)
    dx, dy = dx + fabs(dx), dy + fabs(dy)  # Twice the positive part, with no branch.
    return (dx * dx + dy * dy) * 0.25


cdef inline double error_between(Box a, Box b) noexcept nogil:
    """The absolute error bound of a distance in two boxes. `widest_gap` adds the relative one."""
    return SLACK * (half_perimeter(a) + half_perimeter(b)) + 1e-140


cdef inline double widest_gap(double distance, double error) noexcept nogil:
    """Boxes with a greater `squared_gap` hold nothing within the distance."""
    return (distance + error) * (distance + error) * (1 + SLACK)


cdef inline word spread_bits(word bits) noexcept nogil:
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFFULL
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FFULL
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0FULL
    bits = (bits | bits << 2) & 0x3333333333333333ULL
    return (bits | bits << 1) & 0x5555555555555555ULL


cdef inline word z_order(Point p, Box box) noexcept nogil:
    """The Morton code of a point in a box, or of the nearest place in the box."""
    cdef double top = 4294967295.0
    cdef double scale = top / max(box.east - box.west, box.north - box.south, 1e-290)
    return (spread_bits(<int64_t>min(max((p.x - box.west) * scale, 0.0), top)) << 1
            | spread_bits(<int64_t>min(max((p.y - box.south) * scale, 0.0), top)))


cdef inline bint coincide(Point a, Point b) noexcept nogil:
    return a.x == b.x and a.y == b.y


cdef inline bint subtracts_exactly(double a, double b) noexcept nogil:
    cdef double difference = a - b
    return a - difference == b and b + difference == a


cdef int exact_side(Point a, Point b, Point p) noexcept nogil:
    """`side_of` for a point on or very near the line. It needs the differences to be exact."""
    cdef double ax = a.x - p.x, ay = a.y - p.y, bx = b.x - p.x, by = b.y - p.y
    cdef double left = ax * by, right = ay * bx
    if ((ax == 0 or by == 0) and (ay == 0 or bx == 0)) or coincide(a, b):
        return 0
    if fabs(left) + fabs(right) < 1e-250 or not (
            subtracts_exactly(a.x, p.x) and subtracts_exactly(a.y, p.y)
            and subtracts_exactly(b.x, p.x) and subtracts_exactly(b.y, p.y)
            and subtracts_exactly(b.x, a.x) and subtracts_exactly(b.y, a.y)):
        return UNKNOWN_SIDE
    if left == right:  # Compare the rounding errors of the products.
        left, right = fma(ax, by, -left), fma(ay, bx, -right)
    return (left > right) - (left < right)


cdef inline int side_of(Point a, Point b, Point p) noexcept nogil:
    """1 if p is left of the line from a to b, -1 if right, 0 if on it; or UNKNOWN_SIDE."""
    cdef double left = (a.x - p.x) * (b.y - p.y), right = (a.y - p.y) * (b.x - p.x)
    if unlikely(fabs(left - right) <= 1e-15 * (fabs(left) + fabs(right)) + 1e-290):
        return exact_side(a, b, p)
    return 1 if left > right else -1


cdef Contact contact_of(Point a, Point b, Point c, Point d) noexcept nogil:
    """How the segments ab and cd meet, given that their boxes overlap."""
    cdef int c_side = side_of(a, b, c), d_side = side_of(a, b, d)
    if c_side * d_side == 1:
        return APART
    cdef int a_side = side_of(c, d, a), b_side = side_of(c, d, b)
    if a_side * b_side == 1:
        return APART
    if max(a_side, b_side, c_side, d_side) == UNKNOWN_SIDE:
        return MAY_TOUCH
    return CROSSING if a_side * b_side * c_side * d_side else TOUCHING


cdef inline double distance_to_segment(Point p, Point a, Point b) noexcept nogil:
    cdef double dx = b.x - a.x, dy = b.y - a.y, x = p.x - a.x, y = p.y - a.y
    cdef double along = x * dx + y * dy, squared = dx * dx + dy * dy
    if along <= 0:
        return sqrt(x * x + y * y)
    if along >= squared:
        x, y = p.x - b.x, p.y - b.y
        return sqrt(x * x + y * y)
    return fabs((x * dy - y * dx) / squared) * sqrt(squared)


cdef inline double rough_square(Point p, Point a, Point b) noexcept nogil:
    """The square of `distance_to_segment`, to within its rounding error, with no branch."""
    cdef double dx = b.x - a.x, dy = b.y - a.y, x = p.x - a.x, y = p.y - a.y
    cdef double share = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-300)
    share = (fabs(share) - fabs(share - 1) + 1) * 0.5  # Clamp to [0, 1].
    x, y = x - share * dx, y - share * dy
    return x * x + y * y


cdef double distance_of_ends(const Point* one, const Point* other) noexcept nogil:
    """The distance between two segments that do not cross."""
    return min(distance_to_segment(one[0], other[0], other[1]),
               distance_to_segment(one[1], other[0], other[1]),
               distance_to_segment(other[0], one[0], one[1]),
               distance_to_segment(other[1], one[0], one[1]))


cdef bint cross_cleanly(const Point* one, const Point* other) noexcept nogil:
    """Whether two segments that cross do so far enough from their ends for GEOS to agree.

    GEOS rounds the place where they cross, and takes them to touch if that makes it a vertex.
    """
    cdef Box box = united(box_of(one[0], one[1]), box_of(other[0], other[1]))
    return distance_of_ends(one, other) > 64 * SLACK * max(-box.west, -box.south, box.east,
                                                           box.north)


cdef inline Point closest_on_segment(Point p, Point a, Point b) noexcept nogil:
    cdef double dx = b.x - a.x, dy = b.y - a.y
    cdef double along = (p.x - a.x) * dx + (p.y - a.y) * dy, squared = dx * dx + dy * dy
    if along <= 0 or along >= squared:
        return a if along <= 0 else b
    return Point(a.x + along / squared * dx, a.y + along / squared * dy)
