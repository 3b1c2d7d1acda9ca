# str ids for array indexes, which work on integers alone.
#
# Each name gets the next number when it is first stored. A removed name keeps its place in the
# list, since a link may still be ordered by it, until the index renumbers them all.


@cython.final
@cython.internal
cdef class Names:
    cdef dict numbers  # Of the names in use.
    cdef list names
    cdef size_t text_bytes

    def __cinit__(self):
        self.numbers, self.names = {}, []

    cdef inline int64_t number_of(self, object name) except? -1:
        cdef PyObject* number = PyDict_GetItemWithError(self.numbers, name)
        return no_id() if number == NULL else <int64_t><object>number

    cdef int64_t enrol(self, str name) except -1:
        cdef int64_t number = self.number_of(name)
        if number == no_id():
            number = len(self.names)
            self.names.append(name)
            self.text_bytes += name_bytes(name)
            self.numbers[name] = number
        return number

    cdef cnp.ndarray number_all(self, list names, bint storing):
        cdef cnp.ndarray numbers = new_vector(len(names), cnp.NPY_INT64)
        cdef Py_ssize_t at
        for at in range(len(names)):
            words_of(numbers)[at] = self.enrol(names[at]) if storing else self.number_of(names[at])
        return numbers

    cdef int forget_since(self, Py_ssize_t count) except -1:
        """Undo the enrolment of all but the first `count` names."""
        while len(self.names) > count:
            name = self.names.pop()
            self.text_bytes -= name_bytes(name)
            self.numbers.pop(name, None)
        return 0

    cdef int release(self, int64_t number) except -1:
        del self.numbers[self.names[number]]
        return 0

    cdef cnp.ndarray name_all(self, cnp.ndarray numbers):
        """An object array of the same shape, with None for MISSING."""
        cdef cnp.ndarray result = cnp.PyArray_SimpleNew(numbers.ndim, numbers.shape, cnp.NPY_OBJECT)
        cdef PyObject** cells = <PyObject**>words_of(result)
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        cdef const int64_t* wanted = <int64_t*>words_of(numbers)
        cdef Py_ssize_t at, count = cnp.PyArray_SIZE(numbers)
        for at in range(count):
            cells[at] = <PyObject*>None if wanted[at] == no_id() else names[wanted[at]]
        for at in range(count):
            prefetch_write(cells[min(at + 16, count - 1)])
            Py_XINCREF(cells[at])
        return result

    cdef size_t nbytes(self) except? 0:
        return (self.text_bytes + 32 * len(self.numbers) + sys.getsizeof(self.numbers)
                + sys.getsizeof(self.names))


cdef inline size_t name_bytes(str name) noexcept:
    return 56 + len(name) * PyUnicode_KIND(name)


# A str never changes, so these need no GIL.
cdef extern from "Python.h" nogil:
    PyObject* list_item "PyList_GET_ITEM"(PyObject*, Py_ssize_t)
    Py_ssize_t str_length "PyUnicode_GET_LENGTH"(PyObject*)
    uint32_t str_letter "PyUnicode_READ_CHAR"(PyObject*, Py_ssize_t)


cdef inline uint32_t letter_at(PyObject* text, Py_ssize_t at) noexcept nogil:
    """One more than a code point, or 0 past the end."""
    return str_letter(text, at) + 1 if at < str_length(text) else 0


cdef inline Py_ssize_t shared_letters(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = 0, length = min(str_length(a), str_length(b))
    while at < length and str_letter(a, at) == str_letter(b, at):
        at += 1
    return at


cdef int compare_strs(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = shared_letters(a, b)
    return compare_ints(letter_at(a, at), letter_at(b, at))
