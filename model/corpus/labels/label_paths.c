#include "model/corpus/labels/label_paths.h"

#include "model/corpus/file_kinds.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A forced aligner leaves its transcript in a .lab, so that comes after the TextGrid. */
static const char *const extensions[] = {".phn", ".PHN",   ".TextGrid",     ".textgrid",
                                         ".lab", ".LAB",   ".TextGrid.txt", ".ctm",
                                         ".mlf", ".phones"};

bool sfe_is_label_name(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(path, extensions[i]))
            return true;
    return false;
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

static bool find_file(char path[PATH_MAX], const char *stem) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (snprintf(path, PATH_MAX, "%s%s", stem, extensions[i]) < PATH_MAX &&
            exists_in_any_case(path))
            return true;
    return false;
}

bool sfe_label_path_in(char path[PATH_MAX], const char *folder, const char *key) {
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s/%s", folder, key);
    if (find_file(path, stem))
        return true;
    /* A key keeps an extension that is not known for audio, or that tells two recordings apart. */
    const size_t length = sfe_audio_stem(stem);
    const bool is_raw =
        fnmatch("*.@(raw|pcm|ul|al|sw|s16|f32)", stem, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
    if (length == 0 && !is_raw)
        return false;
    stem[is_raw ? (size_t)(strrchr(stem, '.') - stem) : length] = '\0';
    return find_file(path, stem);
}

static int folder_length(const char *path) {
    return (int)(basename(path) - path);
}

/* In the folder that is `relative` to the audio's own. */
static bool find_near(char path[PATH_MAX], const char *audio, const char *relative) {
    const char *name = basename(audio), *dot = strrchr(name, '.');
    size_t length = sfe_audio_stem(name);
    if (length == 0)
        length = dot ? (size_t)(dot - name) : strlen(name);
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s%s%.*s", folder_length(audio), audio, relative, (int)length,
             name);
    return find_file(path, stem);
}

bool sfe_label_path_beside(char path[PATH_MAX], const char *audio) {
    return find_near(path, audio, "");
}

typedef enum { HOLDS_NEITHER, HOLDS_LABELS, HOLDS_AUDIO } contents;

static contents look_inside(const char *parent, const char *name) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", parent, name);
    DIR *folder = opendir(path);
    contents found = HOLDS_NEITHER;
    for (const struct dirent *entry; folder && found != HOLDS_AUDIO && (entry = readdir(folder));) {
        if (sfe_audio_stem(entry->d_name))
            found = HOLDS_AUDIO;
        else if (sfe_is_label_name(entry->d_name))
            found = HOLDS_LABELS;
    }
    if (folder)
        closedir(folder);
    return found;
}

static bool list_sisters(sfe_sister_folders *sisters, const char *parent, sfe_error *error) {
    snprintf(sisters->parent, sizeof sisters->parent, "%s", parent);
    sfe_buffer_free(&sisters->names);
    sisters->with_audio = 0;
    DIR *folder = opendir(parent);
    bool ok = true;
    for (const struct dirent *entry; ok && folder && (entry = readdir(folder));) {
        const contents found =
            *entry->d_name == '.' ? HOLDS_NEITHER : look_inside(parent, entry->d_name);
        sisters->with_audio += found == HOLDS_AUDIO;
        if (found == HOLDS_LABELS)
            ok =
                sfe_buffer_append(&sisters->names, entry->d_name, strlen(entry->d_name) + 1, error);
    }
    if (folder)
        closedir(folder);
    return ok;
}

static bool search_sisters(char path[PATH_MAX], const char *audio,
                           const sfe_sister_folders *sisters, bool *is_found, sfe_error *error) {
    const char *names = sfe_buffer_data(&sisters->names);
    for (size_t at = 0; at < sfe_buffer_size(&sisters->names); at += strlen(names + at) + 1) {
        char relative[NAME_MAX + 8], other[PATH_MAX];
        snprintf(relative, sizeof relative, "../%s/", names + at);
        if (!find_near(*is_found ? other : path, audio, relative))
            continue;
        if (*is_found)
            return sfe_fail(error, SFE_E_DATA,
                            "both %s and %s could be its labels; say which with --labels", path,
                            other);
        *is_found = true;
    }
    return true;
}

/* Folders of speakers are sisters too, and one speaker's labels are not another's. So the audio's
 * folder must be named for what it holds, or be the only one inside the corpus that holds any. */
bool sfe_label_path_in_sister(char path[PATH_MAX], const sfe_utterance *utterance,
                              sfe_sister_folders *sisters, bool *is_found, sfe_error *error) {
    const char *audio = utterance->path;
    char folder[PATH_MAX], parent[PATH_MAX];
    *is_found = find_near(path, audio, "../lab/");
    snprintf(folder, sizeof folder, "%.*s.", folder_length(audio), audio);
    if (*is_found || !realpath(folder, parent))
        return true;
    const bool is_named = fnmatch("*@(wav|audio|flac|sph|mp3|sound)*", basename(parent),
                                  FNM_CASEFOLD | FNM_EXTMATCH) == 0;
    const bool is_inside = utterance->key && strchr(utterance->key, '/');
    parent[folder_length(parent)] = '\0';
    if (!is_named && !is_inside)
        return true;
    if (strcmp(parent, sisters->parent) != 0 && !list_sisters(sisters, parent, error))
        return false;
    return (!is_named && sisters->with_audio > 1) ||
           search_sisters(path, audio, sisters, is_found, error);
}
