#include "model/eval/split.h"

#include "model/corpus/timit.h"

#include <stdlib.h>
#include <string.h>

/* Recordings with identical labels are copies, as from two microphones. But short words get the
 * same labels by chance, and among thousands that would chain all the speakers together. */
enum { MIN_COPY_SEGMENTS = 5, MIN_SEGMENTS_ACROSS_SPEAKERS = 8 };

static bool has_standard_sets(const sfe_corpus *corpus) {
    size_t counts[SFE_TIMIT_OTHER_TEST + 1] = {0};
    for (size_t i = 0; i < corpus->count; i++)
        counts[sfe_timit_set_of(&corpus->utterances[i])]++;
    return counts[SFE_TIMIT_DEV] && counts[SFE_TIMIT_CORE] &&
           counts[SFE_TIMIT_TRAIN] + counts[SFE_TIMIT_UNSORTED];
}

static bool read_dataset(sfe_split *split, const sfe_corpus *corpus,
                         const sfe_dataset_options *options, sfe_error *error) {
    const bool is_standard = has_standard_sets(corpus);
    bool *has_role = calloc(corpus->count, sizeof *has_role);
    if (!has_role)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_timit_set set = sfe_timit_set_of(&corpus->utterances[i]);
        const bool is_sa = sfe_timit_is_sa(&corpus->utterances[i]);
        const bool is_in_sets = set != SFE_TIMIT_NOT && set != SFE_TIMIT_OTHER_TEST;
        split->dropped_sa += is_sa;
        has_role[i] = !is_sa && (is_in_sets || !is_standard);
    }
    sfe_corpus used = {0};
    const bool ok = sfe_corpus_subset(&used, corpus, has_role, error) &&
                    sfe_dataset_read(&split->dataset, &used, options, error);
    sfe_corpus_free(&used);
    free(has_role);
    return ok;
}

static int compare_labels(const void *first, const void *second, void *user) {
    const sfe_dataset *dataset = user;
    const size_t i = *(const size_t *)first, j = *(const size_t *)second;
    const sfe_labels *a = &dataset->labels[i], *b = &dataset->labels[j];
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    const int order = memcmp(dataset->classes + dataset->first_row[i],
                             dataset->classes + dataset->first_row[j], a->count);
    return order ? order : memcmp(a->segments, b->segments, a->count * sizeof *a->segments);
}

/* The numbers from 0 up, for the caller to free; or NULL. */
static size_t *make_indices(size_t count) {
    size_t *indices = calloc(count, sizeof *indices);
    for (size_t i = 0; indices && i < count; i++)
        indices[i] = i;
    return indices;
}

/* Until the groups are numbered, a member points to an earlier one of its group, or to itself. */
static void join(size_t *earlier, size_t a, size_t b) {
    while (earlier[a] != a)
        a = earlier[a];
    while (earlier[b] != b)
        b = earlier[b];
    earlier[sfe_max(a, b)] = sfe_min(a, b);
}

static void number_groups(sfe_groups *groups, size_t members) {
    for (size_t i = 0; i < members; i++)
        groups->of[i] = groups->of[i] == i ? groups->count++ : groups->of[groups->of[i]];
}

static bool group_copies(sfe_split *split, sfe_error *error) {
    const sfe_corpus *corpus = &split->dataset.corpus;
    split->utterances.of = make_indices(corpus->count);
    split->speakers.of = make_indices(corpus->speaker_count);
    size_t *order = split->utterances.of && split->speakers.of ? make_indices(corpus->count) : NULL;
    if (!order)
        return sfe_fail_memory(error);
    qsort_r(order, corpus->count, sizeof *order, compare_labels, &split->dataset);
    for (size_t i = 1; i < corpus->count; i++) {
        const size_t a = order[i - 1], b = order[i], segments = split->dataset.labels[a].count;
        if (segments < MIN_COPY_SEGMENTS || compare_labels(&a, &b, &split->dataset) != 0)
            continue;
        join(split->utterances.of, a, b);
        if (segments >= MIN_SEGMENTS_ACROSS_SPEAKERS)
            join(split->speakers.of, corpus->utterances[a].speaker_index,
                 corpus->utterances[b].speaker_index);
    }
    free(order);
    number_groups(&split->utterances, corpus->count);
    number_groups(&split->speakers, corpus->speaker_count);
    return true;
}

bool sfe_split_read(sfe_split *split, const sfe_corpus *corpus, const sfe_dataset_options *options,
                    size_t folds, sfe_error *error) {
    if (!read_dataset(split, corpus, options, error) || !group_copies(split, error))
        return false;
    const sfe_corpus *labelled = &split->dataset.corpus;
    const size_t utterances = split->utterances.count, speakers = split->speakers.count;
    if (utterances < 3)
        return sfe_fail(
            error, SFE_E_DATA,
            "%zu recordings have labels%s, and training, tuning and testing need one each",
            utterances, utterances < labelled->count ? " that differ" : "");
    if (has_standard_sets(labelled)) {
        split->kind = SFE_SPLIT_STANDARD;
        split->folds = 1;
    } else {
        const bool by_speaker = speakers > 1 && labelled->speaker_count < labelled->count;
        split->kind = by_speaker ? SFE_SPLIT_BY_SPEAKER : SFE_SPLIT_BY_UTTERANCE;
        split->folds = sfe_min(folds, by_speaker ? speakers : utterances);
    }
    return true;
}

void sfe_split_free(sfe_split *split) {
    free(split->utterances.of);
    free(split->speakers.of);
    sfe_dataset_free(&split->dataset);
}

sfe_role sfe_split_role(const sfe_split *split, size_t fold, size_t utterance) {
    enum { DEV_STRIDE = 4 };
    const sfe_utterance *u = &split->dataset.corpus.utterances[utterance];
    if (split->kind == SFE_SPLIT_STANDARD) {
        const sfe_timit_set set = sfe_timit_set_of(u);
        if (set == SFE_TIMIT_CORE)
            return SFE_ROLE_TEST;
        return set == SFE_TIMIT_DEV ? SFE_ROLE_DEV : SFE_ROLE_TRAIN;
    }
    const bool by_speaker = split->kind == SFE_SPLIT_BY_SPEAKER;
    const size_t copies = split->utterances.of[utterance];
    const size_t unit = by_speaker ? split->speakers.of[u->speaker_index] : copies;
    const size_t folds = split->folds;
    if (unit % folds == fold)
        return SFE_ROLE_TEST;
    /* Every fourth unit that is not tested is used for tuning. With too few speakers to spare one,
     * the units for that are utterances. */
    const size_t tested_before = fold == SFE_NO_FOLD ? 0 : (unit + folds - 1 - fold) / folds;
    const size_t place =
        by_speaker && split->speakers.count < DEV_STRIDE ? copies : unit - tested_before;
    return place % DEV_STRIDE == 1 ? SFE_ROLE_DEV : SFE_ROLE_TRAIN;
}
