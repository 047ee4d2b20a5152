/* A tensor file's bytes are the header's length, the header in JSON, and each tensor's values. */
#include "model/file/tensor_file.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LENGTH_BYTES = 8, MAX_HEADER = 4 << 20, MAX_SIDE = 1 << 24 };

static const char metadata_key[] = "__metadata__";

typedef struct {
    json_int_t begin, end;
} extent;

static bool is_usable_side(json_int_t side) {
    return side >= 1 && side <= MAX_SIDE;
}

static bool parse_tensor(sfe_tensor_file *file, const char *name, json_t *entry,
                         const uint8_t *data, size_t size, extent *place, sfe_error *error) {
    const char *type;
    json_t *shape;
    json_int_t rows = 1, columns;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &place->begin, &place->end) != 0)
        return sfe_fail(error, SFE_E_MODEL, "damaged: a malformed entry in the header");
    if (strcmp(type, "F32") != 0)
        return sfe_fail(error, SFE_E_MODEL, "holds %.20s values, where F32 is needed", type);
    const bool is_vector = json_unpack(shape, "[I!]", &columns) == 0;
    const bool is_matrix = !is_vector && json_unpack(shape, "[II!]", &rows, &columns) == 0;
    if (!(is_vector || is_matrix) || !is_usable_side(rows) || !is_usable_side(columns))
        return sfe_fail(error, SFE_E_MODEL, "is not a vector or a matrix of a usable size");
    if (place->begin < 0 || place->end < place->begin ||
        place->end - place->begin != rows * columns * (json_int_t)sizeof(float))
        return sfe_fail(error, SFE_E_MODEL, "damaged: its offsets do not match its shape");
    if ((size_t)place->end > size)
        return sfe_fail(error, SFE_E_MODEL, "truncated: the file ends before its values do");
    if (file->count == SFE_MAX_TENSORS || strlen(name) >= SFE_NAME_SIZE)
        return sfe_fail(error, SFE_E_MODEL, "is one too many, or its name too long");

    float *values =
        sfe_tensor_file_add(file, name, is_matrix ? (size_t)rows : SFE_VECTOR, (size_t)columns);
    if (!values)
        return sfe_fail_memory(error);
    memcpy(values, data + place->begin, (size_t)(place->end - place->begin));
    for (json_int_t i = 0; i < rows * columns; i++)
        if (!isfinite(values[i]))
            return sfe_fail(error, SFE_E_MODEL, "damaged: value %lld is not finite", i);
    return true;
}

static bool parse_header(sfe_tensor_file *file, json_t *header, const uint8_t *data, size_t size,
                         sfe_error *error) {
    extent places[SFE_MAX_TENSORS + 1];
    size_t covered = 0;
    const char *name;
    json_t *entry;
    file->metadata = json_incref(json_object_get(header, metadata_key));
    json_object_foreach(file->metadata, name, entry) {
        if (!json_is_string(entry))
            return sfe_fail(error, SFE_E_MODEL, "damaged: metadata '%.60s' is not text", name);
    }
    json_object_foreach(header, name, entry) {
        if (strcmp(name, metadata_key) == 0)
            continue;
        const size_t index = file->count;
        if (!parse_tensor(file, name, entry, data, size, &places[index], error))
            return sfe_fail_at(error, "tensor %.60s", name);
        for (size_t i = 0; i < index; i++)
            if (places[i].begin < places[index].end && places[index].begin < places[i].end)
                return sfe_fail(error, SFE_E_MODEL, "damaged: tensor %s overlaps another", name);
        covered += (size_t)(places[index].end - places[index].begin);
    }
    if (covered != size)
        return sfe_fail(error, SFE_E_MODEL, "damaged: %zu bytes belong to no tensor",
                        size - covered);
    return true;
}

