# Making room for a range query's hits, and handing them over.


cdef inline bint reserve_hits(const Job* job, HitBuffer* found, Py_ssize_t extra) noexcept nogil:
    return found.size + extra <= found.capacity or job.grow(job, found, extra,
                                                            job.want >= DISTANCES)


cdef bint take_whole(const Job* job, HitBuffer* found, const Block* block,
                     Py_ssize_t span) noexcept nogil:
    """Append every id below a link, untested."""
    if not reserve_hits(job, found, span):
        return False
    while block.level:
        block = child(block, job.points.order.width, 0)
    while span:
        memcpy(found.ids + found.size, column(block, ID), 8 * block.count)
        found.size += block.count
        span -= block.count
        block = block.next
        if not take_steps(job, found, 1):
            return False
    return True


cdef inline bint take_links(const Job* job, HitBuffer* found, const Block* inner,
                            unsigned bits) noexcept nogil:
    """Count or append all that is below some links. False if the worker must stop."""
    cdef int slot, width = job.points.order.width
    while bits:
        slot = low_bit(bits)
        bits &= bits - 1
        if job.want == COUNTS:
            found.size += links(inner, width, SPAN)[slot]
        elif not take_whole(job, found, child(inner, width, slot), links(inner, width, SPAN)[slot]):
            return False
    return True


cdef void deliver(const Job* job, HitBuffer* found, Py_ssize_t number) noexcept nogil:
    """Finish one query's hits, and put them where the job wants them."""
    cdef Py_ssize_t count = found.size - found.start
    cdef int64_t* ids = found.ids + found.start
    cdef double* keys = found.keys + found.start
    cdef Ranking ranking
    if job.want == DISTANCES and count <= HITS_PER_PAUSE:
        measure_all(job.space.metric, keys, count, keys)
    elif job.want == DISTANCES:
        measure_many(job, found, keys, count, keys)
    elif job.want == RANKED and count:
        if not rank_hits(job, found, keys, ids, count, False, &ranking):
            return
        copy_hits(job, found, keys, ranking.numbers, count)
        copy_hits(job, found, ids, ranking.ids, count)
    if job.offsets == NULL:
        job.counts[number] = count
        job.ids_at[number] = ids
        if job.want >= DISTANCES:
            job.distances_at[number] = keys
        found.start = found.size
    elif count:
        copy_hits(job, found, job.ids + job.offsets[number], ids, count)
        if job.want >= DISTANCES:
            copy_hits(job, found, job.distances + job.offsets[number], keys, count)
        found.size = found.start


cdef inline bint finish(const Job* job, HitBuffer* found, Py_ssize_t number) noexcept nogil:
    """After each query. False if the batch must stop."""
    cdef Py_ssize_t count = found.size - found.start
    if found.failure:
        return False
    if job.want == COUNTS:
        job.counts[number] = found.size
        found.size = 0
    else:
        deliver(job, found, number)
    found.finished_hits += count
    found.finished_queries += 1
    if unlikely(found.tested > job.max_tested):
        found.failure = TOO_MUCH_FILTERING
    return found.failure == NO_FAILURE and take_steps(job, found, 1)
