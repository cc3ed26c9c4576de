#include "compute/cuda/crew.h"

#include <semaphore.h>
#include <unistd.h>

#define ALIGNMENT 256
#define SMALLEST_SLAB ((gsize)4 << 20)

typedef struct {
  RvTaskFunc work;
  gpointer data;
  sem_t cores;           /* a member holds one while it runs */
  GAsyncQueue *finished; /* RvMember */
} Shift;

/* Members that are held up for the same reason. */
typedef struct {
  int count;
  guint round;
  GCond opened;
} Gate;

struct RvCrew {
  Shift *shift;
  RvQueue *queue;
  RvMember *members;
  int count, present;
  GMutex mutex;
  Gate waiting, regrouping;
  RvSlab *slab; /* that new buffers are cut from */
};

static _Thread_local RvMember *current_member;

RvMember *rv_crew_find_member(const RvDevice *device) {
  return current_member && current_member->queue->device == device ? current_member : NULL;
}

void rv_member_order(RvMember *member, RvOrder order) {
  order.args = order.kernel ? g_memdup2(order.args, order.kernel->args_size) : NULL;
  g_array_append_val(member->orders, order);
}

static void clear_order(gpointer order) { g_free((gpointer)((RvOrder *)order)->args); }

static const RvOrder *get_next(const RvMember *member) {
  return member->done < member->orders->len ? &g_array_index(member->orders, RvOrder, member->done)
                                            : NULL;
}

typedef struct {
  RvOrder order;
  RvJoined joined;
} Step;

/* Takes one launch of a kernel from every member that has one next. */
static Step join_launches(RvCrew *crew, const RvOrder *leading) {
  const RvKernel *kernel = leading->kernel;
  const void *args[RV_MOST_JOINED];
  Step step = {{kernel, 0, leading->args}};
  for (RvMember *member = crew->members; member < crew->members + crew->count; member++) {
    const RvOrder *next = get_next(member);
    if (!next || next->kernel != kernel)
      continue;
    args[step.joined.count] = next->args;
    step.joined.firsts[step.joined.count++] = step.order.groups;
    step.order.groups += next->groups;
    member->done++;
  }
  gsize size = kernel->args_size;
  RvRoom room = rv_loans_take(&crew->queue->loans, size * step.joined.count, RV_LEND_IN);
  for (int i = 0; room.card && i < step.joined.count; i++)
    memcpy(room.outward + i * size, args[i], size);
  step.joined.args = room.card;
  return step;
}

/* Copies go first. Then the member with most left to do picks the kernel, so that the others'
 * shorter series of launches ride along with its own. */
static RvMember *choose_leader(const RvCrew *crew) {
  RvMember *leader = NULL;
  for (RvMember *member = crew->members; member < crew->members + crew->count; member++) {
    const RvOrder *next = get_next(member);
    if (next && !next->kernel)
      return member;
    if (next &&
        (!leader || member->orders->len - member->done > leader->orders->len - leader->done))
      leader = member;
  }
  return leader;
}

static gboolean can_join(const RvKernel *kernel) {
  return kernel && kernel->cuda_image && kernel->args_size <= RV_MOST_JOINED_BYTES;
}

/* All is planned before anything is queued, so that the arguments go up with the loans. */
static void serve(RvCrew *crew) {
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
  for (RvMember *leader; (leader = choose_leader(crew));) {
    const RvOrder *next = get_next(leader);
    Step step =
        can_join(next->kernel) ? join_launches(crew, next) : (leader->done++, (Step){*next});
    g_array_append_val(steps, step);
  }
  for (guint i = 0; i < steps->len; i++) {
    const Step *step = &g_array_index(steps, Step, i);
    rv_queue_run(crew->queue, &step->order, &step->joined);
  }
  rv_queue_wait(crew->queue);
}

/* Needs the mutex. Once nobody is running, lets one group go on. */
static void settle(RvCrew *crew) {
  if (crew->waiting.count + crew->regrouping.count < crew->present)
    return;
  Gate *gate = crew->waiting.count > 0 ? &crew->waiting : &crew->regrouping;
  if (gate == &crew->waiting)
    serve(crew);
  gate->count = 0;
  gate->round++;
  g_cond_broadcast(&gate->opened);
}

static void take_core(Shift *shift) { TEMP_FAILURE_RETRY(sem_wait(&shift->cores)); }

static void pass_gate(RvCrew *crew, Gate *gate) {
  sem_post(&crew->shift->cores);
  g_mutex_lock(&crew->mutex);
  guint round = gate->round;
  gate->count++;
  settle(crew);
  while (gate->round == round)
    g_cond_wait(&gate->opened, &crew->mutex);
  g_mutex_unlock(&crew->mutex);
  take_core(crew->shift);
}

