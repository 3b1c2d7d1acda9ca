# Where a TripleStore's triples live. Each term is held once, and triples are made of its number.
#
#   1. The three lists hold the same triples.
#   2. A term's mark is its number plus one. It is forgotten with the last triple that uses it.
#   3. A forgotten term's number is used again. Only a store that has shrunk a lot is renumbered.

cdef struct Term:
    Record* record  # NULL for a free number.
    Py_ssize_t uses  # For a free number: the next free one plus one, or 0.


@cython.final
cdef class TripleTable(Table):
    cdef List pos, osp
    cdef List* lists[3]
    cdef Registry names
    cdef Term* terms
    cdef Py_ssize_t numbered, capacity  # Of `terms`: how many have been used, and can be.
    cdef Py_ssize_t first_free  # A number plus one, or 0.

    def __cinit__(self):
        self.pos = self.osp = self.items
        self.lists[0], self.lists[1], self.lists[2] = &self.items, &self.pos, &self.osp

    def __dealloc__(self):
        self._free()

    cdef void _free(self) noexcept:
        cdef int turn
        for turn in range(3):
            free_blocks(self.lists[turn])
        close_registry(&self.names)
        free(self.terms)
        self.terms, self.numbered, self.capacity, self.first_free = NULL, 0, 0, 0

    cdef int _clear(self) except -1:
        self._free()
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return (list_bytes(&self.pos) + list_bytes(&self.osp) + registry_bytes(&self.names)
                + self.capacity * sizeof(Term))

    cdef int _verify(self) except -1:
        cdef Py_ssize_t at, live = 0
        check_list(&self.pos)
        check_list(&self.osp)
        require(self.items.size == self.pos.size == self.osp.size, "the lists agree")
        uses = np.bincount(self._numbers().ravel(), minlength=self.numbered)
        for at in range(self.numbered):
            require(uses[at] in (0, self.terms[at].uses), "terms count their uses")
            require((uses[at] > 0) == (self.terms[at].record != NULL), "unused terms are forgotten")
            live += self.terms[at].record != NULL
        require(live == self.names.count, "each name has a number")
        at = self.first_free
        while at and self.terms[at - 1].record == NULL and live <= self.numbered:
            at, live = self.terms[at - 1].uses, live + 1
        return require(at == 0 and live == self.numbered, "the other numbers are listed as free")

    # Terms.

    cdef inline word _number(self, Bytes name) noexcept:
        cdef Record* record = find_record(&self.names.directory, name)
        return UNKNOWN if record == NULL else mark_of(record)[0] - 1

    cdef inline object _term(self, word number):
        return name_in(self.terms[number].record)

    cdef bint _resize_terms(self, Py_ssize_t capacity) noexcept:
        cdef Term* terms = <Term*>reallocate(self.terms, capacity * sizeof(Term))
        if terms != NULL:
            self.terms, self.capacity = terms, capacity
        return terms != NULL

    cdef inline int _add_free_number(self) except -1:
        if <word>self.numbered == UNKNOWN:
            raise ValueError("a TripleStore holds fewer than 2**32 terms")
        if self.numbered == self.capacity and not self._resize_terms(self.capacity * 5 // 4 + 8):
            raise MemoryError
        self.terms[self.numbered] = Term(NULL, 0)
        self.first_free = self.numbered = self.numbered + 1
        return 0

    cdef int _intern(self, Packed names, word* numbers, Py_ssize_t* done) except -1:
        """Write the number of each name, giving one to those that are new, and count them."""
        cdef Scratch hashes = hash_all(names)
        cdef Record* record
        cdef Py_ssize_t at
        for at in range(min(names.count, 12)):
            prefetch(home_of(&self.names.directory, hashes.words[at]))
        for at in range(min(names.count, 12)):
            prefetch_likely_record(&self.names.directory, hashes.words[at])
        for at in range(names.count):
            checkpoint(at)
            if self.first_free == 0:
                self._add_free_number()
            look_ahead(&self.names.directory, hashes.words, at, names.count, 1)
            record = intern(&self.names, names.item(at), hashes.words[at], 0)
            if mark_of(record)[0] == 0:
                mark_of(record)[0] = self.first_free
                self.first_free = self.terms[self.first_free - 1].uses
                self.terms[mark_of(record)[0] - 1] = Term(record, 0)
            numbers[at], done[0] = mark_of(record)[0] - 1, at + 1
        return 0

    cdef inline void _forget_if_unused(self, word number) noexcept:
        if self.terms[number].uses == 0 and self.terms[number].record != NULL:
            remove_name(&self.names, self.terms[number].record)
            self.terms[number], self.first_free = Term(NULL, self.first_free), number + 1

    cdef cnp.ndarray _numbers(self):
        cdef cnp.ndarray triples = new_matrix(self.items.size, 3, cnp.NPY_INT64)
        read_triples(&self.items, words_of(triples))
        return triples

    cdef cnp.ndarray _compact_numbers(self):
        """The triples, as they would be numbered if no number were free."""
        cdef cnp.ndarray triples = self._numbers()
        cdef Scratch places = scratch(self.numbered)
        cdef Py_ssize_t at, live = 0
        for at in range(self.numbered):
            soft_checkpoint(at)
            places.words[at] = live
            live += self.terms[at].record != NULL
        for at in range(3 * self.items.size):
            soft_checkpoint(at)
            words_of(triples)[at] = places.words[words_of(triples)[at]]
        return triples

    cdef int _renumber(self) except -1:
        cdef cnp.ndarray triples = self._compact_numbers()
        cdef Py_ssize_t at, live = 0
        reload_triples(self.lists, words_of(triples), self.items.size, False)
        for at in range(self.numbered):
            soft_checkpoint(at)
            if self.terms[at].record != NULL:
                self.terms[live] = self.terms[at]
                live += 1
                mark_of(self.terms[at].record)[0] = live
        self.numbered, self.first_free = live, 0
        self._resize_terms(live + 8)
        return 0

    # Changes.

    def add(self, list triples not None):
        """Add tuples, all or none, and return how many were new."""
        cdef Py_ssize_t row, count = len(triples)
        cdef Packed names = packed_batch(3 * count)
        for row in range(count):
            checkpoint(row)
            if row + 8 < count:
                prefetch(list_item(<PyObject*>triples, row + 8))
            put_triple(names, triples[row], row if count > 1 else -1)
        return self._add(names, None, count)

    def load(self, list terms not None, cnp.ndarray triples not None):
        """Add what `snapshot` gave: an (n, 3) array of positions in a list of terms."""
        triples = contiguous(triples, cnp.NPY_INT64)
        if triples.ndim != 2 or triples.shape[1] != 3 or (
                len(triples) and not 0 <= triples.min() <= triples.max() < len(terms)):
            raise ValueError("it is damaged: a triple is not three of the terms")
        return self._add(packed_names(terms, "terms"), triples, len(triples))

    cdef Py_ssize_t _add(self, Packed names, cnp.ndarray positions, Py_ssize_t count) except -1:
        cdef Scratch numbers = scratch(names.count), triples = numbers
        cdef Py_ssize_t at, interned = 0
        write_lock(self)
        try:
            self._intern(names, numbers.words, &interned)
            if positions is not None:
                triples = scratch(3 * count)
                for at in range(3 * count):
                    soft_checkpoint(at)
                    triples.words[at] = numbers.words[words_of(positions)[at]]
            if count == 1:
                count = insert_triple(self.lists, triples.words)
            else:
                count = self._add_numbered(triples.words, count)
            for at in range(3 * count):
                soft_checkpoint(at)
                self.terms[triples.words[at]].uses += 1
            self.version += count > 0
            if positions is None:  # Each name is now in some triple.
                interned = 0
            return count
        finally:
            for at in range(interned):  # A triple that `keep_new` overwrote has no term of its own.
                soft_checkpoint(at)
                self._forget_if_unused(numbers.words[at])
            unlock(self)

    cdef Py_ssize_t _add_numbered(self, word* triples, Py_ssize_t count) except -1:
        """Returns how many were new, which are left at the front."""
        cdef Scratch both
        cdef Window part = Window(0, 0)
        count = keep_new(self.lists, triples, count)
        if is_large(count, self.items.size):
            both = scratch(3 * (count + self.items.size))
            while next_stretch(&part, 3 * count):
                memcpy(both.words + part.start, triples + part.start, 8 * part.count)
            read_triples(&self.items, both.words + 3 * count)
            reload_triples(self.lists, both.words, count + self.items.size, True)
        elif count:
            insert_triples(self.lists, triples, count)
        return count

    cdef bint _remove(self, tuple triple) except -1:
        cdef Packed names = packed_batch(3)
        cdef word numbers[3]
        cdef int place
        put_triple(names, triple, -1)
        write_lock(self)
        try:
            if not self._find_terms(names, numbers):
                return False
            for place in range(3):
                prefetch_write(self.terms + numbers[place])
            if not erase_triple(self.lists, numbers):
                return False
            for place in range(3):
                self.terms[numbers[place]].uses -= 1
                self._forget_if_unused(numbers[place])
            self.version += 1
            if self.items.size == 0:
                self._free()
            elif self.numbered > 8 * self.items.size + 64:
                try:
                    self._renumber()
                except MemoryError:
                    pass  # The old numbers still serve.
            return True
        finally:
            unlock(self)

    # Questions.

    cdef bint _find_terms(self, Packed names, word* pattern) noexcept:
        """Number three names, of which an empty one matches anything. False if one is no term."""
        cdef word hashes[3]
        cdef const Record* record
        cdef int place
        for place in range(3):  # So that their cache misses overlap.
            hashes[place] = hash_bytes(names.item(place))
            prefetch(home_of(&self.names.directory, hashes[place]))
        if self.names.count == 0:
            return False
        for place in range(3):
            prefetch_likely_record(&self.names.directory, hashes[place])
        for place in range(3):
            pattern[place] = UNKNOWN
            if names.item(place).size:
                record = find_hashed(&self.names.directory, names.item(place), hashes[place])
                if record == NULL:
                    return False
                pattern[place] = mark_of(record)[0] - 1
        return True

    cdef bint _holds(self, object triple) except -1:
        cdef Packed names = packed_batch(3)
        cdef word numbers[3]
        put_triple(names, triple, -1)
        read_lock(self)
        cdef bint held = self._find_terms(names, numbers) and has_triple(&self.items, numbers)
        unlock(self)
        return held

    cdef list _read_scan(self, Scan scan, Py_ssize_t count):
        cdef Scratch numbers = scratch(3 * count)
        cdef const word* cells = numbers.words
        cdef list found = []
        cdef tuple triple, last = None
        cdef Py_ssize_t row, at
        cdef int place
        for row in range(count):
            checkpoint(row)
            next_triple(&scan, numbers.words + 3 * row)
        for at in range(min(3 * count, 96)):
            prefetch(self.terms + cells[at])
        for at in range(min(3 * count, 48)):
            prefetch(self.terms[cells[at]].record)
        for row in range(count):
            checkpoint(row)
            triple = PyTuple_New(3)
            for place in range(3):
                at = 3 * row + place
                prefetch(self.terms + cells[min(at + 96, 3 * count - 1)])
                prefetch(self.terms[cells[min(at + 48, 3 * count - 1)]].record)
                term = last[place] if row and cells[at] == cells[at - 3] else self._term(cells[at])
                set_item(triple, place, term)
            found.append(triple)
            last = triple
        return found

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        return self._read_scan(scan_from(&self.items, rank), count)

    cdef bint _same_page(self, Table table, Py_ssize_t rank, Py_ssize_t count) except -1:
        """Whether the other has these triples, at any rank: its terms may have other numbers."""
        cdef TripleTable other = <TripleTable>table
        cdef Scan scan = scan_from(&self.items, rank)
        cdef Scratch numbers = scratch(3 * count)
        cdef Packed names = packed_batch(3 * count)
        cdef word* cells = numbers.words
        cdef Py_ssize_t at
        for at in range(count):
            next_triple(&scan, cells + 3 * at)
        for at in range(3 * count):
            cells[at] = <word>self.terms[cells[at]].record
        for at in range(3 * count):
            names.put_bytes(id_in(next_record(cells, at, 3 * count)))
            names.end_item()
        cdef Scratch hashes = hash_all(names)
        for at in range(3 * count):
            look_ahead(&other.names.directory, hashes.words, at, 3 * count, 1)
            record = find_hashed(&other.names.directory, names.item(at), hashes.words[at])
            if record == NULL:
                return False
            cells[at] = mark_of(record)[0] - 1
        for at in range(count):
            if not has_triple(&other.items, cells + 3 * at):
                return False
        return True

    def count(self, tuple pattern not None):
        """How many triples match a pattern, in which None stands for any term."""
        return self._match(pattern, -1)

    def match(self, tuple pattern not None, limit):
        """The triples that match a pattern."""
        cdef Paging paging = to_paging(0, limit, False)
        return self._match(pattern, paging.limit)

    cdef object _match(self, tuple pattern, Py_ssize_t limit):
        cdef Packed names = packed_pattern(pattern)
        cdef word numbers[3]
        cdef Scan scan = Scan(NULL, 0, 0, 0)
        read_lock(self)
        try:
            if self._find_terms(names, numbers):
                scan = scan_for(self.lists, numbers)
            return scan.left if limit < 0 else self._read_scan(scan, min(scan.left, limit))
        finally:
            unlock(self)

    def join(self, list variables not None, list terms not None, list places not None, limit):
        """The solutions of a part from `split_patterns`, as dicts by variable."""
        cdef Paging paging = to_paging(0, limit, False)
        cdef Py_ssize_t at, count = len(variables)
        cdef Packed names = packed_names(terms, "patterns")
        cdef Scratch slots = scratch(len(places)), values = scratch(count + len(terms))
        cdef list found = []
        cdef Join join
        for at, place in enumerate(places):
            slots.words[at] = place if place >= 0 else count + ~place
        read_lock(self)
        try:
            for at in range(count):
                values.words[at] = UNKNOWN
            for at in range(names.count):
                values.words[count + at] = self._number(names.item(at))
                if values.words[count + at] == UNKNOWN:
                    return found
            join = new_join(self.lists, slots.words, len(places) // 3, values.words,
                            count + len(terms))
            while len(found) < paging.limit and join.advance():
                found.append({variables[at]: self._term(values.words[at]) for at in range(count)})
            return found
        finally:
            unlock(self)

    def in_one_state(self, solve):
        """Return `solve(join)`, with no change between its joins."""
        read_lock(self)
        try:
            return solve(self.join)
        finally:
            unlock(self)

    def snapshot(self):
        """(terms, triples as positions among them), of one state."""
        cdef list terms = []
        cdef Py_ssize_t at
        read_lock(self)
        try:
            for at in range(self.numbered):
                checkpoint(at)
                if self.terms[at].record != NULL:
                    terms.append(self._term(at))
            return terms, self._compact_numbers()
        finally:
            unlock(self)


cdef class TripleSet:
    """The calls of a TripleStore that are too short to go through Python.

    zset.interfaces.triples describes them.
    """

    cdef TripleTable table

    def __init__(self):
        if self.table is not None:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        self.table = TripleTable()

    @cython.final
    cdef inline TripleTable _table(self):
        if self.table is None:
            refuse_uninitialised()
        return self.table

    @property
    def _triples(self):
        return self._table()

    def __contains__(self, triple):
        if not isinstance(triple, tuple) or len(triple) != 3:
            return False
        try:
            return self._table()._holds(triple)
        except TypeError:
            return False

    def add(self, subject, predicate, object):
        cdef Packed names = packed_batch(3)
        put_triple(names, (subject, predicate, object), -1)
        return self._table()._add(names, None, 1) != 0

    def remove(self, subject, predicate, object):
        return self._table()._remove((subject, predicate, object))
