/* Fits classifiers: linear ones through liblinear, and RBF ones through libsvm. The thread count
 * changes no result. */
#ifndef SFE_MODEL_EVAL_SVM_H
#define SFE_MODEL_EVAL_SVM_H

#include "model/eval/svm_problem.h"

/* Fills empty classifiers, which the caller frees whatever the outcome. */
bool sfe_svm_fit(const sfe_svm_problem *problem, sfe_classifier *classifiers, sfe_error *error);

#endif
