#include "cases.h"
#include "lib/ephys/signal/kernels.h"
#include "sorter/common/numeric.h"
#include "sorter/signal/filters.h"

enum { CHANNELS = 64, SIGNAL = CHANNELS * RV_PITCH };

/* A signal on the host and on the device, and whatever else a case has put there. */
typedef struct {
  RvDevice *device;
  int width;
  float *host;
  RvBuffer *signal;
  GPtrArray *buffers;
  float interpolator[RV_RUN][RV_POSITIONS];
} Bench;

static void bench_clear(Bench *bench) {
  g_free(bench->host);
  g_ptr_array_unref(bench->buffers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static float *randomize(float *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = (float)g_test_rand_double_range(-1, 1);
  return values;
}

static Bench bench_new(RvDevice *device) {
  Bench bench = {device, rv_device_get_width(device), g_new0(float, SIGNAL), NULL,
                 g_ptr_array_new_with_free_func((GDestroyNotify)rv_buffer_unref)};
  rv_make_interpolator(bench.interpolator);
  return bench;
}

static float *at(const Bench *bench, int channel, int row) {
  return bench->host + RV_OFFSET(channel, bench->width) + row * bench->width;
}

static RvBuffer *latest(const Bench *bench) {
  return bench->buffers->pdata[bench->buffers->len - 1];
}

static void *put(Bench *bench, const void *host, gsize size) {
  g_ptr_array_add(bench->buffers, host ? rv_buffer_new_copy(bench->device, host, size)
                                       : rv_buffer_new(bench->device, size));
  return latest(bench)->data;
}
#define PUT(bench, array) put(bench, array, sizeof(array))

static float *put_signal(Bench *bench) {
  put(bench, bench->host, sizeof(float) * SIGNAL);
  bench->signal = latest(bench);
  return bench->signal->data;
}

static void get_signal(Bench *bench) {
  rv_buffer_read(bench->device, bench->signal, 0, bench->host, sizeof(float) * SIGNAL);
}

static const void *get_latest(const Bench *bench) {
  return rv_buffer_fetch(bench->device, latest(bench), latest(bench)->size);
}

KERNEL_CASE(signal_resample) {
  enum { STEP = 3, LENGTH = STEP * RV_RESAMPLE_TAPS, FIRST = 128 };
  g_auto(Bench) b = bench_new(device);
  float frames[(RV_RESAMPLE_TILE * STEP + LENGTH) * CHANNELS], taps[LENGTH * CHANNELS];
  randomize(frames, G_N_ELEMENTS(frames));
  randomize(taps, G_N_ELEMENTS(taps));
  rv_launch(device, &rv_resample, CHANNELS / b.width,
            &(RvResampleArgs){PUT(&b, frames), PUT(&b, taps), put_signal(&b), CHANNELS, STEP,
                              CHANNELS / b.width, FIRST});
  get_signal(&b);
  for (int c = 0; c < CHANNELS; c++)
    for (int row = 0; row < RV_RESAMPLE_TILE; row++) {
      double sum = 0;
      for (int i = 0; i < LENGTH; i++)
        sum += frames[(row * STEP + i) * CHANNELS + c] *
               taps[(c / b.width * LENGTH + i % STEP * RV_RESAMPLE_TAPS + i / STEP) * b.width +
                    c % b.width];
      g_assert_cmpfloat_with_epsilon(*at(&b, c, FIRST + row), sum, 1e-4);
    }
}

/* A missing sample spoils the rows whose taps reach it, as NaN does. */
KERNEL_CASE(signal_resample_integers) {
  enum { STEP = 2, LENGTH = STEP * RV_RESAMPLE_TAPS, FRAMES = RV_RESAMPLE_TILE * STEP + LENGTH };
  enum { GAP = 70 };
  g_auto(Bench) b = bench_new(device);
  gint16 frames[FRAMES][CHANNELS];
  float taps[LENGTH * CHANNELS];
  randomize(taps, G_N_ELEMENTS(taps));
  for (int i = 0; i < FRAMES * CHANNELS; i++)
    frames[i / CHANNELS][i % CHANNELS] = (gint16)g_test_rand_int_range(-G_MAXINT16, G_MAXINT16);
  frames[GAP][3] = RV_MISSING_SAMPLE;
  rv_launch(device, &rv_resample_integers, CHANNELS / b.width,
            &(RvResampleArgs){PUT(&b, frames), PUT(&b, taps), put_signal(&b), CHANNELS, STEP,
                              CHANNELS / b.width});
  get_signal(&b);
  for (int c = 0; c < CHANNELS; c++)
    for (int row = 0; row < RV_RESAMPLE_TILE; row++) {
      double sum = 0;
      for (int i = 0; i < LENGTH; i++)
        sum += (double)frames[row * STEP + i][c] *
               taps[(c / b.width * LENGTH + i % STEP * RV_RESAMPLE_TAPS + i / STEP) * b.width +
                    c % b.width];
      if (c == 3 && row * STEP <= GAP && GAP < row * STEP + LENGTH)
        g_assert_true(isnan(*at(&b, c, row)));
      else
        g_assert_cmpfloat_with_epsilon(*at(&b, c, row), sum, 0.2);
    }
}

KERNEL_CASE(signal_pack_tiles) {
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, SIGNAL);
  g_autofree float *before = g_memdup2(b.host, sizeof(float) * SIGNAL);
  int blocks = CHANNELS / b.width;
  RvPackArgs args = {put_signal(&b), NULL, 1 << 2 | 1 << 16, blocks, FALSE};
  args.packed = put(&b, NULL, sizeof(float[2][CHANNELS][RV_TILE]));
  rv_launch(device, &rv_pack_tiles, 2 * blocks, &args);
  args.tiles = 1 << 0 | 1 << 1, args.unpacks = TRUE;
  rv_launch(device, &rv_pack_tiles, 2 * blocks, &args);
  get_signal(&b);
  for (int c = 0; c < CHANNELS; c++)
    for (int row = 0; row < RV_ROWS; row++) {
      int from = row + (row < RV_TILE ? 2 : row < 2 * RV_TILE ? 15 : 0) * RV_TILE;
      g_assert_cmpfloat(*at(&b, c, row), ==, before[RV_OFFSET(c, b.width) + from * b.width]);
    }
}

KERNEL_CASE(signal_highpass) {
  static const float gain = 0.9F, a1 = -1.8F, a2 = 0.82F;
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, b.width * RV_PITCH);
  *at(&b, 1, 501) = *at(&b, 1, 500); /* which is not yet a flat stretch */
  double passes[3][RV_ROWS] = {0};
  for (int row = 0; row < RV_ROWS; row++)
    passes[0][row] = *at(&b, 1, row);
  for (int pass = 0; pass < 2; pass++) {
    const double *x = passes[pass];
    double y[RV_ROWS] = {0};
    for (int i = 2; i < RV_ROWS; i++)
      passes[pass + 1][RV_ROWS - 1 - i] = y[i] =
          gain * (x[i] - 2 * x[i - 1] + x[i - 2]) - a1 * y[i - 1] - a2 * y[i - 2];
  }
  *at(&b, 2, 1000) = NAN;
  rv_launch(device, &rv_highpass, 1, &(RvHighpassArgs){put_signal(&b), gain, a1, a2, RV_ROWS});
  get_signal(&b);
  for (int row = RV_MARGIN; row < RV_ROWS - RV_MARGIN; row++) {
    g_assert_cmpfloat_with_epsilon(*at(&b, 1, row), passes[2][row], 1e-3);
    g_assert_cmpfloat(fabsf(*at(&b, 2, row)), <=, ABS(row - 1000) < 16 ? 0 : 3);
  }
}

