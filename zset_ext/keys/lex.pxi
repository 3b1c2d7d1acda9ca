# LexIndex: a key is one packed column of str or of bytes, and then the id.


cdef class LexTable(PackedTable):
    def __init__(self, keys=None, ids=None, *, key_type=None, id_type=None):
        if key_type is not None and key_type is not str and key_type is not bytes:
            raise TypeError(f"key_type must be str or bytes, not {key_type!r}")
        self._open(id_type)
        self.kinds[0], self.kinds[1] = key_type is str, key_type is bytes
        if keys is not None or ids is not None:
            self._add(self._stage(keys), ids, False)

    @property
    def key_type(self):
        """str or bytes, or None until the first key decides it."""
        return str if self.kinds[0] else bytes if self.kinds[1] else None

    cdef int _refuse_mixture(self, int number) except -1:
        held = self.key_type
        raise TypeError("keys must be all str or all bytes"
                        + (f", and this {kind_of(self)} holds {held.__name__}" if held else ""))

    cdef object _stage_one(self, object value):
        cdef Packed packed = new_packed()
        put_text(packed, noted(packed, value, "key", -1), True)
        return packed

    cdef Packed _stage(self, object values):
        cdef Py_ssize_t row
        values = one_column(values, "keys")
        if isinstance(values, ndarray):
            values = values.tolist()
        cdef Packed packed = packed_batch(len(values))
        for row in range(len(values)):
            put_text(packed, noted(packed, values[row], "keys", row), True)
            packed.end_item()
            if packed.kinds[0] and packed.kinds[1]:
                raise TypeError(f"keys{at_row(row)}: keys must be all str or all bytes")
        return packed

    cdef object _value(self, Bytes value):
        return read_text(<const unsigned char*>value.data, value.size, self.kinds[0])

    cdef object _value_after(self, Bytes value, Bytes before, object was):
        return was if same_bytes(value, before) else self._value(value)

    def _load(self, cnp.ndarray blob not None, ends, ids):
        cdef Column column = STR_COLUMN if self.kinds[0] else BYTES_COLUMN
        cdef cnp.ndarray offsets = checked_ends(blob, ends)
        cdef Py_ssize_t row, start = 0
        for row in range(offsets.shape[0]):
            if not (self.kinds[0] or self.kinds[1]) or words_of(offsets)[row] - start < 2:
                raise ValueError("it is damaged: a key is missing")
            start = words_of(offsets)[row]
        self._add_packed(blob, offsets, ids, &column, 1)

    @cython.final
    cdef object _select(self, object condition, bint count, Paging paging, bint keys):
        cdef Packed out = new_packed()
        cdef Window window
        if type(condition) is Prefix:
            noted(out, (<Prefix>condition).text, "prefix", -1)
        else:
            for bound in ((<Range>condition).low, (<Range>condition).high):
                if bound is not None:
                    noted(out, bound, "a bound", -1)
        self._admit(out)
        low, high, _ = interval_of(out, BYTES_COLUMN if out.kinds[1] else STR_COLUMN, 0, condition,
                                   "key")
        lock(self, READ, True)
        try:
            window = between(self._rank(low), self._rank(high))
            return window.count if count else self._list(page_of(window, paging), paging.reverse,
                                                         keys)
        finally:
            unlock(self)

    def range(self, low=None, high=None, inclusive=(True, True), bint reverse=False, offset=0,
              limit=None, bint keys=False):
        """Return the ids of the keys from `low` to `high`, in (key, id) order. None is open.

        With `keys`, (id, key) pairs. O(log n + m).

        >>> zset.LexIndex(["pear", "fig", "plum"]).range("a", "pf", keys=True)
        [(1, 'fig'), (0, 'pear')]
        """
        return self._select(Range(low, high, inclusive), False, to_paging(offset, limit, reverse),
                            keys)

    def prefix(self, prefix, bint reverse=False, offset=0, limit=None, bint keys=False):
        """Return the ids of the keys that start with `prefix`, as `range` does. O(log n + m).

        >>> zset.LexIndex(["pear", "fig", "plum"]).prefix("p")
        [0, 2]
        """
        return self._select(Prefix(prefix), False, to_paging(offset, limit, reverse), keys)

    def count(self, low=None, high=None, inclusive=(True, True)):
        """Count the keys from `low` to `high`. O(log n).

        >>> zset.LexIndex(["pear", "fig", "plum"]).count("g")
        2
        """
        return self._select(Range(low, high, inclusive), True, everything(False), False)

    def count_prefix(self, prefix):
        """Count the keys that start with `prefix`. O(log n).

        >>> zset.LexIndex(["pear", "fig", "plum"]).count_prefix("pl")
        1
        """
        return self._select(Prefix(prefix), True, everything(False), False)


cdef inline object noted(Packed out, object key, str name, Py_ssize_t row):
    """A key, once `out` has noted whether it is str or bytes."""
    if isinstance(key, str):
        out.kinds[0] = 1
    elif isinstance(key, bytes):
        out.kinds[1] = 1
    elif key is None or (isinstance(key, float) and key != key):
        raise ValueError(f"{name}{at_row(row)}: a key is missing")
    else:
        raise TypeError(f"{name}{at_row(row)}: expected str or bytes, not {kind_of(key)}")
    return key
