/* Pools frames into one vector for each segment: the means of five regions, then the logarithm of
 * the duration. docs/evaluation.md defines the regions. It holds only the frames still needed. */
#pragma once

#include "common/sink.h"
#include "dsp/frontend.h"

enum { SFE_POOL_REGIONS = 5 };

typedef struct {
    double start, end; /* seconds */
} sfe_segment;

static inline size_t sfe_segment_pool_width(size_t frame_width) {
    return SFE_POOL_REGIONS * frame_width + 1;
}

/* One thread at a time. */
typedef struct sfe_segment_pool sfe_segment_pool;

/* The segments are in order of start, and must outlive the pool. Of `framing`, only the rate, the
 * frame length and the frame shift are read. Each vector goes to `vectors` as soon as it can. */
sfe_segment_pool *sfe_segment_pool_open(const sfe_frontend *framing, const sfe_segment *segments,
                                        size_t count, sfe_sink vectors, sfe_error *error);
void sfe_segment_pool_close(sfe_segment_pool *pool);

/* Where the frames go in. */
sfe_sink sfe_segment_pool_sink(sfe_segment_pool *pool);

/* The time that the frames so far span. */
double sfe_segment_pool_seconds(const sfe_segment_pool *pool);

/* Pools the segments that reach the last frame. If there are segments, there must be a frame. */
bool sfe_segment_pool_finish(sfe_segment_pool *pool, sfe_error *error);
