# Triples of numbers in three lists: in the orders spo, pos and osp.
#
# A list's `turn` is the place that it starts with. Whichever places of a pattern are known, they
# come first in one of the lists, so a pattern is one range and a hexastore's other three orders
# would add nothing. An entry's head is its first two numbers, and its id the third.

cdef word UNKNOWN = 0xFFFFFFFF  # Above every number.

cdef struct Scan:  # The triples that match a pattern.
    const Block* leaf
    int slot
    int turn
    Py_ssize_t left


cdef inline void entry_of_triple(const word* triple, int turn, word* entry) noexcept nogil:
    entry[HEAD], entry[ID] = triple[turn] << 32 | triple[(turn + 1) % 3], triple[(turn + 2) % 3]


cdef inline void triple_of_entry(word head, word id, int turn, word* triple) noexcept nogil:
    triple[turn], triple[(turn + 1) % 3], triple[(turn + 2) % 3] = head >> 32, head & UNKNOWN, id


cdef Scan scan_for(List** lists, const word* pattern) noexcept nogil:
    """O(log n)."""
    cdef word least[3]
    cdef word entry[2]
    cdef Path path
    cdef int place, turn = 0
    for place in range(3):
        least[place] = 0 if pattern[place] == UNKNOWN else pattern[place]
        if pattern[place] != UNKNOWN and pattern[(place + 2) % 3] == UNKNOWN:
            turn = place
    entry_of_triple(least, turn, entry)
    seek(lists[turn], entry, &path)
    cdef Scan scan = Scan(path.block[0], path.slot[0], turn, 0)
    entry_of_triple(pattern, turn, entry)
    entry[ID] += 1
    scan.left = find_slot(&pair_order, scan.leaf, entry, False) - scan.slot
    if scan.slot + scan.left == scan.leaf.count:
        scan.left = rank_of(lists[turn], entry) - rank_at(lists[turn], &path)
    return scan


cdef inline bint is_at(const Path* path, const word* entry) noexcept nogil:
    cdef const Block* leaf = path.block[0]
    return path.slot[0] < leaf.count and column(leaf, HEAD)[path.slot[0]] == entry[HEAD] and (
        column(leaf, ID)[path.slot[0]] == entry[ID])


cdef bint has_triple(const List* spo, const word* triple) noexcept nogil:
    cdef word entry[2]
    cdef Path path
    entry_of_triple(triple, 0, entry)
    seek(spo, entry, &path)
    return is_at(&path, entry)


cdef inline Scan scan_from(const List* spo, Py_ssize_t rank) noexcept nogil:
    cdef Path path
    seek_rank(spo, rank, &path)
    return Scan(path.block[0], path.slot[0], 0, spo.size - rank)


cdef inline void next_triple(Scan* scan, word* triple) noexcept nogil:
    if scan.slot == scan.leaf.count:
        scan.leaf, scan.slot = scan.leaf.next, 0
    triple_of_entry(column(scan.leaf, HEAD)[scan.slot], column(scan.leaf, ID)[scan.slot], scan.turn,
                    triple)
    scan.slot += 1
    scan.left -= 1


cdef void read_triples(const List* spo, word* triples) noexcept nogil:
    cdef Scan scan = scan_from(spo, 0)
    while scan.left:
        soft_checkpoint(scan.left)
        next_triple(&scan, triples)
        triples += 3


cdef Scratch empty_set(Py_ssize_t size):
    """The slots of a hash set of addresses."""
    cdef Scratch slots = scratch(size)
    cdef Window part = Window(0, 0)
    while next_stretch(&part, size):
        memset(slots.words + part.start, 0, 8 * part.count)
    return slots


cdef inline word hash_triple(const word* triple) noexcept nogil:
    return mix(mix((triple[0] << 32 | triple[1]) ^ hash_seed, hash_factor) ^ triple[2],
               hash_factor) * 0xD6E8FEB86659FD93ULL


