# Building a large list a bucket at a time, on several threads. O(n).
#
# Sorting all the rows and then fetching each for its leaf would cost a cache miss a row. Instead:
#   1. A sample of the heads divides them into buckets, ranges whose rows fit in cache.
#   2. The rows of each bucket are counted, which gives it a home in the new list's own memory.
#   3. The columns that leaves store are dealt out to the homes, and the batch's memory is freed.
#   4. Each bucket is copied aside, sorted, and made into leaves. Those fill its home, and the rest
#      go after the last home.
# No step depends on which thread takes which part, so the list is the same on any number.

cdef enum:
    PART_ROWS = 65536  # What a thread takes at a time. A batch of no more is sorted whole.
    ROWS_PER_SAMPLE = 128
    MAX_SAMPLES = 65536
    MAX_PARTS = 256
    TILE_ROWS = 128  # Rows that stay in the nearest cache between two loops over them.
    # A bucket spans this many samples or more, so that it has enough rows for a leaf.
    LEAST_SAMPLES = 24
    USUAL_SAMPLES = 64
    GUIDE_BITS = 12
    GUIDE_CELLS = 4096

cdef struct Ranges:  # Of heads, one for each bucket.
    Py_ssize_t count
    word* greatest
    # The guide has the first bucket that meets each cell of 2**shift heads, from `base` on.
    uint16_t* guide
    word base
    int shift

cdef struct Bucket:
    Py_ssize_t rows
    Py_ssize_t home  # The number of its first leaf in the list's memory.
    Py_ssize_t first_link
    Py_ssize_t leaves

cdef struct Build:
    const List* items
    Rows rows
    Ranges ranges
    Bucket* buckets
    uint16_t* bucket_of  # For each row.
    Py_ssize_t part_rows
    word* places  # For each part and bucket: its count of rows, and later where the next goes.
    char* memory
    size_t leaf_bytes
    int stored  # How many of a row's columns leaves store: its last.
    word* links  # To the leaves, each as its number until the memory has stopped moving.
    Py_ssize_t leaves_taken, links_taken, failures  # Used only through fetch_add by the threads.
    word** scratch  # For each thread, with its size in its first word.


cdef inline word guide_cell(const Ranges* ranges, word head) noexcept nogil:
    return min(max(head, ranges.base) - ranges.base >> ranges.shift, <word>GUIDE_CELLS - 1)


cdef inline Py_ssize_t bucket_for(const Ranges* ranges, word head) noexcept nogil:
    cdef word cell = guide_cell(ranges, head)
    cdef Py_ssize_t bucket = ranges.guide[cell]
    bucket += head > ranges.greatest[bucket]
    if head > ranges.greatest[bucket]:
        bucket += count_below(ranges.greatest + bucket, ranges.guide[cell + 1] - bucket, head)
    return bucket


cdef void take_sample(const Order* order, const Rows* rows, Py_ssize_t count,
                      word* heads) noexcept nogil:
    """The heads of rows that are evenly spread, but with no period."""
    cdef word tile[(TILE_ROWS + 1) * MAX_WIDTH]
    cdef Py_ssize_t at, some, done = 0, step = rows.count // count, width = rows.width
    cdef word row
    while done < count:
        some = min(count - done, TILE_ROWS)
        for at in range(some):
            multiply((done + at) * 0x9E3779B97F4A7C15ULL, step, &row)
            copy_words(tile + at * width, rows.data + ((done + at) * step + row) * width, width)
        derive_heads(order, tile, some)
        for at in range(some):
            heads[done + at] = tile[at * width + HEAD]
        done += some


