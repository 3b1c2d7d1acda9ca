# Turning a document into an entry: its pickle, and its value for each of the index's fields.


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
    """Whether a document is flat, and JSON can hold it with no type tags."""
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
