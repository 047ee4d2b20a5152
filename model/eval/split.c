#include "model/eval/split.h"

#include "model/corpus/timit.h"

#include <stdlib.h>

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
    bool ok = false;
    if (!sfe_corpus_subset(&used, corpus, has_role, error))
        goto done;
    ok = sfe_dataset_read(&split->dataset, &used, options, error);
done:
    sfe_corpus_free(&used);
    free(has_role);
    return ok;
}

bool sfe_split_read(sfe_split *split, const sfe_corpus *corpus, const sfe_dataset_options *options,
                    size_t folds, sfe_error *error) {
    if (!read_dataset(split, corpus, options, error))
        return false;
    const sfe_corpus *labelled = &split->dataset.corpus;
    const size_t utterances = labelled->count, speakers = labelled->speaker_count;
    if (utterances < 3)
        return sfe_fail(
            error, SFE_E_DATA,
            "%zu recordings have labels (.PHN, .TextGrid or .lab), and training, tuning and "
            "testing need one each",
            utterances);
    if (has_standard_sets(labelled)) {
        split->kind = SFE_SPLIT_STANDARD;
        split->folds = 1;
    } else {
        const bool by_speaker = speakers > 1 && speakers < utterances;
        split->kind = by_speaker ? SFE_SPLIT_BY_SPEAKER : SFE_SPLIT_BY_UTTERANCE;
        split->folds = sfe_min(folds, by_speaker ? speakers : utterances);
    }
    return true;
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
    const size_t unit = by_speaker ? u->speaker_index : utterance, folds = split->folds;
    if (unit % folds == fold)
        return SFE_ROLE_TEST;
    /* Its place among the units that are not tested. With too few speakers to spare one, utterances
     * of them all tune. */
    const size_t tested_before = fold == SFE_NO_FOLD ? 0 : (unit + folds - 1 - fold) / folds;
    const size_t place = by_speaker && split->dataset.corpus.speaker_count < DEV_STRIDE
                             ? utterance
                             : unit - tested_before;
    return place % DEV_STRIDE == 1 ? SFE_ROLE_DEV : SFE_ROLE_TRAIN;
}
