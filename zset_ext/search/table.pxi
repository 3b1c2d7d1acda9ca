# The inverted index of one field: a registry of terms, each with its postings as its note.
#
# Threads: every call keeps the GIL, and the owner's lock is held round it. A change that runs out
# of memory leaves a table that is sound but part done, which the owner rebuilds.

cdef enum:
    HANDFUL = 32  # Terms whose waits for memory overlap.

cdef struct Occurrence:
    Bytes term
    uint16_t position
    word hash
    Record* record


cdef inline object term_in(const Record* record):
    return text_of(id_in(record).data, id_in(record).size, True)


@cython.final
cdef class PostingTable:
    """A document is a tuple of terms, or a str in which a term's position is the spaces before it.

    Slots are given and returned as arrays of uint32.
    """

    cdef Registry terms
    cdef size_t strip_bytes
    cdef Py_ssize_t size  # Above every slot.

    def __cinit__(self, size_t strip_bytes):
        self.strip_bytes = strip_bytes

    def __dealloc__(self):
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                close_holders(self._holders_at(at))
        close_registry(&self.terms)

    cdef inline Holders* _holders_at(self, word at) noexcept:
        cdef Record* record = record_in(self.terms.directory.slots[at])
        return NULL if record == NULL else <Holders*>note_of(record)

    cdef const Holders* holders_of(self, str term) except? NULL:
        cdef Bytes view
        if term is None:
            raise TypeError("a term must be str")
        _owner = view_bytes(term, &view)
        cdef Record* record = find_record(&self.terms.directory, view)
        return NULL if record == NULL else <Holders*>note_of(record)

    cdef int _find_records(self, Occurrence* some, Py_ssize_t count, bint adding,
                           list new) except -1:
        cdef Directory* directory = &self.terms.directory
        cdef Py_ssize_t at, before
        for at in range(count):
            some[at].hash = hash_bytes(some[at].term)
            if directory.size:
                prefetch(home_of(directory, some[at].hash))
        for at in range(count if directory.size else 0):
            prefetch_words(<word*>glance(directory, some[at].hash), 16)
        for at in range(count):
            if not adding:
                some[at].record = (find_hashed(directory, some[at].term, some[at].hash)
                                   if directory.size else NULL)
                continue
            before = self.terms.count
            some[at].record = enrol(&self.terms, some[at].term, some[at].hash, sizeof(Holders))
            if new is not None and self.terms.count != before:
                new.append(term_in(some[at].record))
        return 0

    cdef int _change_terms(self, Occurrence* some, Py_ssize_t count, uint32_t slot, bint adding,
                           list changed) except -1:
        cdef Py_ssize_t at, emptied = 0
        cdef Holders* holders
        self._find_records(some, count, adding, changed)
        for at in range(count):
            if some[at].record != NULL:
                prefetch_posting(<Holders*>note_of(some[at].record), slot)
        for at in range(count):
            if some[at].record == NULL:
                continue
            holders = <Holders*>note_of(some[at].record)
            if adding:
                add_position(holders, slot, some[at].position, self.strip_bytes)
            elif holders.count:
                drop_posting(holders, slot)
                some[emptied].record = some[at].record
                emptied += holders.count == 0
        for at in range(emptied):
            if changed is not None:
                changed.append(term_in(some[at].record))
            strike(&self.terms, some[at].record)
        return 0

    cdef Py_ssize_t _change(self, uint32_t slot, object document, bint adding,
                            list changed) except -1:
        cdef Py_ssize_t count = 0, position = 0, start = 0, size
        cdef const char* space
        cdef Occurrence some[HANDFUL]
        cdef Bytes view
        if slot >= NO_SLOT:
            raise ValueError("there are too many documents")
        self.size = max(self.size, slot + 1)
        if type(document) is tuple:
            for term in <tuple>document:
                if not PyUnicode_Check(term):
                    raise TypeError(f"a term must be str, not {kind_of(term)}")
                _owner = view_bytes(term, &some[0].term)
                some[0].position = 0
                self._change_terms(some, 1, slot, adding, changed)
            return len(<tuple>document)
        if not PyUnicode_Check(document):
            raise TypeError(f"a document must be str or a tuple, not {kind_of(document)}")
        _owner = view_bytes(document, &view)
        while start < view.size:
            space = <const char*>memchr(view.data + start, c" ", view.size - start)
            size = view.size - start if space == NULL else space - view.data - start
            if size:
                some[count % HANDFUL].term = Bytes(view.data + start, size)
                some[count % HANDFUL].position = position
                count += 1
                if count % HANDFUL == 0:
                    self._change_terms(some, HANDFUL, slot, adding, changed)
            start += size + 1
            position += 1
        self._change_terms(some, count % HANDFUL, slot, adding, changed)
        return count

    def add(self, uint32_t slot, document, list new=None):
        """Return the document's number of terms. Those that no other has are appended to `new`."""
        return self._change(slot, document, True, new)

    def remove(self, uint32_t slot, document, list gone=None):
        """The terms that no other document has are appended to `gone`."""
        self._change(slot, document, False, gone)

    def __len__(self):
        return self.terms.count

    def all_terms(self):
        cdef const Record* record
        cdef word at
        terms = []
        for at in range(self.terms.directory.size):
            record = record_in(self.terms.directory.slots[at])
            if record != NULL:
                terms.append(term_in(record))
        return terms

    def count(self, str term):
        """How many documents hold a term."""
        cdef const Holders* holders = self.holders_of(term)
        return 0 if holders == NULL else holders.count

    cdef Py_ssize_t count_all(self, list terms) except -1:
        cdef Py_ssize_t count = 0
        cdef const Holders* holders
        for term in terms:
            holders = self.holders_of(term)
            count += 0 if holders == NULL else holders.count
        return count

    def holding(self, list terms not None):
        """The slots that hold each term, one term after another."""
        cdef cnp.ndarray result = new_vector(self.count_all(terms), cnp.NPY_UINT32)
        cdef uint32_t* slots = <uint32_t*>words_of(result)
        cdef Tracker tracker
        for term in terms:
            tracker = tracker_of(self.holders_of(term))
            while tracker.at.slot != NO_SLOT:
                slots[0] = tracker.at.slot
                slots += 1
                next_posting(&tracker)
        return result

    def phrase(self, list terms not None, within):
        """Those of some slots in which the positions of two or more terms follow on."""
        cdef cnp.ndarray given = contiguous(within, cnp.NPY_UINT32)
        cdef cnp.ndarray found = new_vector(cnp.PyArray_SIZE(given), cnp.NPY_UINT32)
        cdef Py_ssize_t at, count = len(terms)
        cdef Scratch memory = scratch(count * sizeof(Tracker) // 8)
        cdef Tracker* trackers = <Tracker*>memory.words
        if count < 2:
            raise ValueError("a phrase has two terms or more")
        for at in range(count):
            trackers[at] = tracker_of(self.holders_of(terms[at]))
            if trackers[at].strip == NULL:
                return found[:0]
        return found[:find_phrase(trackers, count, slots_in(given), <uint32_t*>words_of(found))]

    @property
    def nbytes(self):
        cdef size_t size = registry_bytes(&self.terms)
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                size += holders_bytes(self._holders_at(at))
        return size

    def _check(self):
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                check_holders(self._holders_at(at))
