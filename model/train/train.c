#include "model/train/train.h"

#include "model/train/layer_trainer.h"
#include "model/train/self_supervised.h"
#include "model/train/speech.h"
#include "model/train/supervised/supervised.h"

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
    float prior[SFE_MAX_CEPSTRA];
    char fingerprint[SFE_SHA256_TEXT_SIZE];
    sfe_checkpoint checkpoint;
    sfe_tensor_file model, resumed;

    /* These are freed after each layer. */
    sfe_examples sample;
    sfe_preprocess preprocess;
    sfe_arena arena, scratch; /* the preprocessing and the weights; the current step's own */
} training_run;

/* L-BFGS's memory is not kept, so a resumed run is close to an unbroken one, but not the same. */
static void add_state(void *user, sfe_tensor_file *file) {
    const sfe_layer_trainer *trainer = user;
    const sfe_matrix weights = trainer->weights;
    sfe_tensor_file_add_rounded(file, "weights", weights.rows, weights.columns, weights.values);
    sfe_tensor_file_add_rounded(file, "curve", SFE_VECTOR, sfe_trainer_iterations(trainer),
                                sfe_buffer_data(&trainer->curve));
}

static bool take_state(sfe_layer_trainer *trainer, const sfe_tensor_file *file, sfe_error *error) {
    const sfe_tensor *weights = sfe_tensor_file_find(file, "weights", trainer->weights.rows,
                                                     trainer->weights.columns, error);
    const sfe_tensor *curve =
        weights ? sfe_tensor_file_find(file, "curve", SFE_VECTOR, SFE_ANY, error) : NULL;
    if (!curve)
        return sfe_fail_at(error, "%s", trainer->checkpoint->path);
    for (size_t i = 0; i < sfe_matrix_size(trainer->weights); i++)
        trainer->weights.values[i] = weights->values[i];
    for (size_t i = 0; i < curve->columns; i++)
        if (!sfe_buffer_append(&trainer->curve, &(double){curve->values[i]}, sizeof(double), error))
            return false;
    return true;
}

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

static void store_outcome(const sfe_layer_trainer *trainer) {
    char key[SFE_NAME_SIZE];
    sfe_tensor_file_set_list(trainer->model, sfe_layer_key(key, trainer->layer, "curve"),
                             sfe_buffer_data(&trainer->curve), sfe_trainer_iterations(trainer));
    sfe_tensor_file_set(trainer->model, "stop_reason", trainer->stop_reason);
    sfe_tensor_file_set_number(trainer->model, "iterations_run", sfe_trainer_iterations(trainer));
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
        sfe_checkpoint_write(trainer->checkpoint, trainer->layer, trainer, error);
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
    return sfe_preprocess_fit(&run->preprocess, &run->arena, &run->scratch, data->examples,
                              layer ? NULL : run->frontend, preparation, run->parallel, error);
}

static bool train_layer(training_run *run, sfe_layer_trainer *trainer, sfe_error *error) {
    size_t features;
    if (!prepare_data(run, trainer->layer, &trainer->data, error))
        return false;
    sfe_arena_free(&run->scratch);
    if (!count_features(trainer, &run->scratch, &features, error))
        return false;
    sfe_arena_free(&run->scratch);
    trainer->start = sfe_init_filters(&run->arena, run->recipe, trainer->layer, features,
                                      run->preprocess.covariance.rows);
    trainer->weights =
        sfe_matrix_corner(&run->arena, trainer->start, features, trainer->start.columns);
    if (!sfe_arena_check(&run->arena, error))
        return false;
    if (run->resumed.count && !take_state(trainer, &run->resumed, error))
        return false;
    sfe_tensor_file_free(&run->resumed);
    if (!learn(trainer, &run->scratch, error))
        return false;
    sfe_arena_free(&run->scratch);
    store_outcome(trainer);
    return run->recipe->learner->store(trainer, &run->scratch, error);
}

