# The table under an Autocomplete. A record is a packed key and then the text that is shown.
#
# Invariants:
#   1. Keys are distinct. Weights are finite and not negative.
#   2. Each list of `readings` is empty and unbuilt, or has its readings of every term.
#   3. With a capacity, each term has an eviction score: the eviction floor at its arrival, plus all
#      its weight since. The term with the lowest score is evicted, and the floor rises to that
#      score. This is the frequent-items rule of Misra and Gries, with one number in place of a
#      subtraction from every term. A score less the floor is what docs and files call a reserve.

cdef struct TermUpdate:
    Record* record
    double weight
    double eviction_score


@cython.final
cdef class TermTable(Table):
    """With `has_parts`, keys must be those of `term_key`."""

    cdef Readings readings[3]  # By ReadingKind.
    cdef Py_ssize_t capacity  # 0 for none.
    cdef double eviction_floor

    def __cinit__(self, Py_ssize_t capacity, bint has_parts):
        self.capacity = capacity
        self.items.order = &eviction_order if capacity else &weight_order
        cdef int kind
        for kind in range(READING_KINDS):
            self.readings[kind] = Readings(empty_list(&weight_order), <ReadingKind>kind, has_parts,
                                           False)

    def __dealloc__(self):
        cdef int kind
        drop_records(&self.items)
        for kind in range(READING_KINDS):
            drop_readings(self.readings + kind)

    # The mapping.

    cdef Record* _find(self, Packed key, Path* path) except? NULL:
        """The record of a packed key, with the path at it, or NULL."""
        cdef Record* record = seek_key(&self.items, key.whole(), path)
        return record if record != NULL and has_value(record, key.whole()) else NULL

    cdef object _get(self, object key):
        cdef Path path
        if self._find(packed_text(key, True), &path) == NULL:
            return absent
        return cell_on(&path, WEIGHT)[0]

    cdef bint _delete(self, object key) except -1:
        cdef Path path
        if self._find(packed_text(key, True), &path) == NULL:
            return False
        self._erase(&path)
        return True

    def popitem(self):
        """Remove and return the first (text, weight)."""
        cdef Path path
        write_lock(self)
        try:
            if self.items.size == 0:
                raise KeyError("there are no terms")
            seek_rank(&self.items, 0, &path)
            item = shown_text(record_on(&path)), cell_on(&path, WEIGHT)[0]
            self._erase(&path)
            return item
        finally:
            unlock(self)

    cdef void _erase(self, const Path* path) noexcept:
        cdef int kind
        for kind in range(READING_KINDS):
            remove_readings(self.readings + kind, record_on(path))
        erase_on(&self.items, path)
        shrink(&self.items)
        self.version += 1

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef Scratch records = scratch(count)
        cdef Py_ssize_t at
        read_column(&self.items, rank, count, ID, records.words, 1)
        return [shown_text(next_record(records.words, at, count)) for at in range(count)]

    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef Scratch weights = scratch(count)
        read_column(&self.items, rank, count, WEIGHT, weights.words, 1)
        return [(text, float_of(weights.words[at]))
                for at, text in enumerate(self._keys_at(rank, count))]

    cdef bint _same_page(self, Table table, Py_ssize_t rank, Py_ssize_t count) except -1:
        cdef TermTable other = <TermTable>table
        cdef Scratch records = scratch(2 * count)
        cdef Py_ssize_t at
        read_column(&self.items, rank, count, ID, records.words, 1)
        read_column(&other.items, rank, count, ID, records.words + count, 1)
        for at in range(count):
            if not same_bytes(id_in(next_record(records.words, at, count)),
                              id_in(next_record(records.words + count, at, count))):
                return False
        return (self._column(WEIGHT, rank, count) == other._column(WEIGHT, rank, count)).all()

    cdef int _clear(self) except -1:
        cdef int kind
        drop_records(&self.items)
        for kind in range(READING_KINDS):
            drop_readings(self.readings + kind)
        self.eviction_floor = 0
        return 0

    cdef size_t _other_bytes(self) except? 0:
        cdef size_t size = 0
        cdef int kind
        for kind in range(READING_KINDS):
            size += list_bytes(&self.readings[kind].items)
        return size

    cdef int _verify(self) except -1:
        cdef Path path
        cdef int kind
        for kind in range(READING_KINDS):
            check_list(&self.readings[kind].items)
        if self.capacity and self.items.size:
            seek_least(&self.items, EVICTION_SCORE, &path)
            require(cell_on(&path, EVICTION_SCORE)[0] >= self.eviction_floor,
                    "no score is below the floor")
            require(self.items.size <= self.capacity, "the terms fit the capacity")
        return 0

    # Changing weights.

    def add(self, dict terms not None, bint replace=False):
        """Add, all or none, from {key: (text, weight, what it adds to the reserve)}."""
        cdef Scratch plan = scratch(3 * len(terms))
        write_lock(self)
        try:
            self._add(terms, replace, <TermUpdate*>plan.words)
        finally:
            unlock(self)

    def add_if_absent(self, key, str text not None, double weight):
        """Add a term unless its key is there, and return the weight that it has."""
        cdef TermUpdate plan
        write_lock(self)
        try:
            held = self._get(key)
            if held is absent:
                self._add({key: (text, weight, weight)}, False, &plan)
            return weight if held is absent else held
        finally:
            unlock(self)

    cdef int _add(self, dict terms, bint replace, TermUpdate* known) except -1:
        cdef Batch new = new_batch(len(terms), self.items.order.width)
        cdef Py_ssize_t at, kind, count = 0
        cdef Record* lowest = NULL
        cdef Path path
        new.rows.count = 0
        try:
            for key, (text, weight, eviction_score) in terms.items():
                checkpoint(count + new.rows.count)
                known[count] = TermUpdate(NULL, weight, eviction_score)
                count += self._plan(packed_text(key, True), text, replace, known + count, new,
                                    &path)
            if new.rows.count == len(terms) == 1 and 0 < self.capacity == self.items.size:
                seek_least(&self.items, EVICTION_SCORE, &path)
                lowest = record_on(&path)
            if self.items.size or not new.rows.count:
                insert_records(&self.items, new)
            else:
                reload_records(&self.items, new, True)
        except BaseException:
            self._free_staged(new)
            raise
        self.version += len(terms) > 0
        for at in range(count):
            soft_checkpoint(at)
            if len(terms) > 1:  # Otherwise `_plan` has left the path at the term.
                seek_record(&self.items, known[at].record, &path)
            set_cell(&self.items, &path, WEIGHT, known[at].weight)
            if self.capacity:
                set_cell(&self.items, &path, EVICTION_SCORE, known[at].eviction_score)
            for kind in range(READING_KINDS):
                weigh_readings(self.readings + kind, known[at].record, known[at].weight)
        for kind in range(READING_KINDS):
            add_new_readings(self.readings + kind, new)
        if lowest != NULL:  # In a tie, a single new term evicts the old one.
            seek_record(&self.items, lowest, &path)
            if cell_on(&path, EVICTION_SCORE)[0] <= float_of(new.row(0)[EVICTION_SCORE]):
                self._evict(&path)
        while 0 < self.capacity < self.items.size:
            soft_checkpoint(self.items.size)
            seek_least(&self.items, EVICTION_SCORE, &path)
            self._evict(&path)
        return 0

    cdef bint _plan(self, Packed key, str text, bint replace, TermUpdate* term, Batch new,
                    Path* path) except -1:
        """Compute a term's new weight and eviction score. A new term gets a row of `new`.

        Returns whether the term exists already, in which case `path` is left at it.
        """
        cdef Bytes view
        term.record = self._find(key, path)
        if term.record == NULL or replace:
            term.eviction_score += self.eviction_floor
        else:
            term.weight += cell_on(path, WEIGHT)[0]
            if self.capacity:
                term.eviction_score += cell_on(path, EVICTION_SCORE)[0]
        if term.weight == INFINITY or term.eviction_score == INFINITY:
            raise ValueError(
                f"the weight of {shown(text)} would overflow float64: use smaller weights")
        if term.record != NULL:
            return True
        _owner = view_bytes(text, &view)
        self._stage(key.whole(), view, term.weight, term.eviction_score, new)
        return False

    cdef inline int _stage(self, Bytes key, Bytes text, double weight, double eviction_score,
                           Batch new) except -1:
        cdef word* entry = new.row(new.rows.count)
        entry_for(new_record(&self.items.keys, key, text), entry)
        add_reference(&self.items, entry[ID], 1)
        entry[WEIGHT] = bits_of(weight)
        if self.capacity:
            entry[EVICTION_SCORE] = bits_of(eviction_score)
        new.rows.count += 1
        return 0

    cdef void _free_staged(self, Batch new) noexcept:
        cdef Py_ssize_t at
        for at in range(new.rows.count):
            soft_checkpoint(at)
            add_reference(&self.items, new.row(at)[ID], -1)
        shrink(&self.items)

    cdef void _evict(self, const Path* path) noexcept:
        self.eviction_floor = cell_on(path, EVICTION_SCORE)[0]
        self._erase(path)

    def scale(self, double factor):
        """Multiply every weight by a factor from 0 to 1."""
        cdef int kind
        write_lock(self)
        rescale(&self.items, WEIGHT, 0, factor)
        for kind in range(READING_KINDS):
            rescale(&self.readings[kind].items, WEIGHT, 0, factor)
        if self.capacity:
            rescale(&self.items, EVICTION_SCORE, self.eviction_floor, factor)
        self.eviction_floor = 0
        self.version += 1
        unlock(self)

    # Completion.

    def heaviest(self, prefix, limit, bint inner_words, spelling, int typos):
        """(text, weight) of the terms that start with a key, or that have a word which does.

        `spelling` is that of the text which the key was made from, or "" if that is the key.
        """
        cdef Completions found = Completions.__new__(Completions)
        if not 0 <= typos <= MOST_TYPOS:
            raise ValueError(f"typos must be from 0 to {MOST_TYPOS}")
        found.most = to_paging(0, limit, False).limit
        found.prefix = packed_text(prefix, False)
        found.spelling = packed_text(spelling, False) if spelling else None
        found.terms = &self.items
        found.lists, found.inner = &self.readings[0], inner_words and len(prefix)
        read_lock_for(self, OWN_NEED << EVERY_WORD if found.inner else
                      OWN_NEED << JOINED_STARTS | (OWN_NEED << SPELLINGS if spelling else 0))
        try:
            found.gather(typos)
            return found.rows
        finally:
            unlock(self)

    cdef bint _is_ready(self, int needs) noexcept:
        """`OWN_NEED << kind` is the list of a ReadingKind."""
        cdef int kind
        for kind in range(READING_KINDS):
            if needs & OWN_NEED << kind and not self.readings[kind].is_built:
                return False
        return True

    cdef int _prepare(self, int needs) except -1:
        cdef int kind
        for kind in range(READING_KINDS):
            if needs & OWN_NEED << kind and not self.readings[kind].is_built:
                build_readings(self.readings + kind, &self.items)
        return 0

    # Copying, saving and loading.

    def snapshot(self):
        """(texts as (blob, ends), weights, reserves), all of one state."""
        cdef Scratch records
        cdef Packed texts
        cdef Py_ssize_t at
        read_lock(self)
        try:
            records, texts = scratch(self.items.size), packed_batch(self.items.size)
            read_column(&self.items, 0, self.items.size, ID, records.words, 1)
            for at in range(self.items.size):
                texts.put_bytes(id_in(next_record(records.words, at, self.items.size)))
                texts.end_item()
            reserves = weights = self._column(WEIGHT, 0, self.items.size)
            if self.capacity:
                reserves = self._column(EVICTION_SCORE, 0, self.items.size) - self.eviction_floor
            return to_blob(texts), weights, reserves
        finally:
            unlock(self)

    def copy(self):
        """The same terms, with no need to normalise them again."""
        cdef TermTable twin = TermTable(self.capacity, self.readings[0].has_parts)
        cdef Batch new = None
        cdef const Block* leaf
        cdef const Record* record
        cdef double eviction_score = 0
        cdef int slot
        read_lock(self)
        try:
            new = new_batch(self.items.size, self.items.order.width)
            new.rows.count, twin.eviction_floor, leaf = 0, self.eviction_floor, first_block(
                &self.items, 0)
            while leaf != NULL:
                for slot in range(leaf.count):
                    checkpoint(new.rows.count)
                    record = next_record(column(leaf, ID), slot, leaf.count)
                    if self.capacity:
                        eviction_score = float_of(column(leaf, EVICTION_SCORE)[slot])
                    twin._stage(value_in(record), id_in(record),
                                float_of(column(leaf, WEIGHT)[slot]), eviction_score, new)
                leaf = leaf.next
            if new.rows.count:
                reload_records(&twin.items, new, True)
            return twin
        except BaseException:
            if new is not None:
                twin._free_staged(new)
            raise
        finally:
            unlock(self)

    def version_now(self):
        read_lock(self)
        version = self.version
        unlock(self)
        return version

    def swap_if_unchanged(self, TermTable other not None, uint32_t version):
        """Swap terms with a private table of the same capacity. False if `version` is stale."""
        cdef int kind
        write_lock(self)
        cdef bint unchanged = self.version == version and self.capacity == other.capacity
        if unchanged:
            self.items, other.items = other.items, self.items
            for kind in range(READING_KINDS):
                drop_readings(self.readings + kind)
                self.readings[kind].has_parts = other.readings[kind].has_parts
            self.eviction_floor, self.version = other.eviction_floor, version + 1
        unlock(self)
        return unchanged

    def load(self, cnp.ndarray blob not None, ends, weights, reserves, bint by_spelling, key_of):
        """Fill a new table, which no other thread has yet, from a snapshot that fits it.

        `key_of` gives each key, but for those of ASCII texts that are told apart `by_spelling`.
        If the keys do not ascend or a number is invalid, it stays empty and returns False.
        """
        cdef cnp.ndarray offsets = checked_ends(blob, ends)
        cdef Py_ssize_t at, start = 0, count = len(offsets)
        cdef Batch new = new_batch(count, self.items.order.width)
        cdef Packed key = new_packed()
        cdef double weight, reserve
        cdef Bytes text
        if not (weights.dtype == reserves.dtype == np.float64
                and weights.shape == reserves.shape == (count,)):
            return False
        weights = contiguous(weights, cnp.NPY_FLOAT64)
        reserves = contiguous(reserves, cnp.NPY_FLOAT64)
        new.rows.count = 0
        try:
            for at in range(count):
                checkpoint(at)
                text = Bytes(<char*>words_of(blob) + start, words_of(offsets)[at] - start)
                start, key.size, words = start + text.size, 0, ""
                written = text_of(text.data, text.size, True)
                if by_spelling and is_ascii(text.data, text.size):
                    words = term_key(written, None)
                put_text(key, words or key_of(written, at), True)
                weight, reserve = float_of(words_of(weights)[at]), float_of(words_of(reserves)[at])
                if not (0 <= weight < INFINITY and 0 <= reserve < INFINITY) or at and compare_bytes(
                        value_in(<Record*>new.row(at - 1)[ID]), key.whole()) >= 0:
                    self._free_staged(new)
                    return False
                self._stage(key.whole(), text, weight + 0.0, reserve + 0.0, new)
            if count:
                reload_records(&self.items, new, True)
        except BaseException:
            self._free_staged(new)
            raise
        return True

    cdef object _column(self, int number, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray cells = new_vector(count, cnp.NPY_FLOAT64)
        read_column(&self.items, rank, count, number, words_of(cells), 1)
        return cells
