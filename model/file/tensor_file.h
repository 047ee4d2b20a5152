/* A safetensors file in memory: text metadata, and finite float32 vectors and matrices.
 * All zero is an empty tensor file. Any number of threads may read one that nobody changes. */
#pragma once

#include "common/files.h"
#include "common/settings.h"
#include "model/file/sha256.h"

enum { SFE_MAX_TENSORS = 64, SFE_NAME_SIZE = 48, SFE_MAX_TENSOR_FILE_BYTES = 1 << 30 };

typedef struct {
    char name[SFE_NAME_SIZE];
    bool is_matrix;
    size_t rows, columns; /* a vector has one row */
    float *values;
} sfe_tensor;

typedef struct {
    struct json_t *metadata;
    bool has_failed; /* As with a FILE, a failed addition is reported once, at the end. */
    size_t count;
    sfe_tensor tensors[SFE_MAX_TENSORS]; /* in order of name */
} sfe_tensor_file;

void sfe_tensor_file_free(sfe_tensor_file *file);

/* Each fills an empty tensor file, which the caller frees whatever the outcome. */
bool sfe_tensor_file_parse(sfe_tensor_file *file, const void *bytes, size_t size, sfe_error *error);
bool sfe_tensor_file_read(sfe_tensor_file *file, const char *path, sfe_error *error);

/* Adds the metadata and the tensors whose names start with `prefix`. */
void sfe_tensor_file_copy(sfe_tensor_file *file, const sfe_tensor_file *original,
                          const char *prefix);

/* Fails if any addition to the file has failed. Writing it checks this too. */
bool sfe_tensor_file_check(const sfe_tensor_file *file, sfe_error *error);

/* Writes and commits. The same contents give the same bytes. */
bool sfe_tensor_file_write(const sfe_tensor_file *file, sfe_output *output, sfe_error *error);

/* The SHA-256 of the header and the values, as they would be written, without length or padding. */
bool sfe_tensor_file_checksum(const sfe_tensor_file *file, char checksum[SFE_SHA256_TEXT_SIZE],
                              sfe_error *error);

/* A metadata value, which the tensor file owns, or NULL. */
const char *sfe_tensor_file_get(const sfe_tensor_file *file, const char *key);

/* A NULL value is a failure. */
void sfe_tensor_file_set(sfe_tensor_file *file, const char *key, const char *value);
void sfe_tensor_file_set_number(sfe_tensor_file *file, const char *key, uint64_t value);

/* Stores the values as a comma list, each to 7 digits. */
void sfe_tensor_file_set_list(sfe_tensor_file *file, const char *key, const double *values,
                              size_t count);

/* Stores the settings of a table, which may be NULL. Custom ones are left out. */
void sfe_tensor_file_set_settings(sfe_tensor_file *file, const sfe_setting *table,
                                  const void *object);

void sfe_tensor_file_set_format(sfe_tensor_file *file, const char *format, long version);

/* Fails unless the metadata's "format" is `format`, at a version from 1 to `newest`. */
bool sfe_tensor_file_check_format(const sfe_tensor_file *file, const char *format, long newest,
                                  sfe_error *error);

#define SFE_VECTOR ((size_t)0) /* as a row count: not a matrix */
#define SFE_ANY SIZE_MAX       /* as a count: whatever the tensor has */

/* Adds a tensor and returns its zeroed values, which the tensor file owns; or NULL. */
float *sfe_tensor_file_add(sfe_tensor_file *file, const char *name, size_t rows, size_t columns);

void sfe_tensor_file_add_copy(sfe_tensor_file *file, const char *name, size_t rows, size_t columns,
                              const float *values);

/* Adds a tensor, rounding its values from double. NULL values are a failure. */
void sfe_tensor_file_add_rounded(sfe_tensor_file *file, const char *name, size_t rows,
                                 size_t columns, const double *values);

/* The tensor of that name, or NULL. The pointer lasts until the next addition. */
const sfe_tensor *sfe_tensor_file_lookup(const sfe_tensor_file *file, const char *name);

/* The same, but it must be there and have that shape. */
const sfe_tensor *sfe_tensor_file_find(const sfe_tensor_file *file, const char *name, size_t rows,
                                       size_t columns, sfe_error *error);

static inline size_t sfe_tensor_bytes(const sfe_tensor *tensor) {
    return tensor->rows * tensor->columns * sizeof(float);
}
