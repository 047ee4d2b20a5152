/* Gives each feature its own zero crossing. Without offsets every feature changes sign at the mean
 * window, and the encoder's normalising hides how far from that mean a window lies.
 *
 * The encoder has no biases, and needs none: a delta is a sum of statics in the same window, so
 * there is a direction in which no window has any part. Moving the stored mean that way adds to
 * each feature a constant, which the feature's weight in that direction sets. */
#ifndef SFE_MODEL_TRAIN_OFFSETS_H
#define SFE_MODEL_TRAIN_OFFSETS_H

#include "model/train/recipe.h"

/* The window must hold the statics that its central delta is made of. */
enum { SFE_OFFSETS_MIN_CONTEXT = 2 };

/* Changes a first layer's tensors so that each feature gains a seeded, uniform offset of up to the
 * recipe's `offsets` times its standard deviation, either way. The scale stays the RMS. */
void sfe_offsets_add(const sfe_recipe *recipe, sfe_matrix weights, double *mean, double *scale);

#endif
