#include "model/train/supervised/optimiser.h"

#include "common/parallel.h"

static const float beta1 = 0.9f, beta2 = 0.999f;

enum { MAX_THREADS = 8 }; /* More take longer to start than they save. */

typedef struct {
    sfe_optimiser *optimiser;
    const sfe_descent_step *step;
    size_t rows; /* in the batch */
    bool goes_back;
} batch_job;

bool sfe_optimiser_open(sfe_optimiser *optimiser, sfe_arena *arena, sfe_error *error) {
    const size_t size = optimiser->network->size;
    for (size_t t = 0; t < SFE_BATCH_TILES; t++)
        sfe_batch_tile_open(&optimiser->tiles[t], arena, optimiser->network);
    optimiser->gradient = sfe_arena_allocate(arena, size, sizeof(float));
    optimiser->means = sfe_arena_allocate(arena, size, sizeof(float));
    optimiser->squares = sfe_arena_allocate(arena, size, sizeof(float));
    if (optimiser->parallel->ranks > 1)
        optimiser->exchange = sfe_arena_allocate(arena, size, sizeof(double));
    return sfe_arena_check(arena, error);
}

/* None of this file's steps can fail. */
static void run(batch_job *job, size_t count, sfe_step *work) {
    const size_t threads = sfe_min(job->optimiser->parallel->threads, MAX_THREADS);
    sfe_parallel(threads, count, work, NULL, job, NULL);
}

static bool pass_tile(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    (void)error;
    const batch_job *job = user;
    const sfe_network *network = job->optimiser->network;
    const sfe_sampler *sampler = job->step->sampler;
    sfe_batch_tile *tile = &job->optimiser->tiles[index];
    const size_t first = index * SFE_BATCH_TILE_ROWS;
    tile->rows = sfe_min(job->rows - first, SFE_BATCH_TILE_ROWS);
    for (size_t i = 0; i < tile->rows; i++)
        tile->states[i] =
            sfe_sampler_window(sampler, (job->step->first_window + first + i) % sampler->count,
                               tile->windows + i * network->window_stride);
    sfe_network_forward(network, job->step->terms, tile);
    if (job->goes_back)
        sfe_network_backward(network, job->step->terms, tile);
    return true;
}

static void pass_batch(batch_job *job, sfe_batch_sums *sums) {
    const size_t tiles = sfe_divide_up(job->rows, SFE_BATCH_TILE_ROWS);
    run(job, tiles, pass_tile);
    for (const sfe_batch_tile *tile = job->optimiser->tiles; tile < job->optimiser->tiles + tiles;
         tile++) {
        sums->rows += (double)tile->rows;
        sums->cross_entropy += tile->cross_entropy;
        sums->sparse_filtering += tile->sparse_filtering;
        sums->right += tile->right;
    }
}

static sfe_batch_sums over_ranks(const sfe_optimiser *optimiser, sfe_batch_sums own) {
    double all[] = {own.rows, own.cross_entropy, own.sparse_filtering, own.right};
    sfe_all_reduce(optimiser->parallel, all, SFE_COUNT(all));
    return (sfe_batch_sums){
        .rows = all[0], .cross_entropy = all[1], .sparse_filtering = all[2], .right = all[3]};
}

static size_t parts_of(const sfe_linear *linear) {
    return sfe_divide_up(linear->inputs + 1, SFE_MAX_WEIGHT_ROWS);
}

static sfe_weight_rows part_at(const batch_job *job, size_t index) {
    const sfe_linear *linears = job->optimiser->network->linears;
    size_t m = job->step->terms.first;
    while (index >= parts_of(&linears[m]))
        index -= parts_of(&linears[m++]);
    const size_t first = index * SFE_MAX_WEIGHT_ROWS;
    return (sfe_weight_rows){.linear = m,
                             .first = first,
                             .count = sfe_min(SFE_MAX_WEIGHT_ROWS, linears[m].inputs + 1 - first)};
}

