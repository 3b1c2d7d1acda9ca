# The list that finds a term by any of its words: an entry for each word, with the term's weight.
#
# A key is the term's key from that word on, a zero and the start of the term's key, both cut short
# so that memory stays in proportion to the text. Its id is a WordPosition.

cdef enum:
    WORD_BYTES = 64
    TIE_BYTES = 24

cdef struct WordPosition:
    const Record* term
    Py_ssize_t offset

cdef struct WordKey:  # Room for the longest record.
    word space[16]


cdef Scratch empty_set(Py_ssize_t size):
    """The slots of a hash set of addresses."""
    cdef Scratch slots = scratch(size)
    cdef Window part = Window(0, 0)
    while next_stretch(&part, size):
        memset(slots.words + part.start, 0, 8 * part.count)
    return slots


cdef inline Py_ssize_t next_word(const Record* term, Py_ssize_t offset) noexcept nogil:
    """Where the word after the one at `offset` starts, or 0. The first is at 1, after the tag."""
    cdef const unsigned char* key = (<Record*>term).data
    cdef Py_ssize_t at
    for at in range(offset + 1, term.split - 1):
        soft_checkpoint(at)
        if key[at - 1] == c" " and key[at] != c" ":
            return at
    return 0


cdef Record* word_key(const Record* term, Py_ssize_t offset, WordKey* key) noexcept:
    cdef char text[WORD_BYTES + 1 + TIE_BYTES]
    cdef WordPosition position = WordPosition(term, offset)
    cdef Bytes whole = value_in(term)
    cdef Py_ssize_t size = min(whole.size - 1 - offset, WORD_BYTES)
    cdef Py_ssize_t tie = min(whole.size, TIE_BYTES)
    memcpy(text, whole.data + offset, size)
    text[size] = 0
    memcpy(text + size + 1, whole.data, tie)
    return fill_record(<Record*>key, Bytes(&text[0], size + 1 + tie),
                       Bytes(<char*>&position, sizeof(position)))


cdef inline const Record* term_of(const Record* word_record, Bytes prefix) noexcept:
    """The term that a word's entry stands for, or NULL if all of `prefix` does not follow."""
    cdef WordPosition position
    memcpy(&position, id_in(word_record).data, sizeof(position))
    cdef Bytes key = value_in(position.term)
    if prefix.size > WORD_BYTES and (key.size - position.offset < prefix.size or memcmp(
            key.data + position.offset, prefix.data, prefix.size)):
        return NULL
    return position.term


cdef int add_words(List* words, const Record* term, double weight) except -1:
    cdef Py_ssize_t offset = 1
    cdef Record* record
    cdef word entry[3]
    cdef WordKey key
    cdef Path path
    while offset:
        record = word_key(term, offset, &key)
        record = new_record(&words.keys, value_in(record), id_in(record))
        entry_for(record, entry)
        entry[WEIGHT] = bits_of(weight)
        seek(words, entry, &path)
        if not insert(words, entry, &path):
            free_record(&words.keys, record)
            raise MemoryError
        add_reference(words, <word>record, 1)
        offset = next_word(term, offset)
    return 0


cdef void weigh_words(List* words, const Record* term, double weight) noexcept:
    cdef Py_ssize_t offset = words.size > 0
    cdef WordKey key
    cdef Path path
    while offset:
        seek_record(words, word_key(term, offset, &key), &path)
        set_cell(words, &path, WEIGHT, weight)
        offset = next_word(term, offset)


cdef void remove_words(List* words, const Record* term) noexcept:
    cdef Py_ssize_t offset = words.size > 0
    cdef WordKey key
    cdef Path path
    while offset:
        seek_record(words, word_key(term, offset, &key), &path)
        erase_on(words, &path)
        offset = next_word(term, offset)
    shrink(words)


cdef inline void erase_on(List* items, const Path* path) noexcept:
    cdef Record* record = record_on(path)
    erase(items, path, 1)
    add_reference(items, <word>record, -1)
