/* The bytes of one recording's rows or labels in a file format: a header, a body and a trailer.
 * To add a format, define it in a file of formats/, and give it a row in MATRIX_FORMATS or
 * LABEL_FORMATS. docs/commands.md and docs/phones.md describe each. */
#pragma once

#include "common/buffer.h"
#include "dsp/segment_pool.h"

/* Those that --format and a file's extension can name. */
#define MATRIX_FORMATS(row) row(npy) row(csv) row(raw) row(htk)
#define LABEL_FORMATS(row) row(tsv) row(phn) row(textgrid) row(ctm) row(jsonl)

typedef struct {
    sfe_segment time;
    const char *name;
    float confidence; /* negative if there is none */
    bool is_word;
    bool has_fit; /* It is part of an alignment. */
    float fit, transcript_fit;
} label;

/* What is known of the recording, and of what has been written of it. */
typedef struct {
    const char *key;
    size_t count; /* of rows or labels */

    /* For rows: */
    size_t width;
    double row_seconds; /* from one row to the next */

    /* For labels: */
    double rate;       /* Hz, if the format counts samples */
    size_t longest;    /* bytes in any name that is to come; only the .npy of frames needs it */
    double end;        /* of the last label, in seconds */
    size_t tier_count; /* of the tiers that have ended, before the one of phones */
    sfe_buffer tiers;  /* their bytes, which the header holds; the writer frees them */
} summary;

/* The functions append to `bytes`. Any pointer may be NULL. */
typedef struct {
    const char *extensions[4]; /* with the dot, and NULL-terminated; the first is the one written */
    bool is_binary;
    bool has_keys; /* so that one file can hold a corpus */
    bool counts_samples;

    enum {
        HEADER_FIRST,     /* It is known before the body, or there is none. */
        HEADER_REWRITTEN, /* It depends on the body, but its size does not. */
        HEADER_LAST       /* Even its size depends on the body. */
    } header_order;
    bool (*header)(const summary *about, sfe_buffer *bytes, sfe_error *error);

    /* Fails with SFE_E_LIMIT if the format cannot hold such a matrix. */
    bool (*check_rows)(const summary *about, sfe_error *error);
    /* Without it, rows are the floats just as they lie in memory. */
    bool (*append_row)(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error);
    /* Fails with SFE_E_DATA if the format cannot hold the label, which is already counted. */
    bool (*append_label)(summary *about, const label *next, sfe_buffer *bytes, sfe_error *error);
    /* For a format that has tiers: adds the labels in `body` to the summary's, as a tier that lasts
     * until `end`. */
    bool (*end_tier)(summary *about, const char *name, double end, sfe_buffer *body,
                     sfe_error *error);
    const char *trailer;
} file_format;

#define DECLARE_FORMAT(name) extern const file_format format_##name;
MATRIX_FORMATS(DECLARE_FORMAT)
LABEL_FORMATS(DECLARE_FORMAT)

/* What --dtype float16 makes of npy and raw. */
extern const file_format format_npy_float16, format_raw_float16;

/* A line for each phone that starts: its time, a tab, and its name. */
extern const file_format format_onsets;

/* The entries of a Kaldi archive. Each starts with its key and a space. */
extern const file_format format_kaldi, format_kaldi_text;

/* A name for each frame, with no times: as lines, as a Kaldi table or as NumPy strings. */
extern const file_format format_names_csv, format_names_kaldi, format_names_npy;

/* For text formats: appends `before`, the values with `separator` between them, and `after`. */
bool append_text_row(const float *row, size_t width, const char *before, char separator,
                     const char *after, sfe_buffer *bytes, sfe_error *error);

/* A `check_rows` for formats that count rows in 31 bits. */
bool check_row_count(const summary *about, sfe_error *error);

/* Appends users' text between quotes, with its own quotes doubled, and then `after`. */
bool append_quoted(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error);

/* The same, but it quotes the text only if CSV needs that. What a spreadsheet would take for a
 * formula gets an apostrophe first. */
bool append_csv_cell(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error);
