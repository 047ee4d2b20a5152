#include "model/train/train.h"

#include "model/train/checkpoint.h"
#include "model/train/init.h"
#include "model/train/speech.h"

#include <stdlib.h>

/* A higher layer's examples cannot be held as statics, and cost a kilobyte each. */
enum { MAX_HIGHER_EXAMPLES = 200000 };

/* Each thread sums a covariance of a layer's inputs: 128 MiB at this size. */
enum { MAX_TRAINED_INPUTS = 4096 };

typedef struct {
    const sfe_recipe *recipe;
    const sfe_parallel_context *parallel;
    const sfe_frontend *frontend; /* NULL for a matrix */
    sfe_examples examples;
    size_t example_count; /* over all ranks */
    sfe_tensor_file model, checkpoint;
    sfe_fingerprint fingerprint;
    double checkpoint_due;

    /* These are freed after each layer. */
    sfe_examples sample;
    sfe_preprocess preprocess;
    sfe_arena arena, scratch; /* the preprocessing and the weights; the learner's own */
} training_run;

static bool count_features(const sfe_layer_trainer *trainer, sfe_arena *scratch, size_t *features,
                           sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    *features = recipe->features[trainer->layer];
    if (!recipe->learner->stays_within_rank)
        return true;
    const size_t rank = sfe_eigen_of(scratch, trainer->data.preprocess->covariance).rank;
    if (!sfe_arena_check(scratch, error))
        return false;
    if (*features > rank && recipe->features_given)
        return sfe_fail(
            error, SFE_E_DATA,
            "%s cannot learn %zu features: its filters are orthogonal, and the data's rank "
            "is only %zu; rica can learn more, and if the inputs differ greatly in scale, "
            "--prepare standardise may help",
            recipe->learner->name, *features, rank);
    *features = sfe_min(*features, rank);
    return true;
}

static bool store_outcome(const sfe_layer_trainer *trainer, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    if (!sfe_tensor_file_set_list(trainer->model, sfe_layer_key(key, trainer->layer, "curve"),
                                  sfe_buffer_data(&trainer->curve), sfe_trainer_iterations(trainer),
                                  error))
        return false;
    if (!sfe_tensor_file_set(trainer->model, "stop_reason", trainer->stop_reason, error))
        return false;
    return sfe_tensor_file_set_number(trainer->model, "iterations_run",
                                      sfe_trainer_iterations(trainer), error);
}

static bool learn(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    if (!recipe->learner->learn)
        trainer->stop_reason = "nothing to learn";
    else if (sfe_trainer_iterations(trainer) >= (size_t)recipe->iterations)
        trainer->stop_reason = "iteration limit";
    if (trainer->stop_reason || recipe->learner->learn(trainer, scratch, error))
        return true;
    if (error->code == SFE_E_STOPPED && sfe_trainer_iterations(trainer) > 0)
        sfe_checkpoint_write(trainer, error);
    return false;
}

/* Returns the run's examples, or its sample, filled from them; or NULL. */
static const sfe_examples *examples_for(training_run *run, size_t layer, sfe_error *error) {
    size_t limit = run->recipe->max_examples ? (size_t)run->recipe->max_examples : SIZE_MAX;
    if (layer > 0)
        limit = sfe_min(limit, MAX_HIGHER_EXAMPLES);
    else if (run->example_count <= limit)
        return &run->examples;
    sfe_model *below = layer > 0 ? sfe_model_make(&run->model, error) : NULL;
    if (layer > 0 && !below)
        return NULL;
    const size_t stride = (run->example_count - 1) / limit + 1;
    const bool ok = sfe_examples_sample(&run->sample, &run->examples, stride, below, error);
    sfe_model_free(below);
    return ok ? &run->sample : NULL;
}

static bool prepare_data(training_run *run, size_t layer, sfe_training_data *data,
                         sfe_error *error) {
    *data = (sfe_training_data){.preprocess = &run->preprocess, .parallel = run->parallel};
    data->kernel = sfe_kernel_choose(error);
    if (!data->kernel)
        return false;
    data->examples = examples_for(run, layer, error);
    if (!data->examples)
        return false;
    sfe_preparation preparation = (sfe_preparation)run->recipe->preparation;
    if (layer > 0 && preparation == SFE_PREPARE_TAPER)
        preparation = SFE_PREPARE_STANDARDISE;
    return sfe_preprocess_fit(&run->preprocess, &run->arena, data->examples,
                              layer ? NULL : run->frontend, preparation, run->parallel, error);
}

static bool train_layer(training_run *run, sfe_layer_trainer *trainer, sfe_error *error) {
    size_t features;
    if (!prepare_data(run, trainer->layer, &trainer->data, error))
        return false;
    if (!count_features(trainer, &run->scratch, &features, error))
        return false;
    trainer->start = sfe_init_filters(&run->arena, run->recipe, trainer->layer, features,
                                      run->preprocess.covariance.rows);
    trainer->weights =
        sfe_matrix_corner(&run->arena, trainer->start, features, trainer->start.columns);
    if (!sfe_arena_check(&run->arena, error))
        return false;
    if (run->checkpoint.count && !sfe_checkpoint_restore(&run->checkpoint, trainer, error))
        return false;
    sfe_tensor_file_free(&run->checkpoint);
    if (!learn(trainer, &run->scratch, error))
        return false;
    if (!run->recipe->learner->store(trainer, &run->scratch, error))
        return false;
    return store_outcome(trainer, error);
}

