# The options that queries share.


cdef Ends to_ends(object inclusive) except *:
    if type(inclusive) not in (tuple, list) or len(inclusive) != 2:
        raise TypeError(f"inclusive must be a pair of bools, not {shown(inclusive)}")
    return Ends(inclusive[0], inclusive[1])


cdef Paging to_paging(object offset, object limit, bint reverse) except *:
    return Paging(whole_number(offset, "offset", 0),
                  PY_SSIZE_T_MAX if limit is None else whole_number(limit, "limit", 0), reverse)


cpdef int worker_limit(object workers, Py_ssize_t batch) except -1:
    """The most threads that `workers=` allows."""
    cdef Py_ssize_t limit = -1 if workers is None else whole_number(workers, "workers", -1)
    if limit == 0:
        raise ValueError("workers must be at least 1, or -1 or None for every core")
    if limit > 0 or batch < 2:
        return max(1, min(limit, batch, MAX_WORKERS))
    cdef const char* setting = getenv("OMP_NUM_THREADS")
    if workers is None and setting != NULL and atoi(setting) > 0:
        return min(atoi(setting), batch, MAX_WORKERS)
    return min(usable_cores(), batch, MAX_WORKERS)


cpdef double to_radius(object radius, str name) except -1:
    cdef double number = to_float(radius, name, -1, DOWN)
    if not number >= 0:
        refuse_float(name, -1, number, "is negative")
    return number


cpdef cnp.ndarray to_radii(object radii, str name, Py_ssize_t count):
    """A radius for each of `count` queries, as an array of our own."""
    radii = to_floats(radii, name, DOWN).copy()
    if radii.shape != (count,):
        raise ValueError(f"{name} must be one number, or one for each of the {count} "
                         f"queries, not of shape {radii.shape}")
    check_range(radii, name, 0, INFINITY, "is negative")
    return radii


cpdef tuple to_excluded(object exclude, Py_ssize_t count, bint single):
    """The `exclude` of `count` queries as one batch from to_ids, and how many ids each has."""
    cdef Py_ssize_t width = 1
    if not is_batch(exclude):
        exclude = [exclude] * count
    exclude = list_or_array(exclude, "exclude")
    if single and not (len(exclude) and is_batch(exclude[0])):
        exclude = [exclude]
    if len(exclude) != count:
        raise ValueError(f"exclude must have an id, or a row of ids, for each of the "
                         f"{count} queries, not {len(exclude)}")
    if isinstance(exclude, ndarray) and exclude.ndim == 2:
        width, exclude = exclude.shape[1], exclude.ravel()
    elif count and is_batch(exclude[0]):
        rows = [list(list_or_array(row, "exclude")) for row in exclude]
        width = max([len(row) for row in rows])
        exclude = [id for row in rows for id in row + [None] * (width - len(row))]
    return to_ids(exclude, "exclude", False, max(width, 1)), width
