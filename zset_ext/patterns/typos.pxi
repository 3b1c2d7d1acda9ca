# Finding the keys of a list that are within a few typos of some text, with no other structure.
#
# A typo inserts, deletes or replaces one letter, or swaps two adjacent letters. The text becomes a
# bit-parallel Levenshtein automaton: after it has read part of a key, its state has one bit for
# each prefix of the text that is within the allowed typos of that part. The search reads a key
# until the automaton rejects a letter, computes the start of the least greater string that could
# still be accepted, and seeks to that. So it reads only a few keys for each branch of the keys'
# trie that can still match.

cdef enum:
    MOST_TYPOS = 3
    MOST_LETTERS = 60  # A longer text is allowed no typos.
    FIRST_LETTER = 3  # A lower byte ends a key, or starts a term that is no word.
    NO_LETTER = 0x200000
    LOOK_AHEAD = 4  # New bytes in the string to seek. More would rarely skip another key.
    TARGET_WORDS = 40  # Room for a record with a header and 64 letters of 4 bytes.

cdef struct Reach:  # After some letters of a key. Bit i stands for the text's first i letters.
    word within[MOST_TYPOS + 1]  # By the number of typos, or fewer.
    word swapping[MOST_TYPOS + 1]  # Reached if the next letter completes a swap.
    Py_ssize_t end  # Where those letters end in the key.

cdef struct Automaton:
    int typos
    int count
    uint32_t letters[MOST_LETTERS + 1]  # From 1.
    word places[128]  # For each ASCII letter, a bit for each prefix of the text that ends in it.


cdef inline uint32_t read_letter(Bytes key, Py_ssize_t* at) noexcept nogil:
    """Decode one letter of UTF-8 and pass it. Gives 0 at the end."""
    if at[0] >= key.size:
        return 0
    cdef uint32_t letter = <unsigned char>key.data[at[0]]
    cdef Py_ssize_t size = 1 + (letter >= 0xC0) + (letter >= 0xE0) + (letter >= 0xF0), later
    if unlikely(size > 1):
        letter &= 0x7F >> size
        for later in range(at[0] + 1, min(at[0] + size, key.size)):
            letter = letter << 6 | key.data[later] & 0x3F
    at[0] += size
    return letter


cdef inline int write_letter(uint32_t letter, unsigned char* out) noexcept nogil:
    cdef int at, size = 1 + (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000)
    for at in range(size - 1, 0, -1):
        out[at] = 0x80 | letter & 0x3F
        letter >>= 6
    out[0] = letter if size == 1 else 0xFF00 >> size | letter
    return size


cdef inline word places_of(const Automaton* text, uint32_t letter) noexcept nogil:
    cdef word places = 0
    cdef int at
    if letter < 128:
        return text.places[letter]
    for at in range(1, text.count + 1):
        places |= <word>(text.letters[at] == letter) << at
    return places


cdef inline bint read_next(const Automaton* text, Reach* reach, uint32_t letter) noexcept nogil:
    """Write to `reach[1]` the state after one more letter. False if nothing can match now."""
    cdef word places = places_of(text, letter), starts = (<word>2 << text.count) - 1
    cdef word fewer, now = reach.within[0] << 1 & places
    cdef int typos
    reach[1].within[0] = now
    for typos in range(1, text.typos + 1):
        fewer = reach.within[typos - 1]
        now = starts & (reach.within[typos] << 1 & places | fewer | (fewer | now) << 1
                        | reach.swapping[typos] & places << 1)
        reach[1].within[typos], reach[1].swapping[typos] = now, fewer << 2 & places
    return now != 0


cdef inline uint32_t letter_above(const Automaton* text, const Reach* reach,
                                  uint32_t letter) noexcept nogil:
    """The least letter above `letter` after which a match is still possible, or NO_LETTER."""
    if reach.within[text.typos - 1]:
        return letter + 1
    cdef word places = reach.within[text.typos] << 1 | reach.swapping[text.typos] >> 1
    cdef uint32_t least = NO_LETTER, other
    places &= (<word>2 << text.count) - 1
    while places:
        other = text.letters[low_bit(places)]
        least = min(least, other if other > letter else <uint32_t>NO_LETTER)
        places &= places - 1
    return least


cdef inline bint accepts(const Automaton* text, const Reach* reach) noexcept nogil:
    return reach.within[text.typos] >> text.count & 1


