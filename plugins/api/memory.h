/* The host's memory, for large work. Any thread. */
#pragma once

#include "api/error.h"

/* Fails unless the host has this many bytes free. The message starts with `path`, and then `work`,
 * as "sorting it". */
gboolean rv_require_memory(const char *path, const char *work, double bytes, GError **error);

/* For a fresh allocation that will be filled. If it is large, that then takes about half the time.
 * Gives `memory`. */
void *rv_prefer_huge_pages(void *memory, gsize size);
#define rv_new_large(type, count)                                                                  \
  ((type *)rv_prefer_huge_pages(g_new(type, count), sizeof(type) * (count)))
