# The layout of the skiplist, on which every ordered thing in zset stands.
#
# It departs from the textbook in two ways, which make it kin to a B+ tree: a node is a block of
# many entries, and a block is promoted when it splits rather than by a coin.
#
# An entry is `width` words: a head, an id (or a reference to a byte key), then values. Level 0 is
# a chain of leaves, which hold entries by column. Each level above is a chain of inner blocks,
# which hold links by column: a separating entry, then the child, its span and, in a boxed list, its
# summary. An entry's last values may be attributes: they are boxed, some are also summed, and they
# play no part in its order.
#
# A point's head can be derived from its coordinates, and no query searches a leaf of points by
# order. So those leaves are *headless*: they store no head column, and keep their entries in no
# order. An insert appends, a removal fills its slot with the last entry, and a split sorts.
#
# Invariants (verified by check_list):
#   1. Entries strictly increase, but within a headless leaf: by head, then by Order.compare.
#   2. A link's entry is <= all below it, and > all below the link before. An inner block's first
#      link repeats its parent's entry, and is never compared.
#   3. A span counts the entries below a link. A summary is their least and greatest id, and the
#      least and greatest of each boxed value, exactly. A sum is what `add_up` gives for the child.
#   4. Every block but the root is at least a quarter full; an inner block has two links or more.
#   5. With byte keys, a head is the 8 bytes after the `skip` bytes that the block's fences share.
# Memory: a lone leaf is one allocation that doubles; a taller list's blocks come from its pool.
# Threads: readers may share a list; a writer needs sole access.
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint32_t

from machine cimport Heap, count_bits, low_mask, wide, word

cdef enum:
    LEAF_SLOTS = 64
    INNER_SLOTS = 16
    MAX_LEVELS = 40
    MAX_AXES = 8
    MAX_ATTRIBUTES = 8
    MAX_WIDTH = 26  # A head, an id, each coordinate both wrapped and as given, and attributes.
    MAX_LINK_WIDTH = 94
    SMALL_LIST = 16384  # This many entries stay in cache, and need no prefetching.

cdef enum:  # The columns of an entry.
    HEAD = 0
    ID = 1
    VALUES = 2

cdef enum:  # The columns of a link, after those of its entry.
    CHILD = 0
    SPAN = 1
    LEAST_ID = 2
    GREATEST_ID = 3
    BOX = 4  # The least, then the greatest, of each boxed value. Two words for each sum follow.

cdef struct Block:  # The columns follow.
    Block* next
    uint32_t skip
    uint8_t count
    uint8_t slots
    uint8_t level
    uint8_t headless  # 1 or 0, which is also the number of its first stored column.

cdef struct Rows:  # Entries outside a list, one after another.
    word* data
    Py_ssize_t count
    int width
    # Their order. The bits under `mask` are a row's number, and those above are the top of its
    # head.
    word* permutation
    word mask

cdef struct List

cdef struct Order:  # All that differs between one kind of list and another.
    int width
    int boxed  # How many values, float64 unless in `int_columns`, links summarise.
    int axes  # How many values take part in a point's Z-order.
    int first_slots  # The size of a lone leaf at first: 8 if boxed, as kernels read whole vectors.
    void* context  # Names that ids refer to, if any. Then no link repeats an entry that is gone.
    # The sign of a - b, where the heads tie. The words of `a` lie `stride` apart.
    int (*compare)(const Order*, const word* a, Py_ssize_t stride, const word* b) noexcept nogil
    # For rows whose heads tie, write keys that keep their order and are not all equal.
    void (*refine)(const Order*, const Rows*, const word* permutation, Py_ssize_t count,
                   word* keys) noexcept nogil
    # Optional: the height of the boundary between two entries. Blocks are cut at high ones.
    int (*gap)(const Order*, const word* a, const word* b) noexcept nogil
    # For byte keys only: a key's head, the bytes that two share, and a link taking or leaving one.
    word (*head)(word key, uint32_t skip) noexcept nogil
    uint32_t (*shared)(word a, word b) noexcept nogil
    void (*add_reference)(List*, word key, int change) noexcept nogil
    unsigned int_columns  # A bit for each boxed column of an entry that is int64.
    int attributes  # How many of the last columns are.
    unsigned summed  # A bit for each of those that links keep a sum of.
    const void* space  # For points: the Space that gives their heads. Their leaves are headless.

