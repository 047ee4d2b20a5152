/* Where a layer's filters start, and how far training has taken them from there. */
#pragma once

#include "model/train/recipe.h"

/* Seeded random filters of unit length, then a column of zeros if the learner has biases. */
sfe_matrix sfe_init_filters(sfe_arena *arena, const sfe_recipe *recipe, size_t layer,
                            size_t features, size_t dimensions);

/* One minus the correlation of a filter's response with its response at the start, averaged over
 * the filters. `covariance` is the input's. The caller checks the arena. */
double sfe_filter_drift(sfe_arena *arena, sfe_matrix start, sfe_matrix weights,
                        sfe_matrix covariance);
