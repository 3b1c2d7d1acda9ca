# Declarations for machine.h, and the machine word that keys are made of.
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

ctypedef uint64_t word

cdef extern from *:
    ctypedef long long wide "__int128"

cdef enum:
    CACHE_LINE = 64
    HUGE_PAGE = 2097152

cdef struct Heap:  # See slabs.pxi. It starts as zeros.
    size_t bytes
    void* by_size

cdef extern from "machine.h" nogil:
    void prefetch "zs_prefetch"(const void* address)
    void prefetch_write "zs_prefetch_write"(const void* address)
    int top_bit "zs_top_bit"(word bits)  # bits != 0
    int low_bit "zs_low_bit"(word bits)  # bits != 0
    int count_bits "zs_count_bits"(word bits)
    bint unlikely "zs_unlikely"(bint test)
    Py_ssize_t fetch_add "zs_fetch_add"(Py_ssize_t* place, Py_ssize_t amount)
    int64_t load_shared "zs_load_shared"(const int64_t* place)
    void store_shared "zs_store_shared"(int64_t* place, int64_t value)
    bint swap_shared "zs_swap_shared"(int64_t* place, int64_t old, int64_t value)
    const bint HAS_GIL "ZS_HAS_GIL"
    word atomic_load "zs_load"(void* place)
    void atomic_store "zs_store"(void* place, word value)
    bint swap_if "zs_swap_if"(void* place, word old, word value)
    void set_bits "zs_set_bits"(void* place, word bits)
    void clear_bits "zs_clear_bits"(void* place, word bits)
    word big_endian "zs_big_endian"(word value)
    const bint SANITIZED "ZS_SANITIZED"
    bint has_avx2 "zs_has_avx2"()
    bint has_avx512 "zs_has_avx512"()
    void advise_huge_pages "zs_advise_huge_pages"(void* address, size_t size)
    word multiply "zs_multiply"(word a, word b, word* high)
    int usable_cores "zs_usable_cores"()
    word this_thread "zs_this_thread"()
    bint is_main_thread "zs_is_main_thread"()
    int sched_yield()
    double seconds "zs_seconds"()

    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void* attributes, void* (*run)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void** result)


cdef inline word bits_of(double value) noexcept nogil:
    cdef word bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double float_of(word bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline word load_word(const void* data) noexcept nogil:
    cdef word value
    memcpy(&value, data, 8)
    return value


cdef inline word low_mask(int bits) noexcept nogil:
    """The lowest `bits` bits, for 0 to 64."""
    return ~(<word>0) if bits >= 64 else (<word>1 << bits) - 1


cdef inline void prefetch_words(const word* words, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t line
    for line in range((count + 7) >> 3):
        prefetch(words + 8 * line)


# Which item a loop should prefetch: a cheaper loop looks further ahead. One that follows two
# pointers prefetches the first of them further ahead than the second.

cdef inline Py_ssize_t ahead_near(Py_ssize_t at, Py_ssize_t count) noexcept nogil:
    return min(at + 16, count - 1)


cdef inline Py_ssize_t ahead_mid(Py_ssize_t at, Py_ssize_t count) noexcept nogil:
    return min(at + 32, count - 1)


cdef inline Py_ssize_t ahead_far(Py_ssize_t at, Py_ssize_t count) noexcept nogil:
    return min(at + 64, count - 1)
