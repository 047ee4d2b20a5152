/* A label file's rows, as its parser leaves them. One thread at a time adds to them. */
#pragma once

#include "common/lines.h"
#include "dsp/segment_pool.h"

typedef struct {
    const char *key, *tier, *name;
    const char *above; /* the word after the name, which to HTK is the label of the next level */
    bool has_score;    /* between those two */
    sfe_segment time;
    size_t line;
    const char *fault; /* why the line cannot be used; or NULL */
} sfe_label_row;

/* The rows of one key. */
typedef struct {
    const char *key;
    const sfe_label_row *rows, *faulty; /* the first that has a fault, or NULL */
    size_t count;
} sfe_label_entry;

typedef struct {
    /* Borrowed, and set by the caller. */
    const char *path;
    const char *tier;   /* of a TextGrid or a table; NULL finds the phones */
    double sample_rate; /* Hz, of the times in a .phn */

    bool has_keys;       /* otherwise its one key is empty */
    bool is_transcript;  /* text with no times, and so not read */
    bool has_only_words; /* a TextGrid of words or sentences, whose rows are all kept */
    sfe_lines lines;
    sfe_buffer rows, entries; /* the entries in order of their keys, read backwards */
    struct json_t *strings;   /* those that are not in the text */
} sfe_label_file;

static inline sfe_label_row *sfe_label_rows(const sfe_label_file *file) {
    return sfe_buffer_data(&file->rows);
}

static inline size_t sfe_label_row_count(const sfe_label_file *file) {
    return sfe_buffer_size(&file->rows) / sizeof(sfe_label_row);
}

/* At the current line. Its strings are borrowed; a NULL key, name or `above` is empty. */
static inline bool sfe_label_row_add(sfe_label_file *file, sfe_label_row row, sfe_error *error) {
    row.key = row.key ? row.key : "";
    row.name = row.name ? row.name : "";
    row.above = row.above ? row.above : "";
    row.line = file->lines.number;
    return sfe_buffer_append(&file->rows, &row, sizeof row, error);
}
