/* The labelled segments of a corpus, and their classes. Any number of threads may read one. */
#pragma once

#include "model/corpus/extraction.h"
#include "model/corpus/labels/label_source.h"

enum { SFE_MAX_CLASSES = 200 };

typedef struct {
    const char *names[SFE_MAX_CLASSES]; /* in order */
    size_t count;
} sfe_names;

typedef struct {
    sfe_corpus corpus;  /* the utterances that are used */
    sfe_labels *labels; /* of each, without the segments that are dropped */
    size_t label_room;  /* how many `labels` there are to free */
    size_t *first_row;  /* of each, and then the number of segments */
    uint8_t *classes;   /* of each segment */

    sfe_names trained, scored;          /* the same, unless TIMIT's phones are folded */
    uint8_t scored_as[SFE_MAX_CLASSES]; /* for each trained class */
    bool folds_phones;

    size_t unlabelled;  /* utterances left out */
    size_t transcribed; /* utterances that are kept for their text, with empty labels */
} sfe_dataset;

typedef struct {
    sfe_label_options labels;
    const sfe_monitor *monitor;
    /* Unless NULL, each recording is first read with this model, to see that it fits its labels. */
    const sfe_model *model;
    sfe_options audio;
    size_t threads;
    bool keeps_transcribed; /* An utterance that has a text needs no labels. */
} sfe_dataset_options;

/* Fills a zeroed dataset, which the caller frees whatever the outcome. An utterance that is at
 * fault is skipped. */
bool sfe_dataset_read(sfe_dataset *dataset, const sfe_corpus *corpus,
                      const sfe_dataset_options *options, sfe_error *error);
void sfe_dataset_free(sfe_dataset *dataset);

static inline bool sfe_dataset_has_times(const sfe_dataset *dataset, size_t utterance) {
    return dataset->labels[utterance].path != NULL;
}

static inline size_t sfe_dataset_rows(const sfe_dataset *dataset) {
    return dataset->first_row[dataset->corpus.count];
}
