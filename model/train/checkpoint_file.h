/* What every trainer's checkpoint has: a format, a place, a pace, and the metadata of its run. */
#ifndef SFE_MODEL_TRAIN_CHECKPOINT_FILE_H
#define SFE_MODEL_TRAIN_CHECKPOINT_FILE_H

#include "model/train/recipe.h"

/* Whether it is time for another. `due_seconds` keeps the time, and starts at 0. */
bool sfe_checkpoint_is_due(double *due_seconds);

/* A checksum of the data is the sum of this over its frames, divided by the root of their count.
 * Unlike a hash, it barely moves with the rounding of another processor or number of ranks. */
double sfe_checksum_term(const float *frame, size_t width);

/* Marks the tensor file as a checkpoint, and writes it where the recipe says. */
bool sfe_checkpoint_file_write(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                               double checksum, sfe_error *error);

/* Fills an empty tensor file, which the caller frees whatever the outcome. Fails unless it agrees
 * with the metadata of `model`, and with the checksum. */
bool sfe_checkpoint_file_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                              const sfe_tensor_file *model, double checksum, sfe_error *error);

#endif
