# A parsed query: a tree that finds its matches, and then scores them. One thread runs it once,
# under the index's read lock, so its nodes may point into the postings.

cdef enum Effort:  # What it costs to test one candidate document, the cheapest first.
    LOOKED_UP
    COMPARED
    READ_THROUGH
    MEASURED


@cython.no_gc
cdef class Node:
    cdef Effort effort
    cdef Py_ssize_t size  # An upper bound on the number of matches.
    cdef double ceiling  # No score is higher.
    cdef bint weak  # A stop word, which is required only where nothing else is.
    cdef bint one_term  # It has one term, so it can score docs without first matching them.

    cdef DocSet match(self, DocSet within):
        """The docs of `within` that match."""
        return NO_DOCS

    cdef DocSet match_all(self, DocSet every):
        return self.match(every)

    cdef int score(self, DocSet found, Tally tally) except -1:
        """Add scorers for some of its matches, of which there is at least one."""
        return 0

    cdef int list_words(self, list phrases) except -1:
        """Append what is to be highlighted, as (column, the first words, any last term)."""
        return 0

    @cython.final
    cdef int score_among(self, DocSet within, DocSet matches, Tally tally) except -1:
        """As `score`, for any documents. `matches` holds those that match, or is None."""
        if self.ceiling == 0:
            return 0
        if not (self.one_term and within is tally.found):
            within = self.match(within) if matches is None else in_both(matches, within)
        return self.score(within, tally) if within.count else 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Known(Node):
    cdef DocSet docs

    cdef DocSet match(self, DocSet within):
        return in_both(self.docs, within)

    cdef DocSet match_all(self, DocSet every):
        return self.docs


cdef Known known(DocSet docs):
    cdef Known node = Known.__new__(Known)
    node.docs, node.size = docs, docs.count
    return node


@cython.final
cdef class Filter(Node):
    """`keep(within)` returns the docs that match. A `measured` one is slow, so it runs last."""

    cdef object keep

    def __cinit__(self, keep, bint measured):
        self.keep, self.effort, self.size = keep, MEASURED if measured else COMPARED, NO_DOC

    cdef DocSet match(self, DocSet within):
        return <DocSet?>self.keep(within)


@cython.final
@cython.internal
@cython.no_gc
cdef class InRange(Node):
    cdef NumberColumn column
    cdef Batch bounds

    cdef DocSet match(self, DocSet within):
        return self.column.between(self.bounds, within)


cdef InRange in_range(NumberColumn column, object low, object high, bint low_in, bint high_in):
    cdef InRange node = InRange.__new__(InRange)
    node.column, node.bounds = column, column.index._bounds(low, high, (low_in, high_in))
    node.effort, node.size = COMPARED, NO_DOC - 1
    return node


@cython.final
@cython.internal
@cython.no_gc
cdef class Word(Node):
    """Terms that count as one: a word and its stems, or all the words that start alike."""

    cdef TextColumn column
    cdef list terms
    cdef bint summed  # Whether the terms' counts add up, or the greatest stands.
    cdef PostingList* postings  # NULL unless it has one term, which some document holds.
    cdef DocSet docs  # For one term, None until they are needed.

    cdef DocSet match(self, DocSet within):
        if self.docs is None and within.items != NULL and 8 * within.count < self.size and (
                cached_bitmap(self.postings) == NULL):
            return held_among(self.postings, within.view())
        return in_both(self.match_all(within), within)

    cdef DocSet match_all(self, DocSet every):
        if self.docs is None:
            self.docs = self.column.table.docs_of(self.postings)
        return self.docs

    cdef int score(self, DocSet found, Tally tally) except -1:
        cdef Scorer* scorer = tally.add(self.ceiling)
        self.column.weigh(scorer)
        if self.one_term and (found is tally.found or found.count == self.size
                              or found.count == self.match(tally.found).count):
            scorer.cursor, scorer.frequency = cursor_of(self.postings), self.size
        else:
            tally.keep(merge_terms(scorer, self.column.table, self.terms, self.summed,
                                   as_list(found)))
        return 0

    cdef int list_words(self, list phrases) except -1:
        phrases.append((self.column, [], self.terms))
        return 0


cdef Word any_term(TextColumn column, list terms, bint summed):
    cdef Word node = Word.__new__(Word)
    node.column, node.terms, node.summed = column, terms, summed
    node.postings = column.table.postings_of(terms[0]) if len(terms) == 1 else NULL
    node.one_term = node.postings != NULL
    if not node.one_term:
        node.docs = NO_DOCS if len(terms) == 1 else column.table.holding_any(terms)
    node.size = node.postings.count if node.one_term else node.docs.count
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

    cdef int list_words(self, list phrases) except -1:
        cdef Node part
        for part in self.parts:
            part.list_words(phrases)
        return 0


