#include "api/files.h"

#include "api/reader.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
#define ALIGNMENT 64
#define MAX_HEADER 65535U
#define LONGEST_HEAD (MAX_HEADER + 12)
#define MAX_SIZE 0x1p40
#define ROUNDING 1e-3 /* as when seconds were multiplied by a rate */
#define RUN 512U
#define PIECE (8U << 20)
#define CACHED_BYTES (512U << 10)

typedef struct {
  char kind; /* NumPy's: i, u, f or b */
  int width;
} Element;

static const Element elements[] = {[RV_NPY_INT32] = {'i', 4},
                                   [RV_NPY_UINT32] = {'u', 4},
                                   [RV_NPY_INT64] = {'i', 8},
                                   [RV_NPY_FLOAT32] = {'f', 4},
                                   [RV_NPY_FLOAT64] = {'f', 8}};

typedef struct {
  Element element;
  gboolean big_endian;
  RvShape shape;
  gsize offset;
} Header;

gsize rv_shape_count(RvShape shape) {
  gsize count = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    count *= shape.size[axis];
  return count;
}

static gboolean parse_shape(const RvValue *sizes, RvShape *shape) {
  *shape = (RvShape){(int)rv_value_length(sizes), {1, 1, 1, 1}};
  if (!sizes || sizes->kind != RV_VALUE_LIST || shape->rank > RV_NPY_MAX_RANK)
    return FALSE;
  for (int axis = 0; axis < shape->rank; axis++) {
    double size = rv_value_number(rv_value_at(sizes, axis));
    if (!(size >= 0 && size <= MAX_SIZE))
      return FALSE;
    shape->size[axis] = (gsize)size;
  }
  return TRUE;
}

static gboolean parse_dictionary(const char *path, const char *text, Header *header,
                                 GError **error) {
  static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                      "u2", "u4", "u8", "f4", "f8", NULL};
  g_autoptr(RvLiteral) literal =
      g_utf8_validate(text, -1, NULL) ? rv_literal_parse(text, path, NULL) : NULL;
  const RvValue *fields = literal ? literal->root : NULL;
  const char *type = rv_value_text(rv_value_get(fields, "descr"));
  double order = rv_value_number(rv_value_get(fields, "fortran_order"));
  if (isnan(order) || !parse_shape(rv_value_get(fields, "shape"), &header->shape))
    return rv_fail(error, "%s: its header gives no shape of up to %d dimensions", path,
                   RV_NPY_MAX_RANK);
  if (!type || !*type || !g_strv_contains(known, type + 1))
    return rv_fail(error, "%s: it does not hold plain integers or floats", path);
  header->element = (Element){type[1], type[2] - '0'};
  header->big_endian = type[0] == '>';
  const gsize *size = header->shape.size;
  int long_axes = (size[0] > 1) + (size[1] > 1) + (size[2] > 1) + (size[3] > 1);
  header->shape.fortran_order = order != 0 && long_axes > 1;
  return TRUE;
}

static gboolean parse_header(const char *path, const guint8 *file, gsize size, Header *header,
                             GError **error) {
  if (size < MAGIC_SIZE + 6 || memcmp(file, MAGIC, MAGIC_SIZE) != 0)
    return rv_fail(error, "%s: %s", path, size ? "it is not a NumPy array" : "the file is empty");
  gsize start = file[MAGIC_SIZE] == 1 ? 10 : 12, length = 0;
  for (gsize i = start - 1; i >= 8; i--)
    length = length << 8 | file[i];
  if (length > MAX_HEADER || start + length > size)
    return rv_fail(error, "%s: its header is cut off or damaged", path);
  g_autofree char *text = g_strndup((const char *)file + start, length);
  if (!parse_dictionary(path, text, header, error))
    return FALSE;

  header->offset = start + length;
  gsize needed = header->element.width;
  gboolean fits = TRUE;
  for (int axis = 0; axis < header->shape.rank; axis++)
    fits &= g_size_checked_mul(&needed, needed, header->shape.size[axis]);
  if (!fits || needed > size - header->offset)
    return rv_fail(error, "%s: the file is cut off: it holds less data than its header says", path);
  return TRUE;
}

#define LOAD(kind, Stored)                                                                         \
  case (kind) << 8 | sizeof(Stored):                                                               \
    for (gsize i = 0; i < count; i++) {                                                            \
      Stored value;                                                                                \
      memcpy(&value, at + i * stride, sizeof value);                                               \
      values[i] = (double)value;                                                                   \
    }                                                                                              \
    break

