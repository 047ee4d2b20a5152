#include "model/train/supervised/descent.h"

#include "model/train/checkpoint.h"

typedef struct {
    const char *name;
    float *values;
    size_t count;
} state_part;

enum { STATE_PARTS = 6 };

static state_part part_of_state(sfe_descent *descent, size_t index) {
    const sfe_optimiser *optimiser = descent->optimiser;
    const size_t size = optimiser->network->size;
    return (state_part[STATE_PARTS]){
        {"weights", optimiser->network->weights, size},
        {"means", optimiser->means, size},
        {"squares", optimiser->squares, size},
        {"losses", descent->losses, descent->epochs},
        {"accuracies", descent->accuracies, descent->epochs},
        {"epoch_loss", &descent->epoch_loss, 1},
    }[index];
}

static void add_state(void *descent, sfe_tensor_file *file) {
    for (size_t i = 0; i < STATE_PARTS; i++) {
        const state_part part = part_of_state(descent, i);
        sfe_tensor_file_add_copy(file, part.name, SFE_VECTOR, part.count, part.values);
    }
}

/* The caller frees the file whatever the outcome. */
static bool resume(sfe_descent *descent, const sfe_checkpoint *checkpoint, sfe_tensor_file *file,
                   sfe_error *error) {
    const size_t total = sfe_schedule_total_steps(&descent->schedule);
    if (!sfe_checkpoint_read(checkpoint, file, total, &descent->step, error))
        return false;
    for (size_t i = 0; i < STATE_PARTS; i++) {
        const state_part part = part_of_state(descent, i);
        const sfe_tensor *tensor =
            sfe_tensor_file_find(file, part.name, SFE_VECTOR, part.count, error);
        if (!tensor)
            return sfe_fail_at(error, "%s", checkpoint->path);
        memcpy(part.values, tensor->values, sfe_tensor_bytes(tensor));
    }
    return true;
}

static void end_epoch(sfe_descent *descent, size_t epoch) {
    const sfe_batch_sums sums = sfe_optimiser_score(descent->optimiser, descent->held_out);
    descent->losses[epoch] = descent->epoch_loss / (float)descent->epoch_steps;
    descent->accuracies[epoch] = (float)(100 * sums.right / fmax(sums.rows, 1));
    descent->epoch_loss = 0;
    sfe_monitor_inform(&descent->optimiser->parallel->monitor,
                       "epoch %zu of %zu: loss %.3f, %.1f%% of held-out frames right", epoch + 1,
                       descent->epochs, descent->losses[epoch], descent->accuracies[epoch]);
}

/* Guessing costs the logarithm of the number of states. */
static bool has_diverged(const sfe_descent *descent, sfe_batch_sums sums) {
    const sfe_network *network = descent->optimiser->network;
    const double guessing = log((double)network->linears[network->layers].outputs);
    return !isfinite(sums.sparse_filtering) || !(sums.cross_entropy / sums.rows < 20 * guessing);
}

static bool draw_for_step(const sfe_descent *descent, sfe_descent_step *step, sfe_error *error) {
    sfe_sampler *sampler = descent->training;
    const size_t round_steps = sfe_max(sfe_sampler_round_size(sampler) / SFE_BATCH_ROWS, 1);
    const size_t round = descent->step / round_steps;
    step->sampler = sampler;
    step->first_window = descent->step % round_steps * SFE_BATCH_ROWS;
    if (round != sampler->round && !sfe_sampler_draw(sampler, round, error))
        return false;
    if (sampler->count == 0)
        return sfe_fail(error, SFE_E_DATA, "too little of the audio has labels");
    return true;
}

static bool take_step(sfe_descent *descent, sfe_error *error) {
    sfe_descent_step step = sfe_schedule_step(&descent->schedule, descent->step);
    if (!draw_for_step(descent, &step, error))
        return false;
    const sfe_batch_sums sums = sfe_optimiser_step(descent->optimiser, &step);
    if (has_diverged(descent, sums))
        return sfe_fail(error, SFE_E_MODEL,
                        "training diverged at step %zu; try a --learning-rate under %g",
                        descent->step + 1, descent->schedule.rate);
    const size_t start = sfe_schedule_start_steps(&descent->schedule);
    if (descent->step++ < start)
        return true;
    descent->epoch_loss += (float)((sums.cross_entropy + sums.sparse_filtering) / sums.rows);
    const size_t done = descent->step - start;
    if (done % descent->epoch_steps == 0)
        end_epoch(descent, done / descent->epoch_steps - 1);
    return true;
}

bool sfe_descent_run(sfe_descent *descent, sfe_error *error) {
    const sfe_monitor *monitor = &descent->optimiser->parallel->monitor;
    const size_t total = sfe_schedule_total_steps(&descent->schedule);
    sfe_checkpoint checkpoint = {.path = descent->recipe->checkpoint,
                                 .is_writer = descent->optimiser->parallel->rank == 0,
                                 .model = descent->model,
                                 .fingerprint = descent->fingerprint,
                                 .progress_key = "step",
                                 .add_state = add_state};
    sfe_tensor_file file = {0};
    const bool is_ready = !descent->recipe->resume || resume(descent, &checkpoint, &file, error);
    sfe_tensor_file_free(&file);
    if (!is_ready)
        return false;
    while (descent->step < total) {
        if (!take_step(descent, error))
            return false;
        sfe_monitor_progress(monitor, "training", descent->step, total);
        const bool goes_on = sfe_monitor_check_cancel(monitor, error);
        const bool saves = !goes_on || sfe_checkpoint_is_due(&checkpoint);
        if (saves && !sfe_checkpoint_write(&checkpoint, descent->step, descent, error))
            return false;
        if (!goes_on)
            return false;
    }
    return true;
}
