/* Divides the frames of a store that have targets into those to learn from, and those that are held
 * out. Any number of threads may read a partition. */
#pragma once

#include "model/train/sequence/store.h"

/* Consecutive frames of one utterance. */
typedef struct {
    size_t utterance;    /* its number in the store */
    size_t first, count; /* of the store's frames */
    size_t before;       /* frames in the set's earlier spans */
} sfe_frame_span;

typedef struct {
    sfe_buffer spans;
    size_t frames;   /* of this rank */
    size_t labelled; /* frames that have a target, over all ranks */
} sfe_frame_set;

/* All zero is empty. */
typedef struct {
    sfe_frame_set training, held_out;
    size_t held_out_speakers; /* If none can be spared, parts of all are held out. */
} sfe_partition;

/* Fills an empty partition, which the caller frees whatever the outcome. `corpus` is the store's,
 * and `period` the seconds between frames. Every rank must call it. */
bool sfe_partition_make(sfe_partition *partition, const sfe_frame_store *store,
                        const sfe_corpus *corpus, double period, bool holds_out,
                        const sfe_parallel_context *parallel, sfe_error *error);
void sfe_partition_free(sfe_partition *partition);

static inline size_t sfe_frame_set_span_count(const sfe_frame_set *set) {
    return sfe_buffer_size(&set->spans) / sizeof(sfe_frame_span);
}

static inline const sfe_frame_span *sfe_frame_set_spans(const sfe_frame_set *set) {
    return sfe_buffer_data(&set->spans);
}

/* The store's frame at that place in the set, whose spans lie end to end in a ring. */
size_t sfe_frame_set_frame(const sfe_frame_set *set, size_t place);
