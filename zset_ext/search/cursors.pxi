# Reading a term's postings forwards, and intersecting them with a sorted array of docs.

cdef struct Cursor:
    const Posting* at  # Past the last, a posting of NO_DOC.
    const Posting* stop
    const Strip* strip
    const Strip* final

cdef Posting no_posting = Posting(NO_DOC, 0)


cdef inline void enter_strip(Cursor* cursor, const Strip* strip) noexcept nogil:
    cursor.strip, cursor.at, cursor.stop = strip, strip.postings, strip.postings + strip.count
    if strip != cursor.final:
        prefetch(strip[1].postings)


cdef inline Cursor cursor_of(const PostingList* postings) noexcept nogil:
    cdef Cursor cursor = Cursor(&no_posting, NULL, NULL, NULL)
    if postings != NULL and postings.length:
        cursor.final = postings.strips + postings.length - 1
        enter_strip(&cursor, postings.strips)
    return cursor


cdef inline void next_strip(Cursor* cursor) noexcept nogil:
    if cursor.strip == cursor.final:
        cursor.at = &no_posting
    else:
        enter_strip(cursor, cursor.strip + 1)


cdef inline void next_posting(Cursor* cursor) noexcept nogil:
    cursor.at += 1
    if cursor.at == cursor.stop:
        next_strip(cursor)


cdef inline uint32_t advance_to(Cursor* cursor, uint32_t doc) noexcept nogil:
    """Move on to the first posting at or past a doc, and return that posting's doc."""
    if cursor.at.doc >= doc or cursor.at == &no_posting:
        return cursor.at.doc
    if unlikely(cursor.strip.last < doc):
        if cursor.final.last < doc:
            cursor.at = &no_posting
            return NO_DOC
        enter_strip(cursor, cursor.strip + 1 if cursor.strip[1].last >= doc else strip_from(
            cursor.strip + 1, cursor.final - cursor.strip, doc))
    cursor.at = posting_from(cursor.at, cursor.stop, doc)
    return cursor.at.doc


cdef inline Py_ssize_t next_shared(Cursor* cursor, Docs docs, Py_ssize_t at) noexcept nogil:
    """The first place from `at` on whose doc has a posting, which the cursor is left at."""
    cdef uint32_t doc
    cdef size_t misses = 0
    while at < docs.count:
        doc = advance_to(cursor, docs.items[at])
        if doc == NO_DOC:
            break
        if doc == docs.items[at]:
            return at
        at = place_from(docs, at + 1, doc)
        misses += 1
        soft_checkpoint(misses)
    return docs.count


cdef DocSet held_among(const PostingList* postings, Docs docs):
    cdef DocSet found = new_list(docs.count)
    cdef Cursor cursor = cursor_of(postings)
    cdef Py_ssize_t at = next_shared(&cursor, docs, 0)
    while at < docs.count:
        checkpoint(found.count)
        found.items[found.count] = docs.items[at]
        found.count += 1
        at = next_shared(&cursor, docs, at + 1)
    return found
