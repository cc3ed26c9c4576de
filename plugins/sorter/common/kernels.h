/* The sorter's kernels, and how they lay out their data. */
#pragma once

#include "compute/signal.h"

enum {
  RV_MAX_TAPS = 32,
  RV_WINDOW = 64, /* rows of a waveform */
  RV_BEFORE = 24, /* the row of its peak */
  RV_WAVE_PITCH = RV_WINDOW + 2 * RV_RUN,
  RV_BASIS = 24, /* temporal components that describe a waveform */
  RV_TICKS = 16, /* steps of spike time per row */
  RV_POSITIONS = 4 * RV_TICKS,
  RV_EXPOSURE_LAGS = 2 * RV_POSITIONS + 2 * RV_TICKS,
  RV_MAX_SPAN = 64,          /* channels of a waveform */
  RV_FEATURE_COMPONENTS = 6, /* those that tell units apart; the rest refine a template */
  RV_BUMPS = 8,              /* ways in which a template varies with the drift */
};

/* Separable filters, one per lane: a weighted sum of channels, then a correlation in time if
 * there are taps. */
typedef struct {
  const int32_t *starts;  /* [block + 1], into the next two */
  const int32_t *offsets; /* of a channel in the input */
  const float *weights;   /* [][lane] */
  const float *taps;      /* [block][tap][lane] */
  int blocks, tap_count, centre;
} RvFilterBank;

/* A group is a tile of one block of filters, here and in rv_screen. */
typedef struct {
  RvFilterBank bank;
  const float *input;
  float *output;
} RvFilterArgs;
RV_DECLARE_KERNEL(rv_filter);

typedef struct {
  float score;
  int32_t filter, tick;
} RvPeak;

#define RV_USUAL_FLOOR 16

/* Lists, in no order, the best peak that each squad of neighbouring filters has in each RV_RUN
 * rows. A squad is a block on a CPU, and a quarter of one on a GPU. */
typedef struct {
  RvFilterBank bank;
  const float *input;
  const float *floors;   /* [filter]: the least score that counts */
  const uint8_t *active; /* [group]: its floors, in RV_USUAL_FLOOR parts; 0 reports no peaks */
  RvPeak *peaks;         /* [room] */
  int32_t *count;        /* 0 at first; it also counts those that there is no room for */
  int room, either_sign;
} RvScreenArgs;
RV_DECLARE_KERNEL(rv_screen);

/* A spike in a chunk. */
typedef struct {
  int32_t tick;
  int32_t unit; /* the template that has been subtracted, or -1 */
  int32_t seed; /* the template whose rivals may explain it */
  int32_t section;
  int32_t round; /* of the pursuit that found it */
  float amplitude, gain;
} RvCandidate;

/* A template's part on one block. Outside these rows, which are whole runs, it has next to nothing.
 */
typedef struct {
  int32_t block, first_row, end_row;
} RvPiece;

typedef struct {
  int32_t unit;
  float least_score; /* one of its spikes would give the other template this much */
} RvRival;

typedef struct {
  int32_t first_piece, last_piece;
  int32_t first_rival, last_rival;
  float penalty; /* the gain that a spike must bring: twice the log odds against one */
} RvTemplateInfo;

typedef struct {
  const RvTemplateInfo *info;
  const RvPiece *pieces;
  const RvRival *rivals;
  float *waves;    /* [piece][RV_WAVE_PITCH][lane], with RV_RUN rows of zeros at each end */
  float *energies; /* [template] */
} RvTemplateBank;

/* Fills the waves and energies from components. A group is a template. */
typedef struct {
  RvTemplateBank bank;
  const float *components; /* [piece][RV_BASIS + bumps * RV_FEATURE_COMPONENTS][lane] */
  const float *basis;      /* [RV_BASIS][RV_WINDOW] */
  const float *heights;    /* [template][RV_BUMPS] */
  int bumps;
} RvExpandArgs;
RV_DECLARE_KERNEL(rv_expand);

typedef struct {
  RvCandidate event;
  int32_t limit; /* only templates below this may be used */
} RvFitTask;

/* Returns a task's spike to the residual, and subtracts the best explanation. A group is a task;
 * those of one launch must not overlap. */
typedef struct {
  RvTemplateBank bank;
  float *residual;
  RvFitTask *tasks;
  const float *interpolator; /* [RV_RUN][RV_POSITIONS]: from rows 0 to 7 to 1.5 + position / 16 */
  float stiffness;           /* 1 / the prior variance of amplitudes */
  /* For rv_uncover, [entry of the rivals][RV_EXPOSURE_LAGS]: the share of a guest's energy that its
   * host cannot take up, by the ticks that it is late. The middle one is for none. */
  const float *exposures;
  RvCandidate *guests; /* [task], which rv_uncover fills; one without a unit is none */
  float steady;        /* a spike whose score has changed by less keeps its template */
} RvFitArgs;
RV_DECLARE_KERNEL(rv_fit);

/* Looks for a second spike, the guest, that a task's spike has absorbed, and fits the two jointly.
 * It takes RvFitArgs too. */
RV_DECLARE_KERNEL(rv_uncover);

/* The column of the interpolator that stands for row 3 exactly. */
#define RV_CENTRE_POSITION (3 * RV_TICKS / 2)

/* A waveform reaches so many rows once it lies between two. */
#define RV_CUT_ROWS (RV_WINDOW + RV_RUN)

/* Cuts out events, aligned to the tick, as temporal components. A group is an event. */
typedef struct {
  const float *signal;
  const RvCandidate *events;
  const int32_t *offsets; /* [section][span]: of its channels in the signal */
  /* [component][tick of a row][RV_CUT_ROWS]: each so late, and from 3 rows before its window. Up to
   * RV_RUN - 1 components after the last are read. */
  const float *waves;
  int16_t *snippets; /* [event][components][span] */
  int span, components;
  int first_row, end_row; /* where the waves are not 0 */
  float scale;
  /* Both may be NULL. The template of an event that has one is added to its snippet, and the first
   * components of the result are also stored apart. */
  const float *templates; /* [unit][components][span] */
  int16_t *features;      /* [event][RV_FEATURE_COMPONENTS][span] */
} RvCutArgs;
RV_DECLARE_KERNEL(rv_cut);

/* The reverse, for whole snippets at whole rows: writes them over the signal. */
typedef struct {
  float *signal;
  const RvCandidate *events;
  const int32_t *offsets; /* a section's last channel is repeated up to the span */
  const float *basis;
  const int16_t *snippets; /* [event][RV_BASIS][span] */
  int span;
  float scale;
} RvPasteArgs;
RV_DECLARE_KERNEL(rv_paste);

/* Finds each event's source from its size on nearby sites. A group is an event. */
typedef struct {
  const int16_t *sizes; /* [event][span] */
  const RvCandidate *events;
  const float *sites; /* [section][x, y, weight][span] */
  float *positions;   /* [event][x, y] */
  int span, steps;    /* 0 steps gives the centre of mass; more fit a monopole */
} RvLocateArgs;
RV_DECLARE_KERNEL(rv_locate);
