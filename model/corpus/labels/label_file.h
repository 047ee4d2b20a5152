/* A label file in memory: one recording's labels or, under keys, those of many. Threads may share
 * one that is read. */
#pragma once

#include "model/corpus/labels/label_rows.h"
#include "model/corpus/labels/labels.h"

/* The caller frees the file whatever the outcome. Where there are keys, a bad line spoils only the
 * entry that it is in. */
bool sfe_label_file_read(sfe_label_file *file, sfe_error *error);
void sfe_label_file_free(sfe_label_file *file);

/* The entry with that key; or else the only one whose key, as a path, ends in it; or else the one
 * whose key is the longest end of it. NULL if there is none. */
const sfe_label_entry *sfe_label_file_find(const sfe_label_file *file, const char *key);

/* The entry of a file that has just one; or NULL. */
const sfe_label_entry *sfe_label_file_only(const sfe_label_file *file);

/* Fills zeroed labels, which the caller frees whatever the outcome, with the entry's segments that
 * are centred in `part`, cut to it and timed from its start. */
bool sfe_label_file_copy(const sfe_label_file *file, const sfe_label_entry *entry, sfe_segment part,
                         sfe_labels *labels, sfe_error *error);
