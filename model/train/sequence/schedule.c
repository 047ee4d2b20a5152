#include "model/train/sequence/schedule.h"

#include <math.h>

enum { WARM_UP_STEPS = 100, HEAD_STEPS = 300, MAX_REFIT_STEPS = 1000 };
enum { MIN_REFIT_STEPS = 20 }; /* Fewer would have no warm-up. */

/* The decay times the number of steps, so that a run of any length forgets its early steps alike.
 */
static const double run_decay = 2400, max_decay = 0.25;

/* The head decays this many times as fast. A head of small weights is confident only if the
 * features put their length into the directions that distinguish phones. That is also what a
 * classifier with few examples needs. */
static const double head_decay_factor = 4;

size_t sfe_schedule_start_steps(const sfe_schedule *schedule) {
    if (schedule->origin == SFE_FROM_SCRATCH)
        return schedule->layers * schedule->pretraining;
    return schedule->origin == SFE_FROM_LAYERS || schedule->new_outputs ? HEAD_STEPS : 0;
}

size_t sfe_schedule_total_steps(const sfe_schedule *schedule) {
    return sfe_schedule_start_steps(schedule) + schedule->steps;
}

/* They are 15% of the steps apart, so that the targets are settled while the rate is still high. */
size_t sfe_schedule_retargets(const sfe_schedule *schedule, size_t steps) {
    const size_t joint = steps - sfe_min(steps, sfe_schedule_start_steps(schedule));
    return sfe_min(1 + 100 * joint / (15 * schedule->steps), SFE_RETARGETS);
}

/* The rate warms up, and falls linearly over the last 60%. */
static double share_of_rate(size_t number, size_t steps) {
    const double rise = (double)(number + 1) / fmin(WARM_UP_STEPS, (double)steps / 10);
    return fmin(fmin(rise, (1 - (double)number / (double)steps) / 0.6), 1);
}

/* A head's new outputs are trained alone at first, since their errors would undo the layers. */
static sfe_descent_step start_step(const sfe_schedule *schedule, size_t index) {
    const size_t head = schedule->layers;
    if (schedule->origin != SFE_FROM_SCRATCH)
        return (sfe_descent_step){.objective = {.first = head, .last = head},
                                  .fixed_outputs = schedule->kept_outputs,
                                  .number = index,
                                  .rate = schedule->rate};
    const size_t layer = index / schedule->pretraining;
    return (sfe_descent_step){.objective = {.first = layer, .last = layer, .sparsity = 1},
                              .number = index % schedule->pretraining,
                              .rate = schedule->rate};
}

static sfe_descent_step joint_step(const sfe_schedule *schedule, size_t number, size_t steps) {
    const double freedom = schedule->origin == SFE_FROM_WHOLE ? schedule->freedom : 1;
    const double decay = fmin(run_decay / (double)steps, max_decay);
    return (sfe_descent_step){
        .objective = {.last = schedule->layers, .sparsity = schedule->sparsity},
        .number = number,
        .rate = share_of_rate(number, steps) * freedom * schedule->rate,
        .layer_decay = decay,
        .head_decay = head_decay_factor * decay};
}

/* With no decay, the posteriors become sharp again. The sparsity moves no weight of the head, and
 * stays so that the epochs' losses can be compared. */
static sfe_descent_step refit_step(const sfe_schedule *schedule, size_t number, size_t steps) {
    const size_t head = schedule->layers;
    return (sfe_descent_step){
        .objective = {.first = head, .last = head, .sparsity = schedule->sparsity},
        .number = number,
        .rate = share_of_rate(number, steps) * schedule->rate};
}

/* A whole model's head decays towards what it was, so its posteriors are not blurred. */
static size_t refit_steps(const sfe_schedule *schedule) {
    const size_t tenth = schedule->steps / 10;
    if (schedule->drops_head || schedule->origin == SFE_FROM_WHOLE || tenth < MIN_REFIT_STEPS)
        return 0;
    return sfe_min(tenth, MAX_REFIT_STEPS);
}

sfe_descent_step sfe_schedule_step(const sfe_schedule *schedule, size_t index) {
    const size_t start = sfe_schedule_start_steps(schedule), refit = refit_steps(schedule);
    const size_t joint = schedule->steps - refit;
    if (index < start)
        return start_step(schedule, index);
    if (index < start + joint)
        return joint_step(schedule, index - start, joint);
    return refit_step(schedule, index - start - joint, refit);
}