cdef Py_ssize_t keep_new(List** lists, word* triples, Py_ssize_t count) except -1:
    """Move the distinct triples that the lists lack to the front, and return their number."""
    cdef word size = 2 * count + 1, slot
    cdef Scratch seen = empty_set(size)  # Of addresses in `triples`.
    cdef Py_ssize_t at, kept = 0
    cdef word* triple
    for at in range(count):
        checkpoint(at)
        multiply(hash_triple(triples + 3 * ahead_near(at, count)), size, &slot)
        prefetch(seen.words + slot)
        triple = triples + 3 * at
        multiply(hash_triple(triple), size, &slot)
        while seen.words[slot] and memcmp(<word*>seen.words[slot], triple, 24):
            slot = slot + 1 if slot + 1 < size else 0
        if not seen.words[slot] and not (lists[0].size and has_triple(lists[0], triple)):
            seen.words[slot] = <word>memmove(triples + 3 * kept, triple, 24)
            kept += 1
    return kept


cdef Batch turned(const word* triples, Py_ssize_t count, int turn):
    cdef Batch entries = new_batch(count, 2)
    cdef Py_ssize_t at
    for at in range(count):
        soft_checkpoint(at)
        entry_of_triple(triples + 3 * at, turn, entries.row(at))
    return entries


cdef int reload_triples(List** lists, const word* triples, Py_ssize_t count,
                        bint interruptible) except -1:
    """Replace the contents of the lists by distinct triples, or change nothing."""
    cdef List built[3]
    cdef int turn, done = 0
    try:
        for turn in range(3):
            built[turn] = sorted_list(lists[turn], turned(triples, count, turn), interruptible)
            done += 1
        for turn in range(3):
            built[turn], lists[turn][0] = lists[turn][0], built[turn]
    finally:
        for turn in range(done):
            free_blocks(&built[turn])
    return 0


cdef inline void descend_all(List** lists, const word* triple, word* entries,
                             Path* paths) noexcept nogil:
    """Seek a triple in each list, a level at a time, so that their cache misses overlap."""
    cdef int turn, level, height = 0
    for turn in range(3):
        entry_of_triple(triple, turn, entries + 2 * turn)
        paths[turn].block[lists[turn].root.level] = lists[turn].root
        height = max(height, lists[turn].root.level)
    for level in range(height, 0, -1):
        for turn in range(3):
            if level <= lists[turn].root.level:
                step_down(lists[turn], entries + 2 * turn, paths + turn, level, 2)
    for turn in range(3):
        paths[turn].slot[0] = find_slot(&pair_order, paths[turn].block[0], entries + 2 * turn,
                                        False)


cdef bint insert_triple(List** lists, const word* triple) except -1:
    """Add one to every list or to none, and say whether it was new."""
    cdef word entries[6]
    cdef Path paths[3]
    cdef int turn, undone
    descend_all(lists, triple, entries, paths)
    if is_at(paths, entries):
        return False
    for turn in range(3):
        if not insert(lists[turn], entries + 2 * turn, paths + turn):
            for undone in range(turn):
                erase_key(lists[undone], entries + 2 * undone)
            raise MemoryError
    return True


cdef bint erase_triple(List** lists, const word* triple) noexcept nogil:
    """Says whether it was there."""
    cdef word entries[6]
    cdef Path paths[3]
    cdef int turn
    descend_all(lists, triple, entries, paths)
    if not is_at(paths, entries):
        return False
    for turn in range(3):
        erase(lists[turn], paths + turn, 1)
        shrink(lists[turn])
    return True


cdef int insert_triples(List** lists, const word* triples, Py_ssize_t count) except -1:
    """Add triples that are distinct and new, all or none."""
    cdef list batches = [turned(triples, count, turn) for turn in range(3)]
    cdef Py_ssize_t done, ties = 0
    cdef Batch batch
    cdef int at, undone
    for at in range(3):
        batch = batches[at]
        batch.sort(&pair_order, False)
        done = apply_rows(lists[at], &batch.rows, 0, count, True, &ties)
        if done < count:
            for undone in range(at + 1):
                apply_rows(lists[undone], &(<Batch>batches[undone]).rows, 0,
                           done if undone == at else count, False, &ties)
            raise MemoryError
    return 0
