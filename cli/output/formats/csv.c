#include "cli/output/format.h"

static bool append_row(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error) {
    return append_text_row(row, width, "", ',', "\n", bytes, error);
}

const file_format format_csv = {.extensions = {".csv"}, .append_row = append_row};
