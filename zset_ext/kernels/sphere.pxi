# Trigonometry on the globe, from + - * / and sqrt alone, so that every machine gives the same bits.
#
# Two places, as unit vectors a and b, have a key: |a - b|**2 up to a quarter turn, where that is 2,
# and 4 / |a + b|**2 beyond, which keeps its precision up to the antipode. The distance is a
# function of the key that never falls as the key grows, even in its last bit: each series has
# positive terms only. So a radius is exactly a bound on the key.

cdef enum:
    SINE_TERMS = 9
    SHORT_ARC_TERMS = 6  # Enough while the sine is at most 1/16, which is about 800 km.
    LONG_ARC_TERMS = 46

cdef double EARTH_RADIUS = 6371008.8
cdef double sine_terms[SINE_TERMS]
cdef double cosine_terms[SINE_TERMS]
cdef double arc_terms[LONG_ARC_TERMS]


cdef void fill_series() noexcept:
    """The Taylor coefficients of sin(x) / x, cos(x) and asin(x) / x, from that of x**2 on."""
    cdef double sine = 1, cosine = 1, central = 1
    cdef int n
    for n in range(1, SINE_TERMS + 1):
        cosine = -sine / (2 * n)
        sine = cosine / (2 * n + 1)
        cosine_terms[n - 1] = cosine
        sine_terms[n - 1] = sine
    for n in range(1, LONG_ARC_TERMS + 1):
        central = central * (2 * n - 1) / (2 * n)
        arc_terms[n - 1] = central / (2 * n + 1)


fill_series()


cdef inline vec series(vec square, const double* terms, int count) noexcept nogil:
    cdef vec total = splat(terms[count - 1]) * square
    cdef int n
    for n in range(count - 2, -1, -1):
        total = (total + splat(terms[n])) * square
    return total


cdef inline vec rounded(vec x) noexcept nogil:
    cdef vec rounder = splat(6755399441055744.0)  # 1.5 * 2**52
    return (x + rounder) - rounder


cdef inline void sine_cosine(vec degrees, vec* sine, vec* cosine) noexcept nogil:
    """For -180 to 180 degrees; exact at every quarter turn."""
    cdef vec turns = rounded(degrees * splat(1.0 / 90))
    cdef vec x = (degrees - turns * splat(90)) * splat(M_PI / 180)
    cdef vec s = x + x * series(x * x, sine_terms, SINE_TERMS)
    cdef vec c = splat(1) + series(x * x, cosine_terms, SINE_TERMS)
    cdef vec turn_cosine = splat(1) - vabs(turns)
    cdef vec turn_sine = turns * (splat(2) - vabs(turns))
    sine[0] = s * turn_cosine + c * turn_sine
    cosine[0] = c * turn_cosine - s * turn_sine


cdef inline void unit_vectors(vec lon, vec lat, vec* xyz) noexcept nogil:
    cdef vec lon_sine, lon_cosine, lat_sine, lat_cosine
    sine_cosine(lon - rounded(lon * splat(1.0 / 360)) * splat(360), &lon_sine, &lon_cosine)
    sine_cosine(lat, &lat_sine, &lat_cosine)
    xyz[0] = lat_cosine * lon_cosine + splat(0)  # Adding 0 turns -0.0 into 0.0.
    xyz[1] = lat_cosine * lon_sine + splat(0)
    xyz[2] = lat_sine + splat(0)


cdef inline vec sphere_keys(vec chord, vec opposite) noexcept nogil:
    """Keys from |a - b|**2 and |a + b|**2."""
    cdef vec far = vmax(splat(2), splat(4) / vmax(opposite, splat(1e-300)))
    return choose(at_most(chord, splat(2)), chord, far)


cdef inline vec arcs(vec keys) noexcept nogil:
    """Metres from keys."""
    cdef vec root = vsqrt(keys), diameter = splat(2 * EARTH_RADIUS)
    cdef vec x = root * splat(0.5), quarter = splat(M_PI / 2 * EARTH_RADIUS)
    cdef vec short_arcs = (x + x * series(x * x, arc_terms, SHORT_ARC_TERMS)) * diameter
    cdef unsigned near, is_short = at_most(x, splat(1.0 / 16))
    cdef vec arc
    if is_short == (1 << LANES) - 1:
        return short_arcs
    near = at_most(keys, splat(2))
    x = choose(near, x, splat(1) / root)
    arc = vmin((x + x * series(x * x, arc_terms, LONG_ARC_TERMS)) * diameter, quarter)
    return choose(is_short, short_arcs, choose(near, arc, quarter + quarter - arc))


cdef inline double rough_sphere_key(double metres) noexcept nogil:
    cdef double half_angle = min(metres / (2 * EARTH_RADIUS), M_PI / 2)
    cdef double sine = sin(min(half_angle, M_PI / 2 - half_angle))
    return 4 * sine * sine if half_angle <= M_PI / 4 else 1 / (sine * sine)


cdef void great_circles(const double* lon1, const double* lat1, const double* lon2,
                        const double* lat2, Py_ssize_t count, double* metres) noexcept nogil:
    cdef vec a[3]
    cdef vec b[3]
    cdef vec chord, opposite
    cdef Py_ssize_t at = 0, left
    cdef int axis
    while at < count:
        left = count - at
        unit_vectors(load_some(lon1 + at, 1, left), load_some(lat1 + at, 1, left), a)
        unit_vectors(load_some(lon2 + at, 1, left), load_some(lat2 + at, 1, left), b)
        chord = opposite = splat(0)
        for axis in range(3):
            chord = chord + (a[axis] - b[axis]) * (a[axis] - b[axis])
            opposite = opposite + (a[axis] + b[axis]) * (a[axis] + b[axis])
        store_some(metres + at, 1, left, arcs(sphere_keys(chord, opposite)))
        at += LANES
