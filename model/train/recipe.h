/* Everything that decides what is learned. The command line and a model's notes give the settings
 * as the same names and values, which docs/training.md lists. */
#ifndef SFE_MODEL_TRAIN_RECIPE_H
#define SFE_MODEL_TRAIN_RECIPE_H

#include "model/options.h"
#include "model/train/preprocess.h"

typedef struct sfe_learner sfe_learner;

enum { SFE_UNSET = -1 }; /* leaves a setting to the learner */

typedef enum { SFE_SOFT_ABSOLUTE, SFE_LOG_SQUARE } sfe_activation;

typedef enum {
    SFE_INIT_DENSE, /* normal weights on every input */
    SFE_INIT_LOCAL, /* each filter of the first layer looks at one stretch of the mel scale */
} sfe_init;

typedef struct {
    const sfe_learner *learner;
    size_t features[SFE_MAX_LAYERS], layer_count;
    bool features_given, cmvn_given;
    long seed;
    long iterations, max_examples; /* for each layer; 0 examples is no limit */
    double tolerance;              /* converged below this relative change in an iteration */
    double drift;          /* stops once the filters are this far from their start; 0 is no limit */
    long start;            /* an sfe_init */
    double offsets;        /* the largest in the first layer, in standard deviations of a feature */
    long preparation;      /* an sfe_preparation */
    long activation;       /* an sfe_activation, for sparse filtering */
    double reconstruction; /* for sparse filtering */
    double sparsity;
    long steps; /* of FISTA, for sparse coding */
    sfe_frontend frontend;

    /* These are not stored. */
    long plain;        /* if 1, what is unset follows the paper, with nothing added for speech */
    sfe_options audio; /* how to read the recordings */
    const char *checkpoint; /* a path, or NULL for none */
    bool resume;
} sfe_recipe;

sfe_recipe sfe_recipe_defaults(void);

/* Applies one "name=value", which may be a front-end setting. A new rate keeps the frames' times.
 */
bool sfe_recipe_set(sfe_recipe *recipe, const char *setting, sfe_error *error);

/* Fills in what was left to the learner. Fails if a setting is not for that learner. */
bool sfe_recipe_resolve(sfe_recipe *recipe, bool is_audio, sfe_error *error);

/* Notes a settled recipe in a model's metadata, but for the front end. */
bool sfe_recipe_store(const sfe_recipe *recipe, sfe_tensor_file *model, sfe_error *error);

/* The recipe that a model was made with, as far as its notes say. */
bool sfe_recipe_of(sfe_recipe *recipe, const sfe_model *model, sfe_error *error);

/* Changes the learner, and drops the settings that belonged to the old one. */
void sfe_recipe_switch(sfe_recipe *recipe, const sfe_learner *learner);

#endif
