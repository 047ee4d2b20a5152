/* A learner is one way to train a layer without labels. To add one, define its sfe_learner_NAME
 * in a file of learners/, and give it a row in SFE_LEARNERS. */
#pragma once

#include "common/settings.h"
#include "model/model.h"
#include "model/train/matrix.h"
#include "model/train/parallel_context.h"

#define SFE_LEARNERS(row)                                                                          \
    row(sparse_filtering) row(rica) row(ica) row(sparse_autoencoder) row(sparse_coding)            \
        row(kmeans) row(random)

typedef struct sfe_layer_trainer sfe_layer_trainer;
typedef struct sfe_recipe sfe_recipe;

enum { SFE_LEARNER_SETTINGS_BYTES = 64 };

typedef struct {
    const char *name;

    /* Its own settings, for a struct of at most SFE_LEARNER_SETTINGS_BYTES; or NULL. */
    const sfe_setting *settings;
    /* Its defaults for the recipe's settings, as NULL-terminated lists of "name=value". Those for
     * speech do not apply to a plain recipe. */
    const char *defaults[4], *speech_defaults[5], *matrix_defaults[2];
    /* Whether, with these settings of its own, its features can be given offsets; may be NULL. */
    bool (*takes_offsets)(const void *settings);

    bool has_biases;
    bool stays_within_rank; /* cannot learn more features than the data's rank */

    /* Each of these may leave matrices in `scratch`, for its caller to free. */

    /* Improves the weights, recording each iteration, until there is a stop reason. May be NULL. */
    bool (*learn)(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error);
    /* For sfe_lbfgs_learn: gives the mean objective, and its gradient in the weights' shape.
     * It may free `scratch` between its steps. */
    bool (*objective)(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_matrix weights,
                      double *value, double *gradient, sfe_error *error);
    /* For sfe_trainer_iterate: makes and records one iteration. */
    bool (*iterate)(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error);
    /* Adds the layer to the model. */
    bool (*store)(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error);
} sfe_learner;

#define SFE_DECLARE_LEARNER(name) extern const sfe_learner sfe_learner_##name;
SFE_LEARNERS(SFE_DECLARE_LEARNER)

/* What sparse filtering gets on speech, and so its untrained baseline too. docs/accuracy.md
 * measures each part. */
#define SFE_SPEECH_RECIPE "start=local", "offsets=1", "drift=0.2"
