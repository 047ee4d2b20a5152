#include "model/corpus/labels/label_search.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/labels.h"
#include "model/corpus/readers.h"

#include <ctype.h>
#include <dirent.h>
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Maps a base name, in lower case, to an array of the stems that end in it. A stem is a path
 * without its extension. If a name repeats, FOLDER/NAME also maps to those of them below such a
 * folder. */
typedef struct {
    json_t *stems;
    bool names_repeat; /* They do where several speakers read the same sentences. */
} name_index;

struct sfe_label_search {
    const char *root;
    name_index recordings, files;
    name_index guesses; /* with those that were corrected */

    pthread_mutex_t lock; /* guards the rest, which describes the latest parent of any audio */
    char parent[PATH_MAX];
    sfe_buffer sisters; /* the names of its folders that hold no audio, each ending in a zero */
    size_t folders_with_audio;
};

/* The recording's stem, with no links in its folders. It is empty unless the audio is a file. */
static void locate(char stem[2 * PATH_MAX], const sfe_utterance *utterance) {
    const char *file = basename(utterance->path), *dot = strrchr(file, '.');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", sfe_folder_length(utterance->path), utterance->path);
    if (utterance->is_command || utterance->offset || !realpath(folder, stem)) {
        *stem = '\0';
        return;
    }
    const size_t before_dot = dot ? (size_t)(dot - file) : strlen(file);
    const size_t length = sfe_audio_stem(file) ? sfe_audio_stem(file) : before_dot;
    sfe_text_append(stem, 2 * PATH_MAX, "/%.*s", (int)length, file);
}

static const char *index_key(char key[PATH_MAX], const char *folder, const char *stem) {
    snprintf(key, PATH_MAX, "%s/%s", folder, basename(stem));
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return key;
}

/* The stems with the same base name. If there are several, only those below `folder`, unless that
 * is "". */
static json_t *find_namesakes(const name_index *index, const char *folder, const char *stem) {
    char key[PATH_MAX];
    json_t *all = json_object_get(index->stems, index_key(key, "", stem));
    if (json_array_size(all) < 2)
        return all;
    return json_object_get(index->stems, index_key(key, folder, stem));
}

static bool share_folder(const char *a, const char *b) {
    const int length = sfe_folder_length(a);
    return length == sfe_folder_length(b) && strncmp(a, b, (size_t)length) == 0;
}

/* Whether any folder of the path has that name. */
static bool has_folder(const char *path, const char *name) {
    for (const char *at = path; *name && (at = strcasestr(at, name)); at++)
        if ((at == path || at[-1] == '/') && at[strlen(name)] == '/')
            return true;
    return false;
}

static bool is_named_for_audio(const char *folder) {
    return sfe_is_like(folder, "*@(wav|audio|flac|sph|mp3|sound)*");
}

static bool has_namesake_below(const sfe_label_search *search, const char *folder,
                               const char *stem) {
    const json_t *namesakes = find_namesakes(&search->recordings, folder, stem);
    for (size_t i = 0; i < json_array_size(namesakes); i++) {
        const char *namesake = json_string_value(json_array_get(namesakes, i));
        if (!share_folder(namesake, stem) && (!*folder || has_folder(namesake, folder)))
            return true;
    }
    return false;
}

/* The nearest folder that distinguishes the recording from its namesakes elsewhere: usually its
 * speaker's. It lies in `path`, and is "" if there is none. */
static const char *find_speaker(const sfe_label_search *search, const char *stem,
                                char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%.*s", sfe_folder_length(stem), stem);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        const char *folder = slash + 1;
        if (*folder && !is_named_for_audio(folder) && !has_namesake_below(search, folder, stem))
            return folder;
    }
    return "";
}

bool sfe_label_search_fits(const sfe_label_search *search, const sfe_utterance *utterance,
                           const char *path) {
    char stem[2 * PATH_MAX], folders[PATH_MAX];
    locate(stem, utterance);
    const char *speaker = find_speaker(search, stem, folders);
    return !*speaker || !has_namesake_below(search, "", stem) || has_folder(path, speaker);
}

/* One search under way. */
typedef struct {
    sfe_label_search *search;
    const sfe_utterance *utterance;
    char stem[2 * PATH_MAX]; /* the recording's */
    bool wants_guesses;
    sfe_label_candidate next; /* has the distance and kind of those being sought */
    sfe_buffer *found;
    sfe_error failure;
} listing;

