/* Dictionary learning. Each iteration codes the examples as the encoder will, then moves each atom
 * in turn to its best place for those codes (Mairal and others, 2009). */
#include "model/train/layer_trainer.h"

#include "model/layer/sparse_code.h"

#include <math.h>

typedef struct {
    const sfe_data *data;
    sfe_fista fista;
} coder;

static void respond(const void *user, const sfe_activations *z) {
    const coder *c = user;
    sfe_fista_run(&c->fista, &(sfe_batch){0, z->count, z->values, z->stride, z->values, z->stride},
                  z->scratch);
    sfe_pass_add_products(c->data, z, z->values);
    for (size_t i = 0; i < z->count; i++)
        for (size_t j = 0; j < z->features; j++)
            z->sums[0] += fabsf(z->values[i * z->stride + j]);
}

/* 0 when out of memory. */
static double safe_step_size(sfe_matrix gram) {
    sfe_matrix values, vectors = sfe_eigen(gram, &values);
    const double size = values.values ? 1 / values.values[0] : 0;
    sfe_matrices_free(&values, &vectors);
    return size;
}

/* `products` and `targets` are the means of a a' and a y'; the targets are used up. */
static void move_atoms(sfe_matrix atoms, sfe_matrix products, sfe_matrix targets) {
    for (size_t j = 0, n = atoms.columns; j < atoms.rows; j++) {
        double *best = sfe_row(targets, j);
        for (size_t other = 0; other < atoms.rows; other++)
            sfe_add_scaled(best, other == j ? 0 : -sfe_row(products, j)[other],
                           sfe_row(atoms, other), n);
        const double length = sqrt(sfe_dot(best, best, n));
        for (size_t k = 0; length > 0 && k < n; k++) /* an atom that nothing uses stays */
            sfe_row(atoms, j)[k] = best[k] / length;
    }
}

static bool iterate(sfe_lesson *lesson, sfe_error *error) {
    const sfe_matrix atoms = lesson->weights;
    const sfe_recipe *recipe = lesson->recipe;
    sfe_matrix gram = sfe_times_transposed(atoms, atoms);
    sfe_product *product = sfe_pass_product(&lesson->data, gram, error);
    const coder c = {&lesson->data,
                     {product, atoms.rows, (size_t)recipe->steps, (float)recipe->sparsity,
                      (float)safe_step_size(gram)}};
    const sfe_pass pass = {respond, &c, .sum_count = 1,
                           .quick_sum_count = atoms.rows * sfe_pass_stride(atoms.rows),
                           .scratch_tiles = SFE_FISTA_SCRATCH};
    sfe_pass_result means = {0};
    bool ok = product && (c.fista.step_size > 0 || sfe_fail_memory(error)) &&
              sfe_pass_run(&pass, &lesson->data, atoms, &means, error);
    sfe_matrix products = sfe_pass_products(&means, atoms.rows);
    ok = ok && sfe_matrix_ok(products, error);
    if (ok) {
        const double residual =
            sfe_trace(lesson->data.space->covariance) -
            2 * sfe_dot(atoms.values, means.correlation.values, sfe_matrix_size(atoms)) +
            sfe_dot(gram.values, products.values, sfe_matrix_size(gram));
        move_atoms(atoms, products, means.correlation);
        ok = sfe_lesson_record(
            lesson, (residual / 2 + recipe->sparsity * means.sums[0]) / (double)atoms.columns,
            error);
    }
    sfe_pass_free(&means);
    sfe_product_close(product);
    sfe_matrices_free(&gram, &products);
    return ok;
}

static bool learn(sfe_lesson *lesson, sfe_error *error) {
    while (!lesson->stop_reason)
        if (!iterate(lesson, error))
            return false;
    return true;
}

static bool store(const sfe_lesson *lesson, sfe_error *error) {
    sfe_matrix gram = sfe_times_transposed(lesson->weights, lesson->weights);
    const double fista[] = {lesson->recipe->sparsity, safe_step_size(gram),
                            (double)lesson->recipe->steps};
    const bool ok =
        (fista[1] > 0 || sfe_fail_memory(error)) &&
        sfe_lesson_store_layer(lesson, &sfe_layer_sparse_code, lesson->weights, error) &&
        sfe_lesson_store_tensor(lesson, "gram", gram.rows, gram.columns, gram.values, error) &&
        sfe_lesson_store_tensor(lesson, "fista", SFE_VECTOR, 3, fista, error);
    sfe_matrix_free(&gram);
    return ok;
}

const sfe_learner sfe_sparse_coding = {
    .name = "sparse-coding",
    .iterations = 10,
    .max_examples = 20000,
    .matrix_preparation = SFE_PREPARE_ZCA,
    .sparsity = 1,
    .learn = learn,
    .store = store,
};
