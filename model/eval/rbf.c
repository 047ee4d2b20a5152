/* libsvm is given the whole kernel matrix, which one matrix product makes far faster than its own
 * loop would. The price is 16 bytes for each pair of segments. */
#include "model/eval/svm.h"

#include "common/parallel.h"
#include "model/train/arena.h"

#include <assert.h>
#if __has_include(<libsvm/svm.h>)
#include <libsvm/svm.h>
#else
#include <svm.h>
#endif
#include <stdlib.h>

enum { ROWS_AT_ONCE = 256 };

typedef struct {
    const sfe_svm_problem *problem;
    sfe_classifier *classifiers;
    struct svm_node *nodes;
    struct svm_problem matrix;
} fitting;

/* A row of libsvm's matrix is its number from 1, the kernel's values, and an end mark. */
static void fill_row(const fitting *job, size_t i, const float *similarities) {
    const size_t total = job->problem->count;
    struct svm_node *row = job->nodes + i * (total + 2);
    job->matrix.x[i] = row;
    job->matrix.y[i] = job->problem->classes[job->problem->rows[i]];
    row[0] = (struct svm_node){.index = 0, .value = (double)i + 1};
    for (size_t j = 0; j < total; j++)
        row[j + 1] = (struct svm_node){.index = (int)j + 1, .value = similarities[j]};
    row[total + 1].index = -1;
}

static bool fill_rows(void *user, size_t worker SFE_UNUSED, size_t block, sfe_error *error) {
    const fitting *job = user;
    if (!sfe_monitor_check_cancel(job->problem->monitor, error))
        return false;
    const size_t total = job->problem->count, first = block * ROWS_AT_ONCE;
    const size_t count = sfe_min(ROWS_AT_ONCE, total - first);
    const float *vectors = job->classifiers->support + first * job->problem->width;
    float *values = sfe_allocated(malloc(count * total * sizeof *values), error);
    const bool ok =
        values && sfe_classifier_compare(job->classifiers, vectors, count, values, error);
    for (size_t i = 0; ok && i < count; i++)
        fill_row(job, first + i, values + i * total);
    free(values);
    return ok;
}

/* libsvm keeps the support vectors class by class. For the pair (a, b), those of a have their
 * weights in row b - 1 of its coefficients, and those of b in row a. */
static void take_weights(const struct svm_model *model, sfe_classifier *classifier) {
    int starts[SFE_MAX_CLASSES + 1] = {0};
    for (int c = 0; c < model->nr_class; c++)
        starts[c + 1] = starts[c] + model->nSV[c];
    for (int a = 0, its_pair = 0; a < model->nr_class; a++) {
        for (int b = a + 1; b < model->nr_class; b++, its_pair++) {
            const size_t pair = sfe_pair_index(classifier->class_count, (size_t)model->label[a],
                                               (size_t)model->label[b]);
            float *weights = classifier->weights + pair * classifier->terms;
            for (int v = starts[a]; v < starts[a + 1]; v++)
                weights[model->sv_indices[v] - 1] = (float)model->sv_coef[b - 1][v];
            for (int v = starts[b]; v < starts[b + 1]; v++)
                weights[model->sv_indices[v] - 1] = (float)model->sv_coef[a][v];
            classifier->bias[pair] = (float)-model->rho[its_pair];
        }
    }
}

static bool fit_cost(void *user, size_t worker SFE_UNUSED, size_t index, sfe_error *error) {
    const fitting *job = user;
    const struct svm_parameter parameters = {.svm_type = C_SVC,
                                             .kernel_type = PRECOMPUTED,
                                             .cache_size = 100,
                                             .eps = 1e-3,
                                             .C = job->problem->costs[index],
                                             .shrinking = 1};
    struct svm_model *model = svm_train(&job->matrix, &parameters);
    take_weights(model, &job->classifiers[index]);
    svm_free_and_destroy_model(&model);
    return sfe_monitor_check_cancel(job->problem->monitor, error);
}

bool sfe_svm_fit_rbf(const sfe_svm_problem *problem, sfe_classifier *classifiers,
                     sfe_error *error) {
    const size_t count = problem->count, width = problem->width;
    assert(count > 0);
    for (size_t c = 0; c < problem->cost_count; c++)
        for (size_t i = 0; i < count; i++)
            sfe_classifier_standardise(&classifiers[c], problem->vectors + problem->rows[i] * width,
                                       classifiers[c].support + i * width);
    sfe_arena arena = {0};
    fitting job = {.problem = problem, .classifiers = classifiers, .matrix.l = (int)count};
    job.nodes = sfe_arena_allocate(&arena, count, (count + 2) * sizeof *job.nodes);
    job.matrix.y = sfe_arena_allocate(&arena, count, sizeof(double));
    job.matrix.x = sfe_arena_allocate(&arena, count, sizeof(void *));
    svm_set_print_string_function(sfe_svm_discard_output);
    const size_t threads = problem->threads, blocks = sfe_divide_up(count, ROWS_AT_ONCE);
    bool ok = sfe_arena_check(&arena, error);
    if (ok)
        ok = sfe_parallel(threads, blocks, fill_rows, NULL, &job, error);
    if (ok)
        ok = sfe_parallel(threads, problem->cost_count, fit_cost, NULL, &job, error);
    sfe_arena_free(&arena);
    return ok;
}
