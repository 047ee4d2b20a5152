/* Learns a model by a recipe. The same data and recipe give the same bytes, at any thread
 * count. Each function returns a model for the caller to free, or NULL. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/corpus/npy.h"
#include "model/train/recipe.h"

sfe_model *sfe_train(const sfe_recipe *recipe, const sfe_corpus *corpus,
                     const sfe_parallel_context *parallel, sfe_error *error);

/* From examples in rows. */
sfe_model *sfe_train_matrix(const sfe_recipe *recipe, const sfe_npy_matrix *matrix,
                            const sfe_parallel_context *parallel, sfe_error *error);
