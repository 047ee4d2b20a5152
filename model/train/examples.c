#include "model/train/examples.h"

#include "dsp/simd.h"

bool sfe_examples_declare(sfe_examples *examples, size_t offset, size_t count, sfe_error *error) {
    for (size_t done = 0; done < count; done += SFE_TILE_ROWS) {
        const sfe_tile tile = {offset + done * examples->step,
                               sfe_min(SFE_TILE_ROWS, count - done)};
        if (!sfe_buffer_append(&examples->tiles, &tile, sizeof tile, error))
            return false;
    }
    examples->count += count;
    return true;
}

void sfe_examples_free(sfe_examples *examples) {
    sfe_buffer_free(&examples->values);
    sfe_buffer_free(&examples->tiles);
    examples->count = 0;
}
