/* Under mpirun: the objective and gradient over every rank's share are those of one process. */
#include "cli/ranks.h"
#include "model/train/layer_trainer.h"
#include "model/train/sequence/minibatch.h"
#include "model/train/sequence/weights.h"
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

enum { STATES = 6 };

/* The gradient on that rank's runs. */
static float *gradient_of(const sfe_network *network, size_t rank,
                          const sfe_parallel_context *among, sfe_objective objective) {
    const sfe_frontend frontend = sfe_frontend_defaults();
    const size_t inputs = sfe_frontend_window(&frontend);
    sfe_random random = {.state = 6};
    sfe_error error;
    const sfe_input_scaling scaling = {.mean = random_floats(&random, inputs),
                                       .gain = random_floats(&random, inputs)};
    sfe_sampler sampler = {.frontend = &frontend, .lanes = SFE_CHUNK_LANES};
    require(sfe_sampler_open(&sampler, &arena, &error));
    random.state += rank;
    for (size_t i = 0; i < SFE_CHUNK_LANES * SFE_RUN_FRAMES; i++) {
        sampler.targets[i] = (uint16_t)pick(&random, STATES);
        sampler.rows[3 * frontend.cepstra * i] = (float)sfe_random_normal(&random);
    }
    sfe_minibatch minibatch = {
        .network = network, .sampler = &sampler, .scaling = &scaling, .parallel = among};
    require(sfe_minibatch_open(&minibatch, &arena, &error));
    assert_true(sfe_minibatch_run(&minibatch, objective, 0).rows ==
                (double)(among->ranks * SFE_CHUNK_ROWS));
    free(scaling.mean);
    free(scaling.gain);
    return minibatch.gradient;
}

TEST(each_kind_of_supervised_step_sums_the_gradients) {
    static const sfe_objective kinds[] = {{0, 0, 1}, {1, 1, 1}, {0, 2, 0.1}, {2, 2, 0}};
    const sfe_network_shape shape = {
        .inputs = 429, .layers = 2, .outputs = STATES, .features = {20, 9}, .delays = {0, 2}};
    const sfe_parallel_context single = {.threads = 1, .ranks = 1};
    sfe_network network = {0};
    require(sfe_network_open(&network, &arena, &shape, &(sfe_error){0}));
    sfe_weights_draw(&network, 1);
    for (size_t k = 0; k < SFE_COUNT(kinds); k++) {
        const float *first = gradient_of(&network, 0, &single, kinds[k]);
        const float *second = gradient_of(&network, 1, &single, kinds[k]);
        const float *both = gradient_of(&network, parallel.rank, &parallel, kinds[k]);
        size_t differing = 0, wrong = 0;
        for (size_t i = 0; i < network.size; i++) {
            differing += first[i] != second[i];
            wrong += both[i] != first[i] + second[i];
        }
        assert_true(differing > 50 && wrong == 0);
    }
    sfe_arena_free(&arena);
}

int main(int argc, char **argv) {
    (void)argc;
    sfe_error error;
    if (!ranks_join(&parallel, argv, &error))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_together_are_one_process),
        cmocka_unit_test(each_kind_of_supervised_step_sums_the_gradients),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ranks_leave(failures == 0);
    return failures;
}
