# What the self-join does with close pairs for DBSCAN. pairjobs.pxd describes `parents` and `skips`.
#
# Workers share both with no lock. A root is linked by compare-and-swap; every other store replaces
# one true statement with another, so their order does not matter.


cdef inline int64_t find_root(const Join* join, int64_t rank) noexcept nogil:
    """With path halving."""
    cdef int64_t grandparent, parent = load_shared(join.parents + rank)
    while parent != rank:
        grandparent = load_shared(join.parents + parent)
        if grandparent == parent:
            return parent
        store_shared(join.parents + rank, grandparent)
        rank, parent = grandparent, load_shared(join.parents + grandparent)
    return rank


cdef inline int64_t unite(const Join* join, int64_t a, int64_t b) noexcept nogil:
    """Merge the clusters of two core points, and return the root."""
    while True:
        a, b = find_root(join, a), find_root(join, b)
        if a == b or swap_shared(join.parents + max(a, b), max(a, b), min(a, b)):
            return min(a, b)


cdef bint all_under(const Join* join, int64_t root, int64_t start, int64_t stop) noexcept nogil:
    """Whether every core point of ranks [start, stop) has this root. It lengthens their skips."""
    cdef int64_t first = start, at
    while first < stop and load_shared(join.parents + first) < 0:
        first = load_shared(join.skips + first)
    if first > start and first > load_shared(join.skips + start):
        store_shared(join.skips + start, first)
    at = first
    while at < stop and (load_shared(join.parents + at) < 0 or find_root(join, at) == root):
        at = load_shared(join.skips + at)
    if at > first and at > load_shared(join.skips + first):
        store_shared(join.skips + first, at)
    return at >= stop


cdef inline bint is_united_with(const Walk* walk, int64_t start, int64_t stop) noexcept nogil:
    """Whether the own core points and those of some ranks are all one cluster already."""
    cdef int64_t first = walk.own_side.leaf.rank + walk.own.slots[0]
    cdef int64_t root = find_root(walk.join, first)
    return all_under(walk.join, root, start, stop) and all_under(
        walk.join, root, first, walk.own_side.leaf.rank + walk.own_side.leaf.block.count)


cdef inline word entries_marked(const Join* join, RankedLeaf leaf, bint borders) noexcept nogil:
    """The mask of a leaf's core points, or of its BORDER points."""
    cdef word marked = 0
    cdef vec parents
    cdef int at = 0
    while at < leaf.block.count:
        parents = vload(join.parents + leaf.rank + at)
        marked |= <word>(ints_equal(parents, splat_int(BORDER)) if borders else
                         ints_above(parents, splat_int(BORDER))) << at
        at += LANES
    return marked & low_mask(leaf.block.count)


cdef inline void add_degrees(Walk* walk, word asking, Py_ssize_t span) noexcept nogil:
    """Add `span` neighbours to some own points or, if it is 0, those that a scan has found."""
    cdef int own
    while asking:
        own = low_bit(asking)
        asking &= asking - 1
        walk.degrees[own] += span if span else count_bits(walk.near[own])
        walk.active &= ~(<word>(walk.degrees[own] >= walk.join.min_points) << own)


cdef void mark_cores(Walk* walk) noexcept nogil:
    """Write the own leaf's parents and skips, with its core points joined among themselves."""
    cdef int64_t* parents = walk.join.parents
    cdef int64_t start = walk.own_side.leaf.rank, stop = start + walk.own_side.leaf.block.count
    cdef int64_t rank, root, next_core = stop, next_apart = stop
    cdef word frontier, reached, left = low_mask(walk.own_count) & ~walk.active
    cdef int own
    for rank in range(start, stop):
        parents[rank] = LEFT_OUT
    for own in range(walk.own_count):
        parents[start + walk.own.slots[own]] = BORDER if walk.degrees[own] > 1 else ALONE
    while left:
        frontier, root = left & -left, start + walk.own.slots[low_bit(left)]
        left ^= frontier
        while frontier:
            own = low_bit(frontier)
            parents[start + walk.own.slots[own]] = root
            reached = walk.near_own[own] & left
            frontier, left = (frontier & frontier - 1) | reached, left ^ reached
    for rank in range(stop - 1, start - 1, -1):
        if parents[rank] < 0:
            walk.join.skips[rank] = next_core
        else:
            if next_core < stop and parents[next_core] != parents[rank]:
                next_apart = next_core
            walk.join.skips[rank], next_core = next_apart, rank


cdef void link_cores(Walk* walk, const Side* side, word asking) noexcept nogil:
    cdef RankedLeaf other = side.leaf
    cdef int64_t root, rank
    cdef word near
    cdef int own
    while asking:
        own = low_bit(asking)
        asking &= asking - 1
        near = walk.near[own]
        root = load_shared(walk.join.parents + walk.own_side.leaf.rank + walk.own.slots[own])
        while near:
            rank = other.rank + side.slots[low_bit(near)]
            near &= near - 1
            if load_shared(walk.join.parents + rank) != root:
                root = unite(walk.join, root, rank)
                if is_united_with(walk, other.rank, other.rank + other.block.count):
                    return


cdef void attach_borders(Walk* walk, RankedLeaf other, Py_ssize_t count) noexcept nogil:
    """Keep each own point's nearest core point, by (distance, id)."""
    cdef const int64_t* ids = <const int64_t*>column(other.block, ID)
    cdef Py_ssize_t hit, a, b
    cdef double distance
    for hit in range(count):
        a, b = walk.hits[hit] >> 8, walk.hits[hit] & 255
        distance = distance_of(walk.join.space.metric, walk.keys[hit])
        if distance < walk.border_distances[a] or (
                distance == walk.border_distances[a] and ids[b] < walk.border_ids[a]):
            walk.border_distances[a], walk.border_ids[a] = distance, ids[b]
            walk.join.skips[walk.own_side.leaf.rank + a] = other.rank + b
