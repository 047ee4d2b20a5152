/* Everything that decides what is learned. The command line and a model's metadata give the
 * settings as the same names and values, which docs/training.md lists. */
#pragma once

#include "model/align/dictionary.h"
#include "model/corpus/corpus.h"
#include "model/corpus/labels/label_source.h"
#include "model/stream/options.h"
#include "model/train/learner.h"
#include "model/train/preprocess.h"
#include "model/train/sequence/settings.h"

#include <stdalign.h>

typedef enum {
    SFE_INIT_DENSE, /* normal weights on every input */
    SFE_INIT_LOCAL, /* each filter of the first layer covers one part of the mel scale */
} sfe_init;

typedef enum {
    SFE_LAYERWISE,       /* A learner takes one layer at a time. */
    SFE_SUPERVISED,      /* The sequence trainer learns all the layers together, from phones. */
    SFE_SELF_SUPERVISED, /* It learns them from clusters of the audio. */
} sfe_training;

struct sfe_recipe {
    size_t features[SFE_MAX_LAYERS], layer_count;
    bool features_given;
    long seed;
    sfe_training training;
    sfe_frontend frontend;

    /* For the sequence trainer. */
    sfe_sequence_settings sequence;
    const sfe_model *init;            /* borrowed: the model to start from, or NULL */
    const sfe_corpus *non_speech;     /* borrowed: recordings that hold no speech, or NULL */
    const sfe_dictionary *dictionary; /* borrowed: for the transcripts; NULL ignores them */

    /* For layer-wise training. */
    const sfe_learner *learner; /* otherwise NULL */
    alignas(max_align_t) unsigned char learner_settings[SFE_LEARNER_SETTINGS_BYTES];
    long iterations, max_examples; /* for each layer; 0 examples is no limit */
    double tolerance;              /* converged below this relative change in an iteration */
    double drift;     /* stops once the filters are this far from their start; 0 is no limit */
    long start;       /* an sfe_init */
    double offsets;   /* the largest in the first layer, in standard deviations of a feature */
    long preparation; /* an sfe_preparation */

    /* These are not stored. */
    sfe_label_options labels;
    sfe_options audio;      /* how to read the recordings */
    const char *checkpoint; /* a path, or NULL for none */
    bool resume;
};

/* The settings that every recipe has, besides those of the front end; and those that all the
 * learners have. */
extern const sfe_setting sfe_recipe_settings[], sfe_layerwise_settings[];

/* NULL-terminated. */
extern const sfe_learner *const sfe_learners[];

/* Makes a recipe from NULL-terminated "name=value" strings, and the learner's defaults for that
 * kind of data. Fails with SFE_E_OPTION. */
bool sfe_recipe_make(sfe_recipe *recipe, const char *const *given, bool is_audio, sfe_error *error);

/* Makes a supervised recipe start from that model, whose front end and sizes it takes. Fails with
 * SFE_E_OPTION if `given` asks for others. */
bool sfe_recipe_start_from(sfe_recipe *recipe, const char *const *given, const sfe_model *model,
                           sfe_error *error);

/* The recipe that a model of audio was made with, as far as its metadata says. A `learner` that is
 * not NULL replaces the model's, with its own settings and limits. What a recipe borrows is
 * left NULL. */
bool sfe_recipe_of(sfe_recipe *recipe, const sfe_model *model, const sfe_learner *learner,
                   sfe_error *error);

/* Fills an empty tensor file with all that is known of a model before its training. `frontend` is
 * NULL for a matrix, and `prior` is where causal CMVN starts. */
void sfe_recipe_begin_model(const sfe_recipe *recipe, const sfe_frontend *frontend,
                            const float *prior, size_t examples, sfe_tensor_file *model);
