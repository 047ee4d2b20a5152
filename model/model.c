#include "model/model.h"

#include "model/bundled/bundled.h"

#include <math.h>
#include <stdlib.h>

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

static bool open_frontend(sfe_model *model, sfe_error *error) {
    model->mfcc = sfe_mfcc_open(&model->frontend, error);
    if (!model->mfcc)
        return false;
    if (model->frontend.cmvn != SFE_CMVN_CAUSAL)
        return true;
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
        source.is_above_signed = layer->kind->is_signed;
    }
    model->history_size = source.history_size;
    if (model->history_size && !model->mfcc)
        return sfe_fail(error, SFE_E_MODEL, "a time-delay layer needs audio, not rows of a matrix");
    const sfe_layer *top = model->layer_count ? &model->layers[model->layer_count - 1] : NULL;
    if (!sfe_head_load(&model->head, &model->file, top, model->kernel, error))
        return false;
    source.tensors_used += sfe_head_tensors(&model->head, &model->file);
    if (source.tensors_used != model->file.count)
        return sfe_fail(error, SFE_E_MODEL, "damaged: it holds tensors that no layer uses");
    return true;
}

static bool interpret(sfe_model *model, sfe_error *error) {
    bool takes_audio;
    if (!sfe_metadata_read(&model->file, &takes_audio, &model->frontend, error))
        return false;
    if (takes_audio && !open_frontend(model, error))
        return false;
    if (!load_layers(model, error))
        return false;
    sfe_metadata_id(&model->file, takes_audio ? &model->frontend : NULL, model->head.names,
                    model->head.phones, model->id);
    return true;
}

static bool interpret_stored(sfe_model *model, sfe_error *error) {
    if (!interpret(model, error))
        return false;
    if (!sfe_metadata_check_id(&model->file, model->id, error))
        return false;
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
    if (error->code == SFE_E_OPTION) /* The setting was the file's, not the caller's. */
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

sfe_model *sfe_model_make(const sfe_tensor_file *file, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    sfe_tensor_file_copy(&model->file, file, "");
    if (!sfe_tensor_file_check(&model->file, error) || !interpret(model, error))
        return free_invalid(model, error);
    sfe_tensor_file_set(&model->file, "id", model->id);
    return model;
}

sfe_model *sfe_model_make_frontend_only(const sfe_frontend *frontend, sfe_error *error) {
    sfe_model *model = allocate(error);
    if (!model)
        return NULL;
    model->frontend = *frontend;
    model->frontend.cmvn = SFE_CMVN_NONE;
    if (open_frontend(model, error))
        return model;
    sfe_model_free(model);
    return NULL;
}

size_t sfe_encoder_width(const sfe_model *model, sfe_form form) {
    const sfe_layer *top = &model->layers[model->layer_count - 1];
    return top->kind->is_signed && form == SFE_FORM_SPLIT ? 2 * top->features : top->features;
}

size_t sfe_model_scratch(const sfe_model *model, size_t rows) {
    const size_t head = model->head.phones ? sfe_split_affine_scratch(model->head.scores) : 0;
    const size_t encoder = sfe_encoder_scratch(model->layers, model->layer_count);
    return sfe_max(sfe_min(rows, SFE_ENCODER_ROWS) * sfe_max(encoder, head), SFE_CACHE_LINE);
}
