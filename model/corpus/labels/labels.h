/* The labelled segments of one utterance. Any number of threads may read them. */
#pragma once

#include "common/buffer.h"
#include "dsp/segment_pool.h"

typedef struct {
    const char *name;  /* empty if the file gives only times; lower-cased from a .phn */
    const char *given; /* in the file's own letter case, and before a dataset has folded it */
    size_t line;
} sfe_label;

/* All zero is empty. Segments are in order of start, and names are in Unicode's form NFC. */
typedef struct {
    char *path; /* NULL if no file has labels for the utterance */
    size_t count;
    sfe_segment *segments;
    sfe_label *labels;
    sfe_buffer names;   /* what those point into */
    double sample_rate; /* Hz, if they are the whole of a file that counts samples; or 0 */
} sfe_labels;

void sfe_labels_free(sfe_labels *labels);

/* Whether the text matches an extended pattern of the shell, in any letter case. */
bool sfe_is_like(const char *text, const char *pattern);

/* Whether the first word is of the form a-b+c, which a file of columns may read as b. */
bool sfe_is_triphone(const char *name);

/* Fails with SFE_E_DATA if the labels end well after `seconds` of frames, or would fit them at
 * another sample rate. */
bool sfe_labels_check_length(const sfe_labels *labels, double seconds, sfe_error *error);
