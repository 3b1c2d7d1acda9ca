# Values that are packed as key columns: one text for a LexIndex, or a row for a CompositeIndex.


@cython.final
cdef class TextCodec(BytesCodec):
    """Its two kinds are str and bytes. `owner` names its index in errors."""

    cdef str owner

    def __init__(self, key_type, str owner not None):
        if key_type is not None and key_type is not str and key_type is not bytes:
            raise TypeError(f"key_type must be str or bytes, not {key_type!r}")
        self.kinds[0], self.kinds[1], self.owner = key_type is str, key_type is bytes, owner

    @property
    def key_type(self):
        return str if self.kinds[0] else bytes if self.kinds[1] else None

    cdef int admit(self, Packed staged) except -1:
        if mixed_columns(self, staged):
            held = self.key_type
            raise TypeError("keys must be all str or all bytes"
                            + (f", and this {self.owner} holds {held.__name__}" if held else ""))
        return 0

    cdef Packed stage_one(self, object value):
        cdef Packed packed = new_packed()
        put_text(packed, noted(packed, value, "key", -1), True)
        return packed

    cdef Packed stage(self, object values):
        cdef Py_ssize_t row
        name = "keys"
        if is_foreign(values):
            values, name = with_label(values, name)
        values = one_column(values, name)
        if isinstance(values, Times):
            raise TypeError("keys must be str or bytes, not times")
        if isinstance(values, ndarray):
            values = list_of(values)
        cdef Packed packed = packed_batch(len(values))
        for row in range(len(values)):
            checkpoint(row)
            put_text(packed, noted(packed, values[row], name, row), True)
            packed.end_item()
            if packed.kinds[0] and packed.kinds[1]:
                raise TypeError(f"{name}{at_row(row)}: keys must be all str or all bytes")
        return packed

    cdef object value(self, Bytes value):
        return read_text(<const unsigned char*>value.data, value.size, self.kinds[0])

    cdef Packed stage_saved(self, cnp.ndarray blob, object ends):
        cdef Column column = STR_COLUMN if self.kinds[0] else BYTES_COLUMN
        cdef cnp.ndarray offsets = checked_ends(blob, ends)
        cdef Py_ssize_t row, start = 0
        for row in range(offsets.shape[0]):
            if not (self.kinds[0] or self.kinds[1]) or words_of(offsets)[row] - start < 2:
                raise ValueError("it is damaged: a key is missing")
            start = words_of(offsets)[row]
        return checked_keys(blob, offsets, &column, 1)

    cdef tuple interval(self, object condition, Packed out):
        """interval_of a Range or a Prefix. `out` notes its kinds, for `admit`."""
        if type(condition) is Prefix:
            noted(out, (<Prefix>condition).text, "prefix", -1)
        else:
            for bound in ((<Range?>condition).low, (<Range>condition).high):
                if bound is not None:
                    noted(out, bound, "a bound", -1)
        self.admit(out)
        return interval_of(out, BYTES_COLUMN if out.kinds[1] else STR_COLUMN, 0, condition, "key")

    def encode_condition(self, condition):
        """(low, high): `low <= entry < high` for just the entries whose keys meet the condition."""
        return self.interval(condition, new_packed())[:2]

    def decode(self, encoded):
        blob, ends = join_texts(list_of(encoded))
        self.stage_saved(blob, ends)  # It refuses bytes that are not a key.
        return BytesCodec.decode(self, encoded)

    def split(self, list entries not None):
        """The encoded key that each entry starts with, and the rest of each."""
        cdef Column column = STR_COLUMN if self.kinds[0] else BYTES_COLUMN
        return split_keys(entries, &column, 1)


