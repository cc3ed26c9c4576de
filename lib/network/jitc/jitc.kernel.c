#include "lib/network/jitc/brainevent.h"

/* Short batches leave a GPU the shared memory for more warps. */
#ifdef RV_WARP
#define BATCH 128
#else
#define BATCH 1024
#endif
#define ROOM (BATCH + RV_BERNOULLI_ROOM)

/* A group's tile of the matrix, and its way along one source's line by either generator. */
typedef struct {
  const RvJitcLines *lines;
  int first_source, end_source, first, end;
  int32_t *targets; /* of the present batch */
  RvBernoulliWalk exact;
  Streams streams;
} Tile;

/* Whole vectors are read past a batch's end. */
RV_DEVICE void clear_room(int32_t *room) {
  RV_FOR (k, ROOM) {
    room[k] = 0;
  }
}

RV_DEVICE Tile find_tile(const RvTiling *tiling, int group, int32_t *room) {
  clear_room(room);
  int source = group / tiling->parts * tiling->slab_size;
  int first = group % tiling->parts * tiling->part_size;
  Tile tile = {&tiling->lines,
               source,
               RV_MIN(source + tiling->slab_size, tiling->lines.sources),
               first,
               RV_MIN(first + tiling->part_size, tiling->lines.targets),
               room};
  return tile;
}

RV_DEVICE void start_line(Tile *tile, int source) {
  tile->exact = rv_bernoulli_walk(&tile->lines->bernoulli, source, tile->first, tile->end);
  tile->exact.batch = BATCH;
  tile->streams.source = source;
  tile->streams.chunk = tile->first ? 2 : 0;
  tile->streams.end_chunk = tile->end > 2 * tile->lines->chunk_size ? 4 : 2;
  tile->streams.walking = false;
}

/* Parts start on whole blocks, so the targets always begin at room[0]. */
RV_LARGE_DEVICE int next_batch(const RvJitcLines *restrict lines, Tile *restrict tile,
                               int32_t *restrict room) {
  if (lines->generator == RV_GENERATOR_BRAINEVENT)
    return walk_streams(lines, &tile->streams, room, BATCH);
  rv_bernoulli_next(&lines->bernoulli, &tile->exact, room);
  return tile->exact.count;
}

#define EACH_SOURCE(source, tile)                                                                  \
  for (int source = (tile)->first_source; source < (tile)->end_source; source++)
#define EACH_BATCH(count, tile, source)                                                            \
  for (int count = (start_line(tile, source), 0);                                                  \
       (count = next_batch((tile)->lines, tile, (tile)->targets));)

RV_DEVICE rv_vf scale_draw(const RvJitcLines *lines, rv_vf draw) {
  return rv_fma(draw, rv_splat(lines->scale), rv_splat(lines->offset));
}

/* The tails follow the host's logf(), so they are looked up; few entries need that. */
RV_DEVICE void weigh_brainevent(const RvJitcLines *lines, int line, bool line_is_target,
                                const int32_t *others, int count, float *weights) {
  RV_SHARED int32_t tail_at[ROOM], tail_bits[ROOM];
  int tails = 0;
  for (int k = 0; k < count; k += RV_WIDTH) {
    rv_vi one = rv_splat_int(line), other = rv_load_int(others + k);
    rv_vi bits = line_is_target ? weight_bits(lines, other, one) : weight_bits(lines, one, other);
    if (lines->law == RV_WEIGHTS_UNIFORM) {
      rv_store(weights + k, scale_draw(lines, rv_to_float(bits) * 0x1p-24F));
      continue;
    }
    rv_store(weights + k, scale_draw(lines, central_deviate(bits)));
    rv_store_chosen(tail_at + tails, rv_lanes() + k, is_in_tail(bits));
    tails += rv_store_chosen(tail_bits + tails, bits, is_in_tail(bits));
  }
  RV_FOR (k, tails) {
    weights[tail_at[k]] = fmaf(tail_deviate(lines, tail_bits[k]), lines->scale, lines->offset);
  }
}

/* Two passes, since one would be a single long chain of dependent steps. */
RV_DEVICE void weigh_exact(const RvJitcLines *lines, int line, bool line_is_target,
                           const int32_t *others, int count, float *weights) {
  for (int k = 0; k < count; k += RV_WIDTH) {
    rv_vi one = rv_splat_int(line), other = rv_load_int(others + k);
    rv_vu bits = line_is_target ? rv_draw_bits(lines->weight_key, other, one)
                                : rv_draw_bits(lines->weight_key, one, other);
    rv_store(weights + k, rv_bits_float((rv_vi)bits));
  }
  for (int k = 0; k < count; k += RV_WIDTH) {
    rv_vu bits = (rv_vu)rv_float_bits(rv_load(weights + k));
    rv_vf draw =
        lines->law == RV_WEIGHTS_NORMAL ? rv_bits_to_normal(bits) : rv_bits_to_uniform(bits);
    rv_store(weights + k, scale_draw(lines, draw));
  }
}

