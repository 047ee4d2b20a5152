#include "model/stream/stage/stage.h"

static size_t width(const sfe_model *model, sfe_form form SFE_UNUSED) {
    return model->frontend.bands + model->frontend.fbank_has_energy;
}

SFE_VECTORISED static void write_rows(const sfe_model *model, sfe_form form,
                                      const sfe_batch *batch) {
    const size_t bands = model->frontend.bands, size = width(model, form);
    float row[SFE_MAX_BANDS + SFE_LANES] = {0};
    for (size_t t = 0; t < batch->count; t++) {
        const float *energies = batch->in + t * batch->in_stride;
        row[0] = energies[bands];
        memcpy(row + size - bands, energies, bands * sizeof *row);
        sfe_map(sfe_log_energy, row, sfe_round_up(size, SFE_LANES));
        memcpy(batch->out + t * batch->out_stride, row, size * sizeof *row);
    }
}

const sfe_stage sfe_stage_fbank = {
    .input = SFE_FROM_ENERGIES,
    .width = width,
    .write = write_rows,
};
