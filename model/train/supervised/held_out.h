/* How well a model, as it is served, recognises the speech that a trainer holds out. */
#pragma once

#include "model/train/sequence/trainer.h"
#include "model/train/supervised/phone_set.h"

/* Sums over all ranks. Silence counts among the frames, but not among the phones. */
typedef struct {
    double frames, frames_right, cross_entropy;
    double phones, phone_errors;
} sfe_held_out_score;

/* Whether the model has a head, and reads the mel energies that the trainer stores. */
bool sfe_held_out_suits(const sfe_sequence_trainer *trainer, const sfe_model *model);

/* The model must suit. The trainer's targets are the states of `phones`. Every rank must call it.
 */
bool sfe_held_out_run(const sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                      const sfe_model *model, sfe_held_out_score *score, sfe_error *error);
