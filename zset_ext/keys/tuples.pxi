# Indexes whose values are packed by the key codec.


cdef class PackedTable(KeyTable):
    # A bit for each column that holds the first or the second of two kinds that cannot be ordered
    # against each other: times without and with a zone, or str and bytes.
    cdef word kinds[2]

    def __cinit__(self):
        self.retires = True

    cdef int _refuse_mixture(self, int number) except -1:
        raise NotImplementedError

    cdef int _admit(self, Packed staged) except -1:
        cdef word mixed = (self.kinds[0] | staged.kinds[0]) & (self.kinds[1] | staged.kinds[1])
        return self._refuse_mixture(low_bit(mixed)) if mixed else 0

    cdef int _copy_to(self, Table twin) except -1:
        (<PackedTable>twin).kinds = self.kinds
        return KeyTable._copy_to(self, twin)

    cdef void _stored(self, Packed staged) noexcept:
        self.kinds[0] |= staged.kinds[0]
        self.kinds[1] |= staged.kinds[1]

    @cython.final
    cdef int _open(self, object id_type) except -1:
        if self.version:
            raise RuntimeError(f"this {kind_of(self)} has been initialised already")
        self.id_kind = kind_for_type(id_type, "id_type", False)
        return 0

    @cython.final
    cdef int _add_packed(self, cnp.ndarray blob, object ends, object ids, const Column* columns,
                         int count) except -1:
        """Store keys from a file, once they have proved to be keys."""
        cdef cnp.ndarray offsets = checked_ends(blob, ends)
        cdef Packed keys = packed_batch(offsets.shape[0])
        cdef Py_ssize_t row, at = 0, end, size
        cdef int number
        keys.put_bytes(Bytes(<char*>words_of(blob), blob.shape[0]))
        for row in range(offsets.shape[0]):
            end = keys.ends.words[row] = words_of(offsets)[row]
            for number in range(count):
                size = value_size(columns[number], keys.data + at, end - at)
                if size < 0 or (number == count - 1 and at + size != end):
                    raise ValueError(f"it is damaged: row {row} is not a key")
                if columns[number] == DATETIME_COLUMN and size > 1:
                    keys.kinds[keys.data[at] - VALUE_TAG] |= <word>1 << number
                elif columns[number] == STR_COLUMN and size > 1:
                    require_text(Bytes(<char*>keys.data + at, size))
                at += size
        keys.count = offsets.shape[0]
        self._add(keys, ids, False)
        return 0


cdef inline int require_text(Bytes text) except -1:
    if not is_ascii(text.data, text.size):
        text_of(text.data, text.size, True)
    return 0