cdef Scratch choose_ranges(const Order* order, Ranges* ranges, const Rows* rows):
    """Returns the ranges' memory, or None if so many heads tie that buckets would not help."""
    cdef Py_ssize_t count = min(rows.count // ROWS_PER_SAMPLE, MAX_SAMPLES)
    cdef Py_ssize_t at, start = 0, stop = 0
    cdef Scratch memory = scratch(2 * count + GUIDE_CELLS // 4 + 1)
    cdef word* sample = memory.words
    cdef word low, high
    take_sample(order, rows, count, sample)
    radix_sort(sample, count, sample + count, False)
    ranges[0] = Ranges(0, sample + count, <uint16_t*>(sample + 2 * count), sample[LEAST_SAMPLES],
                       0)
    while count - stop > USUAL_SAMPLES:
        low = sample[stop + LEAST_SAMPLES - 1]
        stop = min(stop + USUAL_SAMPLES, count - LEAST_SAMPLES)
        high = sample[stop]
        if low != high:  # End the bucket where blocks would be cut.
            high = boundary_between(low, high)
            start = stop = start + count_below(sample + start, stop - start, high)
            ranges.greatest[ranges.count] = high - 1
            ranges.count += 1
        elif 4 * (stop - start) > count:
            return None
        else:
            stop -= LEAST_SAMPLES - 1
    ranges.greatest[ranges.count] = ~(<word>0)
    ranges.count += 1
    ranges.shift = max(top_bit(sample[count - LEAST_SAMPLES] - ranges.base | 1) + 1 - GUIDE_BITS, 0)
    start = 0
    for at in range(ranges.count):
        while start <= <Py_ssize_t>guide_cell(ranges, ranges.greatest[at]):
            ranges.guide[postincrement(start)] = at
    while start <= GUIDE_CELLS:
        ranges.guide[postincrement(start)] = ranges.count - 1
    return memory


cdef bint count_rows(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Build build = (<Build*>context)[0]  # A copy, which the stores below cannot alias.
    cdef word* counts = build.places + start // build.part_rows * build.ranges.count
    cdef size_t row_bytes = 8 * build.stored, offset = start * row_bytes
    cdef Py_ssize_t row, bucket, some
    while offset < stop * row_bytes:  # Share out the page faults, or the first to deal takes all.
        build.memory[offset] = 0
        offset += 4096
    memset(counts, 0, 8 * build.ranges.count)
    while start < stop:
        some = min(stop - start, TILE_ROWS)
        derive_heads(build.items.order, build.rows.data + start * build.rows.width, some)
        for row in range(start, start + some):
            bucket = bucket_for(&build.ranges, build.rows.data[row * build.rows.width + HEAD])
            build.bucket_of[row] = bucket
            counts[bucket] += 1
        start += some
    return True


cdef inline Py_ssize_t home_leaves(const Bucket* bucket) noexcept nogil:
    return (bucket.rows + LEAF_SLOTS - 1) // LEAF_SLOTS


cdef void assign_homes(Build* build, Py_ssize_t parts) noexcept nogil:
    """Within a home the parts keep their order, so rows that tie do too."""
    cdef Py_ssize_t number, part, count
    cdef Bucket* bucket
    cdef word* place
    for number in range(build.ranges.count):
        bucket = build.buckets + number
        bucket[0] = Bucket(0, build.leaves_taken, 0, 0)
        for part in range(parts):
            place = build.places + part * build.ranges.count + number
            count = place[0]
            place[0] = bucket.home * build.leaf_bytes // 8 + bucket.rows * build.stored
            bucket.rows += count
        build.leaves_taken += home_leaves(bucket)


cdef inline void deal(Build build, Py_ssize_t start, Py_ssize_t stop, int width) noexcept nogil:
    cdef word* places = build.places + start // build.part_rows * build.ranges.count
    cdef const word* source = build.rows.data + build.rows.width - width
    cdef word* target
    cdef Py_ssize_t row
    for row in range(start, stop):
        target = <word*>build.memory + places[build.bucket_of[row]]
        places[build.bucket_of[row]] += width
        prefetch_write(target + 16 + 2 * width)
        memcpy(target, source + row * build.rows.width, 8 * width)


cdef bint deal_rows(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Build* build = <Build*>context
    if build.stored == 2:
        deal(build[0], start, stop, 2)
    elif build.stored == 3:
        deal(build[0], start, stop, 3)
    elif build.stored == 4:
        deal(build[0], start, stop, 4)
    elif build.stored == 5:
        deal(build[0], start, stop, 5)
    elif build.stored == 6:
        deal(build[0], start, stop, 6)
    elif build.stored == 7:
        deal(build[0], start, stop, 7)
    else:
        deal(build[0], start, stop, build.stored)
    return True


cdef word* scratch_for(Build* build, int worker, word size) noexcept nogil:
    cdef word* memory = build.scratch[worker]
    if memory == NULL or memory[0] < size:
        free(memory)
        memory = build.scratch[worker] = <word*>allocate(8 * (size + size // 4) + 2 * CACHE_LINE)
        if memory == NULL:
            return NULL
        memory[0] = size + size // 4
    return <word*>on_cache_line(memory)


cdef void read_home(const Build* build, const word* home, const Rows* rows) noexcept nogil:
    """Make whole rows of the columns that were dealt to a home.

    Rows are copied four words at a time, so this reads and writes a little past the last.
    """
    cdef Py_ssize_t row, part, some, start = 0, width = rows.width, stored = build.stored
    cdef word* target = rows.data + width - stored
    while start < rows.count:
        soft_checkpoint(start // TILE_ROWS)
        some = min(rows.count - start, TILE_ROWS)
        prefetch_words(home + (start + TILE_ROWS) * stored, TILE_ROWS * stored)
        for part in range((stored - 1) // 4, -1, -1):
            for row in range(start, start + some):
                memcpy(target + row * width + 4 * part, home + row * stored + 4 * part, 32)
        derive_heads(build.items.order, rows.data + start * width, some)
        start += some


cdef bint load_bucket(void* context, int worker, Py_ssize_t number,
                      Py_ssize_t stop) noexcept nogil:
    cdef Build* build = <Build*>context
    cdef const Order* order = build.items.order
    cdef Bucket* bucket = build.buckets + number
    cdef int width = order.width
    cdef word* data = scratch_for(build, worker, bucket.rows * (width + 2))
    if data == NULL:
        fetch_add(&build.failures, 1)
        return False
    cdef Rows rows = Rows(data, bucket.rows, width, data + bucket.rows * width, 0)
    cdef word* ends = rows.permutation + rows.count
    read_home(build, <word*>(build.memory + bucket.home * build.leaf_bytes), &rows)
    sort_rows(order, &rows, ends, False)
    bucket.leaves = plan_blocks(order, &rows, build.items.leaf_limit, 0, ends, rows.count)
    bucket.first_link = fetch_add(&build.links_taken, bucket.leaves)

    cdef Py_ssize_t at, place = bucket.home, start = 0
    cdef word* link = build.links + bucket.first_link * width_at(order, 1)
    cdef const word* before = build.ranges.greatest + number - 1 if number else NULL
    cdef Block* leaf
    for at in range(bucket.leaves):
        soft_checkpoint(at)
        if at == home_leaves(bucket):
            place = fetch_add(&build.leaves_taken, bucket.leaves - at)
        leaf = block_in(build.memory + place * build.leaf_bytes)
        leaf[0] = empty_block(order, 0, LEAF_SLOTS)
        fill(leaf, &rows, start, ends[at])
        make_link(order, leaf, before, link)
        link[width + CHILD] = place
        start, before = ends[at], sorted_row(&rows, ends[at] - 1)
        link += width_at(order, 1)
        place += 1
    return True


cdef bint join_buckets(List* items, Build* build, word* permutation) noexcept nogil:
    """Chain the leaves, and build the levels above them. False if out of memory."""
    cdef Rows rows = Rows(build.links, 0, width_at(items.order, 1), permutation, ~(<word>0))
    cdef Py_ssize_t number, at, leaves = build.links_taken
    cdef char* memory = trim_pool(items, leaves * build.leaf_bytes, inner_bytes(items, leaves))
    cdef Block* after = NULL
    cdef word* cell
    if memory == NULL:
        return False
    for number in range(build.ranges.count):
        count_up(permutation + rows.count, build.buckets[number].leaves, 1,
                 build.buckets[number].first_link)
        rows.count += build.buckets[number].leaves
    for at in range(leaves - 1, -1, -1):
        soft_checkpoint(at)
        cell = sorted_row(&rows, at) + items.order.width + CHILD
        cell[0] = <word>block_in(memory + cell[0] * build.leaf_bytes)
        (<Block*>cell[0]).next, after = after, <Block*>cell[0]
    items.size = build.rows.count
    return load_levels(items, rows, 1)


cdef int load_by_buckets(List* items, Batch entries, Ranges ranges) except -1:
    cdef Py_ssize_t count = entries.rows.count, part_rows = max(PART_ROWS, count // MAX_PARTS)
    cdef Py_ssize_t worker, parts = (count - 1) // part_rows + 1
    cdef Py_ssize_t most_leaves = count // least_share(items.leaf_limit, 0)
    cdef Scratch buckets = scratch(ranges.count * (sizeof(Bucket) // 8 + parts))
    cdef Scratch link_memory = scratch(most_leaves * (width_at(items.order, 1) + 1))
    cdef word* scratches[MAX_WORKERS]
    cdef bint joined
    cdef Build build
    memset(scratches, 0, sizeof(scratches))
    memset(&build, 0, sizeof(build))
    build.items, build.rows, build.ranges, build.scratch = items, entries.rows, ranges, scratches
    build.buckets, build.bucket_of = <Bucket*>buckets.words, <uint16_t*>entries.rows.permutation
    build.part_rows, build.places = part_rows, <word*>(build.buckets + ranges.count)
    build.leaf_bytes, build.links = block_bytes(items.order, 0), link_memory.words + most_leaves
    build.stored = items.order.width - first_column(items.order, 0)
    # Enough for the emptiest leaves. What is not needed is never touched, and is given back.
    if not reserve_blocks(items, most_leaves * build.leaf_bytes + inner_bytes(items, most_leaves)):
        raise MemoryError
    build.memory = items.pool.fresh
    try:
        share_batch(entries, count_rows, &build, count, part_rows)
        assign_homes(&build, parts)
        share_batch(entries, deal_rows, &build, count, part_rows)
        free_rows(entries)
        share_batch(entries, load_bucket, &build, ranges.count, 1)
        with nogil:
            joined = not build.failures and join_buckets(items, &build, link_memory.words)
        if not joined:
            raise MemoryError
        if not entries.must_finish:
            check_signals()
    except BaseException:
        free_blocks(items)
        raise
    finally:
        for worker in range(MAX_WORKERS):
            free(scratches[worker])
    return 0


cdef List built_list(const List* like, Batch entries) except *:
    """As sorted_list, but it derives points' heads, and may free the rows. Not for byte keys."""
    cdef List built = like[0]
    cdef Ranges ranges
    cdef Window part = Window(0, 0)
    cdef Scratch memory = None
    if entries.rows.count > PART_ROWS:
        memory = choose_ranges(like.order, &ranges, &entries.rows)
    if memory is None:
        while next_stretch(&part, entries.rows.count):
            derive_heads(like.order, entries.row(part.start), part.count)
        return sorted_list(like, entries, not entries.must_finish)
    built.root, built.pool = &no_entries, NULL
    load_by_buckets(&built, entries, ranges)
    return built
