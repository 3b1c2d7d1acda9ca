# Sets of document numbers ("docs"): a sorted list if they are sparse, and otherwise a bitmap.
#
# A returned set may be a column's own, so only the index's writer calls `add` or `discard`. Those
# work only on a bitmap, and `DocSet()` is an empty one.

cdef struct Docs:  # In ascending order.
    const uint32_t* items
    Py_ssize_t count


cdef inline int pause() except -1:
    """A checkpoint for a loop in which a single step may be long."""
    return raise_interruption() if pause_if_due() else 0


cdef inline int pause_after(Py_ssize_t* work, Py_ssize_t docs) except -1:
    """A checkpoint for a loop over many sets. It reads the clock only after enough docs."""
    work[0] += docs + 64
    if work[0] > STRETCH:
        work[0] = 0
        pause()
    return 0


@cython.final
@cython.freelist(16)
cdef class DocSet:
    cdef uint32_t* items  # NULL for a bitmap.
    cdef word* bits
    cdef Py_ssize_t count
    cdef Py_ssize_t words  # Of bits.
    cdef Py_ssize_t lowest  # The words before this one are 0.
    cdef word small[16]

    def __dealloc__(self):
        self._release()

    cdef inline void _release(self) noexcept:
        cdef void* memory = <void*>self.bits if self.items == NULL else <void*>self.items
        if memory != NULL and memory != <void*>self.small:
            free(memory)

    cdef inline void* _take(self, size_t size) except NULL:
        cdef void* memory = <void*>self.small if size <= sizeof(self.small) else allocate(size)
        if memory == NULL:
            raise MemoryError
        return memory

    cdef inline Docs view(self) noexcept:
        """The set must be a list."""
        return Docs(self.items, self.count)

    cdef inline Py_ssize_t top(self) noexcept:
        """A number above every doc in the set."""
        if self.items == NULL:
            return 64 * self.words
        return self.items[self.count - 1] + <Py_ssize_t>1 if self.count else 0

    cdef inline bint has_bit(self, uint32_t doc) noexcept:
        return doc // 64 < self.words and self.bits[doc // 64] >> doc % 64 & 1

    cdef Py_ssize_t read(self, word start, uint32_t* docs, Py_ssize_t capacity) noexcept:
        """Copy out the docs from `start` on, until they end or under 64 places are left."""
        if self.items == NULL:
            return kernels.list_ones(self.bits, self.words, max(start, <word>(64 * self.lowest)),
                                     docs, capacity)
        cdef Py_ssize_t at = place_from(self.view(), 0, start), count = min(capacity,
                                                                            self.count - at)
        memcpy(docs, self.items + at, 4 * count)
        return count

    cpdef int add(self, uint32_t doc) except -1:
        cdef Py_ssize_t at = doc // 64, words = at + at // 4 + 1
        cdef word* bits
        if self.items != NULL:
            raise TypeError("this set cannot change")
        if at >= self.words:
            bits = <word*>self._take(8 * words)
            if self.words and bits != self.bits:
                memcpy(bits, self.bits, 8 * self.words)
                self._release()
            memset(bits + self.words, 0, 8 * (words - self.words))
            self.bits, self.words = bits, words
        self.lowest = min(self.lowest, at) if self.count else at
        self.count += not self.has_bit(doc)
        self.bits[at] |= <word>1 << doc % 64
        return 0

    cpdef int discard(self, uint32_t doc) except -1:
        if self.items != NULL:
            raise TypeError("this set cannot change")
        if self.has_bit(doc):
            self.bits[doc // 64] ^= <word>1 << doc % 64
            self.count -= 1
            while self.count and self.bits[self.lowest] == 0:
                self.lowest += 1
        return 0

    cpdef list slice(self, Py_ssize_t start, Py_ssize_t stop):
        """Return the docs at positions [start, stop)."""
        cdef Py_ssize_t ones, place = self.lowest
        stop = min(stop, self.count)
        if not 0 <= start < stop:
            return []
        if self.items != NULL:
            return as_ints(self.items + start, stop - start)
        while start > 4096:  # So 64 more words are there.
            ones = kernels.count_ones(self.bits + place, 64)
            start, stop, place = start - ones, stop - ones, place + 64
        cdef DocSet some = new_list(stop + 64)
        self.read(64 * place, some.items, stop + 63)
        return as_ints(some.items + start, stop - start)

    def __iter__(self):
        return iter(self.slice(0, self.count))

    def to_array(self):
        cdef cnp.ndarray array = new_vector(self.count, cnp.NPY_INT64)
        cdef DocSet docs = as_list(self)
        cdef word* cells = words_of(array)
        cdef Py_ssize_t at
        for at in range(docs.count):
            checkpoint(at)
            cells[at] = docs.items[at]
        return array

    @staticmethod
    def of(numbers):
        """From an array in any order. Only the low 32 bits of each count."""
        cdef cnp.ndarray copy = contiguous(numbers, cnp.NPY_INT64).copy()
        return set_of(words_of(copy), cnp.PyArray_SIZE(copy))

    def __len__(self):
        return self.count

    def __and__(self, DocSet other not None):
        return in_both(self, other)

    def __sub__(self, DocSet other not None):
        return without(self, other)

    @property
    def nbytes(self):
        return sys.getsizeof(self) + (8 * self.words if self.items == NULL else 4 * self.count)


cdef DocSet NO_DOCS = immortal(DocSet())


cdef list as_ints(const uint32_t* docs, Py_ssize_t count):
    cdef list numbers = [None] * count
    cdef Py_ssize_t at
    for at in range(count):
        checkpoint(at)
        numbers[at] = docs[at]
    return numbers


cdef inline DocSet new_list(Py_ssize_t capacity):
    cdef DocSet docs = DocSet.__new__(DocSet)
    docs.items = <uint32_t*>docs._take(4 * capacity)
    return docs


cdef inline DocSet new_bitmap(Py_ssize_t top, bint zeroed):
    cdef DocSet docs = DocSet.__new__(DocSet)
    docs.bits = <word*>docs._take((top + 63) // 64 * 8)
    docs.words = (top + 63) // 64
    if zeroed:
        memset(docs.bits, 0, 8 * docs.words)
    return docs


cdef inline DocSet with_count(DocSet bitmap):
    bitmap.count = kernels.count_ones(bitmap.bits, bitmap.words)
    return bitmap


cdef inline void set_bit(word* bits, uint32_t doc) noexcept nogil:
    bits[doc // 64] |= <word>1 << doc % 64


cdef inline bint suits_bitmap(Py_ssize_t count, Py_ssize_t top) noexcept nogil:
    """Whether a bitmap puts `count` docs below `top` in order faster than a sort does."""
    return top <= 256 * count + 2048


cdef inline Py_ssize_t place_from(Docs docs, Py_ssize_t at, uint32_t doc) noexcept nogil:
    """Galloping search: the first position from `at` on whose doc is >= `doc`, or the count."""
    cdef Py_ssize_t span = 1, half
    if at == docs.count or docs.items[at] >= doc:
        return at
    while at + span < docs.count and docs.items[at + span] < doc:
        at += span
        span *= 4
    span = min(span, docs.count - at)
    while span > 1:
        half = span // 2
        at += half * (docs.items[at + half] < doc)
        span -= half
    return at + 1


cdef DocSet as_list(DocSet docs):
    if docs.items != NULL:
        return docs
    cdef DocSet listed = new_list(docs.count + 64)
    listed.count = docs.read(0, listed.items, docs.count + 63) if docs.count else 0
    return listed


cdef DocSet as_bitmap(DocSet docs):
    if docs.items == NULL:
        return docs
    cdef DocSet bitmap = new_bitmap(docs.top(), True)
    include_in(bitmap.bits, docs)
    bitmap.count = docs.count
    return bitmap


cdef void include_in(word* bits, DocSet docs) noexcept:
    cdef const uint32_t* items = docs.items
    cdef const word* own = docs.bits
    cdef Py_ssize_t at
    for at in range(docs.words):
        bits[at] |= own[at]
    if items != NULL:
        for at in range(docs.count):
            soft_checkpoint(at)
            set_bit(bits, items[at])


cdef DocSet set_of(word* numbers, Py_ssize_t count):
    """The low 32 bits of some numbers, which are overwritten."""
    cdef Py_ssize_t at, size = 0
    cdef word top = 0
    cdef DocSet docs
    for at in range(count):
        soft_checkpoint(at)
        numbers[at] = <uint32_t>numbers[at]
        top = max(top, numbers[at] + 1)
    if suits_bitmap(count, top):
        docs = new_bitmap(top, True)
        for at in range(count):
            soft_checkpoint(at)
            set_bit(docs.bits, numbers[at])
        return with_count(docs)
    docs = new_list(count)
    sort_words(numbers, count)
    for at in range(count):
        docs.items[size] = numbers[at]
        size += at + 1 == count or numbers[at + 1] != numbers[at]
    docs.count = size
    return docs


cdef DocSet filtered(DocSet some, DocSet other, bint wanted):
    """The docs of the list `some` that are in `other` or, if not `wanted`, that are not."""
    cdef Docs given = some.view()
    if other.items != NULL and other.count < 16 * given.count and other.top() < 2048 * given.count:
        other = as_bitmap(other)
    cdef DocSet found = new_list(given.count)
    cdef uint32_t* kept = found.items
    cdef const word* bits = other.bits
    cdef Py_ssize_t at, stop, place = 0, count = 0
    cdef uint32_t doc
    if other.items == NULL:
        stop = given.count if some.top() <= other.top() else place_from(given, 0, other.top())
        for at in range(stop):
            soft_checkpoint(at)
            doc = kept[count] = given.items[at]
            count += (bits[doc // 64] >> doc % 64 & 1) == <word>wanted
        if not wanted:
            memcpy(kept + count, given.items + stop, 4 * (given.count - stop))
            count += given.count - stop
    else:
        for at in range(given.count):
            soft_checkpoint(at)
            doc = kept[count] = given.items[at]
            place = place_from(other.view(), place, doc)
            count += (place < other.count and other.items[place] == doc) == wanted
    found.count = count
    return found


cdef DocSet in_both(DocSet one, DocSet other):
    if one.count == 0 or other.count == 0:
        return NO_DOCS
    if other.items != NULL and (one.items == NULL or other.count < one.count):
        one, other = other, one
    if one.items != NULL:
        return filtered(one, other, True)
    cdef DocSet found = new_bitmap(min(one.top(), other.top()), False)
    cdef word* bits = found.bits
    cdef const word* ones = one.bits
    cdef const word* others = other.bits
    cdef Py_ssize_t at
    for at in range(found.words):
        bits[at] = ones[at] & others[at]
    return with_count(found)


cdef DocSet without(DocSet one, DocSet other):
    if one.count == 0 or other.count == 0:
        return one
    if one.items != NULL:
        return filtered(one, other, False)
    other = as_bitmap(other)
    cdef DocSet found = new_bitmap(one.top(), False)
    cdef word* bits = <word*>memcpy(found.bits, one.bits, 8 * one.words)
    cdef const word* others = other.bits
    cdef Py_ssize_t at
    for at in range(min(one.words, other.words)):
        bits[at] &= ~others[at]
    return with_count(found)


cdef DocSet in_any(list sets):
    cdef DocSet docs, found = NO_DOCS
    cdef Py_ssize_t at, total = 0, top = 0, work = 0
    for docs in sets:
        if docs.count:
            found, total, top = docs, total + docs.count, max(top, docs.top())
    if found.count == total:
        return found
    if suits_bitmap(total, top):
        found = new_bitmap(top, True)
        for docs in sets:
            if docs.count:
                pause_after(&work, docs.count)
                include_in(found.bits, docs)
        return with_count(found)
    cdef Scratch numbers = scratch(total)
    total = 0
    for docs in sets:
        pause_after(&work, docs.count)
        docs = as_list(docs)
        for at in range(docs.count):
            numbers.words[total + at] = docs.items[at]
        total += docs.count
    return set_of(numbers.words, total)
