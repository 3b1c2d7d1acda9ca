# Text to bytes and back. Text is UTF-8 with `surrogatepass`, which keeps Python's order.

def join_texts(list texts):
    """A list of str or bytes as one uint8 array, and the offset at which each ends."""
    cdef Py_ssize_t at, size = 0, count = len(texts)
    cdef cnp.ndarray ends = new_vector(count, cnp.NPY_INT64), blob
    cdef list owners = PyList_New(count)
    cdef Bytes view
    for at in range(count):
        checkpoint(at)
        text = texts[at]
        fill_list(owners, at, view_bytes(text if isinstance(text, str) else <bytes?>text, &view))
        size += view.size
        words_of(ends)[at] = size
    blob = new_vector(size, cnp.NPY_UINT8)
    for at in range(count):
        checkpoint(at)
        view_bytes(owners[at], &view)
        memcpy(<char*>words_of(blob) + words_of(ends)[at] - view.size, view.data, view.size)
    return blob, ends


cdef cnp.ndarray checked_ends(cnp.ndarray blob, object ends):
    """The offsets of a blob from a file, as int64."""
    if ends.dtype.kind != "i":
        raise ValueError("the offsets of a text column are not integers")
    cdef cnp.ndarray offsets = contiguous(ends, cnp.NPY_INT64)
    cdef const int64_t* cells = <int64_t*>words_of(offsets)
    cdef bint fits = (blob.ndim == offsets.ndim == 1 and cnp.PyArray_TYPE(blob) == cnp.NPY_UINT8
                      and cnp.PyArray_IS_C_CONTIGUOUS(blob))
    cdef int64_t last = 0
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(offsets)):
        fits &= cells[at] >= last
        last = cells[at]
    if not fits or last != blob.shape[0]:
        raise ValueError("the offsets of a text column do not fit it")
    return offsets


def split_texts(cnp.ndarray blob not None, ends, bint is_str):
    """The reverse of join_texts."""
    cdef cnp.ndarray offsets = checked_ends(blob, ends)
    cdef Py_ssize_t at, start = 0
    cdef list texts = PyList_New(offsets.shape[0])
    for at in range(len(texts)):
        checkpoint(at)
        fill_list(texts, at,
                  text_of(<char*>words_of(blob) + start, words_of(offsets)[at] - start, is_str))
        start = words_of(offsets)[at]
    return texts


cdef tuple to_blob(Packed packed):
    cdef cnp.ndarray blob = new_vector(packed.size, cnp.NPY_UINT8)
    cdef cnp.ndarray ends = new_vector(packed.count, cnp.NPY_INT64)
    memcpy(words_of(blob), packed.data, packed.size)
    memcpy(words_of(ends), packed.ends.words, 8 * packed.count)
    return blob, ends
