/* The bytes of one recording's labels in a file format. docs/phones.md describes each. */
#pragma once

#include "common/buffer.h"
#include "dsp/segment_pool.h"

typedef struct {
    sfe_segment time;
    const char *name;
    float confidence; /* negative if there is none */
} label;

/* The recording, and what has been written of it. */
typedef struct {
    const char *key;
    double rate;    /* Hz, at which a .phn counts samples */
    size_t longest; /* bytes in any name that is to come; only the .npy of frames needs it */
    size_t count;   /* of entries */
    double end;     /* of the last label */
    sfe_buffer bytes;
} label_file;

typedef struct {
    const char *extensions[3]; /* with the dot; the first is the one written */
    bool has_keys;             /* so that one file can hold a corpus */
    /* Adds to the bytes and the count. Fails with SFE_E_DATA if the format cannot hold the label.
     */
    bool (*append)(label_file *file, const label *next, sfe_error *error);
    /* What goes before all those bytes, which must then be held until the end; may be NULL. */
    bool (*header)(const label_file *file, sfe_buffer *header, sfe_error *error);
    const char *trailer; /* may be NULL */
} label_format;

extern const label_format labels_tsv, labels_phn, labels_textgrid, labels_ctm, labels_jsonl;

/* A name for each frame, with no times: lines of text, a line of a Kaldi table, or NumPy strings.
 */
extern const label_format frame_labels_text, frame_labels_kaldi, frame_labels_npy;
