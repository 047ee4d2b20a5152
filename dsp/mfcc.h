/* Mel-frequency cepstra, as Kaldi's compute-mfcc-feats --dither=0 gives them. */
#ifndef SFE_DSP_MFCC_H
#define SFE_DSP_MFCC_H

#include "dsp/frontend.h"

/* Tables and an FFT plan. They never change, so any number of threads may share them. */
typedef struct sfe_mfcc sfe_mfcc;

sfe_mfcc *sfe_mfcc_open(const sfe_frontend *frontend, sfe_error *error);
void sfe_mfcc_close(sfe_mfcc *mfcc);

/* Writes `frames` rows of cepstra. Row t is made from the frame that starts t shifts into
 * `samples`, which are at 16-bit scale. */
void sfe_mfcc_run(const sfe_mfcc *mfcc, const float *samples, size_t frames, float *statics);

/* The weight of a band's log energy in cepstrum k, which is not 0: the DCT, times the lifter. */
double sfe_mfcc_cosine(const sfe_frontend *frontend, size_t k, size_t band);

#endif
