/* Fits classifiers: linear ones through liblinear, and RBF ones through libsvm. The thread count
 * changes no result. */
#pragma once

#include "model/eval/svm_problem.h"

/* Fills empty classifiers, which the caller frees whatever the outcome. */
bool sfe_svm_fit(const sfe_svm_problem *problem, sfe_classifier *classifiers, sfe_error *error);
