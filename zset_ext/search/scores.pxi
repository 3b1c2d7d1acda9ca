# The best of a query's matches by BM25.
#
# This is MaxScore pruning. A document's score is a sum over scorers, each with an upper bound, its
# ceiling; they run from the highest ceiling down. Once the page is full, its lowest score is the
# bar, and a document is dropped as soon as the remaining ceilings cannot lift it to the bar. If all
# the other scorers together cannot reach the bar, the first scorer's postings choose the
# candidates.

cdef enum:
    FIRST_ROUND = 128  # Documents that are scored together, which doubles up to ROUND.
    ROUND = 1024
    ROUND_SPAN = 8192  # The widest range of docs for which a round uses a lookup table.

cdef struct Scorer:
    Cursor cursor
    Py_ssize_t frequency  # How many documents have the term.
    const uint32_t* lengths  # NULL if it gives its ceiling to each of its documents.
    double slope
    double base
    double ceiling
    double rest  # The sum of the later scorers' ceilings.


cdef inline uint32_t combined(uint32_t a, uint32_t b, bint summed) noexcept nogil:
    return a + b if summed else max(a, b)


cdef Scratch give_postings(Scorer* scorer, Docs docs):
    """Point a scorer at new postings for one or more docs, whose counts are all 0."""
    cdef Scratch memory = scratch(sizeof(Strip) // 8 + docs.count + 1)
    cdef Strip* strip = <Strip*>memory.words
    cdef Posting* postings = <Posting*>(strip + 1) + 1
    cdef Py_ssize_t at
    for at in range(-1, docs.count):
        postings[at] = Posting(docs.items[at] if at >= 0 else 0, 0)
    strip[0] = Strip(postings, docs.count, postings[docs.count - 1].doc, 0, 0)
    scorer.cursor, scorer.frequency = Cursor(postings, postings + docs.count, strip,
                                             strip), docs.count
    return memory


cdef Scratch merge_terms(Scorer* scorer, PostingTable table, list terms, bint summed,
                         DocSet listed):
    """Give a scorer the sum or the greatest of some terms' counts, in just these docs."""
    cdef Docs docs = listed.view()
    cdef Scratch memory = give_postings(scorer, docs), by_doc = None
    cdef Posting* postings = scorer.cursor.strip.postings
    cdef uint32_t* counts = NULL
    cdef Cursor cursor
    cdef Py_ssize_t at, step = 0, work = 0
    if len(terms) > 2 and 64 * docs.count > table.size:  # Searching the docs would take longer.
        by_doc = scratch(table.size // 2 + 1)
        counts = <uint32_t*>memset(by_doc.words, 0, 4 * table.size)
    for term in terms:
        pause_after(&work, docs.count)
        cursor = cursor_of(table.postings_of(term))
        if counts != NULL:
            while cursor.at.doc != NO_DOC:
                at, step = cursor.at.doc, step + 1
                checkpoint(step)
                counts[at] = combined(counts[at], times_in(cursor.at), summed)
                next_posting(&cursor)
        at = next_shared(&cursor, docs, 0)
        while at < docs.count:
            step += 1
            checkpoint(step)
            postings[at].end = combined(postings[at].end, times_in(cursor.at), summed)
            at = next_shared(&cursor, docs, at + 1)
    for at in range(docs.count):
        postings[at].end = postings[at - 1].end + (
            postings[at].end if counts == NULL else counts[postings[at].doc])
    return memory


cdef inline double score_of(const Scorer* scorer, const Posting* posting) noexcept nogil:
    cdef double times = times_in(posting)
    cdef double divisor = scorer.lengths[posting.doc] * scorer.slope + (times + scorer.base)
    return times / divisor * scorer.ceiling


cdef inline void add_scores(Scorer* shared, Docs docs, double* scores) noexcept nogil:
    cdef Scorer scorer = shared[0]
    cdef Py_ssize_t at = next_shared(&scorer.cursor, docs, 0)
    while at < docs.count:
        scores[at] += score_of(&scorer, scorer.cursor.at)
        next_posting(&scorer.cursor)
        at = next_shared(&scorer.cursor, docs, at + 1)
    shared.cursor = scorer.cursor


cdef void add_ceiling(Scorer* scorer, Docs docs, double* scores) noexcept nogil:
    cdef Py_ssize_t at = next_shared(&scorer.cursor, docs, 0)
    while at < docs.count:
        scores[at] += scorer.ceiling
        at = next_shared(&scorer.cursor, docs, at + 1)


cdef inline void add_by_table(Scorer* shared, Docs docs, const uint16_t* places,
                              double* scores) noexcept nogil:
    """As `add_scores`, with a table from each doc in the round's range to its position."""
    cdef Scorer scorer = shared[0]
    cdef uint32_t first = docs.items[0], last = docs.items[docs.count - 1]
    advance_to(&scorer.cursor, first)
    while scorer.cursor.at.doc <= last and scorer.cursor.at != &no_posting:
        scores[places[scorer.cursor.at.doc - first]] += score_of(&scorer, scorer.cursor.at)
        next_posting(&scorer.cursor)
    shared.cursor = scorer.cursor


cdef Py_ssize_t score_round(Scorer* scorers, Py_ssize_t count, Py_ssize_t matches, double bar,
                            uint32_t* chosen, Py_ssize_t size, double* scores) noexcept nogil:
    """Score some of the matches. Those that cannot reach `bar` may be dropped."""
    cdef uint16_t places[ROUND_SPAN]
    cdef Py_ssize_t turn, at, kept, span = <uint32_t>(chosen[size - 1] - chosen[0]) + <word>1
    cdef bint tabled = count > 1 and span <= min(<Py_ssize_t>ROUND_SPAN, 16 * size)
    cdef double needed, tried = 0
    memset(scores, 0, 8 * (size + 1))  # The last is for docs that are not in the round.
    if tabled:
        for at in range(span):
            places[at] = size
        for at in range(size):
            places[(chosen[at] - chosen[0]) % ROUND_SPAN] = at
    for turn in range(count):
        soft_checkpoint(turn)
        if unlikely(scorers[turn].lengths == NULL):
            add_ceiling(scorers + turn, Docs(chosen, size), scores)
        elif tabled and scorers[turn].frequency < 4 * matches:
            add_by_table(scorers + turn, Docs(chosen, size), places, scores)
        else:
            add_scores(scorers + turn, Docs(chosen, size), scores)
        needed, kept = bar - scorers[turn].rest, 0
        if not needed > tried or turn == count - 1:
            continue
        tried = needed + bar / 8
        for at in range(size):
            kept += scores[at] >= needed
        if 3 * kept < size:
            kept = 0
            for at in range(size):
                chosen[kept], scores[kept] = chosen[at], scores[at]
                kept += scores[at] >= needed
            size, tabled = kept, False
    return size


cdef Py_ssize_t skim(const Scorer* scorer, double score, DocSet found, word* start,
                     uint32_t* chosen) noexcept:
    """Choose the next few matches, from doc `start` on, that a scorer gives at least `score`."""
    cdef double odds = scorer.ceiling / score - 1
    cdef double by_time = odds / scorer.slope, least = scorer.base / scorer.slope
    cdef const uint32_t* lengths = scorer.lengths
    cdef Cursor cursor = scorer.cursor
    cdef Py_ssize_t count = 0, at = 0
    cdef const Posting* posting
    advance_to(&cursor, start[0])
    while cursor.at.doc != NO_DOC:
        posting = cursor.at
        while posting != cursor.stop:
            if unlikely(lengths[posting.doc] + least <= times_in(posting) * by_time):
                if count == FIRST_ROUND:
                    start[0] = posting.doc
                    return count
                chosen[count] = posting.doc
                if found.items == NULL:
                    count += found.has_bit(posting.doc)
                else:
                    at = place_from(found.view(), at, posting.doc)
                    count += at < found.count and found.items[at] == posting.doc
            posting += 1
        next_strip(&cursor)
        soft_checkpoint(cursor.final - cursor.strip)
    start[0] = NO_DOC
    return count


@cython.final
@cython.internal
@cython.no_gc
cdef class Tally:
    """Some matches, and their scorers.

    Each gives ceiling * n / (n + base + slope * length) to a document with its term n times.
    """

    cdef DocSet found
    cdef double typo_cost  # More than any sum of BM25 scores.
    cdef Scratch memory  # The array of scorers.
    cdef Py_ssize_t count
    cdef Py_ssize_t capacity
    cdef list kept  # The buffers that the scorers point into.

    cdef Scorer* add(self, double ceiling) except NULL:
        cdef Scratch larger
        if self.count == self.capacity:
            larger = scratch((4 * self.capacity + 2) * sizeof(Scorer) // 8)
            if self.count:
                memcpy(larger.words, self.memory.words, self.count * sizeof(Scorer))
            self.memory, self.capacity = larger, 4 * self.capacity + 2
        cdef Scorer* scorer = <Scorer*>self.memory.words + self.count
        scorer.ceiling = ceiling
        self.count += 1
        return scorer

    cdef int keep(self, Scratch memory) except -1:
        self.kept = self.kept or []
        self.kept.append(memory)
        return 0

    cdef int add_constant(self, double score, DocSet docs) except -1:
        cdef Scorer* scorer = self.add(score)
        scorer.lengths, docs = NULL, as_list(docs)
        return self.keep(give_postings(scorer, docs.view()))

    cdef Scorer* _in_order(self) except NULL:
        """Sort the scorers by ceiling, the highest first."""
        cdef Scratch given = self.memory
        cdef Scorer* scorers = <Scorer*>given.words
        cdef Py_ssize_t at
        cdef double rest = 0
        cdef Best order
        if self.count > 1:
            order, self.memory = new_best(self.count), scratch(self.count * sizeof(Scorer) // 8)
            for at in range(self.count):
                order.offer(bits_of(scorers[at].ceiling), at)
            order.finish()
            for at in range(self.count):
                (<Scorer*>self.memory.words)[at] = scorers[order.items[at].doc]
            scorers = <Scorer*>self.memory.words
        for at in range(self.count - 1, -1, -1):
            scorers[at].rest = rest
            rest += scorers[at].ceiling
        return scorers

    cdef int score_all(self, double* scores) except -1:
        """Score every match. `found` must be a list, and `scores` needs one spare cell."""
        cdef Scorer* scorers = self._in_order() if self.count else NULL
        cdef Py_ssize_t at, total = self.found.count
        for at in range(0, total, ROUND):
            pause()
            score_round(scorers, self.count, total, -1, self.found.items + at,
                        min(<Py_ssize_t>ROUND, total - at), scores + at)
        return 0

    cdef Best best(self, Py_ssize_t wanted):
        """The `wanted` best matches, at least one and at most all. Each key is a score."""
        if self.count == 0:
            return page_from(None, 0, self.found.slice(0, wanted))
        cdef Best best = new_best(wanted)
        cdef Scorer* scorers = self._in_order()
        cdef double margin = 1e-9 * (scorers.ceiling + scorers.rest)  # Far more than any rounding.
        cdef bint may_skim = scorers.lengths != NULL and scorers.frequency < 16 * self.found.count
        cdef uint32_t chosen[ROUND]
        cdef double scores[ROUND + 1]
        cdef Py_ssize_t most = FIRST_ROUND, size, at
        cdef double bar
        cdef word start = 0
        while start < NO_DOC:
            pause()
            bar = float_of(best.items.key) - margin
            if may_skim and bar > scorers.rest:
                size = skim(scorers, bar - scorers.rest, self.found, &start, chosen)
            else:
                size = self.found.read(start, chosen, most)
                start = chosen[size - 1] + 1 if size + 64 > most else NO_DOC
                most = min(2 * most, <Py_ssize_t>ROUND)
            if size:
                size = score_round(scorers, self.count, self.found.count, bar, chosen, size, scores)
            for at in range(size):
                best.offer(bits_of(scores[at]), chosen[at])
        best.finish()
        return best


cdef inline Tally new_tally(DocSet found, double typo_cost):
    cdef Tally tally = Tally.__new__(Tally)
    tally.found, tally.typo_cost = found, typo_cost
    return tally
