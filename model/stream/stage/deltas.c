#include "model/stream/stage/stage.h"

#include "dsp/deltas.h"

static size_t width(const sfe_model *model, sfe_form form) {
    (void)form;
    return 3 * model->frontend.cepstra;
}

static void write_rows(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    (void)form;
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
