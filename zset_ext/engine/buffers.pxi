# Memory that frees itself: plain words, rows that can be sorted, and byte strings end to end.


@cython.final
@cython.freelist(16)
cdef class Scratch:
    """Words that live as long as this object."""

    def __dealloc__(self):
        if self.words != self.small:
            free(self.words)


cdef Scratch scratch(Py_ssize_t words):
    cdef Scratch owner = Scratch.__new__(Scratch)
    owner.words = owner.small
    if words > 24:
        owner.words = <word*>allocate(8 * <size_t>words)
    if owner.words == NULL:
        raise MemoryError
    return owner


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Batch:
    """Rows with their own memory, and room to sort them."""

    def __dealloc__(self):
        free(self.memory)

    cdef inline word* row(self, Py_ssize_t number) noexcept nogil:
        return self.rows.data + number * self.rows.width

    cdef int sort(self, const Order* order, bint roughly) except -1:
        cdef word* keys = self.rows.permutation + self.capacity
        if self.rows.count <= BRIEF:
            sort_rows(order, &self.rows, keys, roughly)
            return 0
        with nogil:
            sort_rows(order, &self.rows, keys, roughly)
        return 0

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        cdef Py_ssize_t words = capacity * (self.rows.width + 2) + 8  # Kernels read 8 too far.
        cdef word* data = &self.small[0]
        cdef void* memory = NULL
        if self.rows.data != NULL and capacity <= self.capacity:
            return 0
        if words > 32:
            memory = allocate(8 * words + CACHE_LINE)
            if memory == NULL:
                raise MemoryError
            data = <word*>on_cache_line(memory)
        if self.rows.count:
            memmove(data, self.rows.data, 8 * self.rows.count * self.rows.width)
        free(self.memory)
        self.memory = memory
        self.rows.data, self.capacity = data, capacity
        self.rows.permutation = data + capacity * self.rows.width
        return 0


cdef Batch new_batch(Py_ssize_t count, int width):
    cdef Batch batch = Batch.__new__(Batch)
    batch.rows.width, batch.workers = width, 1
    batch.reserve(count)
    batch.rows.count = count
    return batch


cdef void free_rows(Batch batch) noexcept:
    free(batch.memory)
    batch.memory, batch.capacity = NULL, 0
    batch.rows = Rows(NULL, 0, batch.rows.width, NULL, 0)


cdef inline int share_batch(Batch batch, Task task, void* context, Py_ssize_t count,
                            Py_ssize_t chunk) except -1:
    """Run a task on a batch's workers, in chunks that start at the multiples of `chunk`.

    A chunk must be brief enough to need no pause. A lone one keeps the GIL.
    """
    cdef Team team
    if count <= chunk:
        task(context, 0, 0, count)
        return 0
    team = Team(task, context, count, chunk, chunk, 0, 0, 1, NULL, NULL, True, batch.must_finish)
    return run_team(&team, min(batch.workers, (count - 1) // chunk + 1))


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Packed:
    def __cinit__(self):
        self.data, self.capacity = &self.small[0], sizeof(self.small)

    def __dealloc__(self):
        if self.data != self.small:
            free(self.data)

    cdef inline unsigned char* extend(self, Py_ssize_t size) except NULL:
        """Add `size` bytes for the caller to fill."""
        if unlikely(self.size + size > self.capacity):
            self.grow(2 * self.size + size)
        self.size += size
        return self.data + self.size - size

    cdef int grow(self, Py_ssize_t capacity) except -1:
        cdef unsigned char* data = <unsigned char*>allocate(capacity)
        if data == NULL:
            raise MemoryError
        memcpy(data, self.data, self.size)
        if self.data != self.small:
            free(self.data)
        self.data, self.capacity = data, capacity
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
