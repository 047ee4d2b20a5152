/* A run's state on disk: the model so far, with the weights and the curve of the layer in training.
 * L-BFGS's memory is not kept, so a resumed run agrees closely with an unbroken one, not exactly.
 */
#pragma once

#include "model/train/layer_trainer.h"

/* Each does nothing if the recipe names no checkpoint, or on any rank but the first. */
bool sfe_checkpoint_write(const sfe_layer_trainer *trainer, sfe_error *error);
/* An `on_iteration`. `due_seconds` is a double that it keeps its time in, and that starts at 0. */
bool sfe_checkpoint_if_due(const sfe_layer_trainer *trainer, void *due_seconds, sfe_error *error);

/* Reads a checkpoint into an empty tensor file, which the caller frees whatever the outcome. Fails
 * unless it agrees with the metadata of `model`, which has no layers yet. Then gives `model` the
 * finished layers, and `layer` their count. */
bool sfe_checkpoint_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                         sfe_tensor_file *model, const char *fingerprint, size_t *layer,
                         sfe_error *error);

/* Puts the weights and the curve into the trainer for that layer. */
bool sfe_checkpoint_restore(const sfe_tensor_file *checkpoint, sfe_layer_trainer *trainer,
                            sfe_error *error);
