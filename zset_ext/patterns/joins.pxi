# Joins: splitting patterns into parts that share no variable, solving one, and combining them.

cdef struct Step:  # Of a join.
    Scan scan
    const word* slots  # Where the values of its pattern's three places are kept.
    unsigned binds  # A bit for each place that was unknown before it.
    word conflicts  # The earlier steps whose choices bear on whether it can succeed, as bits.


cdef inline word bit_of_step(Py_ssize_t depth) noexcept nogil:
    """Steps that are 64 apart share a bit, which only makes a jump back shorter."""
    return <word>1 << (depth & 63)


@cython.final
@cython.internal
cdef class Join:
    """The solutions of some patterns, one at a time, by backtracking.

    Each step takes the pattern with the fewest matches, given the values bound so far. A step that
    fails goes straight back to the latest one that could be the cause: Prosser's conflict-directed
    backjumping.
    """

    cdef List** lists
    cdef word* values
    cdef word* binders  # For each value, the bit of the step that bound it; 0 for a given term.
    cdef Step* steps
    cdef Scratch memory
    cdef Py_ssize_t count, depth
    cdef word moves

    cdef void choose(self) noexcept:
        cdef Step* step = self.steps + self.depth
        cdef word pattern[3]
        cdef Scan scan
        cdef Py_ssize_t at
        cdef int place
        for at in range(self.depth, self.count):
            soft_checkpoint(at)
            for place in range(3):
                pattern[place] = self.values[self.steps[at].slots[place]]
            scan = scan_for(self.lists, pattern)
            if at == self.depth or scan.left < step.scan.left:
                step.scan = scan
                step.slots, self.steps[at].slots = self.steps[at].slots, step.slots
            if scan.left <= 1:
                break
        step.binds = step.conflicts = 0
        for place in range(3):
            if self.values[step.slots[place]] == UNKNOWN:
                step.binds |= 1 << place
                self.binders[step.slots[place]] = bit_of_step(self.depth)
            else:
                step.conflicts |= self.binders[step.slots[place]]

    cdef inline void unbind(self, const Step* step) noexcept:
        cdef int place
        for place in range(3):
            if step.binds >> place & 1:
                self.values[step.slots[place]] = UNKNOWN

    cdef inline void jump_back(self, word conflicts) noexcept:
        self.depth -= 1
        while self.depth >= 0 and not conflicts & bit_of_step(self.depth):
            self.unbind(self.steps + self.depth)
            self.depth -= 1
        if self.depth >= 0:
            self.steps[self.depth].conflicts |= conflicts

    cdef bint advance(self) except -1:
        """Leave the next solution in `values`. False if there is none."""
        cdef Step* step
        cdef word triple[3]
        cdef word* value
        cdef int place
        cdef bint fits
        while self.depth >= 0:
            self.moves += 1
            checkpoint(self.moves)
            step = self.steps + self.depth
            self.unbind(step)
            if step.scan.left == 0:
                self.jump_back(step.conflicts)
                continue
            next_triple(&step.scan, triple)
            fits = True
            for place in range(3):  # A variable may stand in two places.
                value = self.values + step.slots[place]
                if value[0] == UNKNOWN:
                    value[0] = triple[place]
                fits &= value[0] == triple[place]
            if fits and self.depth == self.count - 1:
                step.conflicts = ~(<word>0)  # Every earlier step may have more solutions.
                return True
            if fits:
                self.depth += 1
                self.choose()
        return False


cdef Join new_join(List** lists, const word* slots, Py_ssize_t count, word* values,
                   Py_ssize_t value_count):
    """For one or more patterns, each three indices into `values`, where variables are UNKNOWN."""
    cdef Join join = Join.__new__(Join)
    cdef Py_ssize_t at
    join.memory = scratch(value_count + count * sizeof(Step) // 8 + 1)
    join.binders, join.steps = join.memory.words, <Step*>(join.memory.words + value_count)
    join.lists, join.values, join.count = lists, values, count
    memset(join.binders, 0, 8 * value_count)
    for at in range(count):
        join.steps[at].slots = slots + 3 * at
    join.choose()
    return join


cdef inline word root_of(word* parents, word row) noexcept:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


def split_patterns(patterns, type variable not None):
    """Check a query. Returns its variables' names, and its parts that share no variable.

    A part is (variables, terms, places), with three places for each pattern. A place is a position
    in `variables`, or ~ a position in `terms`.
    """
    cdef list rows = list_of(patterns), variables, terms, places
    cdef Scratch parents = scratch(len(rows))  # A union-find forest of the rows.
    cdef dict first_rows = {}, parts = {}, positions = {}
    cdef Py_ssize_t row
    for row, pattern in enumerate(rows):
        checkpoint(row)
        if not isinstance(pattern, (tuple, list)):
            raise TypeError(f"patterns, row {row}: expected a tuple, not {type_name(pattern)}")
        rows[row] = pattern = tuple(pattern)
        if len(pattern) != 3:
            raise ValueError(f"patterns, row {row}: expected 3 terms, not {len(pattern)}")
        parents.words[row] = row
        for term in <tuple>pattern:
            if isinstance(term, variable):
                parents.words[root_of(parents.words, row)] = root_of(
                    parents.words, first_rows.setdefault(term.name, row))
            elif term is None:
                raise TypeError(
                    f"patterns, row {row}: a term cannot be None; use a zset.Var to match any")
            elif kind_of_id(term) == UNDECIDED:
                put_name(new_packed(), term, "patterns", row)
    for row, pattern in enumerate(rows):
        checkpoint(row)
        root = root_of(parents.words, row)
        if root not in parts:
            parts[root] = [], [], []
        variables, terms, places = parts[root]
        for term in <tuple>pattern:
            if isinstance(term, variable):
                places.append(positions.setdefault(term.name, len(variables)))
                if places[-1] == len(variables):
                    variables.append(term.name)
            else:
                places.append(~len(terms))
                terms.append(term)
    return first_rows, list(parts.values())


def combine_solutions(names, list solutions not None, limit):
    """The cross product of the parts' solutions, as dicts with `names` as keys."""
    cdef list found = []
    cdef dict merged, template = dict.fromkeys(names)
    for parts in islice(product(*solutions), to_paging(0, limit, False).limit):
        checkpoint(len(found))
        merged = template.copy()
        for part in <tuple>parts:
            merged.update(part)
        found.append(merged)
    return found
