#include "model/stream/stage/stage.h"

static size_t width(const sfe_model *model, sfe_form form SFE_UNUSED) {
    return model->head.phones;
}

static void write_rows(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    for (size_t t = 0; t < batch->count; t++) {
        float *row = batch->out + t * batch->out_stride;
        for (size_t p = 0; p < width(model, form); p++) {
            const float sum = sfe_phone_posterior(batch->in + t * batch->in_stride, p);
            row[p] = sum < 1 ? sum : 1;
        }
    }
}

const sfe_stage sfe_stage_posteriors = {
    .input = SFE_FROM_HEAD,
    .width = width,
    .write = write_rows,
};
