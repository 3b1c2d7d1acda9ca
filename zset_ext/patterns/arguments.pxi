# The checks of arguments that a pattern makes wherever it is held, in memory or on Redis.

cdef tuple PLACES = ("subject", "predicate", "object")


def as_list(items):
    """`list(items)`, or an array's `tolist()`, during which other threads and signals can run."""
    return list_of(items)


def to_weight(value, str name, Py_ssize_t row=-1):
    """A number as a float that is finite and not negative."""
    cdef double weight = to_value(value, name, row, EXACT)
    if not 0 <= weight < INFINITY:
        refuse_float(name, row, weight, "is negative or infinite")
    return weight + 0.0


def to_count(value, str name, Py_ssize_t least):
    """An option that counts something, as an int."""
    return whole_number(value, name, least)


def check_name(name, str role):
    """Refuse what is not a str, bytes or int."""
    packed_name(name, role)


cpdef Py_ssize_t to_rate_limit(object limit) except -1:
    cdef Py_ssize_t most = whole_number(limit, "limit", 1)
    if most == PY_SSIZE_T_MAX and limit > most:
        raise ValueError(f"limit: {shown(limit)} is beyond int64")
    return most


cpdef Py_ssize_t to_cost(object cost, Py_ssize_t limit) except -1:
    cdef Py_ssize_t price = whole_number(cost, "cost", 1)
    if price >= limit and cost > limit:
        raise ValueError(f"a cost of {shown(cost)} can never fit in a limit of {limit}: "
                         "lower the cost or raise the limit")
    return price


def to_window(window):
    cdef double length = to_float(window, "window", -1, EXACT)
    if not 0 < length < INFINITY:
        refuse_float("window", -1, length, "is not a positive, finite number of seconds")
    return length


cpdef double read_clock(object clock) except? -1:
    cdef double now = to_float(clock(), "the clock", -1, DOWN)
    if not fabs(now) < INFINITY:
        refuse_float("the clock", -1, now, "is not a time")
    return now


cdef inline tuple put_triple(Packed names, object triple, Py_ssize_t row):
    """Pack a row's three terms, and return it as a tuple."""
    cdef int place
    if type(triple) is not tuple:
        if not is_batch(triple) or isinstance(triple, (Mapping, set, frozenset)):
            raise TypeError(f"triples{at_row(row)}: expected a tuple, not {type_name(triple)}")
        triple = tuple(triple)
    if len(<tuple>triple) != 3:
        raise ValueError(f"triples{at_row(row)}: expected 3 terms, not {len(triple)}")
    for place in range(3):
        put_name(names, (<tuple>triple)[place], <str>PLACES[place], row)
        names.end_item()
    return <tuple>triple


def to_triple(triple, Py_ssize_t row=-1):
    return put_triple(packed_batch(3), triple, row)


cdef inline Packed packed_pattern(tuple pattern):
    """Three names, with an empty one for each None."""
    cdef Packed names = packed_batch(3)
    cdef int place
    for place in range(3):
        if pattern[place] is not None:
            put_name(names, pattern[place], <str>PLACES[place], -1)
        names.end_item()
    return names


def check_pattern(tuple pattern not None):
    packed_pattern(pattern)
