/* Replaces the targets of transcribed recordings with a model's alignment of them. Every rank must
 * call it, from one thread. */
#pragma once

#include "model/train/transcripts/transcribed.h"

/* The model has the lexicon's phones. A recording whose transcript does not fit gets no targets,
 * and if this is the last realignment, it is reported as skipped. Fails if most do not fit. */
bool sfe_realign(const sfe_transcribed *transcribed, const sfe_model *model, bool is_last,
                 sfe_error *error);
