# What convert/ offers: Python objects to machine values and back.

cdef enum Rounding:  # What to do with a number that float64 cannot hold.
    DOWN = -1  # For an upper bound; None is inf.
    EXACT = 0  # Refuse it.
    UP = 1  # For a lower bound; None is -inf.

cdef enum IdKind:
    UNDECIDED
    INT_IDS
    STR_IDS
    BYTES_IDS  # For the members of a sorted set.
    UINT_IDS = 5  # From here on, each is stored as the kind in its lowest two bits.
    UUID_IDS = 6

cdef enum Family:  # Values compare only within a family.
    NUMBERS
    NAIVE_TIMES
    AWARE_TIMES
    DURATIONS
    CALENDAR_DURATIONS  # Counted in months, which have no one length.

cdef enum Edge:  # Which key stands for a value.
    ITSELF  # The value is to be stored, so it must have one.
    BEFORE  # The least key that is not below the value.
    AFTER  # The least key that is above it.

cdef struct Cut:  # A place between keys: just before `key`, or past them all.
    word key
    word past_all

cdef extern from "Python.h" nogil:
    PyObject* list_item "PyList_GET_ITEM"(PyObject*, Py_ssize_t)

cdef extern from "Python.h":  # For `new_text`. Cython counts no references to a PyObject*.
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char*, Py_ssize_t) except NULL
    PyObject* new_decoded "PyUnicode_DecodeUTF8"(const char*, Py_ssize_t, const char*) except NULL
    PyObject* new_blank_str "PyUnicode_New"(Py_ssize_t, Py_UCS4) except NULL
    object as_owned "(PyObject*)"(PyObject* new_reference)

cdef object ndarray, FAR


cdef class Times:
    cdef readonly object times


cdef class InUTC(Times):
    pass


@cython.final
cdef class Scale:
    cdef object dtype
    cdef Family family
    cdef bint is_float
    cdef int narrow_bits  # 16 or 32 if it takes only what such a float holds. Keys are float64's.
    cdef str name  # Of its dtype, as it is saved.
    cdef word bias  # The key of zero.
    cdef object unit  # Of times. Dates in months or years are held as days.
    cdef int64_t unit_nanoseconds  # 0 unless that is a whole number of them.
    cdef str remedy  # For a value that it cannot hold.
    cdef str refusal  # If it was made to widen another: what that one said.

    cdef int refuse(self, object value, str name, Py_ssize_t row) except -1
    cdef inline bint cut_at(self, wide whole, bint exact, Edge edge, Cut* cut) noexcept
    cdef int cut(self, object value, Edge edge, str name, Py_ssize_t row, Cut* cut) except -1
    cdef Batch cuts(self, object values, Edge edge, str name, object open_end=*)
    cdef bint cut_array(self, object values, Edge edge, str name, Cut* cuts) except -1
    cdef bint cut_floats(self, cnp.ndarray array, Edge edge, str name, Cut* cuts) except -1
    cdef bint cut_integers(self, cnp.ndarray array, Edge edge, str name, Cut* cuts) except -1
    cdef Batch keys(self, object values, str name)
    cdef object values(self, cnp.ndarray keys)
    cdef object value(self, word key)


cdef class ArrayCodec:
    cdef int width  # Of an entry.
    cdef int given, given_count  # The columns that hold what the user gave.

    cdef Batch stage(self, object values, Py_ssize_t held, object workers)
    cdef Batch stage_one(self, object value)
    cdef int admit(self, Batch staged) except -1
    cdef void accept(self, Batch staged) noexcept
    cdef void copy_decisions(self, ArrayCodec source) noexcept
    cdef object value(self, const word* given)
    cdef object values(self, cnp.ndarray given)


cdef class BytesCodec:
    cdef word kinds[2]  # As in Packed, for all the values that have been stored.

    cdef Packed stage(self, object values)
    cdef Packed stage_one(self, object value)
    cdef Packed stage_saved(self, cnp.ndarray blob, object ends)
    cdef int admit(self, Packed staged) except -1
    cdef void accept(self, Packed staged) noexcept
    cdef object value(self, Bytes value)


cdef class NumberCodec(ArrayCodec):
    cdef Scale scale  # None until a dtype is known.
    cdef Scale first_scale  # It stays alive, as another thread may be reading with it.
    cdef word settled  # Whether values have decided `scale`.
    cdef readonly bint widens  # Whether later values may still change it.
    cdef str remedy  # For a value that it cannot hold.
    cdef word rescalings  # Bounds that were read before this last changed are out of date.
    cdef list past_scales  # They stay alive, as `first_scale` does.

    cdef Scale scale_of(self, object values)
    cdef Batch keys_on(self, Scale scale, object values, str name)
    cdef int rescale(self, Batch entries, Scale old, Scale new) except -1
    cdef void use_scale(self, Scale scale) noexcept
    cdef Batch bounds(self, object low, object high, object inclusive)
    cdef int cut(self, object bound, Edge edge, str name, int open_end, Cut* cut) except -1
    cdef Batch cuts(self, object bounds, Edge edge, str name, int open_end)


@cython.final
cdef class IdRules:
    cdef IdKind kind
    cdef bint bytes_too
    cdef str owner

# arrays.pxi
cdef str at_row(Py_ssize_t row)
cdef str type_name(object value)
cdef Py_ssize_t whole_number(object value, str name, Py_ssize_t least) except? -2
cdef bint is_batch(object value) except -1
cdef list list_of(object items)
cdef cnp.ndarray contiguous(object source, int kind)
cdef cnp.ndarray new_array(int axes, cnp.npy_intp* shape, int kind)
cdef cnp.ndarray new_vector(Py_ssize_t count, int kind)
cdef cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns, int kind)

