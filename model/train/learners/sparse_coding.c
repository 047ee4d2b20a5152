/* Dictionary learning. Each iteration codes the examples as the encoder will, then moves each atom
 * in turn to its best place for those codes (Mairal and others, 2009). */
#include "model/train/layer_trainer.h"

#include "model/layer/sparse_code.h"

#include <math.h>

typedef struct {
    const sfe_training_data *data;
    sfe_fista fista;
} coder;

static void backward(const void *user, const sfe_activations *z) {
    const coder *c = user;
    sfe_fista_run(&c->fista, &(sfe_batch){0, z->count, z->values, z->stride, z->values, z->stride},
                  z->scratch);
    sfe_add_gram(c->data, z, z->values);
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

static bool iterate(sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_matrix atoms = trainer->weights;
    const sfe_recipe *recipe = trainer->recipe;
    sfe_matrix gram = sfe_matmul_nt(atoms, atoms);
    sfe_affine *affine = sfe_affine_of(&trainer->data, gram, error);
    const coder c = {&trainer->data,
                     {affine, atoms.rows, (size_t)recipe->steps, (float)recipe->sparsity,
                      (float)safe_step_size(gram)}};
    const sfe_forward_backward pass = {backward, &c, .sum_count = 1,
                                       .float_sum_count =
                                           atoms.rows * sfe_activation_stride(atoms.rows),
                                       .scratch_tiles = SFE_FISTA_SCRATCH};
    sfe_means means = {0};
    bool ok = affine && (c.fista.step_size > 0 || sfe_fail_memory(error)) &&
              sfe_forward_backward_run(&pass, &trainer->data, atoms, &means, error);
    sfe_matrix products = sfe_means_gram(&means, atoms.rows);
    ok = ok && sfe_matrix_ok(products, error);
    if (ok) {
        const double residual =
            sfe_trace(trainer->data.preprocess->covariance) -
            2 * sfe_dot(atoms.values, means.correlation.values, sfe_matrix_size(atoms)) +
            sfe_dot(gram.values, products.values, sfe_matrix_size(gram));
        move_atoms(atoms, products, means.correlation);
        ok = sfe_trainer_record(
            trainer, (residual / 2 + recipe->sparsity * means.sums[0]) / (double)atoms.columns,
            error);
    }
    sfe_means_free(&means);
    sfe_affine_close(affine);
    sfe_matrices_free(&gram, &products);
    return ok;
}

static bool learn(sfe_layer_trainer *trainer, sfe_error *error) {
    while (!trainer->stop_reason)
        if (!iterate(trainer, error))
            return false;
    return true;
}

static bool store(const sfe_layer_trainer *trainer, sfe_error *error) {
    sfe_matrix gram = sfe_matmul_nt(trainer->weights, trainer->weights);
    const double fista[] = {trainer->recipe->sparsity, safe_step_size(gram),
                            (double)trainer->recipe->steps};
    const bool ok =
        (fista[1] > 0 || sfe_fail_memory(error)) &&
        sfe_trainer_store_layer(trainer, &sfe_layer_sparse_code, trainer->weights, error) &&
        sfe_trainer_store_tensor(trainer, "gram", gram.rows, gram.columns, gram.values, error) &&
        sfe_trainer_store_tensor(trainer, "fista", SFE_VECTOR, 3, fista, error);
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
