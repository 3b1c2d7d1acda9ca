# The options that queries share.

# The most threads that start unless more are asked for: a container's CPU quota, if there is one.
cdef int DEFAULT_WORKERS = min(quota.cpu_quota() or MAX_WORKERS, MAX_WORKERS)


cdef Ends to_ends(object inclusive) except *:
    if type(inclusive) not in (tuple, list) or len(inclusive) != 2:
        raise TypeError("inclusive must be a pair of bools, for the low end and the high end, "
                        f"such as (True, False), not {shown(inclusive)}")
    return Ends(inclusive[0], inclusive[1])


cdef Paging to_paging(object offset, object limit, bint reverse) except *:
    return Paging(whole_number(offset, "offset", 0),
                  PY_SSIZE_T_MAX if limit is None else whole_number(limit, "limit", 0), reverse)


cpdef int worker_limit(object workers, Py_ssize_t batch) except -1:
    """The most threads that `workers=` allows."""
    cdef Py_ssize_t limit = -1 if workers is None else whole_number(
        workers, "workers", -PY_SSIZE_T_MAX)
    if limit == 0 or limit < -1:
        raise ValueError(f"workers must be at least 1, or -1 or None for every core, not {workers}")
    if limit > 0 or batch < 2:
        return max(1, min(limit, batch, MAX_WORKERS))
    cdef const char* setting = getenv("OMP_NUM_THREADS")
    if workers is None and setting != NULL and atoi(setting) > 0:
        return min(atoi(setting), batch, MAX_WORKERS)
    return min(usable_cores(), batch, DEFAULT_WORKERS)


cpdef double to_radius(object radius, str name) except -1:
    cdef double number = to_float(radius, name, -1, DOWN)
    if not number >= 0:
        refuse_float(name, -1, number, "is negative")
    return number


cpdef cnp.ndarray to_radii(object radii, str name, Py_ssize_t count):
    """A radius for each of `count` queries, as an array of our own."""
    if is_foreign(radii):
        radii, name = with_label(radii, name)
    radii = copy_as(to_floats(radii, name, DOWN), cnp.NPY_FLOAT64)
    if radii.shape != (count,):
        raise ValueError(f"{name} must be one number, or one for each of the {count} "
                         f"queries, not of shape {radii.shape}")
    check_range(radii, name, 0, INFINITY, "is negative")
    return radii
