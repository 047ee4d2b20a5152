/* A corpus that is a table. Keys are whole paths at first, and lose their common folder at the
 * end. */
#include "model/corpus/readers.h"

#include "common/files.h"
#include "common/parse.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/table.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SECONDS = 10000000 };

typedef struct {
    sfe_corpus *corpus;
    const sfe_lines *lines;
    json_t *places; /* maps each key to the index of its utterance */
} reading;

/* Only the folder is resolved, so that a link keeps its own name. */
static bool resolve(char path[PATH_MAX], const char *file) {
    if (!sfe_is_regular_file(file))
        return false;
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", sfe_folder_length(file), file);
    if (!realpath(folder, path))
        return false;
    sfe_text_append(path, PATH_MAX, "/%s", basename(file));
    return true;
}

/* Common Voice keeps its audio in clips, and LJSpeech in wavs. Some tables give no extension. */
static bool locate(char path[PATH_MAX], const char *table, const char *audio) {
    static const char *const folders[] = {"", "clips/", "wavs/"};
    static const char *const extensions[] = {"", ".wav", ".flac", ".mp3"};
    for (size_t e = 0; e < SFE_COUNT(extensions); e++) {
        char file[PATH_MAX];
        for (size_t f = 0; *audio != '/' && f < SFE_COUNT(folders); f++) {
            snprintf(file, sizeof file, "%.*s%s%s%s", sfe_folder_length(table), table, folders[f],
                     audio, extensions[e]);
            if (resolve(path, file))
                return true;
        }
        snprintf(file, sizeof file, "%s%s", audio, extensions[e]);
        if (resolve(path, file))
            return true;
    }
    return false;
}

/* As in NeMo, a duration matters only after an offset. */
static bool take_times(sfe_utterance *utterance, const sfe_table_row *row) {
    if (!*row->offset)
        return true;
    double duration = 0;
    if (!sfe_parse_decimal(row->offset, &utterance->start))
        return false;
    if (*row->duration && !sfe_parse_decimal(row->duration, &duration))
        return false;
    utterance->end = duration == 0 ? INFINITY : utterance->start + duration;
    return utterance->start >= 0 && utterance->start < fmin(utterance->end, MAX_SECONDS);
}

/* Names the utterance from the start of its path, and returns the one that has that key already. */
static const sfe_utterance *name(const reading *job, sfe_utterance *utterance, size_t length) {
    snprintf(utterance->recording, PATH_MAX, "%.*s", (int)length, utterance->path);
    snprintf(utterance->key, PATH_MAX, "%s", utterance->recording);
    if (utterance->end > 0)
        sfe_text_append(utterance->key, PATH_MAX, "-%08.0f", 1000 * fabs(utterance->start));
    const json_t *place = json_object_get(job->places, utterance->key);
    return place ? &job->corpus->utterances[json_integer_value(place)] : NULL;
}

static bool is_same(const sfe_utterance *a, const sfe_utterance *b) {
    const bool has_same_text = strcmp(a->text ? a->text : "", b->text ? b->text : "") == 0;
    return has_same_text && a->end == b->end && strcmp(a->path, b->path) == 0 &&
           strcmp(a->speaker, b->speaker) == 0;
}

static bool add_row(void *user, const sfe_table_row *row, sfe_error *error) {
    const reading *job = user;
    char path[PATH_MAX], folder[PATH_MAX], key[PATH_MAX], recording[PATH_MAX];
    if (!locate(path, job->lines->path, row->audio))
        return sfe_fail_line(
            job->lines, error, "no recording '%.200s'%s", row->audio,
            *row->audio == '/'
                ? ""
                : " beside the table, or in clips/ or wavs/; give its folder, and --text");
    snprintf(folder, sizeof folder, "%.*s", sfe_folder_length(path), path);
    sfe_utterance utterance = {.key = key,
                               .recording = recording,
                               .path = path,
                               .speaker = *row->speaker ? (char *)row->speaker : folder,
                               .text = *row->text ? (char *)row->text : NULL};
    if (!take_times(&utterance, row))
        return sfe_fail_line(job->lines, error, "expected an offset and a duration in seconds");
    const size_t stem = sfe_audio_stem(basename(path));
    const sfe_utterance *twin = name(job, &utterance, stem ? strlen(folder) + stem : strlen(path));
    if (twin && strcmp(twin->path, path) != 0)
        twin = name(job, &utterance, strlen(path));
    if (twin)
        return is_same(twin, &utterance) ||
               sfe_fail_line(job->lines, error, "'%.200s' has an earlier row, which differs",
                             row->audio);
    json_t *place = json_integer((json_int_t)job->corpus->count);
    if (json_object_set_new_nocheck(job->places, key, place) != 0)
        return sfe_fail_memory(error);
    job->corpus->has_folder_speakers &= !*row->speaker;
    return sfe_corpus_add(job->corpus, &utterance, error);
}

static void cut_start(char *text, size_t length) {
    memmove(text, text + length, strlen(text + length) + 1);
}

static void cut_common_folder(sfe_corpus *corpus) {
    const char *first = corpus->utterances->key;
    size_t length = strlen(first);
    for (size_t i = 0; i < corpus->count; i++)
        length = sfe_common_folder(first, length, corpus->utterances[i].recording);
    for (size_t i = 0; i < corpus->count; i++) {
        cut_start(corpus->utterances[i].key, length);
        cut_start(corpus->utterances[i].recording, length);
    }
}

bool sfe_read_table(sfe_corpus *corpus, sfe_lines *lines, const sfe_monitor *monitor,
                    sfe_error *error) {
    reading job = {.corpus = corpus, .lines = lines, .places = json_object()};
    corpus->has_folder_speakers = true;
    const bool ok = sfe_table_read(lines, add_row, &job, monitor, error);
    json_decref(job.places);
    if (corpus->count > 0)
        cut_common_folder(corpus);
    return ok;
}
