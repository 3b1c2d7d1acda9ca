# One value to bytes whose memcmp order is the values' order. docs/files.md gives the format.
#
# No value's bytes start another's, so a key is its columns end to end, and all the keys that begin
# with some columns are one range. Each starts with a tag: 0 is None, and none is 255.

cdef enum Column:
    BOOL_COLUMN
    INT_COLUMN
    FLOAT_COLUMN
    STR_COLUMN
    BYTES_COLUMN
    DATE_COLUMN
    DATETIME_COLUMN
    DECIMAL_COLUMN
    UUID_COLUMN

cdef enum:
    NONE_TAG = 0
    VALUE_TAG = 1
    ZERO_INT = 128  # Plus or minus the bytes that follow, up to LONG_INT.
    LONG_INT = 126  # Four bytes of length follow.
    ZERO_DECIMAL = 3  # One away for a finite number, and two for an infinity.
    LAST_ORDINAL = 3652059

cdef tuple COLUMN_NAMES = ("bool", "int", "float", "str", "bytes", "date", "datetime", "Decimal",
                           "UUID")

cdef object Decimal = None, UUID = None


cpdef tuple column_types():
    """The types that a column may have, in the order of Column."""
    global Decimal, UUID
    if UUID is None:  # They are slow to import, so they wait for the first codec.
        Decimal = importlib.import_module("decimal").Decimal
        UUID = importlib.import_module("uuid").UUID
    return bool, int, float, str, bytes, datetime.date, datetime.datetime, Decimal, UUID


cdef bytes successor(bytes prefix):
    """The least key above all that start with `prefix`, or None if there is none."""
    cdef Bytes view = bytes_in(prefix)
    while view.size and <unsigned char>view.data[view.size - 1] == 255:
        view.size -= 1
    if view.size == 0:
        return None
    cdef bytes after = PyBytes_FromStringAndSize(NULL, view.size)
    memcpy(PyBytes_AS_STRING(after), view.data, view.size)
    (<unsigned char*>PyBytes_AS_STRING(after))[view.size - 1] += 1
    return after


