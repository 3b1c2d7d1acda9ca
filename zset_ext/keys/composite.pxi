# CompositeIndex: a key is a packed tuple, and then the id.
#
# A query is a skip scan. It tests the record that it has reached, a column at a time; the first
# column that fails tells how far to jump, and a record that passes tells where its run ends. So the
# cost follows the number of runs, and never passes that of reading the records in between.


cdef class TupleTable(PackedTable):
    cdef Codec codec
    cdef dict numbers  # Of the columns, by name.
    cdef object page_type

    def __init__(self, columns, id_type, page_type):
        if not isinstance(columns, Mapping) or not all([type(name) is str for name in columns]):
            raise TypeError("columns must map each column's name, a str, to its type")
        self._open(id_type)
        codec = Codec(*columns.values())
        codec.names = tuple([f"column {name!r}" for name in columns])
        self.numbers = {name: number for number, name in enumerate(columns)}
        self.codec, self.page_type = codec, page_type

    @property
    def columns(self):
        """Each column's name and type, in order."""
        return dict(zip(self.numbers, self._codec().types))

    @cython.final
    cdef inline Codec _codec(self):
        if self.codec is None:
            raise RuntimeError(f"this {kind_of(self)} has not been initialised")
        return self.codec

    cdef int _refuse_mixture(self, int number) except -1:
        raise ValueError(f"{self.codec.names[number]}: a time with no zone cannot be ordered "
                         "against a time with a zone")

    cdef object _stage_one(self, object value):
        cdef Packed packed = new_packed()
        self._put_row(packed, value, -1)
        return packed

    @cython.final
    cdef inline int _put_row(self, Packed out, object values, Py_ssize_t row) except -1:
        if type(values) is not tuple and (isinstance(values, Mapping) or hasattr(values, "keys")):
            values = tuple([self._pick(values, name, row) for name in self.numbers])
        return self._codec().put_row(out, values, True, row)

    @cython.final
    cdef object _pick(self, object source, str name, Py_ssize_t row):
        try:
            return source[name]
        except (KeyError, ValueError):
            raise ValueError(f"values{at_row(row)}: there is no column {name!r}") from None

    cdef Packed _stage(self, object values):
        cdef Codec codec = self._codec()
        cdef Packed packed
        cdef Py_ssize_t row, count
        cdef int number
        if isinstance(values, Mapping) or hasattr(values, "columns") or (
                isinstance(values, ndarray) and values.dtype.names):
            columns = [cells_of(self._pick(values, name, -1), name) for name in self.numbers]
            if len({len(cells) for cells in columns}) > 1:
                raise ValueError("the columns must be of one length")
            count = len(columns[0])
            packed = packed_batch(count)
            for row in range(count):
                for number in range(codec.count):
                    put_value(packed, codec.columns[number], number, (<list>columns[number])[row],
                              True, <str>codec.names[number], row)
                packed.end_item()
            return packed
        values = list_or_array(values, "values")
        packed = packed_batch(len(values))
        for row in range(len(values)):
            self._put_row(packed, values[row], row)
            packed.end_item()
        return packed

    cdef object _value(self, Bytes value):
        return self.codec.read_row(value, 0, None)

    cdef object _value_after(self, Bytes value, Bytes before, object was):
        return self.codec.read_row(value, shared_start(value, before), <tuple>was)

    def _load(self, cnp.ndarray blob not None, ends, ids):
        self._add_packed(blob, ends, ids, self._codec().columns, self.codec.count)

    @cython.final
    cdef list _conditions(self, object where, Packed out):
        """Each column's intervals, or None, up to the last column that has any."""
        cdef Codec codec = self._codec()
        cdef list conditions = []
        cdef int number
        if where is None:
            return conditions
        if type(where) is not dict and not isinstance(where, Mapping):
            raise TypeError(f"where must be a dict of conditions, not {kind_of(where)}")
        for name, condition in where.items():
            if name not in self.numbers:
                raise ValueError(f"there is no column {name!r}, only {list(self.numbers)}")
            number = self.numbers[name]
            while len(conditions) <= number:
                conditions.append(None)
            conditions[number] = intervals_of(out, codec.columns[number], number, condition,
                                              <str>codec.names[number])
        return conditions

    def find(self, where=None, bint reverse=False, offset=0, limit=None, after=None):
        """Return the ids whose columns meet the conditions, in order, as a list with a `cursor`.

        `where` maps any columns' names to a value, None for missing, a `Range`, a `Prefix`, or a
        list of those. `after` takes an earlier page's cursor. O(log n) for each run of matches, and
        for each distinct value of a leading column left out, plus O(m).

        >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
        >>> stock.find({"item": zset.Prefix("p")})
        [1, 0]
        """
        cdef Packed out = new_packed()
        cdef list conditions = self._conditions(where, out), ids = []
        cdef Paging paging = to_paging(offset, limit, reverse)
        cdef bytes position = None if after is None else self.page_type._position(
            after, self.codec.types)
        cdef Window left, run, page
        cdef Reader reader = reader_of(&self.items)
        cdef Py_ssize_t last = -1
        found = self.page_type()
        lock(self, READ, True)
        try:
            self._admit(out)
            left = self._outer_window(conditions)
            if position is not None and reverse:
                left = between(left.start, min(left.start + left.count, self._rank(position)))
            elif position is not None:
                left = between(max(left.start, self._rank(position + b"\0")),
                               left.start + left.count)
            while paging.limit and left.count:
                run = self._next_run(conditions, &reader, &left, reverse)
                page = page_of(run, paging)
                paging.offset -= min(paging.offset, run.count)
                paging.limit -= page.count
                if page.count:
                    ids += self._list(page, reverse, False)
                    last = page.start if reverse else page.start + page.count - 1
            if last >= 0:
                out.put_bytes(all_of(record_at(&reader, last)))
        finally:
            unlock(self)
        list.extend(found, ids)
        found._last, found._types = out.take(), self.codec.types
        return found

    def count(self, where=None):
        """Count what `find` would return, without reading the runs of matches. O(log n) a run.

        >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
        >>> stock.count({"room": [3, 4]})
        1
        """
        cdef Packed out = new_packed()
        cdef list conditions = self._conditions(where, out)
        cdef Reader reader = reader_of(&self.items)
        cdef Py_ssize_t total = 0
        cdef Window left
        lock(self, READ, True)
        try:
            self._admit(out)
            left = self._outer_window(conditions)
            while left.count:
                total += self._next_run(conditions, &reader, &left, False).count
        finally:
            unlock(self)
        return total

    @cython.final
    cdef Window _outer_window(self, list conditions) except *:
        """The ranks that the leading conditions allow. If that settles it, they are all dropped."""
        cdef bytes low = b"", high = None
        cdef list intervals
        if [] in conditions:
            return Window(0, 0)
        for number, intervals in enumerate(conditions):
            if intervals is None:
                break
            low, high = low + intervals[0][0], low + intervals[-1][1]
            if len(intervals) == 1 and number == len(conditions) - 1:
                conditions.clear()
            if len(intervals) > 1 or not intervals[0][2]:
                break
        return between(self._rank(low), self._rank(high))

    @cython.final
    cdef Window _next_run(self, list conditions, Reader* reader, Window* left,
                          bint reverse) except *:
        """Move past the next stretch of `left`, and return it if it matches, or else nothing."""
        cdef Window run = left[0]
        cdef Py_ssize_t rank = left.start + left.count - 1 if reverse else left.start, at = 0, stop
        cdef const Record* record = record_at(reader, rank)
        cdef Bytes value
        cdef bint matches = True
        cdef bytes edge = None
        cdef int number
        for number in range(len(conditions)):
            value.data = <char*>record.data + at
            value.size = value_size(self.codec.columns[number], <unsigned char*>value.data,
                                    record.split - at)
            if conditions[number] is not None:
                edge = next_edge(<list>conditions[number], value, reverse, &matches)
                if not matches or number == len(conditions) - 1:
                    break
            at += value.size
        if edge is None:
            left.count = 0
            return run
        stop = self._rank_near(reader, rank, Bytes(<char*>record.data, at), bytes_in(edge), reverse)
        stop = max(run.start, min(stop, run.start + run.count))
        left[0] = between(run.start, stop) if reverse else between(stop, run.start + run.count)
        return Window(stop if reverse else run.start, (run.count - left.count) * matches)

    @cython.final
    cdef Py_ssize_t _rank_near(self, Reader* reader, Py_ssize_t rank, Bytes start, Bytes rest,
                               bint reverse) except -1:
        """The rank of a key, given in two parts, that may lie just past the record at `rank`."""
        cdef Py_ssize_t beside = rank - 1 if reverse else rank + 1
        cdef Bytes key
        cdef int order
        if 0 <= beside < self.items.size:
            key = all_of(record_at(reader, beside))
            prefetch(record_at(reader, max(reader.first, min(
                beside + 6 * (beside - rank), reader.first + reader.leaf.count - 1))))
            order = compare_bytes(Bytes(key.data, min(key.size, start.size)), start) or (
                compare_bytes(Bytes(key.data + start.size, key.size - start.size), rest))
            if (order < 0) == reverse:
                return max(rank, beside)
        return rank_of_bytes(&self.items, start, rest)


