/* The one-pass objective against the paper's formula on explicit windows in double precision, and
 * its gradient against finite differences of that formula. */
#include "dsp/deltas.h"
#include "model/train/layer_trainer.h"
#include "tests/support/check.h"

enum { COUNT = 300, CEPSTRA = 4, ORDERS = 3 };

static sfe_arena arena;

typedef struct {
    sfe_frontend frontend;
    sfe_examples examples;
    sfe_preprocess preprocess;
    sfe_parallel_context parallel;
    sfe_matrix prepared; /* a row for each example */
} fixture;

static void set_up(fixture *f, sfe_preparation preparation, sfe_random *random) {
    sfe_error error;
    *f = (fixture){.frontend = sfe_frontend_defaults(), .parallel = {.threads = 2, .ranks = 1}};
    f->frontend.cepstra = f->examples.step = CEPSTRA;
    f->frontend.context = 2;
    f->examples.width = sfe_frontend_span(&f->frontend);
    const size_t floats = (COUNT - 1) * CEPSTRA + f->examples.width;
    float *statics = random_floats(random, floats);
    for (size_t i = 0; i < floats; i++)
        statics[i] = statics[i] * (float)(1 + i % CEPSTRA) + 5;
    require(sfe_buffer_append(&f->examples.values, statics, floats * sizeof *statics, &error) &&
            sfe_examples_declare(&f->examples, 0, COUNT, &error) &&
            sfe_preprocess_fit(&f->preprocess, &arena, &arena, &f->examples, &f->frontend,
                               preparation, &f->parallel, &error));

    sfe_matrix windows = sfe_matrix_zeros(&arena, COUNT, sfe_frontend_window(&f->frontend));
    for (size_t t = 0; t < COUNT; t++) {
        for (size_t i = 0; i < windows.columns; i++) {
            float frame[ORDERS * CEPSTRA];
            sfe_deltas(statics + (t + SFE_DELTA_CONTEXT + i / (ORDERS * CEPSTRA)) * CEPSTRA,
                       CEPSTRA, frame);
            sfe_row(windows, t)[i] =
                frame[i % (ORDERS * CEPSTRA)] - f->preprocess.input_mean.values[i];
        }
    }
    f->prepared = sfe_matmul_nt(&arena, windows, f->preprocess.prepare);
    free(statics);
}

static void tear_down(fixture *f) {
    sfe_examples_free(&f->examples);
    sfe_arena_free(&arena);
}

/* One of the learner's own settings, as text. */
static const char *setting(const sfe_recipe *recipe, const char *name) {
    static char text[SFE_SETTING_SIZE];
    return sfe_setting_format(sfe_settings_find(recipe->learner->settings, name),
                              recipe->learner_settings, text);
}

static double number(const sfe_recipe *recipe, const char *name) {
    return strtod(setting(recipe, name), NULL);
}

/* Each takes the prepared examples in rows. */
typedef double formula(const sfe_recipe *recipe, sfe_matrix y, sfe_matrix weights);

/* The mean of |gain h W - y|^2 over the examples, for each dimension. */
static double plain_error(sfe_matrix y, sfe_matrix hidden, double gain, sfe_matrix filters) {
    sfe_matrix rebuilt = sfe_matmul(&arena, hidden, filters);
    double sum = 0;
    for (size_t i = 0; i < sfe_matrix_size(y); i++)
        sum += pow(gain * rebuilt.values[i] - y.values[i], 2);
    return sum / (double)sfe_matrix_size(y);
}

static double plain_rica_terms(sfe_matrix y, sfe_matrix weights, double sparsity,
                               double reconstruction) {
    sfe_matrix unit = sfe_unit_rows(&arena, weights);
    sfe_matrix z = sfe_matmul_nt(&arena, y, unit);
    double total =
        reconstruction * plain_error(y, z, fmin(1, (double)y.columns / (double)unit.rows), unit);
    for (size_t i = 0; i < sfe_matrix_size(z); i++)
        total += sparsity * sqrt(z.values[i] * z.values[i] + 1e-4) / (double)sfe_matrix_size(y);
    return total;
}

static double plain_rica(const sfe_recipe *recipe, sfe_matrix y, sfe_matrix weights) {
    return plain_rica_terms(y, weights, number(recipe, "sparsity"), 0.5);
}

static double plain_sparse_filtering(const sfe_recipe *recipe, sfe_matrix y, sfe_matrix weights) {
    const bool is_log = strcmp(setting(recipe, "activation"), "log") == 0;
    sfe_matrix f = sfe_matmul_nt(&arena, weights, y);
    for (size_t i = 0; i < sfe_matrix_size(f); i++) {
        const double square = f.values[i] * f.values[i];
        f.values[i] = is_log ? log1p(square) : sqrt(square + 1e-8);
    }
    f = sfe_unit_rows(&arena, f);
    double total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        double sum = 0, squares = 0;
        for (size_t j = 0; j < f.rows; j++) {
            sum += sfe_row(f, j)[i];
            squares += sfe_row(f, j)[i] * sfe_row(f, j)[i];
        }
        total += sum / sqrt(squares) / COUNT;
    }
    if (number(recipe, "reconstruction") > 0)
        total += plain_rica_terms(y, weights, 0,
                                  number(recipe, "reconstruction") * (double)weights.rows);
    return total;
}

