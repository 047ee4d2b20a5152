/* The training of one layer, as a learner sees it. */
#pragma once

#include "model/train/checkpoint.h"
#include "model/train/forward_backward.h"
#include "model/train/recipe.h"

struct sfe_layer_trainer {
    const sfe_recipe *recipe;
    sfe_training_data data;

    /* Features by dimensions, then a column of biases if the learner has them. At the start the
     * filters are random, of unit length, and the biases zero. */
    sfe_matrix start, weights;
    sfe_buffer curve;        /* the objective after each iteration, as doubles */
    const char *stop_reason; /* NULL while training goes on */

    sfe_tensor_file *model; /* where the layer goes */
    size_t layer;
    sfe_checkpoint *checkpoint; /* Its progress is the layer. */
};

/* The struct that the learner's own settings describe. */
static inline const void *sfe_trainer_settings(const sfe_layer_trainer *trainer) {
    return trainer->recipe->learner_settings;
}

/* RICA's penalty. Adds `weight` times the mean squared error, for each dimension, of rebuilding the
 * examples from filters of unit length, and adds its gradient. */
bool sfe_add_reconstruction(sfe_arena *scratch, const sfe_preprocess *preprocess,
                            sfe_matrix weights, double weight, double *value, double *gradient,
                            sfe_error *error);

static inline size_t sfe_trainer_iterations(const sfe_layer_trainer *trainer) {
    return sfe_buffer_size(&trainer->curve) / sizeof(double);
}

/* Seeded random filters of unit length, then a column of zeros if the learner has biases. */
sfe_matrix sfe_init_filters(sfe_arena *arena, const sfe_recipe *recipe, size_t layer,
                            size_t features, size_t dimensions);

/* One minus the correlation of a filter's response with its response at the start, averaged over
 * the filters. `covariance` is the input's. The caller checks the arena. */
double sfe_filter_drift(sfe_arena *arena, sfe_matrix start, sfe_matrix weights,
                        sfe_matrix covariance);

/* Records an iteration, whose weights are in the trainer, and may set the stop reason. */
bool sfe_trainer_record(sfe_layer_trainer *trainer, double objective, sfe_error *error);

/* A `learn` that repeats the learner's `iterate`. */
bool sfe_trainer_iterate(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error);

/* A `learn` that minimises the learner's objective by L-BFGS. */
bool sfe_lbfgs_learn(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error);

/* For a `store`: adds the layer's kind, its mean, and `weights` with the preparation multiplied
 * in. Fails if `scratch` has failed, even before the call. */
bool sfe_trainer_store_layer(const sfe_layer_trainer *trainer, sfe_arena *scratch,
                             const sfe_layer_kind *kind, sfe_matrix weights, sfe_error *error);

/* For a `store`: adds one more tensor of the layer. */
void sfe_trainer_store_tensor(const sfe_layer_trainer *trainer, const char *part, size_t rows,
                              size_t columns, const double *values);

/* A `store` for linear filters, served by the sparse-filtering encoder, with the recipe's
 * offsets. */
bool sfe_trainer_store_filters(const sfe_layer_trainer *trainer, sfe_arena *scratch,
                               sfe_error *error);
