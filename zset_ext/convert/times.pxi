# Times and durations in any form, as exact counts of attoseconds. The machine's zone plays no part.

cdef enum:
    EPOCH_ORDINAL = 719163

cdef tuple FAMILY_NAMES = ("a number", "a time with no zone", "a time with a zone", "a duration",
                           "a duration in months or years")

cdef object MICROSECOND = 10 ** 12, DAY = 86400 * 10 ** 18
cdef dict UNIT_SIZES = {
    "as": 1, "fs": 10 ** 3, "ps": 10 ** 6, "ns": 10 ** 9, "us": MICROSECOND, "ms": 10 ** 15,
    "s": 10 ** 18, "m": 60 * 10 ** 18, "h": 3600 * 10 ** 18, "D": DAY, "W": 7 * DAY,
    "M": 1, "Y": 12,
}
cdef object EPOCH = datetime.datetime(1970, 1, 1)
cdef object UTC_EPOCH = EPOCH.replace(tzinfo=datetime.timezone.utc)
cdef tuple TIME_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


cdef class Times:
    """Marks an array of datetime64 as times with no zone. A bare array may be of either kind."""

    def __init__(self, times):
        self.times = times


cdef class InUTC(Times):
    """Marks an array of datetime64 as times with a zone, which NumPy cannot say."""


cdef object time_from_text(object text, str name, Py_ssize_t row):
    """ISO 8601 text as a datetime64, which is within InUTC if the text has an offset."""
    parts = re.fullmatch(r"(\d{4}(?:-[\d-]+)?)(?:([T ][\d:.]+)(Z|[+-]\d\d:?\d\d)?)?", text)
    try:
        if parts is not None:
            time = np.datetime64(parts[1] + (parts[2] or ""))
            if parts[3] is None:
                return time
            offset = DATETIME.strptime(parts[3], "%z").utcoffset()
            return InUTC(time - np.timedelta64(int(offset.total_seconds()), "s"))
    except ValueError:
        pass
    raise ValueError(f"{name}{at_row(row)}: {shown(str(text))} is text that is not a time in "
                     "ISO 8601 form; write it as "
                     "2024-02-01, 2024-02-01T09:30 or 2024-02-01T09:30+01:00")


cdef bint in_months(object dtype) except -1:
    return np.datetime_data(dtype)[0] in ("M", "Y")


cdef object unit_size(object dtype):
    """Attoseconds, or months, in one step of a datetime64 or timedelta64."""
    unit, steps = np.datetime_data(dtype)
    if unit == "generic" or steps < 1:
        raise ValueError(f"{dtype} needs a unit, as in datetime64[s] or timedelta64[ms]")
    return UNIT_SIZES[unit] * steps


cdef object months_to_days(object times, str name):
    days = times.astype("datetime64[D]")
    if ((days.astype(times.dtype) != times) & (times == times)).any():
        raise ValueError(f"{name}: a date is too far from 1970 to be converted to days")
    return days


cdef extern from "datetime.h":
    int days_of "PyDateTime_DELTA_GET_DAYS"(object)
    int seconds_of "PyDateTime_DELTA_GET_SECONDS"(object)
    int microseconds_of "PyDateTime_DELTA_GET_MICROSECONDS"(object)

cdef object DATETIME = datetime.datetime, DATETIME64 = np.datetime64


cdef inline wide floor_divide(wide number, wide unit, bint* exact) noexcept nogil:
    exact[0] = unit == 1 or number % unit == 0
    return number if unit == 1 else number // unit - (number < 0 and not exact[0])


cdef bint common_time(object value, wide* nanoseconds, Family* family) except -1:
    """exact_time for the forms that are common, without Python's integers. False for others."""
    cdef const cnp.PyDatetimeScalarObject* scalar = <cnp.PyDatetimeScalarObject*><void*>value
    cdef int unit
    if type(value) is DATETIME:
        family[0] = NAIVE_TIMES if value.utcoffset() is None else AWARE_TIMES
        since = value - (UTC_EPOCH if family[0] == AWARE_TIMES else EPOCH)
        nanoseconds[0] = 1000 * (microseconds_of(since) + 1000000 * (
            seconds_of(since) + 86400 * <wide>days_of(since)))
        return True
    if type(value) is not DATETIME64 or scalar.obval == no_id() or not (
            cnp.NPY_FR_s <= scalar.obmeta.base <= cnp.NPY_FR_ns):
        return False
    family[0], nanoseconds[0] = NAIVE_TIMES, <wide>scalar.obval * scalar.obmeta.num
    for unit in range(<int>scalar.obmeta.base, <int>cnp.NPY_FR_ns):
        nanoseconds[0] *= 1000
    return True


cdef object exact_time(object value, str name, Py_ssize_t row, Family* family):
    """One of TIME_TYPES, or text, as attoseconds, since 1970 if it is a time; or as months."""
    if isinstance(value, str):
        value = time_from_text(value, name, row)
        if type(value) is InUTC:
            value = exact_time(value.times, name, row, family)
            family[0] = AWARE_TIMES
            return value
    if value != value:
        raise ValueError(f"{name}{at_row(row)}: NaT is not allowed{NULL_REMEDY * (row >= 0)}")
    if isinstance(value, datetime.timedelta):
        family[0] = DURATIONS
    elif isinstance(value, datetime.datetime):
        family[0] = NAIVE_TIMES if value.utcoffset() is None else AWARE_TIMES
    elif isinstance(value, np.timedelta64):
        family[0] = CALENDAR_DURATIONS if in_months(value.dtype) else DURATIONS
    else:
        family[0] = NAIVE_TIMES
    value = getattr(value, "asm8", value)  # pandas has nanoseconds, and gives UTC.
    if isinstance(value, np.generic):
        if family[0] == NAIVE_TIMES and in_months(value.dtype):
            value = months_to_days(value, name)
        return int(value.view(np.int64)) * unit_size(value.dtype)
    if isinstance(value, datetime.datetime):
        value -= UTC_EPOCH if family[0] == AWARE_TIMES else EPOCH
    elif isinstance(value, datetime.date):
        return (value.toordinal() - EPOCH_ORDINAL) * DAY
    return ((value.days * 86400 + value.seconds) * 1000000 + value.microseconds) * MICROSECOND


cdef object time_dtype(object value):
    """The datetime64 or timedelta64 that holds a value of one of TIME_TYPES in its own unit."""
    value = getattr(value, "asm8", value)
    if isinstance(value, np.generic):
        return value.dtype
    if isinstance(value, datetime.timedelta):
        return np.dtype("timedelta64[us]")
    return np.dtype("datetime64[us]" if isinstance(value, datetime.datetime) else "datetime64[D]")


cdef int refuse_family(str name, Py_ssize_t row, Family given, Family held) except -1:
    if given and held and (given >= DURATIONS) == (held >= DURATIONS):
        raise ValueError(f"{name}{at_row(row)}: {FAMILY_NAMES[given]} cannot be ordered against "
                         f"{FAMILY_NAMES[held]}"
                         + ("; give both a zone, or neither" if held < DURATIONS else ""))
    raise TypeError(f"{name}{at_row(row)}: expected {FAMILY_NAMES[held].partition(' with')[0]}, "
                    f"not {FAMILY_NAMES[given]}")
