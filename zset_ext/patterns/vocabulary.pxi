# The terms of a TripleStore. Each is stored once and has a number, which triples hold in its place.
#
# Invariants (verified by check_vocabulary):
#   1. A term's mark in the registry is its number plus one.
#   2. A term counts its uses in triples, and is removed with the last of them.
#   3. The numbers of removed terms form a free list, and are reused.

cdef struct Term:
    Record* record  # NULL for a free number.
    Py_ssize_t uses  # For a free number: the next free one plus one, or 0.

cdef struct Vocabulary:  # It starts as zeros.
    Registry names
    Term* terms  # By number.
    Py_ssize_t size  # The numbers below this are in use or free.
    Py_ssize_t capacity
    Py_ssize_t first_free  # A number plus one, or 0.


cdef void clear_vocabulary(Vocabulary* vocabulary) noexcept:
    close_registry(&vocabulary.names)
    free(vocabulary.terms)
    vocabulary.terms, vocabulary.size, vocabulary.capacity, vocabulary.first_free = NULL, 0, 0, 0


cdef inline object term_at(const Vocabulary* vocabulary, word number):
    return name_in(vocabulary.terms[number].record)


cdef inline word number_in(const Record* record) noexcept:
    """The number of a term that was looked up, or UNKNOWN if it was not found."""
    return UNKNOWN if record == NULL else mark_of(record)[0] - 1


cdef bint find_pattern(Vocabulary* vocabulary, Packed names, word* pattern) noexcept:
    """Look up three names, of which an empty one matches anything. False if one is not a term."""
    cdef Directory* directory = &vocabulary.names.directory
    cdef word hashes[3]
    cdef int place
    for place in range(3):  # Prefetch all three, so that their cache misses overlap.
        hashes[place] = hash_bytes(names.item(place))
        prefetch(home_of(directory, hashes[place]))
    if vocabulary.names.count == 0:
        return False
    for place in range(3):
        prefetch_likely_record(directory, hashes[place])
    for place in range(3):
        pattern[place] = UNKNOWN
        if names.item(place).size:
            pattern[place] = number_in(find_hashed(directory, names.item(place), hashes[place]))
            if pattern[place] == UNKNOWN:
                return False
    return True


cdef bint resize_terms(Vocabulary* vocabulary, Py_ssize_t capacity) noexcept:
    cdef Term* terms = <Term*>reallocate(vocabulary.terms, capacity * sizeof(Term))
    if terms != NULL:
        vocabulary.terms, vocabulary.capacity = terms, capacity
    return terms != NULL


cdef inline int add_free_number(Vocabulary* vocabulary) except -1:
    if <word>vocabulary.size == UNKNOWN:
        raise ValueError("a TripleStore holds fewer than 2**32 terms")
    if vocabulary.size == vocabulary.capacity and not resize_terms(
            vocabulary, vocabulary.capacity * 5 // 4 + 8):
        raise MemoryError
    vocabulary.terms[vocabulary.size] = Term(NULL, 0)
    vocabulary.first_free = vocabulary.size = vocabulary.size + 1
    return 0


cdef int intern_terms(Vocabulary* vocabulary, Packed names, word* numbers,
                      Py_ssize_t* done) except -1:
    """Write each name's number, adding new names with no uses. `done` counts, even on failure."""
    cdef Directory* directory = &vocabulary.names.directory
    cdef Scratch hashes = hash_all(names)
    cdef Record* record
    cdef Py_ssize_t at
    for at in range(min(names.count, 12)):
        prefetch(home_of(directory, hashes.words[at]))
    for at in range(min(names.count, 12)):
        prefetch_likely_record(directory, hashes.words[at])
    for at in range(names.count):
        checkpoint(at)
        if vocabulary.first_free == 0:
            add_free_number(vocabulary)
        look_ahead(directory, hashes.words, at, names.count, 1)
        record = intern(&vocabulary.names, names.item(at), hashes.words[at], 0)
        if mark_of(record)[0] == 0:
            mark_of(record)[0] = vocabulary.first_free
            vocabulary.first_free = vocabulary.terms[vocabulary.first_free - 1].uses
            vocabulary.terms[number_in(record)] = Term(record, 0)
        numbers[at], done[0] = number_in(record), at + 1
    return 0


cdef inline void forget_if_unused(Vocabulary* vocabulary, word number) noexcept:
    if vocabulary.terms[number].uses == 0 and vocabulary.terms[number].record != NULL:
        remove_name(&vocabulary.names, vocabulary.terms[number].record)
        vocabulary.terms[number], vocabulary.first_free = Term(NULL,
                                                               vocabulary.first_free), number + 1


cdef Scratch compact_numbers(const Vocabulary* vocabulary):
    """For each term's number, the one that `compact_terms` would give it."""
    cdef Scratch numbers = scratch(vocabulary.size)
    cdef Py_ssize_t at, live = 0
    for at in range(vocabulary.size):
        soft_checkpoint(at)
        numbers.words[at] = live
        live += vocabulary.terms[at].record != NULL
    return numbers


cdef void compact_terms(Vocabulary* vocabulary) noexcept:
    """Renumber the terms in order, so that no number is free."""
    cdef Py_ssize_t at, live = 0
    for at in range(vocabulary.size):
        soft_checkpoint(at)
        if vocabulary.terms[at].record != NULL:
            vocabulary.terms[live] = vocabulary.terms[at]
            live += 1
            mark_of(vocabulary.terms[at].record)[0] = live
    vocabulary.size, vocabulary.first_free = live, 0
    resize_terms(vocabulary, live + 8)


cdef int check_vocabulary(const Vocabulary* vocabulary, object numbers) except -1:
    """`numbers` is an array of every use of a term in a triple."""
    cdef Py_ssize_t at, live = 0
    uses = np.bincount(numbers, minlength=vocabulary.size)
    for at in range(vocabulary.size):
        require(uses[at] in (0, vocabulary.terms[at].uses), "terms count their uses")
        require((uses[at] > 0) == (vocabulary.terms[at].record != NULL),
                "unused terms are forgotten")
        live += vocabulary.terms[at].record != NULL
    require(live == vocabulary.names.count, "each name has a number")
    at = vocabulary.first_free
    while at and vocabulary.terms[at - 1].record == NULL and live <= vocabulary.size:
        at, live = vocabulary.terms[at - 1].uses, live + 1
    return require(at == 0 and live == vocabulary.size, "the other numbers are listed as free")
