#include "model/train/supervised/census.h"

#include "model/corpus/phone_match.h"
#include "model/train/supervised/phone_set.h"

#include <assert.h>
#include <stdlib.h>

static_assert((int)SFE_MAX_CLASSES <= (int)SFE_MAX_PHONES, "every class may become a phone");

enum { USUAL_PHONE_FRAMES = 8 };

static void count_labels(sfe_phone_census *census, const sfe_dataset *dataset,
                         const sfe_frontend *frontend) {
    census->count = dataset->trained.count;
    memcpy(census->names, dataset->trained.names, census->count * sizeof *census->names);
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        for (size_t j = 0; j < dataset->labels[i].count; j++) {
            const sfe_segment segment = dataset->labels[i].segments[j];
            census->frames[dataset->classes[dataset->first_row[i] + j]] +=
                sfe_frontend_frames_before(frontend, segment.end) -
                sfe_frontend_frames_before(frontend, segment.start);
        }
    }
}

/* A model with two names for each sound could not distinguish them. */
static bool check_agreement(const sfe_phone_census *census, const size_t *matches, size_t count,
                            sfe_error *error) {
    size_t speech = 0, matched = 0;
    for (size_t c = 0; c < census->count; c++) {
        if (sfe_is_silence(census->names[c]) || sfe_is_unknown_word(census->names[c]))
            continue;
        bool is_matched = false;
        for (size_t i = 0; i < count; i++)
            is_matched |= matches[i] == c;
        speech += census->frames[c];
        matched += is_matched ? census->frames[c] : 0;
    }
    if (2 * matched >= speech)
        return true;
    return sfe_fail(error, SFE_E_DATA,
                    "some recordings have phone times, and most of their phones are not in the "
                    "pronunciations of the others' transcripts; give a dictionary with the same "
                    "phones, or leave those labels out");
}

static bool add_phone(sfe_phone_census *census, const char *name, size_t frames, sfe_error *error) {
    if (census->count == SFE_MAX_PHONES)
        return sfe_fail(error, SFE_E_DATA,
                        "the transcripts have more phones or letters than the limit of %d",
                        SFE_MAX_PHONES);
    census->names[census->count] = name;
    census->frames[census->count++] = frames;
    return true;
}

static int compare_names(const void *first, const void *second) {
    return strcmp(((const sfe_tally_row *)first)->name, ((const sfe_tally_row *)second)->name);
}

/* Stray letters of other scripts must not pass the limit, so the rarest go first if they would. */
static size_t rows_to_take(const sfe_tally *tally) {
    size_t count = sfe_min(tally->row_count, SFE_MAX_SYMBOLS);
    while (count > SFE_MAX_PHONES / 2 &&
           tally->rows[count - 1].count * USUAL_PHONE_FRAMES < SFE_MIN_PHONE_FRAMES)
        count--;
    return count;
}

static bool add_tally(sfe_phone_census *census, sfe_error *error) {
    const size_t count = rows_to_take(&census->tally);
    sfe_tally_row *rows = census->tally.rows;
    sfe_head labels = {.phones = census->count,
                       .silence = sfe_find_silence(census->names, census->count)};
    const char *names[SFE_MAX_SYMBOLS];
    size_t matches[SFE_MAX_SYMBOLS];
    qsort(rows, count, sizeof *rows, compare_names);
    for (size_t i = 0; i < count; i++)
        names[i] = rows[i].name;
    memcpy(labels.names, census->names, sizeof labels.names);
    sfe_match_phones(&labels, names, count, matches);
    if (!check_agreement(census, matches, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t frames = rows[i].count * USUAL_PHONE_FRAMES;
        if (matches[i] < labels.phones)
            census->frames[matches[i]] += frames;
        else if (!add_phone(census, names[i], frames, error))
            return false;
    }
    if (labels.silence == labels.phones)
        return add_phone(census, "sil", SFE_MIN_PHONE_FRAMES, error);
    census->frames[labels.silence] += SFE_MIN_PHONE_FRAMES;
    return true;
}

bool sfe_phone_census_take(sfe_phone_census *census, const sfe_dataset *dataset,
                           const sfe_dictionary *dictionary, const sfe_frontend *frontend,
                           sfe_error *error) {
    count_labels(census, dataset, frontend);
    if (dataset->transcribed == 0)
        return true;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        const char *text = dataset->corpus.utterances[i].text;
        if (!sfe_dataset_has_times(dataset, i) &&
            !sfe_tally_phones(&census->tally, dictionary, text, error))
            return false;
    }
    if (!sfe_tally_sort(&census->tally, error))
        return false;
    if (census->tally.row_count == 0)
        return sfe_fail(error, SFE_E_DATA, "the dictionary has no word of the transcripts");
    return add_tally(census, error);
}
