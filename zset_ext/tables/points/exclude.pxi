# The `exclude` of point queries: a row of ids for each query, held end to end.


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Exclusions:
    cdef object ids  # From to_ids, and then their numbers in the table.
    cdef Py_ssize_t count  # Of rows.
    cdef Py_ssize_t longest
    cdef cnp.ndarray starts  # Where each row starts. None if all are as long as the longest.

    cdef inline Py_ssize_t start(self, Py_ssize_t row) noexcept:
        return row * self.longest if self.starts is None else words_of(self.starts)[row]

    cdef list flatten(self, object rows):
        cdef list ids = []
        cdef Py_ssize_t number
        starts = new_vector(self.count + 1, cnp.NPY_INT64)
        words_of(starts)[0] = self.longest = 0
        for number in range(self.count):
            checkpoint(number)
            row = list_or_array(rows[number], "exclude")
            for id in list_of(row) if type(row) is ndarray and row.dtype.kind in "iu" else row:
                ids.append(id)
                checkpoint(len(ids))
            words_of(starts)[number + 1] = len(ids)
            self.longest = max(self.longest, len(ids) - <Py_ssize_t>words_of(starts)[number])
        self.starts = starts if len(ids) != self.count * self.longest else None
        return ids

    cdef int attach(self, Job* job, cnp.ndarray numbers) except -1:
        """Give a job the rows, as the numbers that the table has for the ids."""
        job.filtered, job.excluded, job.hash_seed = True, self.longest, hash_seed
        self.ids = numbers
        if self.longest > FEW_EXCLUDED:
            self.hash_long_rows(job)
        job.exclude = <int64_t*>words_of(self.ids)
        job.exclude_starts = NULL if self.starts is None else <int64_t*>words_of(self.starts)
        return 0

    cdef int hash_long_rows(self, const Job* job) except -1:
        """Replace each row of more than FEW_EXCLUDED ids with a hash table of twice the length."""
        cdef cnp.ndarray starts = new_vector(self.count + 1, cnp.NPY_INT64), slots
        cdef int64_t* ends = <int64_t*>words_of(starts)
        cdef const int64_t* ids = <int64_t*>words_of(self.ids)
        cdef Py_ssize_t row, at, length
        cdef IdTable table
        for row in range(self.count):
            checkpoint(row)
            length = self.start(row + 1) - self.start(row)
            ends[row + 1] = 2 * length if length > FEW_EXCLUDED else length
        slots = np.zeros(accumulate(ends, self.count), np.int64)
        for row in range(self.count):
            checkpoint(row)
            table = row_as_table(job, <int64_t*>words_of(slots) + ends[row],
                                 ends[row + 1] - ends[row])
            for at in range(self.start(row), self.start(row + 1)):
                checkpoint(at)
                if table.size <= FEW_EXCLUDED:
                    table.slots[at - self.start(row)] = ids[at]
                else:  # MISSING is stored as an empty slot.
                    slot_for(&table, ids[at])[0] = flip_sign(ids[at])
        self.ids, self.starts = slots, starts
        return 0

    cdef object padded(self):
        """The ids as a matrix, in which short rows end with the missing id."""
        ids = as_array(self.ids)
        if self.starts is None:
            return ids.reshape(self.count, self.longest)
        missing = {"O": None, "i": MISSING, "u": UNSIGNED_MISSING}[ids.dtype.kind]
        matrix = np.full((self.count, self.longest), missing, ids.dtype)
        matrix[np.arange(self.longest) < np.diff(self.starts)[:, None]] = ids
        return matrix


cdef Exclusions to_exclusions(object exclude, Py_ssize_t count, bint single):
    """From one id, an id or a row of ids for each of `count` queries, or a `single` query's row."""
    cdef Exclusions rows = Exclusions.__new__(Exclusions)
    exclude = list_or_array(exclude, "exclude") if is_batch(exclude) else [exclude] * count
    rows.count, rows.longest = count, 1
    if single and not (len(exclude) and is_batch(exclude[0])):
        rows.longest = len(exclude)
    elif len(exclude) != count:
        raise ValueError(f"exclude must have an id, or a row of ids, for each of the "
                         f"{count} queries, not {len(exclude)}")
    elif isinstance(exclude, ndarray) and exclude.ndim == 2:
        rows.longest, exclude = exclude.shape[1], exclude.ravel()
    elif count and is_batch(exclude[0]):
        exclude = rows.flatten(exclude)
    if rows.starts is None:
        rows.ids = to_ids(exclude, "exclude", False, max(rows.longest, 1))
    else:
        rows.ids = to_ids(exclude, "exclude with its rows joined", False)
    return rows


def excluded_ids(exclude, Py_ssize_t count, bint single):
    """The `exclude` of `count` queries, as an array with a row of ids for each."""
    return to_exclusions(exclude, count, single).padded()
