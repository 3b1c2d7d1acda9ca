# LexIndex: a key is one packed column of str or of bytes, and then the id.


@cython.binding(False)
cdef class LexTable(KeyTable):
    def __init__(self, TextCodec codec not None, id_type):
        self._open(codec, id_type)

    @cython.final
    cdef object _select(self, object condition, bint count, Paging paging, bint keys):
        cdef Packed out = new_packed()
        cdef Window window
        low, high, _ = (<TextCodec?>self._codec).interval(condition, out)
        read_lock(self)
        try:
            self._codec.admit(out)
            window = between(self._rank(low), self._rank(high))
            return window.count if count else self._list(page_of(window, paging), paging.reverse,
                                                         keys)
        finally:
            unlock(self)

    def _find(self, condition, bint reverse, offset, limit, bint keys):
        return self._select(condition, False, to_paging(offset, limit, reverse), keys)

    def _count(self, condition):
        return self._select(condition, True, everything(False), False)
