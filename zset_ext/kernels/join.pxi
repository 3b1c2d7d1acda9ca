# The self-join's traversal: one leaf against the whole list, block against block.
#
# A goal that wants each pair once looks only at later leaves in the cell itself, and at all leaves
# in those images whose first step that is not zero is positive.

cdef enum:
    WORTH_PACKING = 8  # Fewer own points than this scan another leaf in place.

cdef struct PendingBlock:  # An inner block that is still to be tested.
    const Block* inner
    Py_ssize_t rank
    word asking  # The own points that reach its box.


cdef inline bint wants_each_pair_once(Goal goal) noexcept nogil:
    return goal != FIND_CORES and goal != ATTACH_BORDERS


cdef inline word members_of(const Join* join, RankedLeaf leaf, bint own) noexcept nogil:
    """The mask of a leaf's entries that the goal wants on the own side, or on the other."""
    if join.goal == LINK_CORES or join.goal == ATTACH_BORDERS:
        return entries_marked(join, leaf, own and join.goal == ATTACH_BORDERS)
    return entries_taking_part(join, leaf.block)


cdef inline void keep_meeting(Walk* walk, RankedLeaf leaf) noexcept nogil:
    cdef int64_t* count = walk.join.meeting_counts + walk.number
    if count[0] < KEPT_MEETINGS:
        walk.join.meetings[walk.number * KEPT_MEETINGS + count[0]] = Meeting(leaf, walk.finders)
    count[0] += 1


cdef void meet(Walk* walk, const Side* other, word asking, double least) noexcept nogil:
    """Do what the goal asks with the close pairs of two sides, whose keys are at least `least`."""
    cdef Goal goal = walk.join.goal
    cdef Py_ssize_t count = close_pairs(
        walk, other, asking, NUMBER if goal == COUNT_PAIRS else KEYS if goal == BIN_PAIRS else
        MASKS if goal == FIND_CORES or goal == LINK_CORES else HITS)
    if count == 0:
        return
    walk.steps -= count >> 7
    if goal == COUNT_PAIRS:
        walk.found += count
        if not walk.moved and other != &walk.own_side:
            keep_meeting(walk, other.leaf)
    elif goal == LIST_PAIRS:
        list_pairs(walk, other, count)
    elif goal == BIN_PAIRS:
        bin_pairs(walk, count, least)
    elif goal == FIND_CORES:
        add_degrees(walk, asking, 0)
    elif goal == LINK_CORES:
        link_cores(walk, other, asking)
    else:
        attach_borders(walk, other.leaf, count)


cdef inline void meet_leaf(Walk* walk, Meeting meeting, double least, int axes, bint plain,
                           bint sized) noexcept nogil:
    cdef Side other = Side(meeting.leaf, leaf_points(walk.join, meeting.leaf.block), &every_slot[0],
                           members_of(walk.join, meeting.leaf, False))
    if count_bits(meeting.asking) >= WORTH_PACKING:
        other = pack(walk, &walk.other, other.leaf, other.members, True, axes, plain, sized)
    if other.members:
        meet(walk, &other, meeting.asking, least)


cdef inline void prefetch_points(const Block* leaf, int axes) noexcept nogil:
    prefetch(leaf)
    prefetch_words(point_column(leaf, VALUES, LEAF_SLOTS), axes * LEAF_SLOTS)


cdef inline bint take_link(Walk* walk, Py_ssize_t span, double least,
                           double greatest) noexcept nogil:
    """Count all the entries below a link, which are in reach of every own point, if that can be."""
    cdef Py_ssize_t number
    if walk.join.goal == COUNT_PAIRS:
        walk.found += walk.own_count * span
        walk.join.meeting_counts[walk.number] += 0 if walk.moved else KEPT_MEETINGS + 1
    elif walk.join.goal == FIND_CORES:
        add_degrees(walk, walk.active, span)
    else:
        number = bin_of(walk.join, least)
        if greatest >= walk.join.edges[number]:
            return False
        walk.bin_counts[number] += walk.own_count * span
    return True


cdef inline bint take_step(Walk* walk) noexcept nogil:
    """False if the worker must stop."""
    walk.steps -= 1
    return not unlikely(walk.steps < 0) or walk.join.pause(walk)


