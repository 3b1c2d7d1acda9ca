# BoxIndex: a box is the point whose coordinates are those of its two corners.
#
# Its head is the Morton code of its low corner and its size. Small boxes are thus in the order of
# their places alone, and a box leaves that order, for blocks of its like, only at the level where
# a cell is about as large as it is. Boxes larger than the grid come last.


@cython.binding(False)
cdef class BoxTable(PointTable):
    def __init__(self, BoxCodec codec not None, id_type):
        PointTable.__init__(self, codec, id_type)

    def _overlapping(self, tuple corners not None, workers, max_hits):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, LIST_HITS, workers,
                            max_hits)

    def _count_overlapping(self, tuple corners not None, workers):
        return self._relate(self._codec_of_boxes().boxes(corners), OVERLAPS, COUNT_HITS, workers,
                            None)

    def _inside(self, tuple corners not None, workers, max_hits):
        return self._relate(self._codec_of_boxes().boxes(corners), LIES_INSIDE, LIST_HITS, workers,
                            max_hits)

    def _containing(self, points, workers, max_hits):
        return self._relate(self._codec_of_boxes().queries(points), OVERLAPS, LIST_HITS, workers,
                            max_hits)

    @cython.final
    cdef BoxCodec _codec_of_boxes(self):
        self._require_open()
        return <BoxCodec?>self._codec

    @cython.final
    cdef object _relate(self, Batch queries, Relation relation, Question question, object workers,
                        object max_hits):
        cdef Search search = new_search(queries, queries.note, workers, max_hits, 8)
        search.run.job.relation = relation
        return self._ask(search, question)
