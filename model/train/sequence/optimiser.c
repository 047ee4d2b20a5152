#include "model/train/sequence/optimiser.h"

#include "common/parallel.h"
#include "model/train/sequence/muon.h"

#include <math.h>

static const float beta1 = 0.9f, beta2 = 0.999f, momentum = 0.95f;

/* Of the first layer's rate. */
static const double muon_share = 0.7, adam_share = 1.0 / 3;

typedef struct {
    const sfe_optimiser *optimiser;
    const sfe_descent_step *step;
    float *gradient;
} update;

/* Consecutive weights, and how they change. */
typedef struct {
    size_t first, count;
    double rate, decay;
} stretch;

static sfe_muon_shape shape_of(const sfe_linear *linear) {
    return (sfe_muon_shape){
        .rows = sfe_linear_rows(linear), .columns = linear->outputs, .stride = linear->stride};
}

bool sfe_optimiser_open(sfe_optimiser *optimiser, sfe_arena *arena, sfe_error *error) {
    const sfe_network *network = optimiser->network;
    optimiser->means = sfe_arena_allocate(arena, network->size, sizeof(float));
    optimiser->squares = sfe_arena_allocate(arena, network->size, sizeof(float));
    for (size_t m = 1; m < network->layers; m++)
        optimiser->scratch[m] = sfe_arena_allocate(
            arena, sfe_muon_scratch_size(shape_of(&network->linears[m])), sizeof(float));
    return sfe_arena_check(arena, error);
}

SFE_VECTORISED static void decay(const sfe_optimiser *optimiser, stretch part) {
    const float share = (float)(part.rate * part.decay);
    float *restrict weights = optimiser->network->weights + part.first;
    const float *restrict anchor = optimiser->anchor ? optimiser->anchor + part.first : NULL;
    for (size_t i = 0; i < part.count; i++)
        weights[i] -= share * (anchor ? weights[i] - anchor[i] : weights[i]);
}

SFE_VECTORISED static void adam_update(const update *job, stretch part) {
    const sfe_optimiser *optimiser = job->optimiser;
    const double steps = (double)job->step->number + 1;
    const float step_size =
        (float)(part.rate * sqrt(1 - pow(beta2, steps)) / (1 - pow(beta1, steps)));
    decay(optimiser, part);
    const float *restrict gradient = job->gradient + part.first;
    float *restrict means = optimiser->means + part.first;
    float *restrict squares = optimiser->squares + part.first;
    float *restrict weights = optimiser->network->weights + part.first;
#pragma omp simd
    for (size_t i = 0; i < part.count; i++) {
        means[i] = beta1 * means[i] + (1 - beta1) * gradient[i];
        squares[i] = beta2 * squares[i] + (1 - beta2) * gradient[i] * gradient[i];
        weights[i] -= step_size * means[i] / (sqrtf(squares[i]) + 1e-6f);
    }
}

/* The direction has Nesterov's momentum, and the step the RMS of a typical one of Adam's. */
SFE_VECTORISED static void muon_update(const update *job, size_t m, stretch part) {
    const sfe_optimiser *optimiser = job->optimiser;
    const sfe_muon_shape shape = shape_of(&optimiser->network->linears[m]);
    float *restrict direction = job->gradient + part.first;
    float *restrict means = optimiser->means + part.first;
    for (size_t i = 0; i < part.count; i++) {
        means[i] = momentum * means[i] + (1 - momentum) * direction[i];
        direction[i] = momentum * means[i] + (1 - momentum) * direction[i];
    }
    decay(optimiser, part);
    const double gain = -part.rate * 0.2 * sqrt((double)sfe_max(shape.rows, shape.columns));
    sfe_muon_add(optimiser->network->kernel, shape, direction, (float)gain,
                 optimiser->network->weights + part.first, optimiser->scratch[m]);
}

/* A weight whose gradient has always been zero stays as it is. */
static void fix_outputs(const update *job, const sfe_linear *head) {
    for (size_t row = 0; row <= sfe_linear_rows(head); row++)
        memset(job->gradient + head->offset + row * head->stride, 0,
               job->step->fixed_outputs * sizeof(float));
}

/* The layers are taken from the top, since the slowest is there. */
static bool update_linear(void *user, size_t worker SFE_UNUSED, size_t index,
                          sfe_error *error SFE_UNUSED) {
    const update *job = user;
    const sfe_descent_step *step = job->step;
    const size_t m = step->objective.last - index;
    const sfe_linear *linear = &job->optimiser->network->linears[m];
    const bool is_head = m == job->optimiser->network->layers;
    const size_t matrix = sfe_linear_rows(linear) * linear->stride;
    stretch all = {.first = linear->offset,
                   .count = matrix + linear->stride,
                   .rate = m == 0 ? step->rate : adam_share * step->rate,
                   .decay = is_head ? step->head_decay : step->layer_decay};
    if (step->number == 0) {
        memset(job->optimiser->means + all.first, 0, all.count * sizeof(float));
        memset(job->optimiser->squares + all.first, 0, all.count * sizeof(float));
    }
    if (is_head)
        fix_outputs(job, linear);
    if (m > 0 && !is_head) {
        muon_update(job, m, (stretch){all.first, matrix, muon_share * step->rate, all.decay});
        all.first += matrix;
        all.count -= matrix;
    }
    adam_update(job, all);
    return true;
}

void sfe_optimiser_step(const sfe_optimiser *optimiser, const sfe_descent_step *step,
                        float *gradient) {
    update job = {.optimiser = optimiser, .step = step, .gradient = gradient};
    const size_t linears = step->objective.last + 1 - step->objective.first;
    sfe_parallel(optimiser->threads, linears, update_linear, NULL, &job, NULL);
}
