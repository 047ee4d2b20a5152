/* Under mpirun: the objective and gradient over every rank's share are those of one process. */
#include "cli/ranks.h"
#include "model/train/layer_trainer.h"
#include "tests/support/check.h"

enum { COUNT = 9001, FEATURES = 40 };

static sfe_parallel_context parallel = {.threads = 1};

static double evaluate(const sfe_parallel_context *among, sfe_matrix *gradient) {
    sfe_random random = {.state = 4};
    sfe_error error;
    sfe_recipe recipe;
    require(sfe_recipe_make(&recipe, (const char *[]){NULL}, true, &error));
    sfe_examples examples = {.width = sfe_frontend_span(&recipe.frontend),
                             .step = recipe.frontend.cepstra};
    const size_t floats = COUNT * examples.step + examples.width;
    const size_t first = COUNT * among->rank / among->ranks,
                 stop = COUNT * (among->rank + 1) / among->ranks;
    float *statics = random_floats(&random, floats);
    sfe_preprocess preprocess = {0};
    require(sfe_buffer_append(&examples.values, statics, floats * sizeof *statics, &error) &&
            sfe_examples_declare(&examples, first * examples.step, stop - first, &error) &&
            sfe_preprocess_fit(&preprocess, &examples, &recipe.frontend, SFE_PREPARE_TAPER, among,
                               &error));

    const sfe_layer_trainer trainer = {
        .recipe = &recipe, .data = {&examples, &preprocess, sfe_kernel_choose(&error), among}};
    sfe_matrix weights = sfe_matrix_zeros(FEATURES, preprocess.dimensions);
    *gradient = sfe_matrix_copy(weights);
    for (size_t i = 0; i < sfe_matrix_size(weights); i++)
        weights.values[i] = sfe_random_normal(&random);
    double value;
    require(recipe.learner->objective(&trainer, weights, &value, gradient->values, &error));
    sfe_matrix_free(&weights);
    sfe_preprocess_free(&preprocess);
    sfe_examples_free(&examples);
    free(statics);
    return value;
}

TEST(ranks_together_are_one_process) {
    assert_int_equal(parallel.ranks, 2);
    sfe_matrix alone, shared;
    const double value = evaluate(&(sfe_parallel_context){.threads = 1, .ranks = 1}, &alone);
    const double difference = fabs(evaluate(&parallel, &shared) / value - 1);
    const size_t size = sfe_matrix_size(alone);
    sfe_add_scaled(shared.values, -1, alone.values, size);
    const double distance = sqrt(sfe_dot(shared.values, shared.values, size) /
                                 sfe_dot(alone.values, alone.values, size));
    print_message("relative differences: objective %.1e, gradient %.1e\n", difference, distance);
    assert_true(difference < 1e-5 && distance < 1e-5);
    sfe_matrices_free(&alone, &shared);
}

int main(int argc, char **argv) {
    (void)argc;
    sfe_error error;
    if (!ranks_join(&parallel, argv, &error))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_together_are_one_process)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ranks_leave(failures == 0);
    return failures;
}
