# Sets of documents, by slot: a rising list where they are sparse, and a bitmap where they are not.
#
# A set that a function returns may be a column's own, so nobody changes one that they are given.
# Only a bitmap can change, and a new set is an empty bitmap.

cdef struct Slots:  # They rise.
    const uint32_t* items
    Py_ssize_t count


@cython.final
@cython.freelist(16)
cdef class SlotSet:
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

    cdef inline Slots view(self) noexcept:
        """Of a list."""
        return Slots(self.items, self.count)

    cdef inline Py_ssize_t top(self) noexcept:
        """Above every slot."""
        if self.items == NULL:
            return 64 * self.words
        return self.items[self.count - 1] + <Py_ssize_t>1 if self.count else 0

    cdef inline bint has_bit(self, uint32_t slot) noexcept:
        return slot // 64 < self.words and self.bits[slot // 64] >> slot % 64 & 1

    cdef Py_ssize_t read(self, word start, uint32_t* slots, Py_ssize_t room) noexcept:
        """The next slots from `start` on: all of them, or enough to leave room for under 64."""
        if self.items == NULL:
            return kernels.list_ones(self.bits, self.words, max(start, <word>(64 * self.lowest)),
                                     slots, room)
        cdef Py_ssize_t at = place_from(self.view(), 0, start), count = min(room, self.count - at)
        memcpy(slots, self.items + at, 4 * count)
        return count

    cpdef int add(self, uint32_t slot) except -1:
        cdef Py_ssize_t at = slot // 64, words = at + at // 4 + 1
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
        self.count += not self.has_bit(slot)
        self.bits[at] |= <word>1 << slot % 64
        self.lowest = min(self.lowest, at)
        return 0

    cpdef int discard(self, uint32_t slot) except -1:
        if self.items != NULL:
            raise TypeError("this set cannot change")
        if self.has_bit(slot):
            self.bits[slot // 64] ^= <word>1 << slot % 64
            self.count -= 1
        return 0

    cpdef list slice(self, Py_ssize_t start, Py_ssize_t stop):
        """Those from one place in their order up to another."""
        cdef Py_ssize_t at, ones, place = self.lowest
        stop = min(stop, self.count)
        if not 0 <= start < stop:
            return []
        if self.items != NULL:
            return [self.items[at] for at in range(start, stop)]
        while start > 4096:  # So 64 more words are there.
            ones = kernels.count_ones(self.bits + place, 64)
            start, stop, place = start - ones, stop - ones, place + 64
        cdef SlotSet some = new_list(stop + 64)
        self.read(64 * place, some.items, stop + 63)
        if place == self.lowest:
            self.lowest = some.items[0] // 64
        return [some.items[at] for at in range(start, stop)]

    def __iter__(self):
        return iter(self.slice(0, self.count))

    def to_array(self):
        cdef cnp.ndarray array = new_vector(self.count, cnp.NPY_INT64)
        cdef SlotSet slots = as_list(self)
        cdef word* cells = words_of(array)
        cdef Py_ssize_t at
        for at in range(slots.count):
            cells[at] = slots.items[at]
        return array

    @staticmethod
    def of(numbers):
        """From an array in any order. Only the low 32 bits of each count."""
        cdef cnp.ndarray copy = contiguous(numbers, cnp.NPY_INT64).copy()
        return set_of(words_of(copy), cnp.PyArray_SIZE(copy))

    def __len__(self):
        return self.count

    def __and__(self, SlotSet other not None):
        return in_both(self, other)

    def __sub__(self, SlotSet other not None):
        return without(self, other)

    @property
    def nbytes(self):
        return sys.getsizeof(self) + (8 * self.words if self.items == NULL else 4 * self.count)


cdef SlotSet NO_SLOTS = SlotSet()


cdef inline SlotSet new_list(Py_ssize_t room):
    cdef SlotSet slots = SlotSet.__new__(SlotSet)
    slots.items = <uint32_t*>slots._take(4 * room)
    return slots


cdef inline SlotSet new_bitmap(Py_ssize_t top, bint blank):
    cdef SlotSet slots = SlotSet.__new__(SlotSet)
    slots.bits = <word*>slots._take((top + 63) // 64 * 8)
    slots.words = (top + 63) // 64
    if blank:
        memset(slots.bits, 0, 8 * slots.words)
    return slots


cdef inline SlotSet with_count(SlotSet bitmap):
    bitmap.count = kernels.count_ones(bitmap.bits, bitmap.words)
    return bitmap


cdef inline void set_bit(word* bits, uint32_t slot) noexcept nogil:
    bits[slot // 64] |= <word>1 << slot % 64


cdef inline bint suits_bitmap(Py_ssize_t count, Py_ssize_t top) noexcept nogil:
    """Whether a bitmap would order so many slots sooner than a sort."""
    return top <= 256 * count + 2048


cdef inline Py_ssize_t place_from(Slots slots, Py_ssize_t at, uint32_t slot) noexcept nogil:
    """The first place from `at` on that is at or past a slot, or else the count."""
    cdef Py_ssize_t span = 1, half
    if at == slots.count or slots.items[at] >= slot:
        return at
    while at + span < slots.count and slots.items[at + span] < slot:
        at += span
        span *= 4
    span = min(span, slots.count - at)
    while span > 1:
        half = span // 2
        at += half * (slots.items[at + half] < slot)
        span -= half
    return at + 1


cdef SlotSet as_list(SlotSet slots):
    if slots.items != NULL:
        return slots
    cdef SlotSet listed = new_list(slots.count + 64)
    listed.count = slots.read(0, listed.items, slots.count + 63) if slots.count else 0
    return listed


cdef SlotSet as_bitmap(SlotSet slots):
    if slots.items == NULL:
        return slots
    cdef SlotSet bitmap = new_bitmap(slots.top(), True)
    include_in(bitmap.bits, slots)
    bitmap.count = slots.count
    return bitmap


cdef void include_in(word* bits, SlotSet slots) noexcept:
    cdef const uint32_t* items = slots.items
    cdef const word* own = slots.bits
    cdef Py_ssize_t at
    for at in range(slots.words):
        bits[at] |= own[at]
    for at in range(0 if items == NULL else slots.count):
        set_bit(bits, items[at])


cdef SlotSet set_of(word* numbers, Py_ssize_t count):
    """The low 32 bits of some numbers, which are overwritten."""
    cdef Py_ssize_t at, size = 0
    cdef word top = 0
    cdef SlotSet slots
    for at in range(count):
        numbers[at] = <uint32_t>numbers[at]
        top = max(top, numbers[at] + 1)
    if suits_bitmap(count, top):
        slots = new_bitmap(top, True)
        for at in range(count):
            set_bit(slots.bits, numbers[at])
        return with_count(slots)
    slots = new_list(count)
    sort_words(numbers, count)
    for at in range(count):
        slots.items[size] = numbers[at]
        size += at + 1 == count or numbers[at + 1] != numbers[at]
    slots.count = size
    return slots


cdef SlotSet sifted(SlotSet some, SlotSet other, bint wanted):
    """Those of a list that are in another set, or those that are not."""
    cdef Slots given = some.view()
    if other.items != NULL and other.count < 16 * given.count and other.top() < 2048 * given.count:
        other = as_bitmap(other)
    cdef SlotSet found = new_list(given.count)
    cdef uint32_t* kept = found.items
    cdef const word* bits = other.bits
    cdef Py_ssize_t at, stop, place = 0, count = 0
    cdef uint32_t slot
    if other.items == NULL:
        stop = given.count if some.top() <= other.top() else place_from(given, 0, other.top())
        for at in range(stop):
            slot = kept[count] = given.items[at]
            count += (bits[slot // 64] >> slot % 64 & 1) == <word>wanted
        if not wanted:
            memcpy(kept + count, given.items + stop, 4 * (given.count - stop))
            count += given.count - stop
    else:
        for at in range(given.count):
            slot = kept[count] = given.items[at]
            place = place_from(other.view(), place, slot)
            count += (place < other.count and other.items[place] == slot) == wanted
    found.count = count
    return found


cdef SlotSet in_both(SlotSet one, SlotSet other):
    if one.count == 0 or other.count == 0:
        return NO_SLOTS
    if other.items != NULL and (one.items == NULL or other.count < one.count):
        one, other = other, one
    if one.items != NULL:
        return sifted(one, other, True)
    cdef SlotSet found = new_bitmap(min(one.top(), other.top()), False)
    cdef word* bits = found.bits
    cdef const word* ones = one.bits
    cdef const word* others = other.bits
    cdef Py_ssize_t at
    for at in range(found.words):
        bits[at] = ones[at] & others[at]
    return with_count(found)


cdef SlotSet without(SlotSet one, SlotSet other):
    if one.count == 0 or other.count == 0:
        return one
    if one.items != NULL:
        return sifted(one, other, False)
    other = as_bitmap(other)
    cdef SlotSet found = new_bitmap(one.top(), False)
    cdef word* bits = <word*>memcpy(found.bits, one.bits, 8 * one.words)
    cdef const word* others = other.bits
    cdef Py_ssize_t at
    for at in range(min(one.words, other.words)):
        bits[at] &= ~others[at]
    return with_count(found)


cdef SlotSet in_any(list sets):
    cdef SlotSet slots, found = NO_SLOTS
    cdef Py_ssize_t at, total = 0, top = 0
    for slots in sets:
        if slots.count:
            found, total, top = slots, total + slots.count, max(top, slots.top())
    if found.count == total:
        return found
    if suits_bitmap(total, top):
        found = new_bitmap(top, True)
        for slots in sets:
            if slots.count:
                include_in(found.bits, slots)
        return with_count(found)
    cdef Scratch numbers = scratch(total)
    total = 0
    for slots in sets:
        slots = as_list(slots)
        for at in range(slots.count):
            numbers.words[total + at] = slots.items[at]
        total += slots.count
    return set_of(numbers.words, total)
