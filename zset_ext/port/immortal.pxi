# Without a GIL, threads that count references to one object take its cache line from each other at
# every call. So what all threads use, and what lives as long as the process anyway, is made
# immortal.

cdef extern from "Python.h":
    void Py_SET_REFCNT(PyObject* target, Py_ssize_t count)


def immortal(constant):
    """Return the object, after making it immortal if there is no GIL."""
    if not HAS_GIL:
        Py_SET_REFCNT(<PyObject*>constant, PY_SSIZE_T_MAX)
    return constant


def make_functions_immortal(dict module):
    """The compiled functions in a module's globals, and the methods of its classes."""
    for value in list(module.values()):
        for function in vars(value).values() if isinstance(value, type) else [value]:
            if type(function).__name__ == "cython_function_or_method":
                immortal(function)
