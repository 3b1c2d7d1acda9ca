/* One vector of float64 lanes, as wide as the compiler's target allows.
 *
 * Arithmetic is the compiler's own (+ - * /). A comparison gives one bit a lane.
 * Loads and stores need no alignment, and always touch a whole vector.
 */
#ifndef ZSET_VECTOR_H
#define ZSET_VECTOR_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "zset builds for x86-64 and AArch64"
#endif

#define PRIMITIVE static inline __attribute__((always_inline))

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef int64_t ivec __attribute__((vector_size(8 * LANES)));
typedef uint64_t uvec __attribute__((vector_size(8 * LANES)));
typedef float fvec __attribute__((vector_size(8 * LANES)));
typedef uint32_t hvec __attribute__((vector_size(8 * LANES)));

PRIMITIVE vec vload(const void *from) { vec v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void vstore(void *to, vec v) { memcpy(to, &v, sizeof v); }
PRIMITIVE vec splat(double x) { return x - (vec){0}; }
PRIMITIVE vec splat_int(int64_t x) { return (vec)(x + (ivec){0}); }
PRIMITIVE double first_lane(vec v) { return v[0]; }
PRIMITIVE vec vabs(vec v) { return (vec)((ivec)v & INT64_MAX); }
PRIMITIVE vec add_ints(vec a, vec b) { return (vec)((uvec)a + (uvec)b); }
PRIMITIVE uvec splat_word(uint64_t x) { return x + (uvec){0}; }
PRIMITIVE uint64_t first_word(uvec v) { return v[0]; }
PRIMITIVE uvec load_words(const void *from) { return (uvec)vload(from); }
PRIMITIVE void store_words(void *to, uvec v) { vstore(to, (vec)v); }

/* The low half of lane i is from[i * step]. The high half is 0 or another of the numbers read, of
 * which there are LANES * step. */
PRIMITIVE uvec load_every(const uint32_t *from, int step) {
    uvec v;
    if (LANES > 2 && step == 2) return load_words(from);
#if LANES == 8
    if (step == 3)
        return (uvec)_mm512_permutex2var_epi32((__m512i)vload(from), (__m512i)(ivec){0, 3, 6, 9, 12, 15, 26, 29},
                                               (__m512i)vload(from + 8));
#elif LANES == 4
    if (step == 3)
        return (uvec)_mm256_blend_epi32(
            _mm256_permutevar8x32_epi32((__m256i)vload(from), (__m256i)(ivec){0, 3, 6, 0}),
            _mm256_broadcastd_epi32(_mm_cvtsi32_si128(from[9])), 0xC0);
#endif
    for (int lane = 0; lane < LANES; lane++) v[lane] = from[lane * step];
    return v;
}

/* Within each 16 bytes, byte i becomes byte order[i], or 0 if that is negative. Needs LANES > 2. */
#if LANES == 8
#define shuffle_bytes(v, order) ((uvec)_mm512_shuffle_epi8((__m512i)(v), (__m512i)(order)))
#elif LANES == 4
#define shuffle_bytes(v, order) ((uvec)_mm256_shuffle_epi8((__m256i)(v), (__m256i)(order)))
#else
#define shuffle_bytes(v, order) (__builtin_trap(), (v) | (order))
#endif

#if LANES == 8

#define vmin _mm512_min_pd
#define vmax _mm512_max_pd
#define vsqrt _mm512_sqrt_pd
#define least_lane _mm512_reduce_min_pd
PRIMITIVE unsigned at_most(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
/* The empty asm widens the mask at once: GCC 12 can spill it as one byte, and load it back as eight. */
PRIMITIVE unsigned ints_above(vec a, vec b) {
    unsigned bits = _mm512_cmpgt_epi64_mask((__m512i)a, (__m512i)b);
    __asm__("" : "+r"(bits));
    return bits;
}
PRIMITIVE unsigned ints_equal(vec a, vec b) { return _mm512_cmpeq_epi64_mask((__m512i)a, (__m512i)b); }
PRIMITIVE vec choose(unsigned bits, vec yes, vec no) { return _mm512_mask_blend_pd(bits, no, yes); }
PRIMITIVE vec compress(unsigned bits, vec v) { return _mm512_mask_compress_pd(v, bits, v); }
PRIMITIVE vec if_less(vec a, vec b, vec yes, vec no) { return choose(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), yes, no); }
PRIMITIVE vec tally_less(vec counts, vec a, vec b) {
    return (vec)_mm512_mask_sub_epi64((__m512i)counts, _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ),
                                      (__m512i)counts, _mm512_set1_epi64(-1));
}

#else

#if LANES == 4
#define vmin _mm256_min_pd
#define vmax _mm256_max_pd
#define vsqrt _mm256_sqrt_pd
#define sign_bits(v) _mm256_movemask_pd((vec)(v))
#elif defined(__x86_64__)
#define vmin _mm_min_pd
#define vmax _mm_max_pd
#define vsqrt _mm_sqrt_pd
#define sign_bits(v) _mm_movemask_pd((vec)(v))
#else
#define vmin(a, b) ((vec)vminq_f64((float64x2_t)(a), (float64x2_t)(b)))
#define vmax(a, b) ((vec)vmaxq_f64((float64x2_t)(a), (float64x2_t)(b)))
#define vsqrt(a) ((vec)vsqrtq_f64((float64x2_t)(a)))
#define sign_bits(v) vaddvq_s64((int64x2_t)((ivec)(v) & (ivec){1, 2}))
#endif

