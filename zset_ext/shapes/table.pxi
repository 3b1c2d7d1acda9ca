# The table under a ShapeIndex: a list of boxes, each with the address of its shape.
#
# The table holds one reference to the shape of each entry. A change first finds the shapes that it
# will drop, which may fail; once the list has changed, references are moved, which cannot.


@cython.final
cdef class ShapeCodec(ArrayCodec):
    """`read(values, single, crs)` gives Shapes. `crs` is that of the first that were stored."""

    cdef object read
    cdef object crs

    def __cinit__(self, read, crs):
        self.read, self.crs = read, crs
        self.width, self.given, self.given_count = ENTRY_WIDTH, VALUES, BOX_COLUMNS + 1

    @property
    def dims(self):
        return 2

    @property
    def labels(self):
        return {} if self.crs is None else {"crs": self.crs}

    cdef Batch entries(self, Shapes shapes, Py_ssize_t held):
        cdef Batch batch = new_batch(shapes.count + held * is_large(shapes.count, held), self.width)
        cdef Py_ssize_t row
        cdef Box box
        batch.rows.count, batch.note = shapes.count, shapes
        for row in range(shapes.count):
            checkpoint(row)
            box = extent_of(shapes.items[row])
            if not box_covers(Box(-LARGEST, -LARGEST, LARGEST, LARGEST), box):
                raise ValueError(f"geometries, row {row}: a coordinate is beyond 1e150 in size; "
                                 "scale the coordinates down")
            box = Box(box.west + 0.0, box.south + 0.0, box.east + 0.0, box.north + 0.0)  # No -0.
            memcpy(batch.row(row) + VALUES, &box, sizeof(Box))
            batch.row(row)[SHAPE_COLUMN] = <word>shapes.items[row]
        return batch

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        if type(values) is not Shapes:
            values = self.read(values, False, self.crs)
        cdef Batch batch = self.entries(<Shapes?>values, held)
        batch.workers = workers_to_store(workers, batch.rows.count, held)
        return batch

    cdef Batch stage_one(self, object value):
        return self.entries(<Shapes?>self.read(value, True, self.crs), 0)

    cdef int admit(self, Batch staged) except -1:
        if self.crs is not None and (<Shapes>staged.note).crs not in (None, self.crs):
            raise ValueError(f"another thread has just given this index the CRS {self.crs}; add "
                             "these geometries again")
        return 0

    cdef void accept(self, Batch staged) noexcept:
        if self.crs is None:
            self.crs = (<Shapes>staged.note).crs

    cdef void copy_decisions(self, ArrayCodec source) noexcept:
        self.crs = (<ShapeCodec>source).crs

    cdef object value(self, const word* given):
        return geometry_of(<Shape*>given[BOX_COLUMNS])

    cdef object values(self, cnp.ndarray given):
        cdef cnp.ndarray geometries = new_vector(len(given), cnp.NPY_OBJECT)
        cdef Py_ssize_t at
        for at in range(len(given)):
            soft_checkpoint(at)
            fill_cell(<PyObject**>words_of(geometries) + at,
                      self.value(words_of(given) + at * self.given_count))
        return geometries


cdef void count_references(const List* items, bint adding) noexcept:
    """Take a reference to the shape of each entry, or give one up."""
    cdef const Block* leaf = first_block(items, 0) if items.size else NULL
    cdef size_t done = 0
    cdef int slot
    while leaf != NULL:
        for slot in range(leaf.count):
            done += 1
            soft_checkpoint(done)
            if adding:
                retained(shape_at(leaf, slot))
            else:
                release_shape(shape_at(leaf, slot))
        leaf = leaf.next


