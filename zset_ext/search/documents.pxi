# An index's documents: the id and the pickle of each document number, and iteration over them.


cdef void free_items(list items) noexcept:
    """Drop a list's references with pauses, which freeing the list would not make."""
    cdef Py_ssize_t at
    if items is not None and len(items) > STRETCH:
        for at in range(len(items)):
            soft_checkpoint(at)
            items[at] = None


@cython.final
@cython.internal
cdef class DocumentIterator:
    """Threads may share one. It takes no lock: it reads a doc, and then checks for changes."""

    cdef object owner, read
    cdef list ids, kept
    cdef word* version  # The owner's.
    cdef word expected
    cdef Py_ssize_t step, size
    cdef bint backward

    def __iter__(self):
        return self

    def __next__(self):
        cdef Py_ssize_t step = 0
        id = kept = None
        while id is None:
            with cython.critical_section(self):
                step = self.step
                self.step += step <= self.size
            soft_checkpoint(step)
            if step < self.size:
                id = self.ids[~step if self.backward else step]
                kept = None if self.read is None else self.kept[~step if self.backward else step]
            if step <= self.size and atomic_load(self.version) != self.expected:
                raise RuntimeError("this SearchIndex changed during iteration")
            if step >= self.size:
                raise StopIteration
        return id if self.read is None else (id, self.read(kept))


cdef class Documents:
    """The id and the pickle of each doc, and the doc of each id.

    The ids are not in a dict, because under steady churn a dict pauses to rehash every id.
    """

    cdef readonly list ids, kept  # By doc. None where the number is free.
    cdef Registry docs  # Of the ids. The mark of each is its doc.
    cdef readonly DocSet live
    cdef DocSet free
    cdef word version

    def __cinit__(self):
        self.ids, self.kept, self.live, self.free = [], [], DocSet(), DocSet()

    def __dealloc__(self):
        free_items(self.ids)
        free_items(self.kept)
        close_registry(&self.docs)

    def __len__(self):
        return self.docs.count

    def doc_of(self, id):
        """None if the id is absent, or is None."""
        if id is None:
            return None
        cdef Packed name = packed_id(id)
        cdef Record* record = find_record(&self.docs.directory, name.whole())
        return None if record == NULL else mark_of(record)[0]

    def put(self, id, kept, list undo not None):
        """Store a pickle, or remove the id for None. Returns its doc, or None if it has none.

        The doc, and its id and pickle as they were, are first appended to `undo`.
        """
        cdef Packed name = packed_id(id)
        cdef Record* record = find_record(&self.docs.directory, name.whole())
        if record != NULL:
            doc = mark_of(record)[0]
        elif kept is None:
            return None
        elif self.free.count:
            doc = self.free.slice(0, 1)[0]
        else:
            doc = len(self.ids)
            self.ids.append(None)
            self.kept.append(None)
        undo += doc, self.ids[doc], self.kept[doc]
        self.kept[doc] = kept
        if record == NULL:
            self.ids[doc] = id
            mark_of(intern(&self.docs, name.whole(), hash_bytes(name.whole()), 0))[0] = doc
            self.free.discard(doc)
            self.live.add(doc)
        elif kept is None:
            self.ids[doc] = None
            remove_name(&self.docs, record)
            self.live.discard(doc)
            self.free.add(doc)
        return doc

    def end_iterators(self):
        """Call this before a change."""
        atomic_store(&self.version, self.version + 1)

    def iterate(self, bint backward, read):
        """The ids or, with `read`, each (id, read(its pickle))."""
        cdef DocumentIterator iterator = DocumentIterator.__new__(DocumentIterator)
        iterator.owner, iterator.ids, iterator.kept = self, self.ids, self.kept
        iterator.version, iterator.expected = &self.version, self.version
        iterator.size, iterator.backward, iterator.read = len(self.ids), backward, read
        return iterator

    @property
    def nbytes(self):
        return registry_bytes(&self.docs) + self.live.nbytes + self.free.nbytes
