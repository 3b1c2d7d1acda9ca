# Conditions on one column, and the intervals of packed values that they stand for.


@cython.final
cdef class Range:
    """Range(low=None, high=None, inclusive=(True, True))\n--\n
    A condition that matches the values from `low` to `high`.

    Use it in `CompositeIndex.find`, or in the `where=` of a query on attributes. It never matches a
    missing value. Finding its ends takes O(log n).

    Parameters
    ----------
    low, high : optional
        The ends of the range. None leaves an end open. In `where=`, an end may be an array with a
        value for each query.
    inclusive : (bool, bool), default (True, True)
        Whether a value equal to `low`, and one equal to `high`, matches.

    Examples
    --------
    >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
    >>> stock.find({"room": zset.Range(3, 5, inclusive=(False, True))})
    [0]
    """

    cdef readonly object low, high
    cdef Ends ends

    def __init__(self, low=None, high=None, inclusive=(True, True)):
        self.low, self.high, self.ends = low, high, to_ends(inclusive)

    @property
    def inclusive(self):
        """Whether the low end and the high end are included."""
        return self.ends.low_included, self.ends.high_included

    def __reduce__(self):
        return Range, (self.low, self.high, self.inclusive)

    def __eq__(self, other):
        return self.__reduce__() == other.__reduce__() if type(other) is Range else NotImplemented

    def __hash__(self):
        return hash(self.__reduce__())

    def __repr__(self):
        return f"Range({self.low!r}, {self.high!r}, inclusive={self.inclusive})"


@cython.final
cdef class Prefix:
    """Prefix(text)\n--\n
    A condition for `CompositeIndex.find` that matches the values that start with `text`.

    Finding them takes O(log n).

    Parameters
    ----------
    text : str or bytes
        The prefix, of the same type as the column.

    Examples
    --------
    >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
    >>> stock.find({"room": 3, "item": zset.Prefix("po")})
    [1]
    """

    cdef readonly object text

    def __init__(self, text):
        if not isinstance(text, (str, bytes)):
            raise TypeError(f"a prefix must be str or bytes, not {type_name(text)}")
        self.text = text

    def __reduce__(self):
        return Prefix, (self.text,)

    def __eq__(self, other):
        return self.text == other.text if type(other) is Prefix else NotImplemented

    def __hash__(self):
        return hash(self.text)

    def __repr__(self):
        return f"Prefix({self.text!r})"


@cython.final
cdef class Not:
    """Not(condition)\n--\n
    A condition that matches the values that another condition does not.

    Use it in `CompositeIndex.find`, or in the `where=` of a query on attributes. It never matches a
    missing value. It costs as much as the other condition: O(log n) for one range.

    Parameters
    ----------
    condition : value, Range, or set of them
        The condition to negate.

    Examples
    --------
    >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
    >>> stock.find({"room": zset.Not({4, 5})})
    [1]
    """

    cdef readonly object condition

    def __init__(self, condition):
        self.condition = condition

    def __reduce__(self):
        return Not, (self.condition,)

    def __eq__(self, other):
        return self.condition == other.condition if type(other) is Not else NotImplemented

    def __hash__(self):
        return ~hash(frozenset(self.condition) if type(self.condition) is set else self.condition)

    def __repr__(self):
        return f"Not({self.condition!r})"


cdef inline object without_nots(object condition, bint* negated):
    negated[0] = False
    while type(condition) is Not:
        condition, negated[0] = (<Not>condition).condition, not negated[0]
    return condition


cdef list union_of(list intervals):
    """Intervals, each as `interval_of` gives one, sorted and merged, without empty ones."""
    cdef list merged = []
    cdef tuple interval
    for interval in sorted(intervals):
        if merged and interval[0] < merged[-1][1]:
            if interval[1] > merged[-1][1]:
                merged[-1] = merged[-1][0], interval[1], False
        elif interval[0] < interval[1]:
            merged.append(interval)
    return merged


cdef bytes edge_at(Packed out, Column column, int number, object value, bint after, str name):
    """The bytes that divide a column's values just before one, or just after it."""
    cdef Fit fit = put_value(out, column, number, value, False, name, -1)
    return successor(out.take()) if after and fit == SAME else out.take()


cdef tuple interval_of(Packed out, Column column, int number, object condition, str name):
    """(low, high, whether it is one value): a value matches if low <= its bytes < high."""
    cdef Range span
    if type(condition) is Range:
        span = <Range>condition
        return (b"\x01" if span.low is None else
                edge_at(out, column, number, span.low, not span.ends.low_included, name),
                b"\xff" if span.high is None else
                edge_at(out, column, number, span.high, span.ends.high_included, name), False)
    if type(condition) is Prefix:
        text = (<Prefix>condition).text
        if column != (STR_COLUMN if isinstance(text, str) else BYTES_COLUMN):
            refuse_type(column, text, name, -1)
        put_text(out, text, False)
        low = out.take()
        return low, successor(low), False
    if put_value(out, column, number, condition, False, name, -1) != SAME:
        return out.take(), b"", False
    low = out.take()
    return low, successor(low), True


cdef list intervals_of(Packed out, Column column, int number, object condition, str name):
    """A condition, or a list of them, as sorted, disjoint, nonempty intervals."""
    cdef tuple interval
    cdef bint negated
    if type(condition) is Not:
        intervals = intervals_of(out, column, number, without_nots(condition, &negated), name)
        if not negated:
            return intervals
        lows = [b"\x01"] + [max(interval[1], b"\x01") for interval in intervals]
        highs = [interval[0] for interval in intervals] + [b"\xff"]
        return union_of([(low, high, False) for low, high in zip(lows, highs)])
    if type(condition) is Range or isinstance(condition, memoryview) or not is_batch(condition):
        interval = interval_of(out, column, number, condition, name)
        return [interval] if interval[0] < interval[1] else []
    if not (is_plain(condition) or isinstance(condition, (set, frozenset))):
        condition = foreign.read_column(condition, name).cells()
    return union_of([interval_of(out, column, number, one, name) for one in condition])