cdef struct Pool:
    void* chunks  # Each starts with a pointer to the one before.
    char* fresh  # The unused part of the newest chunk, up to `end`.
    char* end
    Block* spare[2]  # Freed leaves, and freed inner blocks.
    size_t held
    size_t used

cdef struct List:
    const Order* order
    Block* root
    Pool* pool
    Py_ssize_t size
    Heap keys  # The memory of its byte keys.
    uint32_t reshapes  # Until this changes, a path stays valid but for its slot in the leaf.
    uint8_t leaf_limit
    uint8_t inner_limit
    uint8_t unerased  # Entries that its owner has removed, and has yet to erase.

cdef struct Path:  # A place in a list: the block and slot at each level.
    Block* block[MAX_LEVELS]
    int slot[MAX_LEVELS]


cdef inline int64_t no_id() noexcept nogil:
    return INT64_MIN


cdef inline word* column(const Block* block, int number) noexcept nogil:
    return <word*>(block + 1) + (number - block.headless) * block.slots


cdef inline word* point_column(const Block* leaf, int number, Py_ssize_t slots) noexcept nogil:
    """As `column` for a headless leaf, with no need to read its header."""
    return <word*>(leaf + 1) + (number - ID) * slots


cdef inline int first_column(const Order* order, int level) noexcept nogil:
    """The first column that a block stores: ID if it is headless, and otherwise HEAD."""
    return level == 0 and order.space != NULL


cdef inline word* pooled_column(const Order* order, const Block* leaf, int number) noexcept nogil:
    """As `column` for any leaf but a lone one, with no need to read its header."""
    return <word*>(leaf + 1) + (number - first_column(order, 0)) * LEAF_SLOTS


cdef inline word* links(const Block* inner, int width, int number) noexcept nogil:
    return <word*>(inner + 1) + (width + number) * INNER_SLOTS


cdef inline Block* child(const Block* inner, int width, int slot) noexcept nogil:
    return <Block*>links(inner, width, CHILD)[slot]


cdef inline int summary_column(int number) noexcept nogil:
    """Where a link keeps the least of an entry's column. The greatest is next."""
    return LEAST_ID + 2 * (number - ID)


cdef inline int sum_column(const Order* order, int number) noexcept nogil:
    """Where a link keeps a column's sum: a float64, or the low word of an int128, then its high."""
    return BOX + 2 * (order.boxed + count_bits(order.summed & low_mask(number)))


cdef inline wide int_sum(const word* low) noexcept nogil:
    return <wide><int64_t>low[INNER_SLOTS] * (<wide>1 << 64) + <wide>low[0]


cdef inline word* sorted_row(const Rows* rows, Py_ssize_t position) noexcept nogil:
    return rows.data + (rows.permutation[position] & rows.mask) * rows.width


cdef inline void get_row(const Block* block, int slot, int width, word* row) noexcept nogil:
    """Copy the columns that a block stores."""
    cdef int number
    for number in range(block.headless, width):
        row[number] = column(block, number)[slot]


cdef inline void seek_rank(const List* items, Py_ssize_t rank, Path* path) noexcept nogil:
    """Find the entry with a rank below the list's size. O(log n)."""
    cdef Block* block = items.root
    cdef const word* spans
    cdef int level, slot
    for level in range(block.level, 0, -1):
        spans = links(block, items.order.width, SPAN)
        slot = 0
        while rank >= <Py_ssize_t>spans[slot]:
            rank -= spans[slot]
            slot += 1
        path.block[level], path.slot[level] = block, slot
        block = child(block, items.order.width, slot)
    path.block[0], path.slot[0] = block, rank
