#include "cli/output/format.h"

#include <string.h>

static size_t write_header(const matrix_shape *shape, char *header) {
    static const char form[] = {0, 'B', 'F', 'M', ' ', 4, 0, 0, 0, 0, 4, 0, 0, 0, 0};
    /* Kaldi takes an empty matrix only as 0 x 0. */
    const uint32_t rows = (uint32_t)shape->rows, columns = rows ? (uint32_t)shape->width : 0;
    memcpy(header, form, sizeof form);
    memcpy(header + 6, &rows, sizeof rows);
    memcpy(header + 11, &columns, sizeof columns);
    return sizeof form;
}

const file_format format_kaldi = {
    .counts_rows = true,
    .check = check_row_count,
    .header = write_header,
};

static size_t write_text_header(const matrix_shape *shape, char *header) {
    (void)shape;
    return (size_t)(stpcpy(header, " [") - header);
}

static bool append_text(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error) {
    return append_text_row(row, width, "\n  ", ' ', "", bytes, error);
}

const file_format format_kaldi_text = {
    .is_text = true,
    .header = write_text_header,
    .append_row = append_text,
    .trailer = " ]\n",
};
