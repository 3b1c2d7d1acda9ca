# Words from bytes: read in memcmp order, or hashed with secrets that each process draws.

cdef word hash_seed = int.from_bytes(os.urandom(8), "little")
cdef word hash_factor = int.from_bytes(os.urandom(8), "little") | 0x8000000100000001


cdef inline word read_word(const void* data) noexcept nogil:
    cdef word value
    memcpy(&value, data, 8)
    return big_endian(value)


cdef inline Bytes write_word(word value, word* buffer) noexcept nogil:
    buffer[0] = big_endian(value)
    return Bytes(<const char*>buffer, 8)


cdef inline word hash_bytes(Bytes id) noexcept nogil:
    cdef word hash = hash_seed ^ id.size, last = 0
    cdef Py_ssize_t at = 0
    while at + 8 < id.size:
        hash = mix(hash ^ read_word(id.data + at), hash_factor)
        at += 8
    if id.size >= 8:
        last = read_word(id.data + id.size - 8)
    else:
        for at in range(id.size):
            last = last << 8 | <unsigned char>id.data[at]
    return mix(mix(hash, hash_factor) ^ last, hash_factor) * 0xD6E8FEB86659FD93ULL
