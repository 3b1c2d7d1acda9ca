# Reading a document by an index's fields, and keeping it under its id.


cpdef inline bint is_atom(object value) noexcept:
    return (type(value) is str or type(value) is int or type(value) is float or value is None
            or type(value) is bool or type(value) is bytes)


cpdef bint holds_atoms(object collection) except -1:
    """Whether a dict's keys and values, or another's items, are all of the simplest types."""
    if type(collection) is dict:
        for key, item in (<dict>collection).items():
            if not (is_atom(key) and is_atom(item)):
                return False
        return True
    for item in collection:
        if not is_atom(item):
            return False
    return True


def is_json_object(dict document not None):
    """Whether it is flat, and a file holds it as it is."""
    cdef int overflow = 0
    for key, item in document.items():
        if type(item) is int:
            PyLong_AsLongLongAndOverflow(item, &overflow)
        if type(key) is not str or overflow or type(item) is bytes or not is_atom(item):
            return False
    return "$" not in document


@cython.final
cdef class DocumentReader:
    """Makes entries: a document's pickle, and then its value for each field.

    `fields` has a (name, member, read, parse) for each. `read(source)` finds the field's value,
    which in a dict is `source.get(member)` unless `member` is None, and `parse` converts it.
    `to_plain` copies a caller's document, and `blame(error, place)` says where an error was.
    """

    cdef list fields
    cdef object dumps, to_plain, blame

    def __cinit__(self, list fields not None, dumps, to_plain, blame):
        self.fields, self.dumps, self.to_plain, self.blame = fields, dumps, to_plain, blame

    cpdef tuple entry(self, object source):
        values = [self.dumps(source, 5)]
        for name, member, read, parse in self.fields:
            try:
                if member is not None and type(source) is dict:
                    value = (<dict>source).get(member)
                else:
                    value = read(source)
                values.append(None if value is None else parse(value))
            except (TypeError, ValueError) as error:
                raise self.blame(error, f"field {name!r}") from None
        return tuple(values)

    cpdef tuple take(self, object document):
        """The entry for a document from a caller."""
        copy = (<dict>document).copy() if type(document) is dict else None
        return self.entry(
            copy if copy is not None and holds_atoms(copy) else self.to_plain(document))

    def take_all(self, documents):
        entries = []
        try:
            for document in documents:
                pause()
                entries.append(self.take(document))
        except (TypeError, ValueError) as error:
            raise self.blame(error, f"documents, row {len(entries)}") from None
        return entries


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

    A dict would not do for that: under steady churn it stops now and then to rehash every id.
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
