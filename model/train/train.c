#include "model/train/train.h"

#include "model/train/checkpoint.h"
#include "model/train/init.h"
#include "model/train/speech.h"

#include <stdlib.h>

/* A higher layer's examples cannot be held as statics, and cost a kilobyte each. */
enum { MOST_HIGHER_EXAMPLES = 200000 };

typedef struct {
    sfe_recipe recipe;
    const sfe_crew *crew;
    const sfe_frontend *frontend; /* NULL for a matrix */
    sfe_examples examples;
    size_t example_count; /* over all ranks */
    sfe_archive model, checkpoint;
} course;

static bool count_features(const sfe_lesson *lesson, size_t *features, sfe_error *error) {
    const sfe_recipe *recipe = lesson->recipe;
    *features = recipe->features[lesson->layer];
    if (!recipe->learner->stays_within_rank)
        return true;
    sfe_matrix values, vectors = sfe_eigen(lesson->data.space->covariance, &values);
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

static bool note_outcome(const sfe_lesson *lesson, sfe_error *error) {
    enum { DIGITS = 18 };
    const size_t done = sfe_lesson_iterations(lesson);
    const double *curve = sfe_buffer_data(&lesson->curve);
    char key[SFE_NAME_SIZE], *text = sfe_allocated(calloc(done + 1, DIGITS), error);
    for (size_t i = 0, used = 0; text && i < done; i++)
        used += (size_t)snprintf(text + used, DIGITS, "%s%.7g", i ? "," : "", curve[i]);
    const bool ok =
        text &&
        sfe_archive_set(lesson->model, sfe_layer_key(key, lesson->layer, "curve"), text, error) &&
        sfe_archive_set(lesson->model, "stop_reason", lesson->stop_reason, error) &&
        sfe_archive_set_number(lesson->model, "iterations_run", done, error);
    free(text);
    return ok;
}

static bool teach(course *c, sfe_lesson *lesson, sfe_error *error) {
    size_t features;
    if (!count_features(lesson, &features, error))
        return false;
    lesson->start = sfe_start_filters(lesson, features);
    lesson->weights = sfe_matrix_copy(lesson->start);
    if (!sfe_matrix_ok(lesson->weights, error) ||
        (c->checkpoint.count && !sfe_checkpoint_restore(&c->checkpoint, lesson, error)))
        return false;
    sfe_archive_free(&c->checkpoint);
    if (!c->recipe.learner->learn)
        lesson->stop_reason = "nothing to learn";
    else if (sfe_lesson_iterations(lesson) >= (size_t)c->recipe.iterations)
        lesson->stop_reason = "iteration limit";
    else if (!c->recipe.learner->learn(lesson, error)) {
        if (error->code == SFE_E_STOPPED && sfe_lesson_iterations(lesson) > 0)
            sfe_checkpoint_write(lesson, error);
        return false;
    }
    return c->recipe.learner->store(lesson, error) && note_outcome(lesson, error);
}

/* What the layer learns from: the examples themselves, or `sample`, filled from them. */
static const sfe_examples *examples_for(const course *c, size_t layer, sfe_examples *sample,
                                        sfe_error *error) {
    size_t most = c->recipe.max_examples ? (size_t)c->recipe.max_examples : SIZE_MAX;
    if (layer > 0)
        most = sfe_min(most, MOST_HIGHER_EXAMPLES);
    else if (c->example_count <= most)
        return &c->examples;
    sfe_model *below = layer > 0 ? sfe_model_make(&c->model, error) : NULL;
    const bool ok =
        (layer == 0 || below) &&
        sfe_examples_sample(sample, &c->examples, (c->example_count - 1) / most + 1, below, error);
    sfe_model_free(below);
    return ok ? sample : NULL;
}

static bool add_layer(course *c, size_t layer, sfe_error *error) {
    sfe_preparation preparation = (sfe_preparation)c->recipe.preparation;
    if (layer > 0 && preparation == SFE_PREPARE_TAPER)
        preparation = SFE_PREPARE_STANDARDISE;
    sfe_examples sample = {0};
    sfe_space space = {0};
    sfe_lesson lesson = {
        .recipe = &c->recipe,
        .data = {examples_for(c, layer, &sample, error), &space, sfe_kernel_choose(error), c->crew},
        .model = &c->model,
        .layer = layer,
    };
    const bool ok = lesson.data.examples && lesson.data.kernel &&
                    sfe_space_fit(&space, lesson.data.examples, layer ? NULL : c->frontend,
                                  preparation, c->crew, error) &&
                    teach(c, &lesson, error);
    sfe_matrices_free(&lesson.start, &lesson.weights);
    sfe_buffer_free(&lesson.curve);
    sfe_space_free(&space);
    sfe_examples_free(&sample);
    return ok;
}

static bool begin(course *c, sfe_error *error) {
    return sfe_recipe_settle(&c->recipe, c->frontend != NULL, error) &&
           sfe_model_begin(&c->model, c->frontend, error) &&
           sfe_recipe_store(&c->recipe, &c->model, error);
}

static sfe_model *finish(course *c, bool ok, sfe_error *error) {
    size_t layer = 0;
    if (ok) {
        double count = (double)c->examples.count;
        sfe_crew_sum(c->crew, &count, 1);
        c->example_count = (size_t)count;
    }
    ok = ok && sfe_archive_set_number(&c->model, "examples", c->example_count, error) &&
         (!c->recipe.resume ||
          sfe_checkpoint_read(&c->checkpoint, c->recipe.checkpoint, &c->model, &layer, error));
    for (; ok && layer < c->recipe.layer_count; layer++)
        ok = add_layer(c, layer, error);
    sfe_model *model = ok ? sfe_model_make(&c->model, error) : NULL;
    sfe_archive_free(&c->model);
    sfe_archive_free(&c->checkpoint);
    return model;
}

static bool store_prior(course *c, const float *mean, sfe_error *error) {
    if (c->frontend->cmvn != SFE_CMVN_CAUSAL)
        return true;
    const sfe_tensor prior = {"cmvn.mean", false, 1, c->frontend->cepstra, (float *)mean};
    return sfe_archive_add_copy(&c->model, &prior, error);
}

sfe_model *sfe_train(const sfe_recipe *recipe, const sfe_corpus *corpus, const sfe_crew *crew,
                     sfe_error *error) {
    course c = {.recipe = *recipe, .crew = crew, .frontend = &recipe->frontend};
    float mean[SFE_MAX_CEPSTRA];
    const bool ok =
        begin(&c, error) &&
        sfe_speech_load(&c.examples, mean, corpus, c.frontend, &recipe->audio, crew, error) &&
        store_prior(&c, mean, error);
    sfe_model *model = finish(&c, ok, error);
    sfe_examples_free(&c.examples);
    return model;
}

sfe_model *sfe_train_matrix(const sfe_recipe *recipe, const sfe_table *table, const sfe_crew *crew,
                            sfe_error *error) {
    course c = {.recipe = *recipe,
                .crew = crew,
                .examples = {table->columns, table->columns, .values = table->values}};
    const size_t first = table->rows * crew->rank / crew->ranks,
                 stop = table->rows * (crew->rank + 1) / crew->ranks;
    bool ok = table->rows > 1 && table->columns <= SFE_MAX_INPUTS;
    if (!ok)
        sfe_error_set(error, SFE_E_DATA,
                      "it is %zu x %zu; training needs at least 2 rows, of at most %d values",
                      table->rows, table->columns, SFE_MAX_INPUTS);
    ok = ok && begin(&c, error) &&
         sfe_examples_declare(&c.examples, first * table->columns, stop - first, error);
    sfe_model *model = finish(&c, ok, error);
    sfe_buffer_free(&c.examples.tiles); /* the values are the table's */
    return model;
}
