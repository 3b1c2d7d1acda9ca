# A parsed query: a tree that finds its matches, and then scores them. It is run once, under the
# index's lock, so its nodes may point into the postings.

cdef enum Effort:  # What matching costs for each document that is still in question, by rank.
    LOOKED_UP
    COMPARED
    READ_THROUGH
    MEASURED


@cython.no_gc
cdef class Node:
    cdef Effort effort
    cdef Py_ssize_t size  # At least as many as it matches.
    cdef double ceiling  # No score is higher.
    cdef bint weak  # A stop word, which is required only where nothing else is.
    cdef bint one_term  # It can score any documents, as its postings say which of them match.

    cdef SlotSet match(self, SlotSet within):
        """Those of some documents that match."""
        return NO_SLOTS

    cdef SlotSet match_all(self, SlotSet every):
        return self.match(every)

    cdef int score(self, SlotSet found, Tally tally) except -1:
        """Add scorers for some of its matches, of which there is at least one."""
        return 0

    @cython.final
    cdef int score_among(self, SlotSet within, SlotSet matches, Tally tally) except -1:
        """The same for any documents. `matches` has those of them that match, or is None."""
        if self.ceiling == 0:
            return 0
        if not (self.one_term and within is tally.found):
            within = self.match(within) if matches is None else in_both(matches, within)
        return self.score(within, tally) if within.count else 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Known(Node):
    cdef SlotSet slots

    cdef SlotSet match(self, SlotSet within):
        return in_both(self.slots, within)

    cdef SlotSet match_all(self, SlotSet every):
        return self.slots


cdef Known known(SlotSet slots):
    cdef Known node = Known.__new__(Known)
    node.slots, node.size = slots, slots.count
    return node


@cython.final
cdef class Filter(Node):
    """It calls a function for those of a set that match, which is `measured` if it is slow."""

    cdef object keep

    def __cinit__(self, keep, bint measured):
        self.keep, self.effort, self.size = keep, MEASURED if measured else COMPARED, NO_SLOT

    cdef SlotSet match(self, SlotSet within):
        return self.keep(within)


@cython.final
@cython.internal
@cython.no_gc
cdef class InRange(Node):
    cdef NumberColumn column
    cdef Batch bounds

    cdef SlotSet match(self, SlotSet within):
        return self.column.between(self.bounds, within)


cdef InRange in_range(NumberColumn column, object low, object high, bint low_in, bint high_in):
    cdef InRange node = InRange.__new__(InRange)
    node.column, node.bounds = column, column.index._bounds(low, high, (low_in, high_in))
    node.effort, node.size = COMPARED, NO_SLOT - 1
    return node


@cython.final
@cython.internal
@cython.no_gc
cdef class Word(Node):
    """Terms that count as one: a word and its stems, or all the words that start alike."""

    cdef TextColumn column
    cdef list terms
    cdef bint summed  # Whether the terms' counts add up, or the greatest stands.
    cdef PostingList* holders  # Of its one term.
    cdef SlotSet slots  # For one term, None until they are needed.

    cdef SlotSet match(self, SlotSet within):
        if self.slots is None and self.holders.bitmap == NULL and within.items != NULL and (
                8 * within.count < self.size):
            return held_among(self.holders, within.view())
        return in_both(self.match_all(within), within)

    cdef SlotSet match_all(self, SlotSet every):
        if self.slots is None:
            self.slots = self.column.postings.slots_of(self.holders)
        return self.slots

    cdef int score(self, SlotSet found, Tally tally) except -1:
        cdef Scorer* scorer = tally.add(self.ceiling)
        self.column.weigh(scorer)
        if self.one_term and (found is tally.found or found.count == self.size
                              or found.count == self.match(tally.found).count):
            scorer.tracker, scorer.holders = tracker_of(self.holders), self.size
        else:
            tally.keep(merge_terms(scorer, self.column.postings, self.terms, self.summed,
                                   as_list(found)))
        return 0


cdef Word any_term(TextColumn column, list terms, bint summed):
    cdef Word node = Word.__new__(Word)
    node.column, node.terms, node.summed = column, terms, summed
    node.holders = column.postings.holders_of(terms[0]) if len(terms) == 1 else NULL
    node.one_term = node.holders != NULL
    if not node.one_term:
        node.slots = NO_SLOTS if len(terms) == 1 else column.postings.holding_any(terms)
    node.size = node.holders.count if node.one_term else node.slots.count
    node.ceiling = column.ceiling(node.size)
    return node


