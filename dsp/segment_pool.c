#include "dsp/segment_pool.h"

#include "dsp/simd.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

static const double boundary_seconds = 0.02;

typedef struct {
    size_t first, stop; /* frames */
} region;

struct sfe_segment_pool {
    sfe_frontend framing;
    const sfe_segment *segments;
    size_t count, next;
    sfe_sink vectors;

    size_t width;
    float *vector; /* the next segment's sums */
    sfe_buffer frames;
    size_t dropped, summed, received; /* frames */
};

/* The frames centred in [from, to) samples, or else the nearest one. */
static region region_of(const sfe_segment_pool *pool, double from, double to) {
    const double half = (double)pool->framing.frame_length / 2;
    const double shift = (double)pool->framing.frame_shift;
    double first = ceil((from - half) / shift), stop = ceil((to - half) / shift);
    if (stop <= first) {
        first = floor(((from + to) / 2 - half) / shift + 0.5);
        stop = first + 1;
    }
    first = fmax(first, 0);
    return (region){.first = (size_t)first, .stop = (size_t)fmax(stop, first + 1)};
}

/* Returns the segment's duration in seconds. */
static double find_regions(const sfe_segment_pool *pool, size_t index,
                           region regions[SFE_POOL_REGIONS]) {
    const double rate = (double)pool->framing.rate, boundary = round(boundary_seconds * rate);
    const sfe_segment segment = pool->segments[index];
    const double start = round(segment.start * rate), end = round(segment.end * rate);
    const double length = fmax(end - start, 1), a = start + 0.3 * length, b = start + 0.7 * length;
    regions[0] = region_of(pool, start - boundary, start + boundary);
    regions[1] = region_of(pool, start, a);
    regions[2] = region_of(pool, a, b);
    regions[3] = region_of(pool, b, end);
    regions[4] = region_of(pool, end - boundary, end + boundary);
    return length / rate;
}

static const float *frame_at(const sfe_segment_pool *pool, size_t t) {
    return (const float *)sfe_buffer_data(&pool->frames) + (t - pool->dropped) * pool->width;
}

static void add_new_frames(const sfe_segment_pool *pool, region r, float *sum) {
    for (size_t t = sfe_max(r.first, pool->summed); t < sfe_min(r.stop, pool->received); t++) {
        const float *frame = frame_at(pool, t);
        for (size_t k = 0; k < pool->width; k++)
            sum[k] += frame[k];
    }
}

/* A region past the end takes the last frame. */
static void average(const sfe_segment_pool *pool, region r, float *sum) {
    const float *last = frame_at(pool, pool->received - 1);
    for (size_t k = 0; k < pool->width; k++)
        sum[k] = r.first < pool->received
                     ? sum[k] / (float)(sfe_min(r.stop, pool->received) - r.first)
                     : sum[k] + last[k];
}

static bool emit(sfe_segment_pool *pool, const region *regions, double duration, sfe_error *error) {
    const size_t width = sfe_segment_pool_width(pool->width);
    for (size_t i = 0; i < SFE_POOL_REGIONS; i++)
        average(pool, regions[i], pool->vector + i * pool->width);
    pool->vector[width - 1] = (float)log(duration);
    const bool ok = pool->vectors.take(pool->vectors.user, pool->vector, 1, width, error);
    memset(pool->vector, 0, width * sizeof *pool->vector);
    pool->summed = 0;
    return ok;
}

/* The next segment has its sums, so only those after it need frames. One is kept to spare, for a
 * region that falls back on its nearest. */
static void drop_used_frames(sfe_segment_pool *pool) {
    region regions[SFE_POOL_REGIONS] = {{.first = SIZE_MAX}};
    if (pool->next + 1 < pool->count)
        find_regions(pool, pool->next + 1, regions);
    const size_t needed_from = sfe_min(regions[0].first, pool->received);
    if (needed_from <= pool->dropped + 1)
        return;
    sfe_buffer_drop(&pool->frames, (needed_from - 1 - pool->dropped) * pool->width * sizeof(float));
    pool->dropped = needed_from - 1;
}

static bool emit_ready(sfe_segment_pool *pool, bool at_end, sfe_error *error) {
    for (; pool->next < pool->count; pool->next++) {
        region regions[SFE_POOL_REGIONS];
        const double duration = find_regions(pool, pool->next, regions);
        for (size_t i = 0; i < SFE_POOL_REGIONS; i++)
            add_new_frames(pool, regions[i], pool->vector + i * pool->width);
        pool->summed = pool->received;
        if (!at_end && regions[SFE_POOL_REGIONS - 1].stop + 1 > pool->received)
            break;
        if (!emit(pool, regions, duration, error))
            return false;
    }
    drop_used_frames(pool);
    return true;
}

static bool take_frames(void *user, const float *rows, size_t count, size_t width,
                        sfe_error *error) {
    sfe_segment_pool *pool = user;
    if (!pool->vector) {
        pool->width = width;
        pool->vector = sfe_allocated(calloc(sfe_segment_pool_width(width), sizeof(float)), error);
        if (!pool->vector)
            return false;
        if (!pool->vectors.take(pool->vectors.user, NULL, 0, sfe_segment_pool_width(width), error))
            return false;
    }
    pool->received += count;
    if (!sfe_sink_append(&pool->frames, rows, count, width, error))
        return false;
    return emit_ready(pool, false, error);
}

sfe_segment_pool *sfe_segment_pool_open(const sfe_frontend *framing, const sfe_segment *segments,
                                        size_t count, sfe_sink vectors, sfe_error *error) {
    sfe_segment_pool *pool = sfe_allocated(malloc(sizeof *pool), error);
    if (pool)
        *pool = (sfe_segment_pool){
            .framing = *framing, .segments = segments, .count = count, .vectors = vectors};
    return pool;
}

void sfe_segment_pool_close(sfe_segment_pool *pool) {
    if (!pool)
        return;
    sfe_buffer_free(&pool->frames);
    free(pool->vector);
    free(pool);
}

sfe_sink sfe_segment_pool_sink(sfe_segment_pool *pool) {
    return (sfe_sink){.take = take_frames, .user = pool};
}

double sfe_segment_pool_seconds(const sfe_segment_pool *pool) {
    return (double)pool->received * sfe_frontend_period(&pool->framing);
}

bool sfe_segment_pool_finish(sfe_segment_pool *pool, sfe_error *error) {
    assert(pool->received > 0 || pool->count == 0);
    return emit_ready(pool, true, error);
}