KERNEL_CASE(signal_reference) {
  g_auto(Bench) b = bench_new(device);
  float limits[CHANNELS], close[CHANNELS], expected[RV_RUN][CHANNELS];
  for (int row = 0; row < RV_RUN; row++) {
    float mean = 0;
    for (int c = 0; c < CHANNELS; c++) {
      limits[c] = c % 4 ? 0.8F : 0;
      close[c] = limits[c] / 3;
      float value = *at(&b, c, row) = row == 5 ? 9 : (float)g_test_rand_double_range(-1, 1);
      mean += CLAMP(value, -limits[c], limits[c]) / 48;
    }
    for (int step = 0; step < RV_REFERENCE_STEPS; step++) {
      float centre = mean;
      for (int c = 0; c < CHANNELS; c++)
        mean += CLAMP(*at(&b, c, row) - centre, -close[c], close[c]) / 48;
    }
    for (int c = 0; c < CHANNELS; c++)
      expected[row][c] = limits[c] == 0 ? *at(&b, c, row) : *at(&b, c, row) - mean;
  }
  rv_launch(device, &rv_reference, 1,
            &(RvReferenceArgs){put_signal(&b), PUT(&b, limits), PUT(&b, close), 0,
                               CHANNELS / b.width - 1, 1.0F / 48});
  get_signal(&b);
  for (int i = 0; i < RV_RUN * CHANNELS; i++)
    g_assert_cmpfloat_with_epsilon(*at(&b, i % CHANNELS, i / CHANNELS),
                                   expected[i / CHANNELS][i % CHANNELS], 1e-5);
}

