#include "model/train/recipe.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

/* Offsets have not been measured on narrower windows. */
enum { OFFSETS_MIN_CONTEXT = 2 };

#define ADDRESS(name) &sfe_learner_##name,
const sfe_learner *const sfe_learners[] = {SFE_LEARNERS(ADDRESS) NULL};

static const char *const starts[] = {"dense", "local", NULL};

/* Each is a flag, and also a method, which is how a model's metadata names it. */
static const char *const trainings[] = {
    [SFE_SUPERVISED] = "supervised", [SFE_SELF_SUPERVISED] = "self-supervised"};

static bool set_method(void *object, const char *text, sfe_error *error) {
    enum { LEARNERS = SFE_COUNT(sfe_learners) - 1 };
    sfe_recipe *recipe = object;
    const char *names[LEARNERS + SFE_COUNT(trainings)] = {0};
    for (size_t i = 0; i + 1 < SFE_COUNT(names); i++)
        names[i] = i < LEARNERS ? sfe_learners[i]->name : trainings[i - LEARNERS + 1];
    const int index = sfe_parse_choice("method", text, names, error);
    if (index < 0)
        return false;
    recipe->learner = index < LEARNERS ? sfe_learners[index] : NULL;
    recipe->training = index < LEARNERS ? SFE_LAYERWISE : (sfe_training)(index - LEARNERS + 1);
    return true;
}

static const char *method_of(const sfe_recipe *recipe) {
    return recipe->training == SFE_LAYERWISE ? recipe->learner->name : trainings[recipe->training];
}

static bool set_features(void *object, const char *list, sfe_error *error) {
    sfe_recipe *recipe = object;
    char text[SFE_ITEM_SIZE];
    recipe->layer_count = 0;
    while (sfe_text_next_item(&list, text)) {
        long count;
        if (recipe->layer_count == SFE_MAX_LAYERS)
            return sfe_fail(error, SFE_E_OPTION, "over the limit of %d layers", SFE_MAX_LAYERS);
        if (!sfe_parse_integer("features", text, 1, SFE_MAX_FEATURES, &count, error))
            return false;
        recipe->features[recipe->layer_count++] = (size_t)count;
    }
    return true;
}

/* A flag's only effect is on the defaults of the other settings, which sfe_recipe_make chooses. */
static bool check_flag(void *recipe SFE_UNUSED, const char *text, sfe_error *error) {
    return sfe_parse_integer("a flag", text, 1, 1, &(long){0}, error);
}

const sfe_setting sfe_recipe_settings[] = {
    {"supervised", NULL, "learn layers and a phone head from the corpus's labels",
     SFE_CUSTOM(check_flag)},
    {"self_supervised", NULL, "learn layers without labels, by predicting clusters of the audio",
     SFE_CUSTOM(check_flag)},
    {"features", "N[,N...]", "features to learn in each layer", "256", SFE_CUSTOM(set_features)},
    {"method", "NAME", "the learner", "sparse-filtering", SFE_CUSTOM(set_method)},
    {"seed", "N", "of the starting weights", "1", SFE_INTEGER(sfe_recipe, seed, 0, LONG_MAX)},
    {0},
};

const sfe_setting sfe_layerwise_settings[] = {
    {"plain", NULL, "the paper's recipe, with nothing added for speech", SFE_CUSTOM(check_flag)},
    {"iterations", "N", "the most for each layer", "200",
     SFE_INTEGER(sfe_recipe, iterations, 0, 1000000)},
    {"tolerance", "X", "converged below this relative change", "1e-6",
     SFE_REAL(sfe_recipe, tolerance, 1000000)},
    {"drift", "X", "stop when the filters have moved this far; 0, or giving --iterations, is never",
     "0", SFE_REAL(sfe_recipe, drift, 1000000)},
    {"start", "HOW", "whether the starting filters are local in frequency", "dense",
     SFE_CHOICE(sfe_recipe, start, starts)},
    {"offsets", "X", "the largest offset of a feature, in standard deviations", "0",
     SFE_REAL(sfe_recipe, offsets, 1000000)},
    {"max_examples", "N", "learn from an even sample of at most N; 0 is all", "0",
     SFE_INTEGER(sfe_recipe, max_examples, 0, LONG_MAX)},
    {"prepare", "HOW", "the input's preprocessing", "none",
     SFE_CHOICE(sfe_recipe, preparation, sfe_preparation_names)},
    {0},
};

