# The rules for ids, and their bytes. The tables call the functions; Python calls IdRules.
#
# An object holds ids of one kind, which its first id decides if its maker did not. As bytes, an int
# is 8 bytes in the order of the numbers, and a str is UTF-8.


cdef int refuse_kind(IdKind held, IdKind given, str owner, bint bytes_too) except -1:
    raise TypeError(f"this {owner} holds {ID_TYPES[held].__name__} "
                    f"{'members' if bytes_too else 'ids'}, not {ID_TYPES[given].__name__}")


cdef IdKind kind_sought(object ids) noexcept:
    """The kind of a batch from to_ids, or UNDECIDED if it has only what can be no one's id."""
    if type(ids) is not list and survey_ids(words_of(ids), len(ids)).greatest == no_id():
        return UNDECIDED
    return kind_of_batch(ids)


cdef int require_fresh_ids(IdKind held, word next_id, Py_ssize_t count, str owner) except -1:
    """Check that `count` omitted ids can count up from `next_id`."""
    if count and held > INT_IDS:
        raise TypeError(f"this {owner} holds {ID_TYPES[held].__name__} ids, so ids must be given")
    if next_id + count > SIGN:
        raise ValueError("no int64 is left above the ids already seen, so ids must be given")
    return 0


cdef object ids_to_store(object ids, Py_ssize_t values, bint existing_only, bint bytes_too):
    """The `ids` of `add`, as to_ids gives them; None if they are omitted."""
    if ids is None:
        if existing_only:
            raise ValueError("existing_only=True needs ids")
        return None
    ids = to_ids(ids, "ids", True, 1, bytes_too)
    if len(ids) != values:
        raise ValueError(f"there are {values} values but {len(ids)} ids")
    return ids


cdef Packed pack_ids(object ids):
    """The bytes of a batch from to_ids, which are empty for None."""
    cdef Py_ssize_t at, count = len(ids)
    cdef Packed packed = packed_batch(count)
    cdef const word* numbers
    cdef word* target
    cdef word* ends = packed.ends.words
    cdef Bytes view
    if type(ids) is not list:
        numbers, target = words_of(ids), <word*>packed.extend(8 * count)
        for at in range(count):
            soft_checkpoint(at)
            target[at], ends[at] = big_endian(numbers[at] ^ SIGN), 8 * at + 8
        packed.count = count
        return packed
    for at in range(count):
        checkpoint(at)
        prefetch_name(list_item(<PyObject*>ids, ahead_near(at, count)))
        if list_item(<PyObject*>ids, at) != <PyObject*>None:
            _owner = view_bytes(<object>list_item(<PyObject*>ids, at), &view)
            packed.put_bytes(view)
        packed.end_item()
    return packed


@cython.final
cdef class IdRules:
    """The rules of an object that keeps its ids outside a table. `owner` names it in errors."""

    def __init__(self, str owner not None, id_type=None, bint bytes_too=False):
        self.kind = kind_for_type(id_type, "id_type", bytes_too)
        self.owner, self.bytes_too = owner, bytes_too

    @property
    def id_type(self):
        return ID_TYPES[self.kind]

    cdef int require(self, IdKind given) except -1:
        if UNDECIDED != self.kind != given != UNDECIDED:
            refuse_kind(self.kind, given, self.owner, self.bytes_too)
        return 0

    def to_store(self, id):
        """One id as a plain int, str or bytes, or an error if it cannot be stored here."""
        id = to_id(id, True, self.bytes_too)
        self.require(kind_of_id(id))
        return id

    def to_find(self, id):
        """One id as a plain int, str or bytes, or None if it cannot be here."""
        id = to_id(id, False, self.bytes_too)
        return id if kind_of_id(id) == self.kind else None

    def encode(self, id):
        """The bytes of an id that could be stored here, were it of the right kind."""
        cdef word buffer
        cdef Bytes view
        _owner = id_bytes(to_id(id, True, self.bytes_too), &buffer, &view)
        return PyBytes_FromStringAndSize(view.data, view.size)

    def all_to_store(self, ids, Py_ssize_t count, bint existing_only=False, word next_id=0):
        """The ids for `count` values, as an int64 array or a list. If omitted, they count up."""
        ids = ids_to_store(ids, count, existing_only, self.bytes_too)
        if ids is None:
            require_fresh_ids(self.kind, next_id, count, self.owner)
            return np.arange(count, dtype=np.int64) + <int64_t>next_id
        self.require(kind_sought(ids))
        return ids

    def all_to_find(self, ids, str name="ids"):
        """An int64 array or a list, with MISSING or None for each that can be no one's id."""
        ids = to_ids(ids, name, False, 1, self.bytes_too)
        self.require(kind_sought(ids))
        return ids
