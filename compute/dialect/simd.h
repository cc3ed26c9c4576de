/* The kernel dialect on a CPU, in GNU vector extensions. Builtins stand in for <immintrin.h>,
 * which would triple the time that a model takes to compile. */
#pragma once

#if defined(__AVX512F__)
#define RV_AVX512 1
#define RV_WIDTH 16
#elif defined(__AVX2__)
#define RV_AVX2 1
#define RV_WIDTH 8
#else
#define RV_WIDTH 4
#endif

#define RV_PASTE_(a, b) a##_##b
#define RV_PASTE(a, b) RV_PASTE_(a, b)
#define RV_PRAGMA(words) _Pragma(#words)

#define RV_DEVICE RV_INLINE
#define RV_SHARED __attribute__((aligned(64)))
#define RV_ONCE
#define RV_FOR(i, n)                                                                               \
  RV_PRAGMA(omp simd)                                                                              \
  for (int i = 0; i < (n); i++)
#define RV_FOR_SUM(i, n, total)                                                                    \
  RV_PRAGMA(omp simd reduction(+ : total))                                                         \
  for (int i = 0; i < (n); i++)
#define rv_atomic_add(p, x) __atomic_fetch_add(p, x, __ATOMIC_RELAXED)

#ifdef RV_CUDA_IMAGE
extern const unsigned char RV_CUDA_IMAGE[];
#else
#define RV_CUDA_IMAGE NULL
#endif

/* The build compiles each kernel file once per instruction set, named by RV_BUILD. The baseline
 * build also holds the table of them all. */
