# Making shapes from Shapely's geometries, and checking their invariants.

cdef enum:
    SHAPELY_POLYGON = 3  # Shapely's type ids, from -1, are None, point, line, ring and polygon.
    FEW_PARTS = 8  # More are sorted in Z-order, so that nodes of several have small boxes.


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


cdef int refuse_not_finite(str name, Py_ssize_t row) except -1:
    raise ValueError(f"{name}, row {row}: a coordinate is not finite; drop or repair the geometry")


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
        """Add geometries of `counts` vertices. With `skip_nan`, one with a NaN counts as None."""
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
                    refuse_not_finite(name, self.count - 1)
                self.count -= 1
                release_shape(self.items[self.count])
                self.add(None, Bytes(unread, 0), 0, name, least_for_grid)

    cdef bint add(self, object geometry, Bytes view, int dimension, str name,
                  Py_ssize_t least_for_grid) except -1:
        """Append one shape. False if it has a NaN, in which case it must not be used."""
        cdef Reader reader = Reader(view.data, view.data + view.size, dimension, NULL, NULL, 0, 0,
                                    False, False, no_box(), no_box())
        cdef Reader totals = reader
        if not read_parts(&totals):
            raise TypeError(f"{name}, row {self.count}: a curved geometry is not supported; "
                            "approximate it with straight segments")
        if totals.vertex_count > INT32_MAX:
            raise ValueError(f"{name}, row {self.count}: a shape has at most 2**31 - 1 vertices")
        cdef bint gridded = totals.has_area and totals.vertex_count >= least_for_grid
        cdef size_t size = (sizeof(Shape) + sizeof(Point) * totals.vertex_count
                            + sizeof(Node) * nodes_below_root(totals.leaf_count))
        cdef size_t cell_bytes = gridded * (sizeof(Grid) + CELLS_PER_VERTEX * totals.vertex_count)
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
                refuse_not_finite(name, self.count - 1)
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