static void add_at(listing *list, const char *stem) {
    for (size_t i = 0; sfe_next_label_file(list->next.path, stem, &i);)
        if (sfe_is_guess(list->next.path) == list->wants_guesses)
            sfe_buffer_append(list->found, &list->next, sizeof list->next, &list->failure);
}

static void add_at_key(listing *list, const char *key) {
    const char *root = list->search->root;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s%s%s", root, sfe_text_ends_with(root, "/") ? "" : "/", key);
    add_at(list, stem);
    if (sfe_audio_stem(stem)) { /* A key keeps an extension that distinguishes two copies. */
        stem[sfe_audio_stem(stem)] = '\0';
        add_at(list, stem);
    }
    list->next.distance++;
}

/* Where base names repeat, a file must lie below a folder that is named like the speaker's. Repeats
 * among guesses do not hide labels elsewhere. */
static void add_anywhere(listing *list) {
    const sfe_label_search *search = list->search;
    const name_index *index = list->wants_guesses ? &search->guesses : &search->files;
    char folders[PATH_MAX];
    const char *speaker = find_speaker(search, list->stem, folders);
    const json_t *stems = find_namesakes(index, speaker, list->stem);
    for (size_t i = 0; i < json_array_size(stems); i++) {
        const char *stem = json_string_value(json_array_get(stems, i));
        const bool may_be_anothers =
            search->recordings.names_repeat || search->files.names_repeat ||
            (search->guesses.names_repeat && (list->wants_guesses || sfe_was_guessed(stem)));
        if (!may_be_anothers || has_folder(stem, speaker))
            add_at(list, stem);
    }
}

static void add_under_root(listing *list) {
    const sfe_utterance *utterance = list->utterance;
    list->next.is_for_segment = strcmp(utterance->key, utterance->recording) != 0;
    if (list->next.is_for_segment)
        add_at_key(list, utterance->key);
    list->next.is_for_segment = false;
    add_at_key(list, utterance->recording);
    if (utterance->end == 0 || strcmp(basename(list->stem), utterance->recording) == 0)
        add_anywhere(list);
    list->next.distance++;
}

static bool holds_audio(DIR *folder) {
    for (const struct dirent *item; (item = readdir(folder));)
        if (*item->d_name != '.' && sfe_audio_stem(item->d_name))
            return true;
    return false;
}

static void list_sisters(sfe_label_search *search, const char *parent, sfe_error *error) {
    snprintf(search->parent, sizeof search->parent, "%s", parent);
    sfe_buffer_free(&search->sisters);
    search->folders_with_audio = 0;
    DIR *folders = opendir(parent);
    if (!folders)
        return;
    for (const struct dirent *item; (item = readdir(folders));) {
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s%s", parent, item->d_name);
        DIR *sister = *item->d_name == '.' ? NULL : opendir(path);
        if (!sister)
            continue;
        if (holds_audio(sister))
            search->folders_with_audio++;
        else
            sfe_buffer_append(&search->sisters, item->d_name, strlen(item->d_name) + 1, error);
        closedir(sister);
    }
    closedir(folders);
}

static void add_in_sister(listing *list, const char *parent, const char *sister) {
    char stem[3 * PATH_MAX];
    snprintf(stem, sizeof stem, "%s%s/", parent, sister);
    if (!sfe_is_folder(stem) || !sfe_label_search_fits(list->search, list->utterance, stem))
        return;
    sfe_text_append(stem, sizeof stem, "%s", basename(list->stem));
    add_at(list, stem);
}

/* Speakers' folders are sisters too. So either folder must be named for what it holds, or else the
 * audio's must be the only one inside the corpus that holds any. */
static void add_in_sisters(listing *list) {
    sfe_label_search *search = list->search;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", sfe_folder_length(list->stem) - 1, list->stem);
    const bool is_named = is_named_for_audio(basename(parent));
    parent[sfe_folder_length(parent)] = '\0';
    add_in_sister(list, parent, "lab");
    list->next.distance++;
    if (!is_named && !strchr(list->utterance->key, '/'))
        return;
    pthread_mutex_lock(&search->lock);
    if (strcmp(parent, search->parent) != 0)
        list_sisters(search, parent, &list->failure);
    const char *names = sfe_buffer_data(&search->sisters);
    if (is_named || search->folders_with_audio == 1)
        for (size_t at = 0; at < sfe_buffer_size(&search->sisters); at += strlen(names + at) + 1)
            add_in_sister(list, parent, names + at);
    pthread_mutex_unlock(&search->lock);
}

