# The kernels, and the table through which the core reaches them.
#
# This source is compiled once for each instruction set, and every build gives the same bits.
# `inline` here means always: a function that takes `axes`, `dims` or `plain` is specialised by
# calling it with constants. Kernels trust their input, and never touch a Python object.
# An included file uses only the files above it.
from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, fabs, floor, fmod, nextafter, sin, sqrt
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from blocks cimport *
from idtable cimport *
from jobs cimport *
from machine cimport *
from pairjobs cimport *
from vector cimport *

include "vectors.pxi"
include "morton.pxi"
include "ones.pxi"
include "sphere.pxi"
include "lattice.pxi"
include "entries.pxi"
include "metric.pxi"
include "conditions.pxi"
include "sums.pxi"
include "sweeps.pxi"
include "scan.pxi"
include "heads.pxi"
include "prefetch.pxi"
include "ranking.pxi"
include "hits.pxi"
include "groups.pxi"
include "marks.pxi"
include "ranges.pxi"
include "candidates.pxi"
include "climb.pxi"
include "shortlists.pxi"
include "neighbourhood.pxi"
include "nearest.pxi"
include "sides.pxi"
include "pairs.pxi"
include "clusters.pxi"
include "join.pxi"
include "boxes.pxi"
include "intervals.pxi"
include "asof.pxi"


cdef void any_nearest(const Job* job, HitBuffer* found, Py_ssize_t start,
                      Py_ssize_t stop) noexcept nogil:
    if job.space.holds == POINTS:
        nearest(job, found, start, stop)
    elif job.space.holds == BOXES:
        nearest_boxes(job, found, start, stop)
    else:
        nearest_intervals(job, found, start, stop)


cdef void any_ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                     Py_ssize_t stop) noexcept nogil:
    if is_marked(job):
        ranges(job, found, start, stop)
    elif job.space.holds == BOXES:
        box_ranges(job, found, start, stop)
    else:
        interval_ranges(job, found, start, stop)


cdef Kernels kernels
kernels.encode = encode
kernels.decode = decode
kernels.count_ones = count_ones
kernels.list_ones = list_ones
kernels.first_beyond = first_beyond
kernels.heads_below = heads_below
kernels.links_below = links_below
kernels.slots_holding = slots_holding
kernels.extremes = extremes
kernels.word_range = word_range
kernels.widen = widen
kernels.embed = embed
kernels.place = place
kernels.great_circles = great_circles
kernels.largest_key = largest_key
kernels.join_leaves = join_leaves
kernels.sweep = sweep
kernels.nearest = any_nearest
kernels.ranges = any_ranges
kernels.write_hits = write_hits

table = PyCapsule_New(&kernels, b"zset.kernels", NULL)
