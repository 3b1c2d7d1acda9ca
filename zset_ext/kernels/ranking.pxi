# Putting hits in order of (distance, id).

cdef enum:
    # Up to this many, counting the hits before each beats a sort.
    COUNTED_RANKS = 48 + 112 * (LANES > 2)

cdef struct Ranking:  # Hits in order, in a worker's scratch space.
    double* numbers  # Their distances, or their keys.
    int64_t* ids


cdef inline void measure_all(Metric metric, const double* keys, Py_ssize_t count,
                             double* distances) noexcept nogil:
    """Lanes past the last hit become infinite."""
    cdef Py_ssize_t at = 0
    cdef unsigned live
    while at < count:
        live = first_lanes(count - at)
        vstore(distances + at, choose(
            live, distances_of(metric, choose(live, vload(keys + at), splat(0))), splat(INFINITY)))
        at += LANES


cdef bint measure_many(const Job* job, HitBuffer* found, const double* keys, Py_ssize_t count,
                       double* distances) noexcept nogil:
    """As `measure_all`, with pauses. False if the worker must stop."""
    cdef Py_ssize_t at = 0, part
    while at < count:
        part = min(count - at, HITS_PER_PAUSE)
        measure_all(job.space.metric, keys + at, part, distances + at)
        at += part
        if not take_steps(job, found, part // HITS_PER_STEP):
            return False
    return True


cdef inline void count_less(const double* numbers, Py_ssize_t count, int64_t* ranks) noexcept nogil:
    """For each number, how many are less. Works on two whole vectors at a time."""
    cdef Py_ssize_t at = 0, other
    cdef vec first, second, first_counts, second_counts
    while at < count:
        first, second = vload(numbers + at), vload(numbers + at + LANES)
        first_counts = second_counts = splat_int(0)
        for other in range(count):
            first_counts = tally_less(first_counts, splat(numbers[other]), first)
            second_counts = tally_less(second_counts, splat(numbers[other]), second)
        vstore(ranks + at, first_counts)
        vstore(ranks + at + LANES, second_counts)
        at += 2 * LANES


cdef void break_ties(const double* distances, const int64_t* ids, Py_ssize_t count,
                     int64_t* ranks) noexcept nogil:
    """Add to each rank the hits at the same distance with a lower id."""
    cdef Py_ssize_t hit, at
    for hit in range(count):
        at = 0
        while at < count:
            ranks[hit] += count_lanes(
                ints_equal(vload(distances + at), splat(distances[hit]))
                & ints_above(splat_int(ids[hit]), vload(ids + at)))
            at += LANES


cdef bint sort_hits(const Job* job, HitBuffer* found, const double* keys, const int64_t* ids,
                    Py_ssize_t count, Py_ssize_t capacity, bint as_keys) noexcept nogil:
    """`rank_hits` for many. The scratch space is five arrays of `capacity` words.

    The first two take the result, and the others (distance, id) pairs and their permutation.
    """
    cdef word* numbers = found.scratch
    cdef word* ordered_ids = numbers + capacity
    cdef Rows pairs = Rows(numbers + 2 * capacity, count, 2, numbers + 4 * capacity, 0)
    cdef Py_ssize_t hit, place
    if not measure_many(job, found, keys, count, <double*>numbers):
        return False
    for hit in range(count):
        pairs.data[2 * hit + HEAD], pairs.data[2 * hit + ID] = numbers[hit], ids[hit]
        if unlikely((hit + 1) % HITS_PER_PAUSE == 0) and not job.pause(job, found):
            return False
    job.sort_pairs(&pairs, ordered_ids)
    for place in range(count):
        hit = pairs.permutation[place] & pairs.mask
        numbers[place] = bits_of(keys[hit]) if as_keys else pairs.data[2 * hit + HEAD]
        ordered_ids[place] = pairs.data[2 * hit + ID]
        if unlikely((place + 1) % HITS_PER_PAUSE == 0) and not job.pause(job, found):
            return False
    return take_steps(job, found, count // 4)


cdef bint rank_hits(const Job* job, HitBuffer* found, const double* keys, const int64_t* ids,
                    Py_ssize_t count, bint as_keys, Ranking* ranking) noexcept nogil:
    """Put hits in order, with their distances or else `as_keys`. False if the worker must stop."""
    cdef Py_ssize_t capacity = (count | 15) + 17, hit, total = 0
    if unlikely(found.scratch_capacity < 5 * capacity) and not job.make_scratch(found,
                                                                                5 * capacity):
        return False
    cdef Ranking ordered = Ranking(<double*>found.scratch, <int64_t*>found.scratch + capacity)
    cdef double* distances = <double*>found.scratch + 2 * capacity
    cdef int64_t* ranks = <int64_t*>found.scratch + 3 * capacity
    ranking[0] = ordered
    if count > COUNTED_RANKS:
        return sort_hits(job, found, keys, ids, count, capacity, as_keys)
    measure_all(job.space.metric, keys, count, distances)
    count_less(distances, count, ranks)
    for hit in range(count):
        total += ranks[hit]
    if unlikely(2 * total != count * (count - 1)):
        break_ties(distances, ids, count, ranks)
    for hit in range(count):
        ordered.numbers[ranks[hit]] = keys[hit] if as_keys else distances[hit]
        ordered.ids[ranks[hit]] = ids[hit]
    return True
