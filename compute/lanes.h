/* Vector operations that round alike on every device, and those that move data between lanes. */
#pragma once

#include "compute/kernel.h"

#ifdef RV_WARP

#define RV_UNROLL _Pragma("unroll")
#define RV_LARGE_DEVICE static __device__
#define RV_FOR_SCATTERED RV_FOR
#define rv_scatter_add rv_atomic_add

RV_DEVICE rv_vf rv_fma(rv_vf a, rv_vf b, rv_vf c) { return fmaf(a, b, c); }
RV_DEVICE rv_vu rv_multiply_high(rv_vu a, uint32_t b) { return (uint32_t)((uint64_t)a * b >> 32); }
RV_DEVICE rv_vi rv_shift_up(rv_vi v, int lanes) {
  rv_vi moved = rv_pick_int(v, RV_MAX(rv_lanes() - lanes, 0));
  return rv_lanes() < lanes ? 0 : moved;
}

RV_DEVICE void rv_store_interleaved(int32_t *p, const rv_vi v[4]) {
  for (int k = 0; k < 4; k++)
    p[4 * rv_lanes() + k] = v[k];
}

#else

#define RV_UNROLL RV_PRAGMA(GCC unroll 16)
/* RV_DEVICE, for a function too large to copy into each of its callers. */
#define RV_LARGE_DEVICE static __attribute__((noinline))
/* RV_FOR, for stores to scattered places, which a CPU does faster one by one. */
#define RV_FOR_SCATTERED(i, n)                                                                     \
  RV_PRAGMA(GCC unroll 4)                                                                          \
  for (int i = 0; i < (n); i++)
/* Inside that, adds to an integer that only this group's iterations share. */
#define rv_scatter_add(p, x) (*(p) += (x))

/* A vector seen as pairs of lanes. */
typedef uint64_t rv_pairs __attribute__((vector_size(4 * RV_WIDTH)));

/* Picks lanes from two vectors laid end to end. */
RV_DEVICE rv_vi rv_shuffle(rv_vi a, rv_vi b, rv_vi index) {
#ifdef __clang__
  return RV_EACH_LANE(rv_vi, (index[lane] < RV_WIDTH ? a : b)[index[lane] % RV_WIDTH]);
#else
  return __builtin_shuffle(a, b, index);
#endif
}

/* Rounds once, whatever the compiler's flags. */
RV_DEVICE rv_vf rv_fma(rv_vf a, rv_vf b, rv_vf c) {
#if defined(RV_AVX512) && !defined(__clang__)
  return __builtin_ia32_vfmaddps512_mask(a, b, c, RV_ALL);
#elif defined(RV_AVX2) && !defined(__clang__)
  return __builtin_ia32_vfmaddps256(a, b, c);
#else
#if defined(__x86_64__) && !defined(__FMA__)
  /* The product is exact as a double. Rounding the sum twice errs only from halfway between floats.
   */
  typedef double Doubles __attribute__((vector_size(8 * RV_WIDTH)));
  typedef uint64_t Bits __attribute__((vector_size(8 * RV_WIDTH)));
  Doubles sum = __builtin_convertvector(a, Doubles) * __builtin_convertvector(b, Doubles) +
                __builtin_convertvector(c, Doubles);
  rv_vi dropped = __builtin_convertvector((Bits)sum, rv_vi) & 0x1fffffff;
  if (__builtin_expect(!__builtin_ia32_movmskps((rv_vf)(dropped == 0x10000000)), 1))
    return __builtin_convertvector(sum, rv_vf);
#endif
  return RV_EACH_LANE(rv_vf, fmaf(a[lane], b[lane], c[lane]));
#endif
}

