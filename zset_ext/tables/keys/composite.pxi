# CompositeIndex: a key is a packed tuple, and then the id.
#
# A query is a skip scan. It tests the record that it has reached, a column at a time; the first
# column that fails tells how far to jump, and a record that passes tells where its run ends. So the
# cost follows the number of runs, and never passes that of reading the records in between.


@cython.binding(False)
cdef class TupleTable(KeyTable):
    def __init__(self, RowCodec codec not None, id_type):
        self._open(codec, id_type)

    def _find(self, ids, where, bint reverse, offset, limit, bytes position):
        """Append the matches past a key to the list `ids`, and return the key of the last."""
        cdef Packed out = new_packed()
        cdef list conditions = (<RowCodec?>self._codec).conditions(where, out)
        cdef Paging paging = to_paging(offset, limit, reverse)
        cdef Window left, run, page
        cdef Reader reader = reader_of(&self.items)
        cdef Py_ssize_t last = -1, runs = 0
        read_lock(self)
        try:
            self._codec.admit(out)
            left = self._outer_window(conditions)
            if position is not None and reverse:
                left = between(left.start, min(left.start + left.count, self._rank(position)))
            elif position is not None:
                left = between(max(left.start, self._rank(position + b"\0")),
                               left.start + left.count)
            while paging.limit and left.count:
                runs += 1
                checkpoint(runs)
                run = self._next_run(conditions, &reader, &left, reverse)
                page = page_of(run, paging)
                paging.offset -= min(paging.offset, run.count)
                paging.limit -= page.count
                if page.count:
                    list.extend(ids, self._list(page, reverse, False))
                    last = page.start if reverse else page.start + page.count - 1
            if last >= 0:
                out.put_bytes(all_of(record_at(&reader, last)))
        finally:
            unlock(self)
        return out.take()

    def _count(self, where):
        cdef Packed out = new_packed()
        cdef list conditions = (<RowCodec?>self._codec).conditions(where, out)
        cdef Reader reader = reader_of(&self.items)
        cdef Py_ssize_t total = 0, runs = 0
        cdef Window left
        read_lock(self)
        try:
            self._codec.admit(out)
            left = self._outer_window(conditions)
            while left.count:
                runs += 1
                checkpoint(runs)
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
            value.size = value_size((<RowCodec>self._codec).codec.columns[number],
                                    <unsigned char*>value.data, record.split - at)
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
