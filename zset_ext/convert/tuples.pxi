# Tuples to keys and back.

cdef enum:
    MAX_COLUMNS = 64


cdef class Codec:
    cdef Column columns[MAX_COLUMNS]
    cdef int count
    cdef tuple names  # For messages.
    cdef readonly tuple types

    def __init__(self, *types):
        if self.count:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        known = column_types()
        if not 1 <= len(types) <= MAX_COLUMNS:
            raise ValueError(f"there must be 1 to {MAX_COLUMNS} columns, not {len(types)}")
        for number, kind in enumerate(types):
            if not any([kind is other for other in known]):
                raise TypeError(f"a column's type must be one of {', '.join(COLUMN_NAMES)}, "
                                f"not {kind!r}")
            self.columns[<int>number] = <Column><int>known.index(kind)
        self.names = tuple([f"column {number}" for number in range(len(types))])
        self.types, self.count = types, len(types)

    @cython.final
    cdef int put_row(self, Packed out, object values, bint whole, Py_ssize_t row) except -1:
        cdef int number
        if type(values) is not tuple:
            if not is_batch(values) or isinstance(values, (Mapping, set, frozenset)):
                raise TypeError(f"values{at_row(row)}: expected a tuple, not {type_name(values)}")
            values = tuple(values if is_plain(values) or is_record(values) else
                           foreign.read_column(values, "values" + at_row(row)).cells())
        cdef tuple cells = <tuple>values
        if len(cells) > self.count or (whole and len(cells) < self.count):
            raise ValueError(f"values{at_row(row)}: expected {self.count} columns, "
                             f"not {len(cells)}")
        for number in range(len(cells)):
            put_value(out, self.columns[number], number, cells[number], True,
                      <str>self.names[number], row)
        return 0

    @cython.final
    cdef tuple read_row(self, Bytes key):
        cdef tuple values = PyTuple_New(self.count)
        cdef const unsigned char* data = <const unsigned char*>key.data
        cdef Py_ssize_t size, at = 0
        cdef int number
        for number in range(self.count):
            size = value_size(self.columns[number], data + at, key.size - at)
            if size < 0:
                raise ValueError(f"not a key of this codec: {self.names[number]}, at byte {at}, "
                                 f"holds no {COLUMN_NAMES[<int>self.columns[number]]}")
            set_item(values, number, read_value(self.columns[number], data + at, size))
            at += size
        if at != key.size:
            raise ValueError(f"not a key of this codec: {key.size - at} bytes are left over")
        return values

    def pack(self, values):
        """Convert a tuple to a key that sorts as the tuple does. O(the key's length).

        Parameters
        ----------
        values : tuple
            A value, or None, for each column.

        Returns
        -------
        bytes
            The key.

        Examples
        --------
        >>> codec = zset.KeyCodec(int, str)
        >>> codec.pack((9, "z")) < codec.pack((10, "a"))
        True
        """
        cdef Packed out = new_packed()
        self.put_row(out, values, True, -1)
        return out.take()

    def unpack(self, data):
        """Convert a key back to its tuple. O(the key's length).

        Parameters
        ----------
        data : bytes
            A key from `pack`.

        Returns
        -------
        tuple
            A value, or None, for each column.

        Raises
        ------
        ValueError
            If this codec could not have made the key.

        Examples
        --------
        >>> codec = zset.KeyCodec(int, str)
        >>> codec.unpack(codec.pack((9, None)))
        (9, None)
        """
        return self.read_row(bytes_in(data if type(data) is bytes else bytes(memoryview(data))))

    def prefix_range(self, values):
        """Return the range of the keys that start with some values. O(their length).

        Parameters
        ----------
        values : tuple
            Values for the first columns.

        Returns
        -------
        low : bytes
            The start of the range.
        high : bytes or None
            The end: a key starts with the values exactly if `low <= key < high`. None means no end.

        Examples
        --------
        >>> codec = zset.KeyCodec(int, str)
        >>> low, high = codec.prefix_range((9,))
        >>> low <= codec.pack((9, "z")) < high
        True
        """
        cdef Packed out = new_packed()
        self.put_row(out, values, False, -1)
        low = out.take()
        return low, successor(low)