static double filter_at(const Bench *bench, const RvSeparableFilter *filter, int row) {
  double sum = 0;
  for (int i = 0; i < filter->footprint.count; i++)
    for (int tap = 0; tap < 16; tap++)
      sum += filter->footprint.weights[i] * filter->taps[tap] *
             *at(bench, filter->footprint.channels[i], row + tap - 5);
  return sum;
}

KERNEL_CASE(signal_level) {
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, SIGNAL);
  for (int row = 2 * RV_RUN; row < 4 * RV_RUN; row++)
    *at(&b, 5, row) = 0;
  int blocks = CHANNELS / b.width;
  float *signal = put_signal(&b), *out = put(&b, NULL, sizeof(float[4][CHANNELS]));
  rv_launch(device, &rv_level, blocks,
            &(RvLevelArgs){signal, out, out + CHANNELS, out + 2 * CHANNELS,
                           (gint32 *)out + 3 * CHANNELS, blocks});
  const float(*got)[CHANNELS] = get_latest(&b);
  for (int c = 0; c < CHANNELS; c++) {
    double sum = 0, peak = 0, logs = 0, cells = c == 5 ? RV_TILE_CELLS - 2 : RV_TILE_CELLS;
    for (int cell = 0; cell < RV_TILE_CELLS; cell++) {
      double power = 0;
      for (int row = 0; row < RV_RUN; row++)
        power += pow(*at(&b, c, cell * RV_RUN + row), 2) / RV_RUN;
      sum += power, peak = MAX(peak, power), logs += power > 0 ? log(power) : 0;
    }
    g_assert_cmpfloat_with_epsilon(got[0][c], sum / cells, 1e-5);
    g_assert_cmpfloat_with_epsilon(got[1][c], peak, 1e-5);
    g_assert_cmpfloat_with_epsilon(logf(got[2][c]), logs / cells, 0.07);
    g_assert_cmpint(((const gint32 *)got[3])[c], ==, c == 5 ? 12 : 0);
  }
}

KERNEL_CASE(signal_pool) {
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, SIGNAL);
  gint32 starts[] = {0, 2}, blocks[] = {1, 0};
  float scales[2 * RV_MAX_WIDTH];
  for (int i = 0; i < 2 * b.width; i++)
    scales[i] = (float)(i % 3);
  RvPoolArgs args = {put_signal(&b), PUT(&b, starts), PUT(&b, blocks), PUT(&b, scales), .tiles = 1};
  args.sums = put(&b, NULL, sizeof(float[2][RV_ROWS]));
  args.sizes = args.sums + RV_ROWS;
  rv_launch(device, &rv_pool_zones, 1, &args);
  const float(*got)[RV_ROWS] = get_latest(&b);
  for (int row = 0; row < RV_TILE; row++) {
    double sum = 0, size = 0;
    for (int i = 0; i < 2 * b.width; i++) {
      double value = scales[i] * *at(&b, (i + b.width) % (2 * b.width), row);
      sum += CLAMP(value, -1, 1), size += MIN(fabs(value), 1);
    }
    g_assert_cmpfloat_with_epsilon(got[0][row], sum, 1e-4);
    g_assert_cmpfloat_with_epsilon(got[1][row], size, 1e-4);
  }
}

