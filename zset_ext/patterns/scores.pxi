# A Leaderboard's scores, and their encoding as bytes that sort from the best to the worst.
#
# A score is stored as the greatest float64 that is not above it, followed by two bytes for the
# remainder of a large integer, so int64 and float64 scores share one exact order. If the highest
# score wins, the bits are inverted.

cdef tuple TIE_RULES = ("shared", "dense", "first")

cdef enum:
    SCORE_BYTES = 10

cdef struct Level:  # A score, as an entry of `levels`.
    word near
    word rest

cdef double INT64_END = 2.0 ** 63


cdef inline object plain_score(object score, str name, Py_ssize_t row):
    """An int within int64, or a float that is no such integer."""
    cdef int overflow
    cdef double number
    if type(score) is not int and type(score) is not float:
        if score is None and row < 0:
            raise TypeError(f"{name}: expected a number, not None")
        score = exact_number(score, name, row)
        if type(score) is not float and -FAR < score < FAR and score == int(score):
            score = int(score)
    if type(score) is int:
        PyLong_AsLongLongAndOverflow(score, &overflow)
        if overflow:
            raise ValueError(f"{name}{at_row(row)}: {shown(score)} is beyond int64")
        return score
    number = to_value(score, name, row, EXACT)
    if number != number:
        refuse_float(name, row, number, "")
    return whole_if_possible(number, 0)


def to_score(score, str name):
    return plain_score(score, name, -1)


cpdef add_scores(score, amount):
    """The sum of two plain scores."""
    if type(score) is not type(amount):  # Python would silently round a large integer.
        score, amount = to_float(score, "score", -1, EXACT), to_float(amount, "amount", -1, EXACT)
    return plain_score(score + amount, "the new score", -1)


cdef inline object whole_if_possible(double number, word rest):
    if -INT64_END <= number < INT64_END and number == <double><int64_t>number:
        return <int64_t>number + <int64_t>rest
    return number


cdef inline Level level_in(const char* key) noexcept nogil:
    return Level(read_word(key), read_number(<const unsigned char*>key + 8, 2, 0))


@cython.final
cdef class BoardCodec(BytesCodec):
    """A board's options, and the bytes of its scores."""

    cdef readonly str ties
    cdef readonly bint lowest_wins
    cdef bint has_arrival

    def __init__(self, ties, lowest_wins):
        if not isinstance(ties, str) or ties not in TIE_RULES:
            raise ValueError(f"ties must be 'shared', 'dense' or 'first', not {shown(ties)}")
        if not isinstance(lowest_wins, (bool, np.bool_)):
            raise TypeError(f"lowest_wins must be a bool, not {type_name(lowest_wins)}")
        self.ties = TIE_RULES[TIE_RULES.index(ties)]
        self.lowest_wins, self.has_arrival = lowest_wins, ties == "first"

    cdef inline Level level(self, object score, str name, Py_ssize_t row) except *:
        cdef word inverted = 0 if self.lowest_wins else ~(<word>0), rest = 0
        cdef int64_t whole
        cdef double near
        score = plain_score(score, name, row)
        if type(score) is int:
            whole = score
            near = <double>whole
            if near >= INT64_END or <int64_t>near > whole:
                near = nextafter(near, -INFINITY)
            rest = whole - <int64_t>near
        else:
            near = score
        return Level(float_key(near) ^ inverted, (rest ^ inverted) & 0xFFFF)

    cdef inline object score(self, Level level):
        cdef word inverted = 0 if self.lowest_wins else ~(<word>0)
        return whole_if_possible(key_float(level.near ^ inverted), (level.rest ^ inverted) & 0xFFFF)

    cdef inline Packed put_level(self, Packed out, Level level):
        out.put_number(level.near, 8)
        out.put_number(level.rest, 2)
        if self.has_arrival:
            out.put_number(0, 8)
        return out

    cdef object value(self, Bytes value):
        return self.score(level_in(value.data))

    cdef Packed stage_one(self, object value):
        return self.put_level(new_packed(), self.level(value, "score", -1))

    cdef Packed stage(self, object values):
        cdef Py_ssize_t row
        values = one_column(values, "scores")
        if isinstance(values, Times):
            raise TypeError("scores must be numbers, not times")
        if isinstance(values, ndarray) and values.dtype.kind in "iuf":
            values = list_of(values)
        cdef Py_ssize_t count = len(values)
        cdef Packed packed = packed_batch(count)
        for row in range(count):
            checkpoint(row)
            self.put_level(packed, self.level(values[row], "scores", row)).end_item()
        return packed
