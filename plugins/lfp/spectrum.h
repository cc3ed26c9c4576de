/* Each channel's spectrum, over the whole recording. */
#pragma once

#include "field.h"

typedef struct {
  int bins, segments;
  double step;        /* Hz from bin to bin */
  double seconds;     /* of each segment */
  const float *power; /* [channel][bin], in the unit squared for each Hz; NAN without data */
  GVariant *kept;
} Spectrum;

gboolean spectrum_measure(const Field *field, Spectrum *spectrum, GError **error);
void spectrum_clear(Spectrum *spectrum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spectrum, spectrum_clear)

double spectrum_get_field_rms(const Spectrum *spectrum, int channel);
double spectrum_get_spike_rms(const Spectrum *spectrum, int channel);

/* [channel], to g_free(): FALSE for a site that is disabled, or far quieter or louder than most. */
gboolean *spectrum_find_sound(const Field *field, const Spectrum *spectrum);
/* The user's, or else the sound channel on which the rhythm is strongest. -1 with an error. */
int choose_channel(const Field *field, GError **error);