KERNEL_CASE(signal_sum_channels) {
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, SIGNAL);
  RvSumArgs args = {put_signal(&b), .count = 2, {RV_OFFSET(5, b.width), RV_OFFSET(40, b.width)}};
  args.sum = put(&b, NULL, sizeof(float[RV_ROWS]));
  rv_launch(device, &rv_sum_channels, RV_TILES, &args);
  const float *sum = get_latest(&b);
  for (int row = 0; row < RV_ROWS; row++)
    g_assert_cmpfloat(sum[row], ==, *at(&b, 5, row) + *at(&b, 40, row));
}

/* A wave that repeats goes, and a spike stays where it was and nowhere else. */
KERNEL_CASE(signal_unhum) {
  enum { PERIOD = 272, CYCLES = RV_ROWS / PERIOD, SPIKE = 1000 };
  g_auto(Bench) b = bench_new(device);
  float taps[CYCLES][RV_RUN] = {0}, wave[PERIOD];
  int starts[CYCLES + 1] = {[CYCLES] = RV_ROWS};
  for (int k = 0; k < CYCLES; k++)
    starts[k] = k * PERIOD, taps[k][RV_RUN / 2 - 1] = 1;
  randomize(wave, PERIOD);
  randomize(b.host, b.width * RV_PITCH);
  for (int row = 0; row < RV_ROWS; row++)
    *at(&b, 1, row) += 50 * wave[row % PERIOD] + (row == SPIKE ? 40.0F : 0);
  /* Pulses that are a quarter of a row early or late. Their mean alone would leave 4. */
  for (int row = 0; row < RV_ROWS; row++)
    *at(&b, 2, row) +=
        50 *
        expf(-powf(((float)(row % PERIOD) - 108.25F + (float)(row / PERIOD % 2) / 2) / 2.5F, 2));
  rv_launch(device, &rv_unhum, 1,
            &(RvUnhumArgs){put_signal(&b),
                           put(&b, NULL, sizeof(float[2][RV_LONGEST_CYCLE][RV_MAX_WIDTH])),
                           PUT(&b, taps), PUT(&b, starts), CYCLES, PERIOD + 2 * RV_RUN + 1});
  get_signal(&b);
  for (int row = 0; row < RV_ROWS; row++) {
    g_assert_cmpfloat_with_epsilon(*at(&b, 1, row), row == SPIKE ? 40 : 0, 2);
    g_assert_cmpfloat_with_epsilon(*at(&b, 2, row), 0, 2.5);
  }
}

/* A tone goes from its channel, and the others keep every bit. */
KERNEL_CASE(signal_unripple) {
  g_auto(Bench) b = bench_new(device);
  float cosines[RV_TURN], limits[RV_MAX_WIDTH], noise[2][RV_ROWS];
  for (int turn = 0; turn < RV_TURN; turn++)
    cosines[turn] = (float)cos(2 * G_PI * turn / RV_TURN);
  for (int lane = 0; lane < RV_MAX_WIDTH; lane++)
    limits[lane] = 0.7F;
  randomize(b.host, b.width * RV_PITCH);
  for (int row = 0; row < RV_ROWS; row++) {
    noise[0][row] = *at(&b, 0, row), noise[1][row] = *at(&b, 1, row);
    *at(&b, 1, row) += (float)(8 * sin(row * 0.13));
  }
  rv_launch(device, &rv_unripple, 1,
            &(RvUnrippleArgs){put_signal(&b), PUT(&b, cosines), PUT(&b, limits),
                              put(&b, NULL, 2UL * RV_TILES), RV_ROWS});
  get_signal(&b);
  for (int row = RV_MARGIN; row < RV_ROWS - RV_MARGIN; row++) {
    g_assert_cmpfloat(*at(&b, 0, row), ==, noise[0][row]);
    g_assert_cmpfloat_with_epsilon(*at(&b, 1, row), noise[1][row], 1);
  }
}

