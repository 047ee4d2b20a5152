/* Dictionary learning. Each iteration codes the examples as the encoder will, then moves each atom
 * in turn to its best place for those codes (Mairal and others, 2009). */
#include "model/train/layer_trainer.h"

#include "model/encoder/layer/sparse_code.h"

#include <math.h>

typedef struct {
    double sparsity;
    long steps;
} settings;

static const sfe_setting settings_table[] = {
    {"sparsity", "X", "the weight of the L1 penalty", "1", SFE_REAL(settings, sparsity, 1000000)},
    {"steps", "N", "of FISTA", "50", SFE_INTEGER(settings, steps, 1, SFE_MAX_FISTA_STEPS)},
    {0},
};

typedef struct {
    const sfe_training_data *data;
    sfe_fista fista;
} coder;

static void backward(const void *user, const sfe_activations *z) {
    const coder *c = user;
    sfe_fista_run(&c->fista,
                  &(sfe_batch){.count = z->count,
                               .in = z->values,
                               .in_stride = z->stride,
                               .out = z->values,
                               .out_stride = z->stride},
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
    const settings *own = sfe_trainer_settings(trainer);
    const sfe_matrix atoms = trainer->weights;
    sfe_matrix gram = sfe_matmul_nt(atoms, atoms), products = {0};
    const coder c = {.data = &trainer->data,
                     .fista = {.gram = sfe_affine_of(&trainer->data, gram, error),
                               .features = atoms.rows,
                               .steps = (size_t)own->steps,
                               .penalty = (float)own->sparsity,
                               .step_size = (float)safe_step_size(gram)}};
    const sfe_forward_backward pass = {.backward = backward,
                                       .user = &c,
                                       .sum_count = 1,
                                       .float_sum_count =
                                           atoms.rows * sfe_activation_stride(atoms.rows),
                                       .scratch_tiles = SFE_FISTA_SCRATCH};
    sfe_means means = {0};
    bool ok = false;
    if (!c.fista.gram || c.fista.step_size == 0) {
        sfe_error_set_memory(error);
        goto done;
    }
    if (!sfe_forward_backward_run(&pass, &trainer->data, atoms, &means, error))
        goto done;
    products = sfe_means_gram(&means, atoms.rows);
    if (!sfe_matrix_ok(products, error))
        goto done;
    const double residual =
        sfe_trace(trainer->data.preprocess->covariance) -
        2 * sfe_dot(atoms.values, means.correlation.values, sfe_matrix_size(atoms)) +
        sfe_dot(gram.values, products.values, sfe_matrix_size(gram));
    move_atoms(atoms, products, means.correlation);
    ok = sfe_trainer_record(
        trainer, (residual / 2 + own->sparsity * means.sums[0]) / (double)atoms.columns, error);
done:
    sfe_means_free(&means);
    sfe_affine_close(c.fista.gram);
    sfe_matrices_free(&gram, &products);
    return ok;
}

static bool store(const sfe_layer_trainer *trainer, sfe_error *error) {
    sfe_matrix gram = sfe_matmul_nt(trainer->weights, trainer->weights);
    const settings *own = sfe_trainer_settings(trainer);
    const double fista[] = {own->sparsity, safe_step_size(gram), (double)own->steps};
    bool ok = false;
    if (fista[1] == 0) {
        sfe_error_set_memory(error);
        goto done;
    }
    if (!sfe_trainer_store_layer(trainer, &sfe_layer_sparse_code, trainer->weights, error))
        goto done;
    if (!sfe_trainer_store_tensor(trainer, "gram", gram.rows, gram.columns, gram.values, error))
        goto done;
    ok = sfe_trainer_store_tensor(trainer, "fista", SFE_VECTOR, 3, fista, error);
done:
    sfe_matrix_free(&gram);
    return ok;
}

const sfe_learner sfe_learner_sparse_coding = {
    .name = "sparse-coding",
    .speech_defaults = "iterations=10",
    .defaults = "max_examples=20000",
    .matrix_defaults = "prepare=zca",
    .settings = settings_table,
    .iterate = iterate,
    .learn = sfe_trainer_iterate,
    .store = store,
};
