/* Times what no command shows on its own, and prints JSON.
 *
 *     probe STATICS.f32 WINDOWS THREADS
 *
 * That is one evaluation of the paper's objective and its gradient, and its floor: a core's rate of
 * multiply-adds from its first-level cache. */
#include "common/files.h"
#include "common/random.h"
#include "model/train/blas.h"
#include "model/train/layer_trainer.h"
#include "tests/bench/harness.h"

#include <stdalign.h>

enum { ROUNDS = 7, FEATURES = 256 };

static double best_seconds(void (*work)(const void *user), const void *user, int calls) {
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double began = now();
        for (int call = 0; call < calls; call++)
            work(user);
        best = fmin(best, (now() - began) / calls);
    }
    return best;
}

static void evaluate(const void *user) {
    const sfe_layer_trainer *trainer = user;
    sfe_arena scratch = {0};
    sfe_matrix gradient =
        sfe_matrix_zeros(&scratch, trainer->weights.rows, trainer->weights.columns);
    sfe_error error;
    check(trainer->recipe->learner->objective(trainer, &scratch, trainer->weights, &(double){0},
                                              gradient.values, &error),
          &error);
    sfe_arena_free(&scratch);
}

static double time_objective(const sfe_kernel *kernel, const char *path, size_t windows,
                             size_t threads) {
    const sfe_recipe recipe = {.learner = &sfe_learner_sparse_filtering,
                               .frontend = sfe_frontend_defaults()};
    const sfe_parallel_context parallel = {.threads = threads, .ranks = 1};
    sfe_examples examples = {.width = sfe_frontend_span(&recipe.frontend),
                             .step = recipe.frontend.cepstra};
    sfe_arena arena = {0};
    sfe_preprocess preprocess = {0};
    sfe_error error = {.text = "too few statics"};
    check(sfe_file_read(path, 1 << 30, &examples.values, &error) &&
              sfe_buffer_size(&examples.values) >=
                  (windows * examples.step + examples.width) * sizeof(float) &&
              sfe_examples_declare(&examples, 0, windows, &error) &&
              sfe_preprocess_fit(&preprocess, &arena, &arena, &examples, &recipe.frontend,
                                 SFE_PREPARE_STANDARDISE, &parallel, &error),
          &error);
    sfe_layer_trainer trainer = {
        .recipe = &recipe,
        .data = {&examples, &preprocess, kernel, &parallel},
        .weights = sfe_matrix_zeros(&arena, FEATURES, preprocess.covariance.rows)};
    sfe_random random = {.state = 1};
    for (size_t i = 0; i < sfe_matrix_size(trainer.weights); i++)
        trainer.weights.values[i] = sfe_random_normal(&random);
    return best_seconds(evaluate, &trainer, 1);
}

enum { ROWS = 6, DEPTH = 2048, COLUMNS = 4 * SFE_PANEL };

/* One tile on operands that never move, so nothing but the multiply-adds takes time. */
static void multiply_in_cache(const void *kernel) {
    alignas(64) static const float zeros[COLUMNS];
    float out[ROWS * COLUMNS];
    ((const sfe_kernel *)kernel)
        ->multiply(&(sfe_gemm_args){.rows = ROWS,
                                    .depth = DEPTH,
                                    .columns = COLUMNS,
                                    .left = zeros,
                                    .left_row = 1,
                                    .right = zeros,
                                    .start = zeros,
                                    .out = out,
                                    .out_row = COLUMNS});
}

int main(int argc, char **argv) {
    if (argc != 4)
        return fputs("usage: probe STATICS WINDOWS THREADS\n", stderr), 2;
    sfe_error error;
    sfe_blas_use_one_thread();
    const sfe_kernel *kernel = sfe_kernel_choose(&error);
    check(kernel, &error);
    const double peak =
        2.0 * ROWS * DEPTH * COLUMNS / best_seconds(multiply_in_cache, kernel, 5000);
    const double objective =
        time_objective(kernel, argv[1], strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
    printf("{\"peak_flops\": %g, \"objective_s\": %g}\n", peak, objective);
    return EXIT_SUCCESS;
}
