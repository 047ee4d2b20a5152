#include "model/train/layer_trainer.h"

#include "common/random.h"
#include "model/train/init.h"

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

bool sfe_trainer_iterate(sfe_layer_trainer *trainer, sfe_error *error) {
    while (!trainer->stop_reason)
        if (!trainer->recipe->learner->iterate(trainer, error))
            return false;
    return true;
}

bool sfe_trainer_store_tensor(const sfe_layer_trainer *trainer, const char *part, size_t rows,
                              size_t columns, const double *values, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    return sfe_tensor_file_add_rounded(trainer->model, sfe_layer_key(key, trainer->layer, part),
                                       rows, columns, values, error);
}

bool sfe_trainer_store_layer(const sfe_layer_trainer *trainer, const sfe_layer_kind *kind,
                             sfe_matrix weights, sfe_error *error) {
    const sfe_matrix mean = trainer->data.preprocess->input_mean;
    char key[SFE_NAME_SIZE];
    sfe_layer_key(key, trainer->layer, "kind");
    if (!sfe_tensor_file_set(trainer->model, key, kind->name, error))
        return false;
    if (!sfe_trainer_store_tensor(trainer, "mean", SFE_VECTOR, mean.columns, mean.values, error))
        return false;
    sfe_matrix whole = sfe_matmul(weights, trainer->data.preprocess->prepare);
    if (!sfe_matrix_ok(whole, error))
        return false;
    const bool ok = sfe_trainer_store_tensor(trainer, "weights", whole.rows, whole.columns,
                                             whole.values, error);
    sfe_matrix_free(&whole);
    return ok;
}

/* Gives each feature its own zero crossing. Otherwise all change sign at the mean window, and the
 * encoder's normalising hides how far from that mean a window lies. The scale stays the RMS. */
static void draw_offsets(const sfe_recipe *recipe, sfe_matrix scale, double *bias) {
    sfe_random random = {.state = ~(uint64_t)recipe->seed};
    for (size_t j = 0; j < scale.columns; j++) {
        const double offset =
            recipe->offsets * scale.values[j] * (2 * sfe_random_uniform(&random) - 1);
        scale.values[j] = hypot(scale.values[j], offset);
        bias[j] = offset / scale.values[j];
    }
}

bool sfe_trainer_store_filters(const sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    const size_t features = weights.rows;
    sfe_matrix spread = sfe_matmul(weights, trainer->data.preprocess->covariance);
    sfe_matrix scale = sfe_matrix_zeros(1, features), bias = sfe_matrix_zeros(1, features);
    bool ok = false;
    if (!sfe_matrices_ok(error, &spread, &scale, &bias))
        goto done;
    for (size_t j = 0; j < features; j++)
        scale.values[j] =
            sqrt(fmax(sfe_dot(sfe_row(spread, j), sfe_row(weights, j), weights.columns), 0) + 1e-8);
    if (trainer->layer == 0 && trainer->recipe->offsets > 0) {
        draw_offsets(trainer->recipe, scale, bias.values);
        if (!sfe_trainer_store_tensor(trainer, "bias", SFE_VECTOR, features, bias.values, error))
            goto done;
    }
    if (!sfe_trainer_store_layer(trainer, &sfe_layer_normalised, weights, error))
        goto done;
    ok = sfe_trainer_store_tensor(trainer, "scale", SFE_VECTOR, features, scale.values, error);
done:
    sfe_matrices_free(&spread, &scale, &bias);
    return ok;
}