cdef inline bint descend(Walk* walk, int axes, bint plain, bint sized) noexcept nogil:
    """Meet every leaf that the own leaf reaches in one image, but for itself in the cell itself."""
    cdef const Join* join = walk.join
    cdef Goal goal = join.goal
    cdef bint counting = not sized and (
        goal == COUNT_PAIRS or goal == BIN_PAIRS or goal == FIND_CORES)
    cdef PendingBlock stack[MAX_LEVELS * INNER_SLOTS]
    cdef PendingBlock visit
    cdef double least[INNER_SLOTS]
    cdef double greatest[INNER_SLOTS]
    cdef Py_ssize_t ranks[INNER_SLOTS + 1]
    cdef Py_ssize_t at, depth = 1, own_rank = walk.own_side.leaf.rank
    cdef Py_ssize_t own_end = own_rank + walk.own_side.leaf.block.count
    cdef unsigned bits, whole, earlier, later
    cdef Boxes boxes
    cdef RankedLeaf leaf
    cdef word asking
    cdef int slot
    if goal == LIST_PAIRS and not walk.moved and join.meeting_counts[walk.number] <= KEPT_MEETINGS:
        for at in range(join.meeting_counts[walk.number]):
            meet_leaf(walk, join.meetings[walk.number * KEPT_MEETINGS + at], 0, axes, plain, sized)
            if not take_step(walk):
                return False
        return True
    stack[0] = PendingBlock(join.top, 0, walk.active)
    while depth and walk.active:
        depth -= 1
        visit = stack[depth]
        if not take_step(walk):
            return False
        boxes, bits, whole, at = link_boxes(join, visit.inner, 0), 0, 0, 0
        while at < visit.inner.count:
            bits |= boxes_in_reach(walk, own_box(walk), boxes, at, False, least, axes, plain,
                                   sized) << at
            if counting:
                vstore(greatest + at, box_keys(walk, own_box(walk), boxes, at, False,
                                               FARTHEST_SIDE, axes, plain))
                whole |= at_most(vload(greatest + at), splat(join.bound)) << at
            at += LANES
        bits &= links_taking_part(join, visit.inner, False)
        if not bits:
            continue
        whole &= links_taking_part(join, visit.inner, True)
        ranks[0], earlier, later = visit.rank, 0, 0
        for slot in range(INNER_SLOTS):  # The spans of unused slots are never looked at.
            ranks[slot + 1] = ranks[slot] + links(visit.inner, join.width, SPAN)[slot]
            earlier |= <unsigned>(ranks[slot + 1] <= own_end) << slot
            later |= <unsigned>(ranks[slot] >= own_end) << slot
        if wants_each_pair_once(goal) and not walk.moved:
            bits, whole = bits & ~earlier, whole & later
        while bits and walk.active:
            slot = low_bit(bits)
            bits &= bits - 1
            leaf = RankedLeaf(child(visit.inner, join.width, slot), ranks[slot])
            if goal == FIND_CORES and not walk.moved and ranks[slot] <= own_rank < ranks[slot + 1]:
                if visit.inner.level == 1:
                    continue
            elif whole >> slot & 1 and take_link(walk, ranks[slot + 1] - ranks[slot], least[slot],
                                                 greatest[slot]):
                continue
            if goal == LINK_CORES and is_united_with(walk, ranks[slot], ranks[slot + 1]):
                continue
            if visit.inner.level == 1:
                prefetch_points(leaf.block, axes)
            boxes, asking, at = link_boxes(join, visit.inner, slot), 0, 0
            while at < walk.own_count:
                asking |= <word>points_in_reach(walk, packed_points(&walk.own), boxes, at, True,
                                                axes, plain, sized) << at
                at += LANES
            asking &= visit.asking & walk.active
            if asking and visit.inner.level > 1:
                stack[depth] = PendingBlock(leaf.block, leaf.rank, asking)
                depth += 1
            elif asking:
                meet_leaf(walk, Meeting(leaf, asking), least[slot], axes, plain, sized)
                if not take_step(walk):
                    return False
    return True


cdef bint search_image(Walk* walk) noexcept nogil:
    """False if the worker must stop."""
    cdef int axes = walk.join.space.axes
    cdef bint sized = walk.join.size_value >= 0
    if not has_plain_keys(walk.join):
        return descend(walk, axes, False, sized)
    if axes == 2 and not sized:
        return descend(walk, 2, True, False)
    if axes == 3 and not sized:
        return descend(walk, 3, True, False)
    return descend(walk, axes, True, sized)


