/* Platform calls and scalar intrinsics, for GCC and Clang on POSIX systems. */
#ifndef ZSET_MACHINE_H
#define ZSET_MACHINE_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Without the empty asm, GCC finds a function that only prefetches useless, and drops its calls. */
#define zs_prefetch(address) ({ __builtin_prefetch(address); __asm__ volatile(""); })
#define zs_prefetch_write(address) ({ __builtin_prefetch(address, 1); __asm__ volatile(""); })
#define zs_top_bit(bits) (63 - __builtin_clzll(bits))
#define zs_low_bit(bits) __builtin_ctzll(bits)
#define zs_count_bits(bits) __builtin_popcountll(bits)
#define zs_unlikely(test) __builtin_expect(!!(test), 0)
#define zs_this_thread() ((uint64_t)pthread_self())
#define zs_fetch_add(place, amount) __atomic_fetch_add(place, amount, __ATOMIC_RELAXED)

/* Words that workers share without the GIL, where nothing else depends on the order of stores. */
#define zs_load_shared(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define zs_store_shared(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define zs_swap_shared(place, old, value) __sync_bool_compare_and_swap(place, old, value)

/* Operations on a lock's words. Where there is a GIL it guards them, and they need not be atomic. */
#ifdef Py_GIL_DISABLED
#define ZS_HAS_GIL 0
#define zs_load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define zs_store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define zs_swap_if(place, old, value) __sync_bool_compare_and_swap(place, old, value)
#define zs_set_bits(place, bits) ((void)__atomic_or_fetch(place, bits, __ATOMIC_SEQ_CST))
#define zs_clear_bits(place, bits) ((void)__atomic_and_fetch(place, ~(uint64_t)(bits), __ATOMIC_SEQ_CST))
#else
#define ZS_HAS_GIL 1
#define zs_load(place) (*(place))
#define zs_store(place, value) ((void)(*(place) = (value)))
#define zs_swap_if(place, old, value) (*(place) == (old) && (*(place) = (value), 1))
#define zs_set_bits(place, bits) ((void)(*(place) |= (bits)))
#define zs_clear_bits(place, bits) ((void)(*(place) &= ~(uint64_t)(bits)))
#endif

#ifdef __linux__
#define zs_is_main_thread() (syscall(SYS_gettid) == getpid())
#else
#define zs_is_main_thread() pthread_main_np()
#endif

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define zs_big_endian(value) __builtin_bswap64(value)
#else
#define zs_big_endian(value) (value)
#endif

#if defined(__x86_64__)
#define zs_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#define zs_has_avx512() \
    (zs_has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && \
     __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
#else
#define zs_has_avx2() 0
#define zs_has_avx512() 0
#endif

#ifdef __SANITIZE_ADDRESS__
#define ZS_SANITIZED 1
#else
#define ZS_SANITIZED 0
#endif

#ifdef MADV_HUGEPAGE
#define zs_advise_huge_pages(address, size) ((void)madvise(address, size, MADV_HUGEPAGE))
#else
#define zs_advise_huge_pages(address, size) ((void)0)
#endif

/* The two halves of a 128-bit product. */
static inline uint64_t zs_multiply(uint64_t a, uint64_t b, uint64_t *high) {
    unsigned __int128 product = (unsigned __int128)a * b;
    *high = (uint64_t)(product >> 64);
    return (uint64_t)product;
}

static inline int zs_usable_cores(void) {
#ifdef CPU_COUNT
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static inline double zs_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#endif