void rv_member_wait(RvMember *member) {
  pass_gate(member->crew, &member->crew->waiting);
  g_array_set_size(member->orders, member->done = 0);
  rv_queue_return(member->queue, member->returns);
}

void rv_cuda_regroup(RvDevice *device) {
  RvMember *member = rv_crew_find_member(device);
  if (member)
    pass_gate(member->crew, &member->crew->regrouping);
}

static void leave(RvCrew *crew) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&crew->mutex);
  crew->present--;
  settle(crew);
}

static void live_as_member(gpointer data, gpointer unused) {
  RvMember *member = current_member = data;
  Shift *shift = member->crew->shift;
  rv_pool_adopt_thread(member->queue->device->pool);
  take_core(shift);
  shift->work(shift->data, member->slot, 0);
  if (member->orders->len > 0 || member->returns->len > 0)
    rv_member_wait(member);
  sem_post(&shift->cores);
  leave(member->crew);
  current_member = NULL;
  rv_pool_adopt_thread(NULL);
  g_autoptr(GAsyncQueue) finished = g_async_queue_ref(shift->finished);
  g_async_queue_push(finished, member);
}

static void retire_slab(RvCrew *crew) {
  if (crew->slab)
    g_async_queue_push(crew->queue->released, g_steal_pointer(&crew->slab));
}

/* The other members will ask for the same. */
void *rv_member_allocate(RvMember *member, gsize size, RvSlab **slab) {
  RvCrew *crew = member->crew;
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&crew->mutex);
  size = RV_ROUND_UP(size, ALIGNMENT);
  if (!crew->slab || crew->slab->used + size > crew->slab->size) {
    retire_slab(crew);
    if (!(crew->slab = rv_slab_new(crew->queue, MAX(size * crew->present, SMALLEST_SLAB))))
      return NULL;
    crew->slab->shared = TRUE;
  }
  *slab = crew->slab;
  g_atomic_ref_count_inc(&crew->slab->users);
  crew->slab->used += size;
  return crew->slab->memory + crew->slab->used - size;
}

static void crew_init(RvCrew *crew, Shift *shift, RvQueue *queue, int first, int end) {
  *crew = (RvCrew){shift, queue, g_new(RvMember, end - first), end - first, end - first};
  g_mutex_init(&crew->mutex);
  g_cond_init(&crew->waiting.opened);
  g_cond_init(&crew->regrouping.opened);
  for (int slot = first; slot < end; slot++) {
    RvMember *member = &crew->members[slot - first];
    *member = (RvMember){crew, queue, g_array_new(FALSE, FALSE, sizeof(RvOrder)),
                         g_array_new(FALSE, FALSE, sizeof(RvReturn)), .slot = slot};
    g_array_set_clear_func(member->orders, clear_order);
  }
}

static void crew_clear(RvCrew *crew) {
  retire_slab(crew);
  rv_queue_wait(crew->queue);
  for (int i = 0; i < crew->count; i++) {
    g_array_unref(crew->members[i].orders);
    g_array_unref(crew->members[i].returns);
  }
  g_free(crew->members);
  g_mutex_clear(&crew->mutex);
  g_cond_clear(&crew->waiting.opened);
  g_cond_clear(&crew->regrouping.opened);
}

/* Threads are kept, since a sort forms crews a hundred times. Returns how many there are for it. */
static int recruit(RvQueue *queue, int wanted) {
  queue->members = queue->members ?: g_thread_pool_new(live_as_member, NULL, 0, TRUE, NULL);
  if (wanted > g_thread_pool_get_max_threads(queue->members))
    g_thread_pool_set_max_threads(queue->members, wanted, NULL);
  return MIN(wanted, (int)g_thread_pool_get_num_threads(queue->members));
}

/* Members take tasks until none is left, so any that the system cannot start is not missed. */
void rv_cuda_run_crews(RvDevice *device, int members, int crews, RvTaskFunc work, gpointer data) {
  g_autoptr(GAsyncQueue) finished = g_async_queue_new();
  Shift shift = {work, data, .finished = finished};
  RvCrew list[RV_CREWS];
  int started = 0;
  sem_init(&shift.cores, 0, device->threads);
  rv_device_sync(device, NULL);
  for (int c = 0; c < crews; c++) {
    RvQueue *queue = (RvQueue *)device->state + device->threads + c;
    int count = recruit(queue, members * (c + 1) / crews - members * c / crews);
    crew_init(&list[c], &shift, queue, started, started + count);
    for (int i = 0; i < count; i++)
      g_thread_pool_push(queue->members, &list[c].members[i], NULL);
    started += count;
  }
  if (started == 0)
    work(data, 0, 0);
  while (started-- > 0)
    g_async_queue_pop(finished);
  for (int c = 0; c < crews; c++)
    crew_clear(&list[c]);
  sem_destroy(&shift.cores);
}
