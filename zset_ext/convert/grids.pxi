# Separating plain queries, which a codec reads directly, from those that Python must convert first.


class NotPlain(TypeError):
    """A codec raises this, before it has read anything, for queries that it does not read itself.

    The public call catches it, so plain queries pay nothing for the other forms.
    """


cpdef bint is_grid(object values) except -1:
    """Whether what would be a number or a column has more axes, to judge by its first item."""
    if type(values) is ndarray:
        return cnp.PyArray_NDIM(values) > 1
    if type(values) is list or type(values) is tuple:
        return len(values) > 0 and is_batch(values[0])
    return is_batch(values) and getattr(values, "ndim", 1) > 1
