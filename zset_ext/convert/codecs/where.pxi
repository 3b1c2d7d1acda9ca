# `where=`: conditions on attributes, as the intervals of cells that the kernels test.


cdef inline void put_interval(Attribute attribute, Cut low, Cut high, word* bounds) noexcept:
    """The least and the greatest cell between two cuts; if there is none, the reverse."""
    cdef word least = 0, greatest = ~(<word>0), first = low.key
    cdef word last = greatest if high.past_all else high.key - 1
    if attribute.is_float:
        least, greatest = float_key(-INFINITY), float_key(INFINITY)
        last -= last == float_key(0.0) - 1  # That is -0.0, which would compare equal to 0.0.
    first, last = max(first, least), min(last, greatest)
    if low.past_all or (high.key == 0 and not high.past_all) or first > last:
        first, last = greatest, least
    bounds[0], bounds[1] = attribute.cell(first), attribute.cell(last)


cdef Range as_range(Attribute attribute, object condition):
    """A value is the range from itself to itself."""
    if type(condition) is Range:
        return <Range>condition
    if condition is None:
        raise foreign.NullError(f"{attribute.title}: a condition cannot be None, since attributes "
                                "are never missing; to match any value, leave it out of where")
    cdef Range span = Range.__new__(Range)
    span.low = span.high = (<object><int>condition) if type(condition) is bool else condition
    span.ends = Ends(True, True)
    return span


cdef inline int cut_range(Attribute attribute, Range span, Cut* cuts) except -1:
    attribute.codec.cut(span.low, BEFORE if span.ends.low_included else AFTER, attribute.title, 0,
                        cuts)
    return attribute.codec.cut(span.high, AFTER if span.ends.high_included else BEFORE,
                               attribute.title, 1, cuts + 1)


cdef inline object cut_as_int(Cut cut):
    return FAR if cut.past_all else cut.key


cdef inline Cut cut_from_int(object place) except *:
    return Cut(0, True) if place >= FAR else Cut(place, False)


