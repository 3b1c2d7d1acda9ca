# A hash table from int64 id to a few words, by linear probing.
#
# A slot is the id with its sign flipped, so that an empty slot is zeros, and then the words. Where
# ids are dense the table is `direct`: an id's slot is its distance from `base`, and none collide.
# A large table grows without a pause: its old slots stay as `older`, and each insert moves a few.
from libc.stdint cimport int64_t

from blocks cimport no_id
from machine cimport multiply, word

cdef struct IdTable:
    word* slots  # NULL until the table is built.
    word size
    Py_ssize_t count  # With those in `older`.
    int width
    bint direct
    word base  # In a table that is not direct, the hash's seed.
    word ignored  # Bits of an id that play no part in choosing its slot.
    int64_t least, greatest  # No id that it has held lies outside these.
    IdTable* older
    word cursor  # In an older table: the slot that was emptied last.

cdef struct IdFilter:  # A set of ids: a bit for each of `size` from `base` on, or else a table.
    word* bits
    word base
    word size
    IdTable table
    Py_ssize_t count


cdef inline word mix(word a, word b) noexcept nogil:
    cdef word high
    cdef word low = multiply(a, b, &high)
    return low ^ high


cdef inline word flip_sign(word id) noexcept nogil:
    return id ^ <word>no_id()


cdef inline word home_slot(const IdTable* table, int64_t id) noexcept nogil:
    """Where the search for an id starts. In a direct table it may lie past the end."""
    cdef word slot
    if table.direct:
        return (id & ~table.ignored) - table.base
    multiply(mix(<word>id ^ table.base, 0x9E3779B97F4A7C15ULL) * 0xD6E8FEB86659FD93ULL,
             table.size, &slot)
    return slot


cdef inline word* slot_for(const IdTable* table, int64_t id) noexcept nogil:
    """The id's slot, or the one that it would take; NULL if it is out of a direct range."""
    cdef word at = home_slot(table, id)
    cdef word* slot
    if at >= table.size:
        return NULL
    while True:
        slot = table.slots + at * table.width
        if table.direct or slot[0] == flip_sign(id) or slot[0] == 0:
            return slot
        at = at + 1 if at + 1 < table.size else 0


cdef inline word* find_in_slots(const IdTable* table, int64_t id) noexcept nogil:
    cdef word* slot = slot_for(table, id)
    return slot + 1 if slot != NULL and slot[0] == flip_sign(id) != 0 else NULL


cdef inline word* find_id(const IdTable* table, int64_t id) noexcept nogil:
    """The words kept for an id, or NULL."""
    cdef word* found = find_in_slots(table, id)
    return found if table.older == NULL or found != NULL else find_in_slots(table.older, id)


cdef inline bint has_id(const IdFilter* ids, int64_t id) noexcept nogil:
    cdef word at = <word>id - ids.base
    if ids.bits == NULL:
        return find_in_slots(&ids.table, id) != NULL
    return at < ids.size and ids.bits[at >> 6] >> (at & 63) & 1
