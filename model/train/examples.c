#include "model/train/examples.h"

#include "dsp/simd.h"

bool sfe_examples_declare(sfe_examples *examples, size_t offset, size_t count, sfe_error *error) {
    for (size_t done = 0; done < count; done += SFE_TILE_ROWS) {
        const sfe_tile tile = {.offset = offset + done * examples->step,
                               .count = sfe_min(SFE_TILE_ROWS, count - done)};
        if (!sfe_buffer_append(&examples->tiles, &tile, sizeof tile, error))
            return false;
    }
    examples->count += count;
    return true;
}

bool sfe_examples_sample(sfe_examples *sample, const sfe_examples *examples, size_t stride,
                         const sfe_model *below, sfe_error *error) {
    const size_t width = below ? sfe_encoder_width(below, SFE_FORM_ABSOLUTE) : examples->width;
    const size_t total = sfe_divide_up(examples->count, stride);
    float *out = sfe_buffer_room(&sample->values, total * width * sizeof *out, error);
    if (!out)
        return false;
    void *scratch = below ? sfe_allocate_lines(sfe_model_scratch(below, total), error) : NULL;
    if (below && !scratch)
        return false;
    sample->width = sample->step = width;
    bool ok = true;
    for (size_t tile = 0, seen = 0; ok && tile < sfe_examples_tile_count(examples); tile++) {
        size_t count;
        const float *rows = sfe_examples_tile(examples, tile, &count);
        const size_t skipped = sfe_round_up(seen, stride) - seen;
        seen += count;
        if (skipped >= count)
            continue;
        const sfe_batch batch = {.count = sfe_divide_up(count - skipped, stride),
                                 .in = rows + skipped * examples->step,
                                 .in_stride = stride * examples->step,
                                 .out = out,
                                 .out_stride = width,
                                 .scratch = scratch};
        if (below)
            ok = sfe_encode(below->layers, below->layer_count, SFE_FORM_ABSOLUTE, &batch, error);
        for (size_t i = 0; !below && i < batch.count; i++)
            memcpy(out + i * width, batch.in + i * batch.in_stride, width * sizeof *out);
        out += batch.count * width;
    }
    free(scratch);
    if (!ok)
        return false;
    sfe_buffer_keep(&sample->values, total * width * sizeof *out);
    return sfe_examples_declare(sample, 0, total, error);
}

void sfe_examples_free(sfe_examples *examples) {
    sfe_buffer_free(&examples->values);
    sfe_buffer_free(&examples->tiles);
    examples->count = 0;
}
