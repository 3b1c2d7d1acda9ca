# The answer to one `complete`, which is gathered a tier at a time until it is full:
#
#   1. the term that was typed, if it has a look-alike;
#   2. the matches that are spelled as typed, if that has marks or punctuation which keys leave out;
#   3. the other matches;
#   4. those with one typo, and then those with two.
#
# Within a tier the heaviest come first.

cdef extern from "string.h" nogil:
    void* memmem(const void* text, size_t size, const void* sought, size_t sought_size)

cdef enum:
    # The longest prefix for which the typo search stays within the bytes that a reading's entry
    # stores. It may read three letters, of 4 bytes each, past the prefix.
    INNER_TYPO_BYTES = WORD_BYTES - 12
    FEW_ROWS = 24


cdef inline object shown_text(const Record* record):
    return text_of(id_in(record).data, id_in(record).size, True)


cdef inline Packed packed_text(object text, bint whole):
    cdef Packed out = new_packed()
    put_text(out, PyUnicode_FromObject(text), whole)
    return out


cdef inline Bytes untagged(Packed text) noexcept:
    return Bytes(<char*>text.data + 1, text.size - 1)


cdef Py_ssize_t count_starting(const List* items, Packed start, bytes rest) except -1:
    return (rank_of_bytes(items, start.whole(), bytes_in(rest + b"\xff"))
            - rank_of_bytes(items, start.whole(), bytes_in(rest)))


