/* A recording's alignment, as labels for a picture. */
#pragma once

#include "cli/arguments.h"
#include "model/align/recording.h"

/* The caller sets the first two members, and zeroes the rest. */
typedef struct {
    const char *text_path; /* may be NULL */
    string_list dictionaries;

    sfe_labels words, phones;
    sfe_error misfit; /* holds no failure if the transcript fits */

    sfe_corpus corpus;
    sfe_extraction extraction;
    sfe_dictionary *dictionary;
    sfe_lexicon lexicon;
    sfe_graph graph;
    sfe_alignment alignment;
} aligned_labels;

/* Aligns the whole recording. The model must outlive the labels, which the caller frees whatever
 * the outcome. */
bool aligned_labels_make(aligned_labels *a, const char *path, const sfe_model *model,
                         sfe_options audio, sfe_error *error);
void aligned_labels_free(aligned_labels *a);
