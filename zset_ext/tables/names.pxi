# str ids for array indexes, which work on integers alone.
#
# Each name gets the next number when it is first stored. A removed name keeps its number, since a
# link may still be ordered by it, until the index renumbers them all. The table goes from a name's
# hash to its number; a name whose hash is taken by another has the next odd one that is free.


@cython.final
@cython.internal
cdef class Names:
    cdef IdTable numbers
    cdef list names
    cdef size_t text_bytes

    def __cinit__(self):
        self.names, self.numbers.width = [], 2

    def __dealloc__(self):
        close_ids(&self.numbers)

    cdef inline int64_t find(self, PyObject* name, word* hash) noexcept:
        """A name's number or MISSING. Moves `hash` on to the one that it has, or would have."""
        cdef const word* number = find_id(&self.numbers, hash[0])
        while number != NULL and not same_name(list_item(<PyObject*>self.names, number[0]), name):
            hash[0] += 2
            number = find_id(&self.numbers, hash[0])
        return no_id() if number == NULL else number[0]

    cdef inline int64_t number_of(self, object name) noexcept:
        cdef word hash = hash_name(<PyObject*>name)
        return self.find(<PyObject*>name, &hash)

    cdef inline int make_room(self, Py_ssize_t extra) except -1:
        if extra and not make_id_room(&self.numbers, extra, no_id(), INT64_MAX):
            raise MemoryError
        return 0

    cdef inline int64_t enrol(self, object name, word hash) except -1:
        cdef word number = self.find(<PyObject*>name, &hash)
        if <int64_t>number == no_id():
            number = len(self.names)
            self.make_room(1)
            self.names.append(name)
            self.text_bytes += name_bytes(name)
            put_id(&self.numbers, hash, &number)
        return number

    cdef int enrol_first(self, list names, const word* hashes, int64_t* numbers) except -1:
        cdef Py_ssize_t at, count = len(names)
        self.make_room(count)
        for at in range(count):
            prefetch_id(&self.numbers, hashes[min(at + 24, count - 1)])
            prefetch_name(list_item(<PyObject*>names, min(at + 24, count - 1)))
            numbers[at] = self.enrol(<object>list_item(<PyObject*>names, at), hashes[at])
        return 0

    cdef cnp.ndarray number_all(self, list names, bint storing):
        """In three passes, so that each can ask ahead for what it will read."""
        cdef Py_ssize_t at, ahead, count = len(names), unknown = 0
        cdef cnp.ndarray result = new_vector(count, cnp.NPY_INT64)
        cdef Scratch memory = scratch(count)
        cdef int64_t* numbers = <int64_t*>words_of(result)
        cdef word* hashes = memory.words
        cdef PyObject** given = PySequence_Fast_ITEMS(names)
        cdef const word* found
        for at in range(count):
            prefetch_name(given[min(at + 16, count - 1)])
            hashes[at] = 0 if given[at] == <PyObject*>None else hash_name(given[at])
        if storing and not self.names:
            self.enrol_first(names, hashes, numbers)
            return result
        for at in range(count):
            prefetch_id(&self.numbers, hashes[min(at + 24, count - 1)])
            found = find_id(&self.numbers, hashes[at])
            numbers[at] = no_id() if found == NULL else found[0]
            unknown += found == NULL
        self.make_room(unknown * storing)
        for at in range(count):
            ahead = min(at + 24, count - 1)
            prefetch_name(given[ahead])
            if numbers[ahead] == no_id():
                prefetch_id(&self.numbers, hashes[ahead])
            else:
                prefetch(PySequence_Fast_ITEMS(self.names) + numbers[ahead])
            ahead = min(at + 12, count - 1)
            if numbers[ahead] != no_id():
                prefetch_name(list_item(<PyObject*>self.names, numbers[ahead]))
            if numbers[at] != no_id() and same_name(list_item(<PyObject*>self.names, numbers[at]),
                                                    given[at]):
                continue
            if storing:
                numbers[at] = self.enrol(<object>given[at], hashes[at])
            elif numbers[at] != no_id():
                numbers[at] = self.find(given[at], hashes + at)
        return result

    cdef int forget_since(self, Py_ssize_t count) except -1:
        """Undo the enrolment of all but the first `count` names."""
        cdef word hash
        while len(self.names) > count:
            name = self.names[-1]
            hash = hash_name(<PyObject*>name)
            self.find(<PyObject*>name, &hash)
            self.names.pop()
            drop_id(&self.numbers, hash)
            self.text_bytes -= name_bytes(name)
        return 0

    cdef cnp.ndarray name_all(self, cnp.ndarray numbers):
        """An object array of the same shape, with None for MISSING."""
        cdef cnp.ndarray result = new_array(numbers.ndim, numbers.shape, cnp.NPY_OBJECT)
        cdef PyObject** cells = <PyObject**>words_of(result)
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        cdef const int64_t* wanted = <int64_t*>words_of(numbers)
        cdef Py_ssize_t at, count = cnp.PyArray_SIZE(numbers)
        for at in range(count):
            cells[at] = <PyObject*>None if wanted[at] == no_id() else names[wanted[at]]
        hold_objects(cells, count)
        return result

    cdef size_t nbytes(self) except? 0:
        return self.text_bytes + 16 * self.numbers.size + sys.getsizeof(self.names)


cdef word name_hash_mask = ~(<word>0)


def _weaken_name_hashes(bint weak):
    """For tests: make the hashes of str ids collide. No index of them may outlive the change."""
    global name_hash_mask
    name_hash_mask = 0xF0 if weak else ~(<word>0)


cdef inline Bytes letters_of(PyObject* name) noexcept:
    """Equal strs are laid out alike."""
    return Bytes(<const char*>str_data(name), str_length(name) * str_width(name))


cdef inline word hash_name(PyObject* name) noexcept:
    return hash_bytes(letters_of(name)) & name_hash_mask | 1


cdef inline bint same_name(PyObject* a, PyObject* b) noexcept:
    return a == b or (str_length(a) == str_length(b) and same_bytes(letters_of(b), letters_of(a)))


cdef inline void prefetch_name(PyObject* name) noexcept nogil:
    prefetch(name)
    prefetch(<char*>name + 56)


cdef inline size_t name_bytes(object name) noexcept:
    return 56 + letters_of(<PyObject*>name).size


# A str never changes, so these need no GIL.
cdef extern from "Python.h" nogil:
    PyObject* list_item "PyList_GET_ITEM"(PyObject*, Py_ssize_t)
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
    cdef word differing
    if is_narrow(a) and is_narrow(b):
        while at + 8 <= length:
            differing = read_word(<char*>str_data(a) + at) ^ read_word(<char*>str_data(b) + at)
            if differing:
                return at + 7 - top_bit(differing) // 8
            at += 8
    while at < length and str_letter(a, at) == str_letter(b, at):
        at += 1
    return at


cdef int compare_strs(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = shared_letters(a, b)
    return compare_ints(letter_at(a, at), letter_at(b, at))