SFE_VECTORISED static void adam_update(const batch_job *job, sfe_weight_rows rows) {
    const sfe_optimiser *optimiser = job->optimiser;
    const sfe_linear *linear = &optimiser->network->linears[rows.linear];
    const size_t first = linear->offset + rows.first * linear->stride;
    const double rate = rows.linear == 0 ? job->step->rate : job->step->rate / 3;
    const double steps = (double)job->step->number + 1;
    const float step_size = (float)(rate * sqrt(1 - pow(beta2, steps)) / (1 - pow(beta1, steps)));
    const bool is_head = rows.linear == optimiser->network->layers;
    const float kept =
        (float)(1 - rate * (is_head ? job->step->head_decay : job->step->layer_decay));
    const float *restrict gradient = optimiser->gradient + first;
    float *restrict means = optimiser->means + first;
    float *restrict squares = optimiser->squares + first;
    float *restrict weights = optimiser->network->weights + first;
    if (job->step->number == 0) {
        memset(means, 0, rows.count * linear->stride * sizeof *means);
        memset(squares, 0, rows.count * linear->stride * sizeof *squares);
    }
#pragma omp simd
    for (size_t i = 0; i < rows.count * linear->stride; i++) {
        means[i] = beta1 * means[i] + (1 - beta1) * gradient[i];
        squares[i] = beta2 * squares[i] + (1 - beta2) * gradient[i] * gradient[i];
        weights[i] = kept * weights[i] - step_size * means[i] / (sqrtf(squares[i]) + 1e-6f);
    }
}

static bool update_part(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    (void)error;
    adam_update(user, part_at(user, index));
    return true;
}

/* With no other rank to wait for, the weights are updated while their gradient is in the cache. */
static bool differentiate_part(void *user, size_t worker, size_t index, sfe_error *error) {
    const batch_job *job = user;
    const sfe_optimiser *optimiser = job->optimiser;
    sfe_network_gradient(optimiser->network, optimiser->tiles, SFE_BATCH_TILES, part_at(job, index),
                         optimiser->gradient);
    return optimiser->exchange || update_part(user, worker, index, error);
}

static void sum_gradients(const sfe_optimiser *optimiser, sfe_objective_terms terms) {
    const sfe_linear *first = &optimiser->network->linears[terms.first];
    const sfe_linear *last = &optimiser->network->linears[terms.last];
    const size_t size = last->offset + (last->inputs + 1) * last->stride - first->offset;
    float *gradient = optimiser->gradient + first->offset;
    for (size_t i = 0; i < size; i++)
        optimiser->exchange[i] = gradient[i];
    sfe_all_reduce(optimiser->parallel, optimiser->exchange, size);
    for (size_t i = 0; i < size; i++)
        gradient[i] = (float)optimiser->exchange[i];
}

sfe_batch_sums sfe_optimiser_step(sfe_optimiser *optimiser, const sfe_descent_step *step) {
    batch_job job = {
        .optimiser = optimiser, .step = step, .rows = SFE_BATCH_ROWS, .goes_back = true};
    sfe_batch_sums sums = {0};
    size_t parts = 0;
    for (size_t m = step->terms.first; m <= step->terms.last; m++)
        parts += parts_of(&optimiser->network->linears[m]);
    pass_batch(&job, &sums);
    run(&job, parts, differentiate_part);
    if (optimiser->exchange) {
        sum_gradients(optimiser, step->terms);
        run(&job, parts, update_part);
    }
    return over_ranks(optimiser, sums);
}

sfe_batch_sums sfe_optimiser_score(sfe_optimiser *optimiser, const sfe_sampler *sampler) {
    sfe_descent_step step = {.terms.last = optimiser->network->layers, .sampler = sampler};
    sfe_batch_sums sums = {0};
    for (; step.first_window < sampler->count; step.first_window += SFE_BATCH_ROWS) {
        const size_t rows = sfe_min(sampler->count - step.first_window, SFE_BATCH_ROWS);
        pass_batch(&(batch_job){.optimiser = optimiser, .step = &step, .rows = rows}, &sums);
    }
    return over_ranks(optimiser, sums);
}
