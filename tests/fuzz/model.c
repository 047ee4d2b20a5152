/* The model loader: any bytes are refused with a reason, or make a model that runs. */
#include "tests/fuzz/fuzz.h"

#include "common/text.h"

static void run(const sfe_model *model) {
    uint8_t noise[2400];
    for (size_t i = 0; i < SFE_COUNT(noise); i++)
        noise[i] = (uint8_t)(i * i * 31 >> 3);
    sfe_options options = sfe_options_defaults();
    sfe_error error;
    sfe_buffer rows = {0};
    require(sfe_options_set(&options, "raw=u8:16000:1", &error));
    if (model->head.phones)
        require(sfe_options_set(&options, "stage=features,posteriors,phones,onsets", &error));
    fuzz_stream(model, &options, noise, sizeof noise, 1000, &rows);
    sfe_buffer_free(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sfe_error error = {0};
    sfe_model *model = sfe_model_parse(data, size, &error);
    require(model || (error.code && *error.text));

    /* A fuzzer cannot find the hash that is a model's id, though an author of files can. */
    sfe_tensor_file archive = {0};
    if (!model && sfe_tensor_file_parse(&archive, data, size, &error))
        model = sfe_model_make(&archive, &error);
    if (model && model->layer_count > 0)
        run(model);
    sfe_tensor_file_free(&archive);
    sfe_model_free(model);
    return 0;
}
