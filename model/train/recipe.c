#include "model/train/recipe.h"

#include "common/text.h"
#include "model/layer/sparse_code.h"
#include "model/train/layer_trainer.h"
#include "model/train/offsets.h"

#include <limits.h>
#include <stdlib.h>

static const sfe_learner *const learners[] = {
    &sfe_sparse_filtering,   &sfe_rica,          &sfe_ica,
    &sfe_sparse_autoencoder, &sfe_sparse_coding, &sfe_kmeans,
    &sfe_random_filters,
};

static const char *const activations[] = {"soft-absolute", "log", NULL};
static const char *const starts[] = {"dense", "local", NULL};

/* A long, or a double if it has neither a range nor choices. */
typedef struct {
    const char *name;
    size_t offset;
    long min, max;
    const char *const *choices;
} setting;

#define FIELD(name) #name, offsetof(sfe_recipe, name)

static const setting settings[] = {
    {FIELD(seed), .max = LONG_MAX},
    {FIELD(iterations), .max = 1000000},
    {FIELD(max_examples), .max = LONG_MAX},
    {FIELD(tolerance), .max = 0},
    {FIELD(drift), .max = 0},
    {FIELD(start), .choices = starts},
    {FIELD(offsets), .max = 0},
    {"prepare", offsetof(sfe_recipe, preparation), .choices = sfe_preparation_names},
    {FIELD(activation), .choices = activations},
    {FIELD(reconstruction), .max = 0},
    {FIELD(sparsity), .max = 0},
    {FIELD(steps), .min = 1, .max = SFE_MAX_FISTA_STEPS},
};

static bool is_real(const setting *s) {
    return !s->choices && s->max == 0;
}

void sfe_recipe_switch(sfe_recipe *recipe, const sfe_learner *learner) {
    recipe->learner = learner;
    recipe->iterations = recipe->max_examples = recipe->activation = recipe->steps = SFE_UNSET;
    recipe->drift = recipe->reconstruction = recipe->sparsity = SFE_UNSET;
}

sfe_recipe sfe_recipe_defaults(void) {
    sfe_recipe recipe = {.features = {256},
                         .layer_count = 1,
                         .seed = 1,
                         .tolerance = 1e-6,
                         .start = SFE_UNSET,
                         .offsets = SFE_UNSET,
                         .preparation = SFE_UNSET,
                         .frontend = sfe_frontend_defaults(),
                         .audio = sfe_options_defaults()};
    sfe_recipe_switch(&recipe, &sfe_sparse_filtering);
    return recipe;
}

static bool set_method(sfe_recipe *recipe, const char *value, sfe_error *error) {
    const char *names[SFE_COUNT(learners) + 1] = {0};
    for (size_t i = 0; i < SFE_COUNT(learners); i++)
        names[i] = learners[i]->name;
    const int index = sfe_text_choice("method", value, names, error);
    recipe->learner = index < 0 ? recipe->learner : learners[index];
    return index >= 0;
}

static bool set_features(sfe_recipe *recipe, const char *list, sfe_error *error) {
    recipe->layer_count = 0;
    recipe->features_given = true;
    for (char text[SFE_ITEM_SIZE]; sfe_text_next_item(&list, text);) {
        long count;
        if (recipe->layer_count == SFE_MAX_LAYERS)
            return sfe_fail(error, SFE_E_OPTION, "over the limit of %d layers", SFE_MAX_LAYERS);
        if (!sfe_text_integer("features", text, 1, SFE_MAX_FEATURES, &count, error))
            return false;
        recipe->features[recipe->layer_count++] = (size_t)count;
    }
    return true;
}

static bool set_value(sfe_recipe *recipe, const setting *s, const char *value, sfe_error *error) {
    void *field = (char *)recipe + s->offset;
    if (s->choices)
        return (*(long *)field = sfe_text_choice(s->name, value, s->choices, error)) >= 0;
    if (!is_real(s))
        return sfe_text_integer(s->name, value, s->min, s->max, field, error);
    char *end;
    const double real = *(double *)field = strtod(value, &end);
    return (end != value && !*end && real >= 0 && real <= 1e6) ||
           sfe_fail(error, SFE_E_OPTION, "%s must be a number from 0 to 1000000, not '%s'", s->name,
                    value);
}

static bool set_named(sfe_recipe *recipe, const char *name, const char *value, sfe_error *error) {
    if (strcmp(name, "method") == 0)
        return set_method(recipe, value, error);
    if (strcmp(name, "features") == 0)
        return set_features(recipe, value, error);
    if (strcmp(name, "plain") == 0)
        return sfe_text_integer(name, value, 0, 1, &recipe->plain, error);
    for (size_t i = 0; i < SFE_COUNT(settings); i++)
        if (strcmp(name, settings[i].name) == 0)
            return set_value(recipe, &settings[i], value, error);
    recipe->cmvn_given |= strcmp(name, "cmvn") == 0;
    sfe_frontend *frontend = &recipe->frontend;
    const size_t old_rate = frontend->rate;
    if (!sfe_frontend_set(frontend, name, value, error))
        return false;
    frontend->frame_length = frontend->frame_length * frontend->rate / old_rate;
    frontend->frame_shift = frontend->frame_shift * frontend->rate / old_rate;
    return true;
}