/* The weights between one neuron and several others. Both arrays are padded to whole vectors. */
RV_LARGE_DEVICE void weigh(const RvJitcLines *restrict lines, int line, bool line_is_target,
                           const int32_t *others, int count, float *weights) {
  rv_sync();
  if (lines->law == RV_WEIGHTS_SCALAR) {
    for (int k = 0; k < count; k += RV_WIDTH)
      rv_store(weights + k, rv_splat(lines->offset));
  } else if (lines->generator == RV_GENERATOR_BRAINEVENT) {
    weigh_brainevent(lines, line, line_is_target, others, count, weights);
  } else {
    weigh_exact(lines, line, line_is_target, others, count, weights);
  }
  rv_sync();
}

RV_DEVICE rv_vf load_input(const RvJitcProductArgs *a, int64_t at, int count) {
  rv_vf x = rv_load_first(a->input + at, count);
  return a->events ? rv_select(x > 0.0F, rv_splat(1), rv_splat(0)) : x;
}

RV_DEVICE void add_first(float *sum, rv_vf x, int count) {
  rv_store_first(sum, rv_load_first(sum, count) + x, count);
}

/* Drops the targets with no event, so that their weights are never drawn. */
RV_DEVICE int keep_active(const float *input, int32_t *targets, int count) {
  int kept = 0;
  for (int k = 0; k < count; k += RV_WIDTH) {
    rv_mask listed = rv_lanes() < count - k;
    rv_vi target = rv_select_int(listed, rv_load_int(targets + k), rv_splat_int(0));
    rv_sync(); /* each lane has read its target before another writes over it */
    kept += rv_store_chosen(targets + kept, target, listed & (rv_gather(input, target) > 0.0F));
  }
  return kept;
}

RV_DEVICE void gather_batch(const RvJitcProductArgs *a, int source, const int32_t *targets,
                            const float *weights, int count) {
  if (a->width == 1) {
    float sum = 0;
    if (a->events) {
      RV_FOR_SUM (k, count, sum) {
        sum += weights[k];
      }
    } else {
      RV_FOR_SUM (k, count, sum) {
        sum += weights[k] * a->input[targets[k]];
      }
    }
    RV_ONCE { a->output[source] += sum; }
    return;
  }
  for (int column = 0; column < a->width; column += RV_WIDTH) {
    int left = a->width - column;
    rv_vf sum = rv_splat(0);
    for (int k = 0; k < count; k++)
      sum += weights[k] * load_input(a, (int64_t)targets[k] * a->width + column, left);
    add_first(a->output + (int64_t)source * a->width + column, sum, left);
  }
}

RV_KERNEL(rv_jitc_gather, RvJitcProductArgs) {
  RV_SHARED int32_t targets[ROOM];
  RV_SHARED float weights[ROOM];
  Tile tile = find_tile(&a->tiling, group, targets);
  EACH_SOURCE (source, &tile) {
    EACH_BATCH (count, &tile, source) {
      if (a->events && a->width == 1)
        count = keep_active(a->input, targets, count);
      weigh(tile.lines, source, false, targets, count, weights);
      gather_batch(a, source, targets, weights, count);
    }
  }
}

RV_DEVICE void scatter_batch(const RvJitcProductArgs *a, int source, const int32_t *targets,
                             const float *weights, int count, float *output) {
  if (a->width == 1) {
    float x = a->events ? 1 : a->input[source];
    RV_FOR_SCATTERED(k, count) { output[targets[k]] += weights[k] * x; }
    return;
  }
  for (int column = 0; column < a->width; column += RV_WIDTH) {
    int left = a->width - column;
    rv_vf x = load_input(a, (int64_t)source * a->width + column, left);
    for (int k = 0; k < count; k++)
      add_first(output + (int64_t)targets[k] * a->width + column, weights[k] * x, left);
  }
}

/* A bit for each of the next sources that may add anything. */
RV_DEVICE uint32_t find_active(const RvJitcProductArgs *a, int source, int left) {
  return a->width == 1 ? rv_bits(load_input(a, source, left) != 0.0F) : rv_bits(rv_lanes() < left);
}

