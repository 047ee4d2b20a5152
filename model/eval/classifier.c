#include "model/eval/classifier.h"

#include "common/parallel.h"
#include "dsp/simd.h"
#include "model/train/blas.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, ROWS_AT_ONCE = 256 };
static const char format_name[] = "sparsefeat classifier";

bool sfe_classifier_allocate(sfe_classifier *classifier, size_t width, size_t class_count,
                             size_t support_count, sfe_error *error) {
    sfe_tensor_file *file = &classifier->file;
    const size_t pairs = sfe_pair_count(class_count);
    classifier->width = width;
    classifier->class_count = class_count;
    classifier->terms = support_count ? support_count : width;
    classifier->mean = sfe_tensor_file_add(file, "mean", SFE_VECTOR, width);
    classifier->gain = sfe_tensor_file_add(file, "gain", SFE_VECTOR, width);
    classifier->weights = sfe_tensor_file_add(file, "weights", pairs, classifier->terms);
    classifier->bias = sfe_tensor_file_add(file, "bias", SFE_VECTOR, pairs);
    if (support_count)
        classifier->support = sfe_tensor_file_add(file, "support", support_count, width);
    return sfe_tensor_file_check(file, error);
}

void sfe_classifier_free(sfe_classifier *classifier) {
    sfe_tensor_file_free(&classifier->file);
    classifier->support = NULL;
}

void sfe_classifier_standardise(const sfe_classifier *classifier, const float *vector, float *out) {
    for (size_t k = 0; k < classifier->width; k++)
        out[k] = (vector[k] - classifier->mean[k]) * classifier->gain[k];
}

/* Multiplies `a` by the transpose of `b`. Both have `depth` columns. */
static void multiply(const float *a, size_t a_rows, const float *b, size_t b_rows, size_t depth,
                     float *out) {
    sfe_blas_enter();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)a_rows, (int)b_rows, (int)depth, 1, a,
                (int)depth, b, (int)depth, 0, out, (int)b_rows);
    sfe_blas_leave();
}

bool sfe_classifier_compare(const sfe_classifier *classifier, const float *vectors, size_t count,
                            float *similarities, sfe_error *error) {
    const size_t width = classifier->width, terms = classifier->terms;
    float *squares = sfe_allocated(malloc(terms * sizeof *squares), error);
    if (!squares)
        return false;
    for (size_t j = 0; j < terms; j++)
        squares[j] =
            sfe_dot_floats(classifier->support + j * width, classifier->support + j * width, width);
    multiply(vectors, count, classifier->support, terms, width, similarities);
    for (size_t i = 0; i < count; i++, similarities += terms, vectors += width) {
        const float own = sfe_dot_floats(vectors, vectors, width);
        for (size_t j = 0; j < terms; j++)
            similarities[j] = expf(similarities[j] - (own + squares[j]) / 2);
    }
    free(squares);
    return true;
}

static uint8_t vote(const sfe_classifier *classifier, const float *scores) {
    unsigned votes[SFE_MAX_CLASSES] = {0};
    size_t winner = 0;
    for (size_t a = 0, pair = 0; a < classifier->class_count; a++) {
        for (size_t b = a + 1; b < classifier->class_count; b++, pair++)
            votes[scores[pair] + classifier->bias[pair] > 0 ? a : b]++;
        winner = votes[a] > votes[winner] ? a : winner;
    }
    return (uint8_t)winner;
}

typedef struct {
    const sfe_classifier *classifier;
    const float *vectors;
    const size_t *rows;
    size_t count;
    uint8_t *classes;
} prediction;

static bool predict_block(void *user, size_t worker SFE_UNUSED, size_t block, sfe_error *error) {
    const prediction *job = user;
    const sfe_classifier *classifier = job->classifier;
    const size_t first = block * ROWS_AT_ONCE, count = sfe_min(ROWS_AT_ONCE, job->count - first);
    const size_t width = classifier->width, terms = classifier->terms,
                 pairs = sfe_pair_count(classifier->class_count);
    float *standard =
        sfe_allocated(malloc(count * (width + terms + pairs) * sizeof *standard), error);
    if (!standard)
        return false;
    float *similarities = standard + count * width, *scores = similarities + count * terms;
    for (size_t i = 0; i < count; i++) {
        const size_t row = job->rows ? job->rows[first + i] : first + i;
        sfe_classifier_standardise(classifier, job->vectors + row * width, standard + i * width);
    }
    const bool is_rbf = classifier->support != NULL;
    const bool ok =
        !is_rbf || sfe_classifier_compare(classifier, standard, count, similarities, error);
    if (ok) {
        multiply(is_rbf ? similarities : standard, count, classifier->weights, pairs, terms,
                 scores);
        for (size_t i = 0; i < count; i++)
            job->classes[first + i] = vote(classifier, scores + i * pairs);
    }
    free(standard);
    return ok;
}

