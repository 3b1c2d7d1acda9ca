# The inverted index of one field: a registry of terms, each with its postings as its note.
#
# Threads: the index's lock is held, for writing during `add` and `remove`, and at least for reading
# during the rest. Readers cache bitmaps under `cache_lock`, and only a writer changes or drops one.
# A change that fails leaves the table valid but half updated, and the index then rebuilds it.

cdef enum:
    HANDFUL = 32  # Terms that are looked up together, so that their cache misses overlap.
    COMMON = 128  # A term that is in one document of this many gets a bitmap when it is asked for.

cdef struct Occurrence:
    Bytes term
    uint16_t position
    word hash
    Record* record


cdef inline object term_in(const Record* record):
    return text_of(id_in(record).data, id_in(record).size, True)


cdef inline PyObject* cached_bitmap(const PostingList* postings) noexcept:
    return <PyObject*>atomic_load(<word*>&postings.bitmap)


cdef class PostingTable:
    """A document is a tuple of terms, or a str of terms between spaces, which count positions."""

    cdef Registry terms
    cdef size_t strip_bytes
    cdef Py_ssize_t size  # Above every doc.
    cdef RWLock cache_lock

    def __init__(self, size_t strip_bytes):
        self.strip_bytes = strip_bytes

    def __dealloc__(self):
        cdef word at
        for at in range(self.terms.directory.size):
            soft_checkpoint(at)
            if self._postings_at(at) != NULL:
                Py_CLEAR(self._postings_at(at).bitmap)
                close_postings(self._postings_at(at))
            if at % 4096 == 4095:  # Or glibc would merge all the small free blocks in one long go.
                free(allocate(4096))
        close_registry(&self.terms)
        close_lock(&self.cache_lock)

    @cython.final
    cdef inline PostingList* _postings_at(self, word at) noexcept:
        cdef Record* record = record_in(self.terms.directory.slots[at])
        return NULL if record == NULL else <PostingList*>note_of(record)

    @cython.final
    cdef PostingList* postings_of(self, str term) except? NULL:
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
        if directory.size:
            for at in range(count):
                prefetch_words(
                    <word*>or_zeros(<void*>probe_first_slots(directory, some[at].hash)), 16)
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
    cdef int _change_terms(self, Occurrence* some, Py_ssize_t count, uint32_t doc, bint adding,
                           list changed) except -1:
        cdef Py_ssize_t at, emptied = 0
        cdef PostingList* postings
        self._find_records(some, count, adding, changed)
        for at in range(count):
            if some[at].record != NULL:
                prefetch_posting(<PostingList*>note_of(some[at].record), doc)
        for at in range(count):
            if some[at].record == NULL:
                continue
            postings = <PostingList*>note_of(some[at].record)
            if adding:
                add_position(postings, doc, some[at].position, self.strip_bytes)
            elif postings.count:
                drop_posting(postings, doc)
                some[emptied].record = some[at].record
                emptied += postings.count == 0
            if unlikely(postings.bitmap != NULL):
                self._update_bitmap(postings, doc, adding)
        for at in range(emptied):
            if changed is not None:
                changed.append(term_in(some[at].record))
            remove_name(&self.terms, some[at].record)
        return 0

    @cython.final
    cdef int _update_bitmap(self, PostingList* postings, uint32_t doc, bint adding) except -1:
        if 2 * COMMON * <Py_ssize_t>postings.count < self.size:
            Py_CLEAR(postings.bitmap)
            return 0
        cdef DocSet bitmap = <DocSet>postings.bitmap
        return bitmap.add(doc) if adding else bitmap.discard(doc)

    @cython.final
    cdef Py_ssize_t _change(self, uint32_t doc, object document, bint adding,
                            list changed) except -1:
        cdef Py_ssize_t count = 0, position = 0, start = 0, others = 0, size
        cdef const char* space
        cdef Occurrence some[HANDFUL]
        cdef Bytes view
        if doc >= NO_DOC:
            raise ValueError("there are too many documents")
        pause()
        self.size = max(self.size, doc + 1)
        if type(document) is tuple:
            for term in <tuple>document:
                if not PyUnicode_Check(term):
                    raise TypeError(f"a term must be str, not {type_name(term)}")
                _owner = view_bytes(term, &some[0].term)
                some[0].position = 0
                checkpoint(count)
                count += 1
                self._change_terms(some, 1, doc, adding, changed)
            return count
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
                if unlikely(<unsigned char>view.data[start] <= 2):
                    # Count the terms that are not the text's own words. A stem starts with byte 1.
                    # A joined compound starts with byte 2, and then comes again without that byte.
                    others += view.data[start]
                if count % HANDFUL == 0:
                    self._change_terms(some, HANDFUL, doc, adding, changed)
            checkpoint(position)
            start += size + 1
            position += 1
        self._change_terms(some, count % HANDFUL, doc, adding, changed)
        return count - others

    def add(self, uint32_t doc, document, list new=None):
        """Return the document's number of words. Terms that no other has are appended to `new`."""
        return self._change(doc, document, True, new)

    def remove(self, uint32_t doc, document, list gone=None):
        """The terms that no other document has are appended to `gone`."""
        self._change(doc, document, False, gone)

    def __len__(self):
        return self.terms.count

    def all_terms(self):
        cdef const Record* record
        cdef word at
        terms = []
        for at in range(self.terms.directory.size):
            soft_checkpoint(at)
            record = record_in(self.terms.directory.slots[at])
            if record != NULL:
                terms.append(term_in(record))
        return terms

    @cython.final
    cdef DocSet docs_of(self, PostingList* postings):
        if postings == NULL:
            return NO_DOCS
        if cached_bitmap(postings) != NULL:
            return <DocSet>postings.bitmap
        cdef DocSet docs = new_list(postings.count)
        cdef uint32_t* items = docs.items
        cdef Strip strip
        cdef Py_ssize_t at, place
        for place in range(postings.length):
            checkpoint(place)
            strip = postings.strips[place]
            for at in range(strip.count):
                items[at] = strip.postings[at].doc
            items += strip.count
        docs.count = postings.count
        if COMMON * docs.count >= self.size and docs.count >= 32:
            docs = as_bitmap(docs)
            acquire_write(&self.cache_lock)
            if postings.bitmap == NULL:
                Py_INCREF(docs)
                atomic_store(<word*>&postings.bitmap, <word><PyObject*>docs)
            release(&self.cache_lock)
        return docs

    cpdef DocSet holding_any(self, list terms):
        if len(terms) == 1:
            return self.docs_of(self.postings_of(terms[0]))
        cdef Py_ssize_t work = 0
        cdef DocSet docs
        sets = []
        for term in terms:
            docs = self.docs_of(self.postings_of(term))
            sets.append(docs)
            pause_after(&work, docs.count)
        return in_any(sets)

    cpdef DocSet phrase(self, list terms, DocSet within):
        """The docs of `within` in which two or more terms stand next to each other, in order."""
        cdef Py_ssize_t at, count = len(terms)
        cdef Scratch memory = scratch(count * sizeof(Cursor) // 8)
        cdef Cursor* cursors = <Cursor*>memory.words
        if count < 2 or within is None:
            raise ValueError("a phrase needs two terms or more, and docs")
        for at in range(count):
            cursors[at] = cursor_of(self.postings_of(terms[at]))
            if cursors[at].strip == NULL:
                return NO_DOCS
        within = as_list(within)
        cdef DocSet found = new_list(within.count)
        found.count = find_phrase(cursors, count, within.view(), found.items)
        return found

    def cells(self, list terms not None, DocSet within not None):
        """Two arrays that pair each position in `within` with each term of that document.

        Terms are numbered in order, skipping those that `within` lacks. The third result is a dict
        from each numbered term to the first doc that has it.
        """
        cdef DocSet listed = as_list(within), shared, places
        cdef Scratch memory = scratch(listed.count + 1)
        cdef word* starts = <word*>memset(memory.words, 0, 8 * (listed.count + 1))
        cdef Py_ssize_t at, row, number
        cdef bint has_gaps = listed.top() > listed.count
        sets, firsts = [], {}
        for term in terms:
            pause()
            shared = as_list(in_both(self.docs_of(self.postings_of(term)), within))
            if shared.count:
                firsts[term], places, row = shared.items[0], new_list(shared.count), 0
                for at in range(shared.count):
                    soft_checkpoint(at)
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
            pause()
            for at in range(places.count):
                soft_checkpoint(at)
                row = places.items[at]
                words_of(rows)[starts[row]], words_of(numbers)[starts[row]] = row, number
                starts[row] += 1
        return rows, numbers, firsts

    @property
    def nbytes(self):
        cdef size_t size = registry_bytes(&self.terms)
        cdef word at
        for at in range(self.terms.directory.size):
            soft_checkpoint(at)
            if self._postings_at(at) != NULL:
                size += postings_bytes(self._postings_at(at))
                if cached_bitmap(self._postings_at(at)) != NULL:
                    size += (<DocSet>self._postings_at(at).bitmap).nbytes
        return size

    def _check(self):
        cdef word at
        for at in range(self.terms.directory.size):
            soft_checkpoint(at)
            if self._postings_at(at) != NULL:
                check_postings(self._postings_at(at))