@cython.final
cdef class RowCodec(BytesCodec):
    """Named columns. A column's two kinds are times without a zone and times with one.

    `aware` is as the property, for an index whose first values have decided that.
    """

    cdef Codec codec
    cdef readonly tuple types
    cdef dict numbers  # Of the columns, by name.

    def __cinit__(self, columns, dict aware=None):
        if not isinstance(columns, Mapping) or not all([type(name) is str for name in columns]):
            raise TypeError("columns must be a dict from each column's name, a str, to its type, "
                            f"such as {{'age': int}}, not {shown(columns)}")
        self.codec = Codec(*columns.values())
        self.types = self.codec.types
        self.codec.names = tuple([f"column {name!r}" for name in columns])
        self.numbers = {name: number for number, name in enumerate(columns)}
        for name, has_zone in (aware or {}).items():
            self.kinds[<int><bint>has_zone] |= <word>1 << <int>self.numbers[name]

    @property
    def columns(self):
        return dict(zip(self.numbers, self.codec.types))

    @property
    def aware(self):
        """For each column that has held a time, whether its times have a zone."""
        decided = self.kinds[0] | self.kinds[1]
        return {name: bool(<object>self.kinds[1] >> number & 1)
                for name, number in self.numbers.items() if <object>decided >> number & 1}

    cdef int admit(self, Packed staged) except -1:
        if mixed_columns(self, staged):
            raise ValueError(f"{self.codec.names[low_bit(mixed_columns(self, staged))]}: a time "
                             "with no zone cannot be ordered against a time with a zone")
        return 0

    cdef Packed stage_saved(self, cnp.ndarray blob, object ends):
        return checked_keys(blob, checked_ends(blob, ends), self.codec.columns, self.codec.count)

    cdef Packed stage_one(self, object value):
        cdef Packed packed = new_packed()
        self.put_row(packed, value, -1)
        return packed

    cdef inline int put_row(self, Packed out, object values, Py_ssize_t row) except -1:
        if type(values) is not tuple and (hasattr(values, "keys") or is_record(values)):
            values = tuple([self.cell_named(values, name, row) for name in self.numbers])
        return self.codec.put_row(out, values, True, row)

    cdef object cell_named(self, object source, str name, Py_ssize_t row):
        try:
            return source[name]
        except (KeyError, ValueError):
            raise ValueError(f"values{at_row(row)}: there is no column {name!r}") from None

    cdef list cells_by_column(self, object values):
        """The cells of each of our columns, and no others; None if it is not a table."""
        if isinstance(values, Mapping):
            values = {name: self.cell_named(values, name, -1) for name in self.numbers}
            for name, source in values.items():
                if not is_batch(source):
                    raise ValueError(f"column {name!r} must be one-dimensional")
        table = foreign.read_table(values, "values")
        if table is None:
            return None
        columns = [table.column(name, "values") for name in self.numbers]
        for column in columns:
            if column.values.ndim != 1:
                raise ValueError(f"column {column.name!r} must be one-dimensional")
        return [column.cells() for column in columns]

    cdef Packed stage(self, object values):
        cdef Packed packed
        cdef Py_ssize_t row, count
        cdef int number
        columns = None if is_plain(values) else self.cells_by_column(values)
        if columns is not None:
            count = len(columns[0])
            packed = packed_batch(count)
            for row in range(count):
                checkpoint(row)
                for number in range(self.codec.count):
                    put_value(packed, self.codec.columns[number], number, (
                        <list>columns[number])[row], True, <str>self.codec.names[number], row)
                packed.end_item()
            return packed
        values = list_or_array(values, "values", True)
        packed = packed_batch(len(values))
        for row in range(len(values)):
            checkpoint(row)
            self.put_row(packed, values[row], row)
            packed.end_item()
        return packed

    cdef object value(self, Bytes value):
        return self.codec.read_row(value)

    cdef list conditions(self, object where, Packed out):
        """Each column's intervals, or None, up to the last column that has any."""
        cdef list conditions = []
        cdef int number
        if where is None:
            return conditions
        if type(where) is not dict and not isinstance(where, Mapping):
            raise TypeError(f"where must be a dict of conditions, not {type_name(where)}")
        for name, condition in where.items():
            if name not in self.numbers:
                raise ValueError(f"where: there is no column {name!r}, only {list(self.numbers)}")
            number = self.numbers[name]
            while len(conditions) <= number:
                conditions.append(None)
            conditions[number] = intervals_of(out, self.codec.columns[number], number, condition,
                                              <str>self.codec.names[number])
        return conditions

    def encode_conditions(self, where):
        """`conditions`, where an interval is (low, high, whether it is one value)."""
        cdef Packed out = new_packed()
        conditions = self.conditions(where, out)
        self.admit(out)
        return conditions

    def split(self, list entries not None):
        """The encoded row that each entry starts with, and the rest of each."""
        return split_keys(entries, self.codec.columns, self.codec.count)


cdef tuple split_keys(list entries, const Column* columns, int count):
    cdef list keys = [], rests = []
    cdef Py_ssize_t at, size
    cdef Bytes view
    cdef int number
    for entry in entries:
        checkpoint(len(keys))
        view, at = bytes_in(<bytes?>entry), 0
        for number in range(count):
            size = value_size(columns[number], <const unsigned char*>view.data + at, view.size - at)
            if size < 0:
                raise ValueError("an entry does not start with a key of this codec")
            at += size
        keys.append(PyBytes_FromStringAndSize(view.data, at))
        rests.append(PyBytes_FromStringAndSize(view.data + at, view.size - at))
    return keys, rests


cdef inline word mixed_columns(BytesCodec codec, Packed staged) noexcept:
    """A bit for each column that would hold both of two kinds that have no order between them."""
    return (codec.kinds[0] | staged.kinds[0]) & (codec.kinds[1] | staged.kinds[1])


cdef Packed checked_keys(cnp.ndarray blob, cnp.ndarray offsets, const Column* columns, int count):
    cdef Packed keys = packed_batch(offsets.shape[0])
    cdef Py_ssize_t row, at = 0, end, size
    cdef int number
    keys.put_bytes(Bytes(<char*>words_of(blob), blob.shape[0]))
    for row in range(offsets.shape[0]):
        checkpoint(row)
        end = keys.ends.words[row] = words_of(offsets)[row]
        for number in range(count):
            size = value_size(columns[number], keys.data + at, end - at)
            if size < 0 or (number == count - 1 and at + size != end):
                raise ValueError(f"it is damaged: row {row} is not a key")
            if columns[number] == DATETIME_COLUMN and size > 1:
                keys.kinds[keys.data[at] - VALUE_TAG] |= <word>1 << number
            elif columns[number] == STR_COLUMN and not is_ascii(<char*>keys.data + at, size):
                text_of(<char*>keys.data + at, size, True)  # It refuses what is not UTF-8.
            at += size
    keys.count = offsets.shape[0]
    return keys


cdef inline object noted(Packed out, object key, str name, Py_ssize_t row):
    """Check that a key is str or bytes, record which in `out.kinds`, and return the key."""
    if type(key) is not str:
        refuse_own_equality(key, name, row)
    if isinstance(key, str):
        out.kinds[0] = 1
    elif isinstance(key, bytes):
        out.kinds[1] = 1
    elif key is None or (isinstance(key, float) and key != key):
        raise ValueError(f"{name}{at_row(row)}: a key is missing{NULL_REMEDY if row >= 0 else ''}")
    else:
        raise TypeError(f"{name}{at_row(row)}: expected str or bytes, not {type_name(key)}")
    return key
