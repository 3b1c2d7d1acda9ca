# Cutting text into words, for completion and for search. interfaces/letters.py folds it first.
#
# A word is a run of letters and digits, in which any byte beyond ASCII counts as a letter. A point
# or a comma between digits is part of it (1.5), and so are the signs that end it (C++, C#). Text
# in *marked form* has one byte between each two words: a space, or one of three marks.

cdef enum:  # `str.split` takes each of these for a space.
    HYPHEN = 0x1D  # Users type a space or nothing in its place: Wi-Fi.
    APOSTROPHE = 0x1E  # Users omit it, or start typing after it: O'Quill, U.S.A.
    NO_GAP = 0x1F  # The words match only in this order: Chinese characters, 1/2.

cdef enum:  # Prefixes of the extra terms that a document gets: stems and joined compounds.
    STEM_MARK = 1
    JOINED_MARK = 2

cdef enum:
    SHORTEST_PAIR = 4

BOUNDARY, STEM, JOINED = chr(NO_GAP), chr(STEM_MARK), chr(JOINED_MARK)

# Each byte in lower case, or 0 for punctuation. Completion takes an underscore for a hyphen.
cdef bytes TYPED_LETTERS = immortal(
    bytes([code if code > 127 or chr(code).isalnum() or code == 32 else 0 for code in range(256)]
          ).lower())
cdef bytes INDEXED_LETTERS = immortal(TYPED_LETTERS[:95] + b"_" + TYPED_LETTERS[96:])


