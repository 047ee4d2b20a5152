/* Audio framing: any bytes give the same rows, or are refused alike, however they are cut.
 * The first byte is the size of a chunk, and the rest is the file. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const sfe_model *model;
    const sfe_frontend frontend = sfe_frontend_defaults();
    sfe_error error;
    model = model ? model : sfe_model_make_frontend_only(&frontend, &error);
    require(model);
    if (size == 0)
        return 0;

    const sfe_options options = sfe_options_for(sfe_options_defaults(), &sfe_stage_mfcc);
    sfe_buffer whole = {0}, cut = {0};
    const bool accepted = fuzz_stream(model, &options, data + 1, size - 1, size, &whole);
    require(fuzz_stream(model, &options, data + 1, size - 1, data[0] + 1U, &cut) == accepted);
    if (accepted) {
        require(sfe_buffer_size(&whole) == sfe_buffer_size(&cut));
        require(memcmp(sfe_buffer_data(&whole), sfe_buffer_data(&cut), sfe_buffer_size(&cut)) == 0);
    }
    sfe_buffer_free(&whole);
    sfe_buffer_free(&cut);
    return 0;
}
