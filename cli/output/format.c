#include "cli/output/format.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NPY_HEAD_BYTES = 128, HTK_USER_KIND = 9, HTK_MAX_WIDTH = 8191, MAX_NUMBER_BYTES = 16 };

bool format_counts_rows(file_format format) {
    return format == FORMAT_NPY || format == FORMAT_HTK || format == FORMAT_KALDI;
}

bool format_is_native(file_format format) {
    return format == FORMAT_NPY || format == FORMAT_RAW || format == FORMAT_KALDI;
}

bool format_check(const matrix_info *matrix, sfe_error *error) {
    if (matrix->format == FORMAT_HTK && matrix->width > HTK_MAX_WIDTH)
        return sfe_fail(error, SFE_E_LIMIT, "an HTK row holds at most %d values, not %zu",
                        HTK_MAX_WIDTH, matrix->width);
    if ((matrix->format == FORMAT_HTK || matrix->format == FORMAT_KALDI) &&
        matrix->rows > INT32_MAX)
        return sfe_fail(error, SFE_E_LIMIT, "the format holds at most %d rows", INT32_MAX);
    return true;
}

static size_t npy_header(const matrix_info *matrix, char *header) {
    static const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEAD_BYTES - 10, 0};
    memcpy(header, start, sizeof start);
    const size_t used =
        sizeof start +
        (size_t)snprintf(header + sizeof start, NPY_HEAD_BYTES - sizeof start,
                         "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRIu64 ", %zu), }",
                         matrix->rows, matrix->width);
    memset(header + used, ' ', NPY_HEAD_BYTES - used);
    header[NPY_HEAD_BYTES - 1] = '\n';
    return NPY_HEAD_BYTES;
}

static size_t htk_header(const matrix_info *matrix, char *header) {
    const uint32_t fields[] = {
        htobe32((uint32_t)matrix->rows), htobe32((uint32_t)lround(matrix->row_seconds * 1e7)),
        htobe32((uint32_t)(matrix->width * sizeof(float)) << 16 | HTK_USER_KIND)};
    memcpy(header, fields, sizeof fields);
    return sizeof fields;
}

static size_t kaldi_header(const matrix_info *matrix, char *header) {
    static const char form[] = {0, 'B', 'F', 'M', ' ', 4, 0, 0, 0, 0, 4, 0, 0, 0, 0};
    /* Kaldi takes an empty matrix only as 0 x 0. */
    const uint32_t rows = (uint32_t)matrix->rows, columns = rows ? (uint32_t)matrix->width : 0;
    memcpy(header, form, sizeof form);
    memcpy(header + 6, &rows, sizeof rows);
    memcpy(header + 11, &columns, sizeof columns);
    return sizeof form;
}

size_t format_header(const matrix_info *matrix, char header[static MAX_HEADER_BYTES]) {
    switch (matrix->format) {
    case FORMAT_NPY:
        return npy_header(matrix, header);
    case FORMAT_HTK:
        return htk_header(matrix, header);
    case FORMAT_KALDI:
        return kaldi_header(matrix, header);
    case FORMAT_KALDI_TEXT:
        return (size_t)snprintf(header, MAX_HEADER_BYTES, " [");
    default:
        return 0;
    }
}

const char *format_trailer(const matrix_info *matrix) {
    return matrix->format == FORMAT_KALDI_TEXT ? " ]\n" : "";
}

static bool append_big_endian(const float *values, size_t count, sfe_buffer *bytes,
                              sfe_error *error) {
    uint32_t *words = sfe_buffer_room(bytes, count * sizeof *words, error);
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, &values[i], sizeof word);
        words[i] = htobe32(word);
    }
    sfe_buffer_keep(bytes, count * sizeof *words);
    return true;
}

static bool append_line(const matrix_info *matrix, const float *row, sfe_buffer *bytes,
                        sfe_error *error) {
    const bool is_csv = matrix->format == FORMAT_CSV;
    char *const line = sfe_buffer_room(bytes, (matrix->width + 1) * MAX_NUMBER_BYTES, error);
    if (!line)
        return false;
    char *end = stpcpy(line, is_csv ? "" : "\n  ");
    for (size_t k = 0; k < matrix->width; k++) {
        if (k > 0)
            *end++ = is_csv ? ',' : ' ';
        /* Nine digits give every float back exactly. */
        end += snprintf(end, MAX_NUMBER_BYTES, "%.9g", row[k]);
    }
    end = stpcpy(end, is_csv ? "\n" : "");
    sfe_buffer_keep(bytes, (size_t)(end - line));
    return true;
}

bool format_append_rows(const matrix_info *matrix, const float *rows, size_t count,
                        sfe_buffer *bytes, sfe_error *error) {
    if (format_is_native(matrix->format))
        return sfe_buffer_append(bytes, rows, count * matrix->width * sizeof *rows, error);
    if (matrix->format == FORMAT_HTK)
        return append_big_endian(rows, count * matrix->width, bytes, error);
    for (size_t t = 0; t < count; t++)
        if (!append_line(matrix, rows + t * matrix->width, bytes, error))
            return false;
    return true;
}
