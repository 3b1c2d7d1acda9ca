# The interface of zset._core, a folder at a time, and the C declarations that all modules share.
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
from cpython.pythread cimport (NOWAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock,
                               PyThread_free_lock, PyThread_release_lock, PyThread_type_lock)
from cpython.ref cimport Py_CLEAR, Py_INCREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport (PyUnicode_AsEncodedString, PyUnicode_Check, PyUnicode_DATA,
                              PyUnicode_GET_LENGTH)
from libc.float cimport DBL_EPSILON, DBL_MIN, FLT_EPSILON, FLT_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, floor, log, nextafter, sqrt
from libc.stdint cimport INT64_MAX, int64_t, uint16_t, uint32_t
from libc.stdlib cimport atoi, calloc, free, getenv, malloc, realloc, strtoll
from libc.string cimport memchr, memcmp, memcpy, memmove, memset
from posix.stdlib cimport posix_memalign

from blocks cimport *
from idtable cimport *
from jobs cimport *
from machine cimport *

cdef extern from "Python.h":
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int signals) nogil
    Py_ssize_t PyNumber_AsSsize_t(object, PyObject* overflow) except? -1
    object PyNumber_Index(object)
    str PyUnicode_FromObject(object)
    bint PyUnicode_IS_COMPACT_ASCII(object)

include "../port/port.pxd"
include "../engine/engine.pxd"
include "../convert/convert.pxd"
include "../tables/tables.pxd"
