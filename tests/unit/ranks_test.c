/* Under mpirun: the objective and gradient over every rank's share are those of one process. */
#include "cli/ranks.h"
#include "model/train/layer_trainer.h"
#include "model/train/supervised/optimiser.h"
#include "tests/support/check.h"

enum { COUNT = 9001, FEATURES = 40 };

static sfe_arena arena;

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
            sfe_preprocess_fit(&preprocess, &arena, &arena, &examples, &recipe.frontend,
                               SFE_PREPARE_TAPER, among, &error));

    const sfe_layer_trainer trainer = {
        .recipe = &recipe, .data = {&examples, &preprocess, sfe_kernel_choose(&error), among}};
    sfe_matrix weights = sfe_matrix_zeros(&arena, FEATURES, preprocess.covariance.rows);
    *gradient = sfe_matrix_zeros(&arena, weights.rows, weights.columns);
    for (size_t i = 0; i < sfe_matrix_size(weights); i++)
        weights.values[i] = sfe_random_normal(&random);
    double value;
    sfe_arena scratch = {0};
    require(
        recipe.learner->objective(&trainer, &scratch, weights, &value, gradient->values, &error));
    sfe_arena_free(&scratch);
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
    sfe_arena_free(&arena);
}

/* One step on that rank's windows. The caller frees the network and the optimiser. */
static void take_step(sfe_optimiser *optimiser, size_t rank, sfe_objective_terms terms) {
    enum { STATES = 6 };
    const sfe_frontend frontend = sfe_frontend_defaults();
    const size_t inputs = sfe_frontend_window(&frontend);
    sfe_network *network = optimiser->network;
    sfe_random random = {.state = 6};
    sfe_error error;
    require(sfe_network_open(network, &arena, inputs, (size_t[]){20, 9}, 2, STATES, &error));
    require(sfe_optimiser_open(optimiser, &arena, &error));
    for (size_t m = 0; m <= network->layers; m++)
        for (size_t k = 0; k <= network->linears[m].inputs; k++)
            for (size_t j = 0; j < network->linears[m].outputs; j++)
                sfe_network_row(network, m, k)[j] = (float)sfe_random_normal(&random) / 10;

    const sfe_input_scaling scaling = {.mean = random_floats(&random, inputs),
                                       .gain = random_floats(&random, inputs)};
    random.state += rank;
    const sfe_sampler sampler = {.frontend = &frontend,
                                 .scaling = &scaling,
                                 .rows = random_floats(&random, 2 * inputs),
                                 .states = (uint16_t[]){0, 2, STATES - 1},
                                 .order = (uint32_t[]){2, 0, 1},
                                 .count = 3};
    sfe_optimiser_step(optimiser,
                       &(sfe_descent_step){.terms = terms, .rate = 0.01, .sampler = &sampler});
    free(sampler.rows);
    free(scaling.mean);
    free(scaling.gain);
}

TEST(each_kind_of_supervised_step_sums_the_gradients_and_keeps_the_ranks_alike) {
    static const sfe_objective_terms kinds[] = {{0, 0, 1}, {1, 1, 1}, {0, 2, 0.1}, {2, 2, 0}};
    const sfe_parallel_context single = {.threads = 1, .ranks = 1};
    for (size_t k = 0; k < SFE_COUNT(kinds); k++) {
        sfe_network networks[3] = {{0}};
        sfe_optimiser runs[] = {{.network = &networks[0], .parallel = &single},
                                {.network = &networks[1], .parallel = &single},
                                {.network = &networks[2], .parallel = &parallel}};
        take_step(&runs[0], 0, kinds[k]);
        take_step(&runs[1], 1, kinds[k]);
        take_step(&runs[2], parallel.rank, kinds[k]);
        size_t differing = 0, moved = 0, wrong = 0;
        for (size_t i = 0; i < networks[2].size; i++) {
            double weights = networks[2].weights[i];
            sfe_all_reduce(&parallel, &weights, 1);
            differing += runs[0].gradient[i] != runs[1].gradient[i];
            moved += runs[2].squares[i] > 0;
            wrong += runs[2].gradient[i] != runs[0].gradient[i] + runs[1].gradient[i];
            wrong += weights != 2.0 * networks[2].weights[i];
        }
        assert_true(differing > 50 && moved > 50 && wrong == 0);
        sfe_arena_free(&arena);
    }
}

int main(int argc, char **argv) {
    (void)argc;
    sfe_error error;
    if (!ranks_join(&parallel, argv, &error))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_together_are_one_process),
        cmocka_unit_test(each_kind_of_supervised_step_sums_the_gradients_and_keeps_the_ranks_alike),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ranks_leave(failures == 0);
    return failures;
}
