# The rules for ids, and their bytes. The tables call the functions; Python calls IdRules.
#
# An object holds ids of one kind, chosen by id_type= or else by its first ids. As bytes, a stored
# int is 8 bytes in the order of the numbers, and a str is UTF-8. In these functions `held` is the
# object's kind of id, and `owner` is the object, or the name that errors give it.


cdef str holder(object owner, IdKind held, bint bytes_too):
    return (f"this {owner if type(owner) is str else type_name(owner)} holds "
            f"{ID_TYPE_NAMES[held]} {'members' if bytes_too else 'ids'}")


cdef inline bint are_alike(IdKind one, IdKind other) noexcept:
    """Whether ids of two kinds may be mixed: they are the same kind, or both are integers."""
    return one == other or stored_kind(one) == stored_kind(other) == INT_IDS


cdef inline int require_kind(IdKind held, IdKind given, object owner, bint bytes_too) except -1:
    if unlikely(not are_alike(held, given) and held != UNDECIDED != given):
        raise TypeError(f"{holder(owner, held, bytes_too)}, not {ID_TYPE_NAMES[given]}")
    return 0


cdef int refuse_range(IdKind held, object id, Py_ssize_t row, object owner,
                      bint bytes_too) except -1:
    raise ValueError(f"{'id' if row < 0 else 'ids'}{at_row(row)}: {id} is " + (
        f"negative, and {holder(owner, held, bytes_too)}" if held == UINT_IDS else
        f"beyond int64, and {holder(owner, held, bytes_too)}: create it with id_type=numpy.uint64"))


cdef inline IdKind kind_with(IdKind held, object id, object owner, bint bytes_too) except UNDECIDED:
    """The kind of an object once it has stored a plain id, or an error if it cannot."""
    cdef IdKind given = kind_of_plain(id)
    if given == held or held == UNDECIDED:
        return given
    require_kind(held, given, owner, bytes_too)
    if held == INT_IDS or id < 0:
        refuse_range(held, id, -1, owner, bytes_too)
    return held


cdef object fitted_ids(IdKind held, object ids, object owner, bint bytes_too):
    """Check a batch to store against the kind `held`, and view integers as that kind."""
    cdef IdKind given = kind_of_batch(ids)
    cdef Py_ssize_t at
    if given == held or held == UNDECIDED or len(ids) == 0:
        return ids
    require_kind(held, given, owner, bytes_too)
    for at in range(len(ids)):
        checkpoint(at)
        if words_of(ids)[at] & SIGN:
            refuse_range(held, ids.item(at), at, owner, bytes_too)
    return ids.view(np.uint64 if held == UINT_IDS else np.int64)


cdef object stored_batch(object ids):
    """A fitted batch as it is stored: an int64 array, or a list of texts."""
    cdef IdKind kind = kind_of_batch(ids)
    return mapped(kind).store_all(ids) if is_mapped(kind) else ids


cdef object sought_ids(IdKind held, object ids, object owner, bint bytes_too):
    """Convert ids to look up to their stored form. An impossible id becomes MISSING or None."""
    cdef IdKind given = kind_of_batch(ids)
    cdef cnp.ndarray numbers
    cdef Py_ssize_t at
    if given == held and not is_mapped(held):
        return ids
    if not are_alike(held, given):
        if given != INT_IDS or survey_ids(words_of(ids), len(ids)).greatest != no_id():
            require_kind(held, given, owner, bytes_too)
        return np.full(len(ids), MISSING)
    if given == UINT_IDS and (held == INT_IDS or type(ids) is list):
        numbers = new_vector(len(ids), cnp.NPY_INT64)
        for at in range(len(ids)):
            checkpoint(at)
            id = stored_id(held, ids[at] if type(ids) is list else ids.item(at))
            words_of(numbers)[at] = no_id() if id is None else sought_int(id)
        return numbers
    return mapped(held).store_all(ids)


cdef inline object id_at(object ids, Py_ssize_t at):
    """A plain id from a batch."""
    return ids[at] if type(ids) is list else ids.item(at)


cdef tuple id_bound(object id, bint after):
    """Return the kind of a bound on ids, and its position just before or `after` that id."""
    cdef Bytes view
    plain = plain_id(id, True)
    if plain is None:
        refuse_own_equality(id, "a bound")
        return UNDECIDED, None
    if type(plain) is int:
        return INT_IDS, plain + after
    cdef IdKind kind = kind_of_plain(plain)
    _owner = view_bytes(stored_id(kind, plain), &view)
    return kind, PyBytes_FromStringAndSize(view.data, view.size) + b"\0" * after


cdef bytes bound_bytes(IdKind held, object place):
    if type(place) is not int:
        return place
    place += 1 if held == UINT_IDS else SIGN
    return b"\xff" * 9 if place > UNSIGNED_MISSING else max(place, 0).to_bytes(8, "big")


