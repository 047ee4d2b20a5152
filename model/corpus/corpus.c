#include "model/corpus/readers.h"

#include "common/files.h"
#include "common/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file in scp:FILE, or in the same with Kaldi's hints, such as scp,p:FILE; or NULL. */
static const char *script_in(const char *path) {
    const char *colon = path + strspn(path, "scpno,");
    return (strncmp(path, "scp:", 4) == 0 || strncmp(path, "scp,", 4) == 0) && *colon == ':'
               ? colon + 1
               : NULL;
}

const char *sfe_utterance_name(const sfe_utterance *utterance) {
    if (utterance->is_command || utterance->end > 0)
        return utterance->key;
    return strcmp(utterance->path, "-") == 0 ? "standard input" : utterance->path;
}

sfe_source *sfe_utterance_open(const sfe_utterance *utterance, bool headerless, sfe_error *error) {
    sfe_source *source = utterance->is_command
                             ? sfe_source_run(utterance->path, error)
                             : sfe_source_open(utterance->path, headerless, error);
    if (utterance->end == 0 ||
        (source && sfe_source_select(source, utterance->start, utterance->end, error)))
        return source;
    sfe_error_locate(error, "%s", utterance->path);
    sfe_source_close(source);
    return NULL;
}

static void free_strings(sfe_utterance *utterance) {
    free(utterance->key);
    free(utterance->path);
    free(utterance->speaker);
    free(utterance->recording);
}

bool sfe_corpus_add(sfe_corpus *corpus, const sfe_utterance *utterance, sfe_error *error) {
    sfe_utterance copy = *utterance;
    copy.key = strdup(utterance->key);
    copy.path = strdup(utterance->path);
    copy.speaker = strdup(utterance->speaker);
    copy.recording = strdup(utterance->recording ? utterance->recording : utterance->key);
    if (!copy.key || !copy.recording || !copy.path || !copy.speaker ||
        !sfe_buffer_append(&corpus->storage, &copy, sizeof copy, error)) {
        free_strings(&copy);
        return sfe_fail_memory(error);
    }
    corpus->utterances = sfe_buffer_data(&corpus->storage);
    corpus->count++;
    return true;
}

void sfe_corpus_free(sfe_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i++)
        free_strings(&corpus->utterances[i]);
    sfe_buffer_free(&corpus->storage);
    *corpus = (sfe_corpus){0};
}

static int by_speaker(const void *a, const void *b, void *utterances) {
    const sfe_utterance *all = utterances;
    return strcmp(all[*(const size_t *)a].speaker, all[*(const size_t *)b].speaker);
}

static bool number_speakers(sfe_corpus *corpus, sfe_error *error) {
    size_t *order = sfe_allocated(calloc(corpus->count + 1, sizeof *order), error);
    if (!order)
        return false;
    for (size_t i = 0; i < corpus->count; i++)
        order[i] = i;
    qsort_r(order, corpus->count, sizeof *order, by_speaker, corpus->utterances);
    for (size_t i = 0; i < corpus->count; i++) {
        corpus->speaker_count +=
            i == 0 || by_speaker(&order[i - 1], &order[i], corpus->utterances) != 0;
        corpus->utterances[order[i]].speaker_index = corpus->speaker_count - 1;
    }
    free(order);
    return true;
}

bool sfe_corpus_subset(sfe_corpus *subset, const sfe_corpus *corpus, const bool *keep,
                       sfe_error *error) {
    subset->is_tree = corpus->is_tree;
    subset->has_folder_speakers = corpus->has_folder_speakers;
    for (size_t i = 0; i < corpus->count; i++)
        if (keep[i] && !sfe_corpus_add(subset, &corpus->utterances[i], error))
            return false;
    return number_speakers(subset, error);
}

/* Audio has a zero byte early on, unless its header is SPHERE's, which is text. */
static bool is_text(const char *path) {
    char start[512];
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return size > 0 && !memchr(start, 0, size) && !memmem(start, size, "NIST_1A", 7);
}

bool sfe_is_corpus(const char *path) {
    struct stat status;
    if (script_in(path))
        return true;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (sfe_audio_stem(path) || sfe_text_ends_with(path, ".raw") ||
        sfe_text_ends_with(path, ".pcm"))
        return false;
    return sfe_text_ends_with(path, ".scp") || sfe_text_ends_with(path, ".txt") ||
           sfe_text_ends_with(path, ".list") || is_text(path);
}

static bool read_folder(sfe_corpus *corpus, const char *path, bool allow_commands,
                        sfe_error *error) {
    char *scp = sfe_allocated(sfe_text_format("%s/wav.scp", path), error);
    const bool ok =
        scp && (access(scp, F_OK) == 0 ? sfe_read_kaldi(corpus, scp, path, allow_commands, error)
                                       : sfe_read_tree(corpus, path, error));
    free(scp);
    return ok;
}

static bool read_layout(sfe_corpus *corpus, const char *path, bool allow_commands,
                        sfe_error *error) {
    struct stat status;
    if (script_in(path))
        return sfe_read_kaldi(corpus, script_in(path), NULL, allow_commands, error);
    if (stat(path, &status) != 0)
        return sfe_fail_system(error, path, "read");
    if (S_ISDIR(status.st_mode))
        return read_folder(corpus, path, allow_commands, error);
    if (sfe_text_ends_with(path, ".scp"))
        return sfe_read_kaldi(corpus, path, NULL, allow_commands, error);
    return sfe_is_corpus(path) ? sfe_read_list(corpus, path, error)
                               : sfe_read_single(corpus, path, error);
}

bool sfe_corpus_read(sfe_corpus *corpus, const char *path, bool allow_commands, sfe_error *error) {
    if (!read_layout(corpus, path, allow_commands, error))
        return false;
    if (corpus->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no audio files in it", path);
    return number_speakers(corpus, error);
}

bool sfe_corpus_protect(const sfe_corpus *corpus, const char *path, const char *output,
                        sfe_error *error) {
    static const char *const tables[] = {"wav.scp", "segments", "utt2spk"};
    if (!output || access(output, F_OK) != 0)
        return true;
    bool is_read = sfe_is_same_file(output, script_in(path) ? script_in(path) : path);
    for (size_t i = 0; i < SFE_COUNT(tables); i++) {
        char table[PATH_MAX];
        snprintf(table, sizeof table, "%s/%s", path, tables[i]);
        is_read |= sfe_is_same_file(output, table);
    }
    for (size_t i = 0; !is_read && i < corpus->count; i++)
        is_read = sfe_is_same_file(output, corpus->utterances[i].path);
    return !is_read ||
           sfe_fail(error, SFE_E_OPTION, "%s is both a file of the corpus and the output", output);
}
