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
    # A reading's entry holds all that a walk reads, if the text leaves room for three more letters.
    INNER_TYPO_BYTES = WORD_BYTES - 12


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


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(2)
cdef class Completions:
    cdef const List* terms
    cdef const Readings* readings  # All of them for `inner_words`, and otherwise the joined ones.
    cdef Packed prefix
    cdef Packed spelling  # None if the prefix is spelled as its key is.
    cdef Py_ssize_t most
    cdef list rows

    cdef int gather(self, int typos) except -1:
        cdef int distance
        cdef Path first
        cdef Heaviest starts = heaviest_from(self.terms, self.prefix.whole(), -1, &first)
        if self.readings.has_parts and starts is not None:
            self._add_typed_term(value_in(record_on(&first)))
        if self.spelling is not None:
            self._add_matches(heaviest_from(self.terms, self.prefix.whole(), -1, &first), True)
        self._add_matches(starts, False)
        for distance in range(1, typos + 1):
            if len(self.rows) < self.most:
                self._add_near(distance)
        return 0

    cdef int _add_typed_term(self, Bytes first_match) except -1:
        """A look-alike has the same words, or those and a sign: bàn for bạn, C# for C."""
        cdef Py_ssize_t rank, size = self.prefix.size
        cdef Path path
        size -= self.prefix.data[size - 1] == c" "
        if not starts_with(Bytes(first_match.data + size, first_match.size - size), Bytes(b" \1", 2)):
            return 0
        cdef Packed key = new_packed()
        key.put_bytes(Bytes(<char*>self.prefix.data, size))
        key.put_bytes(Bytes(b" \1\1", 3))
        if self.spelling is not None:
            key.put_bytes(untagged(self.spelling))
        rank = rank_of_bytes(self.terms, key.whole(), Bytes(b"\1\1", 2))
        if rank == self.terms.size or self.most == 0:
            return 0
        seek_rank(self.terms, rank, &path)
        key.put_bytes(Bytes(b"\1\1", 2))
        if not starts_with(value_in(record_on(&path)), key.whole()):
            return 0
        key.size = size
        if (count_starting(self.terms, key, b" \1") > 1 or count_starting(self.terms, key, b"#")
                or count_starting(self.terms, key, b"+")):
            self.rows.append((shown_text(record_on(&path)), cell_on(&path, WEIGHT)[0]))
        return 0

    cdef int _add_matches(self, Heaviest starts, bint as_spelled) except -1:
        """`starts` has the terms whose keys start with the prefix."""
        cdef Py_ssize_t first = len(self.rows)
        cdef Bytes start = untagged(self.prefix)
        cdef double lightest = -1
        cdef Path path
        if first == self.most:
            return 0
        if not self.readings.inner:
            self._take(starts, as_spelled, False, self.most)
            if self.readings.items.size == 0 or start.size < 2:
                return 0
            if len(self.rows) == self.most:
                lightest = self.rows[-1][1]
        start.size = min(start.size, WORD_BYTES)
        cdef Py_ssize_t middle = len(self.rows)
        self._take(heaviest_from(&self.readings.items, start, lightest, &path), as_spelled, False,
                   middle + min(self.most - first, self.readings.items.size))
        if first < middle < len(self.rows):
            self.rows[first:] = sorted(self.rows[first:], key=itemgetter(1), reverse=True)
            del self.rows[self.most:]
        return 0

    cdef int _add_near(self, int typos) except -1:
        cdef Bytes typed = untagged(self.prefix)
        cdef bint inner = self.readings.inner and typed.size <= INNER_TYPO_BYTES
        cdef const List* items = &self.readings.items if inner else self.terms
        cdef Packed windows = near_windows(items, not inner, typed, typos, True)
        return self._take(heaviest_under(items, items.root, 0, windows, -1), False, True, self.most)

    cdef int _take(self, Heaviest matches, bint as_spelled, bint is_near,
                   Py_ssize_t stop) except -1:
        """Add the terms of some entries that are not there yet, until there are `stop` rows."""
        if matches is None:
            return 0
        cdef bint of_terms = matches.items == self.terms
        cdef const Record* records[16]
        cdef double weights[16]
        cdef const Record* record
        cdef set seen = None
        cdef Py_ssize_t at, count = 1, steps = 0
        cdef bint may_repeat = len(self.rows) > 0 or not of_terms
        while count:
            count = 0  # A few records arrive in cache while the search goes on.
            while count < min(16, stop - len(self.rows)):
                steps += 1
                checkpoint(steps)
                record = matches.take(weights + count)
                if record == NULL:
                    break
                if not of_terms:
                    record = self._term_of(record, is_near)
                records[count] = record
                count += record != NULL and (not as_spelled or self._is_spelled(record))
            if count and may_repeat and seen is None:
                seen = {row[0] for row in self.rows}
            for at in range(count):
                text = shown_text(records[at])
                if seen is None:
                    self.rows.append((text, weights[at]))
                elif text not in seen:
                    seen.add(text)
                    self.rows.append((text, weights[at]))
        return 0

    cdef const Record* _term_of(self, const Record* entry, bint is_near) except? NULL:
        """The term of a reading's entry, or NULL if that reading is not to count."""
        cdef Reading reading = reading_in(entry)
        cdef Bytes prefix = untagged(self.prefix)
        if is_near:
            return <const Record*>NULL if reading.joined else reading.term
        if not self.readings.inner and starts_with(value_in(reading.term), self.prefix.whole()):
            return NULL
        if prefix.size > WORD_BYTES and not reads_as(reading, self.readings.has_parts, prefix):
            return NULL
        return reading.term

    cdef bint _is_spelled(self, const Record* record) noexcept:
        cdef Bytes own = parts_of(record, True).spelling, typed = untagged(self.spelling)
        if self.readings.inner:
            return memmem(own.data, own.size, typed.data, typed.size) != NULL
        return starts_with(own, typed)
