/* The parser of each label format. Each reads the open file of the labels, and adds to them. */
#ifndef SFE_MODEL_CORPUS_LABELS_PARSERS_H
#define SFE_MODEL_CORPUS_LABELS_PARSERS_H

#include "model/corpus/labels/labels.h"

bool sfe_parse_columns(sfe_labels *labels, double sample_rate, sfe_error *error);
bool sfe_parse_textgrid(sfe_labels *labels, sfe_error *error);

#endif