bool sfe_recipe_set(sfe_recipe *recipe, const char *text, sfe_error *error) {
    char name[SFE_NAME_SIZE];
    const size_t length = strcspn(text, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return set_named(recipe, name, text + length + (text[length] != '\0'), error);
}

/* What sparse filtering gets on speech, and so its untrained baseline too. docs/accuracy.md
 * measures each part. */
static bool resolve_speech(sfe_recipe *recipe, bool is_audio, sfe_error *error) {
    const sfe_learner *learner = recipe->learner;
    const bool suits =
        is_audio && (learner == &sfe_sparse_filtering || learner == &sfe_random_filters);
    const bool wanted = suits && !recipe->plain;
    const bool has_bands = is_audio && recipe->preparation != SFE_PREPARE_PCA;
    const bool takes_offsets = suits && recipe->activation != SFE_LOG_SQUARE &&
                               recipe->frontend.context >= SFE_OFFSETS_MIN_CONTEXT;
    if (recipe->start == SFE_INIT_LOCAL && !has_bands)
        return sfe_fail(error, SFE_E_OPTION,
                        "a local start is only for windows of audio, without pca");
    if (recipe->offsets > 0 && !takes_offsets)
        return sfe_fail(error, SFE_E_OPTION,
                        "offsets are only for soft-absolute sparse filtering or random weights, on "
                        "audio with a context of %d or more",
                        SFE_OFFSETS_MIN_CONTEXT);
    if (recipe->start < 0)
        recipe->start = wanted && has_bands ? SFE_INIT_LOCAL : SFE_INIT_DENSE;
    if (recipe->offsets < 0)
        recipe->offsets = wanted && takes_offsets ? 1 : 0;
    if (recipe->drift < 0)
        recipe->drift = wanted && recipe->iterations < 0 ? 0.2 : 0;
    return true;
}

bool sfe_recipe_resolve(sfe_recipe *recipe, bool is_audio, sfe_error *error) {
    const sfe_learner *learner = recipe->learner;
    const bool filters = learner == &sfe_sparse_filtering, codes = learner == &sfe_sparse_coding;
    const char *misplaced = !filters && recipe->activation >= 0               ? "activation"
                            : !filters && recipe->reconstruction >= 0         ? "reconstruction"
                            : !codes && recipe->steps >= 0                    ? "steps"
                            : learner->sparsity == 0 && recipe->sparsity >= 0 ? "sparsity"
                                                                              : NULL;
    if (misplaced)
        return sfe_fail(error, SFE_E_OPTION, "%s has no setting called %s", learner->name,
                        misplaced);
    if (!is_audio && recipe->preparation == SFE_PREPARE_TAPER)
        return sfe_fail(error, SFE_E_OPTION, "the taper is only for windows of audio");
    const sfe_frontend default_value = sfe_frontend_defaults();
    sfe_frontend asked = recipe->frontend;
    asked.cmvn = default_value.cmvn; /* which an earlier call may have settled */
    if (!is_audio &&
        (recipe->cmvn_given || memcmp(&asked, &default_value, sizeof default_value) != 0))
        return sfe_fail(error, SFE_E_OPTION, "a matrix has no front end to set");
    if (!recipe->cmvn_given)
        recipe->frontend.cmvn = recipe->plain ? SFE_CMVN_NONE : SFE_CMVN_CAUSAL;
    if (recipe->preparation < 0)
        recipe->preparation = !is_audio       ? learner->matrix_preparation
                              : recipe->plain ? SFE_PREPARE_STANDARDISE
                                              : SFE_PREPARE_TAPER;
    if (!resolve_speech(recipe, is_audio, error))
        return false;
    if (recipe->iterations < 0)
        recipe->iterations = is_audio && !recipe->plain ? learner->iterations : 200;
    if (recipe->max_examples < 0)
        recipe->max_examples = learner->max_examples;
    if (recipe->sparsity < 0 && learner->sparsity > 0)
        recipe->sparsity = learner->sparsity;
    if (recipe->steps < 0 && codes)
        recipe->steps = 50;
    return sfe_frontend_check(&recipe->frontend, error);
}

static bool store_value(const sfe_recipe *recipe, const setting *s, sfe_tensor_file *model,
                        sfe_error *error) {
    const void *field = (const char *)recipe + s->offset;
    if (is_real(s) ? *(const double *)field < 0 : *(const long *)field < 0)
        return true;
    char text[32];
    if (is_real(s))
        snprintf(text, sizeof text, "%.15g", *(const double *)field);
    else
        snprintf(text, sizeof text, "%ld", *(const long *)field);
    return sfe_tensor_file_set(model, s->name, s->choices ? s->choices[*(const long *)field] : text,
                               error);
}

bool sfe_recipe_store(const sfe_recipe *recipe, sfe_tensor_file *model, sfe_error *error) {
    char features[8 * SFE_MAX_LAYERS] = "";
    for (size_t i = 0, used = 0; i < recipe->layer_count; i++, used = strlen(features))
        snprintf(features + used, sizeof features - used, "%s%zu", i ? "," : "",
                 recipe->features[i]);
    bool ok = sfe_tensor_file_set(model, "method", recipe->learner->name, error) &&
              sfe_tensor_file_set(model, "features", features, error);
    for (size_t i = 0; ok && i < SFE_COUNT(settings); i++)
        ok = store_value(recipe, &settings[i], model, error);
    return ok;
}

bool sfe_recipe_of(sfe_recipe *recipe, const sfe_model *model, sfe_error *error) {
    *recipe = sfe_recipe_defaults();
    recipe->frontend = model->frontend;
    recipe->features_given = recipe->cmvn_given = true;
    recipe->layer_count = model->layer_count;
    for (size_t i = 0; i < model->layer_count; i++)
        recipe->features[i] = model->layers[i].features;
    for (size_t i = 0; i <= SFE_COUNT(settings); i++) {
        const char *name = i < SFE_COUNT(settings) ? settings[i].name : "method";
        const char *value = sfe_tensor_file_get(&model->file, name);
        if (value && !set_named(recipe, name, value, error))
            return sfe_fail_at(error, "the model's notes");
    }
    return true;
}
