# A shape: one Shapely geometry, with a packed index of its segments.
#
# Its parts are rings, lines and points; a point is held as a segment of no length. A leaf is a run
# of segments of one part, and a tree of boxes stands on the leaves. A polygon may also have a grid,
# which tells at once where most points are (grid.pxi).
#
# Invariants (verified by check_shape):
#   1. The leaves of a part are consecutive, and in the order of its vertices.
#   2. A node's box covers its segments. But the root's is GEOS's bounds, which ignore holes.
#   3. A node whose leaves are all of one part names the part, and the ends of its run of vertices.
#   4. A cell of the grid that is INSIDE or OUTSIDE has no segment in it.
# Memory: one allocation, with a count of references. Threads: it never changes once it is built.

cdef enum:
    RUN = 8  # The most segments in a leaf.
    FAN_OUT = 4
    NO_PART = -1

cdef struct Node:
    Box box
    uint32_t first  # Its run of vertices, both ends included.
    uint32_t last
    int32_t part  # The number of the part's first vertex, or NO_PART if it has several.
    int32_t shell  # For a ring, the part that is its polygon's exterior; otherwise NO_PART.
    uint32_t children  # The number of the first.
    uint32_t child_count  # 0 for a leaf.

cdef struct Grid:  # The cells follow, row by row.
    Point scale  # Cells to a unit of length.
    Py_ssize_t side  # It has this many rows, and as many columns.

cdef struct Shape:  # The vertices follow, then the nodes below the root, then the grid.
    Node root
    Grid* grid  # NULL if it has none.
    uint32_t vertex_count  # 0 for None or an empty geometry.
    uint32_t part_count
    uint8_t dimension  # The greatest of its parts'.
    uint8_t is_collection  # A GeometryCollection: only `intersects` is decided without GEOS.
    # Set if the shape is degenerate (a hole outside its polygon, a line of no length), so that
    # GEOS's answers follow no single rule, or if its coordinates are too large. Only its bounds are
    # used here, and GEOS decides the rest.
    uint8_t opaque
    size_t size
    Py_ssize_t references
    PyObject* geometry

cdef struct Pace:  # One worker's count of steps, for its checkpoints.
    size_t steps
    Py_ssize_t* stop  # Shared. Above 0 once the call is to be abandoned.
    bint stopped


cdef inline Point* vertices_of(const Shape* shape) noexcept nogil:
    return <Point*>(shape + 1)


cdef inline Node* nodes_of(const Shape* shape) noexcept nogil:
    return <Node*>(vertices_of(shape) + shape.vertex_count)


cdef inline Node* children_of(const Shape* shape, const Node* node) noexcept nogil:
    return nodes_of(shape) + node.children


cdef inline uint8_t* cells_in_row(const Grid* grid, Py_ssize_t row) noexcept nogil:
    return <uint8_t*>(grid + 1) + row * grid.side


cdef inline bint is_point(const Shape* shape) noexcept nogil:
    return shape.dimension == 0 and shape.part_count == 1


cdef inline bint is_hole(const Node* node) noexcept nogil:
    return node.shell != NO_PART and node.shell != node.part


cdef inline Box extent_of(const Shape* shape) noexcept nogil:
    """Its bounds, widened to any hole that lies beyond them, from which GEOS measures too."""
    cdef Box box = shape.root.box
    cdef size_t at
    if shape.opaque:
        for at in range(shape.root.child_count):
            box = united(box, children_of(shape, &shape.root)[at].box)
    return box


cdef inline Shape* retained(Shape* shape) noexcept:
    fetch_add(&shape.references, 1)
    return shape


cdef void release_shape(Shape* shape) noexcept:
    if fetch_add(&shape.references, -1) == 1:
        Py_DECREF(<object>shape.geometry)
        free(shape)


cdef inline bint goes_on(Pace* pace) noexcept nogil:
    """Take a step of a long search, with a checkpoint now and then. False if it is to stop."""
    pace.steps += 1
    if unlikely(pace.steps % 1024 == 0):
        if pause_if_due():
            fetch_add(pace.stop, 1)
        pace.stopped = atomic_load(pace.stop) > 0
    return not pace.stopped