KERNEL_CASE(sorter_filter_and_screen) {
  enum { FILTERS = 3 };
  g_auto(Bench) b = bench_new(device);
  randomize(b.host, SIGNAL);
  RvSeparableFilter list[FILTERS];
  for (int f = 0; f < FILTERS; f++) {
    list[f] = (RvSeparableFilter){.footprint = {3, {f, 40, 63 - f}}, .floor = 2.5F};
    randomize(list[f].footprint.weights, 3);
    randomize(list[f].taps, 16);
  }
  RvFilters filters = {0};
  RvScreenScratch scratch = {0};
  rv_filters_set(&filters, device, list, FILTERS, 16, 5);
  put_signal(&b);
  put(&b, NULL, sizeof(float) * SIGNAL);
  rv_filters_apply(&filters, device, b.signal, latest(&b), RV_ROWS);
  const float *output = get_latest(&b);
  g_autoptr(GArray) peaks = rv_filters_screen(&filters, device, b.signal, FALSE, NULL, &scratch);

  double best[RV_CELLS] = {0};
  for (int f = 0; f < FILTERS; f++)
    for (int row = 0; row < RV_ROWS; row++) {
      double score = filter_at(&b, &list[f], row);
      g_assert_cmpfloat_with_epsilon(output[RV_OFFSET(f, b.width) + row * b.width], score, 1e-4);
      if (score > MAX(2.5, best[row / RV_RUN]) && score > filter_at(&b, &list[f], row - 1) &&
          score > filter_at(&b, &list[f], row + 1))
        best[row / RV_RUN] = score;
    }
  g_assert_cmpuint(peaks->len, >, 0);
  for (guint i = 0; i < peaks->len; i++) {
    RvPeak peak = g_array_index(peaks, RvPeak, i);
    int row = (peak.tick + RV_TICKS / 2) / RV_TICKS;
    row -= filter_at(&b, &list[peak.filter], row - 1) > filter_at(&b, &list[peak.filter], row);
    g_assert_cmpfloat_with_epsilon(peak.score, best[row / RV_RUN], 1e-4);
    best[row / RV_RUN] = 0;
  }
  for (int cell = RV_WINDOW / RV_RUN + 1; cell < RV_CELLS - RV_WINDOW / RV_RUN - 2; cell++)
    g_assert_cmpfloat(best[cell], ==, 0);
  rv_filters_clear(&filters);
}

/* Two cells far apart fire together, more often than a GPU first makes room for. */
KERNEL_CASE(sorter_screen_simultaneous) {
  enum { FILTERS = 20, FIRST = 3, SECOND = 19, FROM = 100, SPIKES = 500 };
  g_auto(Bench) b = bench_new(device);
  RvSeparableFilter list[FILTERS];
  for (int f = 0; f < FILTERS; f++)
    list[f] = (RvSeparableFilter){.footprint = {1, {f}, {1}}, .taps = {1}, .floor = 1};
  for (int row = FROM; row < FROM + SPIKES * RV_RUN; row += RV_RUN)
    *at(&b, FIRST, row) = 4, *at(&b, SECOND, row) = 2;
  RvFilters filters = {0};
  rv_filters_set(&filters, device, list, FILTERS, RV_RUN, 0);
  put_signal(&b);
  g_autoptr(GArray) peaks =
      rv_filters_screen(&filters, device, b.signal, FALSE, NULL, &(RvScreenScratch){0});
  g_assert_cmpuint(peaks->len, ==, 2 * SPIKES);
  for (int i = 0; i < 2 * SPIKES; i++) {
    RvPeak peak = g_array_index(peaks, RvPeak, i);
    g_assert_cmpint(peak.filter, ==, i < SPIKES ? FIRST : SECOND);
    g_assert_cmpint(peak.tick, ==, (FROM + i % SPIKES * RV_RUN) * RV_TICKS);
  }
  rv_filters_clear(&filters);
}

