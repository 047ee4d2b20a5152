/* The parser of each label format. Each reads the file's open lines, and adds its rows. */
#ifndef SFE_MODEL_CORPUS_LABELS_PARSERS_H
#define SFE_MODEL_CORPUS_LABELS_PARSERS_H

#include "model/corpus/labels/label_rows.h"

bool sfe_parse_columns(sfe_label_file *file, sfe_error *error);
bool sfe_parse_textgrid(sfe_label_file *file, sfe_error *error);
bool sfe_parse_mlf(sfe_label_file *file, sfe_error *error);
bool sfe_parse_ctm(sfe_label_file *file, sfe_error *error);
bool sfe_parse_json_lines(sfe_label_file *file, sfe_error *error);

bool sfe_is_xlabel(const char *text);
bool sfe_parse_xlabel(sfe_label_file *file, sfe_error *error);

/* Applies HTK's rules to the rows from `first`, whose names are still all that follows the times:
 * drops scores and contexts, and joins a phone's states. */
void sfe_htk_name_rows(sfe_label_file *file, size_t first, bool may_hold_spaces);

#define SFE_HTK_UNITS 1e7 /* in a second */

#endif
