# The nodes that look for some text, in one Text field or in several.
#
# A *run* is the text between two spaces, as (parts, joined). Each part is a list of words that must
# be next to each other: a word of Wi-Fi, or all of 京都. `joined` is None, or the parts as one.

cdef enum:
    MOST_EXPANSIONS = 100
    LONGEST_PHRASE = 1000  # Each of its words may be tried at each position of a text.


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


cdef Node empty_text(list columns):
    parts = []
    for column in columns or ():
        parts.append(known((<TextColumn>column).empty))
    return disjunction(parts)


@cython.final
cdef class Grammar:
    """An index's columns, and the functions that search/parser.py gives it and describes.

    It never changes, so queries share it. Each has its own Parser.
    """

    cdef dict columns
    cdef list texts  # The Text columns.
    cdef DocSet every
    cdef bint has_tokenizers
    cdef Py_ssize_t longest_synonym  # In words.
    cdef object runs, takes_endings, allowed_typos
    cdef object as_text, as_tags, as_number, measured, nearest, misuse, refusal

    def __cinit__(self, dict columns not None, DocSet every not None, *, runs, takes_endings,
                  allowed_typos, as_text, as_tags, as_number, measured, nearest, misuse, refusal):
        cdef TextColumn column
        self.columns, self.every = columns, every
        self.texts = [one for one in columns.values() if isinstance(one, TextColumn)]
        for column in self.texts:
            self.has_tokenizers |= column.tokenize is not None
            self.longest_synonym = max(self.longest_synonym, column.longest_synonym)
        self.runs, self.takes_endings, self.allowed_typos = runs, takes_endings, allowed_typos
        self.as_text, self.as_tags, self.as_number = as_text, as_tags, as_number
        self.measured, self.nearest, self.misuse, self.refusal = measured, nearest, misuse, refusal