/* The settings of one part of a recipe. */
typedef struct {
    const sfe_setting *table; /* may be NULL */
    size_t offset;            /* of that part */
} setting_group;

enum { SETTING_GROUPS = 3 };

/* The front end's are not among them. */
static setting_group group_of(const sfe_recipe *recipe, size_t index) {
    const setting_group sequence[SETTING_GROUPS] = {
        {sfe_recipe_settings, 0}, {sfe_sequence_settings_table, offsetof(sfe_recipe, sequence)}};
    if (recipe->training != SFE_LAYERWISE)
        return sequence[index];
    return (setting_group[SETTING_GROUPS]){
        {sfe_recipe_settings, 0},
        {sfe_layerwise_settings, 0},
        {recipe->learner->settings, offsetof(sfe_recipe, learner_settings)}}[index];
}

static bool apply(sfe_recipe *recipe, const char *assignment, sfe_error *error) {
    const setting_group frontend = {sfe_frontend_settings, offsetof(sfe_recipe, frontend)};
    for (size_t i = 0; i <= SETTING_GROUPS; i++) {
        const setting_group group = i < SETTING_GROUPS ? group_of(recipe, i) : frontend;
        const sfe_setting *setting = sfe_settings_find(group.table, assignment);
        if (setting)
            return sfe_setting_parse(setting, (char *)recipe + group.offset,
                                     sfe_assignment_value(assignment, setting->name), error);
    }
    const bool is_for_sequences = sfe_settings_find(sfe_sequence_settings_table, assignment);
    return sfe_fail(error, SFE_E_OPTION, "%s has no setting called %.*s%s", method_of(recipe),
                    (int)strcspn(assignment, "="), assignment,
                    is_for_sequences ? "; add --supervised or --self-supervised" : "");
}

static bool apply_all(sfe_recipe *recipe, const char *const *list, sfe_error *error) {
    for (; *list; list++)
        if (!apply(recipe, *list, error))
            return false;
    return true;
}

/* The last assignment to that name, or NULL. */
static const char *find_given(const char *const *given, const char *name) {
    const char *found = NULL;
    for (; *given; given++)
        if (sfe_assignment_value(*given, name))
            found = *given;
    return found;
}

/* The name of a setting of the front end that is given, or NULL. */
static const char *find_given_frontend(const char *const *given) {
    for (const sfe_setting *row = sfe_frontend_settings; row->name; row++)
        if (find_given(given, row->name))
            return row->name;
    return NULL;
}

static bool apply_defaults(sfe_recipe *recipe, bool is_audio, bool is_plain, sfe_error *error) {
    const sfe_learner *learner = recipe->learner;
    for (const sfe_setting *row = learner->settings; row && row->name; row++)
        assert(row->offset + sizeof(double) <= SFE_LEARNER_SETTINGS_BYTES);
    sfe_settings_init(learner->settings, recipe->learner_settings);
    if (!apply_all(recipe, learner->defaults, error))
        return false;
    if (!is_audio)
        return apply_all(recipe, learner->matrix_defaults, error);
    recipe->preparation = is_plain ? SFE_PREPARE_STANDARDISE : SFE_PREPARE_TAPER;
    recipe->frontend.cmvn = is_plain ? SFE_CMVN_NONE : SFE_CMVN_CAUSAL;
    return is_plain || apply_all(recipe, learner->speech_defaults, error);
}

