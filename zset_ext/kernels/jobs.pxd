# What the core asks of the kernels, which are compiled once for each instruction set.
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from blocks cimport Block, MAX_AXES, List, Rows
from idtable cimport IdFilter, IdTable
from machine cimport unlikely, word

cdef enum:
    # Work is counted in steps. One is the test of a block, or the handling of HITS_PER_STEP hits.
    HITS_PER_STEP = 16
    STEPS_PER_PAUSE = 2048
    HITS_PER_PAUSE = 32768
    FEW_EXCLUDED = 64  # A longer row of excluded ids is a hash table, and not a list.

cdef enum Metric:
    EUCLIDEAN
    MANHATTAN
    CHEBYSHEV
    SPHERE
    NO_METRIC

cdef enum Holding:  # What the entries of a list are.
    POINTS
    BOXES
    INTERVALS

cdef enum Relation:  # Of a box that is wanted to the query.
    IS_NEAR
    OVERLAPS
    LIES_INSIDE

cdef struct Frame:  # The grid that gives points their Morton codes.
    double origin[MAX_AXES]
    double scale[MAX_AXES]  # Sides of the grid to a unit of length.

cdef struct Lattice:  # The translations of a periodic cell. What is not in use is zero.
    int rank  # The number of periodic rows.
    double basis[MAX_AXES][MAX_AXES]  # Short rows that make the same lattice as the cell's.
    int64_t rows[MAX_AXES][MAX_AXES]  # How many of each of the cell's rows each of those is.
    double dual[MAX_AXES][MAX_AXES]  # A point times one of these is a fractional coordinate.
    double planes[MAX_AXES]  # The length of each of those: lattice planes to a unit of length.
    double shortest  # Of all translations.
    double longest  # Of a slanted basis.

# A point's values are the `axes` coordinates that are measured, and the `dims` that the user gave.
# The two are the same columns, unless the space is a sphere or has a period. A box has `dims`
# coordinates at each of two corners, which together are its `axes`.
cdef struct Space:
    Holding holds
    Metric metric
    int axes
    int dims
    int given  # The first of the user's columns, counted from the first value.
    bint periodic
    bint slanted  # It is periodic, but not along the axes.
    double period[MAX_AXES]  # Infinite for an open axis; 0 if the cell is slanted.
    const Lattice* lattice  # NULL unless it is periodic. The codec owns it.
    Frame frame

cdef enum:
    END = 2
    GROUPED_START = 3
    # A query's id is its number, above two flags.
    QUERY_FLAGS = 2
    NO_STARTS = 1  # No start is early enough for it.
    OFF_GRID = 2  # Its value lies between two keys.

cdef enum Direction:
    BOTH_WAYS
    BACKWARD
    FORWARD

cdef enum Ruler:  # How to measure from a query's value to a key.
    STEPS  # Both are integers, and a step of the keys is `ratio` steps of the values.
    FLOAT_VALUES
    FLOAT_KEYS  # With float values.

# A list of intervals, whose entries are (start, id, end), or (group, id, end, start). Starts and
# groups are keys, and no group is 0. An end is a key with its top bit flipped, so that it compares
# as an int64; that of an empty interval is the least. A list of numbers is one of instants with no
# column of ends. A query has an entry's form: the greatest start that it wants, and the least end
# or, for the nearest, its value.
cdef struct Timeline:
    bint grouped
    bint instants  # Each entry ends where it starts, and none is empty.
    int64_t least_end  # Of an entry that is not empty.
    Direction direction
    Ruler ruler
    word key_bias, value_bias  # What stands for zero.
    int64_t ratio

cdef enum Want:
    COUNTS
    IDS
    DISTANCES  # With ids.
    RANKED  # Ids and distances, nearest first.

cdef enum Failure:  # Why a worker stopped. Where workers differ, the greatest counts.
    NO_FAILURE
    STOPPED  # By a signal, or by another worker's failure.
    MUST_COUNT  # There are too many hits to keep without knowing their total.
    TOO_MUCH_FILTERING
    TOO_MANY_HITS
    SUM_OVERFLOW
    NO_MEMORY

