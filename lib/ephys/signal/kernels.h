/* The signal chain's kernels. Each works on the first `rows` of a chunk. */
#pragma once

#include "compute/signal.h"

enum {
  RV_RESAMPLE_TAPS = 16, /* per row of output */
  RV_RESAMPLE_TILE = 64,
  /* The resampler smears the edge of a bad stretch over this many rows. */
  RV_SMEAR = RV_RESAMPLE_TAPS + 1,
  RV_TILE_CELLS = RV_TILE / RV_RUN,
  RV_REFERENCE_STEPS = 3,
  RV_MOST_CYCLES = 56,   /* of mains in a chunk */
  RV_LONGEST_CYCLE = 544 /* rows */
};

/* Low-pass filters and decimates frames. A group is RV_RESAMPLE_TILE rows of one block. */
typedef struct {
  const void *frames; /* floats */
  const float *taps;  /* [block][step][RV_RESAMPLE_TAPS][lane] */
  float *signal;
  int stride, step, blocks, first_row;
} RvResampleArgs;
RV_DECLARE_KERNEL(rv_resample);
/* The same for frames of int16_t, in which this stands for NaN. */
#define RV_MISSING_SAMPLE (-32768)
RV_DECLARE_KERNEL(rv_resample_integers);

/* Copies some tiles of a signal to or from [tile][block][row][lane], which has only those. A group
 * is one block of one of them. */
typedef struct {
  float *signal, *packed;
  uint32_t tiles; /* a bit for each */
  int blocks, unpacks;
} RvPackArgs;
RV_DECLARE_KERNEL(rv_pack_tiles);

/* Runs a biquad with two zeros at 0 Hz forwards and backwards. Rows near a flat or non-finite
 * stretch become 0, and the jump across it is left out. With a gain of 0 it only zeroes what is not
 * finite. A group is a block. */
typedef struct {
  float *signal;
  float gain, a1, a2;
  int rows;
} RvHighpassArgs;
RV_DECLARE_KERNEL(rv_highpass);

/* Subtracts a robust mean of some channels from them: the clipped mean, improved by clipping closer
 * around it. A group is RV_RUN rows. */
typedef struct {
  float *signal;
  const float *limits, *close_limits; /* [channel]: where to clip; 0 leaves a channel out */
  int first_block, last_block;
  float weight;
} RvReferenceArgs;
RV_DECLARE_KERNEL(rv_reference);

#define RV_MOST_SUMMED 16

/* Adds up some channels. A group is a tile. */
typedef struct {
  const float *signal;
  float *sum; /* [RV_ROWS] */
  int count;
  int32_t offsets[RV_MOST_SUMMED]; /* of the channels */
} RvSumArgs;
RV_DECLARE_KERNEL(rv_sum_channels);

/* Subtracts from each channel of a whole chunk what repeats in it with a period. A group is a
 * block. */
typedef struct {
  float *signal;
  float *cycle;      /* scratch, [block][2][RV_LONGEST_CYCLE][lane] */
  const float *taps; /* [cycle][RV_RUN]: they read its rows at the first cycle's phases */
  const int *starts; /* [cycle + 1]: its first row */
  int cycles, length;
} RvUnhumArgs;
RV_DECLARE_KERNEL(rv_unhum);

#define RV_TURN (4 * RV_TILE)

/* Subtracts from each channel the slow waves that keep one frequency for a tile. A group is a
 * block. */
typedef struct {
  float *signal;
  const float *cosines; /* [RV_TURN], of a whole turn */
  const float *limits;  /* [channel]: a ripple is often above this */
  uint8_t *found; /* [block][2 * RV_TILES]: whether the tile that ends with this half had one */
  int rows;
} RvUnrippleArgs;
RV_DECLARE_KERNEL(rv_unripple);

/* The power of each channel in the cells of a tile that are not blank. A group is a tile of a
 * block. */
typedef struct {
  const float *signal;
  float *means, *peaks, *middles; /* [tile][channel]; a middle is a geometric mean */
  int32_t *empty;                 /* [tile][channel]: a bit for each cell that is all zeros */
  int blocks;
} RvLevelArgs;
RV_DECLARE_KERNEL(rv_level);

/* Pools each zone's channels, scaled and clipped to +-1. A group is a tile of a zone. */
typedef struct {
  const float *signal;
  const int32_t *starts; /* [zone + 1], into the next two */
  const int32_t *blocks;
  const float *scales; /* [][lane]; 0 leaves a channel out */
  float *sums, *sizes; /* [zone][RV_ROWS]: of the values, and of their absolute values */
  int tiles;
} RvPoolArgs;
RV_DECLARE_KERNEL(rv_pool_zones);
