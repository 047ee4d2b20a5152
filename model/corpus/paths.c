/* Corpora that are a set of files: their keys, a list of paths, or one recording. */
#include "model/corpus/readers.h"

#include "common/file_set.h"
#include "common/lines.h"
#include "common/text.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/label_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sfe_add_file(sfe_corpus *corpus, const char *path, const char *below, sfe_error *error) {
    const size_t stem = sfe_audio_stem(below), name = strlen(basename(path));
    sfe_utterance utterance = {.key = strndup(below, stem ? stem : strlen(below)),
                               .path = (char *)path,
                               .speaker = strndup(path, strlen(path) - name)};
    const bool ok = utterance.key && utterance.speaker ? sfe_corpus_add(corpus, &utterance, error)
                                                       : sfe_fail_memory(error);
    free(utterance.key);
    free(utterance.speaker);
    return ok;
}

static int by_key(const void *first, const void *second) {
    const sfe_utterance *a = first, *b = second;
    const int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->path, b->path);
}

/* A path listed twice, and X.WAV beside its conversion X.WAV.wav, are one utterance. The conversion
 * is the one kept, since the original may be compressed with shorten. */
static bool is_superseded(const sfe_utterance *a, const sfe_utterance *next) {
    const size_t length = strlen(a->path);
    return strcmp(a->key, next->key) == 0 && strncmp(a->path, next->path, length) == 0 &&
           (next->path[length] == '\0' || next->path[length] == '.');
}

/* A key is the end of the path's stem, so this is the end of the path. */
static char *with_extension(const sfe_utterance *file) {
    const size_t stem = sfe_audio_stem(file->path);
    return stem ? file->path + stem - strlen(file->key) : file->key;
}

/* Sorts the files into the corpus. Two that would share a key, as a.wav and a.flac do, keep their
 * extensions in it. */
static bool sort_into(sfe_corpus *corpus, sfe_corpus *files, sfe_error *error) {
    const sfe_utterance *all = files->utterances, *kept = NULL;
    corpus->has_folder_speakers = true;
    if (files->count > 0)
        qsort(files->utterances, files->count, sizeof *all, by_key);
    for (size_t i = 0; i < files->count; i++) {
        const sfe_utterance *next = i + 1 < files->count ? &all[i + 1] : NULL;
        if (next && is_superseded(&all[i], next))
            continue;
        sfe_utterance utterance = all[i];
        if ((next && strcmp(next->key, utterance.key) == 0) ||
            (kept && strcmp(kept->key, utterance.key) == 0))
            utterance.key = with_extension(&all[i]);
        kept = &all[i];
        if (!sfe_corpus_add(corpus, &utterance, error))
            return false;
    }
    return true;
}

static bool has_labels_beside(const char *audio) {
    char stem[PATH_MAX], labels[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_audio_stem(audio), audio);
    return sfe_next_label_file(labels, stem, &(size_t){0});
}

static bool add_unseen(sfe_corpus *distinct, const sfe_corpus *files, bool only_labelled,
                       sfe_file_set *seen, sfe_error *error) {
    for (const sfe_utterance *file = files->utterances; file < files->utterances + files->count;
         file++) {
        struct stat status;
        const bool exists = stat(file->path, &status) == 0;
        if (exists && sfe_file_set_has(seen, &status))
            continue;
        if (only_labelled && !(exists && has_labels_beside(file->path)))
            continue;
        if (!sfe_corpus_add(distinct, file, error) ||
            (exists && !sfe_file_set_add(seen, &status, error)))
            return false;
    }
    return true;
}

static bool keep_distinct(sfe_corpus *distinct, const sfe_corpus *files, bool prefers_labelled,
                          sfe_error *error) {
    sfe_file_set seen = {0};
    sfe_corpus_free(distinct);
    const bool ok = (!prefers_labelled || add_unseen(distinct, files, true, &seen, error)) &&
                    add_unseen(distinct, files, false, &seen, error);
    sfe_file_set_free(&seen);
    return ok;
}

bool sfe_sort_files_into(sfe_corpus *corpus, const sfe_corpus *files, const sfe_monitor *monitor,
                         sfe_error *error) {
    sfe_corpus distinct = {0};
    bool ok = keep_distinct(&distinct, files, false, error);
    if (ok && distinct.count < files->count) /* looking for labels is slow, and seldom needed */
        ok = keep_distinct(&distinct, files, true, error);
    ok = ok && sort_into(corpus, &distinct, error);
    if (ok && distinct.count < files->count)
        sfe_monitor_inform(
            monitor, "a recording counts once: %zu of the %zu paths lead to one already found",
            files->count - distinct.count, files->count);
    sfe_corpus_free(&distinct);
    return ok;
}

bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error) {
    return sfe_add_file(corpus, path, basename(path), error);
}

/* An absolute path for the caller to free. A relative one is tried from the working folder, then
 * from the list's. Only the folder is resolved, so that a link keeps its own name. */
static char *locate(const char *list, const char *entry) {
    const bool is_beside = entry[0] != '/' && access(entry, F_OK) != 0;
    const int list_folder = is_beside ? (int)(basename(list) - list) : 0;
    char *folder =
        sfe_text_format("%.*s%.*s.", list_folder, list, (int)(basename(entry) - entry), entry);
    char *real = folder ? realpath(folder, NULL) : NULL;
    char *path = real ? sfe_text_format("%s/%s", real, basename(entry)) : strdup(entry);
    free(folder);
    free(real);
    return path;
}

static bool is_title(const char *line) {
    return !sfe_audio_stem(line) && !strchr(line, '/') && access(line, F_OK) != 0;
}

/* Sets `exists` if the line names a recording that is there. */
static bool add_entry(sfe_corpus *entries, const char *list, const char *line, bool is_first,
                      bool *exists, sfe_error *error) {
    char *path = sfe_allocated(locate(list, line), error);
    if (!path)
        return false;
    const bool is_there = access(path, F_OK) == 0 && !sfe_is_corpus(path);
    const bool is_remark = line[0] == '#' || (is_first && is_title(line));
    *exists |= is_there;
    const bool ok = is_there || !is_remark ? sfe_add_file(entries, path, path, error) : true;
    free(path);
    return ok;
}

static bool read_entries(sfe_corpus *entries, sfe_lines *lines, sfe_error *error) {
    bool any_exists = false, is_first = true;
    for (char *line; sfe_lines_next(lines, &line);) {
        line = sfe_text_unquote(line, "\"");
        if (!add_entry(entries, lines->path, line, is_first, &any_exists, error))
            return false;
        is_first &= line[0] == '#';
    }
    if (!any_exists)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: as a list of paths, it names no recording that exists (for "
                        "lines of KEY PATH, write scp:%s)",
                        lines->path, lines->path);
    return true;
}

/* The length of the folder that holds all the files that exist, so that a wrong line renames no
 * other. */
static size_t common_folder(const sfe_corpus *entries) {
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const char *path = entries->utterances[i].path;
        if (access(path, F_OK) != 0)
            continue;
        length = first ? length : strlen(path);
        first = first ? first : path;
        while (length > 0 && (first[length - 1] != '/' || strncmp(first, path, length) != 0))
            length--;
    }
    return length;
}

static bool add_below_common_folder(sfe_corpus *corpus, const sfe_corpus *entries,
                                    const sfe_monitor *monitor, sfe_error *error) {
    const size_t folder = common_folder(entries);
    sfe_corpus files = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < entries->count; i++) {
        const char *entry = entries->utterances[i].path;
        ok = sfe_add_file(&files, entry, access(entry, F_OK) == 0 ? entry + folder : entry, error);
    }
    ok = ok && sfe_sort_files_into(corpus, &files, monitor, error);
    sfe_corpus_free(&files);
    return ok;
}

bool sfe_read_list(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                   sfe_error *error) {
    sfe_lines lines = {0};
    sfe_corpus entries = {0};
    const bool ok = sfe_lines_open(&lines, path, SFE_MAX_TEXT_BYTES, error) &&
                    read_entries(&entries, &lines, error) &&
                    add_below_common_folder(corpus, &entries, monitor, error);
    sfe_corpus_free(&entries);
    sfe_lines_close(&lines);
    return ok;
}

bool sfe_read_files(sfe_corpus *corpus, char *const *paths, const sfe_monitor *monitor,
                    sfe_error *error) {
    sfe_corpus entries = {0};
    bool ok = true;
    for (; ok && *paths; paths++) {
        char *path = sfe_allocated(locate("", *paths), error);
        ok = path && sfe_add_file(&entries, path, path, error);
        free(path);
    }
    ok = ok && add_below_common_folder(corpus, &entries, monitor, error);
    sfe_corpus_free(&entries);
    return ok;
}
