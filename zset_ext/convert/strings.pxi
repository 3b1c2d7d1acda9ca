# Reading the letters of a str in place.

cdef extern from "Python.h":
    """
    #define zs_take_last(l) (Py_SET_SIZE(l, Py_SIZE(l) - 1), PyList_GET_ITEM(l, Py_SIZE(l)))
    """
    object take_last "zs_take_last"(list)  # As `pop`, but it never reallocates, so it cannot fail.


# A str never changes, so these need no GIL.
cdef extern from "Python.h" nogil:
    Py_ssize_t str_length "PyUnicode_GET_LENGTH"(PyObject*)
    int str_width "PyUnicode_KIND"(PyObject*)
    void* str_data "PyUnicode_DATA"(PyObject*)
    uint32_t str_letter "PyUnicode_READ_CHAR"(PyObject*, Py_ssize_t)


cdef inline bint is_narrow(PyObject* text) noexcept nogil:
    return str_width(text) == 1


cdef inline uint32_t letter_at(PyObject* text, Py_ssize_t at) noexcept nogil:
    """One more than a code point, or 0 past the end."""
    return str_letter(text, at) + 1 if at < str_length(text) else 0


cdef inline Py_ssize_t shared_letters(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = 0, length = min(str_length(a), str_length(b))
    if is_narrow(a) and is_narrow(b):
        return shared_start(letters_of(a), letters_of(b))
    while at < length and str_letter(a, at) == str_letter(b, at):
        at += 1
    return at


cdef int compare_strs(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = shared_letters(a, b)
    return compare_ints(letter_at(a, at), letter_at(b, at))


cdef inline Bytes letters_of(PyObject* name) noexcept nogil:
    """Return a str's internal buffer. Equal strs have equal buffers."""
    return Bytes(<const char*>str_data(name), str_length(name) * str_width(name))


cdef inline bint same_name(PyObject* a, PyObject* b) noexcept:
    return a == b or (str_length(a) == str_length(b) and same_bytes(letters_of(b), letters_of(a)))


cdef inline void prefetch_name(PyObject* name) noexcept nogil:
    prefetch(name)
    prefetch(<char*>name + 56)
