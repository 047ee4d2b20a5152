/* Label files and recordings are both filed under clues, so that a search takes a few look-ups
 * however many share a base name. A clue is that name with one of these:
 *
 *     "."        anywhere under the root
 *     "s1"       anywhere below a folder of that name
 *     "dr1/s1/"  exactly there, under the root
 *     "/c/s1/"   in any folder that this one holds, which makes them sisters
 */
#include "model/corpus/labels/label_paths.h"

#include "model/corpus/file_kinds.h"
#include "model/corpus/readers.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    const char *folders[2];             /* the first whose label files fit */
    const sfe_utterance *recordings[2]; /* the first that fit */

    /* Where the text is the path of a folder: */
    sfe_folder_kind kind; /* 0 until it is known */
    bool is_listed;
    size_t audio_folders; /* in it, once it is listed */
} clue;

struct sfe_label_search {
    char root[PATH_MAX]; /* ends in a slash; or is empty */
    sfe_corpus files;    /* the label files under it */
    bool reads_guesses, has_paths_for_keys;

    pthread_mutex_t lock; /* guards the rest */
    void *clues;          /* a tree */
    clue spare;           /* stands in for a clue that there was no memory for */
};

static int compare_clues(const void *a, const void *b) {
    return strcmp(((const clue *)a)->text, ((const clue *)b)->text);
}

/* Adds the clue if it is new. */
static clue *clue_at(sfe_label_search *s, const char *text) {
    clue **known = tfind(&(clue){.text = text}, &s->clues, compare_clues);
    if (known)
        return *known;
    clue *added = malloc(sizeof *added + strlen(text) + 1);
    if (added)
        *added = (clue){.text = memcpy(added + 1, text, strlen(text) + 1)};
    if (added && tsearch(added, &s->clues, compare_clues))
        return added;
    free(added);
    s->spare = (clue){.text = ""};
    return &s->spare;
}

static bool check_memory(const sfe_label_search *s, sfe_error *error) {
    return !s->spare.text || sfe_fail_memory(error);
}

/* The place is the first `length` bytes of `place`. */
static clue *clue_for(sfe_label_search *s, const char *place, size_t length, const char *name) {
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "%.*s/%s", (int)length, place, name);
    for (char *c = basename(text); *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return clue_at(s, text);
}

static sfe_folder_kind kind_of(sfe_label_search *s, const char *folder) {
    clue *known = clue_at(s, folder);
    if (!known->kind)
        known->kind = sfe_folder_kind_of(folder);
    return known->kind;
}

static size_t folder_length(const char *path) {
    return (size_t)(basename(path) - path);
}

/* Moves `*part` past its `*length` bytes, to the next name in a path. False at the end. */
static bool next_part(const char **part, size_t *length) {
    *part += *length;
    *part += strspn(*part, "/");
    *length = strcspn(*part, "/");
    return *length > 0;
}

static void add_folder(clue *c, const char *folder) {
    if (!c->folders[0])
        c->folders[0] = folder;
    else if (!c->folders[1] && strcmp(c->folders[0], folder) != 0)
        c->folders[1] = folder;
}

/* A recording's segments are not its rivals, and nor is its copy in another format. */
static bool is_same_recording(const sfe_utterance *a, const sfe_utterance *b) {
    const size_t stem = sfe_audio_stem(a->path);
    const bool is_copy =
        stem > 0 && stem == sfe_audio_stem(b->path) && strncmp(a->path, b->path, stem) == 0;
    return is_copy || strcmp(a->recording, b->recording) == 0;
}

static void add_recording(clue *c, const sfe_utterance *u) {
    if (!c->recordings[0])
        c->recordings[0] = u;
    else if (!c->recordings[1] && !is_same_recording(c->recordings[0], u))
        c->recordings[1] = u;
}

/* Where audio lies. All is empty unless it is a file of its own. */
typedef struct {
    char folder[PATH_MAX + 1]; /* with no links in it, and a slash at its end */
    size_t parent_length;
    char name[NAME_MAX + 1]; /* its base name */
} location;

