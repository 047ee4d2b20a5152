#include "model/train/sequence/minibatch.h"

#include "common/parallel.h"
#include "model/train/sequence/backward.h"

enum { MAX_THREADS = 8 }; /* More take longer to start than they save. */

/* None of its steps can fail. */
typedef struct {
    sfe_minibatch *minibatch;
    sfe_objective objective;
    size_t step;
} pass;

static size_t threads_of(const sfe_minibatch *minibatch) {
    return sfe_min(minibatch->parallel->threads, MAX_THREADS);
}

static size_t scratch_floats(const sfe_minibatch *minibatch) {
    return SFE_CHUNK_ROWS * minibatch->network->widest_stride;
}

bool sfe_minibatch_open(sfe_minibatch *minibatch, sfe_arena *arena, sfe_error *error) {
    const size_t size = minibatch->network->size;
    const size_t count = minibatch->chunk_count = minibatch->sampler->lanes / SFE_CHUNK_LANES;
    minibatch->chunks = sfe_arena_allocate(arena, count, sizeof(sfe_chunk));
    for (size_t c = 0; minibatch->chunks && c < count; c++)
        sfe_chunk_open(&minibatch->chunks[c], arena, minibatch->network);
    minibatch->losses = sfe_arena_allocate(arena, count, sizeof(sfe_losses));
    minibatch->scratch =
        sfe_arena_allocate(arena, threads_of(minibatch) * scratch_floats(minibatch), sizeof(float));
    minibatch->gradient = sfe_arena_allocate(arena, size, sizeof(float));
    if (minibatch->parallel->ranks > 1)
        minibatch->exchange = sfe_arena_allocate(arena, size, sizeof(double));
    return sfe_arena_check(arena, error);
}

SFE_VECTORISED static void scale_window(const sfe_input_scaling *scaling, const float *restrict in,
                                        size_t size, float *restrict out) {
    for (size_t i = 0; i < size; i++)
        out[i] = (in[i] - scaling->mean[i]) * scaling->gain[i];
}

static bool pass_chunk(void *user, size_t worker, size_t index, sfe_error *error SFE_UNUSED) {
    const pass *job = user;
    const sfe_minibatch *minibatch = job->minibatch;
    const sfe_network *network = minibatch->network;
    sfe_chunk *chunk = &minibatch->chunks[index];
    uint16_t targets[SFE_CHUNK_ROWS];
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        const size_t lane = index * SFE_CHUNK_LANES + i % SFE_CHUNK_LANES;
        const size_t frame = job->step * SFE_CHUNK_FRAMES + i / SFE_CHUNK_LANES;
        scale_window(minibatch->scaling, sfe_sampler_window(minibatch->sampler, lane, frame),
                     network->linears[0].inputs, chunk->windows + i * network->window_stride);
        targets[i] = sfe_sampler_target(minibatch->sampler, lane, frame);
    }
    if (job->step == 0)
        sfe_chunk_restart(chunk, network);
    float *scratch = minibatch->scratch + worker * scratch_floats(minibatch);
    minibatch->losses[index] = sfe_objective_pass(job->objective, network, chunk, targets, scratch);
    return true;
}

static bool differentiate_part(void *user, size_t worker SFE_UNUSED, size_t part,
                               sfe_error *error SFE_UNUSED) {
    const pass *job = user;
    const sfe_minibatch *minibatch = job->minibatch;
    const sfe_linear *linears = minibatch->network->linears;
    size_t m = job->objective.first;
    while (part >= sfe_linear_parts(&linears[m]))
        part -= sfe_linear_parts(&linears[m++]);
    sfe_network_gradient(minibatch->network, minibatch->chunks, minibatch->chunk_count, m, part,
                         minibatch->gradient);
    return true;
}

static void sum_gradients(const sfe_minibatch *minibatch, sfe_objective objective) {
    const sfe_linear *first = &minibatch->network->linears[objective.first];
    const sfe_linear *last = &minibatch->network->linears[objective.last];
    const size_t size = last->offset + (sfe_linear_rows(last) + 1) * last->stride - first->offset;
    float *gradient = minibatch->gradient + first->offset;
    for (size_t i = 0; i < size; i++)
        minibatch->exchange[i] = gradient[i];
    sfe_all_reduce(minibatch->parallel, minibatch->exchange, size);
    for (size_t i = 0; i < size; i++)
        gradient[i] = (float)minibatch->exchange[i];
}

static sfe_losses sum_losses(const sfe_minibatch *minibatch) {
    double sums[4] = {0};
    for (size_t c = 0; c < minibatch->chunk_count; c++) {
        sums[0] += minibatch->losses[c].rows;
        sums[1] += minibatch->losses[c].sparse_filtering;
        sums[2] += minibatch->losses[c].labelled;
        sums[3] += minibatch->losses[c].cross_entropy;
    }
    sfe_all_reduce(minibatch->parallel, sums, SFE_COUNT(sums));
    return (sfe_losses){.rows = sums[0],
                        .sparse_filtering = sums[1],
                        .labelled = sums[2],
                        .cross_entropy = sums[3]};
}

sfe_losses sfe_minibatch_run(sfe_minibatch *minibatch, sfe_objective objective, size_t step) {
    pass job = {.minibatch = minibatch, .objective = objective, .step = step};
    size_t parts = 0;
    for (size_t m = objective.first; m <= objective.last; m++)
        parts += sfe_linear_parts(&minibatch->network->linears[m]);
    sfe_parallel(threads_of(minibatch), minibatch->chunk_count, pass_chunk, NULL, &job, NULL);
    sfe_parallel(threads_of(minibatch), parts, differentiate_part, NULL, &job, NULL);
    if (minibatch->exchange)
        sum_gradients(minibatch, objective);
    return sum_losses(minibatch);
}
