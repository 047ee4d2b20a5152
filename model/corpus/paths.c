/* Corpora that are a set of files: a tree, a list of paths, or one recording. */
#include "model/corpus/readers.h"

#include "common/files.h"
#include "common/lines.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/label_names.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    const char *below; /* the end of the path, which starts with the key */
    size_t key_length;
    bool exists;
    uint64_t identity[2]; /* its device and inode */
} audio_file;

static void set_key(audio_file *file, const char *below) {
    const size_t stem = sfe_audio_stem(below);
    file->below = below;
    file->key_length = stem ? stem : strlen(below);
}

static bool add_file(sfe_corpus *corpus, audio_file file, sfe_error *error) {
    char key[PATH_MAX], folder[PATH_MAX];
    snprintf(key, sizeof key, "%.*s", (int)file.key_length, file.below);
    snprintf(folder, sizeof folder, "%.*s", sfe_folder_length(file.path), file.path);
    const sfe_utterance utterance = {.key = key, .path = (char *)file.path, .speaker = folder};
    return sfe_corpus_add(corpus, &utterance, error);
}

/* The length of the folder that holds all the files that exist, so that a wrong line renames no
 * other. */
static size_t common_folder(const audio_file *files, size_t count) {
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        if (!files[i].exists)
            continue;
        if (!first) {
            first = files[i].path;
            length = strlen(first);
        }
        length = sfe_common_folder(first, length, files[i].path);
    }
    return length;
}

static bool has_labels_beside(const char *audio) {
    char stem[PATH_MAX], labels[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_audio_stem(audio), audio);
    return sfe_next_label_file(labels, stem, &(size_t){0});
}

/* The paths lie in one buffer, so their addresses give the order in which they were found. */
static int by_identity(const void *first, const void *second) {
    const audio_file *a = first, *b = second;
    const int order = memcmp(a->identity, b->identity, sizeof a->identity);
    return order ? order : (a->path > b->path) - (a->path < b->path);
}

/* Of several paths to one file, keeps the first that has labels beside it, or else the first.
 * Returns how many files are left. */
static size_t drop_repeats(audio_file *files, size_t count) {
    qsort(files, count, sizeof *files, by_identity);
    size_t kept = 0;
    for (const audio_file *file = files; file < files + count; file++) {
        const bool is_repeat =
            kept > 0 && file->exists &&
            memcmp(file->identity, files[kept - 1].identity, sizeof file->identity) == 0;
        if (!is_repeat)
            files[kept++] = *file;
        else if (!has_labels_beside(files[kept - 1].path) && has_labels_beside(file->path))
            files[kept - 1] = *file;
    }
    return kept;
}

static int compare_keys(const audio_file *a, const audio_file *b) {
    const int order = memcmp(a->below, b->below, sfe_min(a->key_length, b->key_length));
    return order ? order : (a->key_length > b->key_length) - (a->key_length < b->key_length);
}

static int by_key(const void *first, const void *second) {
    const audio_file *a = first, *b = second;
    const int order = compare_keys(a, b);
    return order ? order : strcmp(a->path, b->path);
}

/* A path listed twice, and X.WAV beside its conversion X.WAV.wav, are one utterance. The conversion
 * is the one kept, since the original may be compressed with shorten. */
static bool supersedes(const char *next, const char *path) {
    const size_t length = strlen(path);
    return strncmp(path, next, length) == 0 && (next[length] == '\0' || next[length] == '.');
}

/* Two files that would share a key, as a.wav and a.flac do, keep their extensions in it. */
static bool add_in_order(sfe_corpus *corpus, audio_file *files, size_t count, sfe_error *error) {
    qsort(files, count, sizeof *files, by_key);
    bool shares_with_previous = false;
    for (size_t i = 0; i < count; i++) {
        audio_file file = files[i];
        const bool shares_with_next = i + 1 < count && compare_keys(&file, &files[i + 1]) == 0;
        if (shares_with_next && supersedes(files[i + 1].path, file.path))
            continue;
        if (shares_with_next || shares_with_previous)
            file.key_length = strlen(file.below);
        shares_with_previous = shares_with_next;
        if (!add_file(corpus, file, error))
            return false;
    }
    return true;
}

/* Each path ends in a zero byte. Keys are made from the paths below `root` or, if that is NULL,
 * below their common folder. */
