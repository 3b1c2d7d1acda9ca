# Reading a query, in the language of Redis Search's dialect 2.
#
#     query   = union [ "=>" "[" "KNN" k "@" field $vector [ "AS" name ] "]" ]
#     union   = clause { clause } { "|" clause { clause } }
#     clause  = "-" clause | "~" clause | "(" union ")" | "*" | "ismissing(@" field ")"
#             | word [ "*" ] | $param [ "*" ] | phrase | "%" ( word | $param ) "%"
#             | "@" field { "|" field } ":" clause
#             | "@" field ":" "{" tag { "|" tag } "}" | "@" field ":" "[" arguments "]"
#             | "@" field comparison number
#
# A parameter is looked up after its place in the tree is settled, so its value is never syntax.

cdef enum:
    MAX_NESTING = 64


@cython.final
@cython.no_gc
cdef class Parser(WordFinder):
    """The reading of one query."""

    cdef object params

    def __cinit__(self, Grammar grammar not None, str text not None, params, int typos):
        self.grammar, self.text, self.params, self.typos = grammar, text, params, typos

    cdef tuple parse(self):
        """The tree, and the KNN clause or None."""
        try:
            node = self._union(None, 0)
            if self.letter(self.mark) == ")":
                raise ValueError("this closing bracket has no opening bracket")
            return node, None if self.letter(self.mark) == PAST_END else self.grammar.nearest(self)
        except (TypeError, ValueError) as error:
            raise self.grammar.refusal(self, error) from None

    cdef Node _union(self, list scope, int depth):
        """`mark` is left at the token that ended the union."""
        cdef list branches = None, parts = []
        cdef bint is_empty = True
        cdef Token token
        while True:
            checkpoint(len(parts) + (len(branches) if branches else 0))
            token = self.token()
            if token == WORD_TOKEN and self.grammar.longest_synonym > 1:
                self._take_more_words()
            if token != END_TOKEN:
                part, is_empty = self._clause(token, scope, depth), False
                if part is not None:
                    parts.append(part)
                continue
            if is_empty:
                raise ValueError("expected something to search for")
            if branches is None and self.letter(self.mark) != "|":
                return conjunction(parts)
            branches = branches or []
            branches.append(conjunction(parts))
            if self.letter(self.mark) != "|":
                return disjunction(branches)
            parts, is_empty = [], True

    cdef Node _clause(self, Token token, list scope, int depth):
        """None for punctuation, which asks for nothing."""
        cdef Py_UCS4 first = self.letter(self.mark)
        if depth > MAX_NESTING:
            raise ValueError(f"the query is nested more than {MAX_NESTING} levels deep")
        if token == WORD_TOKEN or token == PARAM_TOKEN:
            return self._words(token == PARAM_TOKEN, scope)
        if token == QUOTED_TOKEN:
            return self._phrase(scope)
        if token == FUZZY_TOKEN:
            return self._fuzzy(scope)
        if token == FIELD_TOKEN:
            return self._field(depth)
        if token == SIGN_TOKEN:
            return self._sign(first, scope, depth)
        if token == MISSING_TOKEN:
            return lacking(known(self.column(self.names()[0], FieldColumn).present))
        if token == UNSUPPORTED_TOKEN:
            raise ValueError("suffix, infix and wildcard matching are not supported")
        if token == END_TOKEN:
            raise ValueError("expected something to search for")
        if first == '"':
            raise ValueError("this quote is not closed")
        if first == "@":
            raise ValueError("expected a field's name and a colon")
        raise ValueError(
            f"{self.text[self.mark:self.mark + 1]!r} has no meaning here; put it in quotes")

    cdef Node _words(self, bint is_param, list scope):
        cdef str text = self.text[self.mark:self.at]
        cdef bint prefix = self.letter(self.at) == "*"
        self.at += prefix
        if prefix and (self.letter(self.at) == "*" or self.text[self.at:self.at + 1].isalnum()):
            raise ValueError("a * can only end a word, as in prefix*")
        if is_param:
            text = self._text_param(text)
            if not text and not prefix:
                return empty_text(scope)
        elif not is_simple(text, False):
            text = unescaped(text)
        node = self.any_text(scope or self.grammar.texts, text, prefix)
        return known(NO_DOCS) if node is None and is_param else node

    cdef int _take_more_words(self) except -1:
        """Extend the token over the following words, so that a multi-word synonym is seen whole."""
        cdef Py_ssize_t start = self.mark, end = self.at
        while self.letter(end) != "*" and self.token() == WORD_TOKEN:
            checkpoint(end)
            end = self.at
        self.mark, self.at = start, end
        return 0

    cdef str _text_param(self, str name):
        value = self.param(name)
        return value if type(value) is str else self.grammar.as_text(value)

    cdef Node _phrase(self, list scope):
        """A $name in it is a parameter. A price such as $5 is not, unless `params` has that."""
        cdef Py_ssize_t start = self.mark + 1, at = start, end
        cdef list texts = []
        while at < self.at - 1:
            end = self.past_param(at)
            if end > at and (not self.letter(at + 1).isdigit() or (
                    self.params is not None and self.text[at + 1:end] in self.params)):
                texts += unescaped(self.text[start:at]), self._text_param(self.text[at:end])
                start = end
            at = max(end, at + 1 + self.is_escape(at))
        text = unescaped(self.text[start:self.at - 1])
        if texts:
            text = "".join(texts) + text
        return self.exact_phrase(scope or self.grammar.texts, text) if text else empty_text(scope)

    cdef Node _fuzzy(self, list scope):
        cdef Py_ssize_t start = self.at, typos = self.at - self.mark, end = self.past_param(start)
        cdef bint is_param = end > start
        cdef int usual = self.typos
        end = end if is_param else self.past_run(start, IN_FUZZY_WORD)
        self.at = end + typos
        if typos > 3 or end == start or self.past_percents(end) != self.at:
            raise ValueError("a fuzzy word is written %word%, %%word%% or %%%word%%%")
        text, self.typos = self.text[start:end], typos
        node = self.any_text(scope or self.grammar.texts,
                             self._text_param(text) if is_param else unescaped(text), False)
        self.typos = usual
        return node or known(NO_DOCS)

    cdef Node _sign(self, Py_UCS4 sign, list scope, int depth):
        cdef Py_ssize_t opening = self.mark
        cdef int usual = self.typos
        if sign == "*":
            if scope:
                raise ValueError(
                    "* cannot follow a field; to find the documents that have the field, "
                    "use -ismissing(@field)")
            return known(self.grammar.every)
        if sign != "(":
            self.typos = 0 if sign == "-" else usual  # A near match must not exclude a document.
            node = self._clause(self.token(), scope, depth + 1)
            self.typos = usual
            return None if node is None else <Node>lacking(node) if sign == "-" else bonus(node)
        node = self._union(scope, depth + 1)
        if self.letter(self.mark) == "=":
            raise ValueError("=> must follow the whole of the query's filter")
        if self.letter(self.mark) != ")":
            self.mark = opening
            raise ValueError("this bracket is not closed")
        return node

    cpdef object param(self, str text):
        if not text.startswith("$"):
            raise ValueError("expected a $parameter")
        name = text[1:]
        if self.params is None or name not in self.params:
            raise ValueError(f"params has no {name!r}")
        return self.params[name]

    cpdef FieldColumn column(self, str name, type kind):
        column = self.grammar.columns.get(name)
        if column is None:
            raise ValueError(f"there is no field {name!r}")
        if not PyObject_TypeCheck(column, <PyTypeObject*>kind):
            raise self.grammar.misuse(name, column)
        return column

    cdef Node _field(self, int depth):
        cdef list names = self.names(), scope, arguments
        cdef Py_ssize_t sign = self.past_space(self.names_end), start = self.mark
        cdef Py_UCS4 relation = self.letter(sign), opening = self.letter(self.at)
        if relation == ":" and opening not in "{[":
            scope = []
            for name in names if len(names) == 1 else dict.fromkeys(names):
                scope.append(self.column(name, TextColumn))
            return self._clause(self.token(), scope, depth + 1) or known(NO_DOCS)
        if len(names) > 1:
            raise ValueError("only Text fields can be searched together, as in @a|b:word")
        if relation != ":":
            return self._comparison(<NumberColumn>self.column(names[0], NumberColumn), relation,
                                    self.letter(sign + 1) == "=")
        if opening == "{":
            return self._tags(<TagColumn>self.column(names[0], TagColumn))
        column, arguments = self.column(names[0], FieldColumn), self.arguments()
        if isinstance(column, NumberColumn) and 0 < len(arguments) < 3:
            low = self._bound(<NumberColumn>column, arguments[0])
            high = self._bound(<NumberColumn>column, arguments[-1])
            return in_range(<NumberColumn>column, low, high, self.letter(arguments[0][1]) != "(",
                            self.letter(arguments[-1][1]) != "(")
        node = self.grammar.measured(self, column, arguments)
        if node is None:
            self.mark = start
            raise self.grammar.misuse(names[0], column)
        return node

    cdef Node _tags(self, TagColumn column):
        cdef Py_ssize_t start, end
        cdef list tags, keys = []
        while self.letter(self.at) != "}":
            self.mark = start = self.past_space(self.at + 1)
            if self.is_wildcard(start) and self.ends_tag(self.past_quoted(
                    start + (self.letter(start) == "w"))):
                raise ValueError("wildcard matching is not supported")
            if self.ends_tag(end := self.past_quoted(start)):
                tags = [unescaped(self.text[start + 1:end - 1])]
            elif self.ends_tag(end := self.past_param(start)):
                value = self.param(self.text[start:end])
                tags = [value] if type(value) is str else self.grammar.as_tags(value)
            elif self.ends_tag(end := self.past_bare_tag(start)):
                tags = [unescaped(self.text[start:end])]
            else:
                raise ValueError("expected a tag, and then | or }; pass a tag that has special "
                                 "characters as a $parameter")
            for tag in tags:
                checkpoint(len(keys))
                key = column.key(tag)
                if self.letter(end) == "*":
                    self.count_expansion()
                keys += column.starting(key) if self.letter(end) == "*" else [key]
        self.at += 1
        return known(column.table.holding_any(keys))

    cpdef object number(self, tuple argument):
        cdef str text
        text, self.mark = argument
        if "$" not in text:
            return to_number(text)
        value = self.param(text[1:] if text[0] in "+-" else text)
        if not (type(value) is int or (type(value) is float and value == value)):
            value = self.grammar.as_number(value)
        return -value if text[0] == "-" else value

    cdef object _bound(self, NumberColumn column, tuple argument):
        cdef str text = argument[0]
        return self._value(column, (text[1:].lstrip(), argument[1]) if text[0] == "(" else argument)

    cdef object _value(self, NumberColumn column, tuple argument):
        if column.to_bound is None:
            return self.number(argument)
        text, self.mark = argument
        return column.to_bound(self.param(text) if text.startswith("$") else unescaped(text))

    cdef Node _comparison(self, NumberColumn column, Py_UCS4 relation, bint closed):
        start = self.at
        number = self._value(column, (self.argument()[0], start))
        node = in_range(column, None if relation == "<" else number,
                        None if relation == ">" else number, closed, closed)
        return <Node>lacking(node) if relation == "!" else node