cdef bytes next_edge(list intervals, Bytes value, bint reverse, bint* inside):
    """The next end of an interval that a scan meets, going on from a value."""
    cdef Py_ssize_t low = 0, high = 2 * len(intervals), middle
    while low < high:  # Count the ends at or below the value.
        middle = (low + high) // 2
        if compare_bytes(bytes_in((<tuple>intervals[middle // 2])[middle % 2]), value) <= 0:
            low = middle + 1
        else:
            high = middle
    inside[0] = low % 2
    low -= reverse
    if 0 <= low < 2 * len(intervals):
        return (<tuple>intervals[low // 2])[low % 2]
    return b"" if reverse else b"\xff"


cdef list cells_of(object source, str name):
    """A column of a table as Python values, with None for each that is NaN or otherwise missing."""
    if not is_batch(source) or getattr(source, "ndim", 1) != 1:
        raise ValueError(f"column {name!r} must be one-dimensional")
    dtype = getattr(source, "dtype", None)
    if isinstance(source, ndarray) and hasattr(source, "mask"):
        source = list_or_array(source, f"column {name!r}")
    if getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) != 8:
        cells = list(source.array if hasattr(source, "array") else source)  # Not widened.
    elif isinstance(dtype, np.dtype) and dtype.kind == "M":
        times = np.asarray(source)
        return [None if gap else time for time, gap in zip(times, np.isnat(times).tolist())]
    else:
        cells = source.tolist() if hasattr(source, "tolist") else list(source)
    if getattr(dtype, "kind", "") in ("i", "u", "b") and isinstance(dtype, np.dtype):
        return cells
    return [cell if type(cell) is str or type(cell) is int or not is_missing(cell) else None
            for cell in cells]


cdef bint is_missing(object cell) except -1:
    if type(cell) is Decimal:
        return cell.is_nan()
    return kind_of(cell) == "NAType" or (cell != cell) is not False and bool(np.all(cell != cell))
