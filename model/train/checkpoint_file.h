/* What every trainer's checkpoint has: a format, a checksum, a place, a pace, and the metadata of
 * its run. */
#pragma once

#include "model/train/recipe.h"

/* Whether it is time for another. `due_seconds` keeps the time, and starts at 0. */
bool sfe_checkpoint_is_due(double *due_seconds);

/* Marks the tensor file as a checkpoint of the data with that fingerprint, adds its checksum, and
 * writes it where the recipe says. */
bool sfe_checkpoint_file_write(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                               const char *fingerprint, sfe_error *error);

/* Fills an empty tensor file, which the caller frees whatever the outcome. Fails unless it is of
 * this version, is undamaged, and agrees with the metadata of `model` and with the fingerprint. */
bool sfe_checkpoint_file_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                              const sfe_tensor_file *model, const char *fingerprint,
                              sfe_error *error);
