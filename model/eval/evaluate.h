/* Phone classification accuracy of one kind of features on a dataset. */
#pragma once

#include "model/eval/recognition.h"
#include "model/eval/split.h"
#include "model/eval/svm.h"
#include "model/train/recipe.h"

enum { SFE_MAX_FOLDS = 20 };

typedef struct {
    const sfe_split *split;
    sfe_svm_kernel kernel;
    double cost;         /* C; 0 tunes it in each fold */
    size_t max_segments; /* that a classifier learns from */
    sfe_parallel_context parallel;
} sfe_eval_config;

typedef struct {
    const char *name; /* for the progress report */
    sfe_options options;
    const sfe_model *model;
    const sfe_recipe *refit; /* if set, trains a model in each fold, without the test data */
    bool scores_head;        /* The head is scored only if it suits the labels. */
} sfe_feature_set;

typedef struct {
    size_t width;
    size_t right, total;
    double costs[SFE_MAX_FOLDS];
    uint32_t confusion[SFE_MAX_CLASSES]
                      [SFE_MAX_CLASSES]; /* by scored class: true, then predicted */
    sfe_recognition_score head;          /* all zero unless it was scored */
} sfe_score;

/* Fills a zeroed score. An empty `classifier`, if given, is then fitted on all the training data;
 * the caller frees it whatever the outcome. There is none to give for a feature set that is
 * refitted. */
bool sfe_evaluate(const sfe_eval_config *config, const sfe_feature_set *feature_set,
                  sfe_score *score, sfe_classifier *classifier, sfe_error *error);

/* Wilson's 95% interval for the accuracy, as fractions. */
void sfe_score_interval(const sfe_score *score, double *low, double *high);
