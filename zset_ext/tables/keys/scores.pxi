# SortedSet: a key is the score, as 8 bytes in its own order, and then the member.


cdef class ScoreTable(KeyTable):
    def __init__(self, bint integral, id_type):
        self._open(INT_SCORES if integral else FLOAT_SCORES, id_type)

    @property
    def _integral(self):
        return self._codec is INT_SCORES

    cdef bint _takes_bytes(self) noexcept:
        return True

    @cython.final
    cdef inline ScoreCodec _scores_codec(self):
        if self._codec is NO_BYTES_CODEC:
            refuse_uninitialised()
        return <ScoreCodec>self._codec

    cdef object _values(self, const word* records, Py_ssize_t count):
        cdef cnp.ndarray keys = new_vector(count, cnp.NPY_UINT64)
        cdef Py_ssize_t at
        for at in range(count):
            words_of(keys)[at] = read_word(next_record(records, at, count).data)
        return self._scores_codec().scale.values(keys)

    cdef tuple _columns(self, const word* records, Py_ssize_t count):
        cdef cnp.ndarray ids = self._new_ids(count), keys = new_vector(count, cnp.NPY_UINT64)
        cdef Py_ssize_t at
        for at in range(count):
            checkpoint(at)
            self._put_id(ids, at, next_record(records, at, count))
            words_of(keys)[at] = read_word((<Record*>records[at]).data)
        return ids, self._scores_codec().scale.values(keys)

    def __getitem__(self, member):
        cdef const Record* record
        if not self._can_peek(member):
            return self._require(member)
        if type(member) is str:  # It is ASCII, so its letters are its bytes.
            record = find_record(&self.directory, Bytes(<char*>PyUnicode_DATA(member),
                                                        PyUnicode_GET_LENGTH(member)))
        else:
            record = self._record(member)
        if record == NULL:
            raise KeyError(member)
        if self._codec is INT_SCORES:
            return <int64_t>(read_word(record.data) ^ SIGN)
        return key_float(read_word(record.data))

    def _scores(self, keys):
        return self._scores_codec().scale.values(np.array(keys, np.uint64))

    def incr(self, member, amount=1):
        """Add to a member's score, which starts from 0, and return it. Atomic, O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).incr("a", 2)
        5.0
        """
        cdef word buffer
        key = self._key(member, True)
        if type(amount) is not (int if self._codec is INT_SCORES else float) or amount != amount:
            amount = self._scores_codec().scale.value(self._scores_codec().key(amount))
        acquire_write(&self.lock)
        try:
            score = self._get(key)
            score = amount if score is absent else score + amount
            if score != score:
                raise ValueError("inf and -inf add up to NaN, which is not a score")
            self._put(key, write_word(self._scores_codec().key(score), &buffer))
            return score
        finally:
            unlock(self)

    @cython.final
    cdef inline Py_ssize_t _rank_of(self, const Record* record, bint reverse) noexcept:
        cdef Path path
        seek_record(&self.items, record, &path)
        cdef Py_ssize_t rank = rank_at(&self.items, &path)
        return self.items.size - 1 - rank if reverse else rank

    def rank(self, member, bint reverse=False):
        """Return a member's position from 0, or from the end if `reverse`. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).rank("a")
        2
        """
        cdef const Record* record
        key = self._key(member, False)
        read_lock(self)
        try:
            record = self._record(key)
            if record == NULL:
                raise KeyError(member)
            return self._rank_of(record, reverse)
        finally:
            unlock(self)

    def _ranks(self, members, bint reverse):
        cdef Scratch records
        cdef Batch entries
        cdef Py_ssize_t at, count
        members = to_ids(members, "members", False, 1, True)
        count = len(members)
        ranks = new_vector(count, cnp.NPY_INT64)
        read_lock(self)
        try:
            records, entries = self._records_of(members, True), new_batch(count, 2)
            for at in range(count):
                entry_for(next_record(records.words, at, count), entries.row(at))
            entries.sort(self.items.order, True)
            for at in range(count):
                checkpoint(at)
                prefetch(<void*>visit_row(&entries.rows, entries.rows.permutation,
                                          ahead_near(at, count), count)[ID])
                words_of(ranks)[entries.rows.permutation[at] & entries.rows.mask] = self._rank_of(
                    <Record*>sorted_row(&entries.rows, at)[ID], reverse)
        finally:
            unlock(self)
        return ranks

    def pop_min(self):
        """Remove and return the first (member, score); KeyError if there is none. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).pop_min()
        ('b', 1.0)
        """
        return self._take_end(False)

    def pop_max(self):
        """Remove and return the last (member, score); KeyError if there is none. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).pop_max()
        ('a', 3.0)
        """
        return self._take_end(True)

    def peek_min(self):
        """Return the first (member, score), and leave it; KeyError if there is none. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).peek_min()
        ('b', 1.0)
        """
        return self._peek_end(False)

    def peek_max(self):
        """Return the last (member, score), and leave it; KeyError if there is none. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).peek_max()
        ('a', 3.0)
        """
        return self._peek_end(True)

    @cython.final
    cdef inline Record* _seek_end(self, bint last, Path* path) except NULL:
        if self.items.size == 0:
            raise KeyError(f"the {type_name(self)} is empty")
        seek_rank(&self.items, self.items.size - 1 if last else 0, path)
        return <Record*>column(path.block[0], ID)[path.slot[0]]

    @cython.final
    cdef inline tuple _item_of(self, const Record* record):
        return self._id_of(record), self._codec.value(value_in(record))

    @cython.final
    cdef tuple _peek_end(self, bint last):
        cdef Path path
        read_lock(self)
        try:
            return self._item_of(self._seek_end(last, &path))
        finally:
            unlock(self)

    @cython.final
    cdef tuple _take_end(self, bint last):
        cdef Path path
        cdef Record* record
        cdef word hash
        write_lock(self)
        try:
            record = self._seek_end(last, &path)
            hash = hash_bytes(id_in(record))
            prefetch_home(&self.directory, hash)  # It arrives while the item is made and erased.
            item = self._item_of(record)
            erase(&self.items, &path, 1)
            vacate_record(&self.directory, slot_of(&self.directory, <word>record, hash))
            add_reference(&self.items, <word>record, -1)
            after_key_change(self)
            return item
        finally:
            unlock(self)

    # Each kind of range is read before the lock is taken, and becomes a window under it.

    @cython.final
    cdef object _use(self, Span span, Use use, Paging paging, bint scores):
        cdef Window window
        if use == REMOVE or use == POP:
            write_lock(self)
        else:
            read_lock(self)
        try:
            window = self._window(span, 0 if use == COUNT or paging.reverse or paging.offset
                                  else min(paging.limit, 16))
            if use == COUNT:
                return window.count
            if use == REMOVE:
                return remove_window(self, window)
            window = page_of(window, paging)
            found = self._list(window, paging.reverse, scores)
            if use == POP:  # Only now, so that a failure to make the list loses nothing.
                remove_window(self, window)
            return found
        finally:
            unlock(self)

    @cython.final
    cdef Window _window(self, Span span, int soon_read) except *:
        """`soon_read` is how many of the window's first records are worth prefetching."""
        cdef Py_ssize_t size = self.items.size, end
        cdef Py_ssize_t[2] ranks = [0, size]
        cdef Reader reader = reader_of(&self.items)
        cdef Bytes score
        if span.by == RANK:
            for end in range(2):
                ranks[end] = (min(span.ranks[end], size) if span.ranks[end] >= 0
                              else max(span.ranks[end] + size, 0))
            if span.from_end:
                return between(size - ranks[1], size - ranks[0])
        elif span.by == SCORE:
            for end in range(2):
                ranks[end] = size if span.cuts[end].past_all else rank_of_score(
                    &self.items, span.cuts[end].key, 0 if end else soon_read)
        else:
            require_kind(self.id_kind, span.kind, self, True)
            if size == 0:
                return Window(0, 0)
            score = value_in(record_at(&reader, 0))
            if not has_value(record_at(&reader, size - 1), score):
                raise ValueError("a lexicographic range needs all scores to be equal, but this "
                                 "set's scores differ; use a LexIndex to search by text")
            for end in range(2):
                edge = bound_bytes(self.id_kind, span.high if end else span.low)
                if edge is not None:
                    ranks[end] = rank_of_bytes(&self.items, score, bytes_in(edge))
        return between(ranks[0], ranks[1])

    @cython.final
    cdef Span _by_score(self, object low, object high, object inclusive):
        cdef Span span = new_span(SCORE)
        cdef Ends ends = to_ends(inclusive)
        span.cuts[1].past_all = True
        if low is not None:
            self._scores_codec().scale.cut(low, BEFORE if ends.low_included else AFTER, "low", -1,
                                           span.cuts)
        if high is not None:
            self._scores_codec().scale.cut(high, AFTER if ends.high_included else BEFORE, "high",
                                           -1, span.cuts + 1)
        return span

    def slice(self, start=None, stop=None, bint reverse=False, bint scores=False):
        """Return the members that `list(self)[start:stop]` would, or that of `reversed(self)`.

        With `scores`, (member, score) pairs. O(log n + m).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).slice(0, 2, reverse=True)
        ['a', 'c']
        """
        return self._use(by_rank(start, stop, reverse), LIST, everything(reverse), scores)

    def range_by_score(self, low=None, high=None, inclusive=(True, True), bint reverse=False,
                       bint scores=False, offset=0, limit=None):
        """Return the members with scores from `low` to `high`; None is open. O(log n + m).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).range_by_score(2, limit=1, scores=True)
        [('c', 2.0)]
        """
        return self._use(self._by_score(low, high, inclusive), LIST,
                         to_paging(offset, limit, reverse), scores)

    def pop_by_score(self, low=None, high=None, inclusive=(True, True), bint reverse=False,
                     bint scores=False, offset=0, limit=None):
        """Remove and return the members that `range_by_score` would. Atomic, O(log n + m).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).pop_by_score(high=2, limit=10)
        ['b', 'c']
        """
        return self._use(self._by_score(low, high, inclusive), POP,
                         to_paging(offset, limit, reverse), scores)

    def range_by_lex(self, low=None, high=None, inclusive=(True, True), bint reverse=False,
                     bint scores=False, offset=0, limit=None):
        """Return the members from `low` to `high`, where all scores are equal. O(log n + m).

        >>> zset.SortedSet({"ab": 0, "ac": 0, "b": 0}).range_by_lex("ac", "b")
        ['ac', 'b']
        """
        return self._use(by_member(low, high, inclusive), LIST, to_paging(offset, limit, reverse),
                         scores)

    def prefix(self, prefix, bint reverse=False, bint scores=False, offset=0, limit=None):
        """Return the members that start with `prefix`, where all scores are equal. O(log n + m).

        >>> zset.SortedSet({"ab": 0, "ac": 0, "b": 0}).prefix("a")
        ['ab', 'ac']
        """
        if not isinstance(prefix, (str, bytes)):
            raise TypeError(f"a prefix must be str or bytes, not {type_name(prefix)}")
        cdef Span span = by_member(prefix, None, (True, True))
        span.high = successor(span.low)
        return self._use(span, LIST, to_paging(offset, limit, reverse), scores)

    def count(self, low=None, high=None, inclusive=(True, True)):
        """Count the members with scores from `low` to `high`. O(log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).count(1, 3, inclusive=(False, True))
        2
        """
        return self._use(self._by_score(low, high, inclusive), COUNT, everything(False), False)

    def count_by_lex(self, low=None, high=None, inclusive=(True, True)):
        """Count the members from `low` to `high`, where all scores are equal. O(log n).

        >>> zset.SortedSet({"ab": 0, "ac": 0, "b": 0}).count_by_lex("ac")
        2
        """
        return self._use(by_member(low, high, inclusive), COUNT, everything(False), False)

    def remove_slice(self, start=None, stop=None):
        """Remove the members that `slice` would return, and return how many. O(log n + m).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).remove_slice(0, -1)
        2
        """
        return self._use(by_rank(start, stop, False), REMOVE, everything(False), False)

    def remove_by_score(self, low=None, high=None, inclusive=(True, True)):
        """Remove the members with scores in a range, and return how many. O(log n + m).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).remove_by_score(None, 1)
        1
        """
        return self._use(self._by_score(low, high, inclusive), REMOVE, everything(False), False)

    def remove_by_lex(self, low=None, high=None, inclusive=(True, True)):
        """Remove the members from `low` to `high`, and return how many. O(log n + m).

        >>> zset.SortedSet({"ab": 0, "ac": 0, "b": 0}).remove_by_lex("a", "az")
        2
        """
        return self._use(by_member(low, high, inclusive), REMOVE, everything(False), False)