@cython.no_gc
cdef class WordFinder(Scanner):
    """The part of a Parser that makes nodes of text."""

    cdef Grammar grammar
    cdef int typos  # For the clause that is being read. Negative for "auto".
    cdef int expansions
    cdef dict spellings  # How the clause wrote each word that folding changed, for its stems.

    @cython.final
    cdef int count_expansion(self) except -1:
        self.expansions += 1
        if self.expansions > MOST_EXPANSIONS:
            raise ValueError(f"a query may have at most {MOST_EXPANSIONS} prefixes, Korean words "
                             "and words that may have typos: shorten it")
        return 0

    @cython.final
    cdef Node any_text(self, list columns, str text, bint prefix):
        """Every word of a text, anywhere, and the last perhaps as a prefix. None if it has none."""
        cdef TextColumn column
        if not self.grammar.has_tokenizers:
            return self._by_rules(columns, text, prefix)
        cdef list chunks = text.split(), parts = [], wholes = []
        cdef list ruled = [column for column in columns if column.tokenize is None]
        cdef list tokenized = [column for column in columns if column.tokenize is not None]
        if not tokenized:
            return self._by_rules(columns, text, prefix)
        if len(columns) == 1:
            return self._by_tokens(columns[0], text, prefix)
        for at, chunk in enumerate(chunks, 1):  # Each may be in another field.
            checkpoint(at)
            is_open = prefix and at == len(chunks)
            nodes = [self._by_tokens(column, chunk, is_open) for column in tokenized]
            nodes.append(self._by_rules(ruled, chunk, is_open) if ruled else None)
            if any(nodes):
                parts.append(disjunction([node for node in nodes if node is not None]))
        for column in tokenized if len(chunks) > 1 else ():  # A token may hold a space.
            if column.longest_synonym > 1 or column.tokenize(text) != [
                    token for chunk in chunks for token in column.tokenize(chunk)]:
                wholes.append(self._by_tokens(column, text, prefix))
        if ruled and len(chunks) > 1 and self.grammar.longest_synonym > 1:
            wholes.append(self._by_rules(ruled, text, prefix))
        wholes.append(conjunction(parts) if parts else None)
        return disjunction([node for node in wholes if node is not None]) if any(wholes) else None

    @cython.final
    cdef Node exact_phrase(self, list columns, str text):
        """The words next to each other, with their compounds all parted or all joined."""
        cdef TextColumn column
        cdef list readings, nodes = []
        if is_simple(text, True):
            readings = [text.lower().split()]
        else:
            runs = self.grammar.runs(text)[0]
            readings = [[word for parts, _ in runs for part in parts for word in part]]
            if any([joined for _, joined in runs]):
                readings.append([word for parts, joined in runs for word in joined or parts[0]])
        cdef bint prefix = bool(readings[0]) and self._takes_endings(readings[0][-1])
        if prefix:
            self.count_expansion()
        for column in columns:
            if column.tokenize is not None:
                nodes.append(self._in_field(column, column.tokenize(text), False, False))
                continue
            for words in readings:
                nodes.append(self._in_field(column, words, False, prefix))
        return in_some_field(nodes)

    @cython.final
    cdef inline bint _takes_endings(self, str word) except -1:
        return not PyUnicode_IS_COMPACT_ASCII(word) and self.grammar.takes_endings(word) is not None

    @cython.final
    cdef Node _by_rules(self, list columns, str text, bint prefix):
        self.spellings = None
        if is_simple(text, False) and self.grammar.longest_synonym == 0:
            return self._part(columns, [text.lower()], prefix, self.typos)
        if is_simple(text, True):
            runs = [([[word]], None) for word in text.lower().split()]
        else:
            runs, self.spellings = self.grammar.runs(text)
        return self._each_run(columns, runs, prefix)

    @cython.final
    cdef Node _by_tokens(self, TextColumn column, str text, bint prefix):
        self.spellings = None
        return self._each_run([column], [([[word]], None) for word in column.tokenize(text)],
                              prefix)

    @cython.final
    cdef Node _each_run(self, list columns, list runs, bint prefix):
        """Match every run. Consecutive runs that form a synonym also match its alternatives."""
        cdef Py_ssize_t at, start = 0, stop, count = len(runs)
        cdef list nodes = [], synonyms = [], parts
        while start < count:
            checkpoint(start)
            stop = start + 1
            if self.grammar.longest_synonym:
                for stop in range(min(start + self.grammar.longest_synonym, count), start, -1):
                    synonyms = self._synonyms(columns, runs[start:stop], prefix and stop == count)
                    if synonyms:
                        break
            parts = []
            for at in range(start, stop):
                parts.append(self._run(columns, runs[at], prefix and at == count - 1))
            nodes.append(disjunction([conjunction(parts), *synonyms]))
            start = stop
        return conjunction(nodes) if nodes else None

    @cython.final
    cdef list _synonyms(self, list columns, list runs, bint prefix):
        """The nodes for the runs' synonyms. `forms` handles single words, to score them as one."""
        cdef list words = [word for parts, _ in runs for part in parts for word in part], nodes = []
        cdef bint has_forms = len(words) == 1 and not (prefix or self._takes_endings(words[0]))
        cdef TextColumn column
        for column in columns:
            for other in column.synonyms(words) if column.longest_synonym else ():
                if len(other) > 1 or not has_forms or self._takes_endings(other[0]):
                    nodes.append(self._in_field(column, other, not has_forms,
                                                self._takes_endings(other[-1])))
        return [node for node in nodes if node is not None]

    @cython.final
    cdef Node _run(self, list columns, tuple run, bint prefix):
        cdef list parts = run[0], nodes = []
        cdef int typos
        if run[1] is None:
            return self._part(columns, parts[0], prefix, self.typos)
        for part in parts:  # Short parts, such as the s of Levi's, get no typos.
            typos = self.typos if len(part[0]) > 3 else 0
            nodes.append(self._part(columns, part, prefix and part is parts[-1], typos))
        return disjunction([conjunction(nodes), self._part(columns, run[1], prefix, self.typos)])

    @cython.final
    cdef Node _part(self, list columns, list words, bint prefix, int typos):
        cdef TextColumn column = columns[0] if columns else None
        prefix = prefix or (self._takes_endings(words[-1]) and column is not None
                            and column.tokenize is None)
        if typos:
            typos = self.grammar.allowed_typos(words[0], typos) if len(words) == 1 else 0
        if prefix or typos:
            self.count_expansion()
        cdef Node exact = self._in_field(column, words, True, prefix) if len(columns) == 1 else None
        if exact is None:
            exact = in_some_field([self._in_field(one, words, True, prefix) for one in columns])
        if typos == 0 or exact.weak:
            return exact
        cdef list tiers = [[] for _ in range(typos)]
        for column in columns:
            for tier, terms in zip(tiers, column.near(words[0], typos, prefix)):
                if terms:
                    tier.append(any_term(column, terms, prefix))
        return corrected([exact] + [disjunction(tier) for tier in tiers])

    @cython.final
    cdef Node _in_field(self, TextColumn column, list words, bint in_any_form, bint prefix):
        """Words that are next to each other. None if they are all stop words.

        A prefix is kept even if it is a stop word, as it may start one that is not.
        """
        cdef Py_ssize_t whole = len(words) - prefix
        if column.stop_words and words:
            words = [word for word in words[:whole]
                     if word not in column.stop_words] + words[whole:]
        if not words:
            return None
        if len(words) > LONGEST_PHRASE:
            raise ValueError(f"a phrase may have at most {LONGEST_PHRASE} words")
        if len(words) == 1 and not prefix:
            if in_any_form and column.forms is not None:
                words = column.forms(words[0], self.spellings and self.spellings.get(words[0]))
            return any_term(column, words, False)
        ending = any_term(column, column.starting(words[-1]) if prefix else words[-1:], prefix)
        return in_a_row(words[:-1], ending) if len(words) > 1 else ending


cdef Node in_some_field(list nodes):
    """Given a node for each field, or None where the field leaves the words out."""
    cdef list parts = [part for part in nodes if part is not None]
    cdef Node node = disjunction(parts)
    node.weak = len(parts) < len(nodes)
    return node
