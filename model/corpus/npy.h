/* NumPy's .npy matrices, read and written. Safe on any thread. */
#pragma once

#include "common/buffer.h"

/* All zero is empty. */
typedef struct {
    size_t rows, columns;
    sfe_buffer values; /* finite floats, row by row */
} sfe_npy_matrix;

/* Takes little-endian floats and integers, in either order of axes. The caller frees the values
 * whatever the outcome. */
bool sfe_npy_read(sfe_npy_matrix *matrix, const char *path, sfe_error *error);

/* The header of a matrix of a type such as "<f4", or of a vector. Its size is always the same. */
#define SFE_NPY_NO_COLUMNS SIZE_MAX
bool sfe_npy_append_header(sfe_buffer *bytes, const char *type, uint64_t rows, size_t columns,
                           sfe_error *error);
