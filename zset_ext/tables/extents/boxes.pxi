# BoxIndex: a box is the point whose coordinates are those of its two corners.
#
# Its head is the Morton code of its low corner and its size. Small boxes are thus in the order of
# their places alone, and a box leaves that order, for blocks of its like, only at the level where
# a cell is about as large as it is. Boxes larger than the grid come last.


@cython.binding(False)
cdef class BoxTable(PointTable):
    def __init__(self, BoxCodec codec not None, id_type):
        PointTable.__init__(self, codec, id_type)

    def _overlapping(self, tuple corners not None, workers, max_hits, where=None):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, LIST_HITS, workers,
                            max_hits, where, None)

    def _count_overlapping(self, tuple corners not None, workers, where=None):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, COUNT_HITS, workers,
                            None, where, None)

    def _sum_overlapping(self, tuple corners not None, workers, name, where=None):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, COUNT_HITS, workers,
                            None, where, summed_attribute(self, name))

    def _inside(self, tuple corners not None, workers, max_hits, where=None):
        return self._relate(self._codec_of_boxes().boxes(corners), LIES_INSIDE, LIST_HITS, workers,
                            max_hits, where, None)

    def _containing(self, points, workers, max_hits, where=None):
        return self._relate(self._codec_of_boxes().queries(points), OVERLAPS, LIST_HITS, workers,
                            max_hits, where, None)

    def _overlapping_pairs(self, among, workers, max_hits, where=None):
        """Each box asks for those after it in the list that it overlaps."""
        cdef Search search
        cdef Join join
        self._require_open()
        cdef SelfJoin chosen = new_join(self, &self.space, among, where, workers,
                                        hit_limit(max_hits, 32))
        read_lock_for(self, chosen.needs())
        try:
            chosen.attach(self)
            search = new_search(new_batch(0, 2), False, chosen.workers, chosen.run.max_hits, 0,
                                chosen.points.size)
            search.run.job.points, search.run.job.space = chosen.points, &self.space
            search.run.job.queries.count, search.run.job.onward = chosen.points.size, True
            search.find_hits(IDS)
            search.free_hits()
            pairs = pair_up(chosen.points, search)
            if self.names is not None:
                join = chosen.run.join
                join.ids = <int64_t*>words_of(pairs)
                order_by_name(&join, len(pairs), self.names)
            ids, id_limit = self._public_ids(pairs), limit_of_ids(self)
        finally:
            unlock(self)
        return pairs_type(ids, np.zeros(len(ids)), None, id_limit)

    @cython.final
    cdef BoxCodec _codec_of_boxes(self):
        self._require_open()
        return <BoxCodec?>self._codec

    @cython.final
    cdef object _relate(self, Batch queries, Relation relation, Question question, object workers,
                        object max_hits, object where, Attribute summed):
        cdef Search search = new_search(queries, queries.note, workers, max_hits, 8)
        search.run.job.relation, search.summed = relation, summed
        search.conditions = to_conditions(self.attributes, where, search.count)
        return self._ask(search, question)


cdef cnp.ndarray pair_up(const List* boxes, Search search):
    """Each hit beside the id of the box that found it, the lower id first."""
    cdef cnp.ndarray pairs = new_matrix(search.ids.shape[0], 2, cnp.NPY_INT64)
    cdef Scratch askers = scratch(boxes.size)
    cdef int64_t* cells = <int64_t*>words_of(pairs)
    cdef const int64_t* offsets = <int64_t*>words_of(search.offsets)
    cdef const int64_t* hits = <int64_t*>words_of(search.ids)
    cdef Py_ssize_t rank, at
    read_column(boxes, 0, boxes.size, ID, askers.words, 1)
    for rank in range(boxes.size):
        checkpoint(rank)
        for at in range(offsets[rank], offsets[rank + 1]):
            checkpoint(at)
            cells[2 * at] = min(<int64_t>askers.words[rank], hits[at])
            cells[2 * at + 1] = max(<int64_t>askers.words[rank], hits[at])
    return pairs