static void locate(location *at, const sfe_utterance *u) {
    char folder[PATH_MAX];
    const char *file = basename(u->path);
    snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(u->path), u->path);
    *at = (location){0};
    if (u->is_command || u->offset || !realpath(folder, at->folder)) {
        *at->folder = '\0';
        return;
    }
    at->parent_length = folder_length(at->folder);
    sfe_text_append(at->folder, sizeof at->folder, "/");
    const char *dot = strrchr(file, '.');
    const size_t stem = dot ? (size_t)(dot - file) : strlen(file);
    const size_t audio_stem = sfe_audio_stem(file);
    snprintf(at->name, sizeof at->name, "%.*s", (int)(audio_stem ? audio_stem : stem), file);
}

/* The base name of the recording that a label file is named after. */
static void name_of_labels(char name[NAME_MAX + 1], const char *file) {
    snprintf(name, NAME_MAX + 1, "%.*s", (int)sfe_label_stem(file), file);
    if (sfe_audio_stem(name))
        name[sfe_audio_stem(name)] = '\0';
}

static bool is_passed_over(sfe_label_search *s, const char *folder) {
    return !s->reads_guesses && kind_of(s, folder) == SFE_HOLDS_GUESSES;
}

static const char *below_root(const sfe_label_search *s, const char *folder) {
    return folder + strlen(s->root);
}

static void file_labels_under_root(sfe_label_search *s) {
    const sfe_utterance *files = s->files.utterances;
    bool has_others = false;
    for (size_t i = 0; i < s->files.count; i++)
        has_others |= !is_passed_over(s, files[i].speaker);
    s->reads_guesses = !has_others || kind_of(s, s->root) == SFE_HOLDS_GUESSES;
    for (size_t i = 0; i < s->files.count; i++) {
        const char *folder = files[i].speaker, *part = below_root(s, folder);
        char name[NAME_MAX + 1];
        if (is_passed_over(s, folder))
            continue;
        name_of_labels(name, basename(files[i].path));
        add_folder(clue_for(s, ".", 1, name), folder);
        for (size_t length = 0; next_part(&part, &length);)
            add_folder(clue_for(s, part, length, name), folder);
    }
}

static void file_recording(sfe_label_search *s, const sfe_utterance *u) {
    location at;
    locate(&at, u);
    if (*at.name)
        add_recording(clue_for(s, at.folder, at.parent_length, at.name), u);
    if (!*s->root)
        return;
    const char *const names[] = {u->key, u->recording, at.name};
    for (size_t i = 0; i < SFE_COUNT(names); i++)
        add_recording(clue_for(s, ".", 1, names[i]), u);
    add_recording(clue_for(s, u->key, folder_length(u->key), basename(u->key)), u);
    const char *part = at.folder;
    for (size_t length = 0; next_part(&part, &length);)
        add_recording(clue_for(s, part, length, at.name), u);
}

static void file_labels_of_sister(sfe_label_search *s, const char *parent, const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char name[NAME_MAX + 1];
        name_of_labels(name, entry->d_name);
        if (*name)
            add_folder(clue_for(s, parent, strlen(parent), name), clue_at(s, folder)->text);
    }
    closedir(entries);
}

/* Files the labels of the folders in `parent`, once. Gives how many of them hold audio. */
static size_t list_sisters(sfe_label_search *s, const char *parent) {
    clue *known = clue_at(s, parent);
    DIR *entries = known->is_listed ? NULL : opendir(parent);
    known->is_listed = true;
    if (!entries)
        return known->audio_folders;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char folder[2 * PATH_MAX];
        if (entry->d_name[0] == '.' || entry->d_type == DT_REG)
            continue;
        snprintf(folder, sizeof folder, "%s%s/", parent, entry->d_name);
        known->audio_folders += kind_of(s, folder) == SFE_HOLDS_AUDIO;
        if (kind_of(s, folder) == SFE_HOLDS_LABELS)
            file_labels_of_sister(s, parent, folder);
    }
    closedir(entries);
    return known->audio_folders;
}

static bool fail_two_folders(const char *a, const char *b, const sfe_utterance *u, const char *name,
                             sfe_error *error) {
    return sfe_fail(error, SFE_E_DATA,
                    "%s: both %s%s.* and %s%s.* could be its labels; say which with --labels",
                    sfe_utterance_name(u), a, name, b, name);
}

