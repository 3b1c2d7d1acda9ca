# str ids for array tables, which work on integers alone.
#
# A name has a place in a list, and its number is that place with a generation above it. Numbers
# rise in the order that names are first stored, since that order breaks ties between points. A
# removed name keeps its place until the table frees it for a new name, of a later generation. The
# directory goes from a name to its place. It is built by the first call that needs it.

cdef word PLACE_MASK = 0xFFFFFFFF


cdef inline word payload_for(int64_t place) noexcept nogil:
    return (place + 1) << 4


cdef inline int64_t place_in(word payload) noexcept nogil:
    return (payload >> 4) - 1 if payload else no_id()


cdef inline PyObject* name_in_list(void* names, int64_t number) noexcept nogil:
    return list_item(<PyObject*>names, <uint32_t>number)


cdef word rehash_name(word payload, void* names) noexcept nogil:
    return hash_name(name_in_list(names, place_in(payload)))


@cython.final
@cython.no_gc
cdef class Names:
    def __cinit__(self):
        self.names, self.free_places, self.last_number = [], [], -1

    def __dealloc__(self):
        close_directory(&self.places)
        while self.names and len(self.names) > 16 * STRETCH:
            soft_checkpoint(len(self.names))
            take_last(self.names)

    cdef Names copy(self):
        cdef Names twin = Names()
        cdef Py_ssize_t count = len(self.names)
        twin.names, twin.free_places = PyList_New(count), self.free_places[:]
        if count:
            memcpy(PySequence_Fast_ITEMS(twin.names), PySequence_Fast_ITEMS(self.names), 8 * count)
            hold_objects(PySequence_Fast_ITEMS(twin.names), count)
        twin.text_bytes, twin.last_number = self.text_bytes, self.last_number
        if self.generations is not None:
            twin.generations = new_packed()
            twin.generations.put_bytes(self.generations.whole())
        return twin

    cdef inline PyObject* name(self, int64_t number) noexcept:
        return name_in_list(<void*>self.names, number)

    cdef inline int64_t number_at(self, int64_t place) noexcept:
        if self.generations is None or place == no_id():
            return place
        return place | <int64_t>(<uint32_t*>self.generations.data)[place] << 32

    cdef inline int make_room(self, Py_ssize_t extra) except -1:
        """See that there is a directory, and that it can take `extra` more names."""
        if unlikely(self.places.size == 0 or not has_room_for(&self.places, extra)):
            self.index_all(size_for(len(self.names), extra))
        return 0

    cdef int index_all(self, word size) except -1:
        cdef Py_ssize_t at, count = len(self.names)
        cdef Scratch memory = hash_names(self.names, NULL)
        cdef const word* hashes = memory.words
        cdef Directory new
        if not open_directory(&new, size):
            raise MemoryError
        for at in range(count):
            soft_checkpoint(at)
            prefetch_write(home_of(&new, hashes[ahead_mid(at, count)]))
            if self.name(at) != <PyObject*>None:
                occupy(&new, empty_slot(&new, hashes[at]), payload_for(at), hashes[at])
        close_directory(&self.places)
        self.places = new
        return 0

    cdef word* look_up(self, PyObject* name, word hash) noexcept:
        """The slot of a name, or the empty one that it would take."""
        cdef word* slot = home_of(&self.places, hash)
        while slot[0] != EMPTY_SLOT and not (slot[0] ^ tag_of(hash) <= low_mask(48) and same_name(
                self.name(place_in(payload_of(slot[0]))), name)):
            slot = next_slot(&self.places, slot)
        return slot

    cdef inline int64_t confirm(self, int64_t guess, PyObject* name, word hash) noexcept:
        """A name's number or MISSING, given the place that the fast probe suggests."""
        if unlikely(guess == no_id() or not same_name(self.name(guess), name)):
            guess = place_in(payload_of(self.look_up(name, hash)[0]))
        return self.number_at(guess)

    cdef inline int64_t number_of(self, object name) except -1:
        cdef word hash = hash_name(<PyObject*>name)
        self.make_room(0)
        return self.confirm(place_in(probe_first_slots(&self.places, hash)), <PyObject*>name, hash)

    cdef int64_t intern(self, object name, word hash) except -1:
        self.make_room(1)
        cdef word* slot = self.look_up(<PyObject*>name, hash)
        cdef int64_t place = len(self.names)
        if slot[0] != EMPTY_SLOT:
            return self.number_at(place_in(payload_of(slot[0])))
        if self.free_places:
            place = take_last(self.free_places)
            self.names[place] = name
        elif place > <int64_t>PLACE_MASK:
            raise ValueError("an index holds at most 2**32 str ids")
        else:
            if self.generations is not None and self.generations.size == 4 * place:
                self.generations.extend(4)
            self.names.append(name)
        if self.generations is not None:
            (<uint32_t*>self.generations.data)[place] = (self.last_number >> 32) + (
                place <= <uint32_t>self.last_number)
        self.text_bytes += name_bytes(<PyObject*>name)
        occupy(&self.places, slot, payload_for(place), hash)
        self.last_number = self.number_at(place)
        return self.last_number

    cdef void forget(self, int64_t place) noexcept:
        """Take a name out of the directory."""
        cdef PyObject* name = self.name(place)
        self.text_bytes -= name_bytes(name)
        if self.places.size:
            vacate(&self.places, self.look_up(name, hash_name(name)), rehash_name,
                   <void*>self.names)

    cdef int free_place(self, int64_t place) except -1:
        """For a name that no entry has."""
        cdef Packed generations
        if self.generations is None:
            generations = new_packed()
            memset(generations.extend(4 * len(self.names)), 0, 4 * len(self.names))
            self.generations = generations
        self.free_places.append(place)
        self.forget(place)
        self.names[place] = None
        return 0

    cdef void forget_since(self, Py_ssize_t count) noexcept:
        """Undo the interning of all but the first `count` names."""
        while len(self.names) > count:
            soft_checkpoint(len(self.names))
            self.forget(len(self.names) - 1)
            take_last(self.names)

    cdef cnp.ndarray number_all(self, list names, bint storing):
        """In three passes, so that each can prefetch what it will read.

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
            close_directory(&self.places)
            self.names, self.text_bytes, self.last_number = names, text_bytes, count - 1
            count_up(words_of(result), count, 1, 0)
            return result
        self.make_room(0)
        for at in range(count):
            checkpoint(at)
            prefetch_home(&self.places, hashes[ahead_mid(at, count)])
            numbers[at] = place_in(probe_first_slots(&self.places, hashes[at]))
            unknown += numbers[at] == no_id()
        # The fast probe reports some stored names as new. Discount those when reserving.
        self.make_room(max(unknown - len(self.names) // 8, 0) * storing)
        for at in range(count):
            checkpoint(at)
            ahead = ahead_mid(at, count)
            prefetch_name(given[ahead])
            if numbers[ahead] == no_id():
                prefetch_home(&self.places, hashes[ahead])
            else:
                prefetch(PySequence_Fast_ITEMS(self.names) + numbers[ahead])
            ahead = ahead_near(at, count)
            if numbers[ahead] != no_id():
                prefetch_name(self.name(numbers[ahead]))
            if given[at] == <PyObject*>None:
                numbers[at] = no_id()
                continue
            numbers[at] = self.confirm(numbers[at], given[at], hashes[at])
            if storing and numbers[at] == no_id():
                numbers[at] = self.intern(<object>given[at], hashes[at])
        return result

    cdef cnp.ndarray name_all(self, cnp.ndarray numbers):
        """An object array of the same shape, with None for MISSING."""
        cdef cnp.ndarray result = new_array(numbers.ndim, numbers.shape, cnp.NPY_OBJECT)
        self.put_names(<int64_t*>words_of(numbers), cnp.PyArray_SIZE(numbers),
                       <PyObject**>words_of(result))
        return result

    cdef void put_names(self, const int64_t* numbers, Py_ssize_t count, PyObject** cells) noexcept:
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        cdef Window part = Window(0, 0)
        cdef Py_ssize_t at
        while next_stretch(&part, count):
            for at in range(part.start, part.start + part.count):
                cells[at] = (<PyObject*>None if numbers[at] == no_id()
                             else names[<uint32_t>numbers[at]])
        hold_objects(cells, count)

    cdef cnp.ndarray oldest_first(self, cnp.ndarray numbers):
        """As argsort, for the numbers of distinct names."""
        if self.generations is not None:
            return numbers.argsort()
        cdef cnp.ndarray order = new_vector(len(self.names), cnp.NPY_INT64)
        cdef int64_t* rows = <int64_t*>memset(words_of(order), 255, 8 * len(self.names))
        cdef Py_ssize_t at, kept = 0
        for at in range(numbers.shape[0]):
            checkpoint(at)
            rows[words_of(numbers)[at]] = at
        for at in range(len(self.names)):
            rows[kept] = rows[at]
            kept += rows[at] >= 0
        return order[:kept]

    cdef size_t nbytes(self) except? 0:
        return self.text_bytes + 8 * self.places.size + sys.getsizeof(self.names) + (
            0 if self.generations is None else self.generations.capacity)


cdef word name_hash_mask = ~(<word>0)


def _weaken_name_hashes(bint weak):
    """For tests: make the hashes of str ids collide. No index of them may outlive the change."""
    global name_hash_mask
    name_hash_mask = 0xC000000000010000ULL if weak else ~(<word>0)


cdef inline word hash_name(PyObject* name) noexcept nogil:
    return hash_bytes(letters_of(name)) & name_hash_mask


cdef Scratch hash_names(list names, size_t* text_bytes):
    """The hash of each, or 0 for None; and the memory that they take, if that is asked for."""
    cdef Py_ssize_t at, count = len(names)
    cdef Scratch hashes = scratch(count)
    cdef PyObject** given = PySequence_Fast_ITEMS(names)
    cdef word* target = hashes.words
    cdef size_t total = 0
    for at in range(count):
        soft_checkpoint(at)
        prefetch_name(given[ahead_near(at, count)])
        target[at] = 0
        if given[at] != <PyObject*>None:
            target[at] = hash_name(given[at])
            total += name_bytes(given[at])
    if text_bytes != NULL:
        text_bytes[0] = total
    return hashes


cdef inline size_t name_bytes(PyObject* name) noexcept:
    return 56 + letters_of(name).size


cdef cnp.ndarray taken_rows(cnp.ndarray rows, cnp.ndarray order):
    """`rows.take(order, 0)` for an array of words and a permutation, with pauses."""
    cdef cnp.ndarray result = new_array(rows.ndim, rows.shape, cnp.PyArray_TYPE(rows))
    cdef Py_ssize_t at, width = rows.shape[1] if rows.ndim == 2 else 1
    for at in range(order.shape[0]):
        checkpoint(at)
        copy_words(words_of(result) + at * width, words_of(rows) + words_of(order)[at] * width,
                   width)
    return result