static double bump(double row) { return exp(-pow((row - RV_BEFORE) / 3, 2)); }

/* The first component is a bump, and the rest are nothing. Returns the bump's length. */
static float make_basis(float *basis) {
  for (int row = 0; row < RV_WINDOW; row++)
    basis[row] = (float)bump(row);
  return rv_normalize(basis, RV_WINDOW);
}

/* A bump at a tick, of a height that grows with the channel. */
static void plant(Bench *bench, int tick, double height) {
  for (int c = 0; c < CHANNELS; c++)
    for (int row = 0; row < 300; row++)
      *at(bench, c, row) =
          (float)(height * (c + 1) * bump(row + RV_BEFORE - (double)tick / RV_TICKS));
}

KERNEL_CASE(sorter_expand_and_fit) {
  enum { TICK = 150 * RV_TICKS + 11, ROWS = RV_BASIS + RV_FEATURE_COMPONENTS };
  g_auto(Bench) b = bench_new(device);
  int blocks = CHANNELS / b.width;
  float basis[RV_BASIS * RV_WINDOW] = {0}, components[2 * ROWS * CHANNELS] = {0},
                         heights[2 * RV_BUMPS] = {[RV_BUMPS] = 0.5F};
  float length = make_basis(basis);
  RvPiece pieces[2 * CHANNELS];
  RvRival rivals[] = {{0}, {1}};
  /* The first template is flat. The second is a slope, half of which comes from its bump. */
  for (int c = 0; c < CHANNELS; c++) {
    int piece = c / b.width;
    pieces[piece] = pieces[blocks + piece] = (RvPiece){piece, 0, RV_WINDOW};
    components[piece * ROWS * b.width + c % b.width] = 3 * length;
    components[(blocks + piece) * ROWS * b.width + c % b.width] = 0.05F * length * (float)(c + 1);
    components[((blocks + piece) * ROWS + RV_BASIS) * b.width + c % b.width] =
        0.1F * length * (float)(c + 1);
  }
  RvTemplateInfo info[] = {{0, blocks, 0, 2, 10}, {blocks, 2 * blocks, 0, 2, 10}};
  RvTemplateBank bank = {PUT(&b, info), PUT(&b, pieces), PUT(&b, rivals),
                         put(&b, NULL, sizeof(float[2 * CHANNELS * RV_WAVE_PITCH])),
                         put(&b, NULL, sizeof(float[2]))};
  rv_launch(device, &rv_expand, 2,
            &(RvExpandArgs){bank, PUT(&b, components), PUT(&b, basis), PUT(&b, heights), 1});

  plant(&b, TICK, 0.12);
  RvFitTask task = {{.tick = TICK - 20, .unit = -1}, 2};
  RvFitArgs args = {bank, put_signal(&b), NULL, PUT(&b, b.interpolator), 0.01F};
  args.tasks = put(&b, &task, sizeof task);
  for (int again = 0; again < 2; again++) {
    rv_launch(device, &rv_fit, 1, &args);
    const RvCandidate *fitted = get_latest(&b);
    g_assert_cmpint(fitted->unit, ==, 1);
    g_assert_cmpint(ABS(fitted->tick - TICK), <=, 1);
    g_assert_cmpfloat_with_epsilon(fitted->amplitude, 1.2, 0.02);
    get_signal(&b);
    for (int row = 0; row < 300; row++)
      g_assert_cmpfloat_with_epsilon(*at(&b, CHANNELS - 1, row), 0, 0.25);
  }
}

