# Putting hits in order of (distance, id).

cdef enum:
    COUNTED_RANKS = 12 * LANES  # Up to this many, counting the hits before each beats a sort.

cdef struct Ranking:  # Arrays in a worker's scratch space.
    double* distances
    int64_t* ranks
    double* ordered
    int64_t* ordered_ids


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


cdef void break_ties(const Ranking* ranking, const int64_t* ids, Py_ssize_t count) noexcept nogil:
    """Add to each rank the hits at the same distance with a lower id."""
    cdef Py_ssize_t hit, at
    for hit in range(count):
        at = 0
        while at < count:
            ranking.ranks[hit] += count_lanes(
                ints_equal(vload(ranking.distances + at), splat(ranking.distances[hit]))
                & ints_above(splat_int(ids[hit]), vload(ids + at)))
            at += LANES


cdef void sort_ranks(const Job* job, const Ranking* ranking, const int64_t* ids,
                     Py_ssize_t count) noexcept nogil:
    cdef word* spare = <word*>ranking.ordered
    cdef Rows rows = Rows(spare, count, 2, spare + 2 * count, 0)
    cdef Py_ssize_t hit
    for hit in range(count):
        spare[2 * hit + HEAD] = bits_of(ranking.distances[hit])
        spare[2 * hit + ID] = ids[hit]
    job.sort_pairs(&rows, spare + 3 * count)
    for hit in range(count):
        ranking.ranks[rows.permutation[hit] & rows.mask] = hit


cdef inline void arrange(const Ranking* ranking, const double* numbers, const int64_t* ids,
                         Py_ssize_t count) noexcept nogil:
    """Copy the hits' numbers and ids, by rank, to `ordered` and `ordered_ids`."""
    cdef Py_ssize_t hit, rank
    for hit in range(count):
        rank = ranking.ranks[hit]
        ranking.ordered[rank] = numbers[hit]
        ranking.ordered_ids[rank] = ids[hit]


cdef inline bint rank_hits(const Job* job, HitBuffer* found, const double* keys, const int64_t* ids,
                           Py_ssize_t count, Ranking* ranking) noexcept nogil:
    """Find each hit's distance and rank. False if memory ran out."""
    cdef Py_ssize_t capacity = (count | 15) + 17, hit, total = 0
    if unlikely(found.scratch_capacity < 6 * capacity) and not job.make_scratch(found,
                                                                                6 * capacity):
        return False
    ranking.distances = <double*>found.scratch
    ranking.ranks = <int64_t*>found.scratch + capacity
    ranking.ordered = <double*>found.scratch + 2 * capacity
    ranking.ordered_ids = <int64_t*>found.scratch + 3 * capacity
    measure_all(job.space.metric, keys, count, ranking.distances)
    if count > COUNTED_RANKS:
        sort_ranks(job, ranking, ids, count)
        return True
    count_less(ranking.distances, count, ranking.ranks)
    for hit in range(count):
        total += ranking.ranks[hit]
    if unlikely(2 * total != count * (count - 1)):
        break_ties(ranking, ids, count)
    return True
