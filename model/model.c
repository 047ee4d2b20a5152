#include "model/model.h"

#include "common/text.h"
#include "model/bundled/bundled.h"
#include "model/file/sha256.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 2 };
static const char format_name[] = "sparsefeat model";

void sfe_model_free(sfe_model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->layer_count; i++)
        sfe_layer_free(&model->layers[i]);
    sfe_head_free(&model->head);
    sfe_mfcc_close(model->mfcc);
    sfe_tensor_file_free(&model->file);
    free(model);
}

static const char *required(const sfe_tensor_file *file, const char *key, sfe_error *error) {
    const char *value = sfe_tensor_file_get(file, key);
    if (!value)
        sfe_error_set(error, SFE_E_MODEL, "damaged: the metadata has no '%s'", key);
    return value;
}

static bool load_cmvn_prior(sfe_model *model, sfe_error *error) {
    const sfe_tensor *prior =
        sfe_tensor_file_find(&model->file, "cmvn.mean", SFE_VECTOR, model->frontend.cepstra, error);
    if (!prior)
        return false;
    for (size_t k = 0; k < prior->columns; k++)
        if (fabsf(prior->values[k]) > 1e4f)
            return sfe_fail(error, SFE_E_MODEL, "cmvn.mean is far outside the range of cepstra");
    model->cmvn_prior = prior->values;
    return true;
}

/* Version 1 has no noise floor. So a file may lack that key, and the id leaves out a floor of 0. */
static bool is_noise_floor(const sfe_setting *setting) {
    return strcmp(setting->name, "noise_floor") == 0;
}

static bool load_frontend(sfe_model *model, sfe_error *error) {
    model->frontend = sfe_frontend_defaults();
    for (const sfe_setting *setting = sfe_frontend_settings; setting->name; setting++) {
        if (is_noise_floor(setting) && !sfe_tensor_file_get(&model->file, setting->name))
            continue;
        const char *value = required(&model->file, setting->name, error);
        if (!value)
            return false;
        if (!sfe_setting_parse(setting, &model->frontend, value, error))
            return false;
    }
    model->mfcc = sfe_mfcc_open(&model->frontend, error);
    if (!model->mfcc)
        return false;
    if (model->frontend.cmvn != SFE_CMVN_CAUSAL)
        return true;
    return load_cmvn_prior(model, error);
}

static bool load_layers(sfe_model *model, sfe_error *error) {
    sfe_layer_source source = {.file = &model->file,
                               .frontend = model->mfcc ? &model->frontend : NULL,
                               .kernel = model->kernel,
                               .tensors_used = model->cmvn_prior ? 1 : 0};
    size_t inputs = model->mfcc ? sfe_frontend_window(&model->frontend) : SFE_ANY;
    char key[SFE_NAME_SIZE];
    for (;; source.index++) {
        if (!sfe_tensor_file_get(&model->file, sfe_layer_key(key, source.index, "kind")))
            break;
        if (source.index == SFE_MAX_LAYERS)
            return sfe_fail(error, SFE_E_MODEL, "over the limit of %d layers", SFE_MAX_LAYERS);
        sfe_layer *layer = &model->layers[model->layer_count++];
        if (!sfe_layer_load(layer, &source, inputs, error))
            return false;
        inputs = layer->features;
        source.frontend = NULL;
        source.is_above_signed = layer->kind->is_signed;
    }
    const sfe_layer *top = model->layer_count ? &model->layers[model->layer_count - 1] : NULL;
    if (!sfe_head_load(&model->head, &model->file, top, model->kernel, error))
        return false;
    if (model->head.phones)
        source.tensors_used += SFE_HEAD_TENSORS;
    if (source.tensors_used != model->file.count)
        return sfe_fail(error, SFE_E_MODEL, "damaged: it holds tensors that no layer uses");
    return true;
}

static void hash_line(struct sha256_ctx *hash, const char *name, const char *value) {
    char line[SFE_NAME_SIZE + SFE_MAX_PHONE_BYTES + 3];
    const int length = snprintf(line, sizeof line, "%s=%s\n", name, value);
    sha256_update(hash, (size_t)length, (const uint8_t *)line);
}

