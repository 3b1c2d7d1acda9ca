# Attributes: their types, and their values as the cells of an entry.
#
# A cell is a float64, or else an int64 in the order of the values. A label's cell is its code,
# which only a holder of the table's lock may look up or give out.


@cython.final
@cython.internal
cdef class Attribute:
    cdef str name
    cdef str title  # What errors call it.
    cdef int column
    cdef NumberCodec codec  # None for labels.
    cdef bint is_bool, is_float, is_summed
    cdef dict codes
    cdef list labels  # By code; None at a free one.
    cdef list free_codes
    cdef Py_ssize_t labels_in_use  # When they were last counted.

    cdef inline word cell(self, word key) noexcept:
        return bits_of(key_float(key)) if self.is_float else key ^ SIGN

    cdef void forget_labels(self) noexcept:
        if self.codec is None:
            self.codes.clear()
            del self.labels[:], self.free_codes[:]
            self.labels_in_use = 0

    cdef int copy_decisions(self, Attribute source) except -1:
        if self.codec is not None:
            self.codec.copy_decisions(source.codec)
            return 0
        self.codes, self.labels = source.codes.copy(), source.labels[:]
        self.free_codes, self.labels_in_use = source.free_codes[:], source.labels_in_use
        return 0

    cdef Py_ssize_t intern(self, str label) except -1:
        code = self.codes.get(label)
        if code is not None:
            return code
        if not self.free_codes:
            self.labels.append(None)
            self.free_codes.append(len(self.labels) - 1)
        self.codes[label] = code = self.free_codes[-1]
        self.labels[code] = label
        del self.free_codes[-1]
        return code

    cdef object values(self, cnp.ndarray cells):
        """What the user sees of a vector of cells, which it may overwrite."""
        cdef Py_ssize_t at, count = cells.shape[0]
        cdef word* words = words_of(cells)
        cdef list labels
        if self.codec is None:
            labels = PyList_New(count)
            for at in range(count):
                soft_checkpoint(at)
                fill_list(labels, at, self.labels[words[at]])
            return as_array(labels) if count else np.empty(0, object)
        if self.is_float:
            return cells.view(np.float64)
        if self.is_bool:
            return cells.astype(bool)
        for at in range(count):
            soft_checkpoint(at)
            words[at] ^= SIGN
        return self.codec.values(cells)

    cdef object sums(self, cnp.ndarray cells):
        dtype = self.codec.scale.dtype
        return cells.view(dtype) if dtype.kind in "fm" else cells

    cdef tuple declaration(self):
        """The arguments of `new_attribute` that make one like it, as JSON can hold them."""
        if self.codec is None or self.is_bool:
            return self.name, "bool" if self.is_bool else "str", None
        aware = self.codec.aware  # First, since another thread may be deciding it.
        return self.name, self.codec.dtype_name, aware


cdef Attribute new_attribute(object name, object dtype, object aware, int column):
    cdef Attribute attribute = Attribute.__new__(Attribute)
    if not isinstance(name, str):
        raise TypeError(f"the name of an attribute must be a str, not {shown(name)}")
    attribute.name, attribute.column = str.__str__(name), column
    attribute.title = f"attribute {attribute.name!r}"
    if dtype is datetime.datetime or dtype is datetime.date or dtype is datetime.timedelta:
        dtype = "m8[us]" if dtype is datetime.timedelta else (
            "M8[D]" if dtype is datetime.date else "M8[us]")
    try:
        plain = np.dtype(dtype.base if getattr(dtype, "tz", None) is not None else dtype)
    except (TypeError, ValueError):
        plain = None
    if dtype is None or plain is None or plain.kind not in "bfiumMUT":
        raise TypeError(f"{attribute.title}: its type must be a number, bool, a time or str, not "
                        f"{shown(dtype)}")
    if plain.kind in "UT":
        attribute.codes, attribute.labels, attribute.free_codes = {}, [], []
        return attribute
    attribute.is_bool, attribute.is_float = plain.kind == "b", plain.kind == "f"
    attribute.is_summed = plain.kind != "M"
    # A narrow float's cells are those of float64, so it can widen with no change to them.
    attribute.codec = NumberCodec(dtype, None, aware if plain.kind == "M" else False,
                                  attribute.is_float and plain.itemsize < 8,
                                  "; create the index with a wider type for it")
    return attribute


cdef Attribute attribute_named(tuple attributes, object name):
    cdef Attribute attribute
    if attributes is None:
        raise ValueError(f"there is no attribute {name!r}: this index has no attributes, since "
                         "it was created without attributes=")
    for attribute in attributes:
        if attribute.name is name:
            return attribute
    for attribute in attributes:
        if attribute.name == name:
            return attribute
    raise ValueError(f"there is no attribute {name!r}, only "
                     f"{[attribute.name for attribute in attributes]}")


