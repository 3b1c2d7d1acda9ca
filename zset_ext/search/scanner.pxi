# Cutting a query into tokens. A backslash makes the next character an ordinary one.

cdef enum Token:
    END_TOKEN  # Of the text, or ) or | or =>
    FIELD_TOKEN  # @a|b: or @a>=
    MISSING_TOKEN  # ismissing(@a)
    UNSUPPORTED_TOKEN
    FUZZY_TOKEN  # The signs that open %a% or %%$a%%
    QUOTED_TOKEN
    PARAM_TOKEN  # $a or $a*
    SIGN_TOKEN  # - ~ ( *
    WORD_TOKEN  # a or a*
    STRAY_TOKEN

cdef enum:
    PAST_END = 0x110000  # The letter beyond the end of the text.

cdef enum Run:  # What a run of characters is part of.
    IN_WORD
    IN_FUZZY_WORD
    IN_TAG
    IN_ARGUMENT


cdef inline bint is_space(Py_UCS4 letter) noexcept:
    return letter != PAST_END and letter.isspace()


cdef inline bint ends_run(Py_UCS4 letter, Run run) noexcept:
    if letter == PAST_END or letter.isspace():
        return True
    if run <= IN_FUZZY_WORD:
        return letter in '\\()|"*{}[]:' or (letter == "%" and run == IN_FUZZY_WORD)
    return letter in "\\{}|*" if run == IN_TAG else letter in "\\,[]()|"


cdef inline bint is_wordy(Py_UCS4 letter) noexcept:
    if letter < 128:
        return 97 <= <int>letter | 32 <= 122 or "0" <= letter <= "9" or letter == "_"
    return letter != PAST_END and letter.isalnum()


cpdef str unescaped(str text):
    cdef Py_ssize_t start = 0, at = text.find("\\")
    if at < 0:
        return text
    parts = []
    while 0 <= at < len(text) - 1:
        parts.append(text[start:at])
        start, at = at + 1, text.find("\\", at + 2)
    return "".join(parts) + text[start:]


def to_number(str text not None):
    """An int, or a float that is not NaN, from ASCII with no spaces or underscores."""
    cdef Py_ssize_t at, digits = 0, others = 0
    cdef Py_UCS4 letter
    for at, letter in enumerate(text):
        digits += "0" <= letter <= "9"
        others += letter not in "0123456789+-.eEinftyINFTY"
    if 0 < digits <= 308 and digits + (text[0] in "+-") == len(text):
        return int(text)
    if others == 0:
        try:
            return float(text)
        except ValueError:
            pass
    raise ValueError(f"expected a number, not {text!r:.80}")


