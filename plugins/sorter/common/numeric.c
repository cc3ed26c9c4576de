#include "sorter/common/numeric.h"

#include "compute/linalg.h"

RV_WIDE_VECTORS float rv_dot(const float *a, const float *b, int count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (int i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

RV_WIDE_VECTORS void rv_add_scaled(float *to, const float *from, float factor, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++)
    to[i] += factor * from[i];
}

float rv_normalize(float *vector, int count) {
  float length = sqrtf(rv_dot(vector, vector, count));
  for (int i = 0; length > 0 && i < count; i++)
    vector[i] /= length;
  return length;
}

void rv_orthonormalize(float *rows, int row_count, int columns) {
  for (int i = 0; i < row_count; i++) {
    float *row = rows + i * columns;
    for (int j = 0; j < 2 * i; j++) { /* twice over, against rounding */
      const float *earlier = rows + j % i * columns;
      rv_add_scaled(row, earlier, -rv_dot(row, earlier, columns), columns);
    }
    rv_normalize(row, columns);
  }
}

float rv_quantile(float *values, int count, double fraction) {
  return count > 0 ? rv_select_rank(values, count, MIN((int)(fraction * count), count - 1)) : 0;
}

typedef struct {
  guint32 rank; /* bits that are in the order of the key */
  int index;
} Ranked;

static guint32 rank_key(float key) {
  guint32 bits;
  memcpy(&bits, &(float){key == 0 ? 0 : key}, sizeof bits);
  return bits ^ (bits >> 31 ? G_MAXUINT32 : 1U << 31);
}

static void deal_by_byte(const Ranked *from, int count, int shift, Ranked *to) {
  int places[256] = {0};
  for (int i = 0; i < count; i++)
    places[from[i].rank >> shift & 255]++;
  for (int byte = 255, end = count; byte >= 0; byte--)
    places[byte] = end -= places[byte];
  for (int i = 0; i < count; i++)
    to[places[from[i].rank >> shift & 255]++] = from[i];
}

/* A radix sort: each chunk's spikes are sorted some twenty times. */
int *rv_argsort(const float *keys, int count) {
  g_autofree Ranked *room = g_new(Ranked, 2 * count + 1);
  Ranked *items = room;
  guint32 differing = 0;
  for (int i = 0; i < count; i++) {
    items[i] = (Ranked){rank_key(keys[i]), i};
    differing |= items[i].rank ^ items[0].rank;
  }
  for (int shift = 0; shift < 32; shift += 8)
    if (differing >> shift & 255) {
      Ranked *dealt = items == room ? room + count : room;
      deal_by_byte(items, count, shift, dealt);
      items = dealt;
    }
  int *order = g_new(int, count + 1);
  for (int i = 0; i < count; i++)
    order[i] = items[i].index;
  return order;
}

float rv_vertex(float before, float at, float after) {
  float bend = 2 * at - before - after;
  return bend > 0 ? CLAMP(0.5F * (after - before) / bend, -1, 1) : 0;
}

static double sinc(double x) { return fabs(x) < 1e-9 ? 1 : sin(G_PI * x) / (G_PI * x); }

/* The autocorrelation of a spike: mostly slow, with a little power up to nearly half the rate. */
static double likeness(double lag) {
  return exp(-lag * lag / 12) + 0.02 * pow(sinc(0.46 * lag), 2);
}

/* Least-squares weights for that spectrum, which do better than a sinc when there are so few. */
void rv_make_interpolator(float table[RV_RUN][RV_POSITIONS]) {
  double among[RV_RUN][RV_RUN];
  double weights[RV_POSITIONS][RV_RUN];
  for (int row = 0; row < RV_RUN; row++) {
    for (int other = 0; other < RV_RUN; other++)
      among[row][other] = likeness(row - other);
    for (int position = 0; position < RV_POSITIONS; position++)
      weights[position][row] = likeness(1.5 + (double)position / RV_TICKS - row);
  }
  rv_solve_positive(RV_RUN, among[0], RV_POSITIONS, weights[0]);
  for (int row = 0; row < RV_RUN; row++)
    for (int position = 0; position < RV_POSITIONS; position++)
      table[row][position] = (float)weights[position][row];
}

void rv_delay_by_ticks(const float interpolator[RV_RUN][RV_POSITIONS], const float *wave, int first,
                       int end, float delayed[RV_TICKS][RV_CUT_ROWS]) {
  memset(delayed, 0, sizeof(float[RV_TICKS][RV_CUT_ROWS]));
  for (int tick = 0; tick < RV_TICKS; tick++)
    for (int k = 0; k < RV_RUN; k++)
      rv_add_scaled(delayed[tick] + first + k, wave + first,
                    interpolator[k][RV_CENTRE_POSITION + tick], end - first);
}

void rv_eigenvectors(float *matrix, int size, float *eigenvalues) {
  g_autofree double *vectors = g_new(double, size *size);
  g_autofree double *values = g_new0(double, size);
  for (int i = 0; i < size * size; i++)
    vectors[i] = matrix[i];
  gboolean solved = rv_symmetric_eigen(size, vectors, values);
  for (int i = 0; i < size * size; i++)
    matrix[i] = solved ? (float)vectors[i] : (float)(i % (size + 1) == 0);
  for (int i = 0; i < size; i++)
    eigenvalues[i] = solved ? (float)values[i] : 1;
}

void *rv_reserve(RvDevice *device, RvBuffer **buffer, gsize size) {
  if (!*buffer || (*buffer)->size < size) {
    gsize room = *buffer ? size + size / 2 : MAX(size, 1);
    g_clear_pointer(buffer, rv_buffer_unref);
    *buffer = rv_buffer_new(device, room);
  }
  return (*buffer)->data;
}

void *rv_upload(RvDevice *device, RvBuffer **buffer, const void *host, gsize size) {
  void *data = rv_reserve(device, buffer, size);
  if (size > 0)
    rv_buffer_write(device, *buffer, 0, host, size);
  return data;
}

gsize rv_parcel_add(GByteArray *parcel, const void *array, gsize size) {
  guint offset = RV_ROUND_UP(parcel->len, sizeof(float[RV_MAX_WIDTH]));
  g_byte_array_append(g_byte_array_set_size(parcel, offset), array, size);
  return offset;
}

void rv_release(RvBuffer *const *buffers, gsize count) {
  for (gsize i = 0; i < count; i++)
    if (buffers[i])
      rv_buffer_unref(buffers[i]);
}
