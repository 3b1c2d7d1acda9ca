# str ids for array indexes, which work on integers alone.
#
# Each name gets the next number when it is first stored. A removed name keeps its number, since a
# link may still be ordered by it, until the index renumbers them all. The directory goes from a
# name to its number. It is built by the first call that needs it; keeping the GIL makes that safe
# for one reader among others.

cdef enum:
    FIRST_NAME = 2  # What a slot holds for number 0.


@cython.final
@cython.internal
cdef class Names:
    cdef Directory numbers
    cdef list names
    cdef size_t text_bytes

    def __cinit__(self):
        self.names = []

    def __dealloc__(self):
        close_directory(&self.numbers)

    cdef Names copy(self):
        cdef Names twin = Names()
        twin.names, twin.text_bytes = self.names[:], self.text_bytes
        return twin

    cdef inline PyObject* name(self, int64_t number) noexcept:
        return list_item(<PyObject*>self.names, number)

    cdef inline int make_room(self, Py_ssize_t extra) except -1:
        """See that there is a directory, and that it can take `extra` more names."""
        if unlikely(self.numbers.size == 0 or not has_room_for(&self.numbers, extra)):
            self.index_all(size_for(len(self.names), extra))
        return 0

    cdef int index_all(self, word size) except -1:
        cdef Py_ssize_t at, count = len(self.names)
        cdef Scratch hashes = hash_names(self.names, NULL)
        cdef Directory new
        if not open_directory(&new, size):
            raise MemoryError
        for at in range(count):
            prefetch_write(home_of(&new, hashes.words[min(at + 24, count - 1)]))
            empty_slot(&new, hashes.words[at])[0] = tag_of(hashes.words[at]) | at + FIRST_NAME
        close_directory(&self.numbers)
        self.numbers, self.numbers.used = new, count
        return 0

    cdef word* look_up(self, PyObject* name, word hash) noexcept:
        """The slot of a name, or the empty one that it would take."""
        cdef word* slot = home_of(&self.numbers, hash)
        while slot[0] != EMPTY_SLOT and not (slot[0] ^ tag_of(hash) <= low_mask(48)
                                             and same_name(self.name(number_in(slot[0])), name)):
            slot = next_slot(&self.numbers, slot)
        return slot

    cdef inline int64_t confirm(self, int64_t guess, PyObject* name, word hash) noexcept:
        """A name's number or MISSING, given what a glance suggests."""
        if unlikely(guess == no_id() or not same_name(self.name(guess), name)):
            return number_in(self.look_up(name, hash)[0])
        return guess

    cdef inline int64_t number_of(self, object name) except -1:
        cdef word hash = hash_name(<PyObject*>name)
        self.make_room(0)
        return self.confirm(number_in(glance(&self.numbers, hash)), <PyObject*>name, hash)

    cdef int64_t enrol(self, object name, word hash) except -1:
        self.make_room(1)
        cdef word* slot = self.look_up(<PyObject*>name, hash)
        if slot[0] == EMPTY_SLOT:
            self.names.append(name)
            self.text_bytes += name_bytes(<PyObject*>name)
            slot[0] = tag_of(hash) | self.numbers.used + FIRST_NAME
            self.numbers.used += 1
        return number_in(slot[0])

    cdef cnp.ndarray number_all(self, list names, bint storing):
        """In three passes, so that each can ask ahead for what it will read.

        The first names to be stored need no directory if they all differ: their list is kept.
        """
        cdef Py_ssize_t at, ahead, count = len(names), unknown = 0
        cdef cnp.ndarray result = new_vector(count, cnp.NPY_INT64)
        cdef size_t text_bytes
        cdef Scratch memory = hash_names(names, &text_bytes)
        cdef int64_t* numbers = <int64_t*>words_of(result)
        cdef const word* hashes = memory.words
        cdef PyObject** given = PySequence_Fast_ITEMS(names)
        if storing and not self.names and surely_distinct(hashes, count):
            close_directory(&self.numbers)
            self.names, self.text_bytes = names, text_bytes
            count_up(words_of(result), count, 1, 0)
            return result
        self.make_room(0)
        for at in range(count):
            prefetch_home(&self.numbers, hashes[min(at + 24, count - 1)])
            numbers[at] = number_in(glance(&self.numbers, hashes[at]))
            unknown += numbers[at] == no_id()
        # A glance misses a few that are there, so this may fall short, but is never far over.
        self.make_room(max(unknown - len(self.names) // 8, 0) * storing)
        for at in range(count):
            ahead = min(at + 24, count - 1)
            prefetch_name(given[ahead])
            if numbers[ahead] == no_id():
                prefetch_home(&self.numbers, hashes[ahead])
            else:
                prefetch(PySequence_Fast_ITEMS(self.names) + numbers[ahead])
            ahead = min(at + 12, count - 1)
            if numbers[ahead] != no_id():
                prefetch_name(self.name(numbers[ahead]))
            if given[at] == <PyObject*>None:
                numbers[at] = no_id()
                continue
            numbers[at] = self.confirm(numbers[at], given[at], hashes[at])
            if storing and numbers[at] == no_id():
                numbers[at] = self.enrol(<object>given[at], hashes[at])
        return result

    cdef int forget_since(self, Py_ssize_t count) except -1:
        """Undo the enrolment of all but the first `count` names."""
        cdef PyObject* name
        while len(self.names) > count:
            name = self.name(len(self.names) - 1)
            if self.numbers.size:  # No search passes the slot that was filled last.
                self.look_up(name, hash_name(name))[0] = EMPTY_SLOT
                self.numbers.used -= 1
            self.text_bytes -= name_bytes(name)
            take_last(self.names)
        return 0

    cdef cnp.ndarray name_all(self, cnp.ndarray numbers):
        """An object array of the same shape, with None for MISSING."""
        cdef cnp.ndarray result = new_array(numbers.ndim, numbers.shape, cnp.NPY_OBJECT)
        self.put_names(<int64_t*>words_of(numbers), cnp.PyArray_SIZE(numbers),
                       <PyObject**>words_of(result))
        return result

    cdef void put_names(self, const int64_t* numbers, Py_ssize_t count, PyObject** cells) noexcept:
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        cdef Py_ssize_t at
        for at in range(count):
            cells[at] = <PyObject*>None if numbers[at] == no_id() else names[numbers[at]]
        hold_objects(cells, count)

    cdef size_t nbytes(self) except? 0:
        return self.text_bytes + 8 * self.numbers.size + sys.getsizeof(self.names)


cdef word name_hash_mask = ~(<word>0)


def _weaken_name_hashes(bint weak):
    """For tests: make the hashes of str ids collide. No index of them may outlive the change."""
    global name_hash_mask
    name_hash_mask = 0xC000000000010000ULL if weak else ~(<word>0)


cdef inline Bytes letters_of(PyObject* name) noexcept nogil:
    """Equal strs are laid out alike."""
    return Bytes(<const char*>str_data(name), str_length(name) * str_width(name))


cdef inline word hash_name(PyObject* name) noexcept:
    return hash_bytes(letters_of(name)) & name_hash_mask


cdef Scratch hash_names(list names, size_t* text_bytes):
    """The hash of each, or 0 for None; and the memory that they take, if that is asked for."""
    cdef Py_ssize_t at, count = len(names)
    cdef Scratch hashes = scratch(count)
    cdef PyObject** given = PySequence_Fast_ITEMS(names)
    cdef word* target = hashes.words
    cdef size_t total = 0
    for at in range(count):
        prefetch_name(given[min(at + 16, count - 1)])
        target[at] = 0
        if given[at] != <PyObject*>None:
            target[at] = hash_name(given[at])
            total += name_bytes(given[at])
    if text_bytes != NULL:
        text_bytes[0] = total
    return hashes


cdef inline int64_t number_in(word slot) noexcept nogil:
    return no_id() if slot == EMPTY_SLOT else (slot & low_mask(48)) - FIRST_NAME


cdef inline bint same_name(PyObject* a, PyObject* b) noexcept:
    return a == b or (str_length(a) == str_length(b) and same_bytes(letters_of(b), letters_of(a)))


cdef inline void prefetch_name(PyObject* name) noexcept nogil:
    prefetch(name)
    prefetch(<char*>name + 56)


cdef inline size_t name_bytes(PyObject* name) noexcept:
    return 56 + letters_of(name).size


cdef extern from "Python.h":
    """
    #define zs_take_last(l) (Py_SET_SIZE(l, Py_SIZE(l) - 1), PyList_GET_ITEM(l, Py_SIZE(l)))
    """
    object take_last "zs_take_last"(list)  # As `pop`, but it never reallocates, so it cannot fail.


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
    if is_narrow(a) and is_narrow(b):
        return shared_start(letters_of(a), letters_of(b))
    while at < length and str_letter(a, at) == str_letter(b, at):
        at += 1
    return at


cdef int compare_strs(PyObject* a, PyObject* b) noexcept nogil:
    cdef Py_ssize_t at = shared_letters(a, b)
    return compare_ints(letter_at(a, at), letter_at(b, at))
