/* How much of the host's memory this process can still take. */
#pragma once

#include <glib.h>

/* What the system has free, or less where a container or a cluster's scheduler has set a limit.
 * `root` is the folder that holds proc and sys. */
gsize rv_host_free_memory(const char *root);