cdef struct Condition:  # On one attribute.
    int column
    bint is_float
    bint negated
    # The least and the greatest cell of each of `count` intervals, which are sorted and apart.
    const word* bounds
    Py_ssize_t count
    Py_ssize_t step  # From one query's bounds to the next's; 0 if the queries share them.

cdef struct Where:  # An entry matches if it meets every condition. The shared ones come first.
    const Condition* conditions
    int count

cdef enum Addend:
    FLOAT_ADDENDS
    SMALL_ADDENDS  # No sum of these can overflow.
    LARGE_ADDENDS
    UNSIGNED_ADDENDS  # A cell has its top bit flipped.

cdef struct Summand:  # The attribute to add up.
    int column  # 0 for none.
    Addend kind

cdef struct Sweep:  # A walk over the entries of some ranks that match.
    const List* items
    Where where
    Py_ssize_t number  # Of the query.
    Py_ssize_t start, stop
    bint reverse
    Py_ssize_t skip  # How many matches to pass over, before any is copied.
    Py_ssize_t limit  # It stops once it has found this many. A count may go past it.
    word* target  # Where to copy `columns` columns of each match, from `first` on; or NULL.
    int first, columns
    Summand summand
    bint (*interrupted)() noexcept nogil  # If not NULL, called now and then. True ends the walk.
    Py_ssize_t found
    Py_ssize_t steps
    word sum

cdef struct HitBuffer:  # One worker's hits and scratch space.
    int64_t* ids
    double* keys
    Py_ssize_t start  # Where the current query's hits begin.
    Py_ssize_t size
    Py_ssize_t capacity
    Py_ssize_t first_capacity
    Py_ssize_t steps  # How many are left before the next pause.
    Py_ssize_t finished_hits  # The hits of the queries that it has finished,
    Py_ssize_t finished_queries  # and the queries that it has finished since its last pause.
    Py_ssize_t reported_hits  # The hits that it has added to the workers' shared count.
    Py_ssize_t tested  # Candidates tested against a filter.
    void* segments  # Each starts with a pointer to the one before.
    word* scratch
    word* scratch_memory  # NULL while `scratch` is borrowed.
    Py_ssize_t scratch_capacity
    void* workspace
    Failure failure
    char padding[64]  # Workers do not share a cache line.

cdef struct Job:
    const List* points
    const Space* space
    const Timeline* timeline  # For intervals.
    Rows queries  # Entries whose id is the query's number; a box's two corners follow the values.
    bint boxes
    bint onward  # Each of the boxes is a query, which finds only those after it in the list.
    Relation relation
    Want want
    Py_ssize_t k
    const double* reach
    Py_ssize_t reach_step  # 0 where the queries share one reach.

    bint filtered  # By `where`, `exclude` or `among`.
    Where where
    Summand summand  # Its sums take the place of counts.
    unsigned attribute_columns  # Those that these two read.
    const int64_t* exclude  # A row of ids for each query, end to end.
    const int64_t* exclude_starts  # Where each row starts, or NULL if each has `excluded` ids.
    Py_ssize_t excluded
    word hash_seed
    const IdFilter* among
    Py_ssize_t max_tested

    # `nearest` writes k places a query to ids and distances. A range query writes there at its
    # offset if offsets are known; if not, it leaves its hits with the worker, and says where.
    int64_t* ids
    double* distances
    const int64_t* offsets
    int64_t* counts
    int64_t** ids_at
    double** distances_at

    # These return False, and set the worker's failure, if it must stop.
    bint (*pause)(const Job*, HitBuffer*) noexcept nogil
    bint (*grow)(const Job*, HitBuffer*, Py_ssize_t extra, bint keys) noexcept nogil
    bint (*make_scratch)(HitBuffer*, Py_ssize_t words) noexcept nogil
    # Memory on a cache line, the same at each call, or NULL.
    void* (*workspace)(HitBuffer*, size_t size) noexcept nogil

    void (*sort_pairs)(Rows*, word* scratch) noexcept nogil

ctypedef void (*Kernel)(const Job*, HitBuffer*, Py_ssize_t start, Py_ssize_t stop) noexcept nogil

