#include "model/phones/head.h"

#include "dsp/simd.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { REQUIRED_TENSORS = 4, MAX_SILENCE_BONUS = 10 };

static bool is_new_name(const sfe_head *head, const char *name) {
    if (!name || !*name || strlen(name) > SFE_MAX_PHONE_BYTES)
        return false;
    for (size_t p = 0; p < head->phones; p++)
        if (strcmp(name, head->names[p]) == 0)
            return false;
    return true;
}

static bool load_names(sfe_head *head, const char *text, sfe_error *error) {
    head->name_storage = json_loads(text, 0, NULL);
    const size_t count = json_array_size(head->name_storage);
    while (head->phones < sfe_min(count, SFE_MAX_PHONES)) {
        const char *name = json_string_value(json_array_get(head->name_storage, head->phones));
        if (!is_new_name(head, name))
            break;
        head->names[head->phones++] = name;
    }
    if (count < 2 || head->phones < count)
        return sfe_fail(error, SFE_E_MODEL,
                        "'phones' is not a list of 2 to %d different names of 1 to %d bytes",
                        SFE_MAX_PHONES, SFE_MAX_PHONE_BYTES);
    return true;
}

/* Returns the logarithms of a tensor, which the caller frees; or NULL. */
static float *log_probabilities(const sfe_tensor_file *file, const char *name, size_t rows,
                                size_t columns, sfe_error *error) {
    const sfe_tensor *tensor = sfe_tensor_file_find(file, name, rows, columns, error);
    if (!tensor)
        return NULL;
    const size_t count = tensor->rows * columns;
    for (size_t i = 0; i < count; i++)
        if (tensor->values[i] < 1e-30f || tensor->values[i] > 1)
            return sfe_fail_null(error, SFE_E_MODEL, "value %zu of %s is not a probability above 0",
                                 i, name);
    float *logs = sfe_allocated(malloc(sfe_tensor_bytes(tensor)), error);
    for (size_t i = 0; logs && i < count; i++)
        logs[i] = logf(tensor->values[i]);
    return logs;
}

/* The features have unit length, so the scores then cannot overflow. */
static bool is_modest(const sfe_tensor *tensor) {
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
        if (fabsf(tensor->values[i]) > 1e9f)
            return false;
    return true;
}

static bool load_scores(sfe_head *head, const sfe_tensor_file *file, size_t features,
                        const sfe_kernel *kernel, sfe_error *error) {
    const size_t states = SFE_PHONE_STATES * head->phones;
    const sfe_tensor *weights =
        sfe_tensor_file_find(file, "head.weights", states, 2 * features, error);
    if (!weights)
        return false;
    const sfe_tensor *bias = sfe_tensor_file_find(file, "head.bias", SFE_VECTOR, states, error);
    if (!bias)
        return false;
    if (!is_modest(weights) || !is_modest(bias))
        return sfe_fail(error, SFE_E_MODEL, "the weights of the head are too large to be used");
    head->scores = sfe_split_affine_open(kernel, features, states, error);
    if (!head->scores)
        return false;
    for (size_t s = 0; s < states; s++)
        sfe_split_affine_set(head->scores, s, weights->values + s * 2 * features, bias->values[s]);
    return true;
}

static bool load_statistics(sfe_head *head, const sfe_tensor_file *file, sfe_error *error) {
    const size_t phones = head->phones;
    head->log_priors =
        log_probabilities(file, "head.priors", SFE_VECTOR, SFE_PHONE_STATES * phones, error);
    if (!head->log_priors)
        return false;
    head->log_bigram = log_probabilities(file, "head.bigram", phones, phones, error);
    if (!head->log_bigram || !sfe_tensor_file_lookup(file, "head.trigram"))
        return head->log_bigram;
    head->log_trigram = log_probabilities(file, "head.trigram", phones * phones, phones, error);
    return head->log_trigram;
}

static bool load_silence_bonus(sfe_head *head, const sfe_tensor_file *file, sfe_error *error) {
    if (!sfe_tensor_file_lookup(file, "head.silence_bonus"))
        return true;
    const sfe_tensor *bonus =
        sfe_tensor_file_find(file, "head.silence_bonus", SFE_VECTOR, 1, error);
    if (!bonus)
        return false;
    head->silence_bonus = bonus->values[0];
    if (fabsf(head->silence_bonus) > MAX_SILENCE_BONUS)
        return sfe_fail(error, SFE_E_MODEL, "head.silence_bonus is not from -%d to %d",
                        MAX_SILENCE_BONUS, MAX_SILENCE_BONUS);
    return true;
}

size_t sfe_head_tensors(const sfe_head *head, const sfe_tensor_file *file) {
    const bool has_trigram = head->log_trigram;
    const bool has_bonus = sfe_tensor_file_lookup(file, "head.silence_bonus");
    return head->phones ? (size_t)REQUIRED_TENSORS + has_trigram + has_bonus : 0;
}

bool sfe_head_load(sfe_head *head, const sfe_tensor_file *file, const sfe_layer *top,
                   const sfe_kernel *kernel, sfe_error *error) {
    if (!sfe_tensor_file_lookup(file, "head.weights"))
        return true;
    if (!top || !top->kind->is_signed)
        return sfe_fail(error, SFE_E_MODEL, "the phone head needs signed features below it");
    const char *names = sfe_tensor_file_get(file, "phones");
    if (!load_names(head, names ? names : "", error))
        return false;
    head->silence = sfe_find_silence(head->names, head->phones);
    if (!load_statistics(head, file, error) || !load_silence_bonus(head, file, error))
        return false;
    return load_scores(head, file, top->features, kernel, error);
}

void sfe_head_free(sfe_head *head) {
    free(head->scores);
    free(head->log_priors);
    free(head->log_bigram);
    free(head->log_trigram);
    json_decref(head->name_storage);
}

SFE_VECTORISED static float softmax(float *scores, size_t count) {
    float largest = scores[0];
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    for (size_t i = 0; i < count; i++)
        scores[i] -= largest;
    sfe_map(sfe_exp, scores, count);
    const float total = sfe_sum_floats(scores, count), gain = 1 / total;
    for (size_t i = 0; i < count; i++)
        scores[i] *= gain;
    return largest + logf(total);
}

float sfe_softmax(float *scores, size_t count) {
    return softmax(scores, count);
}

void sfe_head_run(const sfe_head *head, const sfe_batch *batch) {
    sfe_split_affine_run(head->scores, batch);
    for (size_t t = 0; t < batch->count; t++)
        softmax(batch->out + t * batch->out_stride, SFE_PHONE_STATES * head->phones);
}

size_t sfe_find_silence(const char *const *names, size_t count) {
    static const char *const spellings[] = {"sil", "pau", "h#", "silence", "<sil>", "sp", "_"};
    for (size_t i = 0; i < SFE_COUNT(spellings); i++)
        for (size_t p = 0; p < count; p++)
            if (strcasecmp(names[p], spellings[i]) == 0)
                return p;
    return count;
}

void sfe_head_store_names(sfe_tensor_file *file, const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t p = 0; p < count; p++)
        json_array_append_new(list, json_string(names[p]));
    char *text = json_array_size(list) == count ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    sfe_tensor_file_set(file, "phones", text);
    free(text);
}
