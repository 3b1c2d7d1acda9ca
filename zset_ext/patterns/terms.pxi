# Where an Autocomplete's terms live: a record is a packed key and then the text that is shown.
#
#   1. Keys are distinct. Weights are finite and not negative.
#   2. `words` is empty, or has the words of every term. It is built when first needed.
#   3. With a capacity, each term has a standing: `wear` at its arrival, plus all its weight since.
#      The lowest standing goes first, and `wear` rises to it: the frequent-items rule of Misra and
#      Gries, with one number in place of a subtraction from every term. None is below `wear`.


def to_weight(value, str name, Py_ssize_t row=-1):
    """A number as a float that is finite and not negative."""
    cdef double weight = to_float(value, name, row, EXACT)
    if not 0 <= weight < INFINITY:
        refuse_float(name, row, weight, "is negative or infinite")
    return weight + 0.0


def to_count(value, str name, Py_ssize_t least):
    """An option that counts something, as an int."""
    return whole_number(value, name, least)


cdef struct Weighing:
    Record* record
    double weight
    double standing


@cython.final
cdef class TermTable(Table):
    cdef List words
    cdef Py_ssize_t capacity  # 0 for none.
    cdef double wear

    def __cinit__(self, Py_ssize_t capacity):
        self.capacity = capacity
        self.items.order = &standing_order if capacity else &weight_order
        self.words = empty_list(&weight_order)

    def __dealloc__(self):
        drop_records(&self.items)
        drop_records(&self.words)

    cdef Record* _find(self, Packed key, Path* path) except? NULL:
        """The record of a packed key, with the path at it, or NULL."""
        cdef Py_ssize_t rank = rank_of_bytes(&self.items, key.whole(), NO_BYTES)
        if rank == self.items.size:
            return NULL
        seek_rank(&self.items, rank, path)
        return record_on(path) if has_value(record_on(path), key.whole()) else NULL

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
        remove_words(&self.words, record_on(path))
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

    cdef int _clear(self) except -1:
        drop_records(&self.items)
        drop_records(&self.words)
        self.wear = 0
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return list_bytes(&self.words)

    cdef int _verify(self) except -1:
        cdef Path path
        check_list(&self.words)
        if self.capacity and self.items.size:
            seek_least(&self.items, STANDING, &path)
            require(cell_on(&path, STANDING)[0] >= self.wear, "no standing is below the wear")
            require(self.items.size <= self.capacity, "the terms fit the capacity")
        return 0

    def add(self, dict terms not None, bint replace=False):
        """Add, all or none, from {key: (text, weight, what it adds to the standing)}."""
        cdef Scratch plan = scratch(3 * len(terms))
        write_lock(self)
        try:
            self._add(terms, replace, <Weighing*>plan.words)
        finally:
            unlock(self)

    def add_if_absent(self, key, str text not None, double weight):
        """Add a term unless its key is there, and return the weight that it has."""
        cdef Weighing plan
        write_lock(self)
        try:
            held = self._get(key)
            if held is absent:
                self._add({key: (text, weight, weight)}, False, &plan)
            return weight if held is absent else held
        finally:
            unlock(self)

    cdef int _add(self, dict terms, bint replace, Weighing* known) except -1:
        cdef Batch new = new_batch(len(terms), self.items.order.width)
        cdef Py_ssize_t at, count = 0
        cdef Record* rival = NULL
        cdef Path path
        new.rows.count = 0
        if len(terms) == 1 and 0 < self.capacity == self.items.size:
            seek_least(&self.items, STANDING, &path)
            rival = record_on(&path)
        try:
            for key, (text, weight, standing) in terms.items():
                check_signals()
                known[count] = Weighing(NULL, weight, standing)
                count += self._plan(packed_text(key, True), text, replace, known + count, new)
            if self.items.size or not new.rows.count:
                insert_records(&self.items, new)
            else:
                reload_records(&self.items, new, True)
        except BaseException:
            self._abandon(new)
            raise
        self.version += len(terms) > 0
        for at in range(count):
            seek_record(&self.items, known[at].record, &path)
            set_cell(&self.items, &path, WEIGHT, known[at].weight)
            if self.capacity:
                set_cell(&self.items, &path, STANDING, known[at].standing)
            weigh_words(&self.words, known[at].record, known[at].weight)
        try:
            for at in range(new.rows.count if self.words.size else 0):
                add_words(&self.words, <Record*>new.row(at)[ID], float_of(new.row(at)[WEIGHT]))
        except MemoryError:
            drop_records(&self.words)
        if rival != NULL and new.rows.count:  # A lone newcomer wins a tie.
            seek_record(&self.items, rival, &path)
            if cell_on(&path, STANDING)[0] <= float_of(new.row(0)[STANDING]):
                self._wear_out(&path)
        while 0 < self.capacity < self.items.size:
            seek_least(&self.items, STANDING, &path)
            self._wear_out(&path)
        return 0

    cdef bint _plan(self, Packed key, str text, bint replace, Weighing* term, Batch new) except -1:
        """Work out a term's new numbers. If it is unknown, give it a row of `new` and say False."""
        cdef Path path
        cdef Bytes view
        term.record = self._find(key, &path)
        if term.record == NULL or replace:
            term.standing += self.wear
        else:
            term.weight += cell_on(&path, WEIGHT)[0]
            term.standing += cell_on(&path, STANDING)[0] if self.capacity else 0
        if term.weight == INFINITY or term.standing == INFINITY:
            raise ValueError(f"the weight of {shown(text)} would overflow")
        if term.record != NULL:
            return True
        _owner = view_bytes(text, &view)
        self._stage(key.whole(), view, term.weight, term.standing, new)
        return False

    cdef inline int _stage(self, Bytes key, Bytes text, double weight, double standing,
                           Batch new) except -1:
        cdef word* entry = new.row(new.rows.count)
        entry_for(new_record(&self.items.keys, key, text), entry)
        add_reference(&self.items, entry[ID], 1)
        entry[WEIGHT] = bits_of(weight)
        if self.capacity:
            entry[STANDING] = bits_of(standing)
        new.rows.count += 1
        return 0

    cdef void _abandon(self, Batch new) noexcept:
        cdef Py_ssize_t at
        for at in range(new.rows.count):
            add_reference(&self.items, new.row(at)[ID], -1)
        shrink(&self.items)

    cdef void _wear_out(self, const Path* path) noexcept:
        self.wear = cell_on(path, STANDING)[0]
        self._erase(path)

    def scale(self, double factor):
        """Multiply every weight by a factor from 0 to 1."""
        write_lock(self)
        rescale(&self.items, WEIGHT, 0, factor)
        rescale(&self.words, WEIGHT, 0, factor)
        if self.capacity:
            rescale(&self.items, STANDING, self.wear, factor)
        self.wear = 0
        self.version += 1
        unlock(self)

    def heaviest(self, prefix, limit, bint inner_words):
        """(text, weight) of the heaviest terms whose key, or a word of it, starts with `prefix`."""
        cdef Paging paging = to_paging(0, limit, False)
        cdef Packed start = packed_text(prefix, False)
        inner_words = inner_words and len(prefix)
        if inner_words:
            write_lock(self)
        else:
            read_lock(self)
        try:
            if inner_words:
                return self._by_word(Bytes(<char*>start.data + 1, start.size - 1), paging.limit)
            return self._by_start(start.whole(), paging.limit)
        finally:
            unlock(self)

    cdef list _by_start(self, Bytes prefix, Py_ssize_t most):
        cdef Heaviest matches = heaviest_from(&self.items, prefix)
        cdef Py_ssize_t at, count = min(most, matches.stop - matches.start)
        cdef Scratch found = scratch(2 * count)
        for at in range(count):  # The records arrive in cache while the search goes on.
            found.words[at] = <word>matches.take(<double*>found.words + count + at)
        return [(shown_text(<Record*>found.words[at]), float_of(found.words[count + at]))
                for at in range(count)]

    cdef list _by_word(self, Bytes prefix, Py_ssize_t most):
        cdef const Record* record
        cdef double weight = 0
        cdef dict found = {}
        if self.words.size == 0:
            self._list_words()
        cdef Heaviest matches = heaviest_from(&self.words,
                                              Bytes(prefix.data, min(prefix.size, WORD_BYTES)))
        while len(found) < most:
            record = matches.take(&weight)
            if record == NULL:
                break
            record = term_of(record, prefix)
            if record != NULL and <word>record not in found:
                found[<word>record] = shown_text(record), weight
        return list(found.values())

    cdef int _list_words(self) except -1:
        cdef const Block* leaf = first_block(&self.items, 0)
        cdef int slot
        try:
            while leaf != NULL:
                check_signals()
                for slot in range(leaf.count):
                    add_words(&self.words, <Record*>column(leaf, ID)[slot],
                              float_of(column(leaf, WEIGHT)[slot]))
                leaf = leaf.next
        except BaseException:
            drop_records(&self.words)
            raise
        return 0

    def snapshot(self):
        """(texts as (blob, ends), weights, each standing less the wear), all of one state."""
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
            weights = self._column(WEIGHT)
            return (to_blob(texts), weights,
                    self._column(STANDING) - self.wear if self.capacity else weights)
        finally:
            unlock(self)

    def copy(self):
        """The same terms, with no need to normalise them again."""
        cdef TermTable twin = TermTable(self.capacity)
        cdef Batch new = None
        cdef const Block* leaf
        cdef const Record* record
        cdef double standing
        cdef int slot
        read_lock(self)
        try:
            new = new_batch(self.items.size, self.items.order.width)
            new.rows.count, twin.wear, leaf = 0, self.wear, first_block(&self.items, 0)
            while leaf != NULL:
                for slot in range(leaf.count):
                    record = next_record(column(leaf, ID), slot, leaf.count)
                    standing = float_of(column(leaf, STANDING)[slot]) if self.capacity else 0
                    twin._stage(value_in(record), id_in(record),
                                float_of(column(leaf, WEIGHT)[slot]), standing, new)
                leaf = leaf.next
            if new.rows.count:
                reload_records(&twin.items, new, True)
            return twin
        except BaseException:
            if new is not None:
                twin._abandon(new)
            raise
        finally:
            unlock(self)

    def load(self, cnp.ndarray blob not None, ends, weights, reserves, bytes table, key_of):
        """Fill a new table, which no other thread has yet, from a snapshot that fits it.

        An ASCII text's key is its words by `table`, if there is one; `key_of` gives the others.
        Unless the keys rise and the numbers are sound, it stays empty and returns False.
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
                if table is not None and is_ascii(text.data, text.size):
                    words = spaced_text(text, table, 1)
                put_text(key, words or key_of(text_of(text.data, text.size, True), at), True)
                weight, reserve = float_of(words_of(weights)[at]), float_of(words_of(reserves)[at])
                if not (0 <= weight < INFINITY and 0 <= reserve < INFINITY) or at and compare_bytes(
                        value_in(<Record*>new.row(at - 1)[ID]), key.whole()) >= 0:
                    self._abandon(new)
                    return False
                self._stage(key.whole(), text, weight + 0.0, reserve + 0.0, new)
            if count:
                reload_records(&self.items, new, True)
        except BaseException:
            self._abandon(new)
            raise
        return True

    cdef object _column(self, int number):
        cdef cnp.ndarray cells = new_vector(self.items.size, cnp.NPY_FLOAT64)
        read_column(&self.items, 0, self.items.size, number, words_of(cells), 1)
        return cells


cdef inline Packed packed_text(object text, bint whole):
    cdef Packed out = new_packed()
    put_text(out, PyUnicode_FromObject(text), whole)
    return out


cdef inline object shown_text(const Record* record):
    return text_of(id_in(record).data, id_in(record).size, True)
