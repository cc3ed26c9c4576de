/* Runs a network in stretches, and writes what one recorded while the next runs. */
#pragma once

#include "simulation.h"

typedef struct {
  RvJob *job;
  RvNetwork *network;
  RvH5Stream *stream;

  /* Filled in by the run. */
  gint64 first_step, step, end_step;
  gint64 spikes, neurons; /* of the populations that are recorded */
  gint64 microseconds;    /* in the simulator */
} Run;

/* Runs for the network's duration. It stops early if the model fails, the job is cancelled or the
 * file cannot be written, and sets `failure` for the first of those. */
void run_to_end(Run *run, GError **failure);
