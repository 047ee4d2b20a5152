/* A phone head: scores for three states of each phone, from the top layer's features, and the
 * statistics that a decoder needs. Any number of threads may use it. */
#pragma once

#include "model/encoder/layer/layer.h"

enum { SFE_MAX_PHONES = 200, SFE_MAX_PHONE_BYTES = 63, SFE_PHONE_STATES = 3 };
enum { SFE_MAX_TRIGRAM_PHONES = 64 }; /* Training gives a head with more no trigram. */

/* All zero is no head. State s of phone p is number SFE_PHONE_STATES p + s. */
typedef struct {
    size_t phones;
    const char *names[SFE_MAX_PHONES]; /* UTF-8 */
    size_t silence;                    /* `phones` if no phone is that */
    sfe_split_affine *scores;
    float *log_priors;   /* of each state's share of the training frames */
    float *log_bigram;   /* row p: of the probability of each phone after phone p */
    float *log_trigram;  /* likewise, with a row for each pair of phones; or NULL */
    float silence_bonus; /* that a decoder adds to the log score of each frame of silence */
    struct json_t *name_storage;
} sfe_head;

/* Fills a zeroed head, which the caller frees whatever the outcome. It stays zero if the file has
 * none. `top` is the last layer, or NULL. */
bool sfe_head_load(sfe_head *head, const sfe_tensor_file *file, const sfe_layer *top,
                   const sfe_kernel *kernel, sfe_error *error);
void sfe_head_free(sfe_head *head);

/* How many tensors a head was loaded from, given its file. */
size_t sfe_head_tensors(const sfe_head *head, const sfe_tensor_file *file);

/* Writes each state's posterior, from rows of signed features. Each row needs the scratch of
 * `scores`. */
void sfe_head_run(const sfe_head *head, const sfe_batch *batch);

/* The log probability of each phone, after the phones `before` and `last`. */
static inline const float *sfe_head_log_next(const sfe_head *head, size_t before, size_t last) {
    if (head->log_trigram)
        return head->log_trigram + (before * head->phones + last) * head->phones;
    return head->log_bigram + last * head->phones;
}

/* Sums the posteriors of a phone's states. */
static inline float sfe_phone_posterior(const float *states, size_t phone) {
    states += SFE_PHONE_STATES * phone;
    return states[0] + states[1] + states[2];
}

/* Turns scores into probabilities, and returns the logarithm of the sum of their exponentials. */
float sfe_softmax(float *scores, size_t count);

/* The index of the phone that stands for silence, or `count` if there is none. */
size_t sfe_find_silence(const char *const *names, size_t count);

/* For making a model: puts the phones' names in its metadata. */
void sfe_head_store_names(sfe_tensor_file *file, const char *const *names, size_t count);
