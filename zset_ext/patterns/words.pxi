# Secondary lists, which find a term by text other than the start of its key.
#
# A *reading* is a term from one of its words on, as people type it (see `read_marked`). There is a
# list for each ReadingKind. Each is built when first needed, and has the terms' weights.
#
# A key is a reading, a zero and the start of the term's key, both truncated so that memory stays in
# proportion to the text. Its id is a Reading.

cdef enum:
    WORD_BYTES = 64
    TIE_BYTES = 40

cdef enum ReadingKind:
    JOINED_STARTS  # Whole terms less their hyphens and signs, so that wifi finds Wi-Fi.
    SPELLINGS  # Whole terms with their accents and punctuation, if they have any.
    EVERY_WORD  # For `inner_words`: from each word on, both parted and joined.
    READING_KINDS

cdef struct Reading:
    const Record* term
    uint32_t offset  # In the term's form.
    uint32_t joined

cdef struct Readings:
    List items
    ReadingKind kind
    bint has_parts  # Whether the terms' keys are those of `term_key`.
    bint is_built

cdef struct KeyParts:  # A key from a custom `normalize` is its own words, spelling and form.
    Bytes words
    Bytes spelling
    Bytes form
    bint is_marked
    Py_ssize_t last_joint  # Where the form's last hyphen or sign is, or -1.

cdef struct WordKey:  # Room for the longest record.
    word space[20]


cdef inline bint starts_with(Bytes text, Bytes start) noexcept nogil:
    return text.size >= start.size and memcmp(text.data, start.data, start.size) == 0


cdef KeyParts parts_of(const Record* record, bint has_parts) noexcept nogil:
    """Split a packed key. Packing adds a tag byte and a final 0, and writes each 0 as 1, 1."""
    cdef Bytes key = Bytes(value_in(record).data + 1, record.split - 2)
    cdef KeyParts term = KeyParts(key, key, key, False, -1)
    cdef const char* first = <const char*>memchr(key.data, 1, key.size) if has_parts else NULL
    cdef const char* form = key.data + key.size
    if first == NULL:
        return term
    while form[-1] != 1:
        form -= 1
        if term.last_joint < 0 and (form[0] == HYPHEN or is_sign(form[0])):
            term.last_joint = form - key.data
    term.words = term.spelling = term.form = Bytes(key.data, first - key.data)
    if form - first > 4:
        term.spelling = Bytes(first + 2, form - first - 4)
    if form != key.data + key.size:
        term.form, term.is_marked = Bytes(form, key.data + key.size - form), True
        term.last_joint = max(term.last_joint - (form - key.data), -1)
    return term


cdef inline Py_ssize_t read_from(const KeyParts* term, Reading reading, char* out,
                                 Py_ssize_t room) noexcept nogil:
    """Write up to `room` bytes of a reading, and return how many."""
    cdef Bytes rest = Bytes(term.form.data + reading.offset, term.form.size - reading.offset)
    cdef Py_ssize_t size = min(rest.size, room)
    if not term.is_marked:
        memcpy(out, rest.data, size)
        return size
    size = read_marked(rest, reading.joined, out, room)
    if size < room:
        out[size] = c" "
    return min(size + 1, room)


cdef inline Reading first_reading(const Readings* readings, const Record* record,
                                  KeyParts* term) noexcept nogil:
    """The first reading of a term. Its `term` is NULL if this list holds none for the term."""
    if not readings.is_built:
        return Reading(NULL, 0, False)
    term[0] = parts_of(record, readings.has_parts)
    if readings.kind == SPELLINGS:
        if term.spelling.data == term.words.data and not (
                memchr(term.words.data, c".", term.words.size)
                or memchr(term.words.data, c",", term.words.size)):
            return Reading(NULL, 0, False)
        term.form, term.is_marked, term.last_joint = term.spelling, False, -1
    elif readings.kind == JOINED_STARTS and term.last_joint < 0:
        return Reading(NULL, 0, False)
    return Reading(record, 0, readings.kind == JOINED_STARTS)