cdef class Scanner:
    """`at` is the next position to read. `mark` is the start of the current token, for errors.

    Each `past_x(start)` method returns the end of the x at `start`, or `start` if there is none.
    """

    cdef readonly str text
    cdef Py_ssize_t at
    cdef public Py_ssize_t mark
    cdef Py_ssize_t names_end  # In the last token that had fields' names.

    @cython.final
    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef inline Py_UCS4 letter(self, Py_ssize_t at) noexcept:
        return self.text[at] if at < PyUnicode_GET_LENGTH(self.text) else <Py_UCS4>PAST_END

    @cython.final
    cdef inline bint is_escape(self, Py_ssize_t at) noexcept:
        return self.letter(at) == "\\" and self.letter(at + 1) != PAST_END

    @cython.final
    cdef inline Py_ssize_t past_space(self, Py_ssize_t at) noexcept:
        while is_space(self.letter(at)):
            at += 1
        return at

    @cython.final
    cdef Py_ssize_t past_name(self, Py_ssize_t at, bint escapes) noexcept:
        while True:
            while is_wordy(self.letter(at)):
                at += 1
            if not (escapes and self.is_escape(at)):
                return at
            at += 2

    @cython.final
    cdef Py_ssize_t past_quoted(self, Py_ssize_t start) noexcept:
        cdef Py_UCS4 quote = self.letter(start)
        cdef Py_ssize_t at = start + 1
        if quote not in "'\"":
            return start
        while self.letter(at) != quote and self.letter(at) != PAST_END:
            at += 1 + self.is_escape(at)
        return at + 1 if self.letter(at) == quote else start

    @cython.final
    cdef Py_ssize_t past_param(self, Py_ssize_t at) noexcept:
        if self.letter(at) == "$" and is_wordy(self.letter(at + 1)):
            return self.past_name(at + 1, False)
        return at

    @cython.final
    cdef inline Py_ssize_t past_percents(self, Py_ssize_t at) noexcept:
        while self.letter(at) == "%":
            at += 1
        return at

    @cython.final
    cdef inline bint is_wildcard(self, Py_ssize_t at) noexcept:
        """Whether Redis's w'pattern' starts here, perhaps in quotes."""
        at += self.letter(at) == '"'
        return self.letter(at) == "w" and self.letter(at + 1) == "'"

    @cython.final
    cdef Py_ssize_t past_run(self, Py_ssize_t at, Run run) noexcept:
        cdef Py_UCS4 letter
        while True:
            letter = self.letter(at)
            if is_wordy(letter):
                pass
            elif self.is_escape(at):
                at += 1
            elif ends_run(letter, run):
                return at
            elif run == IN_WORD and letter == "=" and self.letter(at + 1) == ">":
                return at
            elif run == IN_WORD and letter == "@" and is_wordy(self.letter(at + 1)) and (
                    self.letter(self.past_name(at + 1, False)) == ":"):
                return at
            at += 1

    @cython.final
    cdef Py_ssize_t past_field(self, Py_ssize_t start) noexcept:
        """Names between bars, an operator, and any space."""
        cdef Py_ssize_t at = start
        cdef Py_UCS4 sign = "@"
        while self.letter(at) == sign and self.past_name(at + 1, True) > at + 1:
            at, sign = self.past_name(at + 1, True), "|"
        if at == start:
            return start
        self.names_end, at = at, self.past_space(at)
        sign = self.letter(at)
        if sign in "=!<>" and self.letter(at + 1) == "=":
            return self.past_space(at + 2)
        return self.past_space(at + 1) if sign in ":<>" else start

    @cython.final
    cdef Py_ssize_t past_missing(self, Py_ssize_t start) except -1:
        if self.letter(start + 9) != "(" or self.text[start:start + 9].lower() != "ismissing":
            return start
        cdef Py_ssize_t at = self.past_space(start + 10)
        if self.letter(at) != "@":
            return start
        self.names_end = self.past_name(at + 1, True)
        if self.names_end == at + 1 or self.letter(self.past_space(self.names_end)) != ")":
            return start
        return self.past_space(self.names_end) + 1

    @cython.final
    cdef inline bint took(self, Py_ssize_t end) noexcept:
        self.at = end
        return end > self.mark

    @cython.final
    cdef Token token(self) except *:
        """Read the next token, which then lies from `mark` to `at`."""
        cdef Py_ssize_t start = self.past_space(self.at)
        cdef Py_UCS4 first = self.letter(start), second = self.letter(start + 1)
        cdef Token kind = WORD_TOKEN
        self.mark = start
        if first == PAST_END or first in ")|" or (first == "=" and second == ">"):
            self.at = start + (first != PAST_END) + (first == "=")
            return END_TOKEN
        if self.took(self.past_field(start)):
            return FIELD_TOKEN
        if self.took(self.past_missing(start)):
            return MISSING_TOKEN
        if self.took(self.past_percents(start)):
            return FUZZY_TOKEN
        if self.is_wildcard(start) or (first == "*" and (is_wordy(second) or second in "$\\")):
            return UNSUPPORTED_TOKEN
        if self.took(self.past_quoted(start)):
            return QUOTED_TOKEN
        if self.took(start + (first in "-~(*")):
            return SIGN_TOKEN
        if self.took(self.past_param(start)):
            kind = PARAM_TOKEN
        elif first in "@$" or not self.took(self.past_run(start, IN_WORD)):
            return STRAY_TOKEN
        return kind

    @cython.final
    cdef list names(self):
        """The names of the fields in the last token."""
        cdef Py_ssize_t end, at = self.mark
        while self.letter(at) != "@":
            at += 1
        names = []
        while at < self.names_end:
            end = self.past_name(at + 1, True)
            names.append(unescaped(self.text[at + 1:end]))
            at = end
        return names

    @cython.final
    cdef bint ends_tag(self, Py_ssize_t end) noexcept:
        """Whether a tag from `mark` can end here. If so, `at` is at the | or } after it."""
        self.at = self.past_space(end + (self.letter(end) == "*"))
        cdef Py_UCS4 after = self.letter(self.at)
        return end > self.mark and after in "|}"

    @cython.final
    cdef Py_ssize_t past_bare_tag(self, Py_ssize_t end) noexcept:
        """A tag without quotes, which may have spaces within it but no parameter."""
        if self.letter(end) == "$" or self.letter(end) == '"':
            return end
        while self.past_run(self.past_space(end), IN_TAG) > self.past_space(end):
            if self.past_param(self.past_space(end)) > self.past_space(end):
                break
            end = self.past_run(self.past_space(end), IN_TAG)
        return end

    @cython.final
    cdef tuple argument(self):
        """Read an argument: its text, which may be empty, and where that starts."""
        cdef Py_ssize_t start = self.at, body
        while is_space(self.letter(start)) or self.letter(start) == ",":
            start += 1
        body = self.past_space(start + 1) if self.letter(start) == "(" else start
        self.at = self.past_run(body, IN_ARGUMENT)
        if self.at == body:
            self.at = start + (self.letter(start) == "]")
        return self.text[start:self.at], start

    cpdef list arguments(self):
        """Read the arguments in the square brackets that open here."""
        cdef tuple argument
        arguments = []
        self.at += 1
        while True:
            argument = self.argument()
            if not argument[0] or argument[0] == "]":
                break
            arguments.append(argument)
        self.mark = self.at
        if not argument[0]:
            raise ValueError("expected a number, a $parameter or ]")
        return arguments

    def peek(self):
        """Pass any space, and look at one character."""
        self.at = self.mark = self.past_space(self.at)
        return self.text[self.at:self.at + 1]
