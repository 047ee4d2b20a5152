/* One-against-one support vector machines on segment vectors, kept as a tensor file that
 * docs/evaluation.md describes. Any number of threads may use one. */
#pragma once

#include "model/corpus/dataset.h"
#include "model/file/tensor_file.h"

/* All zero is empty. The pointers are into the tensor file. */
typedef struct {
    sfe_tensor_file file;
    size_t width, class_count;
    size_t terms;       /* that each pair weighs: the width, or the support vectors */
    float *mean, *gain; /* standardise a vector to a mean square length of 1 */
    float *support;     /* standardised; NULL for the linear kernel */
    /* The pairs are in the order (0, 1), (0, 2) ... (1, 2) ...; a positive score votes for the
     * first. */
    float *weights, *bias;

    /* These are set only in one that was read from a file. */
    const char *model_id;
    const char *names[SFE_MAX_CLASSES]; /* as scored */
    bool folds_phones;
} sfe_classifier;

static inline size_t sfe_pair_count(size_t classes) {
    return classes * (classes - 1) / 2;
}

static inline size_t sfe_pair_index(size_t classes, size_t first, size_t second) {
    return sfe_pair_count(classes) - sfe_pair_count(classes - first) + second - first - 1;
}

/* Gives an empty classifier zeroed tensors. `support_count` is 0 for the linear kernel. */
bool sfe_classifier_allocate(sfe_classifier *classifier, size_t width, size_t class_count,
                             size_t support_count, sfe_error *error);
void sfe_classifier_free(sfe_classifier *classifier);

void sfe_classifier_standardise(const sfe_classifier *classifier, const float *vector, float *out);

/* The RBF kernel between `count` standardised vectors and each support vector. */
bool sfe_classifier_compare(const sfe_classifier *classifier, const float *vectors, size_t count,
                            float *similarities, sfe_error *error);

/* The trained class of each vector: vectors[rows[i]], or vectors[i] if `rows` is NULL. */
bool sfe_classifier_predict(const sfe_classifier *classifier, const float *vectors,
                            const size_t *rows, size_t count, size_t threads, uint8_t *classes,
                            sfe_error *error);

/* Stores the classes and the model whose features it takes, then writes and commits. */
bool sfe_classifier_write(sfe_classifier *classifier, const sfe_dataset *dataset,
                          const char *model_id, sfe_output *output, sfe_error *error);

/* Fills an empty classifier, which the caller frees whatever the outcome. */
bool sfe_classifier_read(sfe_classifier *classifier, const char *path, sfe_error *error);