cdef inline str to_label(object value, str title, Py_ssize_t row):
    if type(value) is str:
        return <str>value
    if isinstance(value, str):
        return str.__str__(value)
    if foreign.is_null(value):
        raise foreign.NullError(f"{title}{at_row(row)}: a value is missing ({shown(value)})")
    raise TypeError(f"{title}{at_row(row)}: expected a str, not {type_name(value)}")


cdef list to_labels(object column, str title):
    """A column from one_column as a list of plain str."""
    cdef list labels = list_of(column.times if isinstance(column, Times) else column)
    cdef Py_ssize_t row
    for row in range(len(labels)):
        checkpoint(row)
        if type(labels[row]) is not str:
            labels[row] = to_label(labels[row], title, row)
    return labels


cpdef dict attribute_values(object given):
    """A dict or a table, as a dict of single values and of columns that can be read twice."""
    cdef dict values = {}
    if type(given) is not dict and not isinstance(given, Mapping):
        table = foreign.read_table(given, "attributes")
        if table is None:
            raise TypeError(f"attributes must be a dict or a table, not {type_name(given)}")
        given = {name: table.column(name, "attributes") for name in table.names}
    for name, value in given.items():
        if isinstance(value, (set, frozenset, Mapping)):
            raise TypeError(f"attribute {name!r} must be one value or a column, not a "
                            f"{type_name(value)}")
        if not isinstance(value, type) and is_column(value):
            value = one_column(value.ravel() if type(value) is ndarray else value,
                               f"attribute {name!r}")
        values[name] = value
    return values


def attribute_type(values):
    """The dtype, and whether it has a zone, for one of `attribute_values`."""
    values = values if is_column(values) else [values]
    if isinstance(values, Times) or (isinstance(values, ndarray) and values.dtype.kind != "O"):
        dtype, aware = (values.dtype, False) if isinstance(values, ndarray) else infer_dtype(values)
        return dtype, aware if isinstance(values, Times) or len(values) else None
    if len(values) == 0:
        return str if isinstance(values, ndarray) else float, None
    if isinstance(values[0], str):
        return str, None
    if isinstance(values[0], (bool, np.bool_)) and set(map(type, values)) <= {bool, np.bool_}:
        return bool, None
    return infer_dtype(values)


@cython.final
@cython.internal
cdef class StagedColumn:
    """The new values of one attribute: one for each row of a batch, or one for all."""

    cdef Attribute attribute
    cdef Batch keys
    cdef list labels
    cdef bint widens

    cdef int admit(self, Rows rows) except -1:
        """Under the lock: write the cells to their column of the rows."""
        cdef Attribute attribute = self.attribute
        cdef word* cells = rows.data + attribute.column
        cdef Py_ssize_t row, step
        cdef PyObject* last = NULL
        cdef word code = 0
        if self.keys is not None:
            self.widens, step = attribute.codec.admit(self.keys), self.keys.rows.count > 1
            for row in range(rows.count):
                checkpoint(row)
                cells[row * rows.width] = attribute.cell(self.keys.row(row * step)[HEAD])
            return 0
        step = len(self.labels) > 1
        for row in range(rows.count):
            checkpoint(row)
            if list_item(<PyObject*>self.labels, row * step) != last:
                last = list_item(<PyObject*>self.labels, row * step)
                code = attribute.intern(<str>last)
            cells[row * rows.width] = code
        return 0

    cdef void accept(self) noexcept:
        if self.widens:
            self.attribute.codec.use_scale(<Scale>self.keys.note)
        elif self.keys is not None:
            self.attribute.codec.accept(self.keys)


cdef StagedColumn stage_column(Attribute attribute, object values, Py_ssize_t count):
    cdef StagedColumn staged = StagedColumn.__new__(StagedColumn)
    cdef NumberCodec codec = attribute.codec
    cdef bint single = not is_column(values)
    cdef Py_ssize_t row, length = 1
    staged.attribute = attribute
    if single:
        values = [values]
    else:
        length = len(values.times if isinstance(values, Times) else values)
        if length != count:
            raise ValueError(f"{attribute.title} must be one value, or one for each of the {count} "
                             f"entries, not {length}")
    if codec is None:
        staged.labels = to_labels(values, attribute.title)
        return staged
    staged.keys = codec.keys_on(codec.scale_of(values), values, attribute.title)
    if attribute.is_bool:
        for row in range(length):
            checkpoint(row)
            if staged.keys.row(row)[HEAD] ^ SIGN > 1:
                raise ValueError(f"{attribute.title}{at_row(row)}: expected a bool, not "
                                 f"{shown(values[row])}")
    return staged


cdef list stage_columns(tuple attributes, object given, Py_ssize_t count):
    """A StagedColumn for each attribute in a dict or a table."""
    return [stage_column(attribute_named(attributes, name), values, count)
            for name, values in attribute_values(given).items()]
