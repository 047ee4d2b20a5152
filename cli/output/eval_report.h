/* The report of an evaluation: built as JSON, from which its other forms are made. */
#pragma once

#include "model/eval/evaluate.h"

#include <jansson.h>

/* A report with no rows yet, for the caller to release; NULL when out of memory. */
json_t *report_begin(const sfe_eval_config *config);

/* `fitted` says what the encoder was trained on. It and `model_id` may be NULL. */
bool report_add(json_t *report, const char *name, const char *model_id, const char *fitted,
                const sfe_score *score, sfe_error *error);

void report_print(const json_t *report);

/* Writes the last row's confusion matrix as CSV, and commits. */
bool report_write_confusion(const json_t *report, sfe_output *output, sfe_error *error);
