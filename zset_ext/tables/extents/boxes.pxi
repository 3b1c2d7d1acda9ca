# BoxIndex: a box is the point whose coordinates are those of its two corners.
#
# Its head is the Morton code of its low corner and its size. Small boxes are thus in the order of
# their places alone, and a box leaves that order, for blocks of its like, only at the level where
# a cell is about as large as it is. Boxes larger than the grid come last.

cdef enum:
    BOX_TILE = 64


@cython.binding(False)
cdef class BoxTable(PointTable):
    def __init__(self, BoxCodec codec not None, id_type):
        PointTable.__init__(self, codec, id_type)

    cdef void _derive(self, Rows* rows, bint refit) noexcept nogil:
        cdef Py_ssize_t start = 0
        if refit and rows.count:
            fit_box_frame(&self.space, rows)
        while start < rows.count:
            place_boxes(&self.space, rows.data + start * rows.width,
                        min(rows.count - start, BOX_TILE), rows.width)
            start += BOX_TILE
            soft_checkpoint(start - 1)

    def _overlapping(self, tuple corners not None, workers, max_hits):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, LIST_HITS, workers,
                            max_hits)

    def _count_overlapping(self, tuple corners not None, workers):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, COUNT_HITS, workers,
                            None)

    def _inside(self, tuple corners not None, workers, max_hits):
        return self._relate(self._codec_of_boxes().boxes(corners), LIES_INSIDE, LIST_HITS, workers,
                            max_hits)

    def _containing(self, points, workers, max_hits):
        return self._relate(self._codec_of_boxes().queries(points), OVERLAPS, LIST_HITS, workers,
                            max_hits)

    @cython.final
    cdef BoxCodec _codec_of_boxes(self):
        self._require_open()
        return <BoxCodec?>self._codec

    @cython.final
    cdef object _relate(self, Batch queries, Relation relation, Question question, object workers,
                        object max_hits):
        cdef Search search = new_search(queries, queries.note, workers, max_hits, 8)
        search.run.job.relation = relation
        return self._ask(search, question)


cdef void fit_box_frame(Space* space, const Rows* rows) noexcept nogil:
    """Fit the grid to the low corners, each axis alone, and measure sizes in the same cells."""
    cdef Space corners = space[0]
    cdef int axis, dims = space.dims
    corners.metric = NO_METRIC
    fit_frame(&corners, rows)
    for axis in range(dims):
        space.frame.origin[axis], space.frame.origin[dims + axis] = corners.frame.origin[axis], 0
        space.frame.scale[axis] = min(corners.frame.scale[axis], corners.frame.scale[dims + axis])
        space.frame.scale[dims + axis] = space.frame.scale[axis]


cdef inline void place_boxes(const Space* space, word* rows, int count, int width) noexcept nogil:
    """Give heads to at most BOX_TILE boxes."""
    cdef word tile[BOX_TILE * (VALUES + MAX_AXES) + MAX_AXES]
    cdef int row, axis, dims = space.dims, step = VALUES + 2 * dims
    cdef const word* low
    for row in range(count):
        low = rows + row * width + VALUES
        for axis in range(dims):
            tile[row * step + VALUES + axis] = low[axis]
            tile[row * step + VALUES + dims + axis] = bits_of(
                float_of(low[dims + axis]) - float_of(low[axis]))
    kernels.place(space, tile, count, step)
    for row in range(count):
        rows[row * width + HEAD] = tile[row * step + HEAD]