bool sfe_tensor_file_parse(sfe_tensor_file *file, const void *bytes, size_t size,
                           sfe_error *error) {
    const char *text = bytes;
    uint64_t length = UINT64_MAX;
    if (size > LENGTH_BYTES && text[LENGTH_BYTES] == '{')
        memcpy(&length, bytes, LENGTH_BYTES);
    if (length > MAX_HEADER)
        return sfe_fail(error, SFE_E_MODEL, "not a safetensors file");
    if (length > size - LENGTH_BYTES)
        return sfe_fail(error, SFE_E_MODEL, "truncated: the file ends inside its header");
    json_error_t cause;
    json_t *header = json_loadb(text + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &cause);
    if (!header)
        return sfe_fail(error, SFE_E_MODEL, "damaged header: %s", cause.text);
    const size_t data_at = LENGTH_BYTES + length;
    const bool ok =
        parse_header(file, header, (const uint8_t *)bytes + data_at, size - data_at, error);
    json_decref(header);
    return ok;
}

bool sfe_tensor_file_read(sfe_tensor_file *file, const char *path, sfe_error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) /* A pipe could wait for ever. */
        return sfe_fail(error, SFE_E_MODEL, "%s: not a regular file", path);
    sfe_buffer bytes = {0};
    const bool is_read = sfe_file_read(path, SFE_MAX_TENSOR_FILE_BYTES, &bytes, error);
    const bool ok = is_read && sfe_tensor_file_parse(file, sfe_buffer_data(&bytes),
                                                     sfe_buffer_size(&bytes), error);
    if (is_read && !ok)
        sfe_error_locate(error, "%s", path);
    sfe_buffer_free(&bytes);
    return ok;
}

static json_t *describe_tensor(const sfe_tensor *tensor, size_t begin) {
    const json_int_t rows = (json_int_t)tensor->rows, columns = (json_int_t)tensor->columns;
    json_t *shape =
        tensor->is_matrix ? json_pack("[II]", rows, columns) : json_pack("[I]", columns);
    return json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", shape, "data_offsets",
                     (json_int_t)begin, (json_int_t)begin + (json_int_t)sfe_tensor_bytes(tensor));
}

static char *format_header(const sfe_tensor_file *file, sfe_error *error) {
    if (!sfe_tensor_file_check(file, error))
        return NULL;
    json_t *header = json_pack("{s:O}", metadata_key, file->metadata);
    size_t begin = 0;
    for (const sfe_tensor *tensor = file->tensors; tensor < file->tensors + file->count; tensor++) {
        json_object_set_new(header, tensor->name, describe_tensor(tensor, begin));
        begin += sfe_tensor_bytes(tensor);
    }
    const bool is_whole = json_object_size(header) == file->count + 1;
    char *text = is_whole ? json_dumps(header, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(header);
    return sfe_allocated(text, error);
}

bool sfe_tensor_file_write(const sfe_tensor_file *file, sfe_output *output, sfe_error *error) {
    char *header = format_header(file, error);
    if (!header)
        return false;
    /* The commit reports any write that failed. */
    const uint64_t padded = sfe_round_up(strlen(header), LENGTH_BYTES);
    fwrite(&padded, LENGTH_BYTES, 1, output->file);
    fprintf(output->file, "%-*s", (int)padded, header);
    free(header);
    for (const sfe_tensor *tensor = file->tensors; tensor < file->tensors + file->count; tensor++)
        fwrite(tensor->values, sfe_tensor_bytes(tensor), 1, output->file);
    return sfe_output_commit(output, true, error);
}

bool sfe_tensor_file_checksum(const sfe_tensor_file *file, char checksum[SFE_SHA256_TEXT_SIZE],
                              sfe_error *error) {
    char *header = format_header(file, error);
    if (!header)
        return false;
    sfe_sha256 hash;
    sha256_init(&hash);
    sha256_update(&hash, strlen(header), (const uint8_t *)header);
    free(header);
    for (const sfe_tensor *tensor = file->tensors; tensor < file->tensors + file->count; tensor++)
        sha256_update(&hash, sfe_tensor_bytes(tensor), (const uint8_t *)tensor->values);
    sfe_sha256_text(&hash, checksum);
    return true;
}
