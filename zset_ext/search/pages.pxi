# Which documents a query matches, and which of them make a page.


@cython.final
@cython.no_gc
cdef class Matches:
    """It may be read only while the index's lock is held."""

    cdef Node node
    cdef readonly DocSet docs
    cdef dict distances  # By doc, the nearest first. None without a KNN clause.
    cdef object distance_name

    def phrases(self):
        """What the query looks for in Text columns: (column, the first words, any last term)."""
        cdef list phrases = []
        if self.node is not None:
            self.node.list_words(phrases)
        return phrases

    cdef Best by_distance(self, Py_ssize_t count, bint farthest_first):
        if not (farthest_first and count):
            return page_from(None, 0, list(self.distances)[:count])
        cdef Best best = new_best(count)
        cdef DocSet docs = as_list(self.docs)
        cdef Py_ssize_t at
        for at in range(docs.count):
            checkpoint(at)
            best.offer(float_key(self.distances[docs.items[at]]), docs.items[at])
        best.finish()
        return best

    cdef Tally tally(self, DocSet found):
        cdef Tally tally = new_tally(found, self.node.ceiling)
        if found.count and self.node.ceiling:
            self.node.score(found, tally)
        return tally

    cdef int score(self, Best page) except -1:
        """Make each key a score."""
        cdef Py_ssize_t at
        cdef Scratch scores = scratch(page.count + 1)
        if self.distances is not None:
            for at in range(page.count):
                checkpoint(at)
                page.items[at].key = bits_of(self.distances[page.items[at].doc])
            return 0
        for at in range(page.count):
            checkpoint(at)
            scores.words[at] = page.items[at].doc
        cdef DocSet docs = as_list(set_of(scores.words, page.count))
        self.tally(docs).score_all(<double*>scores.words)
        for at in range(page.count):
            checkpoint(at)
            page.items[at].key = scores.words[place_from(docs.view(), 0, page.items[at].doc)]
        return 0


cdef class Searcher(Documents):
    """Runs queries on its documents. They change nothing, so threads may run them at once.

    `sorter(name)` gives the column to sort by, and a function (docs, count, descending) that
    lists the first docs in that column's order.
    """

    cdef Grammar grammar
    cdef object sorter

    def __init__(self, Grammar grammar not None, sorter):
        self.grammar, self.sorter = grammar, sorter

    @cython.final
    cdef Matches _matches(self, object query, object params, int typos):
        cdef Matches matches = Matches.__new__(Matches)
        if not PyUnicode_Check(query):
            raise TypeError(f"query must be str, not {type_name(query)}")
        if params is not None and type(params) is not dict and not isinstance(params, Mapping):
            raise TypeError(f"params must be a mapping, not {type_name(params)}")
        cdef Parser parser = Parser.__new__(Parser, self.grammar, PyUnicode_FromObject(query),
                                            params, typos)
        matches.node, nearest = parser.parse()
        matches.docs = matches.node.match_all(self.grammar.every)
        if nearest is not None:
            measure, matches.distance_name = nearest
            matches.distances = measure(matches.docs)
            matches.docs = DocSet.of(list(matches.distances))
        return matches

    def matching(self, query, params):
        return self._matches(query, params, 0).docs

    @cython.final
    cdef Best _sorted(self, DocSet docs, object sort_by, bint descending, Py_ssize_t start,
                      Py_ssize_t stop):
        """Documents that lack the field come last."""
        cdef FieldColumn column = self.grammar.columns.get(sort_by) if (
            type(sort_by) is str) else None
        cdef DocSet having = docs
        cdef Best first = None
        cdef list rest = []
        list_first = None
        if not isinstance(column, NumberColumn):
            column, list_first = self.sorter(sort_by)
        if column.present.count < self.grammar.every.count:
            having = in_both(docs, column.present)
        if isinstance(column, NumberColumn):
            first = (<NumberColumn>column).extremes(having, stop, descending)
        elif stop:
            rest = list_first(having, stop, descending)
        if having.count < stop:
            rest += without(docs, having).slice(0, stop - having.count)
        return first if first is not None and not rest and not start else page_from(
            first, start, rest)

    def search(self, query, params, sort_by, bint descending, offset, limit, int typos):
        """The number of matches; the page's ids, scores and pickles; and the Matches.

        `sort_by` is None, a name, or a function as `ordering.first_by` is once it has its keys.
        """
        cdef Matches matches = self._matches(query, params, typos)
        if limit is Ellipsis:
            limit = 10 if matches.distances is None else None
        cdef Paging paging = to_paging(offset, limit, False)
        cdef Window window = page_of(between(0, matches.docs.count), paging)
        cdef Py_ssize_t at, stop = window.start + window.count if window.count else 0, skipped = 0
        cdef Best page
        if matches.distances is not None and sort_by in (None, matches.distance_name):
            page = matches.by_distance(stop, descending and sort_by is not None)
            skipped = min(window.start, stop)
        elif callable(sort_by):
            page = page_from(None, min(window.start, stop), sort_by(
                matches.docs, stop, matches.distance_name, matches.distances))
        elif sort_by is not None:
            page = self._sorted(matches.docs, sort_by, descending, window.start, stop)
        elif matches.node.ceiling and stop:
            page, skipped = matches.tally(matches.docs).best(stop), window.start
        else:
            page = page_from(None, 0, matches.docs.slice(window.start, stop))
        if sort_by is not None or matches.distances is not None:
            matches.score(page)
        cdef const Ranked* items = page.items + skipped
        cdef Py_ssize_t count = page.count - skipped
        cdef list ids = [None] * count, scores = [None] * count, kept = [None] * count
        for at in range(count):
            checkpoint(at)
            ids[at], kept[at] = self.ids[items[at].doc], self.kept[items[at].doc]
            scores[at] = float_of(items[at].key)
        return matches.docs.count, ids, scores, kept, matches
