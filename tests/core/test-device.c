#include "tests/support/support.h"

#include "compute/host.h"
#include "compute/linalg.h"
#include "compute/program.h"

typedef struct {
  RvDevice *device;
  int *visits;
  int busy[8];
} Loop;

static void visit(gpointer data, int index, int thread) {
  Loop *loop = data;
  g_assert_cmpint(thread, <, rv_device_get_threads(loop->device));
  g_assert_cmpint(g_atomic_int_add(&loop->busy[thread], 1), ==, 0);
  loop->visits[index]++;
  g_atomic_int_add(&loop->busy[thread], -1);
}

static void test_each_index_runs_once(void) {
  for (int threads = 1; threads <= 5; threads++) {
    g_autoptr(RvDevice) device = rv_device_new(RV_DEVICE_CPU, threads, NULL);
    for (int round = 0; round < 300; round++) {
      int count = g_test_rand_int_range(0, 200), visits[200] = {0};
      rv_parallel_for(device, count, visit, &(Loop){device, visits});
      for (int i = 0; i < 200; i++)
        g_assert_cmpint(visits[i], ==, i < count);
      if (round % 100 == 0)
        g_usleep(1000); /* lets the workers fall asleep */
    }
  }
}

static void visit_row(gpointer data, int index, int thread) {
  const Loop *loop = data;
  rv_parallel_for(loop->device, 10, visit, &(Loop){loop->device, loop->visits + 10 * index});
}

static void test_loops_nest(void) {
  g_autoptr(RvDevice) device = rv_device_new(RV_DEVICE_CPU, 3, NULL);
  int visits[200] = {0};
  rv_parallel_for(device, 20, visit_row, &(Loop){device, visits});
  for (int i = 0; i < 200; i++)
    g_assert_cmpint(visits[i], ==, 1);
}

static void test_buffers(void) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  RvDevice *device = job->device;
  g_autoptr(RvBuffer) first = rv_buffer_new_copy(device, "abcdef", 6);
  g_autoptr(RvBuffer) second = rv_buffer_new(device, 6);
  rv_buffer_copy(device, second, 1, first, 2, 4);
  rv_buffer_clear(device, second, 2, 1);
  g_assert_cmpmem(rv_buffer_fetch(device, second, 6), 6, "\0c\0ef\0", 6);

  for (int i = 0; i < 6; i++) {
    *(char *)rv_buffer_stage(device, first) = (char)('0' + i);
    rv_buffer_send(device, first, 1);
    rv_buffer_copy(device, second, i, first, 0, 1);
  }
  g_assert_cmpmem(rv_buffer_fetch(device, second, 6), 6, "012345", 6);
}

typedef struct {
  RvDevice *device;
  RvBuffer *from, *to;
} Copying;

static void copy_byte(gpointer data, int index, int thread) {
  const Copying *work = data;
  rv_buffer_copy(work->device, work->to, index, work->from, index, 1);
  g_usleep(200); /* so that every thread gets a task */
}

static void test_tasks_queue_in_order_with_the_rest(void) {
  static const char text[] = "before, during and after the loop";
  g_autoptr(RvJob) job = test_job_new(3, NULL);
  g_autoptr(RvBuffer) to = rv_buffer_new(job->device, sizeof text);
  g_autoptr(RvBuffer) from = rv_buffer_new_copy(job->device, text, sizeof text);
  rv_parallel_for(job->device, sizeof text, copy_byte, &(Copying){job->device, from, to});
  g_assert_cmpstr(rv_buffer_fetch(job->device, to, sizeof text), ==, text);
}

static void test_free_memory_heeds_a_jobs_limit(void) {
  g_autofree char *root = test_scratch("root");
  g_free(test_write("root/proc/meminfo", "MemFree: 2 kB\nMemAvailable:   9 kB\n", -1));
  g_free(test_write("root/proc/self/cgroup", "1:cpu:/other\n0::/job/step\n", -1));
  g_free(test_write("root/sys/fs/cgroup/job/step/memory.max", "max\n", -1));
  g_assert_cmpuint(rv_host_free_memory(root), ==, 9216);
  g_free(test_write("root/sys/fs/cgroup/job/memory.max", "5000\n", -1));
  g_free(test_write("root/sys/fs/cgroup/job/memory.stat", "active_anon 7\nanon 1200\n", -1));
  g_assert_cmpuint(rv_host_free_memory(root), ==, 3800);
}

static void test_compiler_errors_are_reported(void) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(GError) error = NULL;
  g_assert_null(
      rv_program_new(job->device, "int x = undeclared;", NULL, RV_PROGRAM_DEFAULT, &error));
  g_assert_error(error, RV_DEVICE_ERROR, RV_DEVICE_ERROR_COMPILE);
  assert_contains(error->message, "undeclared");
}

static void test_linear_algebra(void) {
  enum { N = 7 };
  double matrix[N][N], work[N][N], values[N], x[N], b[N] = {0};
  for (int i = 0; i < N; i++) {
    x[i] = g_test_rand_double();
    for (int j = 0; j <= i; j++)
      matrix[i][j] = matrix[j][i] = g_test_rand_double() + (i == j) * N;
  }
  g_assert_true(rv_symmetric_eigen(N, memcpy(work, matrix, sizeof work), values));
  for (int i = 0; i < N; i++) {
    g_assert_true(i == 0 || values[i] <= values[i - 1]);
    for (int j = 0; j < N; j++) {
      double rebuilt = 0;
      for (int k = 0; k < N; k++)
        rebuilt += values[k] * work[k][i] * work[k][j];
      g_assert_cmpfloat_with_epsilon(rebuilt, matrix[i][j], 1e-12);
      b[i] += matrix[i][j] * x[j];
    }
  }
  g_assert_true(rv_solve_positive(N, memcpy(work, matrix, sizeof work), 1, b));
  for (int i = 0; i < N; i++)
    g_assert_cmpfloat_with_epsilon(b[i], x[i], 1e-12);
  g_assert_false(rv_solve_positive(1, &(double){-1}, 1, b));
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/pool/each-index-runs-once", test_each_index_runs_once);
  g_test_add_func("/pool/loops-nest", test_loops_nest);
  g_test_add_func("/device/buffers", test_buffers);
  g_test_add_func("/device/tasks-queue-in-order", test_tasks_queue_in_order_with_the_rest);
  g_test_add_func("/device/free-memory", test_free_memory_heeds_a_jobs_limit);
  g_test_add_func("/device/compiler-errors", test_compiler_errors_are_reported);
  g_test_add_func("/linear-algebra", test_linear_algebra);
  return g_test_run();
}
