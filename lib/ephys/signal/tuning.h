/* The numbers that decide what the signal chain takes for trouble, each with its reason. Sizes are
 * in sd of a site's usual noise. */
#pragma once

/* --- The survey */

/* So many pieces are looked at. A change that lasts a sixteenth of the recording shows in three. */
#define SURVEY_PIECES 48
/* Without tissue a site has only its amplifier's noise, a third or less of what its neighbours see.
 */
#define DEAD_RATIO 0.3F
/* Neighbours differ by up to twice. A site this much noisier, and with no spikes, is of no use. */
#define NOISY_RATIO 2.5F
/* Against the whole recording's sites, these hold even for one with spikes. */
#define SURELY_DEAD_RATIO 0.1F
#define SURELY_NOISY_RATIO 5.0F
/* Noise alone does not reach this in a survey. */
#define CLEAR_SPIKE_SD 6.0F
/* A site that is sound for this share of the time is kept, and filled in for the rest. */
#define LEAST_SOUND_SHARE 0.25F
/* Sites are bridged if they differ in sign this much less often than from their other
 * neighbours, and no spike tells them apart. */
#define BRIDGED_RATIO 0.5F
/* Sleep and waking change the noise of all sites by less. */
#define LEAST_GAIN_STEP 1.35F
/* One site's noise, and that of all over hours, change by more than that. */
#define LEAST_LONE_GAIN_STEP 1.6F
#define LEAST_GAIN_CREEP 1.5F

/* --- The common reference */

/* On fewer sites a spike is a large part of their mean, and whitening does the job better. */
#define LEAST_REFERENCED_SITES 96
/* The correlation of distant sites above which there is something to subtract. */
#define SHARED_CORRELATION 0.05F
/* The mean is clipped widely at first, and then closely around that. */
#define WIDE_CLIP_SD 7.0F
#define CLOSE_CLIP_SD 1.5F

/* --- Mains */

/* Grids hold their frequency to 0.2 Hz, and generators and sample clocks to about this. */
#define MAINS_TOLERANCE_HZ 1.5
/* How alike cycles must be for a recording to have mains: whitening copes with what is weaker. Its
 * chunks then need only be well above the 0.03 of chance. */
#define CLEAR_HUM_CORRELATION 0.2F
#define LEAST_HUM_CORRELATION 0.12F
/* It must be heard in this share of the recording. A train of stimuli, and the cells that follow
 * it, are briefer. */
#define LEAST_HUM_SHARE 0.2F

/* --- Artefacts from afar */

/* Sites are watched in zones that span at least this, so that few spikes fill one. */
#define ZONE_UM 280.0
#define LEAST_ZONE_SITES 8
/* A moment is suspect if the zone's sites reach this share of a limit, on average. That is 1.5 sd,
 * or 4 sd of what they usually share. */
#define SUSPECT_SHARE 0.85F
#define LEAST_LIMIT_SD 1.5F
#define SHARED_LIMIT_SD 4.0F
/* On a narrow shank the limit is this, which a step's ringing passes. */
#define NARROW_LIMIT_SD 4.0F
/* So is a moment of 24 rows in which they come this share of the way from noise to the limit. */
#define SWELL_SHARE 0.4F
/* On a narrow shank one site is enough if it comes this far, since a step may reach no other. */
#define LONE_SWELL_SHARE 0.7F
/* And a tile in which what they share is steadily this much louder. */
#define LASTING_RATIO 2.0F
/* A source's reach is its size this far from where it is largest, over its size there. */
#define FAR_UM 175.0F
#define NEAREST_FAR_UM 60.0F
/* No cell reaches this far. Nor does one that is slower than a spike reach the second, which also
 * serves for further sources under one that has been found. */
#define FLAT_REACH 0.4F
#define WIDE_REACH 0.17F
/* The share of its energy that a wave keeps when averaged over 2 ms. Spikes keep up to 0.14. */
#define SLOW_SHARE 0.15F
/* On a short shank, no large cell keeps this share of its size on most sites. */
#define EVEN_SHARE 0.6F
/* A wave that jumps by this share of its peak within 0.2 ms, and is then this far from where it was
 * for a millisecond, is a step. A spike that jumps so fast is back at once. */
#define STEP_JUMP 1.25F
#define STEP_HEIGHT 0.6F
#define LEAST_STEP_SD 15.0F
/* Noise can lift a smaller spike's swing past RV_MOST_SWING. */
#define LEAST_SWING_SD 30.0F
/* On a narrow shank a smaller pulse is matched as a noise unit, which keeps the spikes under it. */
#define BLANKED_SWING_SD 150.0F
/* One cell in fifty swings more than this, and those have small fields. */
#define WIDE_SWING 1.5F
/* No cell is this large so far away. */
#define HUGE_FAR_SD 60.0F
/* Noise seems to reach far. So the far size must exceed this, and its square this times the peak.
 */
#define LEAST_FAR_SD 1.3F
/* Under a source that has been found, another is no cell if its wave is mostly above this share of
 * its peak, and it is larger than the strongest pattern in noise. */
#define STEADY_SHARE 0.08F
#define LEAST_STEADY_SD 2.0F
/* With no one source, far sites this large are more than cells that fire together. Only so large
 * an artefact leaves enough behind to be blanked. */
#define LEAST_CHAOS_SD 15.0F
/* Spikes under an artefact this large are changed too much by its removal to be learnt from. */
#define DOUBTFUL_SD 8.0F
/* A wave that changes by this in one row leaves a spike's worth where it is a third of a row late.
 */
#define EDGE_SD 10.0F
/* Where an artefact was this large, the error of its fit can pass for a spike. It is largest where
 * the wave is above this share of its peak. */
#define STRUCK_SD 30.0F
#define CREST_SHARE 0.7F
/* Noise does not reach this on such a share of those sites, and a spike seldom falls on a crest. */
#define LEFTOVER_SD 4.0F
#define LEFTOVER_SHARE 0.25
/* Muscles are several sources. More than this many are blanked. */
#define MOST_SOURCES 4

/* --- Ripples */

/* The means of 8 rows pass this in so many of a tile's 32 cells. Noise does in up to 5. */
#define RIPPLE_LEAST_SD 1.15F
#define RIPPLE_LEAST_CELLS 12.0F
/* Three neighbouring frequencies hold this share of the slow signal, less its spikes. In noise they
 * hold up to a half. */
#define RIPPLE_PURITY 0.65F
/* And this share of the whole, which the rhythm of a burst of spikes does not. */
#define RIPPLE_SHARE 0.4F

/* --- Noise that changes */

/* The geometric mean of the power of a tile's cells, over their mean, is above this in noise. */
#define LEAST_STEADINESS 0.55F
/* Cells that fire together raise the noise by up to this. Above it, thresholds follow it. */
#define LOUD_RATIO 1.6F
/* They do not keep it above this for most of a chunk. Thresholds have this much room to spare. */
#define LASTING_LOUD_RATIO 1.25F
/* A site this much louder than usual, when its neighbours are not, is filled in from them. */
#define FAILING_RATIO 2.0F
/* A shank this much louder hides most of its spikes, and is blanked. */
#define DEAFENING_RATIO 3.0F
