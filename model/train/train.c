#include "model/train/train.h"

#include "model/train/random.h"
#include "model/train/speech.h"

#include <string.h>

sfe_training sfe_train_defaults(void) {
    return (sfe_training){.learner = &sfe_sparse_filtering,
                          .features = 256,
                          .seed = 1,
                          .iterations = SFE_LEARNERS_CHOICE,
                          .preparation = SFE_PREPARE_TAPER,
                          .frontend = sfe_frontend_defaults(),
                          .audio = sfe_options_defaults()};
}

static sfe_matrix random_filters(size_t features, size_t dimensions, uint64_t seed) {
    sfe_random random = {seed};
    sfe_matrix weights = sfe_matrix_zeros(features, dimensions);
    for (size_t j = 0; weights.values && j < features; j++) {
        double *row = sfe_row(weights, j);
        for (size_t k = 0; k < dimensions; k++)
            row[k] = sfe_random_normal(&random);
        sfe_scale(row, 1 / sqrt(sfe_dot(row, row, dimensions)), dimensions);
    }
    return weights;
}

static bool add_layer(sfe_archive *model, const sfe_training *recipe, const sfe_examples *examples,
                      const sfe_crew *crew, sfe_error *error) {
    sfe_space space = {0};
    sfe_lesson lesson = {
        .learner = recipe->learner,
        .data = {examples, &space, sfe_kernel_choose(error), crew},
        .max_iterations =
            recipe->iterations < 0 ? recipe->learner->iterations : (size_t)recipe->iterations,
        .stop_reason = recipe->iterations == 0 ? "iteration limit" : NULL,
        .model = model,
    };
    bool ok = lesson.data.kernel &&
              sfe_space_fit(&space, examples, &recipe->frontend, recipe->preparation, crew, error);
    if (ok)
        lesson.weights = random_filters(recipe->features, space.dimensions, recipe->seed);
    ok = ok && sfe_matrix_ok(lesson.weights, error) &&
         (lesson.stop_reason || lesson.learner->learn(&lesson, error)) &&
         lesson.learner->store(&lesson, error) &&
         sfe_archive_set(model, "stop_reason", lesson.stop_reason, error) &&
         sfe_archive_set_number(model, "iterations", sfe_lesson_iterations(&lesson), error) &&
         sfe_archive_set_number(model, "examples", (uint64_t)space.count, error);
    sfe_matrix_free(&lesson.weights);
    sfe_buffer_free(&lesson.curve);
    sfe_space_free(&space);
    return ok;
}

sfe_model *sfe_train(const sfe_training *recipe, const sfe_corpus *corpus, const sfe_crew *crew,
                     sfe_error *error) {
    sfe_archive archive = {0};
    sfe_examples examples = {0};
    float mean[SFE_MAX_CEPSTRA];
    const bool ok =
        sfe_model_begin(&archive, &recipe->frontend, error) &&
        sfe_archive_set(&archive, "method", recipe->learner->name, error) &&
        sfe_archive_set_number(&archive, "seed", recipe->seed, error) &&
        sfe_speech_load(&examples, mean, corpus, &recipe->frontend, &recipe->audio, crew, error) &&
        add_layer(&archive, recipe, &examples, crew, error);
    sfe_model *model = ok ? sfe_model_make(&archive, error) : NULL;
    sfe_examples_free(&examples);
    sfe_archive_free(&archive);
    return model;
}
