# Pauses in long loops, so that no call holds the GIL, or holds off Ctrl-C, for long.
#
# A loop calls `checkpoint` or `soft_checkpoint` at each step. Every 20 ms that hands the GIL to any
# thread that wants it and, in the main thread, runs signal handlers. What a handler raises is kept
# as the interruption. The next `checkpoint` raises it or, failing that, the interpreter does as the
# call returns. So whatever a loop reads must be its own, or be under its object's lock.

cdef extern from "Python.h" nogil:
    """
    #if PY_VERSION_HEX < 0x030D0000
    #define PyThreadState_GetUnchecked _PyThreadState_UncheckedGet
    #endif
    static __thread double zs_last_pause;
    static inline int zs_holds_gil(void) {
        PyThreadState *own = PyGILState_GetThisThreadState();
        return own != NULL && own == PyThreadState_GetUnchecked();
    }
    """
    double last_pause "zs_last_pause"
    bint holds_gil "zs_holds_gil"()

cdef extern from "Python.h":
    int Py_AddPendingCall(int (*call)(void*) except -1, void* argument)

cdef double PAUSE_SECONDS = 0.02
cdef PyObject* interruption = NULL  # Only the main thread uses it.


cdef int raise_interruption() except -1:
    global interruption
    if interruption == NULL or not is_main_thread():
        return 0
    error = <object>interruption
    Py_CLEAR(interruption)
    raise error


cdef int raise_on_return(void* unused) except -1:
    return raise_interruption()


cdef int check_signals() except -1:
    """A checkpoint that does not wait for its time: the last chance to stop a change."""
    raise_interruption()
    return PyErr_CheckSignals()


cdef void run_signal_handlers() noexcept with gil:
    global interruption
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        Py_INCREF(error)
        interruption = <PyObject*>error
        Py_AddPendingCall(raise_on_return, NULL)


cdef void hand_over_gil() noexcept with gil:
    with nogil:
        pass


cdef bint pause_if_due() noexcept nogil:
    """With or without the GIL. True if there is an interruption for this thread to raise.

    Of threads without the GIL, only the main one takes it here: at exit, that would end any other.
    """
    global last_pause
    if seconds() - last_pause > PAUSE_SECONDS:
        if holds_gil():
            hand_over_gil()
        if interruption == NULL and is_main_thread():
            run_signal_handlers()
        last_pause = seconds()
    return interruption != NULL and is_main_thread()
