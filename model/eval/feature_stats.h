/* How sparse and how varied a model's features are. docs/training.md has the formulas. */
#pragma once

#include "common/sink.h"
#include "model/train/matrix.h"

/* All zero is empty. The caller frees the arena. One thread at a time. */
typedef struct {
    double rows, population;
    sfe_arena arena;
    sfe_matrix sums;     /* of each feature: a row of its values, then a row of absolute values */
    sfe_matrix products; /* of each two features */
} sfe_feature_stats;

/* Takes signed features. */
sfe_sink sfe_feature_stats_sink(sfe_feature_stats *stats);

typedef struct {
    double population_sparsity, lifetime_sparsity, dispersal; /* from 0 to 1 */
    double effective_rank;
} sfe_measures;

bool sfe_feature_stats_measures(const sfe_feature_stats *stats, sfe_measures *measures,
                                sfe_error *error);
