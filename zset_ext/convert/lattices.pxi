# From the rows of a periodic cell to its Lattice: a reduced basis, and the dual of that.

cdef double SLANTED_LIMIT = 1e50  # Products of four lengths, and their inverses, stay finite.


cdef inline double dot_product(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline void cross_product(const double* a, const double* b, double* c) noexcept nogil:
    c[0], c[1], c[2] = (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                        a[0] * b[1] - a[1] * b[0])


cdef int refuse_singular() except -1:
    raise ValueError("the cell is singular: its periodic rows must be linearly independent and "
                     "nonzero; use periodic= to mark a row that does not wrap")


cdef double find_dual(Lattice* lattice) noexcept:
    """Write the dual of a basis in 3 dimensions, and return its cell's volume, area or length."""
    cdef double rows[3][3]
    cdef double size
    cdef int row, axis
    for row in range(3):
        memcpy(rows[row], lattice.basis[row], sizeof(rows[row]))
    if lattice.rank == 1:
        memcpy(lattice.dual[0], rows[0], sizeof(rows[0]))
    elif lattice.rank == 2:
        cross_product(rows[0], rows[1], rows[2])
    for row in range(lattice.rank if lattice.rank > 1 else 0):
        cross_product(rows[(row + 1) % 3], rows[(row + 2) % 3], lattice.dual[row])
    size = dot_product(rows[0], lattice.dual[0])
    for row in range(lattice.rank):
        for axis in range(3):
            lattice.dual[row][axis] /= size
        lattice.planes[row] = sqrt(dot_product(lattice.dual[row], lattice.dual[row]))
    return fabs(size) if lattice.rank == 3 else sqrt(fabs(size))


cdef bint shorten_row(Lattice* lattice, int row, double nexts, double lasts) noexcept:
    """Add whole multiples of the two other rows to a row, if that makes it shorter."""
    cdef int axis, next_row = (row + 1) % 3, last_row = (row + 2) % 3
    cdef double* old = lattice.basis[row]
    cdef double new[3]
    for axis in range(3):
        new[axis] = (old[axis] + nexts * lattice.basis[next_row][axis]
                     + lasts * lattice.basis[last_row][axis])
    if not dot_product(new, new) < dot_product(old, old) * (1 - 1e-12):
        return False
    for axis in range(3):
        old[axis] = new[axis]
        lattice.rows[row][axis] += (<int64_t>nexts * lattice.rows[next_row][axis]
                                    + <int64_t>lasts * lattice.rows[last_row][axis])
    return True


cdef double best_multiple(const Lattice* lattice, int row, int other) noexcept:
    """Return the whole multiple of row `other` that, added to `row`, makes it shortest."""
    if other >= lattice.rank:
        return 0
    return -floor(0.5 + dot_product(lattice.basis[row], lattice.basis[other])
                  / dot_product(lattice.basis[other], lattice.basis[other]))


cdef void reduce_basis(Lattice* lattice) noexcept:
    """Minkowski's reduction: no row is shortened by adding the others, in any combination."""
    cdef bint changed = True
    cdef int row, signs
    while changed:
        changed = False
        for row in range(lattice.rank):
            changed |= shorten_row(lattice, row, best_multiple(lattice, row, (row + 1) % 3), 0)
            changed |= shorten_row(lattice, row, 0, best_multiple(lattice, row, (row + 2) % 3))
            for signs in range(4):
                changed |= shorten_row(lattice, row, 1 - (signs & 2), 1 - 2 * (signs & 1))


cdef int fit_slanted(Lattice* lattice) except -1:
    """Check and reduce the basis, and fill in the rest."""
    cdef double length, upright = 1, shortest = INFINITY, longest = 0
    cdef int row
    for row in range(lattice.rank):
        length = sqrt(dot_product(lattice.basis[row], lattice.basis[row]))
        if length == 0:
            refuse_singular()
        upright, shortest, longest = upright * length, min(shortest, length), max(longest, length)
    if not (1 / SLANTED_LIMIT <= shortest and longest <= min(SLANTED_LIMIT, 1e12 * shortest)):
        raise ValueError(
            "the periodic rows of a slanted cell must have lengths from 1e-50 to 1e50, "
            f"within 1e12 times each other, not from {shortest} to {longest}")
    if not find_dual(lattice) > 1e-12 * upright:
        refuse_singular()
    reduce_basis(lattice)
    find_dual(lattice)
    for row in range(lattice.rank):
        length = sqrt(dot_product(lattice.basis[row], lattice.basis[row]))
        lattice.shortest = min(lattice.shortest, length)
        lattice.longest = max(lattice.longest, length)
    return 0


cdef Scratch new_lattice(Space* space, const double* cell, const bint* periodic, int dims):
    """Give a space the periods of a (dims, dims) cell. Returns its lattice's memory, if any."""
    cdef Scratch memory = scratch(sizeof(Lattice) // 8 + 1)
    cdef Lattice* lattice = <Lattice*>memset(memory.words, 0, sizeof(Lattice))
    cdef int row, axis
    space.slanted, lattice.shortest = False, INFINITY
    for row in range(dims):
        space.period[row] = INFINITY
        if periodic[row]:
            for axis in range(dims):
                lattice.basis[lattice.rank][axis] = cell[row * dims + axis]
                space.slanted |= axis != row and cell[row * dims + axis] != 0
            lattice.rows[lattice.rank][row] = 1
            lattice.rank += 1
    space.periodic, space.lattice = lattice.rank > 0, lattice if lattice.rank else NULL
    if space.slanted:
        if dims > 3 or space.metric != EUCLIDEAN:
            raise ValueError("a slanted cell needs metric='euclidean', and 2 or 3 dimensions")
        memset(space.period, 0, sizeof(space.period))
        fit_slanted(lattice)
        return memory
    row = 0
    for axis in range(dims):
        if periodic[axis]:
            if lattice.basis[row][axis] == 0:
                refuse_singular()
            lattice.rows[row][axis] = -1 if lattice.basis[row][axis] < 0 else 1
            space.period[axis] = lattice.basis[row][axis] = fabs(lattice.basis[row][axis])
            lattice.planes[row] = lattice.dual[row][axis] = 1 / space.period[axis]
            lattice.shortest = min(lattice.shortest, space.period[axis])
            row += 1
    return memory if lattice.rank else None
