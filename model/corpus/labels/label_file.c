#include "model/corpus/labels/label_file.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/parsers.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

double sfe_labels_sample_rate(const sfe_utterance *utterance) {
    if (utterance->raw_rate)
        return utterance->raw_rate;
    const bool is_file = !utterance->is_command && sfe_is_regular_file(utterance->path);
    sfe_error ignored; /* whoever reads the audio will say what is wrong with it */
    sfe_source *source = is_file ? sfe_source_open(utterance->path, false, &ignored) : NULL;
    const int rate = source ? sfe_source_rate(source) : 0;
    sfe_source_close(source);
    return rate > 0 ? rate : 16000;
}

static bool parse(sfe_labels *labels, const sfe_utterance *utterance, sfe_error *error) {
    const char *path = labels->path;
    if (sfe_text_ends_with(path, ".textgrid"))
        return sfe_parse_textgrid(labels, error);
    const bool counts_samples =
        sfe_text_ends_with(path, ".phn") || sfe_text_ends_with(path, ".wrd");
    return sfe_parse_columns(labels, counts_samples ? sfe_labels_sample_rate(utterance) : 0, error);
}

bool sfe_labels_read(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                     sfe_error *error) {
    labels->path = sfe_allocated(strdup(path), error);
    if (!labels->path)
        return false;
    if (!sfe_lines_open(&labels->file, labels->path, SFE_MAX_TEXT_BYTES, error))
        return false;
    if (!parse(labels, utterance, error))
        return false;
    if (labels->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no segments in it", path);
    return true;
}

/* Labels of a whole recording, for a part of it: those centred in the part, from its start. */
static void cut_to(sfe_labels *labels, const sfe_utterance *part) {
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const sfe_segment s = labels->segments[i];
        if ((s.start + s.end) / 2 < part->start || (s.start + s.end) / 2 >= part->end)
            continue;
        labels->labels[kept] = labels->labels[i];
        labels->segments[kept++] = (sfe_segment){.start = fmax(s.start - part->start, 0),
                                                 .end = fmin(s.end, part->end) - part->start};
    }
    labels->count = kept;
}

/* Tries the name as it is, then in each case. Leaves the one that exists in `path`. */
static bool exists_in_any_case(char *path) {
    int (*const conversions[])(int) = {tolower, toupper};
    for (size_t i = 0; access(path, F_OK) != 0; i++) {
        if (i == SFE_COUNT(conversions))
            return false;
        for (char *c = basename(path); *c; c++)
            *c = (char)conversions[i]((unsigned char)*c);
    }
    return true;
}

/* Looks for the stem with each extension, and leaves in `path` the one that exists. */
static bool find_file(char path[PATH_MAX], const char *folder, const char *stem, size_t length) {
    /* A forced aligner leaves its transcript in a .lab, so that comes last. */
    static const char *const extensions[] = {"phn", "PHN", "TextGrid", "textgrid", "lab", "LAB"};
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (snprintf(path, PATH_MAX, "%s%.*s.%s", folder, (int)length, stem, extensions[i]) <
                PATH_MAX &&
            exists_in_any_case(path))
            return true;
    return false;
}

static bool find_in_folder(char path[PATH_MAX], const char *folder, const char *key) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/", folder);
    return find_file(path, inside, key, strlen(key));
}

static bool find_near_audio(char path[PATH_MAX], const char *audio) {
    const char *name = basename(audio), *dot = strrchr(name, '.');
    size_t stem = sfe_audio_stem(name);
    if (stem == 0)
        stem = dot ? (size_t)(dot - name) : strlen(name);
    char beside[PATH_MAX], sister[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s", (int)(name - audio), audio);
    snprintf(sister, sizeof sister, "%.*s../lab/", (int)(name - audio), audio);
    return find_file(path, beside, name, stem) || find_file(path, sister, name, stem);
}

bool sfe_labels_find(sfe_labels *labels, const sfe_utterance *utterance, const char *folder,
                     sfe_error *error) {
    char path[PATH_MAX];
    if (folder && find_in_folder(path, folder, utterance->key))
        return sfe_labels_read(labels, path, utterance, error);
    if (!(folder && find_in_folder(path, folder, utterance->recording)) &&
        (utterance->is_command || !find_near_audio(path, utterance->path)))
        return true;
    if (!sfe_labels_read(labels, path, utterance, error))
        return false;
    if (utterance->end > 0)
        cut_to(labels, utterance);
    return true;
}

bool sfe_labels_read_or_find(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                             sfe_error *error) {
    if (path)
        return sfe_labels_read(labels, path, utterance, error);
    return sfe_labels_find(labels, utterance, NULL, error);
}

bool sfe_labels_check_length(const sfe_labels *labels, double seconds, const sfe_monitor *monitor,
                             sfe_error *error) {
    const double overrun_seconds = 0.5; /* labels often run a little past the last whole frame */
    if (labels->count == 0)
        return true;
    const sfe_segment *last = &labels->segments[labels->count - 1];
    if (seconds == 0 || last->end > seconds + overrun_seconds)
        return sfe_fail(
            error, SFE_E_DATA,
            "%s:%zu: a segment ends at %.2f s, but the audio has only %.2f s of frames; "
            "are the labels for this recording, and at its sample rate?",
            labels->path, labels->labels[labels->count - 1].line, last->end, seconds);
    /* As when TIMIT's audio has been upsampled, and its labels have not. */
    if (sfe_text_ends_with(labels->path, ".phn") && labels->segments->start == 0 &&
        last->end < 0.75 * seconds - 0.1) {
        sfe_error warning;
        sfe_error_set(
            &warning, SFE_W_TRUNCATED,
            "%s: the labels end at %.2f s of %.2f; do they count samples at this recording's rate?",
            labels->path, last->end, seconds);
        sfe_monitor_warn(monitor, &warning);
    }
    return true;
}

bool sfe_labels_finish_pool(const sfe_labels *labels, sfe_segment_pool *pool,
                            const sfe_monitor *monitor, sfe_error *error) {
    if (!sfe_labels_check_length(labels, sfe_segment_pool_seconds(pool), monitor, error))
        return false;
    return sfe_segment_pool_finish(pool, error);
}
