# Making shapes. A geometry of one part comes as its coordinates. Any other comes as well-known
# binary (WKB), in 2-D and native byte order, which takes GEOS four times as long to write.

cdef enum:  # The types of WKB. Those between the last two are collections of one type.
    WKB_POINT = 1
    WKB_LINE = 2
    WKB_POLYGON = 3
    WKB_COLLECTION = 7

cdef enum:
    SHAPELY_POLYGON = 3  # Its type ids from -1 are None, point, line, ring and polygon.
    IS_WKB = -1
    FEW_PARTS = 8  # More are sorted in Z-order, so that nodes of several have small boxes.

cdef struct Reader:  # It reads twice: first to count, and then to fill `shape`.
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


cdef int sort_parts(Shape* shape, Py_ssize_t leaf_count, Box bounds) except -1:
    cdef Scratch memory = scratch(leaf_count * (1 + sizeof(Node) // 8))
    cdef word* keys = memory.words
    cdef Node* leaves = <Node*>memcpy(keys + leaf_count, nodes_of(shape), leaf_count * sizeof(Node))
    cdef Py_ssize_t at
    for at in range(leaf_count):
        checkpoint(at)
        keys[at] = z_order(vertices_of(shape)[leaves[at].part], bounds) & ~low_mask(32) | at
    sort_words(keys, leaf_count)
    for at in range(leaf_count):
        checkpoint(at)
        nodes_of(shape)[at] = leaves[<uint32_t>keys[at]]
    return 0


cdef Node parent_of(const Node* nodes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Node parent = nodes[first]
    cdef Py_ssize_t at
    parent.children, parent.child_count, parent.last = first, count, nodes[first + count - 1].last
    for at in range(first + 1, first + count):
        parent.box = united(parent.box, nodes[at].box)
        if nodes[at].part != parent.part:
            parent.part = parent.shell = NO_PART
    return parent


cdef Py_ssize_t nodes_below_root(Py_ssize_t leaf_count) noexcept nogil:
    cdef Py_ssize_t total = leaf_count if leaf_count > 1 else 0
    while leaf_count > FAN_OUT:
        leaf_count = (leaf_count + FAN_OUT - 1) // FAN_OUT
        total += leaf_count
    return total


cdef void make_tree(Shape* shape, Py_ssize_t leaf_count) noexcept nogil:
    cdef Node* nodes = nodes_of(shape)
    cdef Py_ssize_t start = 0, stop = leaf_count, made = leaf_count
    while stop - start > FAN_OUT:
        while start < stop:
            soft_checkpoint(made)
            nodes[made] = parent_of(nodes, start, min(FAN_OUT, stop - start))
            start, made = min(start + FAN_OUT, stop), made + 1
        stop = made
    shape.root = parent_of(nodes, start, stop - start)


cdef tuple classified(cnp.ndarray geometries, object shapely):
    """Each geometry's dimension, or IS_WKB if it may have several parts; and a list of those."""
    cdef cnp.ndarray kinds = contiguous(shapely.get_type_id(geometries), cnp.NPY_INT64)
    cdef cnp.ndarray holes = contiguous(shapely.get_num_interior_rings(geometries), cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(kinds)
    cdef list several = []
    cdef Py_ssize_t at
    for at in range(len(geometries)):
        if cells[at] > SHAPELY_POLYGON or words_of(holes)[at]:
            several.append(geometries[at])
            cells[at] = IS_WKB
        else:
            cells[at] = (cells[at] + 1) // 2
    return kinds, several


@cython.final
@cython.no_gc
cdef class Shapes:
    """A batch of up to `capacity` shapes, which it keeps alive. `crs` is their CRS, if known."""

    cdef Scratch memory
    cdef Shape** items
    cdef Py_ssize_t count, capacity
    cdef readonly object crs

    def __cinit__(self, Py_ssize_t capacity, crs=None):
        self.memory = scratch(capacity)
        self.items, self.capacity, self.crs = <Shape**>self.memory.words, capacity, crs

    def __dealloc__(self):
        cdef Py_ssize_t at
        for at in range(self.count):
            soft_checkpoint(at)
            release_shape(self.items[at])

    def __len__(self):
        return self.count

    cdef inline void append(self, Shape* shape) noexcept:
        self.items[self.count] = retained(shape)
        self.count += 1

    def extend(self, cnp.ndarray geometries not None, counts, shapely, str name,
               Py_ssize_t least_for_grid, bint skip_nan):
        """Add geometries of `counts` vertices. With `skip_nan`, one that has a NaN is as None."""
        counts = contiguous(counts, cnp.NPY_INT64)
        if not len(counts) == len(geometries) <= self.capacity - self.count:
            raise ValueError("the geometries do not fit the batch")
        dimensions, several = classified(geometries, shapely)
        binaries = iter(shapely.to_wkb(as_array(several), output_dimension=2) if several else ())
        coordinates = contiguous(shapely.get_coordinates(geometries), cnp.NPY_FLOAT64)
        cdef const char* unread = <char*>words_of(coordinates)
        cdef const char* end = unread + 8 * cnp.PyArray_SIZE(coordinates)
        cdef Py_ssize_t at
        cdef int dimension
        cdef Bytes view
        for at in range(len(geometries)):
            checkpoint(at)
            dimension = <int64_t>words_of(dimensions)[at]
            view = Bytes(unread, min(<Py_ssize_t>(16 * words_of(counts)[at]), end - unread))
            unread += view.size
            if dimension == IS_WKB:
                binary = next(binaries)
                view = bytes_in(<bytes?>binary)
            if not self.add(geometries[at], view, dimension, name, least_for_grid):
                if not skip_nan:
                    raise ValueError(f"{name}, row {self.count - 1}: a coordinate is not finite")
                self.count -= 1
                release_shape(self.items[self.count])
                self.add(None, Bytes(unread, 0), 0, name, least_for_grid)

    cdef bint add(self, object geometry, Bytes view, int dimension, str name,
                  Py_ssize_t least_for_grid) except -1:
        """False if it has a NaN, which leaves the last shape unfit for use."""
        cdef Reader reader = Reader(view.data, view.data + view.size, dimension, NULL, NULL, 0, 0,
                                    False, False, no_box(), no_box())
        cdef Reader totals = reader
        if not read_parts(&totals):
            raise TypeError(f"{name}, row {self.count}: a curved geometry is not supported")
        if totals.vertex_count > INT32_MAX:
            raise ValueError(f"{name}, row {self.count}: a shape has at most 2**31 - 1 vertices")
        cdef bint gridded = totals.has_area and totals.vertex_count >= least_for_grid
        cdef size_t size = (sizeof(Shape) + sizeof(Point) * totals.vertex_count
                            + sizeof(Node) * nodes_below_root(totals.leaf_count))
        cdef size_t cell_bytes = gridded * (sizeof(Grid) + CELLS_A_VERTEX * totals.vertex_count)
        cdef Shape* shape = <Shape*>allocate(size + cell_bytes)
        if shape == NULL:
            raise MemoryError
        memset(shape, 0, sizeof(Shape))
        Py_INCREF(geometry)
        shape.geometry, shape.size = <PyObject*>geometry, size + cell_bytes
        shape.vertex_count, reader.shape = totals.vertex_count, shape
        reader.leaves = nodes_of(shape) if totals.leaf_count > 1 else &shape.root
        self.append(shape)
        read_parts(&reader)
        if reader.has_nan:
            return False
        if totals.leaf_count > 1:
            make_tree(shape, totals.leaf_count)
        if not box_covers(Box(-LARGEST, -LARGEST, LARGEST, LARGEST), shape.root.box):
            if max(-shape.root.box.west, -shape.root.box.south, shape.root.box.east,
                   shape.root.box.north) == INFINITY:
                raise ValueError(f"{name}, row {self.count - 1}: a coordinate is not finite")
            shape.opaque = True
        elif shape.part_count > FEW_PARTS:
            sort_parts(shape, totals.leaf_count, shape.root.box)
            make_tree(shape, totals.leaf_count)
        shape.root.box = reader.bounds
        if gridded and not shape.opaque:
            make_grid(shape, totals.leaf_count, <Grid*>(<char*>shape + size))
        return True


cdef inline object geometry_of(const Shape* shape):
    return <object>shape.geometry


cdef int check_node(const Shape* shape, const Node* node) except -1:
    cdef const Point* vertices = vertices_of(shape)
    cdef const Node* below = children_of(shape, node)
    cdef Py_ssize_t at
    if node.child_count == 0:
        for at in range(node.first, node.last + 1):
            require(box_holds(node.box, vertices[at]), "a leaf's box covers its vertices")
            require(shape.grid == NULL or cell_of(shape, vertices[at])[0] == UNSURE,
                    "a cell with a vertex is unsure")
    for at in range(node.child_count):
        require(box_covers(node.box, below[at].box), "a node's box covers its children's")
        require(node.part == NO_PART or (below[at].part == node.part and below[at].first == (
            below[at - 1].last if at else node.first)), "a part's leaves are consecutive")
        check_node(shape, below + at)
    return 0


cdef int check_shape(const Shape* shape) except -1:
    require(shape.references > 0, "a shape is alive")
    return check_node(shape, &shape.root) if shape.vertex_count and not shape.opaque else 0
