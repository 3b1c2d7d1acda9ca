# The distances of a Vector field's documents from a query.
#
# One matrix product gives each distance to within a known error, and only the rows that this leaves
# in doubt are measured, one by one in float64. So no answer depends on the matrix's type, or on how
# BLAS adds.

ctypedef fused real:
    float
    double

cdef enum:
    PRODUCT_CELLS = 1 << 23  # Of the matrix, multiplied between two pauses.

cdef enum VectorMetric:
    SQUARED_L2
    INNER_PRODUCT
    COSINE

cdef struct Scan:  # One query, and the matrix that it is measured against.
    VectorMetric metric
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
    """Eight running sums, so that compilers can vectorise the loop."""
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


cdef inline double distance_from(const Scan* scan, const real* matrix,
                                 Py_ssize_t row) noexcept nogil:
    if scan.metric == SQUARED_L2:
        return sum_of_terms(matrix + row * scan.dims, scan.query, scan.dims, True)
    cdef double product = sum_of_terms(matrix + row * scan.dims, scan.query, scan.dims, False)
    if scan.metric == INNER_PRODUCT:
        return 1 - product
    return max(0.0, min(1 - product / (scan.lengths[row] * scan.length), 2.0))


cdef double exact_distance(const Scan* scan, Docs docs, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t row = scan.rows[docs.items[at]], size = scan.dims * (8 - 4 * scan.narrow)
    if scan.products == NULL:
        at = scan.rows[docs.items[min(at + 2, docs.count - 1)]]
        prefetch_words(<word*>(<char*>scan.matrix + at * size), min(size // 8, 128))
    if scan.narrow:
        return distance_from(scan, <const float*>scan.matrix, row)
    return distance_from(scan, <const double*>scan.matrix, row)


cdef inline double rough_distance(const Scan* scan, uint32_t doc, double* error) noexcept nogil:
    if scan.products == NULL:
        error[0] = INFINITY
        return 0
    cdef Py_ssize_t row = scan.rows[doc]
    cdef double length = scan.lengths[row], slack = length * scan.slope + scan.least, both
    cdef double product = scan.scale * ((<float*>scan.products)[row] if scan.narrow
                                        else (<double*>scan.products)[row])
    if scan.metric == SQUARED_L2:
        both = length * length + scan.length * scan.length
        error[0] = 2 * slack + 2 * (scan.dims + 4) * DBL_EPSILON * both + 1e-300
        return both - 2 * product
    if scan.metric == INNER_PRODUCT:
        error[0] = slack + 2 * DBL_EPSILON
        return 1 - product
    error[0] = slack / (length * scan.length)
    return 1 - product / (length * scan.length)


cdef class VectorColumn(FieldColumn):
    cdef public cnp.ndarray matrix  # Of float32 or float64, with `count` rows in use.
    cdef public cnp.ndarray lengths  # By row.
    cdef public cnp.ndarray rows  # By doc.
    cdef public Py_ssize_t count
    cdef VectorMetric metric

    def __init__(self, str metric):
        self.metric = <VectorMetric><int>("l2", "ip", "cosine").index(metric)

    @cython.final
    cdef object _prepare(self, Scan* scan, object vector, DocSet listed, bint guessing):
        """Set up a scan of some docs. The caller must keep the result, which it points into."""
        cdef cnp.ndarray query = contiguous(vector, cnp.NPY_FLOAT64), products
        cdef Py_ssize_t at, step
        scan.metric, scan.dims = self.metric, (<object>self.matrix).shape[1]
        scan.narrow = cnp.PyArray_ITEMSIZE(self.matrix) == 4
        cdef int kind = cnp.NPY_FLOAT32 if scan.narrow else cnp.NPY_FLOAT64
        if cnp.PyArray_SIZE(query) != scan.dims:
            raise ValueError(f"expected {scan.dims} numbers")
        scan.matrix = cells_of(self.matrix, kind, self.count * scan.dims)
        scan.lengths = <double*>cells_of(self.lengths, cnp.NPY_FLOAT64, self.count)
        scan.rows = <int64_t*>cells_of(self.rows, cnp.NPY_INT64, listed.top())
        for at in range(listed.count):
            if unlikely(not 0 <= scan.rows[listed.items[at]] < self.count):
                raise RuntimeError("a document's row is outside the matrix")
        scan.query = <double*>words_of(query)
        scan.length = sqrt(sum_of_terms(scan.query, scan.query, scan.dims, False))
        scan.products = NULL
        if not guessing:
            return query
        cdef double terms = 2 * (scan.dims + 4)
        scan.scale = greatest_size(query) or 1
        scan.slope = terms * (FLT_EPSILON if scan.narrow else DBL_EPSILON) * scan.length
        scan.least = terms * (FLT_MIN if scan.narrow else DBL_MIN) * scan.scale
        scaled, products = contiguous(query / scan.scale, kind), new_vector(self.count, kind)
        matrix, step = self.matrix[:self.count], PRODUCT_CELLS // scan.dims + 1
        for at in range(0, self.count, step):
            pause()
            matrix[at:at + step].dot(scaled, products[at:at + step])
        scan.products = words_of(products)
        return query, products

    def nearest(self, vector, Py_ssize_t wanted, DocSet within not None):
        """Distances by doc, the nearest first."""
        cdef DocSet listed = as_list(in_both(within, self.present))
        cdef Docs docs = listed.view()
        cdef Best best = new_best(max(min(wanted, docs.count), 0))
        cdef double error, bar = INFINITY
        cdef Scan scan
        cdef Py_ssize_t at
        _owner = self._prepare(&scan, vector, listed,
                               5 * docs.count > self.count and 0 < best.count < docs.count // 4)
        if best.count == 0:
            return {}
        for at in range(docs.count):
            checkpoint(at)
            if unlikely(not rough_distance(&scan, docs.items[at], &error) - error > bar):
                best.offer(~float_key(exact_distance(&scan, docs, at)), docs.items[at])
                bar = INFINITY if best.items.doc == NO_DOC else key_float(~best.items.key)
        best.finish()
        distances = {}
        for at in range(best.count):
            checkpoint(at)
            distances[best.items[at].doc] = key_float(~best.items[at].key)
        return distances

    def near(self, vector, double radius, DocSet within not None):
        cdef DocSet listed = as_list(in_both(within, self.present)), found = new_list(listed.count)
        cdef Docs docs = listed.view()
        cdef double error, guess
        cdef Scan scan
        cdef Py_ssize_t at
        _owner = self._prepare(&scan, vector, listed, 5 * docs.count > self.count)
        for at in range(docs.count):
            checkpoint(at)
            guess = rough_distance(&scan, docs.items[at], &error)
            if guess + error <= radius or (
                    not guess - error > radius and exact_distance(&scan, docs, at) <= radius):
                found.items[found.count] = docs.items[at]
                found.count += 1
        return found
