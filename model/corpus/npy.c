#include "model/corpus/npy.h"

#include "common/files.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const size_t max_file_bytes = (size_t)16 << 30;
/* Beyond this value, sums of squares would overflow a float. */
static const double largest_value = 1e9;

#define READER(name, type)                                                                         \
    static double name(const uint8_t *bytes) {                                                     \
        type value;                                                                                \
        memcpy(&value, bytes, sizeof value);                                                       \
        return (double)value;                                                                      \
    }
READER(read_f4, float)
READER(read_f8, double)
READER(read_u1, uint8_t)
READER(read_u2, uint16_t)
READER(read_i2, int16_t)
READER(read_i4, int32_t)
READER(read_i8, int64_t)

typedef struct {
    const char *descr;
    size_t size;
    double (*read)(const uint8_t *bytes);
} value_type;

static const value_type types[] = {
    {"'<f4'", 4, read_f4}, {"'<f8'", 8, read_f8}, {"'|u1'", 1, read_u1}, {"'<u2'", 2, read_u2},
    {"'<i2'", 2, read_i2}, {"'<i4'", 4, read_i4}, {"'<i8'", 8, read_i8},
};

static bool parse_shape(const char *header, sfe_npy_matrix *matrix, sfe_error *error) {
    const char *shape = strstr(header, "'shape'");
    char *at = shape ? strchr(shape, '(') : NULL;
    size_t sides[3] = {0}, count = 0;
    for (; at && count < 3; count++) {
        at += strspn(at, "(, ");
        if (*at == ')')
            break;
        sides[count] = strtoul(at, &at, 10);
    }
    if (count != 2 || sides[1] == 0)
        return sfe_fail(error, SFE_E_DATA,
                        "not a matrix: it needs two axes, with an example in each row");
    matrix->rows = sides[0];
    matrix->columns = sides[1];
    return true;
}

static bool convert(sfe_npy_matrix *matrix, const value_type *type, bool by_columns,
                    const uint8_t *data, size_t size, sfe_error *error) {
    const size_t rows = matrix->rows, columns = matrix->columns;
    if (rows > size / type->size / columns)
        return sfe_fail(error, SFE_E_DATA, "truncated: too short for %zu x %zu values", rows,
                        columns);
    float *values = sfe_buffer_room(&matrix->values, rows * columns * sizeof *values, error);
    if (!values)
        return false;
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < columns; k++) {
            const double value =
                type->read(data + (by_columns ? k * rows + i : i * columns + k) * type->size);
            if (!(fabs(value) <= largest_value))
                return sfe_fail(error, SFE_E_DATA, "the value at [%zu, %zu] is %g; the limit is %g",
                                i, k, value, largest_value);
            values[i * columns + k] = (float)value;
        }
    }
    sfe_buffer_keep(&matrix->values, rows * columns * sizeof *values);
    return true;
}

static bool parse(sfe_npy_matrix *matrix, uint8_t *bytes, size_t size, sfe_error *error) {
    if (size < 12 || memcmp(bytes, "\x93NUMPY", 6) != 0)
        return sfe_fail(error, SFE_E_DATA, "not a .npy file");
    const size_t header_at = bytes[6] == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, bytes + 8, header_at - 8);
    if (length == 0 || length > size - header_at)
        return sfe_fail(error, SFE_E_DATA, "truncated: the file ends inside its header");
    char *header = (char *)bytes + header_at;
    header[length - 1] = '\0';
    const value_type *type = types;
    while (!strstr(header, type->descr))
        if (++type == types + SFE_COUNT(types))
            return sfe_fail(error, SFE_E_DATA,
                            "its dtype is not read; save it with .astype('float32')");
    if (!parse_shape(header, matrix, error))
        return false;
    const bool is_fortran_order = strstr(header, "True") != NULL;
    const size_t data_at = header_at + length;
    return convert(matrix, type, is_fortran_order, bytes + data_at, size - data_at, error);
}

bool sfe_npy_read(sfe_npy_matrix *matrix, const char *path, sfe_error *error) {
    sfe_buffer file = {0};
    bool ok = sfe_file_read(path, max_file_bytes, &file, error);
    if (ok && !parse(matrix, sfe_buffer_data(&file), sfe_buffer_size(&file), error))
        ok = sfe_fail_at(error, "%s", path);
    sfe_buffer_free(&file);
    return ok;
}

bool sfe_npy_append_header(sfe_buffer *bytes, const char *type, uint64_t rows, size_t columns,
                           sfe_error *error) {
    enum { TEXT_BYTES = 118 }; /* With the ten before them, the values start at byte 128. */
    char text[TEXT_BYTES], width[24] = "";
    if (columns != SFE_NPY_NO_COLUMNS)
        snprintf(width, sizeof width, " %zu", columns);
    snprintf(text, sizeof text,
             "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",%s), }", type, rows,
             width);
    return sfe_buffer_print(bytes, error, "\x93NUMPY\1%c%c%c%-*s\n", 0, TEXT_BYTES, 0,
                            TEXT_BYTES - 1, text);
}
