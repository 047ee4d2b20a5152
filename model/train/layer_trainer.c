#include "model/train/layer_trainer.h"

#include "model/train/init.h"
#include "model/train/offsets.h"

#include <math.h>

/* One short step is no sign of convergence. */
enum { CONVERGENCE_WINDOW = 5 };

bool sfe_trainer_record(sfe_layer_trainer *trainer, double objective, sfe_error *error) {
    if (!isfinite(objective))
        return sfe_fail(error, SFE_E_DATA, "training diverged: the objective is not finite");
    if (!sfe_buffer_append(&trainer->curve, &objective, sizeof objective, error))
        return false;
    double drift = 0;
    if (trainer->recipe->drift > 0 &&
        !sfe_filter_drift(trainer->start, trainer->weights, trainer->data.preprocess->covariance,
                          &drift, error))
        return false;
    const double *curve = sfe_buffer_data(&trainer->curve);
    const size_t done = sfe_trainer_iterations(trainer),
                 limit = (size_t)trainer->recipe->iterations;
    if (done > CONVERGENCE_WINDOW &&
        fabs(curve[done - 1 - CONVERGENCE_WINDOW] - objective) <=
            CONVERGENCE_WINDOW * trainer->recipe->tolerance * fabs(objective))
        trainer->stop_reason = "converged";
    else if (drift > 0 && drift >= trainer->recipe->drift)
        trainer->stop_reason = "drift limit";
    else if (done >= limit)
        trainer->stop_reason = "iteration limit";
    sfe_monitor_progress(&trainer->data.parallel->monitor, "training",
                         trainer->layer * limit + done, trainer->recipe->layer_count * limit);
    if (trainer->stop_reason || !trainer->on_iteration)
        return true;
    return trainer->on_iteration(trainer, trainer->user, error);
}

bool sfe_trainer_store_tensor(const sfe_layer_trainer *trainer, const char *part, size_t rows,
                              size_t columns, const double *values, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    return sfe_tensor_file_add_rounded(trainer->model, sfe_layer_key(key, trainer->layer, part),
                                       rows, columns, values, error);
}

/* `whole` has the preparation multiplied in. */
static bool store_projection(const sfe_layer_trainer *trainer, const sfe_layer_kind *kind,
                             sfe_matrix whole, sfe_matrix mean, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    if (!sfe_tensor_file_set(trainer->model, sfe_layer_key(key, trainer->layer, "kind"), kind->name,
                             error))
        return false;
    if (!sfe_trainer_store_tensor(trainer, "mean", SFE_VECTOR, mean.columns, mean.values, error))
        return false;
    return sfe_trainer_store_tensor(trainer, "weights", whole.rows, whole.columns, whole.values,
                                    error);
}

bool sfe_trainer_store_layer(const sfe_layer_trainer *trainer, const sfe_layer_kind *kind,
                             sfe_matrix weights, sfe_error *error) {
    const sfe_preprocess *preprocess = trainer->data.preprocess;
    sfe_matrix whole = sfe_matmul(weights, preprocess->prepare);
    bool ok = false;
    if (!sfe_matrix_ok(whole, error))
        goto done;
    ok = store_projection(trainer, kind, whole, preprocess->input_mean, error);
done:
    sfe_matrix_free(&whole);
    return ok;
}

bool sfe_trainer_store_filters(const sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_preprocess *preprocess = trainer->data.preprocess;
    const sfe_matrix weights = trainer->weights;
    sfe_matrix spread = sfe_matmul(weights, preprocess->covariance);
    sfe_matrix whole = sfe_matmul(weights, preprocess->prepare);
    sfe_matrix mean = sfe_matrix_copy(preprocess->input_mean);
    sfe_matrix scale = sfe_matrix_zeros(1, weights.rows);
    const sfe_recipe *recipe = trainer->recipe;
    bool ok = false;
    if (!sfe_matrices_ok(error, &spread, &whole, &mean, &scale))
        goto done;
    for (size_t j = 0; j < weights.rows; j++)
        scale.values[j] =
            sqrt(fmax(sfe_dot(sfe_row(spread, j), sfe_row(weights, j), weights.columns), 0) + 1e-8);
    if (trainer->layer == 0 && recipe->offsets > 0)
        sfe_offsets_add(&recipe->frontend, recipe->offsets, recipe->seed, whole, mean.values,
                        scale.values);
    if (!store_projection(trainer, &sfe_layer_normalised, whole, mean, error))
        goto done;
    ok = sfe_trainer_store_tensor(trainer, "scale", SFE_VECTOR, weights.rows, scale.values, error);
done:
    sfe_matrices_free(&spread, &whole, &mean, &scale);
    return ok;
}
