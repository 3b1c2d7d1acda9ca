# The kinds of id that are stored as another kind, in the same order.
#
# Tables, files and Redis hold only int64, str and bytes. A further kind is a member of IdKind, a
# subclass of MappedKind, and a place in MAPPED_KINDS and in ID_TYPE_NAMES.

cdef tuple ID_TYPE_NAMES = (None, "int", "str", "bytes", None, "uint64", "UUID")  # By IdKind.


@cython.internal
cdef class MappedKind:
    """Its batches are lists of plain ids or None, and its arrays hold objects."""

    cdef object id_type(self):
        raise NotImplementedError

    cdef object plain(self, object id):
        """An id as exactly the kind's type, or None if it is of another kind."""
        return None

    cdef object store(self, object id):
        """What a plain id is stored as, or None if it is of another kind."""
        raise NotImplementedError

    cdef object restore(self, object stored):
        raise NotImplementedError

    cdef object store_all(self, object ids):
        cdef list stored = []
        for id in <list>ids:
            checkpoint(len(stored))
            stored.append(self.store(id))
        return stored

    cdef cnp.ndarray restore_all(self, cnp.ndarray stored):
        """A new array of the same shape, from a contiguous one."""
        cdef cnp.ndarray ids = new_array(stored.ndim, stored.shape, cnp.NPY_OBJECT)
        cdef Py_ssize_t at
        for at in range(cnp.PyArray_SIZE(stored)):
            checkpoint(at)
            id = <object><PyObject*>words_of(stored)[at]
            fill_cell(<PyObject**>words_of(ids) + at, None if id is None else self.restore(id))
        return ids


@cython.final
@cython.internal
cdef class UnsignedIds(MappedKind):
    """Stored as the int64 `(id + 1) ^ 2**63`, so the greatest uint64 becomes MISSING."""

    cdef object id_type(self):
        return np.uint64

    cdef object store(self, object id):
        if type(id) is not int or not 0 <= id < UNSIGNED_MISSING:
            return None
        return <int64_t>((<word>id + 1) ^ SIGN)

    cdef object restore(self, object stored):
        return (<word><int64_t>stored ^ SIGN) - 1

    cdef object store_all(self, object ids):
        """From an array of either sign."""
        cdef cnp.ndarray stored = new_vector(len(ids), cnp.NPY_INT64)
        cdef word id, negative = SIGN if cnp.PyArray_TYPE(ids) == cnp.NPY_INT64 else 0
        cdef Py_ssize_t at
        for at in range(stored.shape[0]):
            checkpoint(at)
            id = words_of(ids)[at]
            words_of(stored)[at] = <word>no_id() if id & negative else (id + 1) ^ SIGN
        return stored

    cdef cnp.ndarray restore_all(self, cnp.ndarray stored):
        cdef cnp.ndarray ids = new_array(stored.ndim, stored.shape, cnp.NPY_UINT64)
        cdef Py_ssize_t at
        for at in range(cnp.PyArray_SIZE(stored)):
            checkpoint(at)
            words_of(ids)[at] = (words_of(stored)[at] ^ SIGN) - 1
        return ids


@cython.final
@cython.internal
cdef class UuidIds(MappedKind):
    """Stored as a str of 32 hexadecimal digits."""

    cdef object id_type(self):
        return (sys.modules.get("uuid") or importlib.import_module("uuid")).UUID

    cdef object plain(self, object id):
        uuid = getattr(sys.modules.get("uuid"), "UUID", None)  # It is slow to import.
        if uuid is None or not isinstance(id, uuid):
            return None
        return id if type(id) is uuid else uuid(int=id.int)

    cdef object store(self, object id):
        return id.int.to_bytes(16, "big").hex() if type(id) is self.id_type() else None

    cdef object restore(self, object stored):
        return self.id_type()(stored)


cdef object UNSIGNED_MISSING = immortal(2 ** 64 - 1)
cdef dict MAPPED_KINDS = immortal({UINT_IDS: UnsignedIds(), UUID_IDS: UuidIds()})


cdef inline MappedKind mapped(IdKind kind):
    return <MappedKind>MAPPED_KINDS[kind]


cdef object type_of_kind(IdKind kind):
    return mapped(kind).id_type() if is_mapped(kind) else (None, int, str, bytes)[<int>kind]


cdef IdKind kind_for_type(object id_type, str name, bint bytes_too) except *:
    if id_type is None:
        return UNDECIDED
    cdef IdKind kind
    for kind in (INT_IDS, STR_IDS, BYTES_IDS, *MAPPED_KINDS):
        if id_type == type_of_kind(kind) and (bytes_too or kind != BYTES_IDS):
            return kind
    raise TypeError(f"{name} must be int{', bytes' if bytes_too else ''} or str, or else "
                    f"uuid.UUID or numpy.uint64, not {id_type!r}")


def named_type(name):
    """The type of id that a file or a server names. KeyError if there is none."""
    if name not in ID_TYPE_NAMES:
        raise KeyError(name)
    return type_of_kind(<IdKind><int>ID_TYPE_NAMES.index(name))


cdef inline object stored_id(IdKind kind, object id):
    """A plain id as a table of some kind stores it. It may be None for an id of another kind."""
    return mapped(kind).store(id) if is_mapped(kind) else id


cdef object public_id(IdKind kind, object stored):
    return mapped(kind).restore(stored) if is_mapped(kind) else stored


cdef inline object public_ids(IdKind kind, cnp.ndarray stored):
    return mapped(kind).restore_all(stored) if is_mapped(kind) else stored
