/* From snippets to groups of them that each look like one unit. */
#pragma once

#include "compute/random.h"
#include "sorter/cluster/template.h"

/* Each entry is a GPtrArray of pointers into `snippets`, which holds RvSnippet. `device` is the one
 * that has their features. */
GPtrArray *rv_cluster_snippets(const RvStream *stream, RvDevice *device, const GArray *snippets,
                               RvKey key);
/* Joins those clusters, from any sections, that no gap parts. */
void rv_merge_clusters(const RvStream *stream, GPtrArray *clusters, gboolean by_firing);

/* Halves, joins and redraws clusters until they are the likeliest sources of the snippets. */
void rv_refine_clusters(const RvStream *stream, GArray *snippets, GPtrArray *clusters);
