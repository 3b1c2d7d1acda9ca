# Counting and listing the ones of a bitmap.


cdef Py_ssize_t count_ones(const word* bits, Py_ssize_t words) noexcept nogil:
    cdef Py_ssize_t at, count = 0
    for at in range(words):
        count += count_bits(bits[at])
    return count


cdef Py_ssize_t list_ones(const word* bits, Py_ssize_t words, word start, uint32_t* places,
                          Py_ssize_t capacity) noexcept nogil:
    """Writes positions four at a time, even too many, to avoid a mispredicted branch."""
    cdef Py_ssize_t at = start // 64, count = 0, after, turn
    cdef word ones, wanted = ~low_mask(start % 64)
    while at < words and count + 64 <= capacity:
        ones, wanted = bits[at] & wanted, ~(<word>0)
        after = count + count_bits(ones)
        while True:
            for turn in range(4):
                places[count + turn] = 64 * at + low_bit(ones | <word>1 << 63)
                ones &= ones - 1
            count += 4
            if ones == 0:
                break
        count = after
        at += 1
    return count
