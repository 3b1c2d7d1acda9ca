# Reading a query, in the language of Redis Search's dialect 2.
#
#     query   = union [ "=>" "[" "KNN" k "@" field $vector [ "AS" name ] "]" ]
#     union   = clause { clause } { "|" clause { clause } }
#     clause  = "-" clause | "~" clause | "(" union ")" | "*" | "ismissing(@" field ")"
#             | word [ "*" ] | $param [ "*" ] | phrase
#             | "@" field { "|" field } ":" clause
#             | "@" field ":" "{" tag { "|" tag } "}" | "@" field ":" "[" arguments "]"
#             | "@" field comparison number
#
# A parameter is looked up after its place in the tree is settled, so its value is never syntax.

cdef enum:
    MAX_NESTING = 64


@cython.final
cdef class Grammar:
    """An index's columns, and the functions of search/parser.py, where each is described.

    It never changes, so queries share it. Each has its own Parser.
    """

    cdef dict columns
    cdef list texts  # The Text columns.
    cdef DocSet every
    cdef object runs, as_text, as_texts, as_number, measured, nearest, misuse, refusal

    def __cinit__(self, dict columns not None, DocSet every not None, *, runs, as_text, as_texts,
                  as_number, measured, nearest, misuse, refusal):
        self.columns, self.every = columns, every
        self.texts = [column for column in columns.values() if isinstance(column, TextColumn)]
        self.runs, self.as_text, self.as_texts, self.as_number = runs, as_text, as_texts, as_number
        self.measured, self.nearest, self.misuse, self.refusal = measured, nearest, misuse, refusal


@cython.final
@cython.no_gc
cdef class Parser(Scanner):
    """The reading of one query."""

    cdef Grammar grammar
    cdef object params

    def __cinit__(self, Grammar grammar not None, str text not None, params):
        self.grammar, self.text, self.params = grammar, text, params

    cdef tuple parse(self):
        """The tree, and the KNN clause or None."""
        try:
            node = self._union(None, 0)
            if self.letter(self.mark) == ")":
                raise ValueError("this bracket closes nothing")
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
            text = unescaped(self.text[self.mark + 1:self.at - 1])
            if not text:
                return empty_text(scope)
            return in_fields(scope or self.grammar.texts, text, False, False)
        if token == FIELD_TOKEN:
            return self._field(depth)
        if token == SIGN_TOKEN:
            return self._sign(first, scope, depth)
        if token == MISSING_TOKEN:
            return lacking(known(self.column(self.names()[0], FieldColumn).present))
        if token == UNSUPPORTED_TOKEN:
            raise ValueError("fuzzy, suffix, infix and wildcard matching are not supported")
        if token == END_TOKEN:
            raise ValueError("expected something to search for")
        if first == '"':
            raise ValueError("this quote is not closed")
        if first == "@":
            raise ValueError("expected a field's name and a colon")
        raise ValueError(f"{self.text[self.mark:self.mark + 1]!r} has no meaning here; quote it")

    cdef Node _words(self, bint is_param, list scope):
        cdef list columns = scope or self.grammar.texts
        cdef str text = self.text[self.mark:self.at]
        cdef bint prefix = self.letter(self.at) == "*"
        self.at += prefix
        if prefix and (self.letter(self.at) == "*" or self.text[self.at:self.at + 1].isalnum()):
            raise ValueError("a star can only end a word")
        if is_param:
            value = self.param(text)
            text = value if type(value) is str else self.grammar.as_text(value)
            if not text and not prefix:
                return empty_text(scope)
        if is_simple(text, False):
            return in_fields(columns, text, True, prefix)
        text = text if is_param else unescaped(text)
        node = each_run(columns, text.split() if is_simple(text, True) else self.grammar.runs(text),
                        prefix)
        return known(NO_DOCS) if node is None and is_param else node

    cdef Node _sign(self, Py_UCS4 sign, list scope, int depth):
        cdef Py_ssize_t opening = self.mark
        if sign == "*":
            if scope:
                raise ValueError("* takes no field; -ismissing(@field) finds those that have one")
            return known(self.grammar.every)
        if sign != "(":
            node = self._clause(self.token(), scope, depth + 1)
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
            raise ValueError("only Text fields can be asked together")
        if relation != ":":
            return self._comparison(<NumberColumn>self.column(names[0], NumberColumn), relation,
                                    self.letter(sign + 1) == "=")
        if opening == "{":
            return self._tags(<TagColumn>self.column(names[0], TagColumn))
        column, arguments = self.column(names[0], FieldColumn), self.arguments()
        if isinstance(column, NumberColumn) and 0 < len(arguments) < 3:
            low, high = self._bound(arguments[0]), self._bound(arguments[-1])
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
            if self.ends_tag(end := self.past_quoted(start)):
                tags = [unescaped(self.text[start + 1:end - 1])]
            elif self.ends_tag(end := self.past_param(start)):
                value = self.param(self.text[start:end])
                tags = [value] if type(value) is str else self.grammar.as_texts(value)
            elif self.ends_tag(end := self.past_bare_tag(start)):
                tags = [unescaped(self.text[start:end])]
            else:
                raise ValueError("expected a tag, and then | or }; give an odd one as a $parameter")
            for tag in tags:
                checkpoint(len(keys))
                key = column.key(tag)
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

    cdef object _bound(self, tuple argument):
        cdef str text = argument[0]
        return self.number((text[1:].lstrip(), argument[1]) if text[0] == "(" else argument)

    cdef Node _comparison(self, NumberColumn column, Py_UCS4 relation, bint closed):
        start = self.at
        number = self.number((self.argument()[0], start))
        node = in_range(column, None if relation == "<" else number,
                        None if relation == ">" else number, closed, closed)
        return <Node>lacking(node) if relation == "!" else node
