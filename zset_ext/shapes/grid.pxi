# A polygon's grid: a byte a cell, which is the Location of all points in the cell, or UNSURE.

cdef enum:
    CELLS_PER_VERTEX = 6
    UNFILLED = 255  # While the grid is made: no segment is in the cell.


cdef void mark_cells(Grid* grid, Box box) noexcept nogil:
    """The box is measured in cells."""
    cdef Py_ssize_t row, at
    for row in range(<Py_ssize_t>box.south, <Py_ssize_t>box.north + 1):
        for at in range(<Py_ssize_t>box.west, <Py_ssize_t>box.east + 1):
            cells_in_row(grid, row)[at] = UNSURE


cdef inline void mark_segment(Grid* grid, Point a, Point b) noexcept nogil:
    """Mark the cells that a segment may pass through. Its ends are measured in cells."""
    cdef double dx = b.x - a.x, dy = b.y - a.y, margin = 1e-6
    cdef uint8_t* row_of_a = cells_in_row(grid, <Py_ssize_t>a.y)
    cdef uint8_t* row_of_b = cells_in_row(grid, <Py_ssize_t>b.y)
    if max(fabs(dx), fabs(dy)) < 1:
        row_of_a[<Py_ssize_t>a.x] = row_of_a[<Py_ssize_t>b.x] = UNSURE
        row_of_b[<Py_ssize_t>a.x] = row_of_b[<Py_ssize_t>b.x] = UNSURE
        return
    cdef Py_ssize_t piece, pieces = <Py_ssize_t>min(fabs(dx), fabs(dy)) + 1
    cdef Box box
    dx, dy = dx / pieces, dy / pieces
    for piece in range(pieces):
        box = box_of(Point(a.x + piece * dx, a.y + piece * dy),
                     Point(a.x + (piece + 1) * dx, a.y + (piece + 1) * dy))
        mark_cells(grid, Box(box.west - margin, box.south - margin, box.east + margin,
                             box.north + margin))


cdef void fill_row(Shape* shape, Py_ssize_t row) noexcept nogil:
    """Locate each run of cells with no segment: by a neighbour in the row before, or by a ray."""
    cdef Py_ssize_t start, at = 0, side = shape.grid.side
    cdef uint8_t* cells = cells_in_row(shape.grid, row)
    cdef const uint8_t* before = cells - side if row else cells
    cdef uint8_t location
    cdef Point centre
    while at < side:
        start, location = at, UNSURE
        while at < side and cells[at] == UNFILLED:
            location |= before[at]
            at += 1
        if at > start and (location == UNSURE or row == 0):
            centre = Point(shape.root.box.west + (start + 0.5) / shape.grid.scale.x,
                           shape.root.box.south + (row + 0.5) / shape.grid.scale.y)
            location = UNSURE
            if box_holds(shape.root.box, centre) and cell_of(shape, centre) == cells + start:
                location = cast_ray(shape, centre)
        if at > start:
            memset(cells + start, location, at - start)
        at += 1


cdef void make_grid(Shape* shape, Py_ssize_t leaf_count, Grid* grid) noexcept nogil:
    """Fill `grid`, which has room for CELLS_PER_VERTEX cells for each vertex.

    Long segments get a coarser grid, or none, so that this stays O(n).
    """
    cdef double width = shape.root.box.east - shape.root.box.west
    cdef double height = shape.root.box.north - shape.root.box.south
    cdef double budget = CELLS_PER_VERTEX * <double>shape.vertex_count
    cdef const Point* vertices = vertices_of(shape)
    cdef const Node* leaves = nodes_of(shape)
    cdef Py_ssize_t number, at
    cdef Point total = Point(0, 0)
    for number in range(leaf_count):
        soft_checkpoint(number)
        for at in range(leaves[number].first, leaves[number].last):
            total.x += fabs(vertices[at + 1].x - vertices[at].x)
            total.y += fabs(vertices[at + 1].y - vertices[at].y)
    if min(width, height) < 1e-290:
        return
    grid.side = <Py_ssize_t>min(sqrt(budget), 2 * budget / (total.x / width + total.y / height))
    if grid.side < 8:
        return
    grid.scale, shape.grid = Point((grid.side - 0.01) / width, (grid.side - 0.01) / height), grid
    memset(cells_in_row(grid, 0), UNFILLED, grid.side * grid.side)
    for number in range(leaf_count):
        soft_checkpoint(number)
        for at in range(leaves[number].first, leaves[number].last):
            mark_segment(grid, on_grid(shape, vertices[at]), on_grid(shape, vertices[at + 1]))
    for number in range(grid.side):
        soft_checkpoint(64 * number + 63)
        fill_row(shape, number)
