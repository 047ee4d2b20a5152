#include "model/corpus/labels.h"

#include "common/text.h"
#include "model/corpus/readers.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const double longest_seconds = 1e7;

void sfe_labels_free(sfe_labels *labels) {
    free(labels->path);
    sfe_lines_close(&labels->file);
    sfe_buffer_free(&labels->segment_storage);
    sfe_buffer_free(&labels->label_storage);
    *labels = (sfe_labels){0};
}

bool sfe_labels_add(sfe_labels *labels, double start, double end, const char *name,
                    sfe_error *error) {
    const sfe_segment *before = labels->count ? &labels->segments[labels->count - 1] : NULL;
    if (start < 0 || end < start || end > longest_seconds)
        return sfe_fail_line(&labels->file, error, "a segment cannot run from %g s to %g s", start,
                             end);
    if (before && (start < before->start || (start < before->end && end <= before->end)))
        return sfe_fail_line(&labels->file, error,
                             "the segment does not come after the one before");
    const sfe_label label = {name, labels->file.number};
    if (!sfe_buffer_append(&labels->segment_storage, &(sfe_segment){start, end},
                           sizeof(sfe_segment), error) ||
        !sfe_buffer_append(&labels->label_storage, &label, sizeof label, error))
        return false;
    labels->segments = sfe_buffer_data(&labels->segment_storage);
    labels->labels = sfe_buffer_data(&labels->label_storage);
    labels->count++;
    return true;
}

static double rate_of(const sfe_utterance *utterance) {
    struct stat status;
    if (utterance->raw_rate)
        return utterance->raw_rate;
    const bool is_file =
        !utterance->is_command && stat(utterance->path, &status) == 0 && S_ISREG(status.st_mode);
    sfe_error ignored; /* whoever reads the audio will say what is wrong with it */
    sfe_source *source = is_file ? sfe_source_open(utterance->path, false, &ignored) : NULL;
    const int rate = source ? sfe_source_rate(source) : 0;
    sfe_source_close(source);
    return rate > 0 ? rate : 16000;
}

bool sfe_labels_read(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                     sfe_error *error) {
    labels->path = sfe_allocated(strdup(path), error);
    if (!labels->path)
        return false;
    const bool counts_samples =
        sfe_text_ends_with(path, ".phn") || sfe_text_ends_with(path, ".wrd");
    const bool ok = sfe_text_ends_with(path, ".textgrid")
                        ? sfe_parse_textgrid(labels, error)
                        : sfe_parse_columns(labels, counts_samples ? rate_of(utterance) : 0, error);
    return ok && (labels->count > 0 || sfe_fail(error, SFE_E_DATA, "%s: no segments in it", path));
}

/* Labels of a whole recording, for a part of it: those centred in the part, from its start. */
static void cut_to(sfe_labels *labels, const sfe_utterance *part) {
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const sfe_segment s = labels->segments[i];
        if ((s.start + s.end) / 2 < part->start || (s.start + s.end) / 2 >= part->end)
            continue;
        labels->labels[kept] = labels->labels[i];
        labels->segments[kept++] =
            (sfe_segment){fmax(s.start - part->start, 0), fmin(s.end, part->end) - part->start};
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
    const size_t stem = sfe_audio_stem(name) ? sfe_audio_stem(name)
                        : dot                ? (size_t)(dot - name)
                                             : strlen(name);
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

bool sfe_labels_finish_pool(const sfe_labels *labels, sfe_segment_pool *pool,
                            const sfe_monitor *monitor, sfe_error *error) {
    const sfe_segment *last = labels->count ? &labels->segments[labels->count - 1] : NULL;
    if (!sfe_segment_pool_finish(pool, error))
        return last && error->code == SFE_E_DATA &&
               sfe_fail_at(error, "%s:%zu", labels->path, labels->labels[labels->count - 1].line);
    /* As when TIMIT's audio has been upsampled, and its labels have not. */
    const double seconds = sfe_segment_pool_seconds(pool);
    if (last && sfe_text_ends_with(labels->path, ".phn") && labels->segments->start == 0 &&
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