cdef inline bint is_digit(unsigned char byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline bint is_sign(unsigned char byte) noexcept nogil:
    return byte == c"+" or byte == c"#"


cdef inline bint is_apostrophe(unsigned char byte) noexcept nogil:
    """Or another mark that may stand inside a name."""
    return byte in b"'`.&!?\"*@%"


cdef unsigned char after_word(unsigned char last, unsigned char byte, unsigned char following,
                              bint goes_on, bint completing) noexcept nogil:
    """What punctuation becomes after a word's `last` byte. `goes_on` if a letter follows it."""
    if is_sign(byte):
        return byte if byte == last or not goes_on else c" "
    if is_sign(last) or not goes_on:
        return c" "
    if is_digit(last) and is_digit(following):
        return byte if byte in b".," else c" " if completing or byte < c" " else NO_GAP
    if byte == NO_GAP:
        return NO_GAP
    return HYPHEN if byte in b"-_" else APOSTROPHE if is_apostrophe(byte) else c" "


cdef struct Marked:
    Py_ssize_t size
    bint is_plain  # It has no mark and no sign.
    bint has_punctuation  # The text had some.


cdef Marked mark_words(Bytes text, bint completing, unsigned char* out) noexcept:
    """Write a space and then the marked form, which ends in a space if its last word has ended.

    `out` needs room for twice the text, and two bytes more.
    """
    cdef const unsigned char* letters = <const unsigned char*>PyBytes_AS_STRING(
        TYPED_LETTERS if completing else INDEXED_LETTERS)
    cdef const unsigned char* source = <const unsigned char*>text.data
    cdef Py_ssize_t at, size = 1
    cdef bint in_word = False, was_in_word, is_plain = True, has_punctuation = False
    cdef unsigned char letter, following
    cdef Window part = Window(0, 0)
    out[0] = c" "
    while next_stretch(&part, text.size):
        for at in range(part.start, part.start + part.count):
            letter = letters[source[at]]
            if unlikely(letter == 0):
                has_punctuation = True
                if not in_word:
                    continue
                if completing and at + 1 == text.size and (is_apostrophe(source[at]) or source[at]
                                                           == c"," and is_digit(out[size - 1])):
                    break  # The user's next keystroke may continue the word.
                following = letters[source[at + 1]] if at + 1 < text.size else 0
                letter = after_word(out[size - 1], source[at], following, following > c" ",
                                    completing)
                is_plain &= letter in b" .,"
                if is_sign(letter) and following > c" ":
                    out[size], letter = letter, c" "
                    size += 1
            was_in_word, in_word = in_word, letter > c" "
            out[size] = letter
            size += was_in_word | in_word
    return Marked(size, is_plain, has_punctuation)


cdef inline Py_ssize_t read_marked(Bytes form, bint joined, char* out,
                                   Py_ssize_t room) noexcept nogil:
    """Write up to `room` bytes of a marked form as people type it. `out` may be the form itself.

    The usual reading has a space for each hyphen. The `joined` one has no hyphens and no signs.
    """
    cdef Py_ssize_t at, size = 0
    cdef unsigned char byte
    for at in range(form.size):
        soft_checkpoint(at)
        if size == room:
            break
        byte = form.data[at]
        out[size] = c" " if byte == HYPHEN else byte
        size += not joined if byte == HYPHEN or is_sign(byte) else byte > NO_GAP
    return size


# For completion.

def prefix_key(str letters not None):
    """The words as people type them, and a space if the last has ended."""
    cdef Bytes view
    _owner = view_bytes(letters, &view)
    cdef Scratch memory = scratch(view.size // 4 + 2)
    cdef char* out = <char*>memory.words
    cdef Marked form = mark_words(view, True, <unsigned char*>out)
    if not form.is_plain:
        form.size = read_marked(Bytes(out, form.size), False, out, form.size)
    return text_of(out + 1, form.size - 1, True)


def plain_key(str text not None):
    """A fast `prefix_key` for ASCII with no punctuation. None for any other text."""
    if not PyUnicode_IS_COMPACT_ASCII(text):
        return None
    cdef Scratch memory = scratch(len(text) // 4 + 2)
    cdef Marked form = mark_words(Bytes(<char*>PyUnicode_DATA(text), len(text)), True,
                                  <unsigned char*>memory.words)
    return None if form.has_punctuation else text_of(<char*>memory.words + 1, form.size - 1, True)


cpdef str wordless_key(str spelling):
    """A text that is all punctuation keeps it, except for the separator bytes of a term's key."""
    return spelling.replace("\0", "\ufffd").replace("\1", "\ufffd")


cpdef str term_key(str letters, str spelling):
    """The key of a term under the default rules, or "" if it is blank.

    For an ASCII text, `letters` may be the text itself, and `spelling` None.

    It has three parts, with a zero between each two: the words as people type them, each with a
    space after it; the spelling, unless that is the same; the marked form, unless that is plain.
    """
    cdef Bytes view
    if letters is None:
        raise TypeError("letters must be str")
    _owner = view_bytes(letters, &view)
    cdef Scratch memory = scratch(view.size // 4 + 2)
    cdef char* out = <char*>memory.words + 1
    cdef Marked form = mark_words(view, True, <unsigned char*>memory.words)
    cdef Py_ssize_t size = form.size - 1 - (form.size > 1 and out[form.size - 2] == c" ")
    cdef str marked_form = ""
    if spelling is None:
        if size and not form.has_punctuation:
            memcpy(out + size, b" \0\0", 3)
            return text_of(out, size + 3, True)
        spelling = " ".join(letters.lower().split())
    if not spelling:
        return ""
    if not form.is_plain:
        marked_form = text_of(out, size, True)
        size = read_marked(Bytes(out, size), False, out, size)
    cdef str words = text_of(out, size, True) if size else wordless_key(spelling)
    return f"{words} \0{'' if words == spelling else spelling}\0{marked_form}"


# For search.

def marked(str letters not None):
    """The marked form, with a space before it."""
    cdef Bytes view
    _owner = view_bytes(letters, &view)
    cdef Scratch memory = scratch(view.size // 4 + 2)
    cdef Marked form = mark_words(view, False, <unsigned char*>memory.words)
    return text_of(<char*>memory.words, form.size, True)


cdef int put_joined(Packed terms, const unsigned char* start, const unsigned char* stop) except -1:
    """Put the joined reading of some words twice, the first time after JOINED_MARK."""
    cdef char* out = <char*>terms.extend(2 * (stop - start) + 3)
    cdef Py_ssize_t size = read_marked(Bytes(<char*>start, stop - start), True, out + 1,
                                       stop - start)
    out[0], out[size + 1], out[2 * size + 2] = JOINED_MARK, c" ", c" "
    memcpy(out + size + 2, out + 1, size)
    terms.size -= 2 * (stop - start - size)
    return 0


cdef int put_compounds(Packed terms, unsigned char* at, const unsigned char* end) except -1:
    """Replace each mark of a marked form by a space, and append extra search terms to `terms`.

    The extra terms are all of a compound's parts joined, each adjacent pair of parts joined, and a
    word without its trailing signs, unless that leaves one letter.
    """
    cdef unsigned char* compound = at
    cdef unsigned char* part = at
    cdef unsigned char* part_before = at
    cdef bint is_last
    while at < end:
        checkpoint(end - at)
        if at[0] <= c" ":
            is_last = at[0] >= NO_GAP
            if part != compound and at - part_before > SHORTEST_PAIR and not (
                    is_last and part_before == compound):
                put_joined(terms, part_before, at)
            if is_last and (part != compound or (at != part and is_sign(at[-1]) and (
                    is_digit(part[0]) or not is_sign(part[1])))):
                put_joined(terms, compound, at)
            if is_last:
                while compound <= at:
                    compound[0] = max(compound[0], c" ")
                    compound += 1
            part_before, part = part, at + 1
        at += 1
    return 0


def spaced(str letters not None):
    """A document's terms, each between spaces: its words, and then those of `put_compounds`."""
    cdef Bytes view
    _owner = view_bytes(letters, &view)
    cdef Scratch memory = scratch(view.size // 4 + 2)
    cdef unsigned char* out = <unsigned char*>memory.words
    cdef Marked form = mark_words(view, False, out)
    cdef Py_ssize_t size = form.size + (out[form.size - 1] != c" ")
    out[form.size] = c" "
    if form.is_plain:
        return text_of(<char*>out, size, True)
    cdef Packed compounds = new_packed()
    put_compounds(compounds, out + 1, out + size)
    return text_of(<char*>out, size, True) + text_of(<char*>compounds.data, compounds.size, True)