cdef void images_in_reach(const Walk* walk, double* first, double* last) noexcept nogil:
    """For each row of the lattice, the least and the greatest step that the own box may reach."""
    cdef const Lattice* lattice = walk.join.lattice
    cdef double low, high, a, b, size, reach
    cdef int row, axis
    for row in range(lattice.rank):
        low = high = size = 0
        for axis in range(walk.join.space.axes):
            a = walk.box[axis][0] * lattice.dual[row][axis]
            b = walk.box[axis][1] * lattice.dual[row][axis]
            low, high, size = low + min(a, b), high + max(a, b), size + max(fabs(a), fabs(b))
        # Wrapped points have fractional coordinates from 0 to 1, but for rounding.
        reach = walk.join.radius * lattice.planes[row] + 1e-6 + min(1e-14 * size, 1)
        first[row] = -floor(1 + reach - min(max(low, 0), 1))
        last[row] = floor(reach + min(max(high, 0), 1))


cdef bint search_other_images(Walk* walk) noexcept nogil:
    cdef const Lattice* lattice = walk.join.lattice
    cdef double first[MAX_AXES]
    cdef double last[MAX_AXES]
    cdef double leading
    cdef int axis, row = 0
    images_in_reach(walk, first, last)
    if wants_each_pair_once(walk.join.goal):
        first[0] = 0
    memcpy(walk.image, first, 8 * lattice.rank)
    walk.moved = True
    while row < lattice.rank and walk.active:
        leading = 0
        for row in range(lattice.rank):
            leading = leading or walk.image[row]
        if leading > 0 or (leading < 0 and not wants_each_pair_once(walk.join.goal)):
            for axis in range(walk.join.space.axes):
                walk.offset[axis] = 0
                for row in range(lattice.rank):
                    walk.offset[axis] += walk.image[row] * lattice.basis[row][axis]
            if not search_image(walk):
                return False
        elif not take_step(walk):
            return False
        row = 0
        while row < lattice.rank and walk.image[row] >= last[row]:
            walk.image[row] = first[row]
            row += 1
        if row < lattice.rank:
            walk.image[row] += 1
    return True


cdef void start_leaf(Walk* walk, Py_ssize_t number) noexcept nogil:
    """Make a leaf the own one."""
    cdef const Join* join = walk.join
    cdef RankedLeaf leaf = join.leaves[number]
    cdef Packing* own = &walk.own
    cdef int at
    walk.own_side = pack(walk, own, leaf, members_of(join, leaf, True), False, join.space.axes,
                         True, join.size_value >= 0)
    walk.active, walk.own_count = walk.own_side.members, count_bits(walk.own_side.members)
    walk.moved, walk.number = False, number
    for at in range(MAX_AXES):
        walk.image[at] = walk.offset[at] = 0
    if walk.own_count:
        for at in range(join.space.axes):
            extremes(<word*>own.values[at], <word*>own.values[at], walk.own_count, False,
                     <word*>walk.box[at])
        if join.size_value >= 0:
            extremes(<word*>own.sizes, <word*>own.sizes, walk.own_count, False,
                     <word*>walk.box[MAX_AXES])
    if join.goal == COUNT_PAIRS:
        join.meeting_counts[number] = 0
    elif join.goal == LIST_PAIRS:
        walk.found = join.offsets[number]
    elif join.goal == FIND_CORES:
        memset(walk.degrees, 0, sizeof(walk.degrees))
    elif join.goal == ATTACH_BORDERS:
        for at in range(walk.own_count):
            walk.border_distances[own.slots[at]] = INFINITY
            join.skips[leaf.rank + own.slots[at]] = -1


cdef bint join_leaves(void* state, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Walk from each of some leaves. False if the worker must stop."""
    cdef Walk* walk = <Walk*>state
    cdef const Join* join = walk.join
    cdef Py_ssize_t number, before
    for number in range(start, stop):
        if join.goal == LIST_PAIRS and join.offsets[number] == join.offsets[number + 1]:
            continue
        start_leaf(walk, number)
        before = walk.found
        if walk.active and join.goal != LINK_CORES and join.goal != ATTACH_BORDERS:
            meet(walk, &walk.own_side, walk.active, 0)
        if not take_step(walk):
            return False
        if join.goal == FIND_CORES:
            memcpy(walk.near_own, walk.near, sizeof(walk.near))
        if walk.active and not search_image(walk):
            return False
        if walk.active and join.lattice != NULL and not search_other_images(walk):
            return False
        if join.goal == COUNT_PAIRS:
            join.offsets[number + 1] = walk.found - before
        elif join.goal == FIND_CORES:
            mark_cores(walk)
    return True