@cython.binding(False)
cdef class ShapeTable(ArrayTable):
    cdef ArrayTable boxes  # An empty table of boxes, whose order and grid the entries follow.
    cdef size_t shape_bytes

    def __init__(self, ArrayTable boxes not None, ShapeCodec codec not None, id_type):
        cdef Order order = boxes.order
        if order.width != SHAPE_COLUMN or order.boxed != BOX_COLUMNS:
            raise ValueError("the boxes must be in two dimensions")
        order.width = ENTRY_WIDTH
        self._open(codec, order, id_type)
        self.boxes, self.frame = boxes, boxes.frame

    def __dealloc__(self):
        count_references(&self.items, False)

    cdef void _derive(self, Rows* rows) noexcept nogil:
        self.boxes._derive(rows)

    cdef int _refit(self, Batch entries) except -1:
        return self.boxes._refit(entries)

    # Changes.

    @cython.final
    cdef Shapes _shapes_of(self, const word* numbers, Py_ssize_t count):
        """The distinct shapes that some ids have."""
        cdef Batch entries = self._entries_of(numbers, count)
        cdef Shapes shapes = Shapes(entries.rows.count)
        cdef word* addresses = <word*>shapes.items
        cdef Py_ssize_t at
        for at in range(entries.rows.count):
            checkpoint(at)
            addresses[at] = entries.row(at)[SHAPE_COLUMN]
        if entries.rows.count > 1:
            sort_words(addresses, entries.rows.count)
        for at in range(entries.rows.count):
            checkpoint(at)
            if shapes.count == 0 or addresses[at] != addresses[shapes.count - 1]:
                shapes.append(<Shape*>addresses[at])
        return shapes

    @cython.final
    cdef Shapes _shape_of(self, object key):
        cdef Shapes shapes = Shapes(1)
        cdef const word* given = self._find(key)
        if given != NULL:
            shapes.append(<Shape*>given[BOX_COLUMNS])
        return shapes

    @cython.final
    cdef Shapes _winners(self, Shapes staged, object ids, bint existing_only):
        """The staged shapes that `store` will keep: the last of each id, if it is to be stored."""
        cdef Shapes winners = Shapes(staged.count)
        cdef set seen = set()
        cdef Py_ssize_t row
        for row in range(staged.count - 1, -1, -1):
            checkpoint(row)
            key = ids[row] if type(ids) is list else ids.item(row)
            if key not in seen and not (existing_only and self._find(key) == NULL):
                seen.add(key)
                winners.append(staged.items[row])
        return winners

    @cython.final
    cdef void _move_references(self, uint32_t version, Shapes old, Shapes new) noexcept:
        """If the list changed since `version`, release `old` and retain `new`, unless None."""
        cdef Py_ssize_t at
        if self.version == version:
            return
        for at in range(0 if new is None else new.count):
            soft_checkpoint(at)
            self.shape_bytes += retained(new.items[at]).size
        for at in range(0 if old is None else old.count):
            soft_checkpoint(at)
            self.shape_bytes -= old.items[at].size
            release_shape(old.items[at])

    cdef int _set(self, object key, object staged) except -1:
        cdef Shapes old = self._shape_of(key)
        cdef uint32_t version = self.version
        try:
            return store(self, staged, key, False)
        finally:
            self._move_references(version, old, (<Batch>staged).note)

    cdef bint _delete(self, object key) except -1:
        cdef Shapes old = self._shape_of(key)
        cdef uint32_t version = self.version
        try:
            return ArrayTable._delete(self, key)
        finally:
            self._move_references(version, old, None)

    def _add(self, values, ids, bint existing_only, bint listing, bint distinct=False,
             workers=None):
        cdef Batch batch = self._codec.stage(values, self.items.size, workers)
        cdef Shapes old = None, new = batch.note
        cdef Py_ssize_t count = new.count
        cdef uint32_t version
        ids = ids_to_store(ids, count, existing_only, False)
        write_lock(self)
        version = self.version
        try:
            if ids is not None:
                ids = fitted_ids(self.id_kind, ids, self, False)
                new = self._winners(new, ids, existing_only)
                if self.items.size and count:
                    numbers = self._numbers(ids, False)
                    old = self._shapes_of(words_of(numbers), count)
            stored = None if not listing else self._fresh_ids(count) if ids is None else as_array(
                ids)
            if count:
                store(self, batch, ids, existing_only)
        finally:
            self._move_references(version, old, new)
            unlock(self)
        if distinct and self.items.size < count:
            _core.refuse_repeats(ids)
        return stored

    def _remove(self, ids):
        cdef Shapes old = None
        cdef uint32_t version
        ids = to_ids(ids, "ids", False)
        write_lock(self)
        version = self.version
        try:
            numbers = self._numbers(ids, False)
            old = self._shapes_of(words_of(numbers), len(numbers))
            return discard(self, words_of(numbers), len(numbers))
        finally:
            self._move_references(version, old, None)
            unlock(self)

    cdef int _clear(self) except -1:
        cdef cnp.ndarray given = self._given_at(0, self.items.size)
        cdef Py_ssize_t at
        ArrayTable._clear(self)
        self.shape_bytes = 0
        for at in range(given.shape[0]):
            soft_checkpoint(at)
            release_shape(<Shape*>words_of(given)[at * self.given_count + BOX_COLUMNS])
        return 0

    cdef int _copy_to(self, Table target) except -1:
        ArrayTable._copy_to(self, target)
        count_references(&target.items, True)
        (<ShapeTable>target).shape_bytes = self.shape_bytes
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return ArrayTable._other_bytes(self) + self.shape_bytes

    cdef int _verify(self) except -1:
        cdef cnp.ndarray given = self._given_at(0, self.items.size)
        cdef const word* row = words_of(given)
        cdef const Shape* shape
        cdef size_t size = 0
        ArrayTable._verify(self)
        for _ in range(self.items.size):
            shape = <Shape*>row[BOX_COLUMNS]
            check_shape(shape)
            require(box_covers((<Box*>row)[0], extent_of(shape))
                    and box_covers(extent_of(shape), (<Box*>row)[0]), "an entry has its extent")
            size, row = size + shape.size, row + self.given_count
        return require(size == self.shape_bytes, "the shapes' bytes are counted")

    # Queries. `ask_geos(rows, geometries)` answers for the pairs of a query and an entry that the
    # kernels leave open. Each query also returns one more than the greatest id.

    def _matches(self, asked, predicate, reach, among, workers, max_hits, ask_geos):
        """The ids and offsets of the hits of Shapes, or of the entries that hold some points."""
        cdef Search search = Search(asked, reach, workers, max_hits)
        cdef Batch entries
        search.queries.predicate = PREDICATES.index(predicate)
        among = None if among is None else to_ids(among, "among", False)
        read_lock_for(self, 0 if among is None else BY_ID)
        try:
            if among is not None:
                numbers = self._numbers(among, False)
                entries = self._entries_of(words_of(numbers), len(numbers))
                search.queries.among = &entries.rows
            if search.queries.shapes == NULL:
                search.run(&self.items, match_points, 16 * GROUP)
            else:
                search.run(&self.items, match_shapes, 64)
            ids, offsets = gather_hits(search, ask_geos)
            return self._public_ids(ids), offsets, limit_of_ids(self)
        finally:
            unlock(self)

    def _closest(self, asked, k, reach, bint snapping, workers, max_hits, ask_geos):
        """The (m, k) distances and ids; and if `snapping` points, the closest places."""
        cdef Search search = Search(asked, reach, workers, None)
        cdef Queries* queries = &search.queries
        cdef cnp.ndarray distances, ids, places = None
        queries.k = whole_number(k, "k", 1)
        most = _core.hit_limit(max_hits, 16)
        if queries.count and queries.k > most // queries.count:
            _core.too_many_hits(<object>queries.count * queries.k, most)
        distances = new_matrix(queries.count, queries.k, cnp.NPY_FLOAT64)
        ids = new_matrix(queries.count, queries.k, cnp.NPY_INT64)
        queries.distances, queries.ids = <double*>words_of(distances), <int64_t*>words_of(ids)
        if snapping and queries.shapes == NULL:
            places = new_matrix(queries.count, 2, cnp.NPY_FLOAT64)
            queries.places = <Point*>words_of(places)
        read_lock_for(self, 0)
        try:
            search.run(&self.items, find_nearest, 256)
            merge_doubts(search, ask_geos)
            return distances, self._public_ids(ids), places, limit_of_ids(self)
        finally:
            unlock(self)
