/* What the parts of the reader of the Units table share. */
#pragma once

#include "nwb.h"

#define MAX_UNITS (1 << 20)
#define MAX_SPIKES (1 << 28)

typedef struct {
  RvJob *job;
  const char *path;
  RvH5 table;
  guint rows;
  RvSpikes *spikes;
  GHashTable *channel_of; /* a row of the electrodes, to its channel plus 1 */
} RvNwbUnits;

/* A column with a list of values in each row. */
typedef struct {
  GArray *values, *ends;
} RvRagged;

gboolean rv_ragged_read(const RvNwbUnits *reader, const char *name, RvH5 type, RvRagged *column);
void rv_ragged_clear(RvRagged *column);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RvRagged, rv_ragged_clear)

static inline guint rv_ragged_get_start(const RvRagged *column, guint row) {
  return row ? g_array_index(column->ends, guint, row - 1) : 0;
}

/* These fill the spikes, whose templates are the table's rows. Every time lies within the spikes'
 * samples. The values of `times` are overwritten. */
void rv_nwb_fill_spikes(const RvNwbUnits *reader, RvRagged *times);
void rv_nwb_fill_waveforms(const RvNwbUnits *reader);
