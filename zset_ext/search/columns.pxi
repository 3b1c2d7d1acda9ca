# What a query reads of each kind of column. The subclasses have `_insert` and `_remove` for it.


cdef class FieldColumn:
    cdef public object field
    cdef public list values  # By slot: what the field made of the document, or None.
    cdef public SlotSet present  # The slots that have a value.

    def put(self, list slots not None, list entries not None, Py_ssize_t part, Py_ssize_t size):
        """Give distinct slots, all below `size`, that part of their entries."""
        cdef list held = self.values, stale = [], fresh = [], news = []
        cdef Py_ssize_t at
        if size > len(held):
            held += [None] * (size - len(held))
        for at in range(len(slots)):
            slot, value = slots[at], (<tuple?>entries[at])[part]
            old = held[slot]
            if old is not None:
                if self._same(old, value):
                    continue
                stale.append(slot)
            if value is not None:
                fresh.append(slot)
                news.append(value)
        if stale:
            self._remove(stale)
        for slot in stale:
            held[slot] = None
            self.present.discard(slot)
        for at in range(len(fresh)):
            held[fresh[at]] = news[at]
            self.present.add(fresh[at])
        if fresh:
            self._insert(fresh, news)


cdef class TagColumn(FieldColumn):
    cdef public PostingTable postings


cdef double K1 = 1.2, B = 0.75  # BM25's.


cdef class TextColumn(FieldColumn):
    """Each value is its words between spaces, and then its stems."""

    cdef public PostingTable postings
    cdef public SlotSet every  # The index's documents.
    cdef public SlotSet empty
    cdef public SlotSet huge  # Those whose positions wrap round.
    cdef public cnp.ndarray lengths  # By slot, as uint32.
    cdef public Py_ssize_t total  # Of the lengths.
    cdef public double weight
    cdef public bint plain  # It has neither stems nor stop words.

    @cython.final
    cdef double ceiling(self, Py_ssize_t holders) noexcept:
        """What BM25 tends to, for a term that so many documents have."""
        cdef double rarity = log(1 + (self.every.count - holders + 0.5) / (holders + 0.5))
        return self.weight * rarity * (K1 + 1) if holders else 0

    @cython.final
    cdef void weigh(self, Scorer* scorer) noexcept:
        scorer.lengths = <const uint32_t*>words_of(self.lengths)
        scorer.slope, scorer.base = K1 * B * self.present.count / self.total, K1 * (1 - B)

    @cython.final
    cdef SlotSet in_a_row(self, list words, SlotSet within):
        cdef SlotSet found = self.postings.phrase(words, within)
        if self.huge.count == 0:
            return found
        needle = f" {' '.join(words)} "
        mistaken = [slot for slot in in_both(found, self.huge) if needle not in self.values[slot]]
        return without(found, SlotSet.of(mistaken))


cdef class NumberColumn(FieldColumn):
    """The id in `index` of a document's nth value is n over its slot, in 32 bits each."""

    cdef public NumberTable index
    cdef public cnp.ndarray firsts  # By slot, in the index's dtype.

    @cython.final
    cdef inline word _first_key(self, uint32_t slot) noexcept:
        cdef word bits = words_of(self.firsts)[slot]
        return float_key(float_of(bits)) if (
            <NumberCodec>self.index._codec).scale.is_float else bits ^ SIGN

    @cython.final
    cdef SlotSet between(self, Batch bounds, SlotSet within):
        """Reads the range or the documents, whichever is less work."""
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
            return NO_SLOTS
        return self._compared(low.key, (0 if high.past_all else high.key) - 1, within, single)

    @cython.final
    cdef SlotSet _owners(self, Window window):
        cdef bint in_steps = window.count > 2048 and suits_bitmap(window.count, len(self.values))
        cdef Py_ssize_t done, at, step = 2048 if in_steps else window.count
        cdef Scratch ids = scratch(step)
        if not in_steps:
            read_column(&self.index.items, window.start, window.count, ID, ids.words, 1)
            return set_of(ids.words, window.count)
        cdef SlotSet owners = new_bitmap(len(self.values), True)
        cdef const word* read = ids.words
        cdef word* bits = owners.bits
        for done in range(0, window.count, 2048):
            step = min(step, window.count - done)
            read_column(&self.index.items, window.start + done, step, ID, ids.words, 1)
            for at in range(step):
                set_bit(bits, read[at])
        return with_count(owners)

    @cython.final
    cdef SlotSet _compared(self, word least, word greatest, SlotSet within, bint single):
        if self.present.count != len(self.values):
            within = in_both(within, self.present)
        within = as_list(within)
        cdef SlotSet found = new_list(within.count)
        cdef Py_ssize_t at, count = 0
        cdef uint32_t slot
        cdef Cut cut
        for at in range(within.count):
            slot = found.items[count] = within.items[at]
            cut.key = self._first_key(slot)
            if unlikely(not single):
                for number in self.values[slot][1:]:
                    if cut.key - least > greatest - least:
                        (<NumberCodec>self.index._codec).scale.cut(number, ITSELF, "value", -1,
                                                                   &cut)
            count += cut.key - least <= greatest - least
        found.count = count
        return found

    @cython.final
    cdef Best extremes(self, SlotSet slots, Py_ssize_t count, bint descending):
        """The first of some present slots by their first values, up to `count`."""
        cdef Py_ssize_t at, size = self.index.items.size
        cdef Best best = new_best(min(count, slots.count))
        cdef double reach = 3.0 * best.count * size / max(slots.count, 1)
        cdef word key, flip = 0 if descending else ~(<word>0)
        cdef Batch bounds
        cdef SlotSet near
        if size == self.present.count and 0 < 8 * reach < slots.count:  # Enough should lie there.
            at = size - 1 - <Py_ssize_t>reach if descending else <Py_ssize_t>reach
            read_column(&self.index.items, at, 1, HEAD, &key, 1)
            edge = (<NumberCodec>self.index._codec).scale.value(key)
            bounds = self.index._bounds(edge if descending else None, None if descending else edge,
                                        (True, True))
            near = self.between(bounds, slots)
            slots = near if near.count >= best.count else slots
        slots = as_list(slots if best.count else NO_SLOTS)
        for at in range(slots.count):
            best.offer(self._first_key(slots.items[at]) ^ flip, slots.items[at])
        best.finish()
        return best
