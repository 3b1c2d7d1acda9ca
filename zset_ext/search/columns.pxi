# What a query reads of each kind of column. The subclasses in search/columns/ do the writing.
#
# Queries use only what is declared here: typed fields, and the functions that a subclass passes
# in. An array belongs to the subclass, so it is read through `cells_of`, which checks it.


cdef void* cells_of(cnp.ndarray array, int kind, Py_ssize_t count) except NULL:
    """The data of a C-ordered array of a NumPy type, which must have at least `count` cells."""
    if array is None or not (cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), kind)
                             and cnp.PyArray_ISCARRAY_RO(array)
                             and cnp.PyArray_SIZE(array) >= count):
        raise RuntimeError("a column's array has the wrong type or size")
    return cnp.PyArray_DATA(array)


cdef class FieldColumn:
    cdef readonly list values  # By doc: what the field made of the document, or None.
    cdef readonly DocSet present  # The docs that have a value.

    def __cinit__(self):
        self.values, self.present = [], DocSet()

    def __dealloc__(self):
        free_items(self.values)

    def put(self, list docs not None, list entries not None, Py_ssize_t part, Py_ssize_t size,
            remove, insert):
        """Give distinct docs, all below `size`, item `part` of their entries.

        `remove(docs)` is called while the old values are there, and `insert(docs, values)` once
        the new ones are.
        """
        cdef list held = self.values, stale = [], fresh = [], news = []
        cdef Py_ssize_t at
        if size > len(held):
            held += [None] * (size - len(held))
        for at in range(len(docs)):
            checkpoint(at)
            doc, value = docs[at], (<tuple?>entries[at])[part]
            old = held[doc]
            if old is not None:
                if type(old) is type(value) and old == value:
                    continue
                stale.append(doc)
            if value is not None:
                fresh.append(doc)
                news.append(value)
        if stale:
            remove(stale)
        for doc in stale:
            held[doc] = None
            self.present.discard(doc)
        for at in range(len(fresh)):
            held[fresh[at]] = news[at]
            self.present.add(fresh[at])
        if fresh:
            insert(fresh, news)


cdef class TagColumn(FieldColumn):
    """`key(tag)` is a tag's term, and `starting(prefix)` lists the terms with a prefix."""

    cdef readonly PostingTable table
    cdef object key, starting

    def __init__(self, PostingTable table not None, starting, key):
        self.table, self.starting, self.key = table, starting, key


cdef double K1 = 1.2, B = 0.75  # BM25's.
cdef str JOINED = _patterns.JOINED


cdef class TextColumn(FieldColumn):
    """Each value is its words between spaces, and then its compounds and its stems.

    `starting` is as for tags. search/columns/texts.py describes the other functions.
    """

    cdef readonly PostingTable table
    cdef readonly DocSet empty
    cdef readonly DocSet huge  # The docs so long that their 16-bit positions wrap.
    cdef public cnp.ndarray lengths  # By doc, as uint32.
    cdef public Py_ssize_t total  # The sum of the lengths.
    cdef DocSet every  # The index's documents.
    cdef double weight
    cdef frozenset stop_words
    cdef Py_ssize_t longest_synonym  # In words.
    cdef object starting, near, synonyms, with_compounds
    cdef object tokenize, forms  # None if the field has no tokenizer; no stems or synonyms.

    def __init__(self, PostingTable table not None, DocSet every not None, *, double weight,
                 frozenset stop_words not None, Py_ssize_t longest_synonym, starting, near,
                 synonyms, with_compounds, tokenize, forms):
        self.table, self.every, self.weight, self.stop_words = table, every, weight, stop_words
        self.longest_synonym, self.starting, self.near = longest_synonym, starting, near
        self.synonyms, self.with_compounds = synonyms, with_compounds
        self.tokenize, self.forms = tokenize, forms
        self.empty, self.huge = DocSet(), DocSet()

    @cython.final
    cdef double ceiling(self, Py_ssize_t frequency) noexcept:
        """The highest possible BM25 score for a term that `frequency` documents have."""
        cdef double rarity = log(1 + (self.every.count - frequency + 0.5) / (frequency + 0.5))
        return self.weight * rarity * (K1 + 1) if frequency else 0

    @cython.final
    cdef int weigh(self, Scorer* scorer) except -1:
        scorer.lengths = <const uint32_t*>cells_of(self.lengths, cnp.NPY_UINT32, self.table.size)
        # The total is 0 if all words are stop words, though their compounds can still match.
        scorer.slope, scorer.base = K1 * B * self.present.count / max(self.total, 1), K1 * (1 - B)
        return 0

    @cython.final
    cdef DocSet in_a_row(self, list words, DocSet within):
        cdef DocSet found = self.table.phrase(words, within)
        if self.huge.count:
            needle = f" {' '.join(words)} "
            mistaken = [doc for doc in in_both(found, self.huge) if needle not in self.values[doc]]
            found = without(found, DocSet.of(mistaken))
        marked = [JOINED + word for word in words if self.table.postings_of(JOINED + word) != NULL]
        if not marked:
            return found
        within = in_both(without(within, found), self.table.holding_any(words[-1:]))
        within = in_both(within, self.table.holding_any(marked))
        return in_any([found,
                       self.with_compounds(words, marked, within)]) if within.count else found


