# The table under a TripleStore: its terms (vocabulary.pxi), and three lists that hold the same
# triples of the terms' numbers (rotations.pxi). Only a store that has shrunk a lot is renumbered.


@cython.final
cdef class TripleTable(Table):
    cdef List pos, osp
    cdef List* lists[3]
    cdef Vocabulary vocabulary

    def __cinit__(self):
        self.pos = self.osp = self.items
        self.lists[0], self.lists[1], self.lists[2] = &self.items, &self.pos, &self.osp

    def __dealloc__(self):
        self._free()

    cdef void _free(self) noexcept:
        cdef int turn
        for turn in range(3):
            free_blocks(self.lists[turn])
        clear_vocabulary(&self.vocabulary)

    cdef int _clear(self) except -1:
        self._free()
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return (list_bytes(&self.pos) + list_bytes(&self.osp)
                + registry_bytes(&self.vocabulary.names) + self.vocabulary.capacity * sizeof(Term))

    cdef int _verify(self) except -1:
        check_list(&self.pos)
        check_list(&self.osp)
        require(self.items.size == self.pos.size == self.osp.size, "the lists agree")
        return check_vocabulary(&self.vocabulary, self._numbers().ravel())

    cdef cnp.ndarray _numbers(self):
        cdef cnp.ndarray triples = new_matrix(self.items.size, 3, cnp.NPY_INT64)
        read_triples(&self.items, words_of(triples))
        return triples

    cdef cnp.ndarray _compact_numbers(self):
        """The triples, as they would be numbered if no number were free."""
        cdef cnp.ndarray triples = self._numbers()
        cdef Scratch numbers = compact_numbers(&self.vocabulary)
        cdef Py_ssize_t at
        for at in range(3 * self.items.size):
            soft_checkpoint(at)
            words_of(triples)[at] = numbers.words[words_of(triples)[at]]
        return triples

    cdef int _renumber(self) except -1:
        cdef cnp.ndarray triples = self._compact_numbers()
        reload_triples(self.lists, words_of(triples), self.items.size, False)
        compact_terms(&self.vocabulary)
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
            intern_terms(&self.vocabulary, names, numbers.words, &interned)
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
                self.vocabulary.terms[triples.words[at]].uses += 1
            self.version += count > 0
            if positions is None:  # Each name is now in some triple.
                interned = 0
            return count
        finally:
            # Drop new terms that no stored triple uses. `keep_new` may have overwritten some of
            # `numbers`, but only those of repeated or stored triples, which bring no new term.
            for at in range(interned):
                soft_checkpoint(at)
                forget_if_unused(&self.vocabulary, numbers.words[at])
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
            if not find_pattern(&self.vocabulary, names, numbers):
                return False
            for place in range(3):
                prefetch_write(self.vocabulary.terms + numbers[place])
            if not erase_triple(self.lists, numbers):
                return False
            for place in range(3):
                self.vocabulary.terms[numbers[place]].uses -= 1
                forget_if_unused(&self.vocabulary, numbers[place])
            self.version += 1
            if self.items.size == 0:
                self._free()
            elif self.vocabulary.size > 8 * self.items.size + 64:
                try:
                    self._renumber()
                except MemoryError:
                    pass  # The old numbers still serve.
            return True
        finally:
            unlock(self)

    # Queries.

    cdef bint _holds(self, object triple) except -1:
        cdef Packed names = packed_batch(3)
        cdef word numbers[3]
        put_triple(names, triple, -1)
        read_lock(self)
        cdef bint held = (find_pattern(&self.vocabulary, names, numbers)
                          and has_triple(&self.items, numbers))
        unlock(self)
        return held

    cdef list _read_scan(self, Scan scan, Py_ssize_t count):
        cdef Scratch numbers = scratch(3 * count)
        cdef const word* cells = numbers.words
        cdef const Term* terms = self.vocabulary.terms
        cdef list found = []
        cdef tuple triple, last = None
        cdef Py_ssize_t row, at
        cdef int place
        for row in range(count):
            checkpoint(row)
            next_triple(&scan, numbers.words + 3 * row)
        for at in range(min(3 * count, 96)):
            prefetch(terms + cells[at])
        for at in range(min(3 * count, 48)):
            prefetch(terms[cells[at]].record)
        for row in range(count):
            checkpoint(row)
            triple = PyTuple_New(3)
            for place in range(3):
                at = 3 * row + place
                prefetch(terms + cells[min(at + 96, 3 * count - 1)])
                prefetch(terms[cells[min(at + 48, 3 * count - 1)]].record)
                set_item(triple, place, last[place] if row and cells[at] == cells[at - 3]
                         else term_at(&self.vocabulary, cells[at]))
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
            cells[at] = <word>self.vocabulary.terms[cells[at]].record
        for at in range(3 * count):
            names.put_bytes(id_in(next_record(cells, at, 3 * count)))
            names.end_item()
        cdef Scratch hashes = hash_all(names)
        cdef Directory* directory = &other.vocabulary.names.directory
        for at in range(3 * count):
            look_ahead(directory, hashes.words, at, 3 * count, 1)
            cells[at] = number_in(find_hashed(directory, names.item(at), hashes.words[at]))
            if cells[at] == UNKNOWN:
                return False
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
            if find_pattern(&self.vocabulary, names, numbers):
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
                values.words[count + at] = number_in(find_record(&self.vocabulary.names.directory,
                                                                 names.item(at)))
                if values.words[count + at] == UNKNOWN:
                    return found
            join = new_join(self.lists, slots.words, len(places) // 3, values.words,
                            count + len(terms))
            while len(found) < paging.limit and join.advance():
                found.append({variables[at]: term_at(&self.vocabulary, values.words[at])
                              for at in range(count)})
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
            for at in range(self.vocabulary.size):
                checkpoint(at)
                if self.vocabulary.terms[at].record != NULL:
                    terms.append(term_at(&self.vocabulary, at))
            return terms, self._compact_numbers()
        finally:
            unlock(self)


cdef class TripleSet:
    """The methods of a TripleStore that are so quick that a Python wrapper would dominate them.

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
