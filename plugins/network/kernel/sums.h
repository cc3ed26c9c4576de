/* Sums that any number of warps may add to at once. They are kept in fixed point, so that the order
 * of the terms cannot change a bit. Also for host code. */
#pragma once

#include "compute/kernel.h"

/* Digits of 42 bits, the highest first, which resolve 2^-100. Each word has room to spare for the
 * carries of RV_SUM_TERMS terms. */
#define RV_SUM_DIGITS 4
#define RV_SUM_BASE 0x1p42
#define RV_SUM_UNIT 0x1p26    /* of the highest digit */
#define RV_SUM_LARGEST 0x1p42 /* a term that is not under this makes the sum NaN */
#define RV_SUM_TERMS 0x1p21
#define RV_SUM_SPOILT ((int64_t)1 << 40)

/* A warp need not wait for an atomic operation on memory that is known not to be its own. */
#ifdef __CUDA_ARCH__
#define RV_ASSUME_GLOBAL(address) __builtin_assume(__isGlobal(address))
#else
#define RV_ASSUME_GLOBAL(address)
#endif

typedef struct __attribute__((aligned(32))) {
  int64_t digits[RV_SUM_DIGITS];
} RvSum;

RV_INLINE void rv_add_sum(RvSum *sum, double term) {
  RV_ASSUME_GLOBAL(sum);
  if (!(fabs(term) < RV_SUM_LARGEST)) {
    rv_atomic_add(&sum->digits[0], RV_SUM_SPOILT);
    return;
  }
  double rest = term * (1 / RV_SUM_UNIT);
  for (int k = 0; k < RV_SUM_DIGITS; k++) {
    double digit = rint(rest);
    if (digit != 0)
      rv_atomic_add(&sum->digits[k], (int64_t)digit);
    rest = (rest - digit) * RV_SUM_BASE;
  }
}

/* Empties it too. Nothing may be adding to it. */
RV_INLINE double rv_take_sum(RvSum *sum) {
  const RvSum found = *sum;
  const RvSum empty = {{0}};
  if (!(found.digits[0] | found.digits[1] | found.digits[2] | found.digits[3]))
    return 0;
  *sum = empty;
  double total = 0;
  for (int k = RV_SUM_DIGITS - 1; k >= 0; k--)
    total = total * (1 / RV_SUM_BASE) + (double)found.digits[k];
  return found.digits[0] < RV_SUM_SPOILT / 2 ? total * RV_SUM_UNIT : (double)NAN;
}

/* Where all terms are equal, it is enough to count them. */
RV_INLINE void rv_add_count(int32_t *count, int32_t more) {
  RV_ASSUME_GLOBAL(count);
  if (more)
    rv_atomic_add(count, more);
}

RV_INLINE int32_t rv_take_count(int32_t *count) {
  int32_t found = *count;
  if (found)
    *count = 0;
  return found;
}
