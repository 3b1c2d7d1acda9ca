"""Planar geometry and its index. An included file uses only the core and the files above it."""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport INFINITY, NAN, fabs, fma, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memset

from blocks cimport (BOX, ID, LEAF_SLOTS, VALUES, Block, List, Order, Rows, child,
                     column, links, no_id)
from machine cimport (ahead_near, atomic_load, fetch_add, low_bit, low_mask, prefetch,
                      prefetch_words, prefetch_write, top_bit, unlikely, word)
from vector cimport (LANES, at_most, choose, least_lane, splat, vec, vload, vmax, vmin, vstore)
from zset._core cimport (BRIEF, BY_ID, ArrayCodec, ArrayTable, Batch, Bytes, Scratch, Table, Task,
                         accumulate, allocate, allocate_zeros, as_array, bytes_in, checkpoint,
                         contiguous, discard, fill_cell, first_block, fitted_ids, ids_to_store,
                         is_large, limit_of_ids, new_batch, new_matrix, new_vector, pause_if_due,
                         raise_interruption, read_lock_for, reallocate, require, scratch, share_out,
                         soft_checkpoint, sort_words, store, to_ids, unlock, whole_number, words_of,
                         workers_to_store, write_lock)

import numpy as np

from zset import _core

cnp.import_array()

include "../shapes/segments.pxi"
include "../shapes/layout.pxi"
include "../shapes/locate.pxi"
include "../shapes/grid.pxi"
include "../shapes/parts.pxi"
include "../shapes/build.pxi"
include "../shapes/relate.pxi"
include "../shapes/distance.pxi"
include "../shapes/places.pxi"
include "../shapes/search.pxi"
include "../shapes/matches.pxi"
include "../shapes/nearest.pxi"
include "../shapes/table.pxi"

_core.make_functions_immortal(globals())
