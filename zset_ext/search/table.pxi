# The inverted index of one field: a registry of terms, each with its postings as its note.
#
# Threads: every call keeps the GIL, and the owner's lock is held round it. A change that runs out
# of memory leaves a table that is sound but part done, which the owner rebuilds.

cdef enum:
    HANDFUL = 32  # Terms whose waits for memory overlap.
    COMMON = 128  # A term that is in one slot of this many gets a bitmap when it is asked for.

cdef struct Occurrence:
    Bytes term
    uint16_t position
    word hash
    Record* record


cdef inline object term_in(const Record* record):
    return text_of(id_in(record).data, id_in(record).size, True)


cdef class PostingTable:
    """A document is a tuple of terms, or a str in which a term's position is the spaces before it.
    The subclass has `starting`, for the terms with a prefix.
    """

    cdef Registry terms
    cdef size_t strip_bytes
    cdef Py_ssize_t size  # Above every slot.

    def __init__(self, size_t strip_bytes):
        self.strip_bytes = strip_bytes

    def __dealloc__(self):
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                Py_CLEAR(self._holders_at(at).bitmap)
                close_holders(self._holders_at(at))
        close_registry(&self.terms)

    @cython.final
    cdef inline PostingList* _holders_at(self, word at) noexcept:
        cdef Record* record = record_in(self.terms.directory.slots[at])
        return NULL if record == NULL else <PostingList*>note_of(record)

    @cython.final
    cdef PostingList* holders_of(self, str term) except? NULL:
        cdef Bytes view
        if term is None:
            raise TypeError("a term must be str")
        _owner = view_bytes(term, &view)
        cdef Record* record = find_record(&self.terms.directory, view)
        return NULL if record == NULL else <PostingList*>note_of(record)

    @cython.final
    cdef int _find_records(self, Occurrence* some, Py_ssize_t count, bint adding,
                           list new) except -1:
        cdef Directory* directory = &self.terms.directory
        cdef Py_ssize_t at
        for at in range(count):
            some[at].hash = hash_bytes(some[at].term)
            if directory.size:
                prefetch(home_of(directory, some[at].hash))
        for at in range(count if directory.size else 0):
            prefetch_words(<word*>or_zeros(<void*>probe_first_slots(directory, some[at].hash)), 16)
        for at in range(count):
            some[at].record = (find_hashed(directory, some[at].term, some[at].hash)
                               if directory.size else NULL)
            if some[at].record != NULL or not adding:
                continue
            some[at].record = intern(&self.terms, some[at].term, some[at].hash, sizeof(PostingList))
            if new is not None:
                new.append(term_in(some[at].record))
        return 0

    @cython.final
    cdef int _change_terms(self, Occurrence* some, Py_ssize_t count, uint32_t slot, bint adding,
                           list changed) except -1:
        cdef Py_ssize_t at, emptied = 0
        cdef PostingList* holders
        self._find_records(some, count, adding, changed)
        for at in range(count):
            if some[at].record != NULL:
                prefetch_posting(<PostingList*>note_of(some[at].record), slot)
        for at in range(count):
            if some[at].record == NULL:
                continue
            holders = <PostingList*>note_of(some[at].record)
            if adding:
                add_position(holders, slot, some[at].position, self.strip_bytes)
            elif holders.count:
                drop_posting(holders, slot)
                some[emptied].record = some[at].record
                emptied += holders.count == 0
            if unlikely(holders.bitmap != NULL):
                self._mend_bitmap(holders, slot, adding)
        for at in range(emptied):
            if changed is not None:
                changed.append(term_in(some[at].record))
            remove_name(&self.terms, some[at].record)
        return 0

    @cython.final
    cdef int _mend_bitmap(self, PostingList* holders, uint32_t slot, bint adding) except -1:
        if 2 * COMMON * <Py_ssize_t>holders.count < self.size:
            Py_CLEAR(holders.bitmap)
            return 0
        cdef SlotSet bitmap = <SlotSet>holders.bitmap
        return bitmap.add(slot) if adding else bitmap.discard(slot)

    @cython.final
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
                    raise TypeError(f"a term must be str, not {type_name(term)}")
                _owner = view_bytes(term, &some[0].term)
                some[0].position = 0
                self._change_terms(some, 1, slot, adding, changed)
            return len(<tuple>document)
        if not PyUnicode_Check(document):
            raise TypeError(f"a document must be str or a tuple, not {type_name(document)}")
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

    @cython.final
    cdef SlotSet slots_of(self, PostingList* holders):
        if holders == NULL:
            return NO_SLOTS
        if holders.bitmap != NULL:
            return <SlotSet>holders.bitmap
        cdef SlotSet slots = new_list(holders.count)
        cdef uint32_t* items = slots.items
        cdef Strip strip
        cdef Py_ssize_t at, place
        for place in range(holders.length):
            strip = holders.strips[place]
            for at in range(strip.count):
                items[at] = strip.postings[at].slot
            items += strip.count
        slots.count = holders.count
        if COMMON * slots.count >= self.size and slots.count >= 32:
            slots = as_bitmap(slots)
            Py_INCREF(slots)
            holders.bitmap = <PyObject*>slots
        return slots

    cpdef SlotSet holding_any(self, list terms):
        if len(terms) == 1:
            return self.slots_of(self.holders_of(terms[0]))
        sets = []
        for term in terms:
            sets.append(self.slots_of(self.holders_of(term)))
        return in_any(sets)

    cpdef SlotSet phrase(self, list terms, SlotSet within):
        """Those of some slots in which the positions of two or more terms follow on."""
        cdef Py_ssize_t at, count = len(terms)
        cdef Scratch memory = scratch(count * sizeof(Tracker) // 8)
        cdef Tracker* trackers = <Tracker*>memory.words
        if count < 2 or within is None:
            raise ValueError("a phrase needs two terms or more, and slots")
        for at in range(count):
            trackers[at] = tracker_of(self.holders_of(terms[at]))
            if trackers[at].strip == NULL:
                return NO_SLOTS
        within = as_list(within)
        cdef SlotSet found = new_list(within.count)
        found.count = find_phrase(trackers, count, within.view(), found.items)
        return found

    def cells(self, list terms not None, SlotSet within not None):
        """Each (place in `within`, number of a term that it holds), in order, as two arrays.

        Only the terms that are held are numbered. A dict gives the first holder of each.
        """
        cdef SlotSet listed = as_list(within), shared, places
        cdef Scratch memory = scratch(listed.count + 1)
        cdef word* starts = <word*>memset(memory.words, 0, 8 * (listed.count + 1))
        cdef Py_ssize_t at, row, number
        cdef bint has_gaps = listed.top() > listed.count
        sets, firsts = [], {}
        for term in terms:
            shared = as_list(in_both(self.slots_of(self.holders_of(term)), within))
            if shared.count:
                firsts[term], places, row = shared.items[0], new_list(shared.count), 0
                for at in range(shared.count):
                    row = places.items[at] = place_from(
                        listed.view(), row, shared.items[at]) if has_gaps else shared.items[at]
                    starts[row + 1] += 1
                places.count = shared.count
                sets.append(places)
        for row in range(listed.count):
            starts[row + 1] += starts[row]
        rows = new_vector(starts[listed.count], cnp.NPY_INT64)
        numbers = new_vector(starts[listed.count], cnp.NPY_INT64)
        for number, places in enumerate(sets):
            for at in range(places.count):
                row = places.items[at]
                words_of(rows)[starts[row]], words_of(numbers)[starts[row]] = row, number
                starts[row] += 1
        return rows, numbers, firsts

    @property
    def nbytes(self):
        cdef size_t size = registry_bytes(&self.terms)
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                size += holders_bytes(self._holders_at(at))
                if self._holders_at(at).bitmap != NULL:
                    size += (<SlotSet>self._holders_at(at).bitmap).nbytes
        return size

    def _check(self):
        cdef word at
        for at in range(self.terms.directory.size):
            if self._holders_at(at) != NULL:
                check_holders(self._holders_at(at))
