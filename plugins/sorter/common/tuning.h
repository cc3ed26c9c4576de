/* The numbers of the sorter's method, each with its reason. Sizes and distances between waveforms
 * are in sd of the noise, energies are their squares, and likeness is a cosine. */
#pragma once

/* Neighbourhoods */
#define BESIDE_UM 70.0F       /* sections this near can hold the peak of one spike */
#define NEIGHBOUR_UM 90.0F    /* templates this near may be one neuron's */
#define FIELD_REACH_UM 130.0F /* a spike shows this far */
#define FAR_FIELD_UM 500.0F   /* whitening and the reference spread a large one this far */
#define FEW_SITES 4 /* on so many, as on a tetrode, cells often differ in little but size */

/* Drift */
#define DRIFT_SPIKE_SD 7.0F    /* smaller spikes cannot be located to a few µm */
#define MOST_DRIFT_PITCH_UM 70 /* between sites farther apart, cells vanish and do not move */
#define LEAST_DRIFT_EXTENT_UM 100.0F
#define DRIFT_END_UM 20.0F          /* spikes from beyond a shank pile up this near its end */
#define DRIFT_BLUR_UM 5.0F          /* the error of a spike's depth */
#define DRIFT_SEARCH_UM 80          /* the largest step between two bins of time */
#define DRIFT_BLOCK_UM 200.0F       /* tissue moves as one over about this length, */
#define BLOCK_SEARCH_UM 10          /* give or take this */
#define DRIFT_BLOCK_SITES 20        /* fewer see too few cells to tell how they move */
#define SPIKES_PER_DRIFT_BIN 60     /* place a bin to about 1.5 µm */
#define MOST_HIDDEN_SHARE 0.6       /* of the probe; one failing site hides less of a short one */
#define LEAST_DRIFT_UM 4.0F         /* less changes waveforms less than interpolating them does */
#define WHOLLY_SURVEYED_SECONDS 300 /* of more, half still gives a bin to about each second */
#define FIELD_UM 30.0F              /* the length over which a spike's field is smooth */
#define BUMP_UM 8.0F                /* a template's change with the shift is smooth over this, */
#define BUMP_SHARE 0.15F            /* and about this share of its size */

/* Learning. The first round needs to find only the common units. */
#define LEARNT_SECONDS 300
#define ROUND_SECONDS 10, 30, LEARNT_SECONDS
#define UNSETTLED_SHARE 0.01 /* more of clear spikes' energy is left only in dense overlaps, */
#define MOST_REPEATS 5       /* which come apart in a few more rounds */
#define CLEAR_SD 6.0F        /* noise does not reach this */
#define LEAST_SNIPPETS 25000 /* these three bound memory, whatever the duration */
#define SNIPPETS_PER_SITE 200
#define SNIPPETS_PER_SECTION 2000
#define SHADOW_SHARE 0.17F     /* what a matched spike leaves around it, as a share of its size, */
#define SHADOW_ROWS 48         /* for this long */
#define TOGETHER_ROWS 6        /* two spikes this close on one section may be two halves of one */
#define FEW_SPIKES 30          /* the mean of fewer bits of noise can pass for a spike, */
#define FEW_MARGIN 0.5F        /* though not one this far above the threshold */
#define BACKGROUND_MARGIN 0.8F /* clusters this far below it still keep background out of units */

/* A rare cluster is a unit only if commoner templates leave the same part of each of its spikes. */
#define STRAY_SHARE 0.03F         /* of a neuron's spikes, so many are cut out askew, */
#define COLLISION_SECONDS 1.5e-3F /* and those that fall this near another's */
#define TRIED_SPIKES 16
#define LEAST_NOVEL_ENERGY 4.0F /* less is within the error of their mean (half, on FEW_SITES), */
#define TEMPLATE_ERROR 0.005F   /* as is this share of a template's energy */

/* Nor is a cluster one if commoner templates explain its mean. */
#define MEAN_NOISE 60.0F  /* the energy of the noise in a mean, times its number of spikes */
#define COPY_SIZE 0.2F    /* a copy has a template's size within this, */
#define COPY_ERROR 0.012F /* and its waveform within this share of the energy */
#define SUM_SIZE 1.3F     /* two spikes together have amplitudes that add up to more, */
#define SUM_ERROR 0.03F   /* are blurred by the lag between them, */
#define SUM_RATE 0.6F     /* and are rarer than either */
/* Look-alikes add up to nearly any larger cell beside them. A sum of such has this much more energy
 * than its parts, and is believed only if it is far rarer. */
#define ALIKE_SUM_ENERGY 1.5F
#define ALIKE_SUM_RATE 0.1F

/* How a neuron's spikes vary, as sd. That of their size is the parameter "amplitude_spread". */
#define VARIED_ROWS 0.25F    /* a snippet that another template found is misaligned by this */
#define VARIED_WIDTH 0.035F  /* late spikes of a burst are wider */
#define VARIED_UM 2.0F       /* movement that the drift's trace misses */
#define VARIED_ENERGY 0.003F /* all else: the share of a spike's energy along any one direction */

/* Clustering */
#define MOST_DEPTH 3        /* of looking again at a cluster's own components; more finds nothing */
#define MIXTURE_CYCLES 2    /* of halving and joining in each round, */
#define MIXTURE_STEPS 2     /* and of redrawing the borders after each halving */
#define HALVING_GAIN 10     /* nats; halves that gain less are joined again anyway */
#define LEAST_LIKENESS 0.7F /* no neuron's templates are less alike */
#define DISTINCT_SD 2.9F    /* the halves of one cloud lie closer, background included */
#define DISTINCT_PER_SPIKE 100.0F /* choosing n spikes gains this / n of squared distance */
#define WIDEST_FILLED_SD 9.0F     /* only one neuron's variation fills a wider gap between means */
#define SCALED_LIKENESS 0.985F    /* more alike, clusters differ in size alone, as slices do */