/* Up to RUN values that lie `stride` bytes apart. Exact for floats, and for integers up to 2^53. */
static void load(const guint8 *at, gsize stride, gsize count, const Header *header,
                 double *values) {
  gsize width = header->element.width;
  guint8 swapped[RUN * sizeof(double)];
  if (header->big_endian) {
    for (gsize i = 0; i < count * width; i++)
      swapped[i] = at[i / width * stride + width - 1 - i % width];
    at = swapped;
    stride = width;
  }
  switch (header->element.kind << 8 | width) {
    LOAD('f', float);
    LOAD('f', double);
    LOAD('i', gint8);
    LOAD('i', gint16);
    LOAD('i', gint32);
    LOAD('i', gint64);
    LOAD('u', guint16);
    LOAD('u', guint32);
    LOAD('u', guint64);
  default:
    LOAD('u', guint8);
  }
}

static gboolean store(void *array, gsize index, RvNpyType type, double value) {
  gboolean whole = fabs(value - rint(value)) <= ROUNDING;
  if (type == RV_NPY_FLOAT32)
    ((float *)array)[index] = (float)value;
  else if (type == RV_NPY_FLOAT64)
    ((double *)array)[index] = value;
  else if (type == RV_NPY_INT64 && whole && fabs(value) <= 0x1p53)
    ((gint64 *)array)[index] = (gint64)rint(value);
  else if (type == RV_NPY_INT32 && whole && fabs(value) <= G_MAXINT32)
    ((gint32 *)array)[index] = (gint32)rint(value);
  else if (type == RV_NPY_UINT32 && whole && value >= 0 && value <= G_MAXUINT32)
    ((guint32 *)array)[index] = (guint32)rint(value);
  else
    return FALSE;
  return TRUE;
}

/* The place in Fortran order at which a row of C order starts. */
static gsize find_row(RvShape shape, gsize row) {
  gsize place = 0;
  for (int axis = shape.rank - 2; axis >= 0; row /= shape.size[axis--])
    place = place * shape.size[axis] + row % shape.size[axis];
  return place;
}

/* An array that is in C order already is taken as one row. */
static gboolean convert(const guint8 *data, const Header *header, RvNpyType type, void *result) {
  RvShape shape = header->shape;
  gsize width = header->element.width, total = rv_shape_count(shape);
  gsize length = shape.fortran_order ? shape.size[shape.rank - 1] : total, rows = total / length;
  double values[RUN] = {0};
  for (gsize row = 0; row < rows; row++)
    for (gsize first = 0; first < length; first += RUN) {
      gsize count = MIN(RUN, length - first);
      load(data + (find_row(shape, row) + first * rows) * width, rows * width, count, header,
           values);
      for (gsize i = 0; i < count; i++)
        if (!store(result, row * length + first + i, type, values[i]))
          return FALSE;
    }
  return TRUE;
}

static gboolean is_stored_as(const Header *header, Element wanted) {
  gboolean same_kind =
      header->element.kind == wanted.kind || (header->element.kind == 'u' && wanted.kind == 'i');
  return same_kind && header->element.width == wanted.width && !header->big_endian &&
         !header->shape.fortran_order && header->offset % wanted.width == 0;
}

static GBytes *decode(GBytes *file, const char *path, RvNpyType type, gboolean keep_order,
                      RvShape *shape, GError **error) {
  const guint8 *contents = g_bytes_get_data(file, NULL);
  Header header = {0};
  if (!parse_header(path, contents, g_bytes_get_size(file), &header, error))
    return NULL;

  *shape = header.shape;
  shape->fortran_order &= keep_order;
  header.shape.fortran_order &= !keep_order;
  gsize size = rv_shape_count(header.shape) * elements[type].width;
  if (size == 0)
    return g_bytes_new(NULL, 0);
  if (is_stored_as(&header, elements[type]))
    return g_bytes_new_from_bytes(file, header.offset, size);
  if (size >= PIECE && !rv_require_memory(path, "reading it", (double)size, error))
    return NULL;
  g_autofree void *result = g_malloc(size);
  if (convert(contents + header.offset, &header, type, rv_prefer_huge_pages(result, size)))
    return g_bytes_new_take(g_steal_pointer(&result), size);
  (void)rv_fail(error,
                "%s: it must hold whole numbers, such as samples and not seconds, and one is "
                "a fraction or out of range",
                path);
  return NULL;
}