PRIMITIVE unsigned at_most(vec a, vec b) { return sign_bits(a <= b); }
PRIMITIVE unsigned ints_above(vec a, vec b) { return sign_bits((ivec)a > (ivec)b); }
PRIMITIVE unsigned ints_equal(vec a, vec b) { return sign_bits((ivec)a == (ivec)b); }
PRIMITIVE vec if_less(vec a, vec b, vec yes, vec no) { return (vec)(((ivec)yes & (ivec)(a < b)) | ((ivec)no & ~(ivec)(a < b))); }
PRIMITIVE vec tally_less(vec counts, vec a, vec b) { return (vec)((ivec)counts - (ivec)(a < b)); }

#if LANES == 4
PRIMITIVE vec choose(unsigned bits, vec yes, vec no) {
    return _mm256_blendv_pd(no, yes, (vec)_mm256_sllv_epi64(_mm256_set1_epi64x(bits), _mm256_set_epi64x(60, 61, 62, 63)));
}
PRIMITIVE double least_lane(vec v) {
    v = vmin(v, _mm256_permute2f128_pd(v, v, 1));
    return vmin(v, _mm256_permute_pd(v, 5))[0];
}
#define PICK(a, b, c, d) {2 * a, 2 * a + 1, 2 * b, 2 * b + 1, 2 * c, 2 * c + 1, 2 * d, 2 * d + 1}
static const int32_t compress_orders[16][8] __attribute__((aligned(32))) = {
    PICK(0, 0, 0, 0), PICK(0, 0, 0, 0), PICK(1, 0, 0, 0), PICK(0, 1, 0, 0),
    PICK(2, 0, 0, 0), PICK(0, 2, 0, 0), PICK(1, 2, 0, 0), PICK(0, 1, 2, 0),
    PICK(3, 0, 0, 0), PICK(0, 3, 0, 0), PICK(1, 3, 0, 0), PICK(0, 1, 3, 0),
    PICK(2, 3, 0, 0), PICK(0, 2, 3, 0), PICK(1, 2, 3, 0), PICK(0, 1, 2, 3)};
PRIMITIVE vec compress(unsigned bits, vec v) {
    return (vec)_mm256_permutevar8x32_ps((__m256)v, (__m256i)vload(compress_orders[bits]));
}
#else
static const ivec lane_masks[4] = {{0, 0}, {-1, 0}, {0, -1}, {-1, -1}};
PRIMITIVE vec choose(unsigned bits, vec yes, vec no) {
    return (vec)(((ivec)yes & lane_masks[bits & 3]) | ((ivec)no & ~lane_masks[bits & 3]));
}
PRIMITIVE double least_lane(vec v) { return vmin(v, splat(v[1]))[0]; }
PRIMITIVE vec compress(unsigned bits, vec v) { return choose(bits, v, (vec){v[1], v[1]}); }
#endif

#endif

/* Lanes of float32, twice as many. The least and the greatest are of positive, normal numbers.
 * `zip` interleaves the first or the second halves of two vectors. */
PRIMITIVE fvec splat_float(float x) { return x - (fvec){0}; }
PRIMITIVE fvec load_floats(const float *from) { return (fvec)vload(from); }
PRIMITIVE void store_floats(void *to, fvec v) { vstore(to, (vec)v); }

/* The bits under `mask` become `first` in the first lane, and one more in each after it. */
PRIMITIVE fvec with_tags(fvec v, uint32_t mask, uint32_t first) {
    static const uint32_t steps[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (fvec)(((hvec)v & ~mask) | ((hvec)vload(steps) + first));
}

#if LANES == 8
PRIMITIVE fvec narrow(vec a, vec b) { return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1); }
PRIMITIVE fvec min_floats(fvec a, fvec b) { return (fvec)_mm512_min_epi32((__m512i)a, (__m512i)b); }
PRIMITIVE fvec max_floats(fvec a, fvec b) { return (fvec)_mm512_max_epi32((__m512i)a, (__m512i)b); }
PRIMITIVE fvec choose_floats(unsigned bits, fvec yes, fvec no) { return _mm512_mask_blend_ps(bits, no, yes); }
PRIMITIVE fvec zip(fvec a, fvec b, unsigned half) {
    return _mm512_permutex2var_ps(a, (__m512i)((hvec){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23} + 8 * half), b);
}
#else
PRIMITIVE fvec choose_floats(unsigned bits, fvec yes, fvec no) {
    static const uint32_t places[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    hvec left_out = (hvec)(((hvec)vload(places) & bits) == 0);
    return (fvec)(((hvec)no & left_out) | ((hvec)yes & ~left_out));
}
#if LANES == 4
PRIMITIVE fvec narrow(vec a, vec b) { return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a)); }
PRIMITIVE fvec min_floats(fvec a, fvec b) { return (fvec)_mm256_min_epi32((__m256i)a, (__m256i)b); }
PRIMITIVE fvec max_floats(fvec a, fvec b) { return (fvec)_mm256_max_epi32((__m256i)a, (__m256i)b); }
PRIMITIVE fvec zip(fvec a, fvec b, unsigned half) {
    fvec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}
#else
PRIMITIVE fvec zip(fvec a, fvec b, unsigned half) { return half ? (fvec){a[2], b[2], a[3], b[3]} : (fvec){a[0], b[0], a[1], b[1]}; }
#if defined(__x86_64__)
PRIMITIVE fvec narrow(vec a, vec b) { return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b)); }
#define min_floats _mm_min_ps
#define max_floats _mm_max_ps
#else
PRIMITIVE fvec narrow(vec a, vec b) { return (fvec){a[0], a[1], b[0], b[1]}; }
#define min_floats(a, b) ((fvec)vminq_f32((float32x4_t)(a), (float32x4_t)(b)))
#define max_floats(a, b) ((fvec)vmaxq_f32((float32x4_t)(a), (float32x4_t)(b)))
#endif
#endif
#endif

#endif
