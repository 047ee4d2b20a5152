#include "model/stream/stage/stage.h"

static void write_rows(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    sfe_apply_form(&model->layers[model->layer_count - 1], form, batch);
}

const sfe_stage sfe_stage_features = {
    .input = SFE_FROM_ENCODER, .width = sfe_encoder_width, .write = write_rows};