/* A slope has absorbed a flat spike a tenth of its size, which is little unlike it. */
KERNEL_CASE(sorter_uncover) {
  enum { TICK = 150 * RV_TICKS + 3, LAG = 9 };
  g_auto(Bench) b = bench_new(device);
  int blocks = CHANNELS / b.width;
  float basis[RV_BASIS * RV_WINDOW] = {0}, components[2 * RV_BASIS * CHANNELS] = {0};
  float exposures[2 * RV_EXPOSURE_LAGS], length = make_basis(basis);
  RvPiece pieces[2 * CHANNELS];
  RvRival rivals[] = {{0}, {1}};
  plant(&b, TICK, 0.2);
  for (int c = 0; c < CHANNELS; c++) {
    int piece = c / b.width;
    pieces[piece] = pieces[blocks + piece] = (RvPiece){piece, 0, RV_WINDOW};
    components[piece * RV_BASIS * b.width + c % b.width] = 0.2F * length * (float)(c + 1);
    components[(blocks + piece) * RV_BASIS * b.width + c % b.width] = 0.7F * length;
    for (int row = 0; row < 300; row++)
      *at(&b, c, row) += (float)(0.7 * bump(row + RV_BEFORE - (double)(TICK + LAG) / RV_TICKS));
  }
  for (int i = 0; i < 2 * RV_EXPOSURE_LAGS; i++)
    exposures[i] = 0.25F;
  RvTemplateInfo info[] = {{0, blocks, 0, 2, 10}, {blocks, 2 * blocks, 0, 2, 10}};
  RvTemplateBank bank = {PUT(&b, info), PUT(&b, pieces), PUT(&b, rivals),
                         put(&b, NULL, sizeof(float[2 * CHANNELS * RV_WAVE_PITCH])),
                         put(&b, NULL, sizeof(float[2]))};
  rv_launch(device, &rv_expand, 2, &(RvExpandArgs){bank, PUT(&b, components), PUT(&b, basis)});
  RvFitTask task = {{.tick = TICK, .unit = -1}, 2};
  RvFitArgs args = {bank, put_signal(&b), NULL, PUT(&b, b.interpolator), 70, PUT(&b, exposures)};
  args.tasks = put(&b, &task, sizeof task);
  rv_launch(device, &rv_fit, 1, &args);
  g_assert_cmpfloat(((const RvCandidate *)get_latest(&b))->amplitude, >, 1.06);
  RvCandidate guest;
  args.guests = rv_lend(device, &guest, sizeof guest, RV_LEND_OUT);
  rv_launch(device, &rv_uncover, 1, &args);
  const RvCandidate *host = get_latest(&b);
  g_assert_cmpint(host->unit, ==, 0);
  g_assert_cmpint(guest.unit, ==, 1);
  g_assert_cmpfloat_with_epsilon(host->amplitude, 1, 0.02);
  g_assert_cmpint(ABS(guest.tick - TICK - LAG), <, RV_TICKS);
}

KERNEL_CASE(sorter_cut) {
  enum { SPAN = 32 };
  g_auto(Bench) b = bench_new(device);
  float basis[RV_WINDOW], waves[RV_RUN][RV_TICKS][RV_CUT_ROWS] = {0};
  float length = make_basis(basis);
  rv_delay_by_ticks(b.interpolator, basis, 0, RV_WINDOW, waves[1]);
  RvCandidate event = {.tick = 100 * RV_TICKS + 7, .section = 1};
  gint32 offsets[2 * SPAN] = {0};
  for (int i = 0; i < SPAN; i++)
    offsets[SPAN + i] = RV_OFFSET(i * 7 % CHANNELS, b.width);
  plant(&b, event.tick, -1);
  RvCutArgs args = {put_signal(&b), put(&b, &event, sizeof event), PUT(&b, offsets), PUT(&b, waves),
                    .span = SPAN,   .end_row = RV_CUT_ROWS,        .scale = 100};
  for (args.components = 2; args.components <= RV_RUN; args.components *= 2) {
    args.snippets = put(&b, NULL, sizeof(gint16[SPAN]) * args.components);
    rv_launch(device, &rv_cut, 1, &args);
    const gint16 *snippet = get_latest(&b);
    for (int i = 0; i < SPAN; i++) {
      g_assert_cmpfloat_with_epsilon(
          snippet[SPAN + i] / (-100 * length * (float)(i * 7 % CHANNELS + 1)), 1, 0.02);
      g_assert_cmpint(snippet[i], ==, 0);
    }
  }
  float template[RV_RUN * SPAN];
  randomize(template, RV_RUN * SPAN);
  event.amplitude = 2;
  args.components = RV_RUN, args.events = put(&b, &event, sizeof event),
  args.templates = PUT(&b, template);
  args.features = put(&b, NULL, sizeof(gint16[RV_FEATURE_COMPONENTS * SPAN]));
  rv_launch(device, &rv_cut, 1, &args);
  const gint16 *features = get_latest(&b);
  for (int i = 2 * SPAN; i < RV_FEATURE_COMPONENTS * SPAN; i++)
    g_assert_cmpfloat_with_epsilon(features[i], 200 * template[i], 0.51);
}