cdef inline Py_ssize_t rank_of_score(const List* items, word score, int soon_read) noexcept:
    """How many records have a lower score. The `soon_read` records after those are prefetched.

    They then arrive while the caller finds the other end of its range, and makes its result.
    """
    cdef word buffer
    cdef word memory[4]
    cdef word entry[2]
    cdef Path path
    cdef const Block* following = NULL
    entry_for(fill_record(<Record*>memory, write_word(score, &buffer), NO_BYTES), entry)
    descend(items, entry, &path, False)
    if soon_read and items.root.level and path.slot[1] + 1 < path.block[1].count:
        following = child(path.block[1], items.order.width, path.slot[1] + 1)
        prefetch(following)
        prefetch_words(<word*>(following + 1) + ID * LEAF_SLOTS, soon_read)
    path.slot[0] = find_slot(items.order, path.block[0], entry, False)
    soon_read -= prefetch_records(path.block[0], path.slot[0], soon_read)
    if following != NULL and soon_read:
        prefetch_records(following, 0, soon_read)
    return rank_at(items, &path)


cdef inline int prefetch_records(const Block* leaf, int first, int most) noexcept:
    """Those of a leaf from a slot on. Returns how many there were."""
    cdef int slot, count = min(most, leaf.count - first)
    for slot in range(first, first + count):
        prefetch(<void*>column(leaf, ID)[slot])
    return count


