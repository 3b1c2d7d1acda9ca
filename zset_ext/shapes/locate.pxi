# Whether a point is in a shape, by casting a ray to the east and counting crossings.
#
# GEOS has two rules for that: a point is in an odd number of rings, or it is in some polygon's
# shell and in none of that polygon's holes. They differ only for invalid polygons, and then the
# point is left to GEOS. So no shape need be validated, which would cost more than indexing it.

cdef enum Location:
    UNSURE
    OUTSIDE
    INSIDE  # In the interior of a polygon.
    ON_EDGE  # On a ring, a line or a point.

cdef enum:
    DEEPEST_NESTING = 32

cdef struct Ray:
    Point start
    int depth
    const Node* rings[DEEPEST_NESTING]  # A node of each ring crossed an odd number of times.


cdef inline Location cross_ring(Ray* ray, const Node* node) noexcept nogil:
    if ray.depth and ray.rings[ray.depth - 1].part == node.part:
        ray.depth -= 1
    elif ray.depth == DEEPEST_NESTING:
        return UNSURE
    else:
        ray.rings[ray.depth] = node
        ray.depth += 1
    return OUTSIDE


cdef inline Location cast_through_leaf(const Shape* shape, const Node* leaf,
                                       Ray* ray) noexcept nogil:
    cdef const Point* vertices = vertices_of(shape)
    cdef Point a, b, p = ray.start
    cdef bint odd = False, straddles
    cdef size_t at
    cdef int side
    for at in range(leaf.first, leaf.last):
        a, b = vertices[at], vertices[at + 1]
        straddles = (a.y > p.y) != (b.y > p.y)
        if box_holds(box_of(a, b), p):
            side = side_of(a, b, p)
            if side == 0 or side == UNKNOWN_SIDE:
                return UNSURE if side or is_hole(leaf) else ON_EDGE
            odd ^= straddles & ((side > 0) == (b.y > a.y))
        else:
            odd ^= straddles & (a.x > p.x)
    return cross_ring(ray, leaf) if odd and leaf.shell != NO_PART else OUTSIDE


cdef Location cast_through(const Shape* shape, const Node* node, Ray* ray) noexcept nogil:
    """Count the crossings under a node. Anything but OUTSIDE ends the cast."""
    if node.child_count == 0:
        return cast_through_leaf(shape, node, ray)
    cdef const Point* vertices = vertices_of(shape)
    cdef const Node* below = children_of(shape, node)
    cdef Point p = ray.start
    cdef Location location = OUTSIDE
    for _ in range(node.child_count):
        if (below.box.south <= p.y) & (p.y <= below.box.north) & (p.x <= below.box.east):
            if below.box.west <= p.x or (below.part == NO_PART and shape.dimension == 2):
                location = cast_through(shape, below, ray)
            elif below.shell != NO_PART and (
                    (vertices[below.first].y > p.y) != (vertices[below.last].y > p.y)):
                location = cross_ring(ray, below)  # Wholly east: its ends give the parity.
            if location != OUTSIDE:
                break
        below += 1
    return location


cdef Location cast_ray(const Shape* shape, Point p) noexcept nogil:
    cdef Ray ray
    cdef bint inside = False, in_polygon
    cdef int ring, other
    ray.start, ray.depth = p, 0
    cdef Location location = cast_through(shape, &shape.root, &ray)
    if location != OUTSIDE:
        return location
    for ring in range(ray.depth):
        in_polygon = not is_hole(ray.rings[ring])
        for other in range(ray.depth):
            in_polygon &= other == ring or ray.rings[other].shell != ray.rings[ring].part
        inside |= in_polygon
    if inside != ray.depth % 2:
        return UNSURE
    return INSIDE if inside else OUTSIDE


cdef inline Point on_grid(const Shape* shape, Point p) noexcept nogil:
    """A point of the shape's box, measured in cells. Rounding keeps points in order."""
    return Point((p.x - shape.root.box.west) * shape.grid.scale.x,
                 (p.y - shape.root.box.south) * shape.grid.scale.y)


cdef inline uint8_t* cell_of(const Shape* shape, Point p) noexcept nogil:
    p = on_grid(shape, p)
    return cells_in_row(shape.grid, <Py_ssize_t>p.y) + <Py_ssize_t>p.x


cdef inline Location locate(const Shape* shape, Point p) noexcept nogil:
    if not box_holds(shape.root.box, p):
        return OUTSIDE
    cdef Location location = UNSURE if shape.grid == NULL else <Location>cell_of(shape, p)[0]
    return location if location != UNSURE or shape.opaque else cast_ray(shape, p)