static bool add_paths(sfe_corpus *corpus, const sfe_buffer *paths, const char *root,
                      const sfe_monitor *monitor, sfe_error *error) {
    const char *path = sfe_buffer_data(paths);
    const size_t count = path ? argz_count(path, sfe_buffer_size(paths)) : 0;
    audio_file *files = calloc(count + 1, sizeof *files);
    if (!files)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < count; i++, path += strlen(path) + 1) {
        struct stat status = {0};
        const bool exists = stat(path, &status) == 0;
        files[i] = (audio_file){
            .path = path, .exists = exists, .identity = {status.st_dev, status.st_ino}};
    }
    const size_t folder = root ? strlen(root) : common_folder(files, count);
    for (audio_file *file = files; file < files + count; file++) {
        const bool is_inside = root || file->exists;
        set_key(file,
                is_inside ? file->path + folder + strspn(file->path + folder, "/") : file->path);
    }
    const size_t distinct = drop_repeats(files, count);
    if (distinct < count)
        sfe_monitor_inform(
            monitor, "a recording counts once: %zu of the %zu paths lead to one already found",
            count - distinct, count);
    corpus->is_tree = root != NULL;
    corpus->has_folder_speakers = true;
    const bool ok = add_in_order(corpus, files, distinct, error);
    free(files);
    return ok;
}

/* Appends the entry as an absolute path, or as it is if its folder does not exist. A relative one
 * is tried from the working folder, then from the list's. Only the folder is resolved, so that a
 * link keeps its own name. */
static bool append_located(sfe_buffer *paths, const char *list, const char *entry,
                           sfe_error *error) {
    const bool is_beside_list = entry[0] != '/' && access(entry, F_OK) != 0;
    char folder[2 * PATH_MAX], real[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s%.*s.", is_beside_list ? sfe_folder_length(list) : 0, list,
             sfe_folder_length(entry), entry);
    if (!realpath(folder, real))
        return sfe_buffer_append(paths, entry, strlen(entry) + 1, error);
    return sfe_buffer_print(paths, error, "%s/%s%c", real, basename(entry), '\0');
}

/* A line that starts with # is a comment, unless a recording has that name. */
static bool append_listed(sfe_buffer *paths, sfe_lines *lines, sfe_error *error) {
    bool any_exists = false;
    for (char *line; sfe_lines_next(lines, &line);) {
        const size_t start = sfe_buffer_size(paths);
        line = sfe_text_unquote(line, "\"");
        if (!append_located(paths, lines->path, line, error))
            return false;
        const char *path = (char *)sfe_buffer_data(paths) + start;
        if (access(path, F_OK) == 0 && !sfe_is_corpus(path))
            any_exists = true;
        else if (line[0] == '#')
            paths->tail = start;
    }
    if (!any_exists)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: as a list of paths, it names no recording that exists (for "
                        "lines of KEY PATH, write scp:%s; in a table, give a column the title "
                        "'path')",
                        lines->path, lines->path);
    return true;
}

bool sfe_read_list(sfe_corpus *corpus, sfe_lines *lines, const sfe_monitor *monitor,
                   sfe_error *error) {
    sfe_buffer paths = {0};
    const bool ok =
        append_listed(&paths, lines, error) && add_paths(corpus, &paths, NULL, monitor, error);
    sfe_buffer_free(&paths);
    return ok;
}

bool sfe_read_files(sfe_corpus *corpus, char *const *paths, const sfe_monitor *monitor,
                    sfe_error *error) {
    sfe_buffer located = {0};
    while (*paths && append_located(&located, "", *paths, error))
        paths++;
    const bool ok = !*paths && add_paths(corpus, &located, NULL, monitor, error);
    sfe_buffer_free(&located);
    return ok;
}

static bool append_if_audio(void *paths, const char *path, sfe_error *error) {
    return !sfe_audio_stem(path) || sfe_buffer_append(paths, path, strlen(path) + 1, error);
}

bool sfe_read_tree(sfe_corpus *corpus, const char *root, const sfe_monitor *monitor,
                   sfe_error *error) {
    sfe_buffer paths = {0};
    const bool ok = sfe_walk_tree(root, append_if_audio, &paths, monitor, error) &&
                    add_paths(corpus, &paths, root, monitor, error);
    sfe_buffer_free(&paths);
    return ok;
}

bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error) {
    audio_file file = {.path = path};
    set_key(&file, basename(path));
    return add_file(corpus, file, error);
}
