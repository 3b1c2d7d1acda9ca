# Counting a substring in many texts, which is how a search checks a phrase and scores a prefix.
#
# Python's own search takes about 1 ns a character here, as a needle between spaces defeats its
# skipping. This compares two of the needle's characters at 64 places at once, in a loop that the
# compiler vectorises, and the rest only where both agree.

cdef extern from "Python.h":
    int bytes_a_character "PyUnicode_KIND"(object)
    void* PyUnicode_AsUCS4(object, uint32_t* buffer, Py_ssize_t size, int copy_null) except NULL

ctypedef fused code_unit:
    unsigned char
    unsigned short
    uint32_t


cdef Py_ssize_t count_in_text(const code_unit* text, Py_ssize_t length, const uint32_t* needle,
                              Py_ssize_t size, Py_ssize_t most) noexcept nogil:
    """Matches that overlap all count. The needle has two characters or more."""
    cdef code_unit early = <code_unit>needle[1], late = <code_unit>needle[size - 2]
    cdef Py_ssize_t places = length - size + 1, start = 0, found = 0, width, at, same
    cdef unsigned char agree[64]
    cdef unsigned char some
    while start < places:
        width, some = min(places - start, 64), 0
        for at in range(width):
            agree[at] = (text[start + at + 1] == early) & (text[start + at + size - 2] == late)
            some |= agree[at]
        for at in range(width if some else 0):
            if agree[at]:
                same = 0
                while same < size and text[start + at + same] == needle[same]:
                    same += 1
                found += same == size
                if found == most:
                    return found
        start += width
    return found


def count_in_texts(list texts not None, slots, str needle not None, Py_ssize_t most):
    """How often the needle is in each of `texts[slots]`, counting up to `most`, as int64."""
    cdef cnp.ndarray chosen = contiguous(slots, cnp.NPY_INT64)
    cdef cnp.ndarray spelled = new_vector(len(needle), cnp.NPY_UINT32)
    cdef const int64_t* rows = <int64_t*>words_of(chosen)
    cdef uint32_t* codes = <uint32_t*>words_of(spelled)
    cdef Py_ssize_t size = len(needle), count = cnp.PyArray_SIZE(chosen), at, length
    cdef cnp.ndarray result = new_vector(count, cnp.NPY_INT64)
    cdef word* counts = words_of(result)
    cdef PyObject** items = PySequence_Fast_ITEMS(texts)
    cdef void* data
    if size < 2:
        raise ValueError("the needle must have two characters or more")
    PyUnicode_AsUCS4(needle, codes, size, 0)
    for at in range(count):
        if not 0 <= rows[at] < len(texts):
            raise IndexError(f"there is no text {rows[at]}")
    for at in range(count):
        if at + 8 < count:
            prefetch_words(<const word*>items[rows[at + 8]], 32)
        text = <object>items[rows[at]]
        if not PyUnicode_Check(text):
            raise TypeError(f"expected str, not {kind_of(text)}")
        data, length = PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text)
        if bytes_a_character(text) == 1:
            counts[at] = count_in_text(<const unsigned char*>data, length, codes, size, most)
        elif bytes_a_character(text) == 2:
            counts[at] = count_in_text(<const unsigned short*>data, length, codes, size, most)
        else:
            counts[at] = count_in_text(<const uint32_t*>data, length, codes, size, most)
    return result
