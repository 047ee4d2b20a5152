/* Trains layers and a phone head on a corpus's labels or transcripts, with the sequence trainer. */
#pragma once

#include "model/train/recipe.h"

/* Returns a model for the caller to free, or NULL. */
sfe_model *sfe_train_supervised(const sfe_recipe *recipe, const sfe_corpus *corpus,
                                const sfe_parallel_context *parallel, sfe_error *error);
