# The base classes of codecs. A codec reads, checks and encodes one kind of value, such as points.
#
# A write takes three steps. `stage` reads the values. It may run the user's code, so it is called
# before the table is locked. The first values may decide an option that was left out, such as the
# dtype, and another thread may decide it meanwhile. So, under the lock, `admit` checks that the
# staged values still fit. Once they are stored, `accept` records the options that they decided.
#
# An index on Redis has no table, and calls `encode` and `decode`, which give and take the values'
# bytes. `encode` takes all three steps with no lock, so an undecided codec must not be shared.


cdef int refuse_uninitialised() except -1:
    raise RuntimeError("this object has not been initialised: its __init__ must run first")


cdef int workers_to_store(object workers, Py_ssize_t count, Py_ssize_t held) except -1:
    """Return the threads that may store a batch in a table of `held` entries."""
    return worker_limit(workers, (count + held) // PART_ROWS if is_large(count, held) else
                        2 * count // SHARED_ROWS)


cdef class ArrayCodec:
    """For values of a few words each. The base class stands in until a table's __init__ has run."""

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        """Entries whose given columns are set, with room for `held` more if a rebuild is due."""
        refuse_uninitialised()

    cdef Batch stage_one(self, object value):
        refuse_uninitialised()

    cdef int admit(self, Batch staged) except -1:
        """Check staged values under the lock. Return 1 if the table must first widen its dtype."""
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

    def encode(self, values):
        """A batch as an array of void: each value's words, big-endian."""
        return encoded_entries(self, self.stage(values, 0, 1))

    def encode_one(self, value):
        return encoded_entries(self, self.stage_one(value)).tobytes()

    def decode(self, encoded):
        """The reverse of `encode`, in the form that `lookup` gives."""
        words = np.ascontiguousarray(encoded).view(">u8").astype(np.uint64)
        return self.values(words.reshape(-1, self.given_count))

    def decode_one(self, bytes data not None):
        cdef word given[MAX_AXES]
        cdef int at
        if len(data) != 8 * self.given_count:
            raise ValueError(f"a stored value must have {8 * self.given_count} bytes, not "
                             f"{len(data)}")
        for at in range(self.given_count):
            given[at] = read_word(bytes_in(data).data + 8 * at)
        return self.value(given)


cdef cnp.ndarray columns_of(Batch batch, int first, int count):
    """A copy of some adjacent columns, as a uint64 matrix."""
    cdef cnp.ndarray words = new_matrix(batch.rows.count, count, cnp.NPY_UINT64)
    cdef Py_ssize_t row
    for row in range(batch.rows.count):
        checkpoint(row)
        copy_words(words_of(words) + row * count, batch.row(row) + first, count)
    return words


cdef cnp.ndarray encoded_entries(ArrayCodec codec, Batch staged):
    if staged.rows.count:
        codec.admit(staged)
        codec.accept(staged)
    words = columns_of(staged, codec.given, codec.given_count)
    return words.astype(">u8").ravel().view(f"V{8 * codec.given_count}")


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

    def encode(self, values):
        """A batch as an array of bytes objects."""
        cdef Packed staged = self.stage(values)
        self.admit(staged)
        self.accept(staged)
        return as_array(split_texts(*to_blob(staged), False))

    def encode_one(self, value):
        cdef Packed staged = self.stage_one(value)
        self.admit(staged)
        self.accept(staged)
        return text_of(<char*>staged.data, staged.size, False)

    def decode(self, encoded):
        """The reverse of `encode`, as a list."""
        cdef list values = list_of(encoded)
        cdef Py_ssize_t at
        for at in range(len(values)):
            checkpoint(at)
            values[at] = self.value(bytes_in(<bytes?>values[at]))
        return values

    def decode_one(self, bytes data not None):
        return self.decode([data])[0]


cdef ArrayCodec NO_ARRAY_CODEC = ArrayCodec()
cdef BytesCodec NO_BYTES_CODEC = BytesCodec()
