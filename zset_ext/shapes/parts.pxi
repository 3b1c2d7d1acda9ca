# Reading a geometry's parts into a shape's vertices and leaves.
#
# A geometry of one part comes as its coordinates. Any other comes as well-known binary (WKB), in
# 2-D and native byte order, which takes GEOS four times as long to write.

cdef enum:  # The types of WKB. Those between the last two are collections of one type.
    WKB_POINT = 1
    WKB_LINE = 2
    WKB_POLYGON = 3
    WKB_COLLECTION = 7

cdef enum:
    IS_WKB = -1

cdef struct Reader:  # A geometry is read twice: first to count, and then to fill `shape`.
    const char* at
    const char* end
    int dimension  # Of the one part whose coordinates these are, or IS_WKB.
    Shape* shape
    Node* leaves
    Py_ssize_t vertex_count
    Py_ssize_t leaf_count
    bint has_area
    bint has_nan
    Box bounds  # Of all but the holes.
    Box shell_box  # Of the latest part that is not a hole.


cdef inline uint32_t read_count(Reader* reader) noexcept nogil:
    cdef uint32_t count
    memcpy(&count, reader.at, 4)
    reader.at += 4
    return count


cdef Box add_leaves(Reader* reader, Py_ssize_t count, int32_t shell) noexcept nogil:
    """Cut the latest part, of `count` vertices, into leaves. Returns its box."""
    cdef const Point* vertices = vertices_of(reader.shape)
    cdef Node* leaf = reader.leaves + reader.leaf_count
    cdef Py_ssize_t at, part = reader.vertex_count, first = part, last
    cdef Box box, whole = box_of(vertices[part], vertices[part])
    cdef bint has_nan = False
    while first < part + count - 1:
        soft_checkpoint(leaf - reader.leaves)
        last = min(first + RUN, part + count - 1)
        box = box_of(vertices[first], vertices[first])
        for at in range(first, last + 1):
            box = united(box, box_of(vertices[at], vertices[at]))
            has_nan |= (vertices[at].x != vertices[at].x) | (vertices[at].y != vertices[at].y)
        leaf[0] = Node(box, first, last, part, shell, 0, 0)
        whole, first = united(whole, box), last
        leaf += 1
    reader.has_nan |= has_nan
    return whole


cdef void read_part(Reader* reader, Py_ssize_t count, int dimension, int32_t shell) noexcept nogil:
    cdef Shape* shape = reader.shape
    cdef Py_ssize_t held = max(count, 2)
    cdef Point* vertices
    cdef Box box
    if count == 0:
        return
    if shape != NULL:
        vertices = <Point*>memcpy(vertices_of(shape) + reader.vertex_count, reader.at, 16 * count)
        vertices[held - 1] = vertices[count - 1]
        box = add_leaves(reader, held, shell)
        if shell == NO_PART or shell == reader.vertex_count:
            reader.shell_box = box
            reader.bounds = united(reader.bounds, box)
        shape.part_count += 1
        shape.dimension = max(shape.dimension, dimension)
        shape.opaque |= not box_covers(reader.shell_box, box)
        shape.opaque |= dimension > 0 and half_perimeter(box) == 0
        if dimension == 2 and count <= 5:  # GEOS takes a ring that folds back for a rectangle.
            shape.opaque |= count < 4 or coincide(vertices[0], vertices[2]) or (
                coincide(vertices[1], vertices[3]))
    reader.has_area |= dimension == 2
    reader.at += 16 * count
    reader.vertex_count += held
    reader.leaf_count += (held + RUN - 2) // RUN


cdef bint read_parts(Reader* reader) noexcept nogil:
    """False if it meets a type that is not made of straight segments."""
    cdef uint32_t kind
    cdef int32_t shell
    cdef Point point
    if reader.dimension != IS_WKB:
        read_part(reader, (reader.end - reader.at) // 16, reader.dimension,
                  0 if reader.dimension == 2 else NO_PART)
    while reader.at < reader.end:
        reader.at += 1
        kind = read_count(reader)
        if kind == WKB_POINT:
            memcpy(&point, reader.at, 16)
            if point.x == point.x or point.y == point.y:
                read_part(reader, 1, 0, NO_PART)
            else:  # It is empty.
                reader.at += 16
        elif kind == WKB_LINE:
            read_part(reader, read_count(reader), 1, NO_PART)
        elif kind == WKB_POLYGON:
            shell = reader.vertex_count
            for _ in range(read_count(reader)):
                read_part(reader, read_count(reader), 2, shell)
        elif kind <= WKB_COLLECTION:
            read_count(reader)  # Its members follow, each with its own header.
            if reader.shape != NULL:
                reader.shape.is_collection |= kind == WKB_COLLECTION
        else:
            return False
    return True
