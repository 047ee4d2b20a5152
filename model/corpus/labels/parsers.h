/* The parser of each label format, which adds rows from the file's open lines, and the steps that
 * the formats share. */
#pragma once

#include "model/corpus/labels/cells.h"
#include "model/corpus/labels/label_rows.h"
#include "model/corpus/labels/labels.h"

bool sfe_parse_columns(sfe_label_file *file, sfe_error *error);
bool sfe_parse_textgrid(sfe_label_file *file, sfe_error *error);
bool sfe_parse_mlf(sfe_label_file *file, sfe_error *error);
bool sfe_parse_ctm(sfe_label_file *file, sfe_error *error);

bool sfe_starts_as_json(const char *text);
bool sfe_parse_json_lines(sfe_label_file *file, sfe_error *error);

bool sfe_is_xlabel(const char *text);
bool sfe_parse_xlabel(sfe_label_file *file, sfe_error *error);

/* Groups the rows into entries, and marks those whose times are out of order or range. */
bool sfe_label_file_index(sfe_label_file *file, sfe_error *error);

/* Keeps the rows of the tier that the file is asked for, or else of the one that has the phones.
 * Where each row names its tier, `checks_spelling` refuses one that seems to be misspelt. */
bool sfe_keep_one_tier(sfe_label_file *file, bool checks_spelling, sfe_error *error);

/* Whether no tier is named for phones, and one is named for words or has a label of several. */
bool sfe_has_only_words(const sfe_label_file *file);

/* Names the row from NAME [SCORE] [NAME], which start at the cell `first`. */
void sfe_htk_take_levels(sfe_label_row *row, const sfe_cells *cells, size_t first);

/* The same from the words of the row's name, if the second of them is a score. */
void sfe_htk_drop_score(sfe_label_row *row);

/* Whether the labels of the rows from `first` are triphones. */
bool sfe_htk_has_contexts(const sfe_label_file *file, size_t first, bool is_htk);

/* Joins each phone's states and drops its contexts, in the rows from `first`. */
void sfe_htk_name_rows(sfe_label_file *file, size_t first, bool is_htk);

#define SFE_HTK_UNITS 1e7 /* in a second */
#define SFE_ROUNDING 1e-7 /* seconds by which two writings of one time may differ */
