/* The host's memory, for large work. Any thread. */
#pragma once

#include "api/error.h"
#include "compute/host.h"

/* Fails unless the host has this many bytes free. The message starts with `path`, and then `work`,
 * as "sorting it". */
gboolean rv_require_memory(const char *path, const char *work, double bytes, GError **error);
