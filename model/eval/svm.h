/* Fits classifiers: linear ones through liblinear, and RBF ones through libsvm. The thread count
 * changes no result. */
#pragma once

#include "common/monitor.h"
#include "model/eval/classifier.h"

typedef enum { SFE_SVM_LINEAR, SFE_SVM_RBF } sfe_svm_kernel;

/* One classifier is fitted for each cost, since they share most of the work. */
typedef struct {
    sfe_svm_kernel kernel;
    const float *vectors; /* of every segment */
    const uint8_t *classes;
    size_t width, class_count;
    const size_t *rows; /* the segments to learn from */
    size_t count;
    const double *costs; /* C */
    size_t cost_count;
    size_t threads;
    const sfe_monitor *monitor;
} sfe_svm_problem;

/* Fills empty classifiers, which the caller frees whatever the outcome. */
bool sfe_svm_fit(const sfe_svm_problem *problem, sfe_classifier *classifiers, sfe_error *error);

/* Both libraries print their progress, unless they are given this to print with. */
static inline void sfe_svm_discard_output(const char *text SFE_UNUSED) {
}

/* The trainer of each kernel. The rows are in order of class, and class c's begin at `starts[c]`.
 * Each sets the weights of the pairs whose classes are both there. */
bool sfe_svm_fit_linear(const sfe_svm_problem *problem, const size_t *starts,
                        sfe_classifier *classifiers, sfe_error *error);
bool sfe_svm_fit_rbf(const sfe_svm_problem *problem, sfe_classifier *classifiers, sfe_error *error);
