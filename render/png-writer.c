#include "render/png-writer.h"

#include <isa-l/igzip_lib.h>
#include <png.h>

enum { CHUNK_BYTES = 1 << 16, SPAN = 128 };

static void append_bytes(png_structp png, png_bytep data, size_t length) {
  g_string_append_len(png_get_io_ptr(png), (const char *)data, (gssize)length);
}

/* Writing valid pixels to memory fails only when memory runs out, which is fatal in GLib too. */
static void give_up(G_GNUC_UNUSED png_structp png, png_const_charp message) {
  g_error("libpng: %s", message);
}

/* A row as PNG stores it: its filter, then each byte less the one above. `line` has a byte spare.
 */
static void filter_row(const RvPng *image, const guint32 *row, const guint32 *above, guint8 *line) {
  const gsize width = image->width, depth = image->opaque ? 3 : 4;
  const guint32 high = 0x80808080; /* set in each byte, so that none borrows from the next */
  memset(line, 0, 1 + width * depth);
  *line++ = PNG_FILTER_VALUE_UP;
  for (gsize first = 0; first < width; first += SPAN) {
    const gsize end = MIN(first + SPAN, width);
    if (memcmp(row + first, above + first, (end - first) * sizeof *row) == 0)
      continue;
    for (gsize x = first; x < end; x++) {
      const guint32 change = ((row[x] | high) - (above[x] & ~high)) ^ (~(row[x] ^ above[x]) & high);
      const guint32 bytes = GUINT32_TO_BE(change << (4 - depth) * 8);
      memcpy(line + x * depth, &bytes, sizeof bytes);
    }
  }
}

/* With ISA-L, since zlib would take as long as all the rest of a figure. */
static void write_pixels(png_structp png, const RvPng *image) {
  const guint32 length = 1 + image->width * (image->opaque ? 3 : 4);
  g_autofree guint32 *blank = g_new0(guint32, image->width);
  g_autofree guint8 *line = g_malloc(length + 1), *chunk = g_malloc(CHUNK_BYTES),
                    *tables = g_malloc(ISAL_DEF_LVL1_DEFAULT);
  g_autofree struct isal_zstream *stream = g_new(struct isal_zstream, 1);
  isal_deflate_init(stream);
  stream->level = 1;
  stream->level_buf = tables;
  stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream->gzip_flag = IGZIP_ZLIB;
  stream->avail_in = 0;
  for (int y = 0; stream->internal_state.state != ZSTATE_END;) {
    if (stream->avail_in == 0 && y < image->height) {
      const guint32 *row = image->pixels + (gsize)y * image->width;
      filter_row(image, row, y++ ? row - image->width : blank, line);
      stream->next_in = line;
      stream->avail_in = length;
      stream->end_of_stream = y == image->height;
    }
    stream->next_out = chunk;
    stream->avail_out = CHUNK_BYTES;
    isal_deflate(stream);
    if (stream->next_out > chunk)
      png_write_chunk(png, (png_const_bytep) "IDAT", chunk, stream->next_out - chunk);
  }
}

void rv_png_append(GString *bytes, const RvPng *image) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, NULL);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(png, bytes, append_bytes, NULL);
  png_set_IHDR(png, info, image->width, image->height, 8,
               image->opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  const png_uint_32 per_metre = (png_uint_32)lround(image->dpi / 0.0254);
  if (per_metre)
    png_set_pHYs(png, info, per_metre, per_metre, PNG_RESOLUTION_METER);
  if (image->comment)
    png_set_text(png, info,
                 &(png_text){.compression = PNG_ITXT_COMPRESSION_NONE,
                             .key = (char *)"Comment",
                             .text = (char *)image->comment},
                 1);
  png_write_info(png, info);
  write_pixels(png, image);
  png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
  png_destroy_write_struct(&png, &info);
}