cdef enum Use:
    LIST
    COUNT
    REMOVE
    POP

cdef enum By:
    RANK
    SCORE
    MEMBER


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Span:
    """A range of a sorted set, from its first end and up to its second."""

    cdef By by
    cdef Py_ssize_t ranks[2]
    cdef bint from_end
    cdef Cut cuts[2]
    cdef object low, high  # From id_bound.
    cdef IdKind kind


cdef inline Span new_span(By by):
    cdef Span span = Span.__new__(Span)
    span.by = by
    return span


cdef Span by_rank(object start, object stop, bint from_end):
    cdef Span span = new_span(RANK)
    span.ranks[0] = 0 if start is None else PyNumber_AsSsize_t(start, NULL)
    span.ranks[1] = PY_SSIZE_T_MAX if stop is None else PyNumber_AsSsize_t(stop, NULL)
    span.from_end = from_end
    return span


cdef Span by_member(object low, object high, object inclusive):
    cdef Span span = new_span(MEMBER)
    cdef Ends ends = to_ends(inclusive)
    if low is not None:
        span.low = member_edge(span, low, not ends.low_included)
    if high is not None:
        span.high = member_edge(span, high, ends.high_included)
    return span


cdef object member_edge(Span span, object member, bint after):
    cdef IdKind kind
    kind, place = id_bound(member, after)
    if kind == UNDECIDED or span.kind not in (UNDECIDED, kind):
        raise TypeError(
            f"each bound must be {id_kinds(True)}, of one kind, not {type_name(member)}")
    span.kind = kind
    return place