static bool fail_two_recordings(const char *path, const clue *c, sfe_error *error) {
    return sfe_fail(error, SFE_E_DATA,
                    "%s could be the labels of %s or of %s; give --labels a folder that has "
                    "each file at its recording's key, such as %s",
                    path, c->recordings[0]->path, c->recordings[1]->path, c->recordings[0]->key);
}

static bool fits_only_another(const clue *c, const sfe_utterance *u) {
    return c->recordings[0] && !c->recordings[1] && !is_same_recording(c->recordings[0], u);
}

/* Whether a folder's name, put for one in the audio's path, leads to other audio. This knows the
 * speakers who are not in the corpus. */
static bool names_other_audio(sfe_label_search *s, const location *at, const char *name,
                              size_t name_length) {
    bool is_found = false;
    const char *part = at->folder;
    for (size_t length = 0; next_part(&part, &length);) {
        char other[2 * PATH_MAX];
        if (length == name_length && memcmp(part, name, length) == 0)
            return false;
        snprintf(other, sizeof other, "%.*s%.*s%s", (int)(part - at->folder), at->folder,
                 (int)name_length, name, part + length);
        is_found |= kind_of(s, other) == SFE_HOLDS_AUDIO;
    }
    return is_found;
}

/* Whether the label file of that name, in a folder under the root, is for another recording. */
static bool is_anothers(sfe_label_search *s, const sfe_utterance *u, const location *at,
                        const char *folder, const char *name) {
    const char *part = below_root(s, folder);
    if (fits_only_another(clue_for(s, part, strlen(part), name), u))
        return true;
    for (size_t length = 0; next_part(&part, &length);)
        if (fits_only_another(clue_for(s, part, length, name), u) ||
            names_other_audio(s, at, part, length))
            return true;
    return false;
}

/* Whether the clue joins one file to one recording. */
static bool is_decisive(const clue *c) {
    return c->folders[0] && !c->folders[1] && !c->recordings[1];
}

static bool find_anywhere(sfe_label_search *s, const sfe_utterance *u, const location *at,
                          const char *name, char path[PATH_MAX], sfe_error *error) {
    const clue *best = clue_for(s, ".", 1, name);
    if (!best->folders[0])
        return true;
    const char *part = at->folder;
    for (size_t length = 0; next_part(&part, &length);) {
        const clue *c = clue_for(s, part, length, name);
        if (is_decisive(best) && is_decisive(c) && strcmp(best->folders[0], c->folders[0]) != 0)
            return fail_two_folders(best->folders[0], c->folders[0], u, name, error);
        if (!is_decisive(best) && c->folders[0] && !c->recordings[1])
            best = c;
    }
    const char *folder = best->folders[0];
    if (is_anothers(s, u, at, folder, name))
        return true;
    if (best->folders[1])
        return fail_two_folders(folder, best->folders[1], u, name, error);
    if (strcmp(name, at->name) == 0)
        sfe_label_file_for(path, folder, basename(u->path));
    else
        sfe_label_file_named(path, folder, name);
    return !*path || !best->recordings[1] || fail_two_recordings(path, best, error);
}

/* A file at the very key needs no clue. */
static bool find_at_key(sfe_label_search *s, const sfe_utterance *u, const char *key,
                        char path[PATH_MAX]) {
    char folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", s->root, (int)folder_length(key), key);
    if (kind_of(s, folder) == SFE_HOLDS_NEITHER || is_passed_over(s, folder))
        return false;
    if (sfe_label_file_named(path, folder, basename(key)))
        return true;
    return s->has_paths_for_keys && sfe_label_file_for(path, folder, basename(u->path));
}

static bool find_under_root(sfe_label_search *s, const sfe_utterance *u, bool is_for_segment,
                            char path[PATH_MAX], sfe_error *error) {
    const char *key = is_for_segment ? u->key : u->recording;
    if (!*s->root || (is_for_segment && strcmp(u->key, u->recording) == 0))
        return true;
    if (find_at_key(s, u, key, path))
        return true;
    location at;
    locate(&at, u);
    if (s->has_paths_for_keys)
        return find_anywhere(s, u, &at, at.name, path, error);
    if (!find_anywhere(s, u, &at, key, path, error))
        return false;
    /* A file that is named after some Kaldi key is for that key, whatever the audio is called. */
    const bool is_name_a_key = clue_for(s, "", 0, at.name)->recordings[0] != NULL;
    if (*path || is_for_segment || is_name_a_key)
        return true;
    return find_anywhere(s, u, &at, at.name, path, error);
}

