/* Recordings that have a file for each channel. Any number of threads at once. */
#pragma once

#include "api/recording.h"

#define RV_LONGEST_ROW 8192

/* Reads up to RV_LONGEST_ROW samples of one column. */
typedef gboolean (*RvRowFunc)(gpointer data, int column, gint64 start, gint64 count, gint16 *row,
                              GError **error);

/* Sets the reader of a recording that has its length and all its channels. It takes `data`. */
void rv_recording_attach_rows(RvRecording *recording, RvRowFunc read, gpointer data,
                              GDestroyNotify free_data);
