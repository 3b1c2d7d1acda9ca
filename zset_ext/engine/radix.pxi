# Sorting words, by radix.
#
# An array that fits in cache is sorted on its two leading digits, the lower one first. Together
# they take far more values than there are words, so even clustered words are then nearly in order,
# and the few runs that are not are sorted again. A larger array is first divided by its leading
# byte. Digits are those of a word's distance from the least, so a shared prefix costs nothing.

cdef enum:
    FEW_WORDS = 16
    STACKED_WORDS = 2048
    CACHED_WORDS = 131072
    DIGIT_BITS = 11
    DIGITS = 2048


cdef inline void sort_few_words(word* words, Py_ssize_t count) noexcept nogil:
    """An insertion sort with no branch on the words."""
    cdef Py_ssize_t done, at
    cdef word new, other
    for done in range(1, count):
        new = words[done]
        for at in range(done):
            other = words[at]
            words[at] = min(other, new)
            new = max(other, new)
        words[done] = new


cdef word spread_of(const word* words, Py_ssize_t count, word* least) noexcept nogil:
    """Find the least word, and return how far above it the greatest is; 0 if they are in order."""
    cdef Py_ssize_t at = 1
    cdef Window part = Window(0, 0)
    cdef word[2] ends = [words[0], words[0]]
    while at < count and words[at - 1] <= words[at]:
        at += 1
    if at == count:
        return 0
    while next_stretch(&part, count):
        kernels.word_range(words + part.start, part.count, ends)
    least[0] = ends[0]
    return ends[1] - ends[0]


cdef void sort_by_two_digits(word* words, Py_ssize_t count, word* spare, word least, int shift,
                             int bits) noexcept nogil:
    """Order words by the two digits, of `bits` each, above their lowest `shift` bits."""
    cdef uint32_t lows[DIGITS]
    cdef uint32_t highs[DIGITS]
    cdef uint32_t low_total = 0, high_total = 0
    cdef word key, digit, mask = low_mask(bits)
    cdef Py_ssize_t at
    memset(lows, 0, 4 << bits)
    memset(highs, 0, 4 << bits)
    for at in range(count):
        key = words[at] - least >> shift
        lows[key & mask] += 1
        highs[key >> bits] += 1
    for at in range(1 << bits):
        lows[at], low_total = low_total, low_total + lows[at]
        highs[at], high_total = high_total, high_total + highs[at]
    for at in range(count):
        key = words[at] - least
        digit = key >> shift & mask
        spare[postincrement(lows[digit])] = key
    shift += bits
    for at in range(count):
        key = spare[at]
        words[postincrement(highs[key >> shift])] = key + least


cdef void sort_by_leading_byte(word* words, Py_ssize_t count, word* spare, word least,
                               int shift, bint roughly) noexcept nogil:
    cdef Py_ssize_t ends[256]
    cdef Py_ssize_t at, place, start = 0
    cdef Window part = Window(0, 0)
    memset(ends, 0, sizeof(ends))
    while next_stretch(&part, count):
        for at in range(part.start, part.start + part.count):
            spare[at] = words[at]
            ends[words[at] - least >> shift] += 1
    for at in range(256):
        ends[at], start = start, start + ends[at]
    part, start = Window(0, 0), 0
    while next_stretch(&part, count):
        for at in range(part.start, part.start + part.count):
            place = postincrement(ends[spare[at] - least >> shift])
            words[place] = spare[at]
            prefetch_write(words + place + 16)
    for at in range(256):
        radix_sort(words + start, ends[at] - start, spare, roughly)
        start = ends[at]
        pause_if_due()


cdef void radix_sort(word* words, Py_ssize_t count, word* spare, bint roughly) noexcept nogil:
    """`spare` is scratch space for as many words. `roughly` may leave short runs out of order."""
    cdef word least, lead
    cdef Py_ssize_t start, step = FEW_WORDS // 2 if roughly else 1, at = step
    if count <= FEW_WORDS:
        sort_few_words(words, count)
        return
    cdef word spread = spread_of(words, count, &least)
    if spread == 0:
        return
    if count > CACHED_WORDS:
        sort_by_leading_byte(words, count, spare, least, max(top_bit(spread) - 7, 0), roughly)
        return
    cdef int bits = min(top_bit(count), DIGIT_BITS), shift = max(top_bit(spread) + 1 - 2 * bits, 0)
    sort_by_two_digits(words, count, spare, least, shift, bits)
    while at < count:
        if unlikely(words[at - step] - least >> shift == words[at] - least >> shift if roughly
                    else words[at - 1] > words[at]):
            start, lead = at - step, words[at] - least >> shift
            while start and words[start - 1] - least >> shift == lead:
                start -= 1
            while at < count and words[at] - least >> shift == lead:
                at += 1
            if not roughly or at - start > FEW_WORDS:
                radix_sort(words + start, at - start, spare, roughly)
        at += step


cdef void sort_words(word* words, Py_ssize_t count) noexcept nogil:
    """With no scratch space: it halves the words' range until the stack can hold a part."""
    cdef word spare[STACKED_WORDS]
    sort_by_halves(words, count, spare)


cdef void sort_by_halves(word* words, Py_ssize_t count, word* spare) noexcept nogil:
    cdef word least, spread, moved
    cdef Py_ssize_t at, below = 0
    if count <= STACKED_WORDS:
        radix_sort(words, count, spare, False)
        return
    spread = spread_of(words, count, &least)
    if spread:
        for at in range(count):
            soft_checkpoint(at)
            moved = words[at]
            words[at], words[below] = words[below], moved
            below += moved - least <= spread // 2
        sort_by_halves(words, below, spare)
        sort_by_halves(words + below, count - below, spare)
