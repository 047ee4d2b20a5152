/* The phones of a dataset's labels and transcripts, and how much speech each has. One thread at a
 * time. */
#pragma once

#include "model/align/tally.h"
#include "model/corpus/dataset.h"

/* The dataset's classes come first, in their order. */
typedef struct {
    const char *names[SFE_MAX_PHONES];
    size_t frames[SFE_MAX_PHONES]; /* for a transcript's phones, an estimate */
    size_t count;
    sfe_tally tally; /* owns the names that only the dictionary has */
} sfe_phone_census;

/* Fills a zeroed census, which borrows from the dataset. The caller frees its tally whatever the
 * outcome. The dictionary may be NULL if no recording is transcribed. */
bool sfe_phone_census_take(sfe_phone_census *census, const sfe_dataset *dataset,
                           const sfe_dictionary *dictionary, const sfe_frontend *frontend,
                           sfe_error *error);
