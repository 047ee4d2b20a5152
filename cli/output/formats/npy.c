#include "cli/output/format.h"

#include "model/corpus/npy.h"

static size_t write_header(const matrix_shape *shape, char *header) {
    sfe_npy_header("<f4", shape->rows, shape->width, header);
    return SFE_NPY_HEADER_BYTES;
}

const file_format format_npy = {
    .extensions = {".npy"},
    .counts_rows = true,
    .header = write_header,
};