RV_KERNEL(rv_jitc_scatter, RvJitcProductArgs) {
  RV_SHARED int32_t targets[ROOM];
  RV_SHARED float weights[ROOM];
  Tile tile = find_tile(&a->tiling, group, targets);
  float *output = a->output + (int64_t)(group / a->tiling.parts) * tile.lines->targets * a->width;
  for (int first = tile.first_source; first < tile.end_source; first += RV_WIDTH) {
    for (uint32_t active = find_active(a, first, tile.end_source - first); active;
         active &= active - 1) {
      int source = first + rv_lowest_bit(active);
      EACH_BATCH (count, &tile, source) {
        weigh(tile.lines, source, false, targets, count, weights);
        scatter_batch(a, source, targets, weights, count, output);
      }
    }
  }
}

RV_KERNEL(rv_jitc_sum, RvJitcSumArgs) {
  int64_t first = (int64_t)group * a->stretch;
  int count = (int)RV_MIN(a->size - first, a->stretch);
  for (int k = 0; k < count; k += RV_WIDTH) {
    rv_vf sum = rv_splat(0);
    for (int slab = 0; slab < a->count; slab++)
      sum += rv_load_first(a->slabs + slab * a->size + first + k, count - k);
    rv_store_first(a->sum + first + k, sum, count - k);
  }
}

/* Sorts targets that are spread evenly, in linear time: into as many buckets as there are targets,
 * which `tally` counts, and then by insertion. */
RV_DEVICE void list_sorted(Tile *tile, int source, int32_t *indices, int32_t *tally, int total) {
  uint64_t density = ((uint64_t)total << 32) / (uint64_t)tile->lines->targets;
  const int32_t *targets = tile->targets;
  EACH_BATCH (count, tile, source) {
    RV_ONCE {
      for (int k = 0; k < count; k++)
        tally[targets[k] * density >> 32]++;
    }
  }
  RV_ONCE {
    for (int k = 1; k < total; k++)
      tally[k] += tally[k - 1];
  }
  EACH_BATCH (count, tile, source) {
    RV_ONCE {
      for (int k = 0; k < count; k++)
        indices[--tally[targets[k] * density >> 32]] = targets[k];
    }
  }
  RV_ONCE {
    for (int k = 1; k < total; k++) {
      int target = indices[k], at = k;
      for (; at > 0 && indices[at - 1] > target; at--)
        indices[at] = indices[at - 1];
      indices[at] = target;
    }
  }
}

RV_KERNEL(rv_jitc_list_by_source, RvJitcListArgs) {
  RV_SHARED int32_t targets[ROOM];
  Tile tile = find_tile(&a->tiling, group, targets);
  EACH_SOURCE (source, &tile) {
    int64_t start = a->ends[source], end = start;
    EACH_BATCH (count, &tile, source) {
      RV_FOR (k, a->indices ? count : 0) {
        a->indices[end + k] = targets[k];
      }
      end += count;
    }
    if (a->scratch)
      list_sorted(&tile, source, a->indices + start, a->scratch + start, (int)(end - start));
    RV_ONCE { a->ends[source] = end; }
  }
}

RV_KERNEL(rv_jitc_list_by_target, RvJitcListArgs) {
  RV_SHARED int32_t targets[ROOM];
  Tile tile = find_tile(&a->tiling, group, targets);
  int64_t *ends = a->ends + (int64_t)(group / a->tiling.parts) * tile.lines->targets;
  EACH_SOURCE (source, &tile) {
    EACH_BATCH (count, &tile, source) {
      RV_FOR (k, count) {
        int64_t at = ends[targets[k]]++;
        if (a->indices)
          a->indices[at] = source;
      }
    }
  }
}

RV_KERNEL(rv_jitc_stack, RvJitcStackArgs) {
  int first = group * RV_MAX_WIDTH;
  RV_FOR (k, RV_MIN(a->rows - first, RV_MAX_WIDTH)) {
    int64_t end = a->ends[first + k];
    for (int slab = 0; slab < a->count; slab++) {
      int64_t *entry = a->slabs + (int64_t)slab * a->rows + first + k, start = end;
      end += *entry;
      if (a->places)
        *entry = start;
    }
    a->ends[first + k] = end;
  }
}

RV_KERNEL(rv_jitc_weigh, RvJitcWeighArgs) {
  RV_SHARED int32_t columns[ROOM];
  RV_SHARED float weights[ROOM];
  clear_room(columns);
  for (int row = group * a->group_rows; row < RV_MIN((group + 1) * a->group_rows, a->rows); row++) {
    float factor = a->row_factors ? a->row_factors[row] : 1;
    for (int64_t at = a->starts[row]; at < a->starts[row + 1]; at += BATCH) {
      int count = (int)RV_MIN(a->starts[row + 1] - at, BATCH);
      RV_FOR (k, count) {
        columns[k] = a->indices[at + k];
      }
      weigh(&a->lines, row, a->by_column, columns, count, weights);
      RV_FOR (k, count) {
        a->values[at + k] =
            weights[k] * (a->column_factors ? a->column_factors[columns[k]] : factor);
      }
    }
  }
}
