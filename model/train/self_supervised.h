/* Trains layers with no labels, by the sequence trainer: from perturbed audio, they learn to tell
 * which cluster the clean audio is in. docs/how-it-works.md gives the method. */
#pragma once

#include "model/train/recipe.h"

/* Returns a model with no head, for the caller to free; or NULL. */
sfe_model *sfe_train_self_supervised(const sfe_recipe *recipe, const sfe_corpus *corpus,
                                     const sfe_parallel_context *parallel, sfe_error *error);