@cython.internal
@cython.no_gc
cdef class Branch(Node):
    cdef list parts

    @cython.final
    cdef void adopt(self, list parts) noexcept:
        cdef Node part
        self.parts, self.weak = parts, True
        for part in parts:
            self.effort, self.weak = max(self.effort, part.effort), self.weak and part.weak
            self.ceiling += part.ceiling


@cython.internal
@cython.no_gc
cdef class All(Branch):
    cdef SlotSet match(self, SlotSet within):
        return self.narrow((<Node>self.parts[0]).match(within))

    cdef SlotSet match_all(self, SlotSet every):
        return self.narrow((<Node>self.parts[0]).match_all(every))

    cdef SlotSet narrow(self, SlotSet found):
        cdef Py_ssize_t at
        for at in range(1, len(self.parts)):
            if found.count:
                check_signals()
                found = (<Node>self.parts[at]).match(found)
        return found

    cdef int score(self, SlotSet found, Tally tally) except -1:
        cdef Node part
        for part in self.parts:
            if part.ceiling:
                part.score(found, tally)
        return 0

    @cython.final
    cdef int arrange(self, list parts) except -1:
        """Put first what is cheap, and then what leaves few."""
        cdef Py_ssize_t at, count = len(parts)
        cdef Best order = new_best(count)
        cdef Node part
        self.size = NO_SLOT
        for at in range(count):
            part = parts[at]
            order.offer(~(<word>part.effort << 32 | <word>part.size), at)
            self.size = min(self.size, part.size)
        order.finish()
        self.adopt([parts[order.items[at].slot] for at in range(count)])
        return 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Phrase(All):
    """Words that must also be next to each other. It scores as they do."""

    cdef list words
    cdef Word ending

    cdef SlotSet narrow(self, SlotSet found):
        found = All.narrow(self, found)
        if found.count == 0:
            return found
        sets = []
        for ending in self.ending.terms:
            sets.append(self.ending.column.in_a_row(self.words + [ending], found))
        return in_any(sets)


cdef Phrase in_a_row(list words, Word ending):
    cdef Phrase node = Phrase.__new__(Phrase)
    parts = []
    for text in words:
        parts.append(any_term(ending.column, [text], False))
    parts.append(ending)
    node.arrange(parts)
    node.words, node.ending, node.effort = words, ending, READ_THROUGH
    return node


@cython.final
@cython.internal
@cython.no_gc
cdef class Either(Branch):
    cdef list matches  # Each part's, at the last match.

    cdef SlotSet match(self, SlotSet within):
        return self._join(within, False)

    cdef SlotSet match_all(self, SlotSet every):
        return self._join(every, True)

    cdef SlotSet _join(self, SlotSet within, bint is_every):
        cdef Node part
        self.matches = []
        for part in self.parts:
            check_signals()
            self.matches.append(part.match_all(within) if is_every else part.match(within))
        return in_any(self.matches)

    cdef int score(self, SlotSet found, Tally tally) except -1:
        cdef Py_ssize_t at
        for at in range(len(self.parts)):
            (<Node>self.parts[at]).score_among(found, self.matches[at], tally)
        return 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Lacking(Node):
    cdef Node part

    cdef SlotSet match(self, SlotSet within):
        return without(within, self.part.match(within))


cdef Lacking lacking(Node part):
    cdef Lacking node = Lacking.__new__(Lacking)
    node.part, node.effort, node.size = part, part.effort, NO_SLOT
    return node


@cython.final
@cython.internal
@cython.no_gc
cdef class Bonus(Node):
    """It matches everything, and adds to the scores of those that its part matches."""

    cdef Node part

    cdef SlotSet match(self, SlotSet within):
        return within

    cdef int score(self, SlotSet found, Tally tally) except -1:
        return self.part.score_among(found, None, tally)


cdef Bonus bonus(Node part):
    cdef Bonus node = Bonus.__new__(Bonus)
    node.part, node.ceiling, node.size = part, part.ceiling, NO_SLOT
    return node


cdef Node conjunction(list parts):
    if len(parts) < 2:
        return parts[0] if parts else known(NO_SLOTS)
    cdef All node = All.__new__(All)
    cdef Py_ssize_t at
    node.adopt(parts)
    for at in range(0 if node.weak else len(parts)):
        if (<Node>parts[at]).weak:
            parts[at] = bonus(parts[at])
    node.ceiling = 0
    node.arrange(parts)
    return node


cdef Node disjunction(list parts):
    if len(parts) < 2:
        return parts[0] if parts else known(NO_SLOTS)
    cdef Either node = Either.__new__(Either)
    cdef Node part
    node.adopt(parts)
    for part in parts:
        node.size = min(node.size + part.size, <Py_ssize_t>NO_SLOT)
    return node
