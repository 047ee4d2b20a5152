/* Replaces the targets of transcribed recordings with a model's alignment of them. Every rank must
 * call it, from one thread. */
#pragma once

#include "model/train/transcripts/transcribed.h"

typedef struct {
    bool is_from_flat_start; /* The model has learned its phones only from this corpus. */
    bool is_last;
} sfe_realignment;

/* The model has the lexicon's phones. Speech whose transcript does not fit gets no targets, and the
 * last realignment reports it as skipped. Fails if most transcripts do not fit. */
bool sfe_realign(const sfe_transcribed *transcribed, const sfe_model *model, sfe_realignment kind,
                 sfe_error *error);
