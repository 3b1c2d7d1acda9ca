# The nodes that look for some text, in one Text field or in several.


cdef bint is_simple(str text, bint spaces) noexcept:
    """Whether a text has only ASCII letters and digits and, if allowed, spaces."""
    cdef const unsigned char* letters = <const unsigned char*>PyUnicode_DATA(text)
    cdef Py_ssize_t at
    if not PyUnicode_IS_COMPACT_ASCII(text):
        return False
    for at in range(len(text)):
        if not (c"a" <= letters[at] | 32 <= c"z" or c"0" <= letters[at] <= c"9"
                or (spaces and letters[at] == c" ")):
            return False
    return len(text) > 0


cdef Node in_field(TextColumn column, str text, bint stemmed, bint prefix):
    """Words that are next to each other. None if they are all stop words."""
    cdef list found, stems
    if column.plain and is_simple(text, True):
        found = (<str>text.lower()).split() if " " in text else [text.lower()]
    else:
        found = column.words(text, prefix)
    if not found:
        return None
    if len(found) == 1 and not prefix:
        stems = column.stems(text) if stemmed and not column.plain else None
        if stems:  # Wherever an ASCII word is, so is its stem.
            found = stems if text.isascii() else found + stems
        return any_term(column, found, False)
    last = found.pop()
    ending = any_term(column, column.starting(last) if prefix else [last], prefix)
    return in_a_row(found, ending) if found else ending


cdef Node in_fields(list columns, str text, bint stemmed, bint prefix):
    cdef Node node = in_field(columns[0], text, stemmed, prefix) if len(columns) == 1 else None
    if node is not None:
        return node
    parts = []
    for column in columns:
        node = in_field(column, text, stemmed, prefix)
        if node is not None:
            parts.append(node)
    node = disjunction(parts)
    node.weak = len(parts) < len(columns)
    return node


cdef Node each_run(list columns, list runs, bint prefix):
    """Every one of some texts, anywhere, and the last perhaps as a prefix. None if none."""
    cdef Py_ssize_t at, last = len(runs) - 1
    parts = []
    for at in range(last + 1):
        checkpoint(at)
        parts.append(in_fields(columns, runs[at], True, prefix and at == last))
    return conjunction(parts) if parts else None


cdef Node empty_text(list columns):
    parts = []
    for column in columns or ():
        parts.append(known((<TextColumn>column).empty))
    return disjunction(parts)
