# What the core asks of the self-join: the traversal of a list of points against itself.
#
# Each leaf in turn is the *own* leaf, and descends the list to meet the leaves within its reach,
# once for each periodic image that it may reach. The goal says what is done with the close pairs.
from libc.stdint cimport int64_t

from blocks cimport MAX_AXES, Block
from jobs cimport Lattice, Space
from machine cimport word

cdef enum:
    SIDE_SLOTS = 72  # A leaf's points, and room to store a whole vector after the last.
    HIT_SLOTS = 4104  # Likewise for the pairs of two leaves.
    KEPT_MEETINGS = 48
    FEW_BINS = 96  # Up to this many, a key is compared with each edge; with more, it is bisected.
    BINS_AT_ONCE = 4
    JOIN_STEPS_PER_PAUSE = 512  # A step is an inner block, a meeting of two leaves, or 128 pairs.

cdef enum Goal:
    COUNT_PAIRS  # For each leaf, so that LIST_PAIRS knows where to write.
    LIST_PAIRS
    BIN_PAIRS
    FIND_CORES  # With the next two, the passes of DBSCAN.
    LINK_CORES
    ATTACH_BORDERS

cdef enum:  # What `parents` holds for a point that is not a core point.
    BORDER = -1  # It has a neighbour, which may be a core point.
    ALONE = -2
    LEFT_OUT = -3

cdef struct RankedLeaf:
    const Block* block
    Py_ssize_t rank  # Of its first entry.

cdef struct Meeting:
    RankedLeaf leaf
    word asking  # The own points that take part.

cdef struct Boxes:  # By column. Points are boxes whose `high` is their `low`.
    const double* low
    const double* high
    Py_ssize_t stride
    const double* sizes  # The greatest in each.

cdef struct Packing:  # Some of a leaf's points, moved together.
    double values[MAX_AXES][SIDE_SLOTS]
    double sizes[SIDE_SLOTS]
    int64_t slots[SIDE_SLOTS]

cdef struct Side:  # The points of one leaf that take part in a meeting: in a Packing, or in place.
    RankedLeaf leaf
    Boxes points
    const int64_t* slots  # Where each is in the leaf.
    word members

cdef struct Walk

cdef struct Join:
    Goal goal
    int width
    const Block* top  # An inner block whose one link is to the root.
    const RankedLeaf* leaves
    Space space  # Not periodic if the images are visited one by one.
    const Lattice* lattice  # NULL unless they are.
    double radius
    double bound  # The greatest key within the radius.
    int size_value  # Which of an entry's values is its own radius, or -1.

    int64_t* offsets  # Where each leaf's pairs start. COUNT_PAIRS writes their number one place on.
    # For each leaf, the meetings in the cell itself at which COUNT_PAIRS found pairs, and their
    # number. LIST_PAIRS repeats just those or, if the number is past KEPT_MEETINGS, searches again.
    Meeting* meetings
    int64_t* meeting_counts
    int64_t* ids
    double* distances
    double* vectors
    int64_t* shifts  # They start as zeros.
    const int64_t* wraps  # By rank: the cells from the wrapped point to the given one.

    const double* edges  # For each bin, the least key beyond it; then BINS_AT_ONCE infinities.
    Py_ssize_t bins

    # By rank. The core points are a union-find forest, in which a parent has a lower rank than its
    # child. No core point of another cluster lies from a core point up to its skip, and no core
    # point at all from any other point up to its skip. ATTACH_BORDERS replaces the skip of a BORDER
    # with its nearest core point, or -1.
    int64_t* parents
    int64_t* skips
    Py_ssize_t min_points

    bint (*pause)(Walk*) noexcept nogil  # False if the worker must stop.

cdef struct Walk:  # One worker's state. It starts on a cache line.
    Packing own
    Packing other
    # What a scan finds: for each own point a mask over the other side, or else a list of hits.
    word near[SIDE_SLOTS]
    double keys[HIT_SLOTS]
    int64_t hits[HIT_SLOTS]  # 256 times the own slot, plus the other slot.

    word near_own[SIDE_SLOTS]
    int64_t degrees[SIDE_SLOTS]
    double border_distances[SIDE_SLOTS]  # By slot: to the nearest core point so far, and its id.
    int64_t border_ids[SIDE_SLOTS]
    int64_t tallies[FEW_BINS + BINS_AT_ONCE][8]  # By lane: pairs in this bin or a lower one.

    Side own_side
    int own_count
    double box[MAX_AXES + 1][2]  # Of the own side, and then of its sizes.
    double image[MAX_AXES]  # In vectors of the lattice's basis,
    double offset[MAX_AXES]  # and along the axes.
    bint moved  # Whether the image is not the cell itself.
    word active  # The own points that still look for neighbours.
    word finders  # The own points of the pairs that a scan has counted.
    Py_ssize_t number  # Of the own leaf.
    const Join* join
    int64_t* bin_counts  # Pairs that `tallies` has not counted from this bin on.
    Py_ssize_t found  # The pairs that it has counted, or where it lists the next.
    Py_ssize_t reported
    Py_ssize_t steps
