#include "model/file/tensor_file.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

void sfe_tensor_file_free(sfe_tensor_file *file) {
    json_decref(file->metadata);
    for (size_t i = 0; i < file->count; i++)
        free(file->tensors[i].values);
    file->metadata = NULL;
    file->count = 0;
}

bool sfe_tensor_file_check(const sfe_tensor_file *file, sfe_error *error) {
    if (file->has_failed)
        return sfe_fail(error, SFE_E_MEMORY, "out of memory, or a name to store is not UTF-8");
    return true;
}

void sfe_tensor_file_copy(sfe_tensor_file *file, const sfe_tensor_file *original,
                          const char *prefix) {
    file->has_failed |= original->has_failed;
    const char *key;
    json_t *value;
    json_object_foreach(original->metadata, key, value) {
        if (strncmp(key, prefix, strlen(prefix)) == 0)
            sfe_tensor_file_set(file, key, json_string_value(value));
    }
    for (const sfe_tensor *t = original->tensors; t < original->tensors + original->count; t++)
        if (strncmp(t->name, prefix, strlen(prefix)) == 0)
            sfe_tensor_file_add_copy(file, t->name, t->is_matrix ? t->rows : SFE_VECTOR, t->columns,
                                     t->values);
}

const char *sfe_tensor_file_get(const sfe_tensor_file *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

void sfe_tensor_file_set(sfe_tensor_file *file, const char *key, const char *value) {
    if (!file->metadata)
        file->metadata = json_object();
    file->has_failed |= json_object_set_new(file->metadata, key, json_string(value)) != 0;
}

void sfe_tensor_file_set_number(sfe_tensor_file *file, const char *key, uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    sfe_tensor_file_set(file, key, text);
}

void sfe_tensor_file_set_list(sfe_tensor_file *file, const char *key, const double *values,
                              size_t count) {
    enum { DIGITS = 18 };
    char *text = calloc(count + 1, DIGITS), *end = text;
    for (size_t i = 0; text && i < count; i++)
        end += snprintf(end, DIGITS, "%s%.7g", i ? "," : "", values[i]);
    sfe_tensor_file_set(file, key, text);
    free(text);
}

void sfe_tensor_file_set_settings(sfe_tensor_file *file, const sfe_setting *table,
                                  const void *object) {
    char text[SFE_SETTING_SIZE];
    for (const sfe_setting *row = table; row && row->name; row++)
        if (row->type != SFE_SETTING_CUSTOM)
            sfe_tensor_file_set(file, row->name, sfe_setting_format(row, object, text));
}

void sfe_tensor_file_set_format(sfe_tensor_file *file, const char *format, long version) {
    sfe_tensor_file_set(file, "format", format);
    sfe_tensor_file_set_number(file, "format_version", (uint64_t)version);
}

bool sfe_tensor_file_check_format(const sfe_tensor_file *file, const char *format, long newest,
                                  sfe_error *error) {
    const char *found = sfe_tensor_file_get(file, "format");
    const char *text = sfe_tensor_file_get(file, "format_version");
    long version;
    if (!found || !text || strcmp(found, format) != 0)
        return sfe_fail(error, SFE_E_MODEL, "a safetensors file, but not a %s", format);
    if (!sfe_parse_integer("format_version", text, 1, LONG_MAX, &version, error))
        return false;
    if (version > newest)
        return sfe_fail(error, SFE_E_MODEL,
                        "format version %ld is newer than this sparsefeat reads (%ld); upgrade it",
                        version, newest);
    return true;
}

float *sfe_tensor_file_add(sfe_tensor_file *file, const char *name, size_t rows, size_t columns) {
    sfe_tensor tensor = {
        .is_matrix = rows != SFE_VECTOR, .rows = rows ? rows : 1, .columns = columns};
    snprintf(tensor.name, sizeof tensor.name, "%s", name);
    if (file->count < SFE_MAX_TENSORS)
        tensor.values = calloc(tensor.rows * columns, sizeof(float));
    file->has_failed |= !tensor.values;
    if (!tensor.values)
        return NULL;
    size_t at = file->count++;
    for (; at > 0 && strcmp(file->tensors[at - 1].name, name) > 0; at--)
        file->tensors[at] = file->tensors[at - 1];
    file->tensors[at] = tensor;
    return tensor.values;
}

void sfe_tensor_file_add_copy(sfe_tensor_file *file, const char *name, size_t rows, size_t columns,
                              const float *values) {
    float *copy = sfe_tensor_file_add(file, name, rows, columns);
    if (copy)
        memcpy(copy, values, (rows ? rows : 1) * columns * sizeof *values);
}

void sfe_tensor_file_add_rounded(sfe_tensor_file *file, const char *name, size_t rows,
                                 size_t columns, const double *values) {
    float *rounded = values ? sfe_tensor_file_add(file, name, rows, columns) : NULL;
    file->has_failed |= !rounded;
    for (size_t i = 0; rounded && i < (rows ? rows : 1) * columns; i++)
        rounded[i] = (float)values[i];
}

const sfe_tensor *sfe_tensor_file_lookup(const sfe_tensor_file *file, const char *name) {
    for (size_t i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].name, name) == 0)
            return &file->tensors[i];
    return NULL;
}

static bool fits(size_t found, size_t wanted) {
    return wanted == SFE_ANY || wanted == found;
}

const sfe_tensor *sfe_tensor_file_find(const sfe_tensor_file *file, const char *name, size_t rows,
                                       size_t columns, sfe_error *error) {
    const sfe_tensor *tensor = sfe_tensor_file_lookup(file, name);
    if (!tensor)
        return sfe_fail_null(error, SFE_E_MODEL, "tensor %s is missing", name);
    const bool has_rows =
        rows == SFE_VECTOR ? !tensor->is_matrix : tensor->is_matrix && fits(tensor->rows, rows);
    if (has_rows && fits(tensor->columns, columns))
        return tensor;
    return sfe_fail_null(error, SFE_E_MODEL, "tensor %s has a shape (%zu x %zu) that does not fit",
                         name, tensor->rows, tensor->columns);
}
