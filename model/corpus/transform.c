#include "model/corpus/transform.h"

#include "model/corpus/npy.h"

#include <stdlib.h>

bool sfe_transform(const sfe_model *model, sfe_form form, const char *path, sfe_sink sink,
                   const sfe_monitor *monitor, sfe_error *error) {
    if (model->mfcc)
        return sfe_fail(error, SFE_E_MODEL, "%s: the model takes audio, not a matrix", path);
    const size_t inputs = model->layers[0].inputs, width = sfe_encoder_width(model, form);
    const size_t out_size = SFE_ENCODER_ROWS * width * sizeof(float);
    float *out = sfe_allocate_lines(out_size + sfe_model_scratch(model, SFE_ENCODER_ROWS), error);
    if (!out)
        return false;
    bool ok = false;
    sfe_npy_matrix matrix = {0};
    if (!sfe_npy_read(&matrix, path, error))
        goto done;
    if (matrix.columns != inputs) {
        sfe_error_set(error, SFE_E_DATA, "%s: its rows have %zu values, and the model takes %zu",
                      path, matrix.columns, inputs);
        goto done;
    }
    for (size_t row = 0; row <= matrix.rows; row += SFE_ENCODER_ROWS) {
        const sfe_batch batch = {.count = sfe_min(SFE_ENCODER_ROWS, matrix.rows - row),
                                 .in = (float *)sfe_buffer_data(&matrix.values) + row * inputs,
                                 .in_stride = inputs,
                                 .out = out,
                                 .out_stride = width,
                                 .scratch = (char *)out + out_size};
        if (!sfe_monitor_check_cancel(monitor, error))
            goto done;
        if (!sfe_encode(model->layers, model->layer_count, form, &batch, error))
            goto done;
        if (!sink.take(sink.user, out, batch.count, width, error))
            goto done;
    }
    ok = true;
done:
    sfe_buffer_free(&matrix.values);
    free(out);
    return ok;
}
