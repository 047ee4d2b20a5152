#include "model/train/layer_trainer.h"

#include "common/random.h"

#include <math.h>

/* One short step is no sign of convergence. */
enum { CONVERGENCE_WINDOW = 5 };

static bool has_converged(const sfe_layer_trainer *trainer) {
    const size_t done = sfe_trainer_iterations(trainer);
    if (done <= CONVERGENCE_WINDOW)
        return false;
    const double *curve = sfe_buffer_data(&trainer->curve);
    const double change = fabs(curve[done - 1 - CONVERGENCE_WINDOW] - curve[done - 1]);
    return change <= CONVERGENCE_WINDOW * trainer->recipe->tolerance * fabs(curve[done - 1]);
}

bool sfe_trainer_record(sfe_layer_trainer *trainer, double objective, sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    if (!isfinite(objective))
        return sfe_fail(error, SFE_E_DATA, "training diverged: the objective is not finite");
    if (!sfe_buffer_append(&trainer->curve, &objective, sizeof objective, error))
        return false;
    sfe_arena scratch = {0};
    const bool has_drifted =
        recipe->drift > 0 &&
        sfe_filter_drift(&scratch, trainer->start, trainer->weights,
                         trainer->data.preprocess->covariance) >= recipe->drift;
    const bool ok = sfe_arena_check(&scratch, error);
    sfe_arena_free(&scratch);
    if (!ok)
        return false;
    const size_t done = sfe_trainer_iterations(trainer), limit = (size_t)recipe->iterations;
    if (has_converged(trainer))
        trainer->stop_reason = "converged";
    else if (has_drifted)
        trainer->stop_reason = "drift limit";
    else if (done >= limit)
        trainer->stop_reason = "iteration limit";
    sfe_monitor_progress(&trainer->data.parallel->monitor, "training",
                         trainer->layer * limit + done, recipe->layer_count * limit);
    if (trainer->stop_reason || !sfe_checkpoint_is_due(trainer->checkpoint))
        return true;
    return sfe_checkpoint_write(trainer->checkpoint, trainer->layer, trainer, error);
}

bool sfe_trainer_iterate(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    while (!trainer->stop_reason) {
        if (!trainer->recipe->learner->iterate(trainer, scratch, error))
            return false;
        sfe_arena_free(scratch);
    }
    return true;
}

void sfe_trainer_store_tensor(const sfe_layer_trainer *trainer, const char *part, size_t rows,
                              size_t columns, const double *values) {
    char key[SFE_NAME_SIZE];
    sfe_tensor_file_add_rounded(trainer->model, sfe_layer_key(key, trainer->layer, part), rows,
                                columns, values);
}

bool sfe_trainer_store_layer(const sfe_layer_trainer *trainer, sfe_arena *scratch,
                             const sfe_layer_kind *kind, sfe_matrix weights, sfe_error *error) {
    const sfe_matrix mean = trainer->data.preprocess->input_mean;
    const sfe_matrix whole = sfe_matmul(scratch, weights, trainer->data.preprocess->prepare);
    char key[SFE_NAME_SIZE];
    sfe_tensor_file_set(trainer->model, sfe_layer_key(key, trainer->layer, "kind"), kind->name);
    sfe_trainer_store_tensor(trainer, "mean", SFE_VECTOR, mean.columns, mean.values);
    sfe_trainer_store_tensor(trainer, "weights", whole.rows, whole.columns, whole.values);
    return sfe_arena_check(scratch, error);
}

/* Gives each feature its own zero crossing. Otherwise all change sign at the mean window, and the
 * encoder's normalising hides how far from that mean a window lies. The scale stays the RMS. */
static void draw_offsets(const sfe_recipe *recipe, double *scale, double *bias, size_t features) {
    sfe_random random = {.state = ~(uint64_t)recipe->seed};
    for (size_t j = 0; j < features; j++) {
        const double offset = recipe->offsets * scale[j] * (2 * sfe_random_uniform(&random) - 1);
        scale[j] = hypot(scale[j], offset);
        bias[j] = offset / scale[j];
    }
}

bool sfe_trainer_store_filters(const sfe_layer_trainer *trainer, sfe_arena *scratch,
                               sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    const size_t features = weights.rows;
    const sfe_matrix spread = sfe_matmul(scratch, weights, trainer->data.preprocess->covariance);
    double *scale = sfe_arena_allocate(scratch, features, sizeof *scale);
    double *bias = sfe_arena_allocate(scratch, features, sizeof *bias);
    if (!sfe_trainer_store_layer(trainer, scratch, &sfe_layer_normalised, weights, error))
        return false;
    for (size_t j = 0; j < features; j++)
        scale[j] = sqrt(fmax(sfe_row_dot(spread, weights, j), 0) + 1e-8);
    if (trainer->layer == 0 && trainer->recipe->offsets > 0) {
        draw_offsets(trainer->recipe, scale, bias, features);
        sfe_trainer_store_tensor(trainer, "bias", SFE_VECTOR, features, bias);
    }
    sfe_trainer_store_tensor(trainer, "scale", SFE_VECTOR, features, scale);
    return true;
}
