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

/* Turns z into the codes, and sums their magnitudes. */
static void backward(const void *user, const sfe_activations *z) {
    sfe_fista fista = *(const sfe_fista *)user;
    fista.gram = z->gram;
    const sfe_batch batch = sfe_tile_batch(z, z->values, z->values);
    sfe_fista_run(&fista, &batch, z->scratch);
    sfe_add_codes(z, z->values);
    for (size_t i = 0; i < z->count; i++)
        for (size_t j = 0; j < z->features; j++)
            z->sums[0] += fabsf(z->values[i * z->stride + j]);
}

static double safe_step_size(sfe_arena *scratch, sfe_matrix gram) {
    const double *eigenvalues = sfe_eigen_of(scratch, gram).values;
    return eigenvalues ? 1 / eigenvalues[0] : 0;
}

/* `products` and `targets` are the means of a a' and a y'; the targets are used up. */
static void move_atoms(sfe_matrix atoms, sfe_matrix products, sfe_matrix targets) {
    for (size_t j = 0, n = atoms.columns; j < atoms.rows; j++) {
        double *best = sfe_row(targets, j);
        for (size_t other = 0; other < atoms.rows; other++)
            sfe_add_scaled(best, other == j ? 0 : -sfe_row(products, j)[other],
                           sfe_row(atoms, other), n);
        const double length = sqrt(sfe_dot(best, best, n));
        /* An atom that nothing uses stays where it is. */
        for (size_t k = 0; length > 0 && k < n; k++)
            sfe_row(atoms, j)[k] = best[k] / length;
    }
}

static bool iterate(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const sfe_matrix atoms = trainer->weights, gram = sfe_matmul_nt(scratch, atoms, atoms);
    const sfe_fista fista = {.features = atoms.rows,
                             .steps = (size_t)own->steps,
                             .penalty = (float)own->sparsity,
                             .step_size = (float)safe_step_size(scratch, gram)};
    const sfe_forward_backward pass = {.backward = backward,
                                       .user = &fista,
                                       .sum_count = 1,
                                       .scratch_tiles = SFE_FISTA_SCRATCH,
                                       .gram = gram};
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, atoms, &means, error))
        return false;
    const double residual =
        sfe_trace(trainer->data.preprocess->covariance) -
        2 * sfe_dot(atoms.values, means.correlation.values, sfe_matrix_size(atoms)) +
        sfe_dot(gram.values, means.codes.values, sfe_matrix_size(gram));
    const double cost = residual / 2 + own->sparsity * means.sums[0];
    move_atoms(atoms, means.codes, means.correlation);
    return sfe_trainer_record(trainer, cost / (double)atoms.columns, error);
}

static bool store(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const sfe_matrix atoms = trainer->weights, gram = sfe_matmul_nt(scratch, atoms, atoms);
    const double fista[] = {own->sparsity, safe_step_size(scratch, gram), (double)own->steps};
    sfe_trainer_store_tensor(trainer, "gram", gram.rows, gram.columns, gram.values);
    sfe_trainer_store_tensor(trainer, "fista", SFE_VECTOR, SFE_COUNT(fista), fista);
    return sfe_trainer_store_layer(trainer, scratch, &sfe_layer_sparse_code, atoms, error);
}

const sfe_learner sfe_learner_sparse_coding = {
    .name = "sparse-coding",
    .speech_defaults = {"iterations=10"},
    .defaults = {"max_examples=20000"},
    .matrix_defaults = {"prepare=zca"},
    .settings = settings_table,
    .iterate = iterate,
    .learn = sfe_trainer_iterate,
    .store = store,
};
