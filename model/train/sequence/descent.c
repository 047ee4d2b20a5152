#include "model/train/sequence/descent.h"

#include "model/train/checkpoint.h"

typedef struct {
    const char *name;
    float *values; /* NULL if the run has no such part */
    size_t count;
} state_part;

enum { STATE_PARTS = 12 };

static state_part part_of_state(sfe_descent *descent, size_t index) {
    const sfe_optimiser *optimiser = descent->optimiser;
    const size_t size = optimiser->network->size;
    return (state_part[STATE_PARTS]){
        {"weights", optimiser->network->weights, size},
        {"means", optimiser->means, size},
        {"squares", optimiser->squares, size},
        {"losses", descent->losses, descent->plan->epochs},
        {"accuracies", descent->accuracies, descent->plan->epochs},
        {"epoch_loss", &descent->epoch_loss, 1},
        {"anchor", descent->anchor, size},
        {"best_weights", descent->best_weights, size},
        {"best_loss", &descent->best_loss, 1},
        {"best_epoch", &descent->best_epoch, 1},
        {"teacher_weights", descent->teacher_weights, size},
        {"retargets", &descent->retargets, 1},
    }[index];
}

static void add_state(void *descent, sfe_tensor_file *file) {
    for (size_t i = 0; i < STATE_PARTS; i++) {
        const state_part part = part_of_state(descent, i);
        if (part.values)
            sfe_tensor_file_add_copy(file, part.name, SFE_VECTOR, part.count, part.values);
    }
}

/* The caller frees the file whatever the outcome. */
static bool resume(sfe_descent *descent, const sfe_checkpoint *checkpoint, sfe_tensor_file *file,
                   sfe_error *error) {
    const size_t total = sfe_schedule_total_steps(&descent->plan->schedule);
    if (!sfe_checkpoint_read(checkpoint, file, total, &descent->step, error))
        return false;
    for (size_t i = 0; i < STATE_PARTS; i++) {
        const state_part part = part_of_state(descent, i);
        if (!part.values)
            continue;
        const sfe_tensor *tensor =
            sfe_tensor_file_find(file, part.name, SFE_VECTOR, part.count, error);
        if (!tensor)
            return sfe_fail_at(error, "%s", checkpoint->path);
        memcpy(part.values, tensor->values, sfe_tensor_bytes(tensor));
    }
    return true;
}

static bool judge(sfe_descent *descent, size_t epoch, sfe_judgement *judgement, sfe_error *error) {
    const sfe_network *network = descent->optimiser->network;
    if (!descent->judge(descent->user, judgement, error))
        return false;
    if (descent->best_weights && (epoch == 0 || judgement->loss < descent->best_loss)) {
        memcpy(descent->best_weights, network->weights, network->size * sizeof(float));
        descent->best_loss = judgement->loss;
        descent->best_epoch = (float)epoch;
    }
    return true;
}

static void swap_weights(const sfe_descent *descent, float *others) {
    const sfe_network *network = descent->optimiser->network;
    for (size_t i = 0; i < network->size; i++) {
        const float own = network->weights[i];
        network->weights[i] = others[i];
        others[i] = own;
    }
}

/* Losses can be compared only on the same targets. */
static bool judge_best_again(sfe_descent *descent, sfe_error *error) {
    sfe_judgement judgement = {0};
    swap_weights(descent, descent->best_weights);
    const bool ok = descent->judge(descent->user, &judgement, error);
    swap_weights(descent, descent->best_weights);
    descent->best_loss = judgement.loss;
    return ok;
}

static bool retarget_if_due(sfe_descent *descent, sfe_error *error) {
    const sfe_network *network = descent->optimiser->network;
    const sfe_schedule *schedule = &descent->plan->schedule;
    const size_t due = sfe_schedule_retargets(schedule, descent->step);
    const bool has_teacher = due > 1 || schedule->origin == SFE_FROM_WHOLE;
    if (!descent->retarget || !has_teacher || due == (size_t)descent->retargets)
        return true;
    descent->retargets = (float)due;
    memcpy(descent->teacher_weights, network->weights, network->size * sizeof(float));
    if (!descent->retarget(descent->user, due == SFE_RETARGETS, error))
        return false;
    return !descent->best_weights || descent->step == 0 || judge_best_again(descent, error);
}

/* A checkpoint has no targets, since each rank has its own. */
static bool restore_targets(sfe_descent *descent, sfe_error *error) {
    if (!descent->retarget || descent->retargets == 0)
        return true;
    swap_weights(descent, descent->teacher_weights);
    const bool ok = descent->retarget(descent->user, descent->retargets == SFE_RETARGETS, error);
    swap_weights(descent, descent->teacher_weights);
    return ok;
}

