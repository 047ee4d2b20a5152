#include "model/stream/stage/stage.h"

#include "dsp/deltas.h"

static size_t width(const sfe_model *model, sfe_form form SFE_UNUSED) {
    return 3 * model->frontend.cepstra;
}

static void write_rows(const sfe_model *model, sfe_form form SFE_UNUSED, const sfe_batch *batch) {
    for (size_t t = 0; t < batch->count; t++)
        sfe_deltas(batch->in + t * batch->in_stride, model->frontend.cepstra,
                   batch->out + t * batch->out_stride);
}

const sfe_stage sfe_stage_deltas = {
    .input = SFE_FROM_STATICS,
    .context = SFE_DELTA_CONTEXT,
    .width = width,
    .write = write_rows,
};
