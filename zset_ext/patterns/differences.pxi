# The first pass of `reconcile`: values that are equal as they stand need no converting.


cdef bint plainly_equal(object one, object other, bint nested) except -1:
    """Whether they are equal numbers, texts or flat tuples, which any index would store alike."""
    cdef Py_ssize_t at
    if type(one) is float or type(one) is int:
        return (type(other) is float or type(other) is int) and one == other
    if type(one) is not type(other):
        return False
    if type(one) is str or type(one) is bytes:
        return one == other
    if nested or type(one) is not tuple or len(<tuple>one) != len(<tuple>other):
        return False
    for at in range(len(<tuple>one)):
        if not plainly_equal((<tuple>one)[at], (<tuple>other)[at], True):
            return False
    return True


def in_doubt(list ids not None, wanted, held, absent):
    """The ids on which two `get` methods may disagree, and those of `wanted`'s values by id."""
    doubtful, values = [], {}
    for id in ids:
        value = wanted(id, absent)
        if not plainly_equal(value, held(id, absent), False):
            doubtful.append(id)
            if value is not absent:
                values[id] = value
    return doubtful, values
