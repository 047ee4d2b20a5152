#include "model/file/metadata.h"

#include <string.h>

static const char format_name[] = "sparsefeat model";

const char *sfe_layer_key(char key[SFE_NAME_SIZE], size_t index, const char *part) {
    snprintf(key, SFE_NAME_SIZE, "layer%zu.%s", index, part);
    return key;
}

void sfe_model_begin(sfe_tensor_file *file, const sfe_frontend *frontend, long version) {
    sfe_tensor_file_set_format(file, format_name, version);
    sfe_tensor_file_set(file, "input", frontend ? "audio" : "matrix");
    if (frontend)
        sfe_tensor_file_set_settings(file, sfe_frontend_settings, frontend);
}

static const char *required(const sfe_tensor_file *file, const char *key, sfe_error *error) {
    const char *value = sfe_tensor_file_get(file, key);
    if (!value)
        sfe_error_set(error, SFE_E_MODEL, "damaged: the metadata has no '%s'", key);
    return value;
}

/* Version 1 has no noise floor. So a file may lack that key, and the id leaves out a floor of 0. */
static bool is_noise_floor(const sfe_setting *setting) {
    return strcmp(setting->name, "noise_floor") == 0;
}

bool sfe_metadata_read(const sfe_tensor_file *file, bool *takes_audio, sfe_frontend *frontend,
                       sfe_error *error) {
    static const char *const inputs[] = {"audio", "matrix", NULL};
    if (!sfe_tensor_file_check_format(file, format_name, SFE_NEWEST_FORMAT, error))
        return false;
    const char *input = required(file, "input", error);
    const int choice = input ? sfe_parse_choice("input", input, inputs, error) : -1;
    if (choice < 0)
        return false;
    *takes_audio = choice == 0;
    if (!*takes_audio)
        return true;
    *frontend = sfe_frontend_defaults();
    for (const sfe_setting *setting = sfe_frontend_settings; setting->name; setting++) {
        if (is_noise_floor(setting) && !sfe_tensor_file_get(file, setting->name))
            continue;
        const char *value = required(file, setting->name, error);
        if (!value || !sfe_setting_parse(setting, frontend, value, error))
            return false;
    }
    return true;
}

static void hash_line(sfe_sha256 *hash, const char *name, const char *value) {
    const char *const parts[] = {name, "=", value, "\n"};
    for (size_t i = 0; i < SFE_COUNT(parts); i++)
        sha256_update(hash, strlen(parts[i]), (const uint8_t *)parts[i]);
}

void sfe_metadata_id(const sfe_tensor_file *file, const sfe_frontend *frontend,
                     const char *const *phones, size_t phone_count, char id[SFE_ID_LENGTH + 1]) {
    sfe_sha256 hash;
    char text[SFE_NAME_SIZE];
    sha256_init(&hash);
    for (const sfe_setting *setting = sfe_frontend_settings; frontend && setting->name; setting++)
        if (!is_noise_floor(setting) || frontend->noise_floor > 0)
            hash_line(&hash, setting->name, sfe_setting_format(setting, frontend, text));
    for (size_t i = 0; sfe_tensor_file_get(file, sfe_layer_key(text, i, "kind")); i++)
        hash_line(&hash, text, sfe_tensor_file_get(file, text));
    for (size_t p = 0; p < phone_count; p++)
        hash_line(&hash, "phone", phones[p]);
    for (const sfe_tensor *tensor = file->tensors; tensor < file->tensors + file->count; tensor++) {
        snprintf(text, sizeof text, "%zux%zu", tensor->rows, tensor->columns);
        hash_line(&hash, tensor->name, text);
        sha256_update(&hash, sfe_tensor_bytes(tensor), (const uint8_t *)tensor->values);
    }
    sfe_sha256_text(&hash, id);
}

bool sfe_metadata_check_id(const sfe_tensor_file *file, const char *id, sfe_error *error) {
    const char *stored = required(file, "id", error);
    if (!stored)
        return false;
    if (strcmp(stored, id) != 0)
        return sfe_fail(error, SFE_E_MODEL, "damaged: its contents do not match its id");
    return true;
}
