# Reading a document by an index's fields.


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


cdef class DocumentReader:
    """The subclass, a schema, has `value`, `_plain` and `_blame`."""

    cdef public list _readers  # For each field: its name, the member that it reads, and its parser.
    cdef public object _pickle  # `pickle.dumps`, which `import zset` does not load.

    cpdef tuple entry(self, object source):
        values = [self._pickle(source, 5)]
        for name, member, parse in self._readers:
            try:
                if member is not None and type(source) is dict:
                    value = (<dict>source).get(member)
                else:
                    value = self.value(source, name)
                values.append(None if value is None else parse(value))
            except (TypeError, ValueError) as error:
                raise self._blame(error, f"field {name!r}") from None
        return tuple(values)

    cpdef tuple take(self, object document):
        """A document from a caller."""
        copy = (<dict>document).copy() if type(document) is dict else None
        return self.entry(copy if copy is not None and holds_atoms(copy) else self._plain(document))

    def take_all(self, documents):
        entries = []
        try:
            for document in documents:
                check_signals()
                entries.append(self.take(document))
        except (TypeError, ValueError) as error:
            raise self._blame(error, f"documents, row {len(entries)}") from None
        return entries
