/* Whether two groups of spikes are one neuron's, by their waveforms and their firing together. */
#pragma once

#include "sorter/cluster/overlap.h"

typedef struct {
  float likeness;    /* the cosine between the means */
  float distance;    /* see rv_spread_measure_distance() */
  float energies[2]; /* of the means */
  float rarity;      /* how many spikes the first has for each of the second */
  float parting;     /* see rv_weigh_parting() */
  float tiring;      /* see rv_weigh_tiring() */
} RvResemblance;

/* The odds, and not their log, that the smaller of two means is the other's neuron when it
 * is tired. Its spikes are then smaller and wider, but keep their share on each site. */
float rv_weigh_tiring(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *a,
                      const RvMean *b);

/* The log odds that drift has dealt one neuron's spikes to two trains at a place. A field that is
 * narrower than the sites' pitch looks different at each shift, however it is interpolated. */
float rv_weigh_parting(const RvStream *stream, RvPlace place, const GArray *first,
                       const GArray *second);

/* Log odds. The trains hold ascending gint64 samples. */
double rv_judge_kinship(RvResemblance resemblance, const GArray *first, const GArray *second,
                        double rate);
