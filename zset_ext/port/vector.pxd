# Declarations for vector.h. Cython takes `vec` for a double, so that it allows arithmetic.
from libc.stdint cimport int64_t, uint32_t, uint64_t

cdef extern from "vector.h" nogil:
    enum: LANES
    ctypedef double vec

    vec vload(const void* source)
    void vstore(void* target, vec v)
    vec splat(double x)
    double first_lane(vec v)
    double least_lane(vec v)
    vec vabs(vec v)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec vsqrt(vec v)
    unsigned at_most(vec a, vec b)
    vec choose(unsigned bits, vec yes, vec no)
    vec compress(unsigned bits, vec v)  # The chosen lanes first, in order.

    # These read or write lanes as int64.
    vec splat_int(int64_t x)
    vec add_ints(vec a, vec b)
    unsigned ints_above(vec a, vec b)
    unsigned ints_equal(vec a, vec b)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec tally_less(vec counts, vec a, vec b)  # counts + (a < b)

    ctypedef float fvec  # Twice as many lanes, of float32.
    fvec splat_float(float x)
    fvec load_floats(const float* source)
    void store_floats(void* target, fvec v)
    fvec narrow(vec first, vec second)
    fvec min_floats(fvec a, fvec b)
    fvec max_floats(fvec a, fvec b)
    fvec choose_floats(unsigned bits, fvec yes, fvec no)
    fvec with_tags(fvec v, uint32_t mask, uint32_t first)
    fvec zip_floats "zip"(fvec a, fvec b, unsigned half)

    ctypedef uint64_t uvec  # Lanes of uint64, which shift and mask as one word does.
    uvec splat_word(uint64_t x)
    uint64_t first_word(uvec v)
    uvec load_words(const void* source)
    void store_words(void* target, uvec v)
    uvec load_every(const uint32_t* source, int step)
    uvec shuffle_bytes(uvec v, uvec order)