cdef bint start_automaton(Automaton* text, Reach* reach, Bytes typed, int typos) noexcept nogil:
    """False if the text is too long."""
    cdef Py_ssize_t at = 0
    cdef uint32_t letter
    memset(text, 0, sizeof(Automaton))
    text.typos = typos
    while at < typed.size:
        if text.count == MOST_LETTERS:
            return False
        text.count += 1
        letter = text.letters[text.count] = read_letter(typed, &at)
        if letter < 128:
            text.places[letter] |= <word>1 << text.count
    for typos in range(text.typos + 1):
        reach.within[typos], reach.swapping[typos] = low_mask(min(typos, text.count) + 1), 0
    return True


cdef Packed near_windows(const List* items, Py_ssize_t header, Bytes typed, int typos,
                         bint as_prefix):
    """The ascending rank ranges of the keys that are within 1 to 3 typos of `typed`.

    With `as_prefix`, it is enough that a prefix of the key is.

    All keys must share their first `header` bytes, at most 8, which are not read.
    """
    cdef Packed windows = new_packed()
    cdef Automaton text
    cdef Reach reaches[MOST_LETTERS + MOST_TYPOS + 3]
    cdef Reach* reach = &reaches[0]
    cdef word space[TARGET_WORDS]
    cdef Record* target = <Record*>space
    cdef unsigned char* wanted = <unsigned char*>space + RECORD_HEADER
    cdef Py_ssize_t at, shared, start, leaps = 0
    cdef uint32_t letter
    cdef bint more = items.size > 0 and start_automaton(&text, reach, typed, typos)
    cdef Bytes key
    cdef word head
    cdef Path path
    if more:
        seek_rank(items, 0, &path)
    reach.end = header
    while more:
        leaps += 1
        checkpoint(leaps)
        # Rebuild the start of the key from the leaf's common prefix, which the target shares, and
        # the entry's 8-byte head. That usually suffices, and avoids a cache miss on the record.
        key = Bytes(<char*>wanted, path.block[0].skip + 8)
        if path.slot[0] == 0:
            key = all_of(record_on(&path))
        else:
            memcpy(wanted + key.size - 8,
                   write_word(column(path.block[0], HEAD)[path.slot[0]], &head).data, 8)
        reach, at = &reaches[0], header
        while not (as_prefix and accepts(&text, reach)):
            if at >= key.size or (at + 4 > key.size and key.data[at] & 0x80):
                key = all_of(record_on(&path))
            letter = read_letter(key, &at)
            if letter < FIRST_LETTER or not read_next(&text, reach, letter):
                break
            reach += 1
            reach.end = at
        if key.data != <char*>wanted:
            memcpy(wanted, key.data, reach.end)
        if accepts(&text, reach) and (as_prefix or (
                letter == 0 and reach.end == record_on(&path).size)):
            wanted[reach.end], target.size = 255 if as_prefix else 0, reach.end + 1
            start = rank_at(items, &path)
            more = leap(items, target, reach.end, &path)
            put_window(windows, between(start, rank_at(items, &path)))
            continue
        letter = letter_above(&text, reach, max(letter, <uint32_t>FIRST_LETTER - 1))
        while letter == NO_LETTER and reach != &reaches[0]:
            reach -= 1
            at = reach.end
            letter = letter_above(&text, reach, read_letter(key, &at))
        if letter == NO_LETTER:
            break
        at = shared = reach.end
        while letter != NO_LETTER:  # While no typo is left, only the text's own letters can follow.
            at += write_letter(letter, wanted + at)
            read_next(&text, reach, letter)
            reach += 1
            if accepts(&text, reach) or reach.within[typos - 1] or at - shared >= LOOK_AHEAD:
                break
            letter = letter_above(&text, reach, FIRST_LETTER - 1)
        target.size = at
        more = leap(items, target, shared, &path)
    return windows


def near_members(KeyTable members not None, str text not None, int typos, bint as_prefix):
    """The members of a SortedSet, whose scores are all the same, within 1 to 3 typos of a text."""
    cdef Bytes view
    cdef Packed windows
    cdef Window window
    cdef Scratch records
    cdef Py_ssize_t number, at
    cdef list found = []
    if not 0 < typos <= MOST_TYPOS:
        raise ValueError(f"typos must be from 1 to {MOST_TYPOS}")
    _owner = view_bytes(text, &view)
    read_lock(members)
    try:
        windows = near_windows(&members.items, 8, view, typos, as_prefix)
        for number in range(windows.size // sizeof(Window)):
            checkpoint(number)
            window = window_in(windows, number)
            records = members._records_at(window)
            for at in range(window.count):
                view = id_in(next_record(records.words, at, window.count))
                if view.size and <unsigned char>view.data[0] >= FIRST_LETTER:
                    found.append(text_of(view.data, view.size, True))
        return found
    finally:
        unlock(members)
