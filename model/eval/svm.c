#include "model/eval/svm.h"

#include <math.h>
#include <stdlib.h>

static bool measure(const sfe_svm_problem *problem, float *mean, float *gain, sfe_error *error) {
    const size_t width = problem->width;
    double *sums = sfe_allocated(calloc(2 * width, sizeof *sums), error);
    if (!sums)
        return false;
    double *squares = sums + width;
    for (size_t i = 0; i < problem->count; i++) {
        const float *vector = problem->vectors + problem->rows[i] * width;
        for (size_t k = 0; k < width; k++) {
            sums[k] += vector[k];
            squares[k] += (double)vector[k] * vector[k];
        }
    }
    for (size_t k = 0; k < width; k++) {
        const double average = sums[k] / (double)problem->count;
        const double deviation =
            sqrt(fmax(squares[k] / (double)problem->count - average * average, 0));
        mean[k] = (float)average;
        /* A value that never varied in training says nothing, whatever it does later. */
        gain[k] = deviation > 1e-6 ? (float)(1 / deviation / sqrt((double)width)) : 0;
    }
    free(sums);
    return true;
}

static bool begin(const sfe_svm_problem *problem, const size_t *starts, sfe_classifier *classifier,
                  sfe_error *error) {
    const size_t classes = problem->class_count,
                 support = problem->kernel == SFE_SVM_RBF ? problem->count : 0;
    if (!sfe_classifier_allocate(classifier, problem->width, classes, support, error))
        return false;
    if (!measure(problem, classifier->mean, classifier->gain, error))
        return false;
    /* A class with nothing to learn from loses every vote. */
    for (size_t a = 0, pair = 0; a < classes; a++)
        for (size_t b = a + 1; b < classes; b++, pair++)
            classifier->bias[pair] = starts[a + 1] > starts[a] ? 1 : -1;
    return true;
}

/* Fills `rows` with the problem's rows in order of class. Class c's begin at `starts[c]`. */
static void sort_by_class(const sfe_svm_problem *problem, size_t *rows, size_t *starts) {
    size_t placed = 0;
    for (size_t c = 0; c < problem->class_count; c++) {
        for (size_t i = 0; i < problem->count; i++)
            if (problem->classes[problem->rows[i]] == c)
                rows[placed++] = problem->rows[i];
        starts[c + 1] = placed;
    }
}

bool sfe_svm_fit(const sfe_svm_problem *problem, sfe_classifier *classifiers, sfe_error *error) {
    if (problem->count == 0)
        return sfe_fail(error, SFE_E_DATA, "a fold has no segments to learn from");
    size_t starts[SFE_MAX_CLASSES + 1] = {0};
    size_t *rows = malloc(problem->count * sizeof *rows);
    if (!rows)
        return sfe_fail_memory(error);
    sort_by_class(problem, rows, starts);
    sfe_svm_problem sorted = *problem;
    sorted.rows = rows;
    bool ok = true;
    for (size_t i = 0; ok && i < problem->cost_count; i++)
        ok = begin(problem, starts, &classifiers[i], error);
    if (ok)
        ok = problem->kernel == SFE_SVM_RBF
                 ? sfe_svm_fit_rbf(&sorted, classifiers, error)
                 : sfe_svm_fit_linear(&sorted, starts, classifiers, error);
    free(rows);
    return ok;
}