# floats.pxi
cdef object exact_number(object value, str name, Py_ssize_t row)
cdef str shown(object value)
cdef double other_to_float(object value, str name, Py_ssize_t row, Rounding rounding,
                           bint is_value) except? -1
cdef int refuse_float(str name, Py_ssize_t row, double value, str rule) except -1

# texts.pxi
cdef cnp.ndarray checked_ends(cnp.ndarray blob, object ends)
cdef tuple to_blob(Packed packed)

# idkinds.pxi
cdef object public_id(IdKind kind, object stored)

# ids.pxi
cdef object as_array(object items)
cdef IdKind other_kind_of_id(object id) noexcept
cdef object to_id(object id, bint storing, bint bytes_too)
cdef object to_ids(object ids, str name, bint storing, Py_ssize_t per_row=*, bint bytes_too=*)

# idrules.pxi
cdef object fitted_ids(IdKind held, object ids, object owner, bint bytes_too)
cdef object ids_to_store(object ids, Py_ssize_t values, bint existing_only, bint bytes_too)

# options.pxi
cdef int workers_to_store(object workers, Py_ssize_t count, Py_ssize_t held) except -1
cdef Paging to_paging(object offset, object limit, bint reverse) except *

# scale.pxi
cdef object one_column(object values, str name)

# pack.pxi
cdef int put_text(Packed out, object text, bint whole) except -1

# unpack.pxi
cdef word read_number(const unsigned char* data, int size, int mask) noexcept nogil

# codecs/base.pxi
cdef int refuse_uninitialised() except -1


cdef inline word* words_of(cnp.ndarray array) noexcept:
    return <word*>cnp.PyArray_DATA(array)


cdef inline void fill_cell(PyObject** cell, object item) noexcept:
    """Fill a place in a new list or array."""
    Py_INCREF(item)
    cell[0] = <PyObject*>item


cdef inline void fill_list(list target, Py_ssize_t at, object item) noexcept:
    Py_INCREF(item)
    PyList_SET_ITEM(target, at, item)


cdef inline Bytes bytes_in(bytes data) noexcept:
    return Bytes(PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


cdef inline void set_item(object target, Py_ssize_t at, object item) noexcept:
    """Fill a place in a new tuple."""
    Py_INCREF(item)
    PyTuple_SET_ITEM(target, at, item)


cdef inline object view_bytes(object text, Bytes* view):
    """Point `view` at the bytes of a str or bytes, and return the object that owns them."""
    if PyUnicode_Check(text):
        if PyUnicode_IS_COMPACT_ASCII(text):
            view[0] = Bytes(<const char*>PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text))
            return text
        text = PyUnicode_AsEncodedString(text, b"utf-8", b"surrogatepass")
    view[0] = Bytes(PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text))
    return text


cdef inline PyObject* new_text(const char* data, Py_ssize_t size, bint is_str) except NULL:
    """A new reference. From Python 3.12, adding one and at once dropping one stalls the CPU."""
    if not is_str:
        return new_bytes(data, size)
    if size < 2 or not is_ascii(data, size):
        return new_decoded(data, size, b"surrogatepass")
    cdef PyObject* text = new_blank_str(size, 127)
    memcpy(PyUnicode_DATA(<object>text), data, size)
    return text


cdef inline object text_of(const char* data, Py_ssize_t size, bint is_str):
    return as_owned(new_text(data, size, is_str))


cdef inline IdKind kind_of_id(object id) noexcept:
    """Whether something is an integer, a str or bytes. UNDECIDED if it is none of them."""
    if type(id) is int:
        return INT_IDS
    return STR_IDS if type(id) is str else other_kind_of_id(id)


cdef inline IdKind stored_kind(IdKind kind) noexcept:
    return <IdKind>(<int>kind & 3)


cdef inline bint is_mapped(IdKind kind) noexcept:
    """Whether ids of a kind are stored as another."""
    return unlikely(kind > BYTES_IDS)


cdef inline int64_t sought_int(object id) noexcept:
    """A plain int as an id, or MISSING if it can be no one's."""
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(id, &overflow)
    return no_id() if overflow else number


cdef inline double to_float(object value, str name, Py_ssize_t row, Rounding rounding) except? -1:
    """One number. NaN passes: the caller knows what range it allows."""
    if type(value) is float:
        return <double>value
    return other_to_float(value, name, row, rounding, False)


cdef inline double to_value(object value, str name, Py_ssize_t row, Rounding rounding) except? -1:
    """As to_float, for a value or a score: a Decimal is its float only if that prints as it."""
    if type(value) is float:
        return <double>value
    return other_to_float(value, name, row, rounding, True)


cdef inline object new_named_tuple(type kind, tuple items):
    """As `kind._make`, without running Python code."""
    arguments = (items,)
    return (<PyTypeObject*>tuple).tp_new(kind, <PyObject*>arguments, NULL)


cdef inline object id_bytes(object id, word* buffer, Bytes* view):
    """Point `view` at the bytes of a stored id, and return the object that keeps them alive."""
    if type(id) is int:
        view[0] = write_word(<word>sought_int(id) ^ SIGN, buffer)
        return None
    return view_bytes(id, view)


cdef inline object id_from_bytes(Bytes id, IdKind kind):
    if kind == INT_IDS:
        return <int64_t>(read_word(id.data) ^ SIGN)
    if not is_mapped(kind):
        return text_of(id.data, id.size, kind == STR_IDS)
    if stored_kind(kind) == INT_IDS:
        return public_id(kind, <int64_t>(read_word(id.data) ^ SIGN))
    return public_id(kind, text_of(id.data, id.size, stored_kind(kind) == STR_IDS))
