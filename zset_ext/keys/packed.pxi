# A growing run of byte strings, end to end.


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(8)
cdef class Packed:
    cdef unsigned char* data
    cdef Py_ssize_t size, room
    cdef Scratch ends  # For a batch: where each of `count` strings ends.
    cdef Py_ssize_t count
    # A bit for each column that has held either of two kinds of value that must not be mixed.
    cdef word kinds[2]
    cdef unsigned char small[112]

    def __cinit__(self):
        self.data, self.room = &self.small[0], sizeof(self.small)

    def __dealloc__(self):
        if self.data != self.small:
            free(self.data)

    cdef inline unsigned char* extend(self, Py_ssize_t size) except NULL:
        """Add `size` bytes for the caller to fill."""
        if unlikely(self.size + size > self.room):
            self.grow(2 * self.size + size)
        self.size += size
        return self.data + self.size - size

    cdef int grow(self, Py_ssize_t room) except -1:
        cdef unsigned char* data = <unsigned char*>allocate(room)
        if data == NULL:
            raise MemoryError
        memcpy(data, self.data, self.size)
        if self.data != self.small:
            free(self.data)
        self.data, self.room = data, room
        return 0

    cdef inline int put(self, unsigned char byte) except -1:
        self.extend(1)[0] = byte
        return 0

    cdef inline int put_bytes(self, Bytes some) except -1:
        memcpy(self.extend(some.size), some.data, some.size)
        return 0

    cdef inline int put_number(self, word value, int size) except -1:
        """The lowest `size` bytes of a word, from 1 to 8, most significant first."""
        value = big_endian(value << 8 * (8 - size))
        memcpy(self.extend(8), &value, 8)
        self.size -= 8 - size
        return 0

    cdef inline void end_item(self) noexcept:
        self.ends.words[self.count] = self.size
        self.count += 1

    cdef inline Bytes item(self, Py_ssize_t number) noexcept:
        cdef Py_ssize_t start = self.ends.words[number - 1] if number else 0
        return Bytes(<const char*>self.data + start, self.ends.words[number] - start)

    cdef inline Bytes whole(self) noexcept:
        return Bytes(<const char*>self.data, self.size)

    cdef inline bytes take(self):
        """What has been written, which is then forgotten."""
        taken = PyBytes_FromStringAndSize(<char*>self.data, self.size)
        self.size = 0
        return taken


cdef inline Packed new_packed():
    return Packed.__new__(Packed)


cdef Packed packed_batch(Py_ssize_t count):
    cdef Packed packed = new_packed()
    packed.ends = scratch(count)
    if count > 4:
        packed.grow(16 * count + 128)
    return packed