/* The log odds that two templates are one neuron's, before their firing is looked at. */
#define EVEN_ODDS_LIKENESS 0.99
#define ODDS_PER_LIKENESS 25
#define ODDS_PER_LOG_ENERGY 0.7 /* small cells are many, and so have more look-alikes */
#define USUAL_ENERGY 200
#define ODDS_PER_LOG_RARITY 1.9 /* what a jolt or a collision sheds is rare beside its neuron, */
#define USUAL_RARITY 5          /* more so than neighbours' rates usually differ */
#define ODDS_PER_SD_CLOSER 4    /* than DISTINCT_SD, as one waveform aligned on two lobes is */
#define SIZE_CHANGE 0.14        /* the sd of the log of their ratio of sizes */
#define LEAST_BURST_SIZE 0.45   /* no spike of a burst is a smaller share of the one before */
#define RECOVERY_MS 100         /* nor is one smaller for longer than this after it */
#define BURST_SHARE 0.3         /* of a train; a synapse drives less of it */
#define USUAL_TURNS 0.6         /* changes of rate alone make trains alternate this seldom */
#define ODDS_PER_LOG_TURNS 3.8
#define PARTING_UM 5.0F       /* a template serves about this range of shifts alike */
#define USUAL_STEADINESS 10   /* between them, two cells' shares vary as in so many spikes, */
#define PARTED_STEADINESS 1.5 /* and those of one cell's parts as in so few */
#define ODDS_TO_MERGE 2.5     /* merging while learning is for good, and has seen few spikes */
#define ODDS_TO_JOIN 0.5      /* a wrong join spoils two units, and a missed one only one */

/* The log odds that a smaller, wider template has another's footprint, because it is the same
 * neuron when tired. The mismatch of two footprints is 1 less their cosine. */
#define LEAST_TIRED_SIZE 0.3F /* what is smaller is a part that the larger leaves unexplained */
#define MOST_MISMATCH 0.04F   /* noise and filters change a neuron's footprint less */
#define EVEN_ODDS_MISMATCH 0.025F
#define ODDS_PER_LOG_MISMATCH 3
#define FOOTPRINT_ERROR 0.003F /* a smaller mismatch says no more */
#define USUAL_OUTSKIRTS 0.15F  /* of its energy, beyond its FEW_SITES; there neighbours differ */
#define ODDS_PER_LOG_OUTSKIRTS 2
#define LEAST_OUTSKIRTS 0.001F /* on a wire or a tetrode, the firing must then decide */

/* Matching */
#define CHANCES_PER_SECOND 4000.0F /* that noise has to look like a template */
#define FAINT_RUN_ENERGY 0.15F     /* a template's own noise, on a block in 8 rows */
#define FAINT_WEIGHT 0.06F         /* sites with less add under 1% to a screening filter's score */
#define LEAST_SEED_SHARE 0.5F /* a spike gives a like template this share of its own's score, */
#define SEED_SLACK_SD 1.5F    /* less this for noise */
#define HIDING_ENERGY 100.0F  /* a smaller spike cannot absorb one that could be found */
#define SCREEN_SD 3.4F        /* no spike that would pay its way scores less on the screen */
#define RIVAL_LIKENESS 0.35F  /* a less alike template never explains the same spike, */
#define MOST_RIVALS 16        /* nor, in a dense layer, one past so many */
#define LEAST_AMPLITUDE 0.35F
#define MOST_AMPLITUDE 2.0F
#define ECHO_SD 3.0F           /* a candidate that now scores less was the echo of another */
#define STEADY_SD 0.3F         /* a score that changes less seldom changes which template is best */
#define PROMISING_GAIN (-7.0F) /* a hidden spike this close to paying is worth an exact fit */
#define HOST_VARIATION 0.0005F /* the share of a spike's energy that varies as if it hid one */
#define SYNCHRONY 3.0F   /* twice the log of how much likelier a spike is beside a neighbour's */
#define FAINT_GAIN 5.0F  /* nine in ten of the spikes that are fitted to noise gain less */
#define FOUND_SHARE 0.4  /* of its learnt rate, a neuron's template finds more, even among twins */
#define RARE_MARGIN 2.0F /* this far above the threshold, noise makes no spike in hours */
#define RARE_NOVELTY 0.25F /* a spike that leaves less of its size unexplained has only varied */

/* One event is one spike */
#define DUPLICATE_MS 0.5   /* no neuron fires twice within this */
#define WAKE_MS 3.0        /* tails and spikelets follow within this, and a burst's spikes later */
#define FLANK_MS 6.0       /* filters spread the widest spikes this far to each side */
#define ECHO_SHARE 0.6F    /* of a cell's spikes, fewer keep an exact lag from another's, */
#define ECHOED_SHARE 0.15F /* and a synapse drives it so exactly after fewer of the other's */
#define TOGETHER_MS 0.35
#define TOGETHER_SHARE 0.4 /* of its spikes beyond chance; even coupled cells are less exact */
#define LONE_SHARE 0.08    /* a part of an event is found alone less often, */
#define LONE_SD 8.0F       /* at a size that the background does not reach */
#define WAKE_SIZE_RATIO 1.5F
#define WAKE_SHARE 0.75 /* of a template's spikes; no cell depends so on its neighbours */
