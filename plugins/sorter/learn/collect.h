/* Collecting snippets: the spikes that the templates so far match, each with the others taken away,
 * and the spikes that they leave. */
#pragma once

#include "sorter/cluster/template.h"
#include "sorter/learn/heap.h"

typedef struct {
  GArray *snippets;    /* RvSnippet */
  GPtrArray *features; /* RvBuffer: where their features are, on a GPU */
  double seconds;      /* that they were taken from */
  double unexplained;  /* the share of the clear spikes' energy that no template matched */
} RvCollection;

/* A `whole` snippet keeps the smaller spikes that lie on top of it. `pass` says which chunks to
 * take, and how to show progress. The snippets' values go to `heap`, which is emptied first. On
 * failure there are no snippets. */
RvCollection rv_collect_snippets(RvStream *stream, const GArray *templates, gboolean whole,
                                 RvPass pass, RvHeap *heap, GError **error);
