# Bytes and words: read and compared in memcmp order, or hashed with secrets that each process
# draws.

cdef struct Bytes:
    const char* data
    Py_ssize_t size

cdef extern from *:
    const word SIGN "((uint64_t)1 << 63)"

cdef word hash_seed, hash_factor


cdef inline word read_word(const void* data) noexcept nogil:
    return big_endian(load_word(data))


cdef inline Bytes write_word(word value, word* buffer) noexcept nogil:
    buffer[0] = big_endian(value)
    return Bytes(<const char*>buffer, 8)


cdef inline bint same_bytes(Bytes a, Bytes b) noexcept nogil:
    """It branches on the size of `a`, which should be the one that is in cache."""
    if a.size != b.size:
        return False
    if 8 <= a.size <= 16:
        return ((load_word(a.data) ^ load_word(b.data))
                | (load_word(a.data + a.size - 8) ^ load_word(b.data + a.size - 8))) == 0
    return memcmp(a.data, b.data, a.size) == 0


cdef inline word head_of(Bytes key, Py_ssize_t skip) noexcept nogil:
    """The 8 bytes after the first `skip`, with zeros past the end."""
    cdef word head = 0
    cdef Py_ssize_t at, left = key.size - skip
    if left >= 8:
        return read_word(key.data + skip)
    if key.size >= 8 and left:
        return read_word(key.data + key.size - 8) << 8 * (8 - left)
    for at in range(left):
        head |= <word><unsigned char>key.data[skip + at] << (56 - 8 * at)
    return head


cdef inline word counted_head(Bytes key, Py_ssize_t skip) noexcept nogil:
    """Seven bytes after the first `skip`, and then how many there were."""
    return head_of(key, skip) & ~(<word>255) | min(key.size - skip, 8)


cdef inline Py_ssize_t shared_start(Bytes a, Bytes b) noexcept nogil:
    """How many leading bytes are the same."""
    cdef Py_ssize_t at = 0, size = min(a.size, b.size)
    cdef word differing
    while at + 8 <= size:
        differing = read_word(a.data + at) ^ read_word(b.data + at)
        if differing:
            return at + 7 - (top_bit(differing) >> 3)
        at += 8
    while at < size and a.data[at] == b.data[at]:
        at += 1
    return at


cdef inline word hash_bytes(Bytes id) noexcept nogil:
    cdef word hash = hash_seed ^ id.size, last = 0
    cdef Py_ssize_t at = 0
    while at + 8 < id.size:
        hash = mix(hash ^ load_word(id.data + at), hash_factor)
        at += 8
    if id.size >= 8:
        last = load_word(id.data + id.size - 8)
    else:
        for at in range(id.size):
            last = last << 8 | <unsigned char>id.data[at]
    return mix(mix(hash, hash_factor) ^ last, hash_factor) * 0xD6E8FEB86659FD93ULL


cdef inline word float_key(double value) noexcept nogil:
    """A word in the same order as the float, and the same for both zeros."""
    cdef word bits = bits_of(value + 0.0)
    return bits ^ (<word>(<int64_t>bits >> 63) | <word>1 << 63)


cdef inline double key_float(word key) noexcept nogil:
    return float_of(key ^ (<word>(<int64_t>~key >> 63) | <word>1 << 63))


cdef inline bint is_ascii(const char* data, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at = 0
    cdef word seen = 0
    if size < 8:
        for at in range(size):
            seen |= <unsigned char>data[at]
    else:
        seen = load_word(data + size - 8)
        while at + 8 < size and not seen & 0x8080808080808080ULL:
            seen |= load_word(data + at)
            at += 8
    return not seen & 0x8080808080808080ULL


cdef inline int compare_ints(int64_t a, int64_t b) noexcept nogil:
    return (a > b) - (a < b)


cdef inline int compare_bytes(Bytes a, Bytes b) noexcept nogil:
    return memcmp(a.data, b.data, min(a.size, b.size)) or compare_ints(a.size, b.size)


cdef inline void copy_words(word* target, const word* source, int count) noexcept nogil:
    cdef int at
    target[0] = source[0]
    for at in range(1, count):
        target[at] = source[at]


cdef inline void count_up(word* cells, Py_ssize_t count, int step, word first) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        cells[at * step] = first + at


cdef inline void reverse_words(word* words, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count // 2):
        words[at], words[count - 1 - at] = words[count - 1 - at], words[at]
