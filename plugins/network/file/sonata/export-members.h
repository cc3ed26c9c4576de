/* Writes the nodes of one population, or the edges of one projection, into an HDF5 group. */
#pragma once

#include "../simulation.h"

#define MODEL_FILE "ranvier-model.h5"

typedef struct {
  RvJob *job;
  RvNetwork *network;
  const RvActivity *saved; /* of a run that the network has not made itself, or NULL */
  RvH5Stream *stream;
} Export;

void export_nodes(const Export *export, const char *group, int index);
void export_edges(const Export *export, const char *group, int index);