/* Folders of speakers are sisters too, and one speaker's labels are not another's. So the name of
 * either folder must say what it holds, or else no other there may hold audio. */
static bool find_in_sister(sfe_label_search *s, const sfe_utterance *u, bool is_lab,
                           char path[PATH_MAX], sfe_error *error) {
    location at;
    char parent[PATH_MAX], lab[2 * PATH_MAX];
    locate(&at, u);
    if (!*at.name)
        return true;
    snprintf(parent, sizeof parent, "%.*s", (int)at.parent_length, at.folder);
    snprintf(lab, sizeof lab, "%slab/", parent);
    const bool says_audio = fnmatch("*@(wav|audio|flac|sph|mp3|sound)*",
                                    at.folder + at.parent_length, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
    const clue *c = clue_for(s, parent, at.parent_length, at.name);
    if (is_lab) {
        if (kind_of(s, lab) == SFE_HOLDS_LABELS)
            sfe_label_file_for(path, lab, basename(u->path));
        return !*path || says_audio || !c->recordings[1] || fail_two_recordings(path, c, error);
    }
    const bool is_inside_corpus = u->key && strchr(u->key, '/');
    if (!says_audio && !is_inside_corpus)
        return true;
    const bool are_speakers = list_sisters(s, parent) > 1 && !says_audio;
    if (are_speakers || !c->folders[0])
        return true;
    if (c->folders[1])
        return fail_two_folders(c->folders[0], c->folders[1], u, at.name, error);
    sfe_label_file_for(path, c->folders[0], basename(u->path));
    return true;
}

bool sfe_label_search_find(sfe_label_search *s, const sfe_utterance *u, sfe_label_place place,
                           char path[PATH_MAX], sfe_error *error) {
    *path = '\0';
    if (place == SFE_BESIDE_AUDIO) {
        if (!u->is_command && !u->offset)
            sfe_label_file_for(path, "", u->path);
        return true;
    }
    pthread_mutex_lock(&s->lock);
    bool ok = place < SFE_BESIDE_AUDIO
                  ? find_under_root(s, u, place == SFE_SEGMENT_UNDER_ROOT, path, error)
                  : find_in_sister(s, u, place == SFE_IN_LAB, path, error);
    if (ok)
        ok = check_memory(s, error);
    pthread_mutex_unlock(&s->lock);
    return ok;
}

sfe_folder_kind sfe_label_search_kind(sfe_label_search *s, const char *folder) {
    pthread_mutex_lock(&s->lock);
    const sfe_folder_kind kind = kind_of(s, folder);
    pthread_mutex_unlock(&s->lock);
    return kind;
}

static bool prepare(sfe_label_search *s, const char *root, const sfe_corpus *corpus,
                    sfe_error *error) {
    if (root) {
        snprintf(s->root, sizeof s->root, "%s%s", root, sfe_text_ends_with(root, "/") ? "" : "/");
        if (!sfe_list_tree(&s->files, s->root, sfe_label_stem, &(sfe_monitor){0}, error))
            return false;
        file_labels_under_root(s);
    }
    for (size_t i = 0; i < corpus->count; i++)
        file_recording(s, &corpus->utterances[i]);
    return check_memory(s, error);
}

sfe_label_search *sfe_label_search_open(const char *root, const sfe_corpus *corpus,
                                        sfe_error *error) {
    sfe_label_search *s = sfe_allocated(malloc(sizeof *s), error);
    if (!s)
        return NULL;
    *s = (sfe_label_search){.has_paths_for_keys = corpus->has_folder_speakers,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (prepare(s, root, corpus, error))
        return s;
    sfe_label_search_close(s);
    return NULL;
}

void sfe_label_search_close(sfe_label_search *s) {
    if (!s)
        return;
    tdestroy(s->clues, free);
    sfe_corpus_free(&s->files);
    free(s);
}