static void compute_id(sfe_model *model) {
    struct sha256_ctx hash;
    char text[SFE_NAME_SIZE];
    sha256_init(&hash);
    for (const sfe_setting *s = sfe_frontend_settings; model->mfcc && s->name; s++)
        if (!is_noise_floor(s) || model->frontend.noise_floor > 0)
            hash_line(&hash, s->name, sfe_setting_format(s, &model->frontend, text));
    for (size_t i = 0; i < model->layer_count; i++)
        hash_line(&hash, sfe_layer_key(text, i, "kind"), model->layers[i].kind->name);
    for (size_t p = 0; p < model->head.phones; p++)
        hash_line(&hash, "phone", model->head.names[p]);
    for (size_t i = 0; i < model->file.count; i++) {
        const sfe_tensor *tensor = &model->file.tensors[i];
        snprintf(text, sizeof text, "%zux%zu", tensor->rows, tensor->columns);
        hash_line(&hash, tensor->name, text);
        sha256_update(&hash, sfe_tensor_bytes(tensor), (const uint8_t *)tensor->values);
    }
    sfe_sha256_text(&hash, model->id);
}

static bool interpret(sfe_model *model, sfe_error *error) {
    static const char *const inputs[] = {"audio", "matrix", NULL};
    if (!sfe_tensor_file_check_format(&model->file, format_name, FORMAT_VERSION, error))
        return false;
    const char *input = required(&model->file, "input", error);
    if (!input)
        return false;
    const int choice = sfe_parse_choice("input", input, inputs, error);
    if (choice < 0)
        return false;
    if (choice == 0 && !load_frontend(model, error))
        return false;
    if (!load_layers(model, error))
        return false;
    compute_id(model);
    return true;
}

static bool interpret_stored(sfe_model *model, sfe_error *error) {
    if (!interpret(model, error))
        return false;
    const char *id = required(&model->file, "id", error);
    if (!id)
        return false;
    if (strcmp(id, model->id) != 0)
        return sfe_fail(error, SFE_E_MODEL, "damaged: its contents do not match its id");
    if (model->layer_count == 0)
        return sfe_fail(error, SFE_E_MODEL, "it has no layers");
    return true;
}

static sfe_model *allocate(sfe_error *error) {
    const sfe_kernel *kernel = sfe_kernel_choose(error);
    if (!kernel)
        return NULL;
    sfe_model *model = sfe_allocated(calloc(1, sizeof *model), error);
    if (model)
        model->kernel = kernel;
    return model;
}

static sfe_model *free_invalid(sfe_model *model, sfe_error *error) {
    if (error->code == SFE_E_OPTION) /* the setting was the file's, not the caller's */
        error->code = SFE_E_MODEL;
    sfe_model_free(model);
    return NULL;
}

sfe_model *sfe_model_parse(const void *bytes, size_t size, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    if (!sfe_tensor_file_parse(&model->file, bytes, size, error))
        return free_invalid(model, error);
    if (!interpret_stored(model, error))
        return free_invalid(model, error);
    return model;
}

sfe_model *sfe_model_load(const char *path, sfe_error *error) {
    size_t size;
    const void *bundled = sfe_bundled_model(path, &size);
    if (bundled)
        return sfe_model_parse(bundled, size, error);
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    if (!sfe_tensor_file_read(&model->file, path, error))
        return free_invalid(model, error);
    if (interpret_stored(model, error))
        return model;
    sfe_error_locate(error, "%s", path);
    return free_invalid(model, error);
}

bool sfe_model_begin(sfe_tensor_file *file, const sfe_frontend *frontend, sfe_error *error) {
    if (!sfe_tensor_file_set_format(file, format_name, FORMAT_VERSION, error))
        return false;
    if (!sfe_tensor_file_set(file, "input", frontend ? "audio" : "matrix", error))
        return false;
    if (!frontend)
        return true;
    return sfe_tensor_file_set_settings(file, sfe_frontend_settings, frontend, error);
}

sfe_model *sfe_model_make(const sfe_tensor_file *file, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    if (!sfe_tensor_file_copy(&model->file, file, error))
        goto fail;
    if (!interpret(model, error))
        goto fail;
    if (!sfe_tensor_file_set(&model->file, "id", model->id, error))
        goto fail;
    return model;
fail:
    sfe_model_free(model);
    return NULL;
}

sfe_model *sfe_model_make_frontend_only(const sfe_frontend *frontend, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    model->frontend = *frontend;
    model->frontend.cmvn = SFE_CMVN_NONE;
    model->mfcc = sfe_mfcc_open(&model->frontend, error);
    if (model->mfcc)
        return model;
    sfe_model_free(model);
    return NULL;
}