bool sfe_label_search_list(sfe_label_search *search, const sfe_utterance *utterance,
                           sfe_buffer *found, sfe_error *error) {
    listing list = {.search = search, .utterance = utterance, .found = found};
    locate(list.stem, utterance);
    if (search->root) {
        add_under_root(&list);
        list.wants_guesses = true;
        add_under_root(&list);
        list.wants_guesses = false;
    }
    const char *path = utterance->path, *name = basename(list.stem);
    if (*name) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof beside, "%.*s%s", sfe_folder_length(path), path, name);
        add_at(&list, beside);
        list.next.distance++;
        add_in_sisters(&list);
    }
    return list.failure.code == SFE_OK || sfe_fail_memory(error);
}

static bool add_under(name_index *index, const char *folder, const char *stem, sfe_error *error) {
    char key[PATH_MAX];
    if (!json_object_get(index->stems, index_key(key, folder, stem)))
        json_object_set_new_nocheck(index->stems, key, json_array());
    json_t *stems = json_object_get(index->stems, key);
    return json_array_append_new(stems, json_string_nocheck(stem)) == 0 || sfe_fail_memory(error);
}

static bool add_under_folders(name_index *index, const char *stem, sfe_error *error) {
    char path[PATH_MAX], *rest = path;
    snprintf(path, sizeof path, "%.*s", sfe_folder_length(stem), stem);
    for (const char *folder; (folder = strsep(&rest, "/"));)
        if (*folder && !add_under(index, folder, stem, error))
            return false;
    return true;
}

static bool add_to_index(name_index *index, const char *stem, sfe_error *error) {
    const json_t *namesakes = find_namesakes(index, "", stem);
    const char *first = json_string_value(json_array_get(namesakes, 0));
    if (!first)
        return add_under(index, "", stem, error);
    if (share_folder(first, stem))
        return true;
    index->names_repeat = true;
    if (json_array_size(namesakes) == 1 && !add_under_folders(index, first, error))
        return false;
    return add_under(index, "", stem, error) && add_under_folders(index, stem, error);
}

static bool add_label_file(void *user, const char *path, sfe_error *error) {
    sfe_label_search *search = user;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_label_stem(path), path);
    if (!*stem)
        return true;
    const bool is_guess = sfe_is_guess(path);
    if ((is_guess || sfe_was_guessed(stem)) && !add_to_index(&search->guesses, stem, error))
        return false;
    return is_guess || add_to_index(&search->files, stem, error);
}

static bool make_indexes(sfe_label_search *search, const sfe_corpus *corpus, sfe_error *error) {
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_utterance *utterance = &corpus->utterances[i];
        if (i > 0 && strcmp(utterance->path, utterance[-1].path) == 0)
            continue;
        char stem[2 * PATH_MAX];
        locate(stem, utterance);
        if (*stem && !add_to_index(&search->recordings, stem, error))
            return false;
    }
    const sfe_monitor quiet = {0};
    return !search->root || sfe_walk_tree(search->root, add_label_file, search, &quiet, error);
}

sfe_label_search *sfe_label_search_open(const char *root, const sfe_corpus *corpus,
                                        sfe_error *error) {
    sfe_label_search *search = sfe_allocated(malloc(sizeof *search), error);
    if (!search)
        return NULL;
    *search = (sfe_label_search){.root = root,
                                 .recordings.stems = json_object(),
                                 .files.stems = json_object(),
                                 .guesses.stems = json_object(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    if (make_indexes(search, corpus, error))
        return search;
    sfe_label_search_close(search);
    return NULL;
}

void sfe_label_search_close(sfe_label_search *search) {
    if (!search)
        return;
    json_decref(search->recordings.stems);
    json_decref(search->files.stems);
    json_decref(search->guesses.stems);
    sfe_buffer_free(&search->sisters);
    free(search);
}
