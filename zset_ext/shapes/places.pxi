# The steps of `in_shape`: a box round each shape, and which of the points in that box it holds.

cdef enum:
    MOST_LONGITUDE = 720  # Of a shape or a place on the globe.

cdef struct Candidates:
    Shape** shapes
    const int64_t* offsets  # Shape i has the places from offsets[i] up to offsets[i + 1].
    Py_ssize_t shape_count
    const Point* places
    bint globe
    uint8_t* verdicts


def boxes_round(Shapes shapes not None, bint globe):
    """The low and high corners of each shape's box. None or an empty shape gets an empty box."""
    cdef cnp.ndarray lows = new_matrix(shapes.count, 2, cnp.NPY_FLOAT64)
    cdef cnp.ndarray highs = new_matrix(shapes.count, 2, cnp.NPY_FLOAT64)
    cdef Py_ssize_t at
    cdef Box box
    for at in range(shapes.count):
        checkpoint(at)
        box = shapes.items[at].root.box if shapes.items[at].vertex_count else Box(0, 1, 0, 0)
        if globe and max(-box.west, box.east) > MOST_LONGITUDE:
            raise ValueError(
                f"shapes, row {at}: the longitude {box.east if box.east > -box.west else box.west} "
                "is outside -720 to 720; is the shape projected?")
        if globe:
            box.south, box.north = min(max(box.south, -90), 90), min(max(box.north, -90), 90)
        (<Point*>words_of(lows))[at] = Point(box.west, box.south)
        (<Point*>words_of(highs))[at] = Point(box.east, box.north)
    return lows, highs


cdef inline Verdict holds_point(const Shape* shape, Point p) noexcept nogil:
    cdef Location location = locate(shape, p)
    return ASK_GEOS if location == UNSURE else <Verdict>(location != OUTSIDE)


cdef inline Verdict holds_at_any_turn(const Shape* shape, Point p) noexcept nogil:
    """As `holds_point`, trying each longitude that differs from p's by a multiple of 360."""
    cdef int turn = <int>((shape.root.box.west - p.x) * (1.0 / 360) + 8 - 1e-9) - 8
    cdef Verdict verdict = NO
    while verdict == NO and p.x + 360 * turn <= shape.root.box.east:
        verdict = holds_point(shape, Point(p.x + 360 * turn, p.y))
        turn += 1
    return verdict


cdef bint judge_candidates(void* context, int _worker, Py_ssize_t start,
                           Py_ssize_t stop) noexcept nogil:
    cdef Candidates batch = (<Candidates*>context)[0]
    cdef Py_ssize_t at, middle, owner = 0, beyond = batch.shape_count
    while beyond - owner > 1:
        middle = (owner + beyond) // 2
        if batch.offsets[middle] <= start:
            owner = middle
        else:
            beyond = middle
    for at in range(start, stop):
        while batch.offsets[owner + 1] <= at:
            owner += 1
        if batch.globe:
            batch.verdicts[at] = holds_at_any_turn(batch.shapes[owner], batch.places[at])
        else:
            batch.verdicts[at] = holds_point(batch.shapes[owner], batch.places[at])
    return True


def keep_inside(Shapes shapes not None, ids, offsets, places, bint globe, int workers,
                Py_ssize_t max_hits, ask_geos):
    """The ids and offsets of the candidates that are in their shapes.

    `ask_geos(rows, positions)` tests the candidates at some positions against the shapes of some
    rows.
    """
    cdef cnp.ndarray edges = contiguous(offsets, cnp.NPY_INT64)
    cdef cnp.ndarray points = contiguous(places, cnp.NPY_FLOAT64)
    cdef Py_ssize_t row, at, total = 0, count = len(ids)
    cdef cnp.ndarray verdicts = new_vector(count, cnp.NPY_UINT8)
    cdef Candidates batch = Candidates(shapes.items, <int64_t*>words_of(edges), shapes.count,
                                       <Point*>words_of(points), globe,
                                       <uint8_t*>words_of(verdicts))
    if len(edges) != shapes.count + 1 or not 2 * batch.offsets[shapes.count] == 2 * count == (
            cnp.PyArray_SIZE(points)):
        raise ValueError("each shape needs an offset, and each candidate a place")
    share_out(judge_candidates, &batch, count, 1024, workers, count <= 4 * BRIEF)
    if memchr(batch.verdicts, ASK_GEOS, count) != NULL:
        positions = np.flatnonzero(verdicts == ASK_GEOS)
        verdicts[positions] = ask_geos(edges.searchsorted(positions, "right") - 1, positions)
    cdef cnp.ndarray kept_edges = new_vector(shapes.count + 1, cnp.NPY_INT64)
    words_of(kept_edges)[0] = 0
    for row in range(shapes.count):
        checkpoint(row)
        for at in range(batch.offsets[row], batch.offsets[row + 1]):
            total += batch.verdicts[at]
        words_of(kept_edges)[row + 1] = total
        if total > max_hits:
            _core.too_many_hits(total, max_hits, "at least " if row + 1 < shapes.count else "")
    return kept_ids(ids, batch.verdicts, total), kept_edges


cdef cnp.ndarray kept_ids(cnp.ndarray ids, const uint8_t* keeps, Py_ssize_t total):
    """`ids[keeps]` for ids of any kind, with checkpoints."""
    cdef int kind = cnp.PyArray_TYPE(ids)
    cdef cnp.ndarray source = contiguous(ids, kind), kept = new_vector(total, kind)
    cdef const word* given = words_of(source)
    cdef word* target = words_of(kept)
    cdef Py_ssize_t at = 0, done = 0
    while done < total:
        soft_checkpoint(at)
        target[done] = given[at]
        if kind == cnp.NPY_OBJECT and keeps[at]:
            Py_INCREF(<object><PyObject*>given[at])
        done, at = done + keeps[at], at + 1
    return kept
