# Text as completion and search compare it: words between single spaces.


def respaced(str text not None, bytes table not None):
    """Translate a text's UTF-8 by a table, and leave one space before and after each word.

    What becomes 255, a byte that UTF-8 never has, is left out.
    """
    cdef Bytes view
    _owner = view_bytes(text, &view)
    return spaced_text(view, table, 0)


cdef inline object spaced_text(Bytes view, bytes table, Py_ssize_t start):
    cdef Scratch memory = scratch(view.size // 8 + 2)
    cdef const unsigned char* letters = <const unsigned char*>PyBytes_AS_STRING(table)
    cdef char* spaced = <char*>memory.words
    cdef Py_ssize_t at, size = 1
    cdef bint in_word = False, was_in_word
    cdef unsigned char letter
    cdef Window part = Window(0, 0)
    if len(table) != 256:
        raise ValueError("the table must have 256 bytes")
    spaced[0] = c" "
    while next_stretch(&part, view.size):
        for at in range(part.start, part.start + part.count):
            letter = letters[<unsigned char>view.data[at]]
            if unlikely(letter == 255):
                continue
            was_in_word, in_word = in_word, letter != c" "
            spaced[size] = letter
            size += was_in_word | in_word
    spaced[size] = c" "
    return text_of(spaced + start, size + in_word - start, True)