bool sfe_classifier_predict(const sfe_classifier *classifier, const float *vectors,
                            const size_t *rows, size_t count, size_t threads, uint8_t *classes,
                            sfe_error *error) {
    prediction job = {.classifier = classifier,
                      .vectors = vectors,
                      .rows = rows,
                      .count = count,
                      .classes = classes};
    return sfe_parallel(threads, sfe_divide_up(count, ROWS_AT_ONCE), predict_block, NULL, &job,
                        error);
}

static const char *class_key(char key[SFE_NAME_SIZE], size_t index) {
    snprintf(key, SFE_NAME_SIZE, "class%zu", index);
    return key;
}

bool sfe_classifier_write(sfe_classifier *classifier, const sfe_dataset *dataset,
                          const char *model_id, sfe_output *output, sfe_error *error) {
    sfe_tensor_file *file = &classifier->file;
    char key[SFE_NAME_SIZE];
    sfe_tensor_file_set_format(file, format_name, FORMAT_VERSION);
    sfe_tensor_file_set(file, "kernel", classifier->support ? "rbf" : "linear");
    sfe_tensor_file_set(file, "phones", dataset->folds_phones ? "timit" : "as labelled");
    sfe_tensor_file_set(file, "model_id", model_id);
    for (size_t c = 0; c < classifier->class_count; c++)
        sfe_tensor_file_set(file, class_key(key, c), dataset->scored.names[dataset->scored_as[c]]);
    return sfe_tensor_file_write(file, output, error);
}

static float *find_values(const sfe_tensor_file *file, const char *name, size_t rows,
                          size_t columns, sfe_error *error) {
    const sfe_tensor *tensor = sfe_tensor_file_find(file, name, rows, columns, error);
    return tensor ? tensor->values : NULL;
}

static bool interpret(sfe_classifier *c, sfe_error *error) {
    const sfe_tensor_file *file = &c->file;
    char key[SFE_NAME_SIZE];
    if (!sfe_tensor_file_check_format(file, format_name, FORMAT_VERSION, error))
        return false;
    for (; c->class_count < SFE_MAX_CLASSES; c->class_count++) {
        c->names[c->class_count] = sfe_tensor_file_get(file, class_key(key, c->class_count));
        if (!c->names[c->class_count])
            break;
    }
    const char *kernel = sfe_tensor_file_get(file, "kernel"),
               *phones = sfe_tensor_file_get(file, "phones");
    c->model_id = sfe_tensor_file_get(file, "model_id");
    if (!kernel || !phones || !c->model_id || c->class_count < 2)
        return sfe_fail(error, SFE_E_MODEL, "damaged: its metadata is not complete");
    c->folds_phones = strcmp(phones, "timit") == 0;

    const bool is_rbf = strcmp(kernel, "rbf") == 0;
    const size_t pairs = sfe_pair_count(c->class_count);
    const sfe_tensor *mean = sfe_tensor_file_find(file, "mean", SFE_VECTOR, SFE_ANY, error);
    const sfe_tensor *weights = sfe_tensor_file_find(file, "weights", pairs, SFE_ANY, error);
    if (!mean || !weights)
        return false;
    c->mean = mean->values;
    c->width = mean->columns;
    c->terms = is_rbf ? weights->columns : c->width;
    c->weights = find_values(file, "weights", pairs, c->terms, error);
    c->gain = find_values(file, "gain", SFE_VECTOR, c->width, error);
    c->bias = find_values(file, "bias", SFE_VECTOR, pairs, error);
    c->support = is_rbf ? find_values(file, "support", c->terms, c->width, error) : NULL;
    return c->weights && c->gain && c->bias && (c->support || !is_rbf);
}

bool sfe_classifier_read(sfe_classifier *classifier, const char *path, sfe_error *error) {
    if (!sfe_tensor_file_read(&classifier->file, path, error))
        return false;
    return interpret(classifier, error) || sfe_fail_at(error, "%s", path);
}
