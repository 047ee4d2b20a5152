#include "model/train/supervised/schedule.h"

#include <math.h>

enum { WARM_UP_STEPS = 100, HEAD_STEPS = 300, MAX_REFIT_STEPS = 3000 };
enum { MIN_REFIT_STEPS = 20 }; /* Fewer would have no warm-up. */

/* A head of small weights is confident only if the features put their length into the directions
 * that distinguish phones. That is also what a classifier with few examples needs. */
static const double head_decay = 0.3;
static const double layer_decay = 0.03;

size_t sfe_schedule_start_steps(const sfe_schedule *schedule) {
    return schedule->adapts ? HEAD_STEPS : schedule->layers * schedule->pretraining;
}

size_t sfe_schedule_total_steps(const sfe_schedule *schedule) {
    return sfe_schedule_start_steps(schedule) + schedule->steps;
}

/* The rate warms up, and falls linearly over the second half. */
static double share_of_rate(size_t number, size_t steps) {
    const double rise = (double)(number + 1) / fmin(WARM_UP_STEPS, (double)steps / 10);
    return fmin(fmin(rise, 2 * (1 - (double)number / (double)steps)), 1);
}

/* A new head is trained alone at first, since its errors would undo the layers. */
static sfe_descent_step start_step(const sfe_schedule *schedule, size_t index) {
    const size_t head = schedule->layers;
    if (schedule->adapts)
        return (sfe_descent_step){
            .terms = {.first = head, .last = head}, .number = index, .rate = schedule->rate};
    const size_t layer = index / schedule->pretraining;
    return (sfe_descent_step){.terms = {.first = layer, .last = layer, .sparsity = 1},
                              .number = index % schedule->pretraining,
                              .rate = schedule->rate};
}

static sfe_descent_step joint_step(const sfe_schedule *schedule, size_t number, size_t steps) {
    return (sfe_descent_step){.terms = {.last = schedule->layers, .sparsity = schedule->sparsity},
                              .number = number,
                              .rate = share_of_rate(number, steps) * schedule->rate,
                              .layer_decay = layer_decay,
                              .head_decay = head_decay};
}

/* With no decay, the posteriors become sharp again. The sparsity moves no weight of the head, and
 * stays so that the epochs' losses can be compared. */
static sfe_descent_step refit_step(const sfe_schedule *schedule, size_t number, size_t steps) {
    const size_t head = schedule->layers;
    return (sfe_descent_step){
        .terms = {.first = head, .last = head, .sparsity = schedule->sparsity},
        .number = number,
        .rate = share_of_rate(number, steps) * schedule->rate};
}

sfe_descent_step sfe_schedule_step(const sfe_schedule *schedule, size_t index) {
    const size_t start = sfe_schedule_start_steps(schedule), tenth = schedule->steps / 10;
    const size_t refit = tenth < MIN_REFIT_STEPS ? 0 : sfe_min(tenth, MAX_REFIT_STEPS);
    const size_t joint = schedule->steps - refit;
    if (index < start)
        return start_step(schedule, index);
    if (index < start + joint)
        return joint_step(schedule, index - start, joint);
    return refit_step(schedule, index - start - joint, refit);
}
