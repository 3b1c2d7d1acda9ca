# Which documents a query matches, and which of them make a page.


@cython.final
@cython.internal
@cython.no_gc
cdef class Matches:
    cdef Node node
    cdef SlotSet slots
    cdef object nearest  # The KNN clause, or None.
    cdef dict distances  # Then by slot, the nearest first.

    cdef Tally tally(self, SlotSet found):
        cdef Tally tally = new_tally(found)
        if found.count and self.node.ceiling:
            self.node.score(found, tally)
        return tally

    cdef int score(self, Best page) except -1:
        """Make each key a score."""
        cdef Py_ssize_t at
        cdef Scratch scores = scratch(page.count + 1)
        if self.nearest is not None:
            for at in range(page.count):
                page.items[at].key = bits_of(self.distances[page.items[at].slot])
            return 0
        for at in range(page.count):
            scores.words[at] = page.items[at].slot
        cdef SlotSet slots = as_list(set_of(scores.words, page.count))
        self.tally(slots).score_all(<double*>scores.words)
        for at in range(page.count):
            page.items[at].key = scores.words[place_from(slots.view(), 0, page.items[at].slot)]
        return 0


cdef class FoundPage:
    """What a search returns, as the subclass."""

    cdef public Py_ssize_t total
    cdef public list ids
    cdef public list scores
    cdef public list _kept
    cdef public object _read


cdef class Searchable:
    """What a query reads of a corpus, which is the subclass."""

    cdef public list ids  # By slot.
    cdef public list kept
    cdef public Grammar parser
    cdef public object read  # Makes a document of what is kept.
    cdef public type result_type

    @cython.final
    cdef Matches _matches(self, object query, object params):
        cdef Matches matches = Matches.__new__(Matches)
        if not PyUnicode_Check(query):
            raise TypeError(f"query must be str, not {type_name(query)}")
        if params is not None and type(params) is not dict and not isinstance(params, Mapping):
            raise TypeError(f"params must be a mapping, not {type_name(params)}")
        matches.node, matches.nearest = self.parser.parse(PyUnicode_FromObject(query), params)
        matches.slots = matches.node.match_all(self.parser.every)
        if matches.nearest is not None:
            matches.distances = matches.nearest.distances(matches.slots)
            matches.slots = SlotSet.of(list(matches.distances))
        return matches

    def matching(self, query, params):
        return self._matches(query, params).slots

    @cython.final
    cdef Best _sorted(self, SlotSet slots, object sort_by, bint descending, Py_ssize_t start,
                      Py_ssize_t stop):
        """Those that lack the field come last."""
        cdef FieldColumn column = self.parser.columns.get(sort_by) if type(sort_by) is str else None
        if not isinstance(column, NumberColumn):
            column = self.comparable(sort_by, "sort_by")
        cdef SlotSet having = slots
        cdef Best first = None
        cdef list rest = []
        if column.present.count < self.parser.every.count:
            having = in_both(slots, column.present)
        if isinstance(column, NumberColumn):
            first = (<NumberColumn>column).extremes(having, stop, descending)
        elif stop:
            rest = column.first(having, stop, descending)
        if having.count < stop:
            rest += without(slots, having).slice(0, stop - having.count)
        return first if first is not None and not rest and not start else page_from(
            first, start, rest)

    def search(self, query, params, sort_by, bint descending, offset, limit):
        cdef Paging paging = to_paging(offset, limit, False)
        cdef Matches matches = self._matches(query, params)
        cdef Window window = page_of(between(0, matches.slots.count), paging)
        cdef Py_ssize_t at, stop = window.start + window.count if window.count else 0, skipped = 0
        cdef Best page
        if matches.nearest is not None and sort_by in (None, matches.nearest.name):
            order = list(matches.distances)
            if descending and sort_by is not None:
                order.sort(key=matches.distances.get, reverse=True)
            page = page_from(None, window.start, order[:stop])
        elif sort_by is not None:
            page = self._sorted(matches.slots, sort_by, descending, window.start, stop)
        elif matches.node.ceiling and stop:
            page, skipped = matches.tally(matches.slots).best(stop), window.start
        else:
            page = page_from(None, 0, matches.slots.slice(window.start, stop))
        if sort_by is not None or matches.nearest is not None:
            matches.score(page)
        return self._result(matches.slots.count, page.items + skipped, page.count - skipped)

    @cython.final
    cdef FoundPage _result(self, Py_ssize_t total, const Ranked* items, Py_ssize_t count):
        cdef FoundPage page = self.result_type()
        cdef Py_ssize_t at
        page.total, page._read = total, self.read
        page.ids, page.scores, page._kept = [None] * count, [None] * count, [None] * count
        for at in range(count):
            page.ids[at], page._kept[at] = self.ids[items[at].slot], self.kept[items[at].slot]
            page.scores[at] = float_of(items[at].key)
        return page