/* The 64-bit product of each even lane. */
RV_DEVICE rv_pairs rv_multiply_even(rv_pairs a, uint32_t b) {
  rv_vi factor = rv_splat_int((int32_t)b);
#if defined(RV_AVX512) && !defined(__clang__)
  typedef long long Longs __attribute__((vector_size(64)));
  return (rv_pairs)__builtin_ia32_pmuludq512_mask((rv_vi)a, factor, (Longs){0}, 0xff);
#elif defined(RV_AVX2) && !defined(__clang__)
  return (rv_pairs)__builtin_ia32_pmuludq256((rv_vi)a, factor);
#else
  return (a & 0xffffffffU) * ((rv_pairs)factor >> 32);
#endif
}

/* Puts the low (0) or high (1) halves of two sets of pairs into the even and the odd lanes. */
RV_DEVICE rv_vu rv_join_pairs(rv_pairs even, rv_pairs odd, int half) {
  rv_vi index = (rv_lanes() & ~1) + (rv_lanes() & 1) * RV_WIDTH + half;
  return (rv_vu)rv_shuffle((rv_vi)even, (rv_vi)odd, index);
}

RV_DEVICE rv_vu rv_multiply_high(rv_vu a, uint32_t b) {
  return rv_join_pairs(rv_multiply_even((rv_pairs)a, b), rv_multiply_even((rv_pairs)a >> 32, b), 1);
}

/* Moves values to higher lanes, and fills in with zeros. */
RV_DEVICE rv_vi rv_shift_up(rv_vi v, int lanes) {
  return rv_shuffle(rv_splat_int(0), v, rv_lanes() + (RV_WIDTH - lanes));
}

/* Alternates the lanes of the lower (0) or upper (1) halves of two vectors. */
RV_DEVICE rv_vi rv_zip(rv_vi a, rv_vi b, int half) {
  return rv_shuffle(a, b, (rv_lanes() >> 1) + (rv_lanes() & 1) * RV_WIDTH + half * RV_WIDTH / 2);
}

/* Lane l of v[k] goes to p[4*l + k]. */
RV_DEVICE void rv_store_interleaved(int32_t *p, const rv_vi v[4]) {
  RV_UNROLL
  for (int part = 0; part < 4; part++, p += RV_WIDTH)
    rv_store_int(p, rv_zip(rv_zip(v[0], v[2], part / 2), rv_zip(v[1], v[3], part / 2), part % 2));
}

#endif

RV_DEVICE rv_vu rv_splat_unsigned(uint32_t x) { return (rv_vu)rv_splat_int((int32_t)x); }
RV_DEVICE int rv_count(rv_mask mask) { return rv_count_bits(rv_bits(mask)); }

/* Packs the chosen lanes at p and counts them. It may write a whole vector. */
RV_DEVICE int rv_store_chosen(int32_t *p, rv_vi v, rv_mask chosen) {
  uint32_t bits = rv_bits(chosen);
#if defined(RV_WARP)
  if (chosen)
    p[rv_count_bits(bits & ((1U << rv_lanes()) - 1))] = v;
#elif defined(RV_AVX512) && !defined(__clang__)
  rv_store_int(p, __builtin_ia32_compresssi512_mask(v, v, (uint16_t)bits));
#else
  int32_t values[RV_WIDTH];
  rv_store_int(values, v);
  for (int lane = 0; lane < RV_WIDTH; p += bits >> lane++ & 1)
    *p = values[lane];
#endif
  return rv_count_bits(bits);
}

/* Each lane plus all those below it. */
RV_DEVICE rv_vi rv_running_sum(rv_vi v) {
  RV_UNROLL
  for (int lanes = 1; lanes < RV_WIDTH; lanes *= 2)
    v += rv_shift_up(v, lanes);
  return v;
}

/* Horner's rule, highest power first. */
RV_DEVICE rv_vf rv_polynomial(rv_vf x, const float *coefficients, int count) {
  rv_vf sum = rv_splat(coefficients[0]);
  RV_UNROLL
  for (int k = 1; k < count; k++)
    sum = rv_fma(sum, x, rv_splat(coefficients[k]));
  return sum;
}