#if !defined(RV_DESCRIBE)
#define RV_DESCRIPTOR(name, Args)
#elif defined(__x86_64__)
#define RV_DESCRIPTOR(name, Args)                                                                  \
  void name##_avx2(const void *args, int group);                                                   \
  void name##_avx512(const void *args, int group);                                                 \
  const RvKernel name = {                                                                          \
      #name, sizeof(Args), {name##_baseline, name##_avx2, name##_avx512}, RV_CUDA_IMAGE};
#else
#define RV_DESCRIPTOR(name, Args)                                                                  \
  const RvKernel name = {#name, sizeof(Args), {name##_baseline}, RV_CUDA_IMAGE};
#endif

/* The arguments are copied so that the compiler knows that no store changes them. */
#define RV_KERNEL(name, Args)                                                                      \
  RV_INLINE void name##_body(const Args *restrict a, int group);                                   \
  void RV_PASTE(name, RV_BUILD)(const void *args, int group);                                      \
  void RV_PASTE(name, RV_BUILD)(const void *args, int group) {                                     \
    const Args copy = *(const Args *)args;                                                         \
    name##_body(&copy, group);                                                                     \
  }                                                                                                \
  RV_DESCRIPTOR(name, Args)                                                                        \
  RV_INLINE void name##_body(const Args *restrict a, __attribute__((unused)) int group)

typedef float rv_vf __attribute__((vector_size(4 * RV_WIDTH)));
typedef int32_t rv_vi __attribute__((vector_size(4 * RV_WIDTH)));
typedef uint32_t rv_vu __attribute__((vector_size(4 * RV_WIDTH)));
typedef rv_vi rv_mask;
typedef int16_t rv_vs __attribute__((vector_size(2 * RV_WIDTH), aligned(2)));
typedef float rv_vf_unaligned __attribute__((vector_size(4 * RV_WIDTH), aligned(4)));
typedef int32_t rv_vi_unaligned __attribute__((vector_size(4 * RV_WIDTH), aligned(4)));

RV_DEVICE void rv_sync(void) {}
RV_DEVICE int rv_lowest_bit(uint32_t bits) { return __builtin_ctz(bits); }
RV_DEVICE int rv_count_bits(uint32_t bits) { return __builtin_popcount(bits); }

RV_DEVICE rv_vf rv_splat(float x) { return x - (rv_vf){0}; }
RV_DEVICE rv_vi rv_splat_int(int32_t x) { return x + (rv_vi){0}; }
RV_DEVICE rv_vf rv_load(const float *p) { return *(const rv_vf_unaligned *)p; }
RV_DEVICE void rv_store(float *p, rv_vf v) { *(rv_vf_unaligned *)p = v; }
RV_DEVICE rv_vi rv_load_int(const int32_t *p) { return *(const rv_vi_unaligned *)p; }
RV_DEVICE void rv_store_int(int32_t *p, rv_vi v) { *(rv_vi_unaligned *)p = v; }
RV_DEVICE void rv_store_short(int16_t *p, rv_vi v) {
  *(rv_vs *)p = __builtin_convertvector(v, rv_vs);
}
RV_DEVICE rv_vf rv_to_float(rv_vi v) { return __builtin_convertvector(v, rv_vf); }
RV_DEVICE rv_vi rv_to_int(rv_vf v) { return __builtin_convertvector(v, rv_vi); }
RV_DEVICE rv_vi rv_float_bits(rv_vf v) { return (rv_vi)v; }
RV_DEVICE rv_vf rv_bits_float(rv_vi v) { return (rv_vf)v; }
RV_DEVICE float rv_pick(rv_vf v, int lane) { return v[lane]; }
RV_DEVICE int32_t rv_pick_int(rv_vi v, int lane) { return v[lane]; }
RV_DEVICE rv_vi rv_select_int(rv_mask m, rv_vi a, rv_vi b) { return (m & a) | (~m & b); }
RV_DEVICE rv_vf rv_select(rv_mask m, rv_vf a, rv_vf b) {
  return (rv_vf)rv_select_int(m, (rv_vi)a, (rv_vi)b);
}

RV_DEVICE rv_vi rv_lanes(void) {
  static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return rv_load_int(lanes);
}

#define RV_EACH_LANE(Type, value)                                                                  \
  ({                                                                                               \
    Type each = {0};                                                                               \
    for (int lane = 0; lane < RV_WIDTH; lane++)                                                    \
      each[lane] = (value);                                                                        \
    each;                                                                                          \
  })

RV_DEVICE rv_vf rv_gather(const float *p, rv_vi index) {
  return RV_EACH_LANE(rv_vf, p[index[lane]]);
}

#if defined(RV_AVX512) && !defined(__clang__)
#define RV_ALL 0xffff, 4 /* every lane, current rounding */
RV_DEVICE uint16_t rv_first_lanes(int n) {
  return (uint16_t)((1U << RV_MAX(0, RV_MIN(n, 16))) - 1);
}
RV_DEVICE rv_vf rv_min(rv_vf a, rv_vf b) { return __builtin_ia32_minps512_mask(a, b, a, RV_ALL); }
RV_DEVICE rv_vf rv_max(rv_vf a, rv_vf b) { return __builtin_ia32_maxps512_mask(a, b, a, RV_ALL); }
RV_DEVICE rv_vf rv_sqrt(rv_vf v) { return __builtin_ia32_sqrtps512_mask(v, v, RV_ALL); }
RV_DEVICE uint32_t rv_bits(rv_mask m) { return __builtin_ia32_cvtd2mask512(m); }
RV_DEVICE rv_vi rv_load_short(const int16_t *p) {
  return __builtin_ia32_pmovsxwd512_mask(*(const rv_vs *)p, (rv_vi){0}, 0xffff);
}
RV_DEVICE rv_vf rv_load_first(const float *p, int n) {
  return __builtin_ia32_loadups512_mask(p, (rv_vf){0}, rv_first_lanes(n));
}
RV_DEVICE void rv_store_first(float *p, rv_vf v, int n) {
  __builtin_ia32_storeups512_mask(p, v, rv_first_lanes(n));
}
#elif defined(RV_AVX2) && !defined(__clang__)
RV_DEVICE rv_vf rv_min(rv_vf a, rv_vf b) { return __builtin_ia32_minps256(a, b); }
RV_DEVICE rv_vf rv_max(rv_vf a, rv_vf b) { return __builtin_ia32_maxps256(a, b); }
RV_DEVICE rv_vf rv_sqrt(rv_vf v) { return __builtin_ia32_sqrtps256(v); }
RV_DEVICE uint32_t rv_bits(rv_mask m) { return (uint32_t)__builtin_ia32_movmskps256((rv_vf)m); }
RV_DEVICE rv_vi rv_load_short(const int16_t *p) {
  return __builtin_ia32_pmovsxwd256(*(const rv_vs *)p);
}
RV_DEVICE rv_vf rv_load_first(const float *p, int n) {
  return __builtin_ia32_maskloadps256((const rv_vf *)p, rv_lanes() < n);
}
/* A masked store takes some processors dozens of cycles. */
RV_DEVICE void rv_store_first(float *p, rv_vf v, int n) {
  if (n >= RV_WIDTH)
    rv_store(p, v);
  else if (n > 0)
    __builtin_ia32_maskstoreps256((rv_vf *)p, rv_lanes() < n, v);
}
#else
RV_DEVICE rv_vf rv_min(rv_vf a, rv_vf b) { return rv_select(a < b, a, b); }
RV_DEVICE rv_vf rv_max(rv_vf a, rv_vf b) { return rv_select(a > b, a, b); }
RV_DEVICE rv_vf rv_sqrt(rv_vf v) { return RV_EACH_LANE(rv_vf, sqrtf(v[lane])); }
RV_DEVICE rv_vi rv_load_short(const int16_t *p) {
  return __builtin_convertvector(*(const rv_vs *)p, rv_vi);
}
RV_DEVICE rv_vf rv_load_first(const float *p, int n) {
  return n >= RV_WIDTH ? rv_load(p) : RV_EACH_LANE(rv_vf, lane < n ? p[lane] : 0);
}
RV_DEVICE void rv_store_first(float *p, rv_vf v, int n) {
  for (int lane = 0; lane < RV_MIN(n, RV_WIDTH); lane++)
    p[lane] = v[lane];
}
RV_DEVICE uint32_t rv_bits(rv_mask m) {
  uint32_t bits = 0;
  for (int lane = 0; lane < RV_WIDTH; lane++)
    bits |= (uint32_t)m[lane] & (1U << lane);
  return bits;
}
#endif

/* Swaps each lane with the one whose number differs by the given bit. */
#ifdef __clang__
#define rv_butterfly(v, bit) RV_EACH_LANE(rv_vf, (v)[lane ^ (bit)])
#else
#define rv_butterfly(v, bit) __builtin_shuffle(v, rv_lanes() ^ (bit))
#endif

RV_DEVICE float rv_sum(rv_vf v) {
  RV_PRAGMA(GCC unroll 4)
  for (int bit = RV_WIDTH / 2; bit; bit /= 2)
    v += rv_butterfly(v, bit);
  return v[0];
}

RV_DEVICE float rv_largest(rv_vf v) {
  RV_PRAGMA(GCC unroll 4)
  for (int bit = RV_WIDTH / 2; bit; bit /= 2)
    v = rv_max(v, rv_butterfly(v, bit));
  return v[0];
}
