#include "model/train/train.h"

#include "model/train/checkpoint.h"
#include "model/train/init.h"
#include "model/train/speech.h"

#include <stdlib.h>

/* A higher layer's examples cannot be held as statics, and cost a kilobyte each. */
enum { MAX_HIGHER_EXAMPLES = 200000 };

typedef struct {
    sfe_recipe recipe;
    const sfe_parallel_context *parallel;
    const sfe_frontend *frontend; /* NULL for a matrix */
    sfe_examples examples;
    size_t example_count; /* over all ranks */
    sfe_tensor_file model, checkpoint;
} training_run;

static bool count_features(const sfe_layer_trainer *trainer, size_t *features, sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    *features = recipe->features[trainer->layer];
    if (!recipe->learner->stays_within_rank)
        return true;
    sfe_matrix values, vectors = sfe_eigen(trainer->data.preprocess->covariance, &values);
    const size_t rank = sfe_rank(values);
    sfe_matrices_free(&values, &vectors);
    if (rank == 0)
        return sfe_fail_memory(error);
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

static bool note_outcome(const sfe_layer_trainer *trainer, sfe_error *error) {
    enum { DIGITS = 18 };
    const size_t done = sfe_trainer_iterations(trainer);
    const double *curve = sfe_buffer_data(&trainer->curve);
    char key[SFE_NAME_SIZE], *text = sfe_allocated(calloc(done + 1, DIGITS), error);
    for (size_t i = 0, used = 0; text && i < done; i++)
        used += (size_t)snprintf(text + used, DIGITS, "%s%.7g", i ? "," : "", curve[i]);
    const bool ok =
        text &&
        sfe_tensor_file_set(trainer->model, sfe_layer_key(key, trainer->layer, "curve"), text,
                            error) &&
        sfe_tensor_file_set(trainer->model, "stop_reason", trainer->stop_reason, error) &&
        sfe_tensor_file_set_number(trainer->model, "iterations_run", done, error);
    free(text);
    return ok;
}

static bool train_layer(training_run *run, sfe_layer_trainer *trainer, sfe_error *error) {
    size_t features;
    if (!count_features(trainer, &features, error))
        return false;
    trainer->start = sfe_init_filters(trainer, features);
    trainer->weights = sfe_matrix_copy(trainer->start);
    if (!sfe_matrix_ok(trainer->weights, error) ||
        (run->checkpoint.count && !sfe_checkpoint_restore(&run->checkpoint, trainer, error)))
        return false;
    sfe_tensor_file_free(&run->checkpoint);
    if (!run->recipe.learner->learn)
        trainer->stop_reason = "nothing to learn";
    else if (sfe_trainer_iterations(trainer) >= (size_t)run->recipe.iterations)
        trainer->stop_reason = "iteration limit";
    else if (!run->recipe.learner->learn(trainer, error)) {
        if (error->code == SFE_E_STOPPED && sfe_trainer_iterations(trainer) > 0)
            sfe_checkpoint_write(trainer, error);
        return false;
    }
    return run->recipe.learner->store(trainer, error) && note_outcome(trainer, error);
}

/* What the layer learns from: the examples themselves, or `sample`, filled from them. */
static const sfe_examples *examples_for(const training_run *run, size_t layer, sfe_examples *sample,
                                        sfe_error *error) {
    size_t limit = run->recipe.max_examples ? (size_t)run->recipe.max_examples : SIZE_MAX;
    if (layer > 0)
        limit = sfe_min(limit, MAX_HIGHER_EXAMPLES);
    else if (run->example_count <= limit)
        return &run->examples;
    sfe_model *below = layer > 0 ? sfe_model_make(&run->model, error) : NULL;
    const bool ok = (layer == 0 || below) &&
                    sfe_examples_sample(sample, &run->examples,
                                        (run->example_count - 1) / limit + 1, below, error);
    sfe_model_free(below);
    return ok ? sample : NULL;
}

static bool add_layer(training_run *run, size_t layer, sfe_error *error) {
    sfe_preparation preparation = (sfe_preparation)run->recipe.preparation;
    if (layer > 0 && preparation == SFE_PREPARE_TAPER)
        preparation = SFE_PREPARE_STANDARDISE;
    sfe_examples sample = {0};
    sfe_preprocess preprocess = {0};
    sfe_layer_trainer trainer = {
        .recipe = &run->recipe,
        .data = {examples_for(run, layer, &sample, error), &preprocess, sfe_kernel_choose(error),
                 run->parallel},
        .model = &run->model,
        .layer = layer,
    };
    const bool ok =
        trainer.data.examples && trainer.data.kernel &&
        sfe_preprocess_fit(&preprocess, trainer.data.examples, layer ? NULL : run->frontend,
                           preparation, run->parallel, error) &&
        train_layer(run, &trainer, error);
    sfe_matrices_free(&trainer.start, &trainer.weights);
    sfe_buffer_free(&trainer.curve);
    sfe_preprocess_free(&preprocess);
    sfe_examples_free(&sample);
    return ok;
}

static bool begin(training_run *run, sfe_error *error) {
    return sfe_recipe_resolve(&run->recipe, run->frontend != NULL, error) &&
           sfe_model_begin(&run->model, run->frontend, error) &&
           sfe_recipe_store(&run->recipe, &run->model, error);
}

static sfe_model *finish(training_run *run, bool ok, sfe_error *error) {
    size_t layer = 0;
    if (ok) {
        double count = (double)run->examples.count;
        sfe_all_reduce(run->parallel, &count, 1);
        run->example_count = (size_t)count;
    }
    ok = ok && sfe_tensor_file_set_number(&run->model, "examples", run->example_count, error) &&
         (!run->recipe.resume || sfe_checkpoint_read(&run->checkpoint, run->recipe.checkpoint,
                                                     &run->model, &layer, error));
    for (; ok && layer < run->recipe.layer_count; layer++)
        ok = add_layer(run, layer, error);
    sfe_model *model = ok ? sfe_model_make(&run->model, error) : NULL;
    sfe_tensor_file_free(&run->model);
    sfe_tensor_file_free(&run->checkpoint);
    return model;
}

static bool store_prior(training_run *run, const float *mean, sfe_error *error) {
    if (run->frontend->cmvn != SFE_CMVN_CAUSAL)
        return true;
    const sfe_tensor prior = {"cmvn.mean", false, 1, run->frontend->cepstra, (float *)mean};
    return sfe_tensor_file_add_copy(&run->model, &prior, error);
}

sfe_model *sfe_train(const sfe_recipe *recipe, const sfe_corpus *corpus,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    training_run run = {.recipe = *recipe, .parallel = parallel, .frontend = &recipe->frontend};
    float mean[SFE_MAX_CEPSTRA];
    const bool ok = begin(&run, error) &&
                    sfe_speech_load(&run.examples, mean, corpus, run.frontend, &recipe->audio,
                                    parallel, error) &&
                    store_prior(&run, mean, error);
    sfe_model *model = finish(&run, ok, error);
    sfe_examples_free(&run.examples);
    return model;
}

sfe_model *sfe_train_matrix(const sfe_recipe *recipe, const sfe_npy_matrix *table,
                            const sfe_parallel_context *parallel, sfe_error *error) {
    training_run run = {.recipe = *recipe,
                        .parallel = parallel,
                        .examples = {table->columns, table->columns, .values = table->values}};
    const size_t first = table->rows * parallel->rank / parallel->ranks,
                 stop = table->rows * (parallel->rank + 1) / parallel->ranks;
    bool ok = table->rows > 1 && table->columns <= SFE_MAX_INPUTS;
    if (!ok)
        sfe_error_set(error, SFE_E_DATA,
                      "it is %zu x %zu; training needs at least 2 rows, of at most %d values",
                      table->rows, table->columns, SFE_MAX_INPUTS);
    ok = ok && begin(&run, error) &&
         sfe_examples_declare(&run.examples, first * table->columns, stop - first, error);
    sfe_model *model = finish(&run, ok, error);
    sfe_buffer_free(&run.examples.tiles); /* the values are the table's */
    return model;
}
