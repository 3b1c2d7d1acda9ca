# Numbers and times: the values of a NumericIndex, and the scores of a SortedSet.


cdef inline bint is_column(object values) except -1:
    return is_batch(values) or isinstance(values, Times)


cdef class NumberCodec(ArrayCodec):
    """The codec of a NumericIndex.

    `values`, a batch from `number_column`, supplies the dtype, or its unit, if that is missing.
    `aware` says whether times have a zone, if earlier values have decided that. With `widens`,
    `admit` may ask the table to move to a wider dtype, for values that do not fit.
    """

    def __init__(self, dtype=None, values=None, aware=None, bint widens=False,
                 str remedy not None="; choose another with dtype="):
        self.width, self.given, self.given_count = 2, HEAD, 1
        self.widens, self.remedy, self.past_scales = widens, remedy, []
        if values is not None:
            values = one_column(values, "values")
        if getattr(dtype, "tz", None) is not None:
            dtype, aware = dtype.base, True
        if dtype is not None:
            dtype = np.dtype(dtype)
            if dtype.kind in "mM" and np.datetime_data(dtype)[0] == "generic":
                own = None if values is None else infer_dtype(values)[0]
                dtype = own if own is not None and own.kind == dtype.kind else f"{dtype}[us]"
            self.scale = scale_for(np.dtype(dtype), aware, self.remedy)
        elif aware is not None:
            raise ValueError("it is damaged: it has no dtype")
        elif values is not None and type(values) not in (list, tuple):
            self.scale = self.scale_of(values)
        self.settled, self.first_scale = aware is not None, self.scale

    @property
    def dtype(self):
        return None if self.scale is None else self.scale.dtype

    @property
    def dtype_name(self):
        """The dtype to save. Unlike `dtype`, it may be float16 or float32."""
        return None if self.scale is None else self.scale.name

    @property
    def aware(self):
        """Whether the values are times with a zone; None until that is decided."""
        return self.scale.family == AWARE_TIMES if self.settled else None

    cdef Scale scale_of(self, object values):
        """The scale to read a batch with. The first values decide what dtype= left open."""
        if self.settled:
            return self.scale
        cdef Scale scale = self.first_scale
        if scale is not None and scale.family != NAIVE_TIMES:
            return scale
        dtype, aware = infer_dtype(values)
        if dtype is None:
            return scale
        return scale_for(dtype if scale is None else scale.dtype, aware, self.remedy)

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        name = "values"
        if is_foreign(values):
            values, name = with_label(values, name)
        values = one_column(values, name)
        cdef Batch batch = self.keys_on(self.scale_of(values), values, name)
        batch.workers = workers_to_store(workers, batch.rows.count, held)
        return batch

    cdef Batch keys_on(self, Scale scale, object values, str name):
        """Convert a column to keys on `scale`, or if need be a wider one. `note` is the scale used.
        """
        cdef Scale wider
        cdef Batch batch
        try:
            batch = new_batch(0, 2) if scale is None else scale.keys(values, name)
        except ValueError as refusal:
            if not self.widens:
                raise
            dtype, aware = infer_dtype(values)
            aware = aware or scale.family == AWARE_TIMES
            wider = wider_scale(scale, scale_for(dtype, aware, self.remedy))
            if wider is None or wider.name == scale.name:
                raise
            scale, wider.refusal = wider, str(refusal)
            batch = None
        if batch is None:
            batch = scale.keys(values, name)
        batch.note = scale
        return batch

    cdef Batch stage_one(self, object value):
        if not self.settled or self.scale.family != NUMBERS or value is None:
            return self.stage([value], 0, 1)
        cdef Batch batch = new_batch(1, 2)
        cdef Scale scale = self.scale
        batch.note = scale
        try:
            scale.cut(value, ITSELF, "value", -1, <Cut*>batch.rows.data)
            return batch
        except ValueError:
            if not self.widens or scale.name == "float64" or foreign.is_null(value):
                raise
        return self.stage([value], 0, 1)

    cdef int admit(self, Batch staged) except -1:
        """1 if the table's entries must first move to the scale in `staged.note`."""
        cdef Scale wider, used = <Scale>staged.note
        if not self.settled or used is self.scale or (
                used.name == self.scale.name and used.family == self.scale.family):
            return 0
        wider = wider_scale(self.scale, used) if self.widens else None
        if wider is None:
            raise ValueError(f"another thread has just made this an index of {self.scale.dtype}; "
                             "give dtype= when making it")
        try:  # Another thread may have widened it since the values were read.
            self.rescale(staged, used, self.scale)
            return 0
        except ValueError as refusal:
            wider.refusal = used.refusal or str(refusal)
        self.rescale(staged, used, wider)
        staged.note = wider
        self.past_scales += [self.scale, wider]
        return 1

    cdef int rescale(self, Batch entries, Scale old, Scale new) except -1:
        """Give entries their keys on another scale. If one has none there, nothing is changed."""
        cdef Py_ssize_t row, count = entries.rows.count
        cdef cnp.ndarray keys = new_vector(count, cnp.NPY_UINT64)
        for row in range(count):
            checkpoint(row)
            words_of(keys)[row] = entries.row(row)[HEAD]
        cdef Batch scaled = new.keys(old.values(keys), "values")
        for row in range(count):
            soft_checkpoint(row)
            entries.row(row)[HEAD] = scaled.row(row)[HEAD]
        return 0

    cdef void use_scale(self, Scale scale) noexcept:
        self.scale = scale
        atomic_store(&self.rescalings, self.rescalings + 1)

    cdef void accept(self, Batch staged) noexcept:
        if not self.settled:
            self.scale = <Scale>staged.note
            atomic_store(&self.settled, True)

    cdef void copy_decisions(self, ArrayCodec source) noexcept:
        self.scale, self.settled = (<NumberCodec>source).scale, (<NumberCodec>source).settled

    def decode_one(self, bytes data not None):
        if self.scale is None:
            refuse_uninitialised()
        return ArrayCodec.decode_one(self, data)

    cdef object value(self, const word* given):
        return key_float(given[0]) if self.scale.is_float else self.scale.value(given[0])

    cdef object values(self, cnp.ndarray given):
        return np.empty(0) if self.scale is None else self.scale.values(given)

    cdef Batch bounds(self, object low, object high, object inclusive):
        """The Cuts before each range, and then those after each. `note` is whether it is single."""
        cdef Ends ends = to_ends(inclusive)
        cdef Edge low_edge = BEFORE if ends.low_included else AFTER
        cdef Edge high_edge = AFTER if ends.high_included else BEFORE
        cdef bint settled = self.settled, one_low = not is_batch(low), one_high = not is_batch(high)
        cdef Py_ssize_t row, count
        cdef Batch bounds, lows, highs
        if one_low and one_high:
            bounds = new_batch(2, 2)
            self.cut(low, low_edge, "low", 0, <Cut*>bounds.row(0))
            self.cut(high, high_edge, "high", 1, <Cut*>bounds.row(1))
        elif is_grid(low) or is_grid(high):
            raise NotPlain("low and high must be one-dimensional")
        else:
            lows, highs = self.cuts(low, low_edge, "low", 0), self.cuts(high, high_edge, "high", 1)
            count = highs.rows.count if one_low else lows.rows.count
            if not one_high and highs.rows.count != count:
                raise ValueError(f"there are {count} lows but {highs.rows.count} highs")
            bounds = new_batch(2 * count, 2)
            for row in range(count):
                soft_checkpoint(row)
                (<Cut*>bounds.rows.data)[row] = (<Cut*>lows.rows.data)[0 if one_low else row]
                (<Cut*>bounds.row(count))[row] = (<Cut*>highs.rows.data)[0 if one_high else row]
        if not settled:  # The index was empty, and another thread may fill it in another dtype.
            memset(bounds.rows.data, 0, bounds.rows.count * sizeof(Cut))
        bounds.note = one_low and one_high
        return bounds

    def encode_bounds(self, low, high, inclusive):
        """`bounds` as arrays: each cut's key as `encode` gives it, and whether it is past all keys.

        The third result is whether there is just one range.
        """
        cdef Batch bounds = self.bounds(low, high, inclusive)
        cuts = columns_of(bounds, 0, 2)
        return cuts[:, 0].astype(">u8").view("V8"), cuts[:, 1] != 0, bounds.note

    cdef int cut(self, object bound, Edge edge, str name, int open_end, Cut* cut) except -1:
        cut[0] = Cut(0, open_end)
        if bound is None:
            return 0
        if self.settled:
            return self.scale.cut(bound, edge, name, -1, cut)
        if isinstance(bound, str) and re.match(r"\d{4}-", bound) and (
                self.first_scale is None or self.first_scale.family == NAIVE_TIMES):
            time_from_text(bound, name, -1)  # It is only checked, since there are no entries.
            return 0
        return self.scale_of([bound]).cut(bound, edge, name, -1, cut)

    cdef Batch cuts(self, object bounds, Edge edge, str name, int open_end):
        cdef Batch batch
        if not is_column(bounds):
            batch = new_batch(1, 2)
            self.cut(bounds, edge, name, open_end, <Cut*>batch.rows.data)
            return batch
        if is_foreign(bounds):
            bounds, name = with_label(bounds, name)
        bounds = one_column(bounds, name)
        cdef Scale scale = self.scale_of(bounds)
        return new_batch(0, 2) if scale is None else scale.cuts(bounds, edge, name, open_end)