/* New outputs have been trained by now, so they are part of what must not get worse. */
static bool mark_start(sfe_descent *descent, sfe_error *error) {
    const sfe_network *network = descent->optimiser->network;
    const bool is_due = descent->step == sfe_schedule_start_steps(&descent->plan->schedule);
    sfe_judgement judgement;
    if (!descent->anchor || !is_due)
        return true;
    memcpy(descent->anchor, network->weights, network->size * sizeof(float));
    if (!judge(descent, 0, &judgement, error))
        return false;
    sfe_monitor_inform(&descent->minibatch->parallel->monitor,
                       "at the start, %.1f%% of held-out frames right", judgement.accuracy);
    return true;
}

static bool begin(sfe_descent *descent, const sfe_checkpoint *checkpoint, sfe_error *error) {
    if (!descent->recipe->resume)
        return retarget_if_due(descent, error) && mark_start(descent, error);
    sfe_tensor_file file = {0};
    const bool ok = resume(descent, checkpoint, &file, error);
    sfe_tensor_file_free(&file);
    if (!ok || !restore_targets(descent, error))
        return false;
    return retarget_if_due(descent, error);
}

/* `epoch` counts from 1. */
static bool end_epoch(sfe_descent *descent, size_t epoch, sfe_error *error) {
    sfe_judgement judgement = {0};
    char held_out[64] = "";
    if (descent->judge && !judge(descent, epoch, &judgement, error))
        return false;
    if (descent->judge)
        snprintf(held_out, sizeof held_out, ", %.1f%% of held-out frames right",
                 judgement.accuracy);
    descent->losses[epoch - 1] = descent->epoch_loss / (float)descent->plan->epoch_steps;
    descent->accuracies[epoch - 1] = judgement.accuracy;
    descent->epoch_loss = 0;
    sfe_monitor_inform(&descent->minibatch->parallel->monitor, "epoch %zu of %zu: loss %.3f%s",
                       epoch, descent->plan->epochs, descent->losses[epoch - 1], held_out);
    return true;
}

/* Guessing costs the logarithm of the number of outputs. */
static bool has_diverged(const sfe_descent *descent, double loss) {
    return !(loss <
             20 * log((double)descent->plan->shape.outputs) + descent->plan->schedule.sparsity);
}

static bool take_step(sfe_descent *descent, sfe_error *error) {
    const sfe_plan *plan = descent->plan;
    const sfe_descent_step step = sfe_schedule_step(&plan->schedule, descent->step);
    const sfe_losses sums =
        sfe_minibatch_run(descent->minibatch, step.objective, descent->step % SFE_ROUND_STEPS);
    const double loss =
        sums.cross_entropy / fmax(sums.labelled, 1) + sums.sparse_filtering / sums.rows;
    if (has_diverged(descent, loss))
        return sfe_fail(error, SFE_E_MODEL,
                        "training diverged at step %zu; try a --learning-rate under %g",
                        descent->step + 1, plan->schedule.rate);
    sfe_optimiser_step(descent->optimiser, &step, descent->minibatch->gradient);
    const size_t start = sfe_schedule_start_steps(&plan->schedule);
    if (descent->step++ < start)
        return mark_start(descent, error);
    descent->epoch_loss += (float)loss;
    const size_t done = descent->step - start;
    return done % plan->epoch_steps != 0 || end_epoch(descent, done / plan->epoch_steps, error);
}

static bool take_round(sfe_descent *descent, size_t total, sfe_error *error) {
    const size_t round = descent->step / SFE_ROUND_STEPS;
    if (!sfe_sampler_draw(descent->sampler, round, error))
        return false;
    while (descent->step < sfe_min((round + 1) * SFE_ROUND_STEPS, total)) {
        if (!take_step(descent, error))
            return false;
        sfe_monitor_progress(&descent->minibatch->parallel->monitor, "training", descent->step,
                             total);
    }
    return true;
}

/* A checkpoint lies between two rounds, where no rank's chunks carry anything over. */
bool sfe_descent_run(sfe_descent *descent, const char *fingerprint, sfe_error *error) {
    const sfe_parallel_context *parallel = descent->minibatch->parallel;
    const sfe_network *network = descent->optimiser->network;
    const size_t total = sfe_schedule_total_steps(&descent->plan->schedule);
    sfe_checkpoint checkpoint = {.path = descent->recipe->checkpoint,
                                 .is_writer = parallel->rank == 0,
                                 .model = descent->model,
                                 .fingerprint = fingerprint,
                                 .progress_key = "step",
                                 .add_state = add_state};
    if (!begin(descent, &checkpoint, error))
        return false;
    while (descent->step < total) {
        if (!take_round(descent, total, error))
            return false;
        const bool goes_on = sfe_monitor_check_cancel(&parallel->monitor, error);
        const bool saves = !goes_on || sfe_checkpoint_is_due(&checkpoint);
        if (saves && !sfe_checkpoint_write(&checkpoint, descent->step, descent, error))
            return false;
        if (!goes_on || !retarget_if_due(descent, error))
            return false;
    }
    if (descent->best_weights)
        memcpy(network->weights, descent->best_weights, network->size * sizeof(float));
    return true;
}
