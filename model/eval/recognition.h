/* How well a model's own head recognises the phones of a dataset. docs/evaluation.md defines the
 * measures. Safe on any thread. */
#pragma once

#include "model/corpus/dataset.h"

/* Several threads may add to one score. */
typedef struct {
    atomic_size_t frames, frames_right;
    atomic_size_t phones, phone_errors;
} sfe_recognition_score;

/* Whether the head has names for nearly all of the dataset's segments. */
bool sfe_recognition_suits(const sfe_head *head, const sfe_dataset *dataset);

/* Adds one utterance to the score. The extraction's stages are replaced. */
bool sfe_recognition_score_one(sfe_extraction extraction, const sfe_dataset *dataset,
                               size_t utterance, sfe_recognition_score *score, sfe_error *error);