/* What cannot apply is left out if it was only a default, and is otherwise refused. */
static bool resolve_conflicts(sfe_recipe *recipe, const char *const *given, bool is_audio,
                              sfe_error *error) {
    const sfe_learner *learner = recipe->learner;
    if (!is_audio && recipe->preparation == SFE_PREPARE_TAPER)
        return sfe_fail(error, SFE_E_OPTION, "the taper is only for windows of audio");
    if (!is_audio && find_given_frontend(given))
        return sfe_fail(error, SFE_E_OPTION, "a matrix has no front end to set");
    if (!is_audio || recipe->preparation == SFE_PREPARE_PCA) {
        if (recipe->start == SFE_INIT_LOCAL && find_given(given, "start"))
            return sfe_fail(error, SFE_E_OPTION,
                            "a local start is only for windows of audio, without pca");
        recipe->start = SFE_INIT_DENSE;
    }
    const bool has_context = is_audio && recipe->frontend.context >= OFFSETS_MIN_CONTEXT;
    const bool takes_offsets =
        learner->takes_offsets && learner->takes_offsets(recipe->learner_settings);
    if (!has_context || !takes_offsets) {
        if (recipe->offsets > 0 && find_given(given, "offsets"))
            return sfe_fail(error, SFE_E_OPTION,
                            "offsets are only for soft-absolute sparse filtering or random "
                            "weights, on audio with a context of %d or more",
                            OFFSETS_MIN_CONTEXT);
        recipe->offsets = 0;
    }
    if (find_given(given, "iterations") && !find_given(given, "drift"))
        recipe->drift = 0;
    return true;
}

static bool make_layerwise(sfe_recipe *recipe, const char *const *given, bool is_audio,
                           sfe_error *error) {
    if (!apply_defaults(recipe, is_audio, find_given(given, "plain"), error))
        return false;
    if (!apply_all(recipe, given, error))
        return false;
    return resolve_conflicts(recipe, given, is_audio, error);
}

static bool make_sequential(sfe_recipe *recipe, const char *const *given, bool is_audio,
                            sfe_error *error) {
    if (!is_audio)
        return sfe_fail(error, SFE_E_OPTION, "%s training is for audio, not a matrix",
                        method_of(recipe));
    sfe_settings_init(sfe_sequence_settings_table, &recipe->sequence);
    recipe->frontend.noise_floor = 1;
    recipe->frontend.cmvn = SFE_CMVN_CAUSAL;
    return apply_all(recipe, given, error);
}

static bool choose_method(sfe_recipe *recipe, const char *const *given, sfe_error *error) {
    const char *method = find_given(given, "method");
    if (method && !apply(recipe, method, error))
        return false;
    for (size_t i = SFE_SUPERVISED; i < SFE_COUNT(trainings); i++) {
        if (!find_given(given, trainings[i]) || recipe->training == i)
            continue;
        if (method || recipe->training != SFE_LAYERWISE)
            return sfe_fail(error, SFE_E_OPTION, "%s training is a method of its own, not %s",
                            trainings[i], method_of(recipe));
        recipe->training = (sfe_training)i;
        recipe->learner = NULL;
    }
    return true;
}

bool sfe_recipe_make(sfe_recipe *recipe, const char *const *given, bool is_audio,
                     sfe_error *error) {
    *recipe = (sfe_recipe){.features_given = find_given(given, "features"),
                           .frontend = sfe_frontend_defaults(),
                           .audio = sfe_options_defaults()};
    sfe_settings_init(sfe_recipe_settings, recipe);
    sfe_settings_init(sfe_layerwise_settings, recipe);
    /* The other defaults depend on the method and the rate. */
    sfe_frontend *frontend = &recipe->frontend;
    const size_t default_rate = frontend->rate;
    const char *rate = find_given(given, "rate");
    if (!choose_method(recipe, given, error))
        return false;
    if (rate && !apply(recipe, rate, error))
        return false;
    frontend->frame_length = frontend->frame_length * frontend->rate / default_rate;
    frontend->frame_shift = frontend->frame_shift * frontend->rate / default_rate;
    if (!(recipe->training == SFE_LAYERWISE ? make_layerwise : make_sequential)(recipe, given,
                                                                                is_audio, error))
        return false;
    return sfe_frontend_check(frontend, error);
}

static void take_sizes(sfe_recipe *recipe, const sfe_model *model) {
    recipe->features_given = true;
    recipe->layer_count = model->layer_count;
    for (size_t i = 0; i < model->layer_count; i++)
        recipe->features[i] = model->layers[i].features;
}

