/* Examples as a matrix that numpy saved. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_NPY_H
#define SFE_MODEL_CORPUS_NPY_H

#include "common/monitor.h"
#include "common/sink.h"
#include "model/encoder.h"

/* All zero is empty. */
typedef struct {
    size_t rows, columns;
    sfe_buffer values; /* finite floats, row by row */
} sfe_npy_matrix;

/* Takes little-endian floats and integers, in either order of axes. The caller frees the values
 * whatever the outcome. */
bool sfe_npy_read(sfe_npy_matrix *table, const char *path, sfe_error *error);

/* Encodes each row of the file, with a model that was trained on a matrix. */
bool sfe_transform(const sfe_model *model, sfe_form form, const char *path, sfe_sink sink,
                   const sfe_monitor *monitor, sfe_error *error);

#endif
