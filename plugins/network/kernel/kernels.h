/* The kernels of a model. They follow its routines, and the switches that choose among those. */
#pragma once

RV_KERNEL(rv_run_tasks, RvRunArgs) {
  int index = a->first, step = a->step;
  for (int left = a->count; left > 0; left--) {
    rv_run_task(a, &a->tasks[index], a->first_part + group, step);
    rv_sync();
    if (++index == a->cycle)
      index = 0, step++;
  }
}

#if RV_WIDE
RV_KERNEL(rv_run_level, RvLevelArgs) {
  const RvShare share = a->shares[group];
  const RvRunArgs *run = a->run;
  const int step = run->step + a->later;
  for (int index = share.task; index >= 0; index = run->tasks[index].next) {
    rv_run_share(run, &run->tasks[index], share.number, step);
    rv_sync();
  }
}
#endif