static double plain_autoencoder(const sfe_recipe *recipe, sfe_matrix y, sfe_matrix weights) {
    sfe_matrix filters = sfe_matrix_corner(&arena, weights, weights.rows, y.columns);
    const double sparsity = number(recipe, "sparsity");
    sfe_matrix h = sfe_matmul_nt(&arena, y, filters);
    double total = 0;
    for (size_t i = 0; i < sfe_matrix_size(h); i++) {
        h.values[i] = 1 / (1 + exp(-h.values[i] - sfe_row(weights, i % h.columns)[y.columns]));
        total += sparsity * h.values[i] / (double)sfe_matrix_size(y);
    }
    total += plain_error(y, h, 1, filters) / 2;
    return total;
}

static void check_trainer(const sfe_layer_trainer *trainer, sfe_matrix y, formula *plain,
                          sfe_random *random) {
    sfe_error error;
    const sfe_recipe *recipe = trainer->recipe;
    sfe_matrix weights =
        sfe_matrix_zeros(&arena, recipe->features[0], y.columns + recipe->learner->has_biases);
    sfe_matrix gradient = sfe_matrix_zeros(&arena, weights.rows, weights.columns);
    const size_t size = sfe_matrix_size(weights);
    for (size_t i = 0; i < size; i++)
        weights.values[i] = 0.2 * sfe_random_normal(random);
    double value;
    sfe_arena scratch = {0};
    require(
        recipe->learner->objective(trainer, &scratch, weights, &value, gradient.values, &error));
    sfe_arena_free(&scratch);
    assert_near(value, plain(recipe, y, weights), 1e-5 * fabs(value));

    const double typical = sqrt(sfe_dot(gradient.values, gradient.values, size) / (double)size);
    for (int probe = 0; probe < 16; probe++) {
        const size_t i = probe ? pick(random, size) : size - 1; /* a bias, if there are any */
        const double step = 1e-6, at = weights.values[i];
        weights.values[i] = at + step;
        const double above = plain(recipe, y, weights);
        weights.values[i] = at - step;
        assert_near(gradient.values[i], (above - plain(recipe, y, weights)) / (2 * step),
                    3e-3 * typical);
        weights.values[i] = at;
    }
}

static void check(formula *plain, const char *const *settings) {
    sfe_error error;
    sfe_recipe recipe;
    require(sfe_recipe_make(&recipe, settings, true, &error));
    sfe_layer_trainer trainer = {.recipe = &recipe};
    sfe_random random = {.state = 11};
    for (sfe_preparation preparation = SFE_PREPARE_NONE; preparation <= SFE_PREPARE_ZCA;
         preparation++) {
        fixture f;
        set_up(&f, preparation, &random);
        for (const sfe_kernel *const *kernel = sfe_kernels; *kernel; kernel++) {
            trainer.data = (sfe_training_data){.examples = &f.examples,
                                               .preprocess = &f.preprocess,
                                               .kernel = *kernel,
                                               .parallel = &f.parallel};
            if ((*kernel)->is_supported())
                check_trainer(&trainer, f.prepared, plain, &random);
        }
        tear_down(&f);
    }
}

#define CHECK(plain, ...) check(plain, (const char *[]){__VA_ARGS__, NULL})

TEST(sparse_filtering) {
    CHECK(plain_sparse_filtering, "features=19");
    CHECK(plain_sparse_filtering, "features=19", "activation=log");
    CHECK(plain_sparse_filtering, "features=19", "reconstruction=0.1");
}

TEST(rica) {
    CHECK(plain_rica, "method=rica", "features=19", "sparsity=0.5");
    CHECK(plain_rica, "method=rica", "features=70", "sparsity=0.5"); /* overcomplete */
}

TEST(sparse_autoencoder) {
    CHECK(plain_autoencoder, "method=sparse-autoencoder", "features=19", "sparsity=0.5");
}

TEST(whitening_gives_unit_covariance_within_the_rank_of_the_windows) {
    sfe_random random = {.state = 2};
    fixture f;
    set_up(&f, SFE_PREPARE_PCA, &random);
    sfe_matrix products = sfe_matmul_tn(&arena, f.prepared, f.prepared);
    assert_int_equal(products.rows, sfe_frontend_span(&f.frontend));
    for (size_t i = 0; i < products.rows; i++)
        for (size_t j = 0; j < products.rows; j++)
            assert_near(sfe_row(products, i)[j] / COUNT, i == j, 1e-4);
    tear_down(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_filtering),
        cmocka_unit_test(rica),
        cmocka_unit_test(sparse_autoencoder),
        cmocka_unit_test(whitening_gives_unit_covariance_within_the_rank_of_the_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
