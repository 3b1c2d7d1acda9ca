# The best of a query's matches by BM25.
#
# A document's score is a sum over scorers, the strongest first, each of which gives less than its
# ceiling. Once enough documents have been scored, the worst of the best is a floor, and a document
# is dropped as soon as the ceilings that remain cannot lift it there. Where the floor is beyond all
# but the strongest scorer, that one's postings are skimmed for the few that could reach it.

cdef enum:
    FIRST_ROUND = 128  # Documents that are scored together, which doubles up to ROUND.
    ROUND = 1024
    ROUND_SPAN = 8192  # Of slots, within which a table can give each its place in a round.

cdef struct Scorer:
    Tracker tracker
    Py_ssize_t holders
    const uint32_t* lengths
    double slope
    double base
    double ceiling
    double rest  # The sum of the later scorers' ceilings.
    Strip merged  # Stands in for the postings of several terms, or for a part of one's.

cdef struct Scored:
    double score
    Py_ssize_t slot


cdef inline uint32_t combined(uint32_t a, uint32_t b, bint summed) noexcept nogil:
    return a + b if summed else max(a, b)


cdef Scratch merge_terms(Scorer* scorer, PostingTable table, list terms, bint summed, Slots slots):
    """Give a scorer the sum or the greatest of some terms' counts, in just these slots."""
    cdef Scratch memory = scratch(slots.count + 1), by_slot = None
    cdef Posting* postings = <Posting*>memory.words + 1
    cdef uint32_t* counts = NULL
    cdef Tracker tracker
    cdef Py_ssize_t at
    for at in range(-1, slots.count):
        postings[at] = Posting(slots.items[at] if at >= 0 else 0, 0)
    if len(terms) > 2 and 64 * slots.count > table.size:  # Searching the slots would take longer.
        by_slot = scratch(table.size // 2 + 1)
        counts = <uint32_t*>memset(by_slot.words, 0, 4 * table.size)
    for term in terms:
        tracker = tracker_of(table.holders_of(term))
        if counts != NULL:
            while tracker.at.slot != NO_SLOT:
                at = tracker.at.slot
                counts[at] = combined(counts[at], times_in(tracker.at), summed)
                next_posting(&tracker)
        at = next_shared(&tracker, slots, 0)
        while at < slots.count:
            postings[at].end = combined(postings[at].end, times_in(tracker.at), summed)
            at = next_shared(&tracker, slots, at + 1)
    for at in range(slots.count):
        if postings[at].slot >= table.size:
            raise IndexError(f"there is no slot {postings[at].slot}")
        postings[at].end = postings[at - 1].end + (
            postings[at].end if counts == NULL else counts[postings[at].slot])
    scorer.merged = Strip(postings, slots.count, postings[slots.count - 1].slot, 0, 0)
    cdef Holders holders = Holders(&scorer.merged, slots.count > 0, slots.count, scorer.merged)
    scorer.tracker, scorer.holders = tracker_of(&holders), slots.count
    return memory


cdef object prepare_scorer(Scorer* scorer, tuple described):
    """Returns what must live for as long as the scorer does."""
    cdef PostingTable table
    cdef list terms
    ceiling, table, terms, summed, own, given, scorer.slope, scorer.base = described
    cdef cnp.ndarray lengths = contiguous(given, cnp.NPY_UINT32)
    if table is None or not terms or cnp.PyArray_SIZE(lengths) < table.size:
        raise ValueError("a scorer needs a table, a term, and a length for each slot")
    scorer.ceiling, scorer.lengths = ceiling, <const uint32_t*>words_of(lengths)
    if own is not None:
        own = contiguous(own, cnp.NPY_UINT32)
        return lengths, merge_terms(scorer, table, terms, summed, slots_in(own))
    cdef const Holders* holders = table.holders_of(terms[0])
    scorer.tracker, scorer.holders = tracker_of(holders), 0 if holders == NULL else holders.count
    return lengths


cdef inline double score_of(const Scorer* scorer, const Posting* posting) noexcept nogil:
    cdef double times = times_in(posting)
    cdef double divisor = scorer.lengths[posting.slot] * scorer.slope + (times + scorer.base)
    return times / divisor * scorer.ceiling


cdef inline void add_scores(Scorer* shared, Slots slots, double* scores) noexcept nogil:
    cdef Scorer scorer = shared[0]
    cdef Py_ssize_t at = next_shared(&scorer.tracker, slots, 0)
    while at < slots.count:
        scores[at] += score_of(&scorer, scorer.tracker.at)
        next_posting(&scorer.tracker)
        at = next_shared(&scorer.tracker, slots, at + 1)
    shared.tracker = scorer.tracker


cdef inline void add_by_table(Scorer* shared, Slots slots, const uint16_t* places,
                              double* scores) noexcept nogil:
    """The same with no search, given the place of every slot from the first to the last."""
    cdef Scorer scorer = shared[0]
    cdef uint32_t first = slots.items[0], last = slots.items[slots.count - 1]
    track_to(&scorer.tracker, first)
    while scorer.tracker.at.slot <= last and scorer.tracker.at != &no_posting:
        scores[places[scorer.tracker.at.slot - first]] += score_of(&scorer, scorer.tracker.at)
        next_posting(&scorer.tracker)
    shared.tracker = scorer.tracker


cdef Py_ssize_t score_round(Scorer* scorers, Py_ssize_t count, Py_ssize_t matches, double bar,
                            uint32_t* chosen, Py_ssize_t size, double* scores) noexcept nogil:
    """Score some of the matches. Those that are left include all that reach the bar."""
    cdef uint16_t places[ROUND_SPAN]
    cdef Py_ssize_t turn, at, kept, span = <uint32_t>(chosen[size - 1] - chosen[0]) + <word>1
    cdef bint tabled = count > 1 and span <= min(<Py_ssize_t>ROUND_SPAN, 16 * size)
    cdef double needed, tried = 0
    memset(scores, 0, 8 * (size + 1))  # The last is for slots that are not in the round.
    if tabled:
        for at in range(span):
            places[at] = size
        for at in range(size):
            places[(chosen[at] - chosen[0]) % ROUND_SPAN] = at
    for turn in range(count):
        if tabled and scorers[turn].holders < 4 * matches:
            add_by_table(scorers + turn, Slots(chosen, size), places, scores)
        else:
            add_scores(scorers + turn, Slots(chosen, size), scores)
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


cdef Py_ssize_t skim(const Scorer* scorer, double score, Slots slots, Py_ssize_t* place,
                     uint32_t* chosen) noexcept nogil:
    """Choose a small round of slots, from a place on, to which a scorer gives that score."""
    cdef double odds = scorer.ceiling / score - 1
    cdef double by_time = odds / scorer.slope, least = scorer.base / scorer.slope
    cdef const uint32_t* lengths = scorer.lengths
    cdef Tracker tracker = scorer.tracker
    cdef Py_ssize_t count = 0, at = place[0]
    cdef const Posting* posting
    track_to(&tracker, slots.items[at])
    while tracker.at.slot != NO_SLOT:
        posting = tracker.at
        while posting != tracker.stop:
            if unlikely(lengths[posting.slot] + least <= times_in(posting) * by_time):
                at = place_from(slots, at, posting.slot)
                if at == slots.count or count == FIRST_ROUND:
                    place[0] = at
                    return count
                chosen[count] = posting.slot
                count += slots.items[at] == posting.slot
            posting += 1
        next_strip(&tracker)
    place[0] = slots.count
    return count


cdef inline bint is_worse(Scored a, Scored b) noexcept nogil:
    return a.score < b.score or (a.score == b.score and a.slot > b.slot)


cdef inline void replace_worst(Scored* heap, Py_ssize_t size, Scored item) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and is_worse(heap[child + 1], heap[child])
        if not is_worse(heap[child], item):
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = item


cdef void keep_best(Scorer* scorers, Py_ssize_t count, Slots slots, Scored* heap,
                    Py_ssize_t wanted) noexcept nogil:
    """The heap starts full of scores that anything beats."""
    cdef double margin = 1e-9 * (scorers.ceiling + scorers.rest)  # Far more than any rounding.
    cdef bint may_skim = scorers.holders < 16 * slots.count
    cdef uint32_t chosen[ROUND]
    cdef double scores[ROUND + 1]
    cdef Py_ssize_t place = 0, most = FIRST_ROUND, size, at
    cdef double needed
    while place < slots.count:
        needed = heap.score - margin - scorers.rest
        if may_skim and needed > 0:
            size = skim(scorers, needed, slots, &place, chosen)
        else:
            size = min(most, slots.count - place)
            memcpy(chosen, slots.items + place, 4 * size)
            place += size
            most = min(2 * most, <Py_ssize_t>ROUND)
        if size:
            size = score_round(scorers, count, slots.count, heap.score - margin, chosen, size,
                               scores)
        for at in range(size):
            if scores[at] > heap.score:
                replace_worst(heap, wanted, Scored(scores[at], chosen[at]))


def best_scores(within, list described not None, Py_ssize_t wanted):
    """The `wanted` best of some rising slots, in order and the lower first of equals, and scores.

    Each scorer is (ceiling, table, terms, summed, own, lengths, slope, base), the highest ceiling
    first. It gives ceiling * n / (n + base + slope * length) to a document with its one term n
    times. With `own`, it scores those slots alone, and n is the sum or the greatest of the terms'.
    """
    cdef cnp.ndarray given = contiguous(within, cnp.NPY_UINT32)
    cdef Py_ssize_t at, count = len(described)
    wanted = min(wanted, cnp.PyArray_SIZE(given))
    if wanted <= 0 or count == 0:
        return given[:max(wanted, 0)].tolist(), [0.0] * wanted
    cdef Scratch memory = scratch(count * sizeof(Scorer) // 8), ranked = scratch(2 * wanted)
    cdef Scorer* scorers = <Scorer*>memory.words
    cdef Scored* heap = <Scored*>ranked.words
    cdef Scored worst
    cdef double rest = 0
    owners = []
    for at in range(count - 1, -1, -1):
        owners.append(prepare_scorer(scorers + at, <tuple?>described[at]))
        scorers[at].rest = rest
        rest += scorers[at].ceiling
    for at in range(wanted):
        heap[at] = Scored(-1, 0)
    keep_best(scorers, count, slots_in(given), heap, wanted)
    for at in range(wanted - 1, 0, -1):
        worst = heap[0]
        replace_worst(heap, at, heap[at])
        heap[at] = worst
    return [heap[at].slot for at in range(wanted)], [heap[at].score for at in range(wanted)]
