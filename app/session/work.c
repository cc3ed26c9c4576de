#include "app/session/work.h"

#include "render/text.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

/* So that work, and the threads that it starts, give way to the main thread. */
#define NICENESS 5

typedef struct {
  RvWork work;
  const RvWorkKind *kind;
  RvQueue *queue; /* NULL once that is freed */
  gint64 began;
  _Atomic(const char *) stage;
  _Atomic double fraction;
} Task;

struct RvQueue {
  RvQueueKind kind;
  gpointer owner;
  void (*changed)(gpointer owner);
  Task *running;
  GQueue waiting;
};

typedef struct {
  Task *task;
  char *message;
  RvDocument *partial;
} Report;

static int running_tasks;

static void clear_task(gpointer data) {
  Task *task = data;
  RvWork *work = &task->work;
  if (task->kind->clear_data)
    task->kind->clear_data(work->data);
  g_free(work->data);
  g_clear_pointer(&work->document, rv_document_unref);
  g_clear_pointer(&work->result, rv_document_unref);
  g_clear_pointer(&work->selection, rv_selection_free);
  g_free(work->path);
  g_free(work->title);
  rv_job_free(work->job);
}

static void unref_task(gpointer task) { g_atomic_rc_box_release_full(task, clear_task); }

static gboolean is_wanted(const Task *task) {
  return task->queue && !rv_job_is_cancelled(task->work.job);
}

static gboolean on_report(gpointer data) {
  g_autofree Report *report = data;
  Task *task = report->task;
  if (is_wanted(task) && report->message)
    task->kind->note(task->queue->owner, report->message);
  else if (is_wanted(task))
    task->kind->partial(task->queue->owner, report->partial);
  g_free(report->message);
  g_clear_pointer(&report->partial, rv_document_unref);
  unref_task(task);
  return G_SOURCE_REMOVE;
}

/* At the priority of the task's own end, so that reports come before it. */
static void post_report(Report report) {
  report.task = g_atomic_rc_box_acquire(report.task);
  g_idle_add_full(G_PRIORITY_DEFAULT, on_report, g_memdup2(&report, sizeof report), NULL);
}

static void on_note(gpointer task, const char *message) {
  post_report((Report){.task = task, .message = g_strdup(message)});
}

static void on_partial(gpointer task, RvDocument *result) {
  post_report((Report){.task = task, .partial = rv_document_ref(result)});
}

static void on_progress(gpointer data, const char *stage, double fraction) {
  Task *task = data;
  task->stage = g_intern_string(stage);
  task->fraction = fraction;
}

RvWork *rv_work_new(const RvWorkKind *kind, RvDevice *device, const RvSettings *settings) {
  Task *task = g_atomic_rc_box_new0(Task);
  g_autoptr(RvDevice) queue = rv_device_new_sibling(device);
  RvJob *job = rv_job_new(queue, settings);
  if (!job->cancellable)
    job->cancellable = g_cancellable_new();
  job->listener = (RvListener){on_progress, kind->note ? on_note : NULL,
                               kind->partial ? on_partial : NULL, task};
  task->kind = kind;
  task->work = (RvWork){.job = job, .data = g_malloc0(kind->data_size)};
  return &task->work;
}

double rv_work_get_seconds(const RvWork *work) {
  return (double)(g_get_monotonic_time() - ((const Task *)work)->began) / G_USEC_PER_SEC;
}

gboolean rv_work_is_pending(void) { return running_tasks > 0; }

static void run_task(GTask *thread, gpointer source, gpointer data, GCancellable *cancellable) {
  Task *task = data;
  GError *error = NULL;
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + NICENESS);
  if (task->kind->run(&task->work, &error) && rv_device_sync(task->work.job->device, &error))
    g_task_return_boolean(thread, TRUE);
  else
    g_task_return_error(thread, error);
  rv_text_forget_fonts();
}

static void start_next(RvQueue *queue);

static void announce(const RvQueue *queue, const Task *task) {
  if (task->work.title && queue->changed)
    queue->changed(queue->owner);
}

static void run_release(GTask *thread, gpointer source, gpointer task, GCancellable *cancellable) {
  unref_task(task);
  g_task_return_boolean(thread, TRUE);
}

static void on_released(GObject *source, GAsyncResult *result, gpointer data) { running_tasks--; }

/* Work with a title may be the last to hold the large document that its result has replaced. */
static void release(Task *task) {
  if (!task->work.title) {
    running_tasks--;
    unref_task(task);
    return;
  }
  g_autoptr(GTask) thread = g_task_new(NULL, NULL, on_released, NULL);
  g_task_set_task_data(thread, task, NULL);
  g_task_run_in_thread(thread, run_release);
}

static void on_task_ended(GObject *source, GAsyncResult *result, gpointer data) {
  Task *task = data;
  g_autoptr(GError) error = NULL;
  const gboolean succeeded = g_task_propagate_boolean(G_TASK(result), &error);
  if (is_wanted(task) && succeeded && task->kind->done)
    task->kind->done(task->queue->owner, &task->work);
  else if (is_wanted(task) && !succeeded && task->kind->failed)
    task->kind->failed(task->queue->owner, &task->work, error);

  RvQueue *queue = g_steal_pointer(&task->queue);
  if (queue) {
    queue->running = NULL;
    start_next(queue);
    announce(queue, task);
  }
  release(task);
}

static void start_next(RvQueue *queue) {
  if (queue->running || g_queue_is_empty(&queue->waiting))
    return;
  Task *task = queue->running = g_queue_pop_head(&queue->waiting);
  task->queue = queue;
  task->began = g_get_monotonic_time();
  running_tasks++;
  g_autoptr(GTask) thread = g_task_new(NULL, NULL, on_task_ended, task);
  g_task_set_task_data(thread, task, NULL);
  g_task_run_in_thread(thread, run_task);
  announce(queue, task);
}

RvQueue *rv_queue_new(RvQueueKind kind, gpointer owner, void (*changed)(gpointer owner)) {
  RvQueue *queue = g_new(RvQueue, 1);
  *queue = (RvQueue){.kind = kind, .owner = owner, .changed = changed, .waiting = G_QUEUE_INIT};
  return queue;
}

void rv_queue_free(RvQueue *queue) {
  rv_queue_cancel(queue);
  if (queue->running)
    queue->running->queue = NULL;
  g_free(queue);
}

void rv_queue_add(RvQueue *queue, RvWork *work) {
  if (queue->kind == RV_QUEUE_REPLACE)
    rv_queue_cancel(queue);
  else if (queue->kind == RV_QUEUE_LATEST)
    g_queue_clear_full(&queue->waiting, unref_task);
  g_queue_push_tail(&queue->waiting, work);
  start_next(queue);
}

void rv_queue_cancel(RvQueue *queue) {
  g_queue_clear_full(&queue->waiting, unref_task);
  if (queue->running)
    g_cancellable_cancel(queue->running->work.job->cancellable);
}

gboolean rv_queue_is_busy(const RvQueue *queue) { return queue->running != NULL; }

gboolean rv_queue_get_progress(const RvQueue *queue, RvProgress *progress) {
  const Task *task = queue->running;
  if (!task || !task->work.title)
    return FALSE;
  *progress =
      (RvProgress){task->work.title, task->stage, task->fraction, rv_work_get_seconds(&task->work)};
  return TRUE;
}