static GBytes *load_file(const char *path, RvNpyType type, gboolean keep_order, RvShape *shape,
                         GError **error) {
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
    (void)rv_fail(error, "%s: there is no such file", path);
    return NULL;
  }
  g_autoptr(GBytes) file = rv_map_file(path, error);
  return file ? decode(file, path, type, keep_order, shape, error) : NULL;
}

GBytes *rv_npy_read(const char *path, RvNpyType type, RvShape *shape, GError **error) {
  return load_file(path, type, FALSE, shape, error);
}

gboolean rv_npy_read_shape(const char *path, RvShape *shape, GError **error) {
  g_auto(RvInput) input = {0};
  g_autofree guint8 *head = g_malloc(LONGEST_HEAD);
  Header header = {0};
  gboolean read = rv_input_open(&input, path, error) &&
                  rv_input_read(&input, 0, head, MIN(input.size, LONGEST_HEAD), error) &&
                  parse_header(path, head, input.size, &header, error);
  *shape = header.shape;
  return read;
}

GBytes *rv_npy_map(const char *path, RvNpyType type, RvShape *shape, GError **error) {
  return load_file(path, type, TRUE, shape, error);
}

GBytes *rv_npy_parse(GBytes *file, const char *name, RvNpyType type, RvShape *shape,
                     GError **error) {
  return decode(file, name, type, FALSE, shape, error);
}

static GString *format_header(Element element, RvShape shape) {
  GString *text = g_string_new_len(MAGIC "\1\0..", 10);
  g_string_append_printf(text, "{'descr': '<%c%d', 'fortran_order': %s, 'shape': (", element.kind,
                         element.width, shape.fortran_order ? "True" : "False");
  for (int axis = 0; axis < shape.rank; axis++)
    g_string_append_printf(text, "%" G_GSIZE_FORMAT ", ", shape.size[axis]);
  g_string_append(text, "), }");
  while ((text->len + 1) % ALIGNMENT)
    g_string_append_c(text, ' ');
  g_string_append_c(text, '\n');
  text->str[8] = (char)(text->len - 10);
  text->str[9] = (char)((text->len - 10) >> 8);
  return text;
}

GBytes *rv_npy_encode(RvNpyType type, RvShape shape, const void *data) {
  GString *file = format_header(elements[type], shape);
  return g_string_free_to_bytes(
      g_string_append_len(file, data, (gssize)(rv_shape_count(shape) * elements[type].width)));
}

typedef struct {
  int descriptor;
  gsize size;
} Draft;

/* The disk takes each piece while the next is copied. */
static gboolean append(Draft *file, const char *data, gsize size) {
  for (gsize length; size > 0; data += length, size -= length) {
    length = MIN(size, PIECE - file->size % PIECE);
    if (!rv_write_at(file->descriptor, data, length, (gint64)file->size))
      return FALSE;
    rv_map_shed(data, length);
    file->size += length;
    if (file->size % PIECE == 0)
      rv_start_flushing(file->descriptor, PIECE);
  }
  return TRUE;
}

static gboolean append_rows(Draft *file, gsize count, gsize size, RvNpyRowFunc fill,
                            gconstpointer data) {
  gsize step = CACHED_BYTES / MAX(size, 1) + 1;
  g_autofree char *rows = g_malloc(step * size + 1);
  for (gsize first = 0; first < count; first += step) {
    gsize length = MIN(step, count - first);
    memset(rows, 0, length * size);
    for (gsize i = 0; i < length; i++)
      fill(data, first + i, rows + i * size);
    if (!append(file, rows, length * size))
      return FALSE;
  }
  return TRUE;
}

/* Without `fill`, `data` is the array. */
gboolean rv_npy_write_rows(const char *path, RvNpyType type, RvShape shape, RvNpyRowFunc fill,
                           gconstpointer data, GError **error) {
  g_autoptr(GString) header = format_header(elements[type], shape);
  gsize size = rv_shape_count(shape) * elements[type].width, rows = shape.size[0];
  Draft file = {open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (file.descriptor < 0)
    return rv_fail_errno(error, path);
  gboolean written = append(&file, header->str, header->len) &&
                     (fill ? append_rows(&file, rows, size / MAX(rows, 1), fill, data)
                           : append(&file, data, size));
  if (written)
    rv_start_flushing(file.descriptor, size);
  return (close(file.descriptor) == 0 && written) || rv_fail_errno(error, path);
}

gboolean rv_npy_write(const char *path, RvNpyType type, RvShape shape, const void *data,
                      GError **error) {
  return rv_npy_write_rows(path, type, shape, NULL, data, error);
}
