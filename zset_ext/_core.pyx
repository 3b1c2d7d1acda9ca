"""zset's compiled core. Each included file has one job; each group uses only those above it."""
cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.number cimport PyIndex_Check
from cpython.object cimport PyObject, PyObject_TypeCheck, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pystate cimport PyThreadState
from cpython.pythread cimport (NOWAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock,
                               PyThread_free_lock, PyThread_release_lock, PyThread_type_lock)
from cpython.ref cimport Py_CLEAR, Py_INCREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport (PyUnicode_AsEncodedString, PyUnicode_Check, PyUnicode_DATA,
                              PyUnicode_DecodeUTF8, PyUnicode_GET_LENGTH, PyUnicode_New)
from libc.float cimport DBL_EPSILON, DBL_MIN, FLT_EPSILON, FLT_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, floor, log, nextafter, sqrt
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.stdlib cimport atoi, calloc, free, getenv, malloc, realloc, strtoll
from libc.string cimport memchr, memcmp, memcpy, memmove, memset
from posix.stdlib cimport posix_memalign

from blocks cimport *
from idtable cimport *
from jobs cimport *
from machine cimport *

import datetime
import importlib
import math
import os
import sys
from collections.abc import Mapping

import numpy as np

cdef extern from "Python.h":
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int signals) nogil
    Py_ssize_t PyNumber_AsSsize_t(object, PyObject* overflow) except? -1
    str PyUnicode_FromObject(object)
    object PyType_GenericAlloc(type, Py_ssize_t items)
    bint PyUnicode_IS_COMPACT_ASCII(object)

cnp.import_array()

include "runtime/memory.pxi"
include "runtime/slabs.pxi"
include "runtime/dispatch.pxi"
include "runtime/lock.pxi"

include "convert/arrays.pxi"
include "convert/floats.pxi"
include "convert/ids.pxi"
include "convert/texts.pxi"
include "convert/times.pxi"
include "runtime/workers.pxi"
include "morton.pxi"
include "covers.pxi"

include "skiplist/sort.pxi"
include "skiplist/pool.pxi"
include "skiplist/seek.pxi"
include "skiplist/shape.pxi"
include "skiplist/write.pxi"
include "skiplist/load.pxi"
include "skiplist/check.pxi"

include "convert/scale.pxi"
include "tables/windows.pxi"
include "tables/hashing.pxi"
include "tables/slots.pxi"
include "tables/idtable.pxi"
include "tables/names.pxi"
include "tables/results.pxi"
include "tables/table.pxi"
include "tables/arrays.pxi"
include "tables/changes.pxi"

include "points/order.pxi"
include "points/search.pxi"
include "points/table.pxi"
include "points/pairs.pxi"
include "points/spatial.pxi"
include "points/geo.pxi"

include "numbers/order.pxi"
include "numbers/ranks.pxi"
include "numbers/table.pxi"

include "keys/records.pxi"
include "keys/directory.pxi"
include "keys/packed.pxi"
include "keys/table.pxi"
include "keys/changes.pxi"
include "keys/retire.pxi"
include "keys/scores.pxi"

include "codec/pack.pxi"
include "codec/unpack.pxi"
include "codec/codec.pxi"
include "codec/conditions.pxi"
include "keys/tuples.pxi"
include "keys/lex.pxi"
include "keys/composite.pxi"

include "patterns/spacing.pxi"
include "patterns/registry.pxi"
include "patterns/weighted.pxi"
include "patterns/words.pxi"
include "patterns/terms.pxi"
include "patterns/rotations.pxi"
include "patterns/triples.pxi"
include "patterns/board.pxi"
include "patterns/hits.pxi"
include "patterns/differences.pxi"

include "search/slots.pxi"
include "search/postings.pxi"
include "search/trackers.pxi"
include "search/phrases.pxi"
include "search/table.pxi"
include "search/best.pxi"
include "search/scores.pxi"
include "search/entries.pxi"
include "search/columns.pxi"
include "search/vectors.pxi"
include "search/nodes.pxi"
include "search/words.pxi"
include "search/scanner.pxi"
include "search/grammar.pxi"
include "search/pages.pxi"

include "arguments.pxi"