cdef inline Reading next_reading(const Readings* readings, const KeyParts* term,
                                 Reading reading) noexcept nogil:
    cdef const unsigned char* form = <const unsigned char*>term.form.data
    cdef unsigned char lowest = HYPHEN if term.is_marked else c" "
    cdef Py_ssize_t at
    if not reading.joined and <Py_ssize_t>reading.offset < term.last_joint:
        return Reading(reading.term, reading.offset, True)
    if readings.kind == EVERY_WORD:
        for at in range(reading.offset + 1, term.form.size):
            soft_checkpoint(at)
            if lowest <= form[at - 1] <= c" " and form[at] != c" ":
                return Reading(reading.term, at, False)
    return Reading(NULL, 0, False)


cdef Record* reading_key(const KeyParts* term, Reading reading, WordKey* key) noexcept:
    cdef char text[WORD_BYTES + 1 + TIE_BYTES]
    cdef Bytes whole = value_in(reading.term)
    cdef Py_ssize_t size = read_from(term, reading, text, WORD_BYTES)
    cdef Py_ssize_t tie = min(whole.size, TIE_BYTES)
    text[size] = 0
    memcpy(text + size + 1, whole.data, tie)
    return fill_record(<Record*>key, Bytes(&text[0], size + 1 + tie),
                       Bytes(<char*>&reading, sizeof(reading)))


cdef inline Reading reading_in(const Record* entry) noexcept nogil:
    cdef Reading reading
    memcpy(&reading, id_in(entry).data, sizeof(reading))
    return reading


cdef bint reads_as(Reading reading, bint has_parts, Bytes prefix) except -1:
    """Whether a reading starts with a prefix that is longer than its entry."""
    cdef KeyParts term = parts_of(reading.term, has_parts)
    cdef Scratch memory = scratch(prefix.size // 8 + 1)
    cdef Py_ssize_t size = read_from(&term, reading, <char*>memory.words, prefix.size)
    return same_bytes(prefix, Bytes(<char*>memory.words, size))


cdef int add_readings(Readings* readings, const Record* owner, double weight) except -1:
    cdef List* items = &readings.items
    cdef KeyParts term
    cdef Reading reading = first_reading(readings, owner, &term)
    cdef Record* record
    cdef word entry[3]
    cdef WordKey key
    cdef Path path
    while reading.term != NULL:
        record = reading_key(&term, reading, &key)
        record = new_record(&items.keys, value_in(record), id_in(record))
        entry_for(record, entry)
        entry[WEIGHT] = bits_of(weight)
        seek(items, entry, &path)
        if not insert(items, entry, &path):
            free_record(&items.keys, record)
            raise MemoryError
        add_reference(items, <word>record, 1)
        reading = next_reading(readings, &term, reading)
    return 0


cdef void weigh_readings(Readings* readings, const Record* owner, double weight) noexcept:
    cdef KeyParts term
    cdef Reading reading = first_reading(readings, owner, &term)
    cdef WordKey key
    cdef Path path
    while reading.term != NULL:
        seek_record(&readings.items, reading_key(&term, reading, &key), &path)
        set_cell(&readings.items, &path, WEIGHT, weight)
        reading = next_reading(readings, &term, reading)


cdef void remove_readings(Readings* readings, const Record* owner) noexcept:
    cdef KeyParts term
    cdef Reading reading = first_reading(readings, owner, &term)
    cdef WordKey key
    cdef Path path
    while reading.term != NULL:
        seek_record(&readings.items, reading_key(&term, reading, &key), &path)
        erase_on(&readings.items, &path)
        reading = next_reading(readings, &term, reading)
    shrink(&readings.items)


cdef void drop_readings(Readings* readings) noexcept:
    drop_records(&readings.items)
    readings.is_built = False


cdef int build_readings(Readings* readings, const List* terms) except -1:
    cdef const Block* leaf = first_block(terms, 0)
    cdef int slot
    readings.is_built = True
    try:
        while leaf != NULL:
            if pause_if_due():
                raise_interruption()
            for slot in range(leaf.count):
                add_readings(readings, next_record(column(leaf, ID), slot, leaf.count),
                             float_of(column(leaf, WEIGHT)[slot]))
            leaf = leaf.next
    except BaseException:
        drop_readings(readings)
        raise
    return 0


cdef void add_new_readings(Readings* readings, Batch new) noexcept:
    """Add the readings of new terms. If memory runs out, the list is left to be built again."""
    cdef Py_ssize_t at
    if readings.is_built:
        try:
            for at in range(new.rows.count):
                soft_checkpoint(at)
                add_readings(readings, <Record*>new.row(at)[ID], float_of(new.row(at)[WEIGHT]))
        except MemoryError:
            drop_readings(readings)
