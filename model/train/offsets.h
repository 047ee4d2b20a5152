/* Gives each feature its own zero crossing. Without offsets every feature changes sign at the mean
 * window, and the encoder's normalising hides how far from that mean a window lies.
 *
 * This kind of layer has no biases. But a delta is a sum of statics in the same window, so the
 * windows have a null space. Moving the stored mean within it adds to each feature a constant,
 * which the feature's weights in that space set. */
#ifndef SFE_MODEL_TRAIN_OFFSETS_H
#define SFE_MODEL_TRAIN_OFFSETS_H

#include "dsp/frontend.h"
#include "model/train/matrix.h"

/* The window must hold the statics that its central delta is made of. */
enum { SFE_OFFSETS_MIN_CONTEXT = 2 };

/* Changes a first layer's tensors so that each feature gains a seeded, uniform offset of up to
 * `max` times its standard deviation, either way. The scale stays the RMS. */
void sfe_offsets_add(const sfe_frontend *frontend, double max, long seed, sfe_matrix weights,
                     double *mean, double *scale);

#endif
