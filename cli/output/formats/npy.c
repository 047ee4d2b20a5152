#include "cli/output/format.h"

#include "model/corpus/npy.h"

static bool append_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    char header[SFE_NPY_HEADER_BYTES];
    sfe_npy_header("<f4", about->count, about->width, header);
    return sfe_buffer_append(bytes, header, sizeof header, error);
}

const file_format format_npy = {.extensions = {".npy"},
                                .is_binary = true,
                                .header_order = HEADER_REWRITTEN,
                                .header = append_header};