bool sfe_recipe_start_from(sfe_recipe *recipe, const char *const *given, const sfe_model *model,
                           sfe_error *error) {
    const char *fixed = find_given_frontend(given);
    if (find_given(given, "features"))
        fixed = "features";
    if (find_given(given, "pretraining"))
        fixed = "pretraining";
    if (fixed)
        return sfe_fail(error, SFE_E_OPTION, "%s cannot be set: the initial model decides it",
                        fixed);
    recipe->init = model;
    recipe->frontend = model->frontend;
    take_sizes(recipe, model);
    return true;
}

enum { MAX_STORED = 48, STORED_SIZE = 96 };

typedef struct {
    char texts[MAX_STORED][STORED_SIZE];
    const char *given[MAX_STORED + 1];
    size_t count;
} assignments;

static void add_assignment(assignments *list, const char *name, const char *value) {
    if (!value || list->count == MAX_STORED)
        return;
    snprintf(list->texts[list->count], STORED_SIZE, "%s=%s", name, value);
    list->given[list->count] = list->texts[list->count];
    list->count++;
}

static void add_stored(assignments *list, const sfe_model *model, const sfe_setting *table) {
    for (const sfe_setting *row = table; row && row->name; row++)
        add_assignment(list, row->name, sfe_tensor_file_get(&model->file, row->name));
}

bool sfe_recipe_of(sfe_recipe *recipe, const sfe_model *model, const sfe_learner *learner,
                   sfe_error *error) {
    static const char *const shared[] = {"seed", "tolerance", "start", "offsets", "prepare"};
    assignments list = {0};
    add_stored(&list, model, sfe_frontend_settings);
    if (learner) {
        add_assignment(&list, "method", learner->name);
        for (size_t i = 0; i < SFE_COUNT(shared); i++)
            add_assignment(&list, shared[i], sfe_tensor_file_get(&model->file, shared[i]));
    } else {
        add_stored(&list, model, sfe_recipe_settings);
        add_stored(&list, model, sfe_layerwise_settings);
        add_stored(&list, model, sfe_sequence_settings_table);
        for (size_t i = 0; sfe_learners[i]; i++)
            add_stored(&list, model, sfe_learners[i]->settings);
    }
    if (!sfe_recipe_make(recipe, list.given, true, error))
        return sfe_fail_at(error, "the model's metadata");
    recipe->frontend = model->frontend;
    take_sizes(recipe, model);
    /* Untrained layers above the first only do harm. */
    if (learner && sfe_tensor_file_get(&model->file, "epochs_run")) {
        recipe->features[0] = recipe->features[recipe->layer_count - 1];
        recipe->layer_count = 1;
    }
    return true;
}

void sfe_recipe_begin_model(const sfe_recipe *recipe, const sfe_frontend *frontend,
                            const float *prior, size_t examples, sfe_tensor_file *model) {
    const bool is_layerwise = recipe->training == SFE_LAYERWISE;
    sfe_model_begin(model, frontend, is_layerwise ? SFE_LAYERWISE_FORMAT : SFE_NEWEST_FORMAT);
    if (frontend && frontend->cmvn == SFE_CMVN_CAUSAL)
        sfe_tensor_file_add_copy(model, "cmvn.mean", SFE_VECTOR, frontend->cepstra, prior);
    sfe_tensor_file_set_number(model, "examples", examples);
    char features[8 * SFE_MAX_LAYERS] = "";
    for (size_t i = 0; i < recipe->layer_count; i++)
        sfe_text_append(features, sizeof features, "%s%zu", i ? "," : "", recipe->features[i]);
    sfe_tensor_file_set(model, "method", method_of(recipe));
    sfe_tensor_file_set(model, "features", features);
    for (size_t i = 0; i < SETTING_GROUPS; i++) {
        const setting_group group = group_of(recipe, i);
        sfe_tensor_file_set_settings(model, group.table, (const char *)recipe + group.offset);
    }
    if (recipe->init)
        sfe_tensor_file_set(model, "init", recipe->init->id);
}
