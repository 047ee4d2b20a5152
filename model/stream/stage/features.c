#include "model/stream/stage/stage.h"

const sfe_stage sfe_stage_features = {
    .input = SFE_FROM_ENCODER,
    .width = sfe_encoder_width,
    .write = sfe_apply_form,
};
