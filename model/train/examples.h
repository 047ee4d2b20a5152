/* The training examples that this rank holds. Windows of audio overlap, so they are held as runs
 * of statics: 52 bytes a frame. All zero is empty. Any number of threads may read them. */
#pragma once

#include "model/model.h"

/* Consecutive examples: few enough to stay in the cache through one step of a pass. */
enum { SFE_TILE_ROWS = 120 };

typedef struct {
    size_t offset; /* of the first example, in floats */
    size_t count;
} sfe_tile;

typedef struct {
    size_t width; /* floats in an example */
    size_t step;  /* floats from one example to the next */
    size_t count;
    sfe_buffer values, tiles;
} sfe_examples;

/* Declares `count` examples from `offset` floats into the values. */
bool sfe_examples_declare(sfe_examples *examples, size_t offset, size_t count, sfe_error *error);

/* Fills empty examples with a copy of every `stride`th one or, given the layers `below`, with the
 * absolute features that those make of it. */
bool sfe_examples_sample(sfe_examples *sample, const sfe_examples *examples, size_t stride,
                         const sfe_model *below, sfe_error *error);
void sfe_examples_free(sfe_examples *examples);

static inline size_t sfe_examples_tile_count(const sfe_examples *examples) {
    return sfe_buffer_size(&examples->tiles) / sizeof(sfe_tile);
}

/* The first example of a tile, and how many it has. */
static inline const float *sfe_examples_tile(const sfe_examples *examples, size_t index,
                                             size_t *count) {
    const sfe_tile tile = ((const sfe_tile *)sfe_buffer_data(&examples->tiles))[index];
    *count = tile.count;
    return (const float *)sfe_buffer_data(&examples->values) + tile.offset;
}
