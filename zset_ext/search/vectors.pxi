# The distances of a Vector field's documents from a query.
#
# One matrix product gives each distance to within a known error, and only the rows that this leaves
# in doubt are measured, one by one in float64. So no answer depends on the matrix's type, or on how
# BLAS adds.

ctypedef fused real:
    float
    double

cdef enum Likeness:
    SQUARED_GAP
    INNER_PRODUCT
    COSINE

cdef struct Gauge:
    Likeness likeness
    bint narrow  # The matrix and the products are float32.
    Py_ssize_t dims
    const void* matrix
    const double* lengths
    const int64_t* rows
    const double* query
    double length  # The query's.
    const void* products  # Of each row with the query over `scale`. NULL if it is too much work.
    double scale
    double slope  # A product is within slope * the row's length + least of the truth.
    double least


cpdef double greatest_size(vector) except -1:
    cdef cnp.ndarray numbers = contiguous(vector, cnp.NPY_FLOAT64)
    cdef double size = 0
    cdef Py_ssize_t at
    for at in range(cnp.PyArray_SIZE(numbers)):
        size = max(size, fabs((<double*>words_of(numbers))[at]))
    return size


cdef inline double summand(double a, double b, bint gaps) noexcept nogil:
    return (a - b) * (a - b) if gaps else a * b


cdef inline double sum_of_terms(const real* row, const double* query, Py_ssize_t dims,
                                bint gaps) noexcept nogil:
    """In eight lanes, which compilers can vectorise."""
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t at, lane
    for at in range(dims // 8):
        for lane in range(8):
            sums[lane] += summand(row[8 * at + lane], query[8 * at + lane], gaps)
    cdef double total = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + (
        (sums[4] + sums[5]) + (sums[6] + sums[7]))
    for at in range(dims // 8 * 8, dims):
        total += summand(row[at], query[at], gaps)
    return total


cdef inline double distance_from(const Gauge* gauge, const real* matrix,
                                 Py_ssize_t row) noexcept nogil:
    if gauge.likeness == SQUARED_GAP:
        return sum_of_terms(matrix + row * gauge.dims, gauge.query, gauge.dims, True)
    cdef double product = sum_of_terms(matrix + row * gauge.dims, gauge.query, gauge.dims, False)
    if gauge.likeness == INNER_PRODUCT:
        return 1 - product
    return max(0.0, min(1 - product / (gauge.lengths[row] * gauge.length), 2.0))


cdef double exact_distance(const Gauge* gauge, Slots slots, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t row = gauge.rows[slots.items[at]], size = gauge.dims * (8 - 4 * gauge.narrow)
    if gauge.products == NULL:
        at = gauge.rows[slots.items[min(at + 2, slots.count - 1)]]
        prefetch_words(<word*>(<char*>gauge.matrix + at * size), min(size // 8, 128))
    if gauge.narrow:
        return distance_from(gauge, <const float*>gauge.matrix, row)
    return distance_from(gauge, <const double*>gauge.matrix, row)


cdef inline double rough_distance(const Gauge* gauge, uint32_t slot, double* error) noexcept nogil:
    if gauge.products == NULL:
        error[0] = INFINITY
        return 0
    cdef Py_ssize_t row = gauge.rows[slot]
    cdef double length = gauge.lengths[row], slack = length * gauge.slope + gauge.least, both
    cdef double product = gauge.scale * ((<float*>gauge.products)[row] if gauge.narrow else
                                         (<double*>gauge.products)[row])
    if gauge.likeness == SQUARED_GAP:
        both = length * length + gauge.length * gauge.length
        error[0] = 2 * slack + 2 * (gauge.dims + 4) * DBL_EPSILON * both + 1e-300
        return both - 2 * product
    if gauge.likeness == INNER_PRODUCT:
        error[0] = slack + 2 * DBL_EPSILON
        return 1 - product
    error[0] = slack / (length * gauge.length)
    return 1 - product / (length * gauge.length)


cdef class VectorColumn(FieldColumn):
    cdef public cnp.ndarray matrix  # Of float32 or float64, with `count` rows in use.
    cdef public cnp.ndarray lengths  # By row.
    cdef public cnp.ndarray rows  # By slot.
    cdef public Py_ssize_t count

    @cython.final
    cdef object _prepare(self, Gauge* gauge, object vector, bint guessing):
        """Returns what the gauge points into."""
        cdef cnp.ndarray query = contiguous(vector, cnp.NPY_FLOAT64), products
        gauge.likeness = <Likeness><int>("l2", "ip", "cosine").index(self.field.metric)
        gauge.narrow, gauge.dims = cnp.PyArray_ITEMSIZE(self.matrix) == 4, self.matrix.shape[1]
        if cnp.PyArray_SIZE(query) != gauge.dims:
            raise ValueError(f"expected {gauge.dims} numbers")
        gauge.matrix, gauge.lengths = words_of(self.matrix), <double*>words_of(self.lengths)
        gauge.rows, gauge.query = <int64_t*>words_of(self.rows), <double*>words_of(query)
        gauge.length = sqrt(sum_of_terms(gauge.query, gauge.query, gauge.dims, False))
        gauge.products = NULL
        if not guessing:
            return query
        cdef double terms = 2 * (gauge.dims + 4)
        gauge.scale = greatest_size(query) or 1
        gauge.slope = terms * (FLT_EPSILON if gauge.narrow else DBL_EPSILON) * gauge.length
        gauge.least = terms * (FLT_MIN if gauge.narrow else DBL_MIN) * gauge.scale
        products = self.matrix[:self.count].dot(
            contiguous(query / gauge.scale, cnp.PyArray_TYPE(self.matrix)))
        gauge.products = words_of(products)
        return query, products

    def nearest(self, vector, Py_ssize_t wanted, SlotSet within not None):
        """Distances by slot, the nearest first."""
        cdef SlotSet listed = as_list(in_both(within, self.present))
        cdef Slots slots = listed.view()
        cdef Best best = new_best(max(min(wanted, slots.count), 0))
        cdef double error, bar = INFINITY
        cdef Gauge gauge
        cdef Py_ssize_t at
        _owner = self._prepare(&gauge, vector,
                               5 * slots.count > self.count and 0 < best.count < slots.count // 4)
        for at in range(slots.count if best.count else 0):
            if unlikely(not rough_distance(&gauge, slots.items[at], &error) - error > bar):
                best.offer(~float_key(exact_distance(&gauge, slots, at)), slots.items[at])
                bar = INFINITY if best.items.slot == NO_SLOT else key_float(~best.items.key)
        best.finish()
        return {best.items[at].slot: key_float(~best.items[at].key) for at in range(best.count)}

    def near(self, vector, double radius, SlotSet within not None):
        cdef SlotSet listed = as_list(in_both(within, self.present)), found = new_list(listed.count)
        cdef Slots slots = listed.view()
        cdef double error, guess
        cdef Gauge gauge
        cdef Py_ssize_t at
        _owner = self._prepare(&gauge, vector, 5 * slots.count > self.count)
        for at in range(slots.count):
            guess = rough_distance(&gauge, slots.items[at], &error)
            if guess + error <= radius or (
                    not guess - error > radius and exact_distance(&gauge, slots, at) <= radius):
                found.items[found.count] = slots.items[at]
                found.count += 1
        return found