cdef inline word number_key(word bits, bint is_float) noexcept nogil:
    return float_key(float_of(bits)) if is_float else bits ^ SIGN


cdef class NumberColumn(FieldColumn):
    """In `index`, the id of a document's nth value is `n << 32 | doc`.

    Queries read its list without its own lock. Only this column has it, so the SearchIndex's lock
    keeps writers out, and a NumberTable defers no change to its list.
    """

    cdef readonly NumberTable index
    cdef public cnp.ndarray firsts  # Each doc's first value, in the index's dtype.
    cdef Scale scale
    cdef object to_bound  # For a column of times: a query's time as a number.

    def __init__(self, NumberTable index not None, to_bound=None):
        self.to_bound = to_bound
        self.index, self.scale = index, (<NumberCodec?>index._codec).scale
        if self.scale is None:
            raise ValueError("the index must have a dtype")

    @cython.final
    cdef const word* _firsts_for(self, DocSet listed) except NULL:
        return <const word*>cells_of(
            self.firsts, cnp.NPY_FLOAT64 if self.scale.is_float else cnp.NPY_INT64, listed.top())

    @cython.final
    cdef DocSet between(self, Batch bounds, DocSet within):
        """The docs of `within` in a range. It reads whichever of the two is less work."""
        cdef bint single = self.index.items.size == self.present.count
        cdef Window window
        if within.count > 64 or not single:
            window = self.index._window(bounds)
            if window.count == self.index.items.size:
                return in_both(within, self.present)
            if window.count < (2 if single else 128) * within.count:
                return in_both(self._owners(window), within)
        cdef Cut low = (<Cut*>bounds.row(0))[0], high = (<Cut*>bounds.row(1))[0]
        if low.past_all or (high.key <= low.key and not high.past_all):
            return NO_DOCS
        return self._compared(low.key, (0 if high.past_all else high.key) - 1, within, single)

    @cython.final
    cdef DocSet _owners(self, Window window):
        cdef bint in_steps = window.count > 2048 and suits_bitmap(window.count, len(self.values))
        cdef Py_ssize_t done, at, step = 2048 if in_steps else window.count
        cdef Scratch ids = scratch(step)
        if not in_steps:
            read_column(&self.index.items, window.start, window.count, ID, ids.words, 1)
            return set_of(ids.words, window.count)
        cdef DocSet owners = new_bitmap(len(self.values), True)
        cdef const word* read = ids.words
        cdef word* bits = owners.bits
        for done in range(0, window.count, 2048):
            pause()
            step = min(step, window.count - done)
            read_column(&self.index.items, window.start + done, step, ID, ids.words, 1)
            for at in range(step):
                set_bit(bits, read[at])
        return with_count(owners)

    @cython.final
    cdef DocSet _compared(self, word least, word greatest, DocSet within, bint single):
        if self.present.count != len(self.values):
            within = in_both(within, self.present)
        within = as_list(within)
        cdef DocSet found = new_list(within.count)
        cdef Py_ssize_t at, count = 0
        cdef uint32_t doc
        cdef const word* firsts = self._firsts_for(within)
        cdef bint is_float = self.scale.is_float
        cdef Cut cut
        for at in range(within.count):
            checkpoint(at)
            doc = found.items[count] = within.items[at]
            cut.key = number_key(firsts[doc], is_float)
            if unlikely(not single):
                for number in self.values[doc][1:]:
                    if cut.key - least > greatest - least:
                        self.scale.cut(number, ITSELF, "value", -1, &cut)
            count += cut.key - least <= greatest - least
        found.count = count
        return found

    @cython.final
    cdef Best extremes(self, DocSet docs, Py_ssize_t count, bint descending):
        """Up to `count` of some docs that have values, in the order of their first values."""
        cdef Py_ssize_t at, size = self.index.items.size
        cdef Best best = new_best(min(count, docs.count))
        cdef double reach = 3.0 * best.count * size / max(docs.count, 1)
        cdef word key, flip = 0 if descending else ~(<word>0)
        cdef Batch bounds
        cdef DocSet near
        if size == self.present.count and 0 < 8 * reach < docs.count:  # Try a range at that end.
            at = size - 1 - <Py_ssize_t>reach if descending else <Py_ssize_t>reach
            read_column(&self.index.items, at, 1, HEAD, &key, 1)
            edge = self.scale.value(key)
            bounds = self.index._bounds(edge if descending else None, None if descending else edge,
                                        (True, True))
            near = self.between(bounds, docs)
            docs = near if near.count >= best.count else docs
        docs = as_list(docs if best.count else NO_DOCS)
        cdef const word* firsts = self._firsts_for(docs)
        cdef bint is_float = self.scale.is_float
        for at in range(docs.count):
            checkpoint(at)
            best.offer(number_key(firsts[docs.items[at]], is_float) ^ flip, docs.items[at])
        best.finish()
        return best
