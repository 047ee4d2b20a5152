#include "model/model.h"

#include "common/text.h"
#include "model/bundled/bundled.h"

#include <math.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };
static const char format_name[] = "sparsefeat model";

void sfe_model_free(sfe_model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->layer_count; i++)
        sfe_layer_free(&model->layers[i]);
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

static bool load_frontend(sfe_model *model, sfe_error *error) {
    for (size_t i = 0; i < SFE_FRONTEND_SETTINGS; i++) {
        const char *value = required(&model->file, sfe_frontend_name(i), error);
        if (!value || !sfe_frontend_set(&model->frontend, sfe_frontend_name(i), value, error))
            return false;
    }
    model->mfcc = sfe_mfcc_open(&model->frontend, error);
    if (!model->mfcc || model->frontend.cmvn != SFE_CMVN_CAUSAL)
        return model->mfcc != NULL;
    const sfe_tensor *prior =
        sfe_tensor_file_find(&model->file, "cmvn.mean", SFE_VECTOR, model->frontend.cepstra, error);
    for (size_t k = 0; prior && k < prior->columns; k++)
        if (fabsf(prior->values[k]) > 1e4f)
            return sfe_fail(error, SFE_E_MODEL, "cmvn.mean is far outside the range of cepstra");
    model->cmvn_prior = prior ? prior->values : NULL;
    return prior != NULL;
}

static bool load_layers(sfe_model *model, sfe_error *error) {
    sfe_layer_source source = {.file = &model->file,
                               .frontend = model->mfcc ? &model->frontend : NULL,
                               .kernel = model->kernel,
                               .tensors_used = model->cmvn_prior ? 1 : 0};
    size_t inputs = model->mfcc ? sfe_frontend_window(&model->frontend) : SFE_ANY;
    char key[SFE_NAME_SIZE];
    for (; sfe_tensor_file_get(&model->file, sfe_layer_key(key, source.index, "kind"));
         source.index++) {
        if (source.index == SFE_MAX_LAYERS)
            return sfe_fail(error, SFE_E_MODEL, "over the limit of %d layers", SFE_MAX_LAYERS);
        sfe_layer *layer = &model->layers[model->layer_count++];
        if (!sfe_layer_load(layer, &source, inputs, error))
            return false;
        inputs = layer->features;
        source.frontend = NULL;
    }
    return source.tensors_used == model->file.count ||
           sfe_fail(error, SFE_E_MODEL, "damaged: it holds tensors that no layer uses");
}

static void hash_line(struct sha256_ctx *hash, const char *name, const char *value) {
    char line[2 * SFE_NAME_SIZE + 3];
    const int length = snprintf(line, sizeof line, "%s=%s\n", name, value);
    sha256_update(hash, (size_t)length, (const uint8_t *)line);
}

static void compute_id(sfe_model *model) {
    struct sha256_ctx hash;
    char text[SFE_NAME_SIZE];
    sha256_init(&hash);
    for (size_t i = 0; model->mfcc && i < SFE_FRONTEND_SETTINGS; i++) {
        sfe_frontend_get(&model->frontend, i, text);
        hash_line(&hash, sfe_frontend_name(i), text);
    }
    for (size_t i = 0; i < model->layer_count; i++)
        hash_line(&hash, sfe_layer_key(text, i, "kind"), model->layers[i].kind->name);
    for (size_t i = 0; i < model->file.count; i++) {
        const sfe_tensor *tensor = &model->file.tensors[i];
        snprintf(text, sizeof text, "%zux%zu", tensor->rows, tensor->columns);
        hash_line(&hash, tensor->name, text);
        sha256_update(&hash, sfe_tensor_bytes(tensor), (const uint8_t *)tensor->values);
    }
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);
    base16_encode_update(model->id, sizeof digest, digest);
}

static bool interpret(sfe_model *model, sfe_error *error) {
    static const char *const inputs[] = {"audio", "matrix", NULL};
    if (!sfe_tensor_file_check_format(&model->file, format_name, FORMAT_VERSION, error))
        return false;
    const char *input = required(&model->file, "input", error);
    const int choice = input ? sfe_text_choice("input", input, inputs, error) : -1;
    if (choice < 0 || (choice == 0 && !load_frontend(model, error)) || !load_layers(model, error))
        return false;
    compute_id(model);
    return true;
}

static bool interpret_stored(sfe_model *model, sfe_error *error) {
    const char *id = interpret(model, error) ? required(&model->file, "id", error) : NULL;
    if (id && strcmp(id, model->id) != 0)
        return sfe_fail(error, SFE_E_MODEL, "damaged: its contents do not match its id");
    return id && (model->layer_count > 0 || sfe_fail(error, SFE_E_MODEL, "it has no layers"));
}

static sfe_model *allocate(sfe_error *error) {
    const sfe_kernel *kernel = sfe_kernel_choose(error);
    sfe_model *model = kernel ? sfe_allocated(calloc(1, sizeof *model), error) : NULL;
    if (model)
        model->kernel = kernel;
    return model;
}

static sfe_model *free_invalid(sfe_model *model, sfe_error *error) {
    if (model && error->code == SFE_E_OPTION) /* the setting was the file's, not the caller's */
        error->code = SFE_E_MODEL;
    sfe_model_free(model);
    return NULL;
}

sfe_model *sfe_model_parse(const void *bytes, size_t size, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (model && sfe_tensor_file_parse(&model->file, bytes, size, error) &&
        interpret_stored(model, error))
        return model;
    return free_invalid(model, error);
}

sfe_model *sfe_model_load(const char *path, sfe_error *error) {
    size_t size;
    const void *bundled = sfe_bundled_model(path, &size);
    if (bundled)
        return sfe_model_parse(bundled, size, error);
    sfe_model *model = allocate(error);
    if (model && sfe_tensor_file_read(&model->file, path, error) &&
        (interpret_stored(model, error) || sfe_fail_at(error, "%s", path)))
        return model;
    return free_invalid(model, error);
}

bool sfe_model_begin(sfe_tensor_file *file, const sfe_frontend *frontend, sfe_error *error) {
    bool ok = sfe_tensor_file_set(file, "format", format_name, error) &&
              sfe_tensor_file_set_number(file, "format_version", FORMAT_VERSION, error) &&
              sfe_tensor_file_set(file, "input", frontend ? "audio" : "matrix", error);
    for (size_t i = 0; ok && frontend && i < SFE_FRONTEND_SETTINGS; i++) {
        char text[SFE_SETTING_SIZE];
        sfe_frontend_get(frontend, i, text);
        ok = sfe_tensor_file_set(file, sfe_frontend_name(i), text, error);
    }
    return ok;
}

sfe_model *sfe_model_make(const sfe_tensor_file *file, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (model && sfe_tensor_file_copy(&model->file, file, error) && interpret(model, error) &&
        sfe_tensor_file_set(&model->file, "id", model->id, error))
        return model;
    sfe_model_free(model);
    return NULL;
}

sfe_model *sfe_model_make_frontend_only(const sfe_frontend *frontend, sfe_error *error) {
    sfe_frontend plain = *frontend;
    plain.cmvn = SFE_CMVN_NONE;
    sfe_tensor_file file = {0};
    sfe_model *model = sfe_model_begin(&file, &plain, error) ? sfe_model_make(&file, error) : NULL;
    sfe_tensor_file_free(&file);
    return model;
}
