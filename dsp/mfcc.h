/* Mel-frequency cepstra, as Kaldi's compute-mfcc-feats --dither=0 gives them. */
#pragma once

#include "dsp/frontend.h"
#include "dsp/simd.h"

#include <float.h>

/* Tables and an FFT plan. They never change, so any number of threads may share them. */
typedef struct sfe_mfcc sfe_mfcc;

sfe_mfcc *sfe_mfcc_open(const sfe_frontend *frontend, sfe_error *error);
void sfe_mfcc_close(sfe_mfcc *mfcc);
size_t sfe_mfcc_memory(void); /* bytes that one holds */

/* Writes `frames` rows of energies: each band's, and then the whole frame's. Row t is made from the
 * frame that starts t shifts into `samples`, which are at 16-bit scale. */
void sfe_mfcc_energies(const sfe_mfcc *mfcc, const float *samples, size_t frames, float *energies);

/* Turns such rows into rows of statics. Each band first gains the mean energy of white noise of RMS
 * `noise_floor`. */
void sfe_mfcc_cepstra(const sfe_mfcc *mfcc, const float *energies, size_t frames,
                      size_t noise_floor, float *statics);

/* The energy is first floored as in Kaldi. */
SFE_INLINE sfe_vec sfe_log_energy(sfe_vec energy) {
    return sfe_log(sfe_clamp_min(energy, FLT_EPSILON));
}

/* Each band's mean energy in white noise of RMS 1. */
const float *sfe_mfcc_white_noise(const sfe_mfcc *mfcc);

/* The frequency, in Hz, at the centre of a band, and the inverse. A band may be fractional. */
double sfe_mfcc_band_to_hz(const sfe_frontend *frontend, double band);
double sfe_mfcc_hz_to_band(const sfe_frontend *frontend, double hz);

/* The weight of a band's log energy in cepstrum k: the DCT, times the lifter. */
double sfe_mfcc_cosine(const sfe_frontend *frontend, size_t k, size_t band);
