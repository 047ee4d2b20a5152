#include "model/train/layer_trainer.h"

#include "model/train/checkpoint.h"
#include "model/train/init.h"
#include "model/train/offsets.h"

#include <math.h>

/* One short step is no sign of convergence. */
enum { LATELY = 5 };

bool sfe_lesson_record(sfe_lesson *lesson, double objective, sfe_error *error) {
    if (!isfinite(objective))
        return sfe_fail(error, SFE_E_DATA, "training diverged: the objective is not finite");
    if (!sfe_buffer_append(&lesson->curve, &objective, sizeof objective, error))
        return false;
    double drift = 0;
    if (lesson->recipe->drift > 0 && !sfe_start_drift(lesson, &drift, error))
        return false;
    const double *curve = sfe_buffer_data(&lesson->curve);
    const size_t done = sfe_lesson_iterations(lesson), limit = (size_t)lesson->recipe->iterations;
    if (done > LATELY && fabs(curve[done - 1 - LATELY] - objective) <=
                             LATELY * lesson->recipe->tolerance * fabs(objective))
        lesson->stop_reason = "converged";
    else if (drift > 0 && drift >= lesson->recipe->drift)
        lesson->stop_reason = "drift limit";
    else if (done >= limit)
        lesson->stop_reason = "iteration limit";
    sfe_monitor_progress(&lesson->data.crew->monitor, "training", lesson->layer * limit + done,
                         lesson->recipe->layer_count * limit);
    return lesson->stop_reason || sfe_checkpoint_if_due(lesson, error);
}

bool sfe_lesson_store_tensor(const sfe_lesson *lesson, const char *part, size_t rows,
                             size_t columns, const double *values, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    return sfe_archive_add_rounded(lesson->model, sfe_layer_key(key, lesson->layer, part), rows,
                                   columns, values, error);
}

/* `whole` has the preparation multiplied in. */
static bool store_projection(const sfe_lesson *lesson, const sfe_layer_kind *kind, sfe_matrix whole,
                             sfe_matrix mean, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    return sfe_archive_set(lesson->model, sfe_layer_key(key, lesson->layer, "kind"), kind->name,
                           error) &&
           sfe_lesson_store_tensor(lesson, "mean", SFE_VECTOR, mean.columns, mean.values, error) &&
           sfe_lesson_store_tensor(lesson, "weights", whole.rows, whole.columns, whole.values,
                                   error);
}

bool sfe_lesson_store_layer(const sfe_lesson *lesson, const sfe_layer_kind *kind,
                            sfe_matrix weights, sfe_error *error) {
    const sfe_space *space = lesson->data.space;
    sfe_matrix whole = sfe_times(weights, space->prepare);
    const bool ok = sfe_matrix_ok(whole, error) &&
                    store_projection(lesson, kind, whole, space->input_mean, error);
    sfe_matrix_free(&whole);
    return ok;
}

bool sfe_lesson_store_filters(const sfe_lesson *lesson, sfe_error *error) {
    const sfe_space *space = lesson->data.space;
    const sfe_matrix weights = lesson->weights;
    sfe_matrix spread = sfe_times(weights, space->covariance);
    sfe_matrix whole = sfe_times(weights, space->prepare);
    sfe_matrix mean = sfe_matrix_copy(space->input_mean);
    sfe_matrix scale = sfe_matrix_zeros(1, weights.rows);
    bool ok = sfe_matrix_ok(spread, error) && sfe_matrix_ok(whole, error) &&
              sfe_matrix_ok(mean, error) && sfe_matrix_ok(scale, error);
    for (size_t j = 0; ok && j < weights.rows; j++)
        scale.values[j] =
            sqrt(fmax(sfe_dot(sfe_row(spread, j), sfe_row(weights, j), weights.columns), 0) + 1e-8);
    if (ok && lesson->layer == 0 && lesson->recipe->offsets > 0)
        sfe_offsets_add(lesson->recipe, whole, mean.values, scale.values);
    ok = ok && store_projection(lesson, &sfe_layer_normalised, whole, mean, error) &&
         sfe_lesson_store_tensor(lesson, "scale", SFE_VECTOR, weights.rows, scale.values, error);
    sfe_matrices_free(&spread, &whole, &mean, &scale);
    return ok;
}