@cython.internal
@cython.no_gc
cdef class All(Branch):
    cdef DocSet match(self, DocSet within):
        return self.narrow((<Node>self.parts[0]).match(within))

    cdef DocSet match_all(self, DocSet every):
        return self.narrow((<Node>self.parts[0]).match_all(every))

    cdef DocSet narrow(self, DocSet found):
        cdef Py_ssize_t at
        for at in range(1, len(self.parts)):
            if found.count:
                pause()
                found = (<Node>self.parts[at]).match(found)
        return found

    cdef int score(self, DocSet found, Tally tally) except -1:
        cdef Node part
        for part in self.parts:
            if part.ceiling:
                part.score(found, tally)
        return 0

    @cython.final
    cdef int arrange(self, list parts) except -1:
        """Order the parts by cost, and then by their number of matches."""
        cdef Py_ssize_t at, count = len(parts)
        cdef Best order = new_best(count)
        cdef Node part
        self.size = NO_DOC
        for at in range(count):
            part = parts[at]
            order.offer(~(<word>part.effort << 32 | <word>part.size), at)
            self.size = min(self.size, part.size)
        order.finish()
        self.adopt([parts[order.items[at].doc] for at in range(count)])
        return 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Phrase(All):
    """Words that must also be next to each other. It scores as they do."""

    cdef list words
    cdef Word ending

    cdef DocSet narrow(self, DocSet found):
        found = All.narrow(self, found)
        if found.count == 0:
            return found
        sets = []
        for ending in self.ending.terms:
            pause()
            sets.append(self.ending.column.in_a_row(self.words + [ending], found))
        return in_any(sets)

    cdef int list_words(self, list phrases) except -1:
        phrases.append((self.ending.column, self.words, self.ending.terms))
        return 0


cdef Phrase in_a_row(list words, Word ending):
    cdef Phrase node = Phrase.__new__(Phrase)
    parts = []
    for text in words:
        parts.append(any_term(ending.column, [text], False))
    parts.append(ending)
    node.arrange(parts)
    node.words, node.ending, node.effort = words, ending, READ_THROUGH
    return node


@cython.internal
@cython.no_gc
cdef class Either(Branch):
    cdef list matches  # Each part's, at the last match.

    cdef DocSet match(self, DocSet within):
        return self._join(within, False)

    cdef DocSet match_all(self, DocSet every):
        return self._join(every, True)

    cdef DocSet _join(self, DocSet within, bint is_every):
        cdef Node part
        self.matches = []
        for part in self.parts:
            pause()
            self.matches.append(part.match_all(within) if is_every else part.match(within))
        return in_any(self.matches)

    cdef int score(self, DocSet found, Tally tally) except -1:
        cdef Py_ssize_t at
        for at in range(len(self.parts)):
            pause()
            (<Node>self.parts[at]).score_among(found, self.matches[at], tally)
        return 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Corrected(Either):
    """A word, and then its matches with more and more typos. The first part to match scores.

    So that fewer typos rank higher, a doc also gains `tally.typo_cost` for each typo that its part
    has fewer than the last part.
    """

    cdef list typos  # Each part's.

    cdef int score(self, DocSet found, Tally tally) except -1:
        cdef DocSet docs
        cdef Node part
        for part, matches, typos in zip(self.parts, self.matches, self.typos):
            docs = in_both(matches, found)
            if docs.count and part.ceiling:
                part.score(docs, tally)
            if docs.count and typos < self.typos[-1]:
                tally.add_constant((self.typos[-1] - typos) * tally.typo_cost, docs)
                found = without(found, docs)
        return 0


@cython.final
@cython.internal
@cython.no_gc
cdef class Lacking(Node):
    cdef Node part

    cdef DocSet match(self, DocSet within):
        return without(within, self.part.match(within))


cdef Lacking lacking(Node part):
    cdef Lacking node = Lacking.__new__(Lacking)
    node.part, node.effort, node.size = part, part.effort, NO_DOC
    return node


@cython.final
@cython.internal
@cython.no_gc
cdef class Bonus(Node):
    """It matches everything, and adds to the scores of those that its part matches."""

    cdef Node part

    cdef DocSet match(self, DocSet within):
        return within

    cdef int score(self, DocSet found, Tally tally) except -1:
        return self.part.score_among(found, None, tally)

    cdef int list_words(self, list phrases) except -1:
        return self.part.list_words(phrases)


cdef Bonus bonus(Node part):
    cdef Bonus node = Bonus.__new__(Bonus)
    node.part, node.ceiling, node.size = part, part.ceiling, NO_DOC
    return node


cdef Node conjunction(list parts):
    if len(parts) < 2:
        return parts[0] if parts else known(NO_DOCS)
    cdef All node = All.__new__(All)
    cdef Py_ssize_t at
    node.adopt(parts)
    for at in range(len(parts)):
        if (<Node>parts[at]).weak and not node.weak:
            parts[at] = bonus(parts[at])
    node.ceiling = 0
    node.arrange(parts)
    return node


cdef Node disjunction(list parts):
    if len(parts) < 2:
        return parts[0] if parts else known(NO_DOCS)
    return any_of(Either.__new__(Either), parts)


cdef Node any_of(Either node, list parts):
    cdef Node part
    node.adopt(parts)
    for part in parts:
        node.size = min(node.size + part.size, <Py_ssize_t>NO_DOC)
    return node


cdef Node corrected(list tiers):
    """Given the nodes for a word with no typo, with one, and so on."""
    cdef list typos = [at for at in range(len(tiers)) if (<Node>tiers[at]).size]
    if len(typos) < 2:
        return tiers[typos[0] if typos else 0]
    cdef Corrected node = Corrected.__new__(Corrected)
    node.typos = typos
    return any_of(node, [tiers[at] for at in typos])