@cython.final
@cython.internal
@cython.freelist(4)
cdef class Conditions:
    """Read before the table's lock is taken. `bind` needs the lock, and comes before any use."""

    cdef Condition items[MAX_ATTRIBUTES]
    cdef word one_interval[MAX_ATTRIBUTES][2]
    cdef int count, shared
    cdef unsigned columns
    cdef list memory
    cdef list labels  # For each condition on labels: its attribute, and the labels.

    cdef inline Where all(self) noexcept:
        return Where(&self.items[0], self.count)

    cdef word* reserve(self, Condition* condition, Py_ssize_t intervals) except NULL:
        cdef Scratch memory
        if intervals <= 1:
            condition.bounds = self.one_interval[self.count]
        else:
            memory = scratch(2 * intervals)
            self.memory = [memory] if self.memory is None else self.memory + [memory]
            condition.bounds = memory.words
        return <word*>condition.bounds

    cdef int read(self, Attribute attribute, object wanted, Py_ssize_t queries) except -1:
        """`queries` is -1 for a call that has none."""
        cdef Condition condition = Condition(attribute.column, attribute.is_float, False, NULL, 1,
                                             0)
        cdef Cut cuts[2]
        cdef Range span
        cdef int at = self.count
        if self.columns >> attribute.column & 1:
            raise ValueError(f"where has two conditions on the {attribute.title}")
        wanted = without_nots(wanted, &condition.negated)
        cdef bint is_set = isinstance(wanted, (set, frozenset))
        if not is_set and type(wanted) is not Range and type(wanted) is not bool and (
                is_batch(wanted) and not hasattr(wanted, "__array__")
                and not is_foreign(wanted)):
            raise TypeError(
                f"{attribute.title}: a {type_name(wanted)} is ambiguous as a condition; give a "
                "set to match any of its values, a Range for the values between two, or an array "
                "for one value for each query")
        if attribute.codec is None:
            self.read_labels(attribute, wanted, is_set, queries, &condition)
        elif is_set:
            self.read_set(attribute, wanted, &condition)
        else:
            span = as_range(attribute, wanted)
            if is_column(span.low) or is_column(span.high):
                self.read_columns(attribute, span, span is wanted, queries, &condition)
            else:
                cut_range(attribute, span, cuts)
                put_interval(attribute, cuts[0], cuts[1], self.reserve(&condition, 1))
        if condition.step == 0:
            self.items[at], at = self.items[self.shared], self.shared
            self.shared += 1
        self.items[at] = condition
        self.count += 1
        self.columns |= 1u << attribute.column
        return 0

    cdef int read_set(self, Attribute attribute, object wanted, Condition* condition) except -1:
        cdef list intervals = []
        cdef Cut cuts[2]
        cdef Py_ssize_t at
        for one in list_of(wanted):
            checkpoint(len(intervals))
            cut_range(attribute, as_range(attribute, one), cuts)
            if attribute.is_float:  # No interval may turn out empty, or the order would break.
                cuts[0].key = max(cuts[0].key, float_key(-INFINITY))
                cuts[0].key += cuts[0].key == float_key(0.0) - 1
                cuts[0].past_all = cuts[0].key > float_key(INFINITY)
            intervals.append((cut_as_int(cuts[0]), cut_as_int(cuts[1]), False))
        intervals = union_of(intervals)
        condition.count = len(intervals)
        cdef word* bounds = self.reserve(condition, condition.count)
        for at in range(condition.count):
            checkpoint(at)
            put_interval(attribute, cut_from_int(intervals[at][0]), cut_from_int(intervals[at][1]),
                         bounds + 2 * at)
        return 0

    cdef int read_columns(self, Attribute attribute, Range span, bint open_ends,
                          Py_ssize_t queries, Condition* condition) except -1:
        cdef Batch lows = cuts_for_each(attribute, span.low, BEFORE if span.ends.low_included
                                        else AFTER, 0 if open_ends else None, queries)
        cdef Batch highs = cuts_for_each(attribute, span.high, AFTER if span.ends.high_included
                                         else BEFORE, 1, queries)
        cdef Py_ssize_t row, low_step = lows.rows.count > 1, high_step = highs.rows.count > 1
        cdef word* bounds = self.reserve(condition, queries)
        for row in range(queries):
            checkpoint(row)
            put_interval(attribute, (<Cut*>lows.rows.data)[row * low_step],
                         (<Cut*>highs.rows.data)[row * high_step], bounds + 2 * row)
        condition.step = 2
        return 0

    cdef int read_labels(self, Attribute attribute, object wanted, bint is_set, Py_ssize_t queries,
                         Condition* condition) except -1:
        if type(wanted) is Range or type(wanted) is Prefix:
            raise TypeError(f"{attribute.title} holds str labels, which can only be tested for "
                            f"equality; give a str or a set of them, not a {type_name(wanted)}")
        if is_set:
            labels = [to_label(one, attribute.title, -1) for one in list_of(wanted)]
        elif is_batch(wanted):
            labels = to_labels(one_column(wanted, attribute.title), attribute.title)
            require_one_each(attribute, len(labels), queries)
            condition.step = 2
        else:
            labels = [to_label(wanted, attribute.title, -1)]
        self.reserve(condition, len(labels))
        if self.labels is None:
            self.labels = []
        self.labels.append((attribute, labels))
        return 0

    cdef int bind(self) except -1:
        """Look up the labels' codes. One that no entry has gets a code that none has."""
        cdef Attribute attribute
        cdef Condition* condition
        cdef word* bounds
        cdef list labels
        cdef Py_ssize_t at
        for attribute, labels in self.labels or ():
            condition = &self.items[0]
            while condition.column != attribute.column:
                condition += 1
            bounds = <word*>condition.bounds
            for at in range(len(labels)):
                checkpoint(at)
                bounds[at] = attribute.codes.get(labels[at], INT64_MAX)
            if condition.step == 0:
                condition.count = len(labels)
                sort_words(bounds, condition.count)
            for at in range(len(labels) - 1, -1, -1):
                bounds[2 * at + 1] = bounds[at]
                bounds[2 * at] = bounds[2 * at + 1]
        return 0


cdef int require_one_each(Attribute attribute, Py_ssize_t count, Py_ssize_t queries) except -1:
    if queries < 0:
        raise TypeError(f"{attribute.title}: an array gives a value for each query, but this call "
                        "takes no queries; for any of several values, give a set")
    if count != queries:
        raise ValueError(f"{attribute.title}: an array must have a value for each of the {queries} "
                         f"queries, not {count}; for any of several values, give a set")
    return 0


cdef Batch cuts_for_each(Attribute attribute, object bound, Edge edge, object open_end,
                         Py_ssize_t queries):
    """The Cut of one bound, or one for each query. With no `open_end`, None is refused."""
    if not is_column(bound):
        return attribute.codec.cuts(bound, edge, attribute.title, open_end)
    bound = one_column(bound, attribute.title)
    cdef Batch cuts = attribute.codec.scale_of(bound).cuts(bound, edge, attribute.title, open_end)
    require_one_each(attribute, cuts.rows.count, queries)
    return cuts


cdef Conditions to_conditions(tuple attributes, object where, Py_ssize_t queries):
    """None if there is no condition."""
    if where is None:
        return None
    if type(where) is not dict:
        if not isinstance(where, Mapping):
            raise TypeError("where must be a dict from an attribute's name to a condition, not "
                            f"{type_name(where)}")
        where = dict(where)
    cdef Conditions conditions = Conditions.__new__(Conditions)
    for name, wanted in (<dict>where).items():
        conditions.read(attribute_named(attributes, name), wanted, queries)
    return conditions if conditions.count else None
