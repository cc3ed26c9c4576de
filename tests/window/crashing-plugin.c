#include "api/plugin.h"
#include "api/view.h"

static RvPlot *draw(RvJob *job, const RvScene *scene, GError **error) { abort(); }

static const RvView view = {"crashing", "Crashing", .draw = draw};

RV_PLUGIN("crashing", {RV_KIND_VIEW, "crashing", &view});