cdef int require_fresh_ids(IdKind held, word next_id, Py_ssize_t count, object owner) except -1:
    """Check that `count` omitted ids can count up from `next_id`."""
    if count and stored_kind(held) > INT_IDS:
        raise TypeError(f"{holder(owner, held, False)}, so ids must be given")
    if count and next_id > SIGN - count:
        raise ValueError("ids must be given: counting up from the largest so far would pass int64")
    return 0


cpdef int refuse_repeats(object ids) except -1:
    """Raise for the first repeated id, once a constructor has found that there is one."""
    cdef Py_ssize_t at
    rows = {}
    for at in range(len(ids)):
        checkpoint(at)
        id = id_at(ids, at)
        if rows.setdefault(id, at) != at:
            raise ValueError(f"ids, row {at}: {id!r} is also the id of row {rows[id]}. Ids must "
                             "be unique here; to keep the last row of each id, use add()")
    return 0


cpdef cnp.ndarray to_ranks(object ranks):
    ranks = list_or_array(ranks, "ranks")
    if isinstance(ranks, ndarray) and ranks.dtype != object:
        integers = ranks.dtype.kind in "iu" or ranks.size == 0
    else:
        places = plain_batch(ranks, False)
        if places is not None:
            return places
        integers = True
        for at, rank in enumerate(ranks):
            checkpoint(at)
            integers &= rank is None or kind_of_id(rank) == INT_IDS
    if not integers:
        raise TypeError("ranks must be integers")
    return sought_ids(INT_IDS, to_ids(ranks, "ranks", False), "", False)


def as_stored(ids):
    """An array of ids that an index gave, as an int64 array or a list of texts."""
    return stored_batch(list_of(ids) if ids.dtype == object else contiguous(ids, ids.dtype.num))


def from_stored(stored, id_type):
    """The reverse of as_stored, as an array."""
    return public_ids(kind_for_type(id_type, "id_type", True), as_array(stored))


cdef object ids_to_store(object ids, Py_ssize_t values, bint existing_only, bint bytes_too):
    """The `ids` of `add`, as to_ids gives them; None if they are omitted."""
    if ids is None:
        if existing_only:
            raise ValueError("existing_only=True needs ids, to say which entries to change")
        return None
    ids = to_ids(ids, "ids", True, 1, bytes_too)
    if len(ids) != values:
        raise ValueError(f"there are {values} values but {len(ids)} ids; give one id for each")
    return ids


cdef Packed pack_ids(object ids):
    """The bytes of a stored batch, which are empty for None."""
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
        return type_of_kind(self.kind)

    def to_store(self, id):
        """One plain id, or an error if it cannot be stored here."""
        id = to_id(id, True, self.bytes_too)
        kind_with(self.kind, id, self.owner, self.bytes_too)
        return id

    def to_find(self, id):
        """One plain id, or None if it cannot be here."""
        id = to_id(id, False, self.bytes_too)
        if is_mapped(self.kind):
            return None if stored_id(self.kind, id) is None else id
        return id if kind_of_plain(id) == self.kind else None

    def type_with(self, ids):
        """The type of the ids once what to_store or all_to_store gave is stored, or an error."""
        if type(ids) is list or type(ids) is ndarray:
            ids = fitted_ids(self.kind, ids, self.owner, self.bytes_too)
            return type_of_kind(kind_of_batch(ids))
        return type_of_kind(kind_with(self.kind, ids, self.owner, self.bytes_too))

    def encode(self, id):
        """The bytes of an id that could be stored here, were it of the right kind."""
        cdef word buffer
        cdef Bytes view
        id = to_id(id, True, self.bytes_too)
        cdef IdKind kind = kind_of_plain(id)
        if self.kind == UINT_IDS and kind == INT_IDS and id >= 0:
            kind = UINT_IDS
        id = stored_id(kind, id)
        _owner = id_bytes(id, &buffer, &view)
        return PyBytes_FromStringAndSize(view.data, view.size)

    def all_to_store(self, ids, Py_ssize_t count, bint existing_only=False, word next_id=0):
        """The ids for `count` values, as an array or a list. If omitted, they count up."""
        ids = ids_to_store(ids, count, existing_only, self.bytes_too)
        if ids is None:
            require_fresh_ids(self.kind, next_id, count, self.owner)
            ids = np.arange(count, dtype=np.int64) + <int64_t>next_id
        return fitted_ids(self.kind, ids, self.owner, self.bytes_too)

    def all_to_find(self, ids, str name="ids"):
        """A batch as to_ids gives it, and a mask of those that could be here."""
        ids = to_ids(ids, name, False, 1, self.bytes_too)
        stored = sought_ids(self.kind, ids, self.owner, self.bytes_too)
        if type(stored) is not list:
            return ids, stored != MISSING
        cdef cnp.ndarray possible = new_vector(len(stored), cnp.NPY_BOOL)
        cdef Py_ssize_t at
        for at in range(len(stored)):
            checkpoint(at)
            (<char*>words_of(possible))[at] = stored[at] is not None
        return ids, possible