static bool add_layer(training_run *run, size_t layer, sfe_error *error) {
    sfe_layer_trainer trainer = {.recipe = run->recipe,
                                 .model = &run->model,
                                 .layer = layer,
                                 .checkpoint = &run->checkpoint};
    run->checkpoint.due_seconds = 0;
    const bool ok = train_layer(run, &trainer, error);
    sfe_buffer_free(&trainer.curve);
    sfe_arena_free(&run->arena);
    sfe_arena_free(&run->scratch);
    sfe_examples_free(&run->sample);
    return ok;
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

static bool add_layers(training_run *run, sfe_error *error) {
    const sfe_recipe *recipe = run->recipe;
    if (!check_widths(run, error))
        return false;
    double count = (double)run->examples.count;
    sfe_all_reduce(run->parallel, &count, 1);
    run->example_count = (size_t)count;
    sfe_recipe_begin_model(recipe, run->frontend, run->prior, run->example_count, &run->model);
    run->checkpoint = (sfe_checkpoint){.path = recipe->checkpoint,
                                       .is_writer = run->parallel->rank == 0,
                                       .model = &run->model,
                                       .fingerprint = run->fingerprint,
                                       .progress_key = "finished_layers",
                                       .add_state = add_state};
    size_t layer = 0;
    if (recipe->resume) {
        if (!sfe_checkpoint_read(&run->checkpoint, &run->resumed, SFE_MAX_LAYERS - 1, &layer,
                                 error))
            return false;
        sfe_tensor_file_copy(&run->model, &run->resumed, "layer");
    }
    for (; layer < recipe->layer_count; layer++)
        if (!add_layer(run, layer, error))
            return false;
    return true;
}

static sfe_model *make_model(training_run *run, sfe_error *error) {
    sfe_model *model = add_layers(run, error) ? sfe_model_make(&run->model, error) : NULL;
    sfe_tensor_file_free(&run->model);
    sfe_tensor_file_free(&run->resumed);
    return model;
}

sfe_model *sfe_train(const sfe_recipe *recipe, const sfe_corpus *corpus,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    if (recipe->training == SFE_SELF_SUPERVISED)
        return sfe_train_self_supervised(recipe, corpus, parallel, error);
    if (recipe->training == SFE_SUPERVISED)
        return sfe_train_supervised(recipe, corpus, parallel, error);
    training_run run = {.recipe = recipe, .parallel = parallel, .frontend = &recipe->frontend};
    sfe_model *model = NULL;
    if (sfe_speech_load(&run.examples, run.prior, run.fingerprint, corpus, recipe, parallel, error))
        model = make_model(&run, error);
    sfe_examples_free(&run.examples);
    return model;
}

sfe_model *sfe_train_matrix(const sfe_recipe *recipe, const sfe_npy_matrix *matrix,
                            const sfe_parallel_context *parallel, sfe_error *error) {
    if (matrix->rows < 2)
        return sfe_fail_null(error, SFE_E_DATA, "it is %zu x %zu; training needs at least 2 rows",
                             matrix->rows, matrix->columns);
    training_run run = {
        .recipe = recipe,
        .parallel = parallel,
        .examples = {.width = matrix->columns, .step = matrix->columns, .values = matrix->values}};
    /* Every rank holds the whole matrix, so each finds the same fingerprint. */
    const size_t size = matrix->rows * matrix->columns * sizeof(float);
    sfe_sha256_of(sfe_buffer_data(&matrix->values), size, run.fingerprint);
    const size_t first = matrix->rows * parallel->rank / parallel->ranks;
    const size_t stop = matrix->rows * (parallel->rank + 1) / parallel->ranks;
    sfe_model *model = NULL;
    if (sfe_examples_declare(&run.examples, first * matrix->columns, stop - first, error))
        model = make_model(&run, error);
    sfe_buffer_free(&run.examples.tiles); /* The values are the matrix's. */
    return model;
}
