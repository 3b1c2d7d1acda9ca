# Sharing a large batch of inserts or erasures among workers. Not for byte keys.
#
# The sorted rows are divided among branches of the list, and each worker changes one branch at a
# time as if it were a list of its own. Rows that would split or merge a block are left for the
# caller, so no block above a branch changes meanwhile. The division does not depend on the number
# of workers, and so neither does the list.

cdef enum:
    SHARED_ROWS = 4096  # A batch of fewer is not worth a thread.
    BRANCHES_WANTED = 12
    MAX_BRANCHES = 256

cdef struct Branch:  # A link, and the positions of the rows that a worker is to apply below it.
    Block* inner
    int slot
    Py_ssize_t start, stop
    Py_ssize_t done
    Py_ssize_t ties

cdef struct Division:
    const List* items
    Rows rows
    word* waiting  # Sort keys of the rows that were left, each branch's from its `start` on.
    bint inserting
    int count, room
    Branch branches[MAX_BRANCHES]  # Each comes after those below it.


cdef void divide_rows(Division* job, Block* inner, Py_ssize_t start,
                      Py_ssize_t stop) noexcept nogil:
    """List the branches below a block. One with many rows is divided further, and keeps none."""
    cdef const Order* order = job.items.order
    cdef Py_ssize_t low, high, middle
    cdef int slot
    job.room -= inner.count
    while start < stop:
        slot = find_slot(order, inner, sorted_row(&job.rows, start), True)
        low, high = start + 1, stop
        while low < high:
            middle = (low + high) // 2
            if find_slot(order, inner, sorted_row(&job.rows, middle), True) == slot:
                low = middle + 1
            else:
                high = middle
        if (inner.level > 2 and job.room >= INNER_SLOTS
                and low - start > job.rows.count // BRANCHES_WANTED):
            divide_rows(job, child(inner, order.width, slot), start, low)
            start = low
        job.branches[postincrement(job.count)] = Branch(inner, slot, start, low, 0, 0)
        start = low


cdef bint apply_to_branch(void* context, int worker, Py_ssize_t number,
                          Py_ssize_t stop) noexcept nogil:
    """Apply a branch's rows, and leave the sort keys of those that are done at its start."""
    cdef Division* job = <Division*>context
    cdef Branch branch = job.branches[number]
    cdef List part = job.items[0]
    cdef const word* keys[RUN_ROWS]
    cdef int waiting[RUN_ROWS]
    cdef word* sort_keys = job.rows.permutation + branch.start
    cdef word* left_out = job.waiting + branch.start
    cdef Py_ssize_t start = 0, total = branch.stop - branch.start
    cdef int at, count, left, seen
    part.root = child(branch.inner, part.order.width, branch.slot)
    # Once most rows have to wait, as when they all go to one leaf, the rest are not tried.
    while start < total and 2 * branch.done >= start:
        count = start_run(&job.rows, branch.start + start, branch.stop, keys)
        left, seen = apply_run(&part, keys, count, job.inserting, waiting, &branch.ties), 0
        for at in range(count):
            if seen < left and waiting[seen] == at:
                left_out[start + at - branch.done] = sort_keys[start + at]
                seen += 1
            else:
                sort_keys[postincrement(branch.done)] = sort_keys[start + at]
        start += count
        if start % (4 * RUN_ROWS) == 0:
            pause_if_due()
    memcpy(left_out + start - branch.done, sort_keys + start, 8 * (total - start))
    job.branches[number] = branch
    return True


cdef Py_ssize_t apply_to_branches(List* items, Batch batch, bint inserting,
                                  Py_ssize_t* ties) noexcept:
    """Insert or erase most of a large sorted batch, and return how many rows that was.

    The batch's permutation then has those rows first and the others after, each part in order.
    """
    cdef word* permutation = batch.rows.permutation
    cdef Py_ssize_t done = 0, end = 0
    cdef Division job
    cdef Branch branch
    cdef Team team
    # Where links must repeat live entries, an erasure may reach above its branch.
    if batch.rows.count < SHARED_ROWS or items.root.level < 2 or items.order.context != NULL:
        return 0
    job.items, job.rows, job.waiting = items, batch.rows, permutation + batch.capacity
    job.inserting, job.count, job.room = inserting, 0, MAX_BRANCHES
    divide_rows(&job, items.root, 0, batch.rows.count)
    team = Team(apply_to_branch, &job, job.count, 1, 1, 0, 0, 1, NULL, NULL, True, True)
    run_team(&team, min(batch.workers, job.count))
    for branch in job.branches[:job.count]:
        refresh(items.order, branch.inner, branch.slot)
        memmove(permutation + done, permutation + branch.start, 8 * branch.done)
        done += branch.done
        ties[0] += branch.ties
    items.size += done if inserting else -done
    end = done
    for branch in job.branches[:job.count]:
        memcpy(permutation + end, job.waiting + branch.start,
               8 * (branch.stop - branch.start - branch.done))
        end += branch.stop - branch.start - branch.done
    return done
