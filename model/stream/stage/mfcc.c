#include "model/stream/stage/stage.h"

#include <string.h>

static size_t width(const sfe_model *model, sfe_form form SFE_UNUSED) {
    return model->frontend.cepstra;
}

static void write_rows(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    for (size_t t = 0; t < batch->count; t++)
        memcpy(batch->out + t * batch->out_stride, batch->in + t * batch->in_stride,
               width(model, form) * sizeof(float));
}

const sfe_stage sfe_stage_mfcc = {
    .input = SFE_FROM_STATICS,
    .width = width,
    .write = write_rows,
};