cdef enum Tier:
    AS_SPELLED
    AS_FOLDED
    WITH_TYPOS


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(2)
cdef class Completions:
    cdef const List* terms
    cdef const Readings* lists  # By ReadingKind.
    cdef bint inner
    cdef Packed prefix
    cdef Packed spelling  # None if the prefix is spelled as its key is.
    cdef Py_ssize_t most
    cdef list rows
    cdef Packed taken  # The addresses of the terms that have been given a row.
    cdef set many_taken  # The same addresses as a set, once they are too many to scan.

    cdef int gather(self, int typos) except -1:
        cdef int distance
        cdef Path first
        self.rows, self.taken = [], new_packed()
        cdef Heaviest starts = heaviest_from(self.terms, self.prefix.whole(), -1, &first)
        if self.lists.has_parts and starts is not None and self.most:
            self._add_typed_term(value_in(record_on(&first)))
        if self.spelling is not None:
            self._take(self._readings(EVERY_WORD, self.prefix, -1) if self.inner else
                       self._readings(SPELLINGS, self.spelling, -1), AS_SPELLED, self.most)
        if self.inner:
            self._take(self._readings(EVERY_WORD, self.prefix, -1), AS_FOLDED, self.most)
        else:
            self._add_starts(starts)
        for distance in range(1, typos + 1):
            if len(self.rows) < self.most:
                self._add_near(distance)
        return 0

    cdef inline Heaviest _readings(self, ReadingKind kind, Packed text, double floor):
        cdef Path path
        return heaviest_from(&self.lists[<int>kind].items, Bytes(
            untagged(text).data, min(text.size - 1, WORD_BYTES)), floor, &path)

    cdef int _add_typed_term(self, Bytes first_match) except -1:
        """Put first the term that was typed in full, if it has a look-alike.

        A look-alike folds to the same words, or to those plus a sign: bàn and bạn, C# and C.
        """
        cdef Py_ssize_t size = self.prefix.size
        cdef Path path
        size -= self.prefix.data[size - 1] == c" "
        if not starts_with(Bytes(first_match.data + size, first_match.size - size),
                           Bytes(b" \1", 2)):
            return 0
        cdef Packed key = new_packed()
        key.put_bytes(Bytes(<char*>self.prefix.data, size))
        key.put_bytes(Bytes(b" \1\1", 3))
        if self.spelling is not None:
            key.put_bytes(untagged(self.spelling))
        key.put_bytes(Bytes(b"\1\1", 2))
        cdef const Record* term = seek_key(self.terms, key.whole(), &path)
        if term == NULL or not starts_with(value_in(term), key.whole()):
            return 0
        key.size = size
        if (count_starting(self.terms, key, b" \1") > 1 or count_starting(
                self.terms, key, b"#") or count_starting(self.terms, key, b"+")):
            self._add(term, cell_on(&path, WEIGHT)[0])
        return 0

    cdef int _add_starts(self, Heaviest starts) except -1:
        """Add the terms that start with the prefix, either as written or with hyphens removed."""
        cdef Py_ssize_t first = len(self.rows), joined = self.lists[<int>JOINED_STARTS].items.size
        self._take(starts, AS_FOLDED, self.most)
        if first == self.most or joined == 0 or self.prefix.size < 3:
            return 0
        cdef Py_ssize_t middle = len(self.rows)
        cdef double floor = self.rows[-1][1] if middle == self.most else -1
        self._take(self._readings(JOINED_STARTS, self.prefix, floor), AS_FOLDED,
                   middle + min(self.most - first, joined))
        if first < middle < len(self.rows):
            self.rows[first:] = sorted(self.rows[first:], key=itemgetter(1), reverse=True)
            del self.rows[self.most:]
        return 0

    cdef int _add_near(self, int typos) except -1:
        cdef Bytes typed = untagged(self.prefix)
        cdef bint inner = self.inner and typed.size <= INNER_TYPO_BYTES
        cdef const List* items = &self.lists[<int>EVERY_WORD].items if inner else self.terms
        cdef Packed windows = near_windows(items, not inner, typed, typos, True)
        return self._take(heaviest_under(items, items.root, 0, windows, -1), WITH_TYPOS, self.most)

    cdef int _take(self, Heaviest matches, Tier tier, Py_ssize_t stop) except -1:
        """Add the terms of some entries that are not there yet, until there are `stop` rows."""
        if matches is None:
            return 0
        cdef bint of_terms = matches.items == self.terms
        cdef const Record* records[16]
        cdef double weights[16]
        cdef const Record* term
        cdef Py_ssize_t at, wanted, count, steps = 0
        cdef bint may_repeat = len(self.rows) > 0 or not of_terms
        while matches.count and len(self.rows) < stop:
            count, wanted = 0, min(16, stop - len(self.rows))
            while count < wanted:  # The records arrive in cache while the search goes on.
                steps += 1
                checkpoint(steps)
                records[count] = matches.take(weights + count)
                if records[count] == NULL:
                    break
                count += 1
            if not of_terms:
                for at in range(count):
                    prefetch_words(<word*>reading_in(records[at]).term, 16)
            for at in range(count):
                term = records[at] if of_terms else reading_in(records[at]).term
                if not (may_repeat and self._has(term)) and (
                        of_terms or self._counts(reading_in(records[at]), tier)):
                    self._add(term, weights[at])
        return 0

    cdef inline int _add(self, const Record* term, double weight) except -1:
        self.taken.put_bytes(Bytes(<char*>&term, sizeof(term)))
        if self.many_taken is not None:
            self.many_taken.add(<word>term)
        self.rows.append((shown_text(term), weight))
        return 0

    cdef inline bint _has(self, const Record* term) except -1:
        cdef Py_ssize_t at
        if self.taken.size <= 8 * FEW_ROWS:
            for at in range(0, self.taken.size, 8):
                if load_word(self.taken.data + at) == <word>term:
                    return True
            return False
        if self.many_taken is None:
            self.many_taken = set()
            for at in range(self.taken.size // 8):
                checkpoint(at)
                self.many_taken.add(load_word(self.taken.data + 8 * at))
        return <word>term in self.many_taken

    cdef bint _counts(self, Reading reading, Tier tier) except -1:
        """Whether the term of a reading that matched really belongs in this tier."""
        cdef Bytes own, typed, prefix = untagged(self.prefix)
        if tier == WITH_TYPOS:
            return not reading.joined
        if tier == AS_SPELLED:
            own, typed = parts_of(reading.term, True).spelling, untagged(self.spelling)
            if not self.inner:
                return starts_with(own, typed) and starts_with(value_in(reading.term),
                                                               self.prefix.whole())
            if memmem(own.data, own.size, typed.data, typed.size) == NULL:
                return False
        elif not self.inner and starts_with(value_in(reading.term), self.prefix.whole()):
            return False
        if prefix.size <= WORD_BYTES:
            return True
        if pause_if_due():
            raise_interruption()
        return reads_as(reading, self.lists.has_parts, prefix)
