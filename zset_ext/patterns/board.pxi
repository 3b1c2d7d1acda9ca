# The table under a Leaderboard: its members in the order of the board, the best first.
#
# A key is the score (scores.pxi), then under ties="first" the sequence number of the change that
# reached that score, and then the member.
#
# Under "dense", `levels` holds each distinct score once, and a rank is a position there. It is
# either complete or empty. If it is empty, the next call that needs a rank builds it.

cdef enum Ties:  # In the order of TIE_RULES.
    SHARED
    DENSE
    FIRST


cdef class BoardTable(KeyTable):
    cdef Ties rule
    cdef word arrivals
    cdef List levels

    def __cinit__(self):
        self.levels = empty_list(&pair_order)

    def __dealloc__(self):
        free_blocks(&self.levels)

    def __init__(self, BoardCodec codec not None, id_type):
        self._open(codec, id_type)
        self.rule = <Ties><int>TIE_RULES.index(codec.ties)

    @cython.final
    cdef inline BoardCodec _board_codec(self):
        if type(self._codec) is not BoardCodec:
            refuse_uninitialised()
        return <BoardCodec>self._codec

    cdef bint _takes_bytes(self) noexcept:
        return True

    cdef bint _defers_erases(self) noexcept:
        return False  # `_update_level` reads the list after each change.

    cdef int _copy_to(self, Table twin) except -1:
        (<BoardTable>twin).arrivals = self.arrivals
        return KeyTable._copy_to(self, twin)

    # Scores.

    def _score_columns(self, cnp.ndarray blob not None):
        """A snapshot's scores as (integers, floats). Each is in one, and has 0 in the other."""
        cdef Py_ssize_t at, width = SCORE_BYTES + 8 * (self.rule == FIRST)
        cdef cnp.ndarray integers = np.zeros(len(blob) // width, np.int64)
        cdef cnp.ndarray floats = np.zeros(len(integers))
        for at in range(len(integers)):
            checkpoint(at)
            score = self._board_codec().score(level_in(<char*>words_of(blob) + at * width))
            if type(score) is int:
                words_of(integers)[at] = <int64_t>score
            else:
                words_of(floats)[at] = bits_of(score)
        return integers, floats

    @cython.final
    cdef inline void _set_arrival(self, Bytes value, const Record* old) noexcept:
        """Give a staged score its sequence number. An unchanged score keeps its old one."""
        cdef word buffer
        cdef const char* arrival = write_word(self.arrivals, &buffer).data
        if old != NULL and memcmp(old.data, value.data, SCORE_BYTES) == 0:
            arrival = value_in(old).data + SCORE_BYTES
        memcpy(<char*>value.data + SCORE_BYTES, arrival, 8)
        self.arrivals += 1

    # Distinct scores.

    @cython.final
    cdef void _update_level(self, Level level, bint surely_held) noexcept:
        """Bring `levels` up to date for one score."""
        cdef word space[4]
        cdef word buffers[2]
        cdef Path path
        cdef const Block* leaf
        cdef bint held = surely_held, listed
        if self.levels.size == 0:
            return
        if not held:
            seek_record(&self.items, fill_record(
                <Record*>&space[0], write_word(level.near, buffers),
                Bytes(write_word(level.rest << 48, buffers + 1).data, 2)), &path)
            if path.slot[0] == path.block[0].count:
                path.block[0], path.slot[0] = path.block[0].next, 0
            held = path.block[0] != NULL and memcmp(
                record_on(&path).data, (<Record*>&space[0]).data, SCORE_BYTES) == 0
            if held:
                return
        seek(&self.levels, <word*>&level, &path)
        leaf = path.block[0]
        listed = path.slot[0] < leaf.count and (column(leaf, HEAD)[path.slot[0]] == level.near
                                                and column(leaf, ID)[path.slot[0]] == level.rest)
        if held and not listed and not insert(&self.levels, <word*>&level, &path):
            free_blocks(&self.levels)
        elif listed and not held:
            erase(&self.levels, &path, 1)
            shrink(&self.levels)

    cdef bint _is_ready(self, int needs) noexcept:
        """OWN_NEED is `levels`."""
        return not (needs & OWN_NEED and self.rule == DENSE and self.items.size
                    and self.levels.size == 0)

    cdef int _prepare(self, int needs) except -1:
        if self._is_ready(needs):
            return 0
        cdef Scratch records = self._records_at(Window(0, self.items.size))
        cdef Batch batch = new_batch(self.items.size, 2)
        cdef Level* levels = <Level*>batch.rows.data
        cdef Py_ssize_t at, count = 0
        for at in range(self.items.size):
            levels[count] = level_in(<char*>next_record(records.words, at, self.items.size).data)
            count += count == 0 or memcmp(levels + count, levels + count - 1, sizeof(Level)) != 0
        batch.rows.count = count
        batch.sort(&pair_order, False)
        if not load(&self.levels, &batch.rows):
            raise MemoryError
        return 0

    @cython.final
    cdef Batch _levels_of(self, Scratch records, Py_ssize_t count):
        """The scores of records that are about to change, for `_update_levels`."""
        cdef Batch old = new_batch(count if self.levels.size else 0, 2)
        cdef Py_ssize_t at, kept = 0
        for at in range(old.rows.count):
            if next_record(records.words, at, count) != NULL:
                (<Level*>old.rows.data)[kept] = level_in(<char*>(<Record*>records.words[at]).data)
                kept += 1
        old.rows.count = kept
        return old

    @cython.final
    cdef void _update_levels(self, Batch old) noexcept:
        cdef Py_ssize_t at
        for at in range(old.rows.count):
            soft_checkpoint(at)
            self._update_level((<Level*>old.rows.data)[at], False)

    # Changes.

    cdef int _set(self, object key, object staged) except -1:
        cdef Bytes value = (<Packed>staged).whole()
        cdef Record* old = NULL if self.rule == SHARED else self._record(key)
        cdef Level was = level_in(value.data if old == NULL else <char*>old.data)
        if self.rule == FIRST:
            self._set_arrival(value, old)
        self._put(key, value)
        self._update_level(level_in(value.data), True)
        if old != NULL:
            self._update_level(was, False)
        return 0

    cdef bint _delete(self, object key) except -1:
        cdef Record* old = self._record(key)
        if old == NULL:
            return False
        cdef Level was = level_in(<char*>old.data)
        KeyTable._delete(self, key)
        self._update_level(was, False)
        return True

    cdef int _put_batch(self, Packed values, object ids, bint existing_only) except -1:
        if self.rule != FIRST and self.levels.size == 0:
            return KeyTable._put_batch(self, values, ids, existing_only)
        cdef Scratch records = self._records_of(ids, False)
        cdef Batch old = self._levels_of(records, values.count)
        cdef Py_ssize_t at
        if self.rule == FIRST:
            for at in range(values.count):
                self._set_arrival(values.item(at), next_record(records.words, at, values.count))
        KeyTable._put_batch(self, values, ids, existing_only)
        if self.levels.size:
            try:
                records = self._records_of(ids, False)
            except MemoryError:
                free_blocks(&self.levels)
                return 0
            for at in range(values.count):
                if next_record(records.words, at, values.count) != NULL:
                    self._update_level(level_in(<char*>(<Record*>records.words[at]).data), True)
            self._update_levels(old)
        return 0

    cdef Py_ssize_t _remove_batch(self, Scratch records, Py_ssize_t count) except -1:
        cdef Batch old = self._levels_of(records, count)
        count = KeyTable._remove_batch(self, records, count)
        self._update_levels(old)
        return count

    cdef int _clear(self) except -1:
        free_blocks(&self.levels)
        return KeyTable._clear(self)

    cdef size_t _other_bytes(self) except? 0:
        return KeyTable._other_bytes(self) + list_bytes(&self.levels)

    cdef int _verify(self) except -1:
        cdef Scratch records = self._records_at(Window(0, self.items.size))
        check_list(&self.levels)
        require(self.levels.size in (0, len(set(self._values(records.words, self.items.size)))),
                "each distinct score is listed once")
        return KeyTable._verify(self)

    # zset.interfaces.leaderboard describes the public methods.

    def incr(self, member, amount=1):
        key, amount = self._key(member, True), plain_score(amount, "amount", -1)
        write_lock(self)
        try:
            score = self._get(key)
            score = add_scores(0 if score is absent else score, amount)
            self._set(key, self._stage_one(score))
            return score
        finally:
            unlock(self)

    def submit(self, member, score):
        key = self._key(member, True)
        cdef Level held, level = self._board_codec().level(score, "score", -1)
        cdef Record* old
        write_lock(self)
        try:
            old = self._record(key)
            if old != NULL:
                held = level_in(<char*>old.data)
                if held.near < level.near or held.near == level.near and held.rest <= level.rest:
                    return self._board_codec().score(held)
            self._set(key, self._board_codec().put_level(new_packed(), level))
            return self._board_codec().score(level)
        finally:
            unlock(self)

    # Ranks.

    @cython.final
    cdef inline Record* _member(self, object key, object member) except NULL:
        cdef Record* record = self._record(key)
        if record == NULL:
            raise KeyError(member)
        return record

    @cython.final
    cdef inline Py_ssize_t _position(self, const Record* record) noexcept:
        cdef word entry[2]
        entry_for(record, entry)
        return rank_of(&self.items, entry)

    @cython.final
    cdef Py_ssize_t _rank_of(self, const Record* record) except -1:
        cdef Level level = level_in(<char*>record.data)
        if self.rule == FIRST:
            return 1 + self._position(record)
        if self.rule == SHARED:
            return 1 + rank_of_bytes(&self.items, Bytes(<char*>record.data, SCORE_BYTES), NO_BYTES)
        return 1 + rank_of(&self.levels, <word*>&level)

    @cython.final
    cdef list _rows(self, Window window):
        cdef Scratch records = self._records_at(window)
        cdef const Record* record
        cdef Py_ssize_t at, rank = 0
        cdef list rows = []
        for at in range(window.count):
            checkpoint(at)
            record = next_record(records.words, at, window.count)
            if at == 0:
                rank = self._rank_of(record)
            elif not has_value(<Record*>records.words[at - 1], value_in(record)):
                rank = rank + 1 if self.rule == DENSE else window.start + at + 1
            rows.append((rank, self._id_of(record), self._codec.value(value_in(record))))
        return rows

    def rank(self, member):
        key = self._key(member, False)
        read_lock_for(self, OWN_NEED)
        try:
            return self._rank_of(self._member(key, member))
        finally:
            unlock(self)

    def _top(self, count, offset):
        cdef Paging paging = to_paging(offset, None, False)
        if count is not None:
            paging.limit = whole_number(count, "count", 0)
        read_lock_for(self, OWN_NEED)
        try:
            return self._rows(page_of(Window(0, self.items.size), paging))
        finally:
            unlock(self)

    def _around(self, member, count):
        cdef Py_ssize_t position, reach = whole_number(count, "count", 0)
        key = self._key(member, False)
        read_lock_for(self, OWN_NEED)
        try:
            position = self._position(self._member(key, member))
            return self._rows(between(position - min(reach, position),
                                      position + 1 + min(reach, self.items.size - 1 - position)))
        finally:
            unlock(self)