cdef inline void flip(unsigned char* data, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        data[at] = ~data[at]


cdef inline int put_small_int(Packed out, word size, bint negative) except -1:
    cdef int length = top_bit(size) // 8 + 1 if size else 0
    out.put(ZERO_INT - length if negative else ZERO_INT + length)
    return out.put_number(~size if negative else size, length) if length else 0


cdef inline int put_int64(Packed out, int64_t number) except -1:
    return put_small_int(out, -<word>number if number < 0 else <word>number, number < 0)


cdef int put_int(Packed out, object number) except -1:
    cdef int sign
    cdef int64_t small = PyLong_AsLongLongAndOverflow(number, &sign)
    if sign == 0:
        return put_int64(out, small)
    cdef Py_ssize_t length = (number.bit_length() + 7) // 8
    if length > MAX_KEY_BYTES:
        raise ValueError("a key must take under 2 GiB")
    out.put(ZERO_INT + sign * min(length, LONG_INT))
    cdef Py_ssize_t start = out.size
    if length >= LONG_INT:
        out.put_number(length, 4)
    out.put_bytes(bytes_in(abs(number).to_bytes(length, "big")))
    if sign < 0:
        flip(out.data + start, out.size - start)
    return 0


cdef int put_text(Packed out, object text, bint whole) except -1:
    """Write text, escaping byte 0 as (1, 1) and 1 as (1, 2). If `whole`, end it with a 0."""
    cdef Bytes view
    _owner = view_bytes(text, &view)
    cdef const unsigned char* source = <const unsigned char*>view.data
    cdef Py_ssize_t at, escapes = 0
    for at in range(view.size):
        escapes += source[at] < 2
    cdef unsigned char* target = out.extend(1 + view.size + escapes + whole)
    target[0] = VALUE_TAG
    if escapes == 0:
        memcpy(target + 1, source, view.size)
    else:
        for at in range(view.size):
            target += 1
            if source[at] < 2:
                target[0] = 1
                target += 1
            target[0] = source[at] + (source[at] < 2)
    if whole:
        out.data[out.size - 1] = 0
    return 0


cdef int put_decimal(Packed out, str text) except -1:
    """Write a number, given as text: its decimal exponent, then its digits, two to a byte."""
    cdef const char* at = <const char*>PyUnicode_DATA(text)
    cdef const char* first = NULL
    cdef const char* last = NULL
    cdef bint negative = at[0] == b"-", fraction = False
    cdef int64_t place = -1
    cdef int pending = -1
    at += negative
    if at[0] == b"I" or at[0] == b"i":
        return out.put(ZERO_DECIMAL - 2 if negative else ZERO_DECIMAL + 2)
    while at[0] and at[0] != b"E" and at[0] != b"e":
        if at[0] == b".":
            fraction = True
        else:
            if at[0] != b"0":
                first, last = at if first == NULL else first, at
            place += (first != NULL) - fraction
        at += 1
    if first == NULL:
        return out.put(ZERO_DECIMAL)
    out.put(ZERO_DECIMAL - 1 if negative else ZERO_DECIMAL + 1)
    cdef Py_ssize_t start = out.size
    put_int64(out, place + (strtoll(at + 1, NULL, 10) if at[0] else 0))
    while first <= last:
        if first[0] != b".":
            if pending < 0:
                pending = 10 * (first[0] - c"0")
            else:
                out.put(1 + pending + first[0] - c"0")
                pending = -1
        first += 1
    if pending >= 0:
        out.put(1 + pending)
    out.put(0)
    if negative:
        flip(out.data + start, out.size - start)
    return 0


cdef str decimal_text(object value, str name, Py_ssize_t row):
    """A Decimal's digits, an integer's, or the fewest that tell a float from its neighbours."""
    if isinstance(value, Decimal):
        text = str(value) if type(value) is Decimal else Decimal.__str__(value)
    elif isinstance(value, float):
        text = float.__repr__(value)
    elif isinstance(value, np.floating):
        text = np.format_float_scientific(value)
    elif kind_of_id(value) == INT_IDS:
        text = str(value) if type(value) is int and -FAR < value < FAR else str(Decimal(int(value)))
    else:
        refuse_type(DECIMAL_COLUMN, value, name, row)
    if "a" in <str>text:
        refuse_float(name, row, NAN, "")
    return text


cdef int refuse_type(Column column, object value, str name, Py_ssize_t row) except -1:
    raise TypeError(f"{name}{at_row(row)}: expected {COLUMN_NAMES[<int>column]}, "
                    f"not {type_name(value)}")


cdef enum Fit:  # How the bytes that were written compare with the value that was given.
    SAME
    ABOVE  # The least value of the column that is above it; or bytes past them all.


cdef Fit put_value(Packed out, Column column, int number, object value, bint storing, str name,
                   Py_ssize_t row) except *:
    """Write column `number` of a key. Unless `storing`, a value need not be one that it holds."""
    cdef Fit fit = SAME
    cdef double near
    if value is None:
        out.put(NONE_TAG)
    elif column == STR_COLUMN and isinstance(value, str):
        if type(value) is not str:
            refuse_own_equality(value, name, row)
        put_text(out, value, True)
    elif column == INT_COLUMN and type(value) is int:
        put_int(out, value)
    elif column == BYTES_COLUMN and isinstance(value, (bytes, bytearray, memoryview)):
        refuse_own_equality(value, name, row)
        put_text(out, value if isinstance(value, bytes) else bytes(value), True)
    elif column == DECIMAL_COLUMN:
        put_decimal(out, decimal_text(value, name, row))
    elif column == FLOAT_COLUMN:
        near = to_value(value, name, row, EXACT if storing else UP)
        if near != near:
            refuse_float(name, row, near, "")
        out.put(VALUE_TAG)
        out.put_number(float_key(near), 8)
        fit = SAME if storing or near == to_value(value, name, row, DOWN) else ABOVE
    elif column == INT_COLUMN:
        fit = put_near_int(out, exact_number(value, name, row), name, row)
    elif column == BOOL_COLUMN and (isinstance(value, (int, np.bool_)) and value in (0, 1)):
        out.put(VALUE_TAG + <bint>value)
    elif column == DATE_COLUMN and type(value) is datetime.date:
        out.put(VALUE_TAG)
        out.put_number(value.toordinal(), 3)
    elif (column == DATE_COLUMN or column == DATETIME_COLUMN) and (
            isinstance(value, TIME_TYPES) or (isinstance(value, str) and not storing)):
        fit = put_time(out, column, number, value, name, row)
    elif column == UUID_COLUMN and isinstance(value, UUID):
        out.put(VALUE_TAG)
        out.put_bytes(bytes_in(value.bytes))
    else:
        refuse_type(column, value, name, row)
    if fit != SAME and storing:
        raise ValueError(f"{name}{at_row(row)}: {COLUMN_NAMES[<int>column]} cannot hold "
                         f"{shown(value)} exactly")
    return fit


cdef inline Fit put_beyond(Packed out, bint above_all) except *:
    out.put(255 if above_all else VALUE_TAG)
    return ABOVE


cdef Fit put_near_int(Packed out, object number, str name, Py_ssize_t row) except *:
    if number != number:
        refuse_float(name, row, NAN, "")
    if number in (INFINITY, -INFINITY):
        return put_beyond(out, number > 0)
    if isinstance(number, Decimal) and number.adjusted() > 10000 and number:
        raise ValueError(f"{name}{at_row(row)}: {shown(number)} is too large to make an int of")
    whole = math.ceil(number)
    put_int(out, whole)
    return SAME if whole == number else ABOVE


cdef Fit put_time(Packed out, Column column, int number, object value, str name,
                  Py_ssize_t row) except *:
    cdef Family family = NAIVE_TIMES
    cdef bint dates = column == DATE_COLUMN
    cdef int64_t first = 1 - EPOCH_ORDINAL if dates else FIRST_MICROSECOND
    cdef int64_t last = LAST_ORDINAL - EPOCH_ORDINAL if dates else LAST_MICROSECOND
    cdef wide steps
    cdef bint exact
    if common_time(value, &steps, &family):
        steps = -floor_divide(-steps, 86400000000000LL if dates else 1000, &exact)
    else:
        whole, rest = divmod(-exact_time(value, name, row, &family), DAY if dates else MICROSECOND)
        steps, exact = <int64_t>max(first - 1, min(-whole, last + 1)), not rest
    if family != NAIVE_TIMES and (dates or family != AWARE_TIMES):
        refuse_family(name, row, family, NAIVE_TIMES)
    cdef int64_t near = first if steps < first else last + 1 if steps > last else <int64_t>steps
    out.put(VALUE_TAG + (family == AWARE_TIMES))
    if dates:
        out.put_number(near + EPOCH_ORDINAL, 3)
    else:
        out.put_number(near ^ SIGN, 8)
        out.kinds[<int>(family == AWARE_TIMES)] |= <word>1 << number
    return SAME if exact and first <= steps <= last else ABOVE