cdef struct Kernels:
    # Returns the union of the cells' bits. Cells take 4 or 8 bytes.
    word (*encode)(const void* cells, int cell_bytes, Py_ssize_t count, int dims,
                   word* codes) noexcept nogil
    void (*decode)(const word* codes, Py_ssize_t count, int dims, word* cells) noexcept nogil
    Py_ssize_t (*count_ones)(const word* bits, Py_ssize_t words) noexcept nogil
    # The positions of the ones from bit `start` on, by whole words, while there is room for 64.
    Py_ssize_t (*list_ones)(const word* bits, Py_ssize_t words, word start, uint32_t* places,
                            Py_ssize_t capacity) noexcept nogil
    # The first of `count` numbers that is NaN or larger in size than `limit`, or -1.
    Py_ssize_t (*first_beyond)(const double*, Py_ssize_t count, double limit) noexcept nogil
    # How many of some sorted heads are less than one. It reads whole vectors.
    int (*heads_below)(const word* heads, int count, word head) noexcept nogil
    int (*links_below)(const Block* inner, word head) noexcept nogil  # Leaving out the first.
    word (*slots_holding)(const word* cells, int count, word cell) noexcept nogil  # A bit for each.
    # The least of `lows` and the greatest of `highs`. Of floats, it reads whole vectors.
    void (*word_range)(const word* words, Py_ssize_t count, word* two) noexcept nogil
    void (*extremes)(const word* lows, const word* highs, int count, bint ints,
                     word* two) noexcept nogil
    # Stretch a box over points that lie `width` apart. It reads a whole vector at each.
    void (*widen)(const double* points, Py_ssize_t count, int width, int axes, double* low,
                  double* high) noexcept nogil
    # From the given coordinates of entries to the measured ones, and from those to heads.
    void (*embed)(const Space*, word* rows, Py_ssize_t count, int width) noexcept nogil
    void (*place)(const Space*, word* rows, Py_ssize_t count, int width) noexcept nogil
    void (*great_circles)(const double* lon1, const double* lat1, const double* lon2,
                          const double* lat2, Py_ssize_t count, double* metres) noexcept nogil
    double (*largest_key)(Metric, double distance) noexcept nogil
    # The self-join of pairjobs.pxd, from some leaves. False if the worker must stop.
    bint (*join_leaves)(void* walk, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    Failure (*sweep)(Sweep*) noexcept nogil
    Kernel nearest
    Kernel ranges
    Kernel write_hits


cdef inline bint take_steps(const Job* job, HitBuffer* found, Py_ssize_t steps) noexcept nogil:
    """Count some work, and pause if it is time to. False if the worker must stop."""
    found.steps -= steps
    return not unlikely(found.steps < 0) or job.pause(job, found)


cdef inline void copy_hits(const Job* job, HitBuffer* found, void* target, const void* source,
                           Py_ssize_t count) noexcept nogil:
    """Copy ids or keys, with pauses. It falls short only if the worker must stop."""
    while unlikely(count > HITS_PER_PAUSE):
        memcpy(target, source, 8 * HITS_PER_PAUSE)
        target, source = <word*>target + HITS_PER_PAUSE, <const word*>source + HITS_PER_PAUSE
        count -= HITS_PER_PAUSE
        if not job.pause(job, found):
            return
    memcpy(target, source, 8 * count)


cdef inline const int64_t* excluded_row(const Job* job, Py_ssize_t number,
                                        Py_ssize_t* length) noexcept nogil:
    if job.exclude_starts == NULL:
        length[0] = job.excluded
        return job.exclude + number * job.excluded
    length[0] = job.exclude_starts[number + 1] - job.exclude_starts[number]
    return job.exclude + job.exclude_starts[number]


cdef inline IdTable row_as_table(const Job* job, const int64_t* row,
                                 Py_ssize_t length) noexcept nogil:
    """A row of more than FEW_EXCLUDED slots, as the hash table that it is."""
    return IdTable(<word*>row, length, 0, 1, False, job.hash_seed, 0, 0, 0, NULL, 0)


cdef inline bint is_marked(const Job* job) noexcept nogil:
    """Whether a range query's hits are first marked, and later written by `write_hits`."""
    return job.space.holds == POINTS or job.relation == OVERLAPS
