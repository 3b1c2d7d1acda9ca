# Bytes back to values. Only `value_size` meets bytes that may be anything; the rest trust it.


cdef Py_ssize_t int_size(const unsigned char* data, Py_ssize_t capacity, int mask) noexcept nogil:
    """As value_size, for an integer whose bytes were XORed with `mask`."""
    if capacity < 1:
        return -1
    cdef int tag = data[0] ^ mask, start = 1
    cdef Py_ssize_t length = abs(tag - ZERO_INT)
    if tag < ZERO_INT:
        mask ^= 255
    if length > LONG_INT or (length == LONG_INT and capacity < 5):
        return -1
    if length == LONG_INT:
        length, start = read_number(data + 1, 4, mask), 5
        if length < LONG_INT:
            return -1
    return -1 if start + length > capacity or (length and data[start] == mask) else start + length


cdef inline word read_number(const unsigned char* data, int size, int mask) noexcept nogil:
    cdef word number = 0
    cdef int at
    for at in range(size):
        number = number << 8 | (data[at] ^ mask)
    return number


cdef inline bint has_low_byte(word eight) noexcept nogil:
    """Whether any of eight bytes is 0 or 1, which end a text or start an escape."""
    return (eight - 0x0202020202020202ULL) & ~eight & 0x8080808080808080ULL != 0


cdef Py_ssize_t text_size(const unsigned char* data, Py_ssize_t capacity) noexcept nogil:
    cdef Py_ssize_t at = 1
    while at + 8 <= capacity and not has_low_byte(load_word(data + at)):
        at += 8
    while at < capacity and data[at]:
        if data[at] == 1:
            at += 1
            if at == capacity or not 1 <= data[at] <= 2:
                return -1
        at += 1
    return at + 1 if at < capacity else -1


cdef Py_ssize_t decimal_size(const unsigned char* data, Py_ssize_t capacity) noexcept nogil:
    cdef int mask = 255 if data[0] < ZERO_DECIMAL else 0
    cdef Py_ssize_t start, at
    if abs(data[0] - ZERO_DECIMAL) != 1:
        return 1 if data[0] <= ZERO_DECIMAL + 2 else -1
    start = at = 1 + int_size(data + 1, capacity - 1, mask)
    if not 1 < start <= 10 or (start == 10 and (data[2] ^ (0 if data[1] > ZERO_INT else 255)) > 31):
        return -1
    while at < capacity and 1 <= data[at] ^ mask <= 100:
        at += 1
    if at == start or at == capacity or data[at] != mask:
        return -1
    return at + 1 if data[start] ^ mask > 10 and data[at - 1] ^ mask > 1 else -1


cdef Py_ssize_t value_size(Column column, const unsigned char* data,
                           Py_ssize_t capacity) noexcept nogil:
    """How many bytes the value at `data` takes, or -1 if put_value could not have written them."""
    cdef double number
    cdef int64_t time
    if capacity < 1 or data[0] == NONE_TAG:
        return 1 if capacity else -1
    if column == INT_COLUMN:
        return int_size(data, capacity, 0)
    if column == DECIMAL_COLUMN:
        return decimal_size(data, capacity)
    if data[0] > VALUE_TAG + (column == BOOL_COLUMN or column == DATETIME_COLUMN):
        return -1
    if column == STR_COLUMN or column == BYTES_COLUMN:
        return text_size(data, capacity)
    if column == FLOAT_COLUMN and capacity >= 9:
        number = key_float(read_word(data + 1))
        return 9 if number == number and float_key(number) == read_word(data + 1) else -1
    if column == DATETIME_COLUMN and capacity >= 9:
        time = read_word(data + 1) ^ SIGN
        return 9 if FIRST_MICROSECOND <= time <= LAST_MICROSECOND else -1
    if column == DATE_COLUMN and capacity >= 4:
        return 4 if 1 <= read_number(data + 1, 3, 0) <= LAST_ORDINAL else -1
    if column == UUID_COLUMN and capacity >= 17:
        return 17
    return 1 if column == BOOL_COLUMN else -1


cdef inline int64_t read_int64(const unsigned char* data, Py_ssize_t size,
                               int mask) noexcept nogil:
    if data[0] ^ mask < ZERO_INT:
        return -<int64_t>read_number(data + 1, size - 1, mask ^ 255)
    return read_number(data + 1, size - 1, mask)


cdef object read_int(const unsigned char* data, Py_ssize_t size):
    if size <= 8:
        return read_int64(data, size, 0)
    cdef Py_ssize_t start = 5 if abs(data[0] - ZERO_INT) == LONG_INT else 1
    number = int.from_bytes(PyBytes_FromStringAndSize(<char*>data + start, size - start), "big")
    return number if data[0] > ZERO_INT else number + 1 - (<object>1 << 8 * (size - start))


cdef object read_text(const unsigned char* data, Py_ssize_t size, bint is_str):
    cdef Packed plain
    cdef Py_ssize_t at = 1
    if memchr(data + 1, 1, size - 2) == NULL:
        return text_of(<char*>data + 1, size - 2, is_str)
    plain = new_packed()
    while at < size - 1:
        plain.put(data[at + 1] - 1 if data[at] == 1 else data[at])
        at += 1 + (data[at] == 1)
    return text_of(<char*>plain.data, plain.size, is_str)


cdef object read_decimal(const unsigned char* data, Py_ssize_t size):
    """With no zeros after the last digit of a fraction, and with up to 30 after a whole number."""
    cdef int mask = 255 if data[0] < ZERO_DECIMAL else 0, pair
    if size == 1:
        return Decimal("0" if data[0] == ZERO_DECIMAL else "-inf" if mask else "inf")
    cdef Packed text = new_packed()
    cdef Py_ssize_t at, start = 1 + int_size(data + 1, size - 1, mask)
    text.put(c"-" if mask else c"+")
    for at in range(start, size - 1):
        pair = (data[at] ^ mask) - 1
        text.put_number((c"0" + pair // 10) << 8 | (c"0" + pair % 10), 2)
    text.size -= text.data[text.size - 1] == c"0"
    cdef int64_t exponent = read_int64(data + 1, start - 1, mask) + 2 - text.size
    if 0 <= exponent <= 30:
        memset(text.extend(exponent), c"0", exponent)
    elif -10 < exponent < 0:
        text.put_number(c"E" << 16 | c"-" << 8 | (c"0" - exponent), 3)
    else:
        text.put_bytes(bytes_in(b"E%d" % exponent))
    try:
        return Decimal(text_of(<char*>text.data, text.size, True))
    except ArithmeticError:
        raise ValueError("a key holds a number beyond Decimal's range") from None


cdef object read_value(Column column, const unsigned char* data, Py_ssize_t size):
    if data[0] == NONE_TAG:
        return None
    if column == INT_COLUMN:
        return read_int(data, size)
    if column == STR_COLUMN or column == BYTES_COLUMN:
        return read_text(data, size, column == STR_COLUMN)
    if column == FLOAT_COLUMN:
        return key_float(read_word(data + 1))
    if column == DECIMAL_COLUMN:
        return read_decimal(data, size)
    if column == BOOL_COLUMN:
        return data[0] != VALUE_TAG
    if column == DATE_COLUMN:
        return datetime.date.fromordinal(read_number(data + 1, 3, 0))
    if column == DATETIME_COLUMN:
        return (EPOCH if data[0] == VALUE_TAG else UTC_EPOCH) + datetime.timedelta(
            0, 0, <int64_t>(read_word(data + 1) ^ SIGN))
    return UUID(bytes=PyBytes_FromStringAndSize(<char*>data + 1, 16))