/* The places that only pad a section must not write over its last site. */
KERNEL_CASE(sorter_paste) {
  enum { SPAN = 32, SITES = 21, ROW = 100 };
  g_auto(Bench) b = bench_new(device);
  float basis[RV_BASIS][RV_WINDOW];
  randomize(basis[0], RV_BASIS * RV_WINDOW);
  gint16 snippet[RV_BASIS][SPAN];
  for (int i = 0; i < RV_BASIS * SPAN; i++)
    snippet[i / SPAN][i % SPAN] = (gint16)g_test_rand_int_range(-100, 100);
  gint32 offsets[2 * SPAN] = {0};
  for (int i = 0; i < SPAN; i++)
    offsets[SPAN + i] = RV_OFFSET(MIN(i, SITES - 1) * 3, b.width);
  RvCandidate event = {.tick = (ROW + RV_BEFORE) * RV_TICKS, .section = 1};
  rv_launch(device, &rv_paste, 1,
            &(RvPasteArgs){put_signal(&b), put(&b, &event, sizeof event), PUT(&b, offsets),
                           PUT(&b, basis), PUT(&b, snippet), SPAN, 0.5F});
  get_signal(&b);
  for (int channel = 0; channel < CHANNELS; channel++)
    for (int row = -1; row <= RV_WINDOW; row++) {
      double sum = 0;
      int site = channel / 3;
      gboolean inside = channel % 3 == 0 && site < SITES && row >= 0 && row < RV_WINDOW;
      for (int c = 0; inside && c < RV_BASIS; c++)
        sum += 0.5 * snippet[c][site] * basis[c][row];
      g_assert_cmpfloat_with_epsilon(*at(&b, channel, ROW + row), sum, 1e-2);
    }
}

KERNEL_CASE(sorter_locate) {
  enum { SPAN = 32 };
  g_auto(Bench) b = bench_new(device);
  float sites[3][SPAN];
  gint16 sizes[SPAN];
  double mass = 0, moment = 0;
  for (int i = 0; i < SPAN; i++) {
    int row = i / 3;
    sites[0][i] = (float)(20 * (i % 3)), sites[1][i] = (float)(20 * row),
    sites[2][i] = (float)(i < 18);
    sizes[i] = (gint16)(-1e5 / sqrt(pow(sites[0][i] - 31, 2) + pow(sites[1][i] - 37, 2) + 15 * 15));
    mass += sites[2][i] * (float)sizes[i], moment += sites[2][i] * (float)sizes[i] * sites[1][i];
  }
  RvLocateArgs args = {
      PUT(&b, sizes), put(&b, NULL, sizeof(RvCandidate)), PUT(&b, sites), NULL, SPAN, 0};
  args.positions = put(&b, NULL, sizeof(float[2]));
  rv_launch(device, &rv_locate, 1, &args);
  g_assert_cmpfloat_with_epsilon(((const float *)get_latest(&b))[1], moment / mass, 1e-2);
  args.steps = 6;
  rv_launch(device, &rv_locate, 1, &args);
  const float *position = get_latest(&b);
  g_assert_cmpfloat_with_epsilon(position[0], 31, 0.2);
  g_assert_cmpfloat_with_epsilon(position[1], 37, 0.2);
}
