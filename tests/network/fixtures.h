#pragma once

#include "plugins/network/runtime/engine.h"
#include "tests/support/support.h"

/* A model with noise, and one projection for each way of delivering. */
extern const char mixed[];

/* Reads a model in the source tree. */
char *read_model(const char *relative);
/* A copy of `text` in which `part`, which must occur, is replaced throughout. */
char *edit(const char *text, const char *part, const char *with);
RvNetwork *build_network(const char *text);
RvActivity *run_network(RvNetwork *network, gint64 steps);
/* Builds, and runs for some steps. */
RvActivity *simulate(const char *text, gint64 steps);
RvEngine *build_in_parts(const char *text, int parts);
RvActivity *run_engine(RvEngine *engine, gint64 steps);
RvActivity *simulate_in_parts(const char *text, int parts, gint64 steps);
/* The spikes must be the same, and traces may differ by a share of their peak. */
void assert_close_activity(const RvActivity *a, const RvActivity *b, double tolerance);
/* Checks that the spikes and traces have the same bits, and that there are spikes. */
void assert_same_activity(const RvActivity *a, const RvActivity *b);
const RvTrace *find_trace(const RvActivity *activity, const char *variable);
double trace_at(const RvTrace *trace, gint64 step, guint column);
GArray *list_all_synapses(RvNetwork *network, int projection);
