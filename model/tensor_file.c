#include "model/tensor_file.h"

#include "common/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

void sfe_archive_free(sfe_archive *archive) {
    json_decref(archive->metadata);
    for (size_t i = 0; i < archive->count; i++)
        free(archive->tensors[i].values);
    archive->metadata = NULL;
    archive->count = 0;
}

bool sfe_archive_copy(sfe_archive *archive, const sfe_archive *original, sfe_error *error) {
    archive->metadata = sfe_allocated(json_deep_copy(original->metadata), error);
    bool ok = archive->metadata != NULL;
    for (size_t i = 0; ok && i < original->count; i++)
        ok = sfe_archive_add_copy(archive, &original->tensors[i], error);
    return ok;
}

const char *sfe_archive_get(const sfe_archive *archive, const char *key) {
    return json_string_value(json_object_get(archive->metadata, key));
}

bool sfe_archive_set(sfe_archive *archive, const char *key, const char *value, sfe_error *error) {
    if (!archive->metadata)
        archive->metadata = json_object();
    return json_object_set_new(archive->metadata, key, json_string(value)) == 0 ||
           sfe_fail(error, SFE_E_OPTION, "cannot store the %s: out of memory, or not UTF-8", key);
}

bool sfe_archive_set_number(sfe_archive *archive, const char *key, uint64_t value,
                            sfe_error *error) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return sfe_archive_set(archive, key, text, error);
}

bool sfe_archive_check_format(const sfe_archive *archive, const char *format, long newest,
                              sfe_error *error) {
    const char *found = sfe_archive_get(archive, "format");
    const char *text = sfe_archive_get(archive, "format_version");
    long version;
    if (!found || !text || strcmp(found, format) != 0)
        return sfe_fail(error, SFE_E_MODEL, "a safetensors file, but not a %s", format);
    if (!sfe_text_integer("format_version", text, 1, LONG_MAX, &version, error))
        return false;
    if (version > newest)
        return sfe_fail(error, SFE_E_MODEL,
                        "format version %ld is newer than this sparsefeat reads (%ld); upgrade it",
                        version, newest);
    return true;
}

float *sfe_archive_add(sfe_archive *archive, const char *name, size_t rows, size_t columns,
                       sfe_error *error) {
    if (archive->count == SFE_MAX_TENSORS || strlen(name) >= SFE_NAME_SIZE) {
        sfe_error_set(error, SFE_E_MODEL, "tensor '%.60s' is one too many, or its name too long",
                      name);
        return NULL;
    }
    sfe_tensor tensor = {
        .is_matrix = rows != SFE_VECTOR, .rows = rows ? rows : 1, .columns = columns};
    memcpy(tensor.name, name, strlen(name) + 1);
    tensor.values = sfe_allocated(calloc(tensor.rows * columns, sizeof(float)), error);
    if (!tensor.values)
        return NULL;
    size_t at = archive->count++;
    for (; at > 0 && strcmp(archive->tensors[at - 1].name, name) > 0; at--)
        archive->tensors[at] = archive->tensors[at - 1];
    archive->tensors[at] = tensor;
    return tensor.values;
}

bool sfe_archive_add_copy(sfe_archive *archive, const sfe_tensor *tensor, sfe_error *error) {
    const size_t rows = tensor->is_matrix ? tensor->rows : SFE_VECTOR;
    float *values = sfe_archive_add(archive, tensor->name, rows, tensor->columns, error);
    if (values)
        memcpy(values, tensor->values, sfe_tensor_bytes(tensor));
    return values != NULL;
}

bool sfe_archive_add_rounded(sfe_archive *archive, const char *name, size_t rows, size_t columns,
                             const double *values, sfe_error *error) {
    float *rounded = sfe_archive_add(archive, name, rows, columns, error);
    for (size_t i = 0; rounded && i < (rows ? rows : 1) * columns; i++)
        rounded[i] = (float)values[i];
    return rounded != NULL;
}

const sfe_tensor *sfe_archive_find(const sfe_archive *archive, const char *name, size_t rows,
                                   size_t columns, sfe_error *error) {
    for (size_t i = 0; i < archive->count; i++) {
        const sfe_tensor *tensor = &archive->tensors[i];
        if (strcmp(tensor->name, name) != 0)
            continue;
        if (tensor->is_matrix == (rows != SFE_VECTOR) &&
            (rows == SFE_VECTOR || rows == SFE_ANY || rows == tensor->rows) &&
            (columns == SFE_ANY || columns == tensor->columns))
            return tensor;
        sfe_error_set(error, SFE_E_MODEL, "tensor %s has a shape (%zu x %zu) that does not fit",
                      name, tensor->rows, tensor->columns);
        return NULL;
    }
    sfe_error_set(error, SFE_E_MODEL, "tensor %s is missing", name);
    return NULL;
}
