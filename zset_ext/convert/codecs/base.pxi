# What a codec does. There is one for each kind of value, which an index uses wherever it is held.
#
# `stage` reads values, and may run the user's code, so it comes before the table's lock. The first
# values may decide what the options left open, such as a dtype. So under the lock `admit` checks
# that they still fit, and once they are stored `accept` makes their decision the codec's own.


cdef int refuse_uninitialised() except -1:
    raise RuntimeError("this object has not been initialised")


cdef class ArrayCodec:
    """For values of a few words each. The base class stands in until a table's __init__ has run."""

    cdef Batch stage(self, object values, Py_ssize_t held):
        """Entries whose given columns are set, with room for `held` more if a rebuild is due."""
        refuse_uninitialised()

    cdef Batch stage_one(self, object value):
        refuse_uninitialised()

    cdef int admit(self, Batch staged) except -1:
        return 0

    cdef void accept(self, Batch staged) noexcept:
        pass

    cdef void copy_decisions(self, ArrayCodec source) noexcept:
        pass

    cdef object value(self, const word* given):
        refuse_uninitialised()

    cdef object values(self, cnp.ndarray given):
        """What the user sees of an (n, given_count) array of words, which it may overwrite."""
        refuse_uninitialised()


cdef class BytesCodec:
    """For values that sort as their bytes do. The base class stands in as ArrayCodec's does."""

    cdef Packed stage(self, object values):
        refuse_uninitialised()

    cdef Packed stage_one(self, object value):
        refuse_uninitialised()

    cdef Packed stage_saved(self, cnp.ndarray blob, object ends):
        """Values from a file, once they have proved to be what `stage` could have made."""
        refuse_uninitialised()

    cdef int admit(self, Packed staged) except -1:
        return 0

    @cython.final
    cdef void accept(self, Packed staged) noexcept:
        if staged.kinds[0] & ~self.kinds[0] or staged.kinds[1] & ~self.kinds[1]:
            self.kinds[0] |= staged.kinds[0]
            self.kinds[1] |= staged.kinds[1]

    cdef object value(self, Bytes value):
        refuse_uninitialised()

    cdef object value_after(self, Bytes value, Bytes before, object was):
        """As `value`. It may share objects with `was`, which is what `before` gave."""
        return self.value(value)


cdef ArrayCodec NO_ARRAY_CODEC = ArrayCodec()
cdef BytesCodec NO_BYTES_CODEC = BytesCodec()