def number_column(values, str name="values"):
    """Read a batch of values into a form that can be read twice, which an iterator cannot."""
    return sole_column(values, name) if is_foreign(values) else one_column(values, name)


@cython.final
@cython.internal
cdef class ScoreCodec(BytesCodec):
    """A score is the 8 bytes of its key. The codec has no state, so sorted sets share it."""

    cdef Scale scale

    def __init__(self, dtype):
        self.scale = immortal(scale_for(np.dtype(dtype), False, ""))

    cdef inline word key(self, object score) except? 0:
        cdef Cut cut
        if score is None:
            raise TypeError("a score must be a number, not None")
        self.scale.cut(score, ITSELF, "score", -1, &cut)
        return cut.key

    cdef Packed stage_one(self, object value):
        cdef Packed packed = new_packed()
        packed.put_number(self.key(value), 8)
        return packed

    cdef Packed stage(self, object values):
        name = "scores"
        if is_foreign(values):
            values, name = with_label(values, name)
        cdef Batch keys = self.scale.keys(one_column(values, name), name)
        cdef Packed packed = packed_batch(keys.rows.count)
        cdef Py_ssize_t at
        for at in range(keys.rows.count):
            checkpoint(at)
            packed.put_number(keys.row(at)[HEAD], 8)
            packed.end_item()
        return packed

    cdef object value(self, Bytes value):
        return self.scale.value(read_word(value.data))


cdef ScoreCodec FLOAT_SCORES = immortal(ScoreCodec("f8")), INT_SCORES = immortal(ScoreCodec("i8"))