static bool add_layer(training_run *run, size_t layer, sfe_error *error) {
    sfe_layer_trainer trainer = {
        .recipe = run->recipe,
        .model = &run->model,
        .layer = layer,
        .fingerprint = run->fingerprint.text,
        .on_iteration = sfe_checkpoint_if_due,
        .user = &run->checkpoint_due,
    };
    run->checkpoint_due = 0;
    const bool ok = train_layer(run, &trainer, error);
    sfe_buffer_free(&trainer.curve);
    sfe_arena_free(&run->arena);
    sfe_arena_free(&run->scratch);
    sfe_examples_free(&run->sample);
    return ok;
}

static bool begin_model(training_run *run, sfe_error *error) {
    double count = (double)run->examples.count;
    sfe_all_reduce(run->parallel, &count, 1);
    run->example_count = (size_t)count;
    if (!sfe_model_begin(&run->model, run->frontend, error))
        return false;
    if (!sfe_recipe_store(run->recipe, &run->model, error))
        return false;
    return sfe_tensor_file_set_number(&run->model, "examples", run->example_count, error);
}

static bool check_widths(const training_run *run, sfe_error *error) {
    for (size_t layer = 0; layer < run->recipe->layer_count; layer++) {
        const size_t width = layer ? run->recipe->features[layer - 1] : run->examples.width;
        if (width > MAX_TRAINED_INPUTS)
            return sfe_fail(error, SFE_E_LIMIT,
                            "layer %zu would have %zu inputs, over the limit of %d for training",
                            layer, width, MAX_TRAINED_INPUTS);
    }
    return true;
}

/* Frees the run's model and checkpoint. */
static sfe_model *train_layers(training_run *run, sfe_error *error) {
    const sfe_recipe *recipe = run->recipe;
    sfe_model *model = NULL;
    size_t layer = 0;
    if (!check_widths(run, error))
        goto done;
    if (!begin_model(run, error))
        goto done;
    if (recipe->resume && !sfe_checkpoint_read(&run->checkpoint, recipe, &run->model,
                                               run->fingerprint.text, &layer, error))
        goto done;
    for (; layer < recipe->layer_count; layer++)
        if (!add_layer(run, layer, error))
            goto done;
    model = sfe_model_make(&run->model, error);
done:
    sfe_tensor_file_free(&run->model);
    sfe_tensor_file_free(&run->checkpoint);
    return model;
}

sfe_model *sfe_train(const sfe_recipe *recipe, const sfe_corpus *corpus,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    if (recipe->learner->train)
        return recipe->learner->train(recipe, corpus, parallel, error);
    const sfe_frontend *frontend = &recipe->frontend;
    training_run run = {.recipe = recipe, .parallel = parallel, .frontend = frontend};
    float mean[SFE_MAX_CEPSTRA];
    sfe_model *model = NULL;
    if (!sfe_speech_load(&run.examples, mean, &run.fingerprint, corpus, frontend, &recipe->audio,
                         parallel, error))
        goto done;
    if (frontend->cmvn == SFE_CMVN_CAUSAL &&
        !sfe_tensor_file_add_vector(&run.model, "cmvn.mean", mean, frontend->cepstra, error))
        goto done;
    model = train_layers(&run, error);
done:
    sfe_examples_free(&run.examples);
    return model;
}

/* Every rank holds the whole matrix, so nothing need be summed. */
static void take_fingerprint(sfe_fingerprint *fingerprint, const sfe_npy_matrix *matrix) {
    sfe_sha256 hash;
    sha256_init(&hash);
    sha256_update(&hash, matrix->rows * matrix->columns * sizeof(float),
                  sfe_buffer_data(&matrix->values));
    sfe_sha256_text(&hash, fingerprint->text);
}

sfe_model *sfe_train_matrix(const sfe_recipe *recipe, const sfe_npy_matrix *matrix,
                            const sfe_parallel_context *parallel, sfe_error *error) {
    if (matrix->rows < 2) {
        sfe_error_set(error, SFE_E_DATA, "it is %zu x %zu; training needs at least 2 rows",
                      matrix->rows, matrix->columns);
        return NULL;
    }
    training_run run = {
        .recipe = recipe,
        .parallel = parallel,
        .examples = {.width = matrix->columns, .step = matrix->columns, .values = matrix->values}};
    take_fingerprint(&run.fingerprint, matrix);
    const size_t first = matrix->rows * parallel->rank / parallel->ranks;
    const size_t stop = matrix->rows * (parallel->rank + 1) / parallel->ranks;
    sfe_model *model = NULL;
    if (sfe_examples_declare(&run.examples, first * matrix->columns, stop - first, error))
        model = train_layers(&run, error);
    sfe_buffer_free(&run.examples.tiles); /* the values are the matrix's */
    return model;
}
