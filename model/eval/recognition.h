/* How well a model's own head recognises the phones of a dataset. docs/evaluation.md defines the
 * measures. Safe on any thread. */
#pragma once

#include "model/corpus/dataset.h"
#include "model/corpus/extraction.h"

typedef struct {
    size_t frames, frames_right;
    size_t phones, phone_errors;
} sfe_recognition_score;

/* Whether the head has names for nearly all of the dataset's segments. */
bool sfe_recognition_suits(const sfe_head *head, const sfe_dataset *dataset);

/* Scores one utterance. The extraction's stages are replaced. */
bool sfe_recognition_score_one(sfe_extraction extraction, const sfe_dataset *dataset,
                               size_t utterance, sfe_recognition_score *score, sfe_error *error);
