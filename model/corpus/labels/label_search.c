#include "model/corpus/labels/label_search.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/readers.h"

#include <dirent.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct sfe_label_search {
    const char *root;
    /* Both are sorted by base name, which is their key. A recording's path is that of its folder.
     */
    sfe_corpus files, recordings;
    bool names_repeat; /* as they do where several speakers read the same sentences */

    pthread_mutex_t lock; /* guards the rest, which describes the latest parent of any audio */
    char parent[PATH_MAX];
    sfe_buffer sisters; /* the names of its folders that hold no audio, each ending in a zero */
    size_t folders_with_audio;
};

/* Where a recording lies. Both are empty unless it is a file of its own. */
typedef struct {
    char folder[PATH_MAX]; /* with no links in it */
    char name[NAME_MAX + 1];
} location;

static void locate(location *at, const sfe_utterance *utterance) {
    const char *file = basename(utterance->path), *dot = strrchr(file, '.');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", sfe_folder_length(utterance->path), utterance->path);
    if (utterance->is_command || utterance->offset || !realpath(folder, at->folder)) {
        *at = (location){0};
        return;
    }
    const size_t before_dot = dot ? (size_t)(dot - file) : strlen(file);
    const size_t stem = sfe_audio_stem(file) ? sfe_audio_stem(file) : before_dot;
    snprintf(at->name, sizeof at->name, "%.*s", (int)stem, file);
}

static int by_name(const void *first, const void *second) {
    return strcasecmp(((const sfe_utterance *)first)->key, ((const sfe_utterance *)second)->key);
}

/* Returns the first entry with that name, and sets how many there are. */
static const sfe_utterance *named(const sfe_corpus *index, const char *name, size_t *count) {
    const sfe_utterance wanted = {.key = (char *)name}, *all = index->utterances;
    const sfe_utterance *first =
        all ? bsearch(&wanted, all, index->count, sizeof *all, by_name) : NULL;
    while (first && first > all && by_name(first - 1, &wanted) == 0)
        first--;
    *count = 0;
    while (first && first + *count < all + index->count && by_name(first + *count, &wanted) == 0)
        ++*count;
    return first;
}

static bool has_folder(const char *path, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = path; (at = strcasestr(at, name)); at++)
        if ((at == path || at[-1] == '/') && (at[length] == '/' || at[length] == '\0'))
            return true;
    return false;
}

static bool is_named_for_audio(const char *folder) {
    return fnmatch("*@(wav|audio|flac|sph|mp3|sound)*", folder, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/* Finds the nearest folder that tells the recording from those of its name elsewhere: usually its
 * speaker's. That is "" if none does. Returns whether there are any such others. */
static bool find_speaker(const sfe_label_search *search, const location *at,
                         char speaker[PATH_MAX]) {
    size_t count;
    const sfe_utterance *namesakes = named(&search->recordings, at->name, &count);
    bool has_others = false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", at->folder);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        bool is_own = slash[1] && !is_named_for_audio(slash + 1);
        for (size_t i = 0; i < count; i++) {
            const bool is_other = strcmp(namesakes[i].path, at->folder) != 0;
            has_others |= is_other;
            is_own &= !(is_other && has_folder(namesakes[i].path, slash + 1));
        }
        if (is_own) {
            snprintf(speaker, PATH_MAX, "%s", slash + 1);
            return has_others;
        }
    }
    *speaker = '\0';
    return has_others;
}

bool sfe_label_search_fits(const sfe_label_search *search, const sfe_utterance *utterance,
                           const char *path) {
    location at;
    char speaker[PATH_MAX];
    locate(&at, utterance);
    return !find_speaker(search, &at, speaker) || !*speaker || has_folder(path, speaker);
}

/* One search under way. */
typedef struct {
    sfe_label_search *search;
    const sfe_utterance *utterance;
    location at;
    bool wants_guesses;
    sfe_label_candidate next; /* has the distance and kind of those being sought */
    sfe_buffer *found;
    sfe_error failure;
} listing;

static void add_named(listing *list, const char *folder, const char *name) {
    char stem[2 * PATH_MAX];
    const bool needs_slash = *folder && !sfe_text_ends_with(folder, "/");
    snprintf(stem, sizeof stem, "%s%s%s", folder, needs_slash ? "/" : "", name);
    for (size_t i = 0; sfe_next_label_file(list->next.path, stem, &i);)
        if (sfe_is_guess(list->next.path) == list->wants_guesses)
            sfe_buffer_append(list->found, &list->next, sizeof list->next, &list->failure);
}

/* With a `speaker`, a file must be in a folder of that name. */
static void add_anywhere(listing *list, const char *name, const char *speaker) {
    size_t count;
    const sfe_utterance *files = named(&list->search->files, name, &count);
    for (size_t i = 0; i < count; i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", sfe_folder_length(files[i].path) - 1,
                 files[i].path);
        if (!speaker || (*speaker && has_folder(folder, speaker)))
            add_named(list, folder, files[i].key);
    }
}

static void add_at_key(listing *list, const char *key) {
    char name[PATH_MAX];
    const size_t stem = sfe_audio_stem(key);
    snprintf(name, sizeof name, "%.*s", (int)(stem ? stem : strlen(key)), key);
    add_named(list, list->search->root, key);
    if (stem) /* A key keeps an extension that tells two copies of a recording apart. */
        add_named(list, list->search->root, name);
    list->next.distance++;
}

static void add_under_root(listing *list) {
    const sfe_utterance *utterance = list->utterance;
    list->next.is_for_segment = strcmp(utterance->key, utterance->recording) != 0;
    if (list->next.is_for_segment)
        add_at_key(list, utterance->key);
    list->next.is_for_segment = false;
    add_at_key(list, utterance->recording);
    char speaker[PATH_MAX];
    find_speaker(list->search, &list->at, speaker);
    if (utterance->end == 0 || strcmp(list->at.name, utterance->recording) == 0)
        add_anywhere(list, list->at.name, list->search->names_repeat ? speaker : NULL);
    list->next.distance++;
}

static bool holds_audio(DIR *folder) {
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.' && sfe_audio_stem(entry->d_name))
            return true;
    return false;
}

static void list_sisters(sfe_label_search *search, const char *parent, sfe_error *error) {
    snprintf(search->parent, sizeof search->parent, "%s", parent);
    sfe_buffer_free(&search->sisters);
    search->folders_with_audio = 0;
    DIR *folders = opendir(parent);
    for (const struct dirent *entry; folders && (entry = readdir(folders));) {
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s%s", parent, entry->d_name);
        DIR *sister = *entry->d_name == '.' ? NULL : opendir(path);
        if (!sister)
            continue;
        if (holds_audio(sister))
            search->folders_with_audio++;
        else
            sfe_buffer_append(&search->sisters, entry->d_name, strlen(entry->d_name) + 1, error);
        closedir(sister);
    }
    if (folders)
        closedir(folders);
}

static void add_in_sister(listing *list, const char *parent, const char *sister) {
    char folder[PATH_MAX + NAME_MAX];
    snprintf(folder, sizeof folder, "%s%s", parent, sister);
    if (sfe_is_folder(folder) && sfe_label_search_fits(list->search, list->utterance, folder))
        add_named(list, folder, list->at.name);
}

/* Speakers' folders are sisters too. So either folder must be named for what it holds, or else the
 * audio's must be the only one inside the corpus that holds any. */
static void add_in_sisters(listing *list) {
    sfe_label_search *search = list->search;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", sfe_folder_length(list->at.folder), list->at.folder);
    add_in_sister(list, parent, "lab");
    list->next.distance++;
    const bool is_named = is_named_for_audio(basename(list->at.folder));
    if (!is_named && !strchr(list->utterance->key, '/'))
        return;
    pthread_mutex_lock(&search->lock);
    if (strcmp(parent, search->parent) != 0)
        list_sisters(search, parent, &list->failure);
    const char *names = sfe_buffer_data(&search->sisters);
    const size_t size =
        is_named || search->folders_with_audio == 1 ? sfe_buffer_size(&search->sisters) : 0;
    for (size_t at = 0; at < size; at += strlen(names + at) + 1)
        add_in_sister(list, parent, names + at);
    pthread_mutex_unlock(&search->lock);
}

bool sfe_label_search_list(sfe_label_search *search, const sfe_utterance *utterance,
                           sfe_buffer *found, sfe_error *error) {
    listing list = {.search = search, .utterance = utterance, .found = found};
    locate(&list.at, utterance);
    if (search->root) {
        add_under_root(&list);
        list.wants_guesses = true;
        add_under_root(&list);
        list.wants_guesses = false;
    }
    if (*list.at.name) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof beside, "%.*s%s", sfe_folder_length(utterance->path),
                 utterance->path, list.at.name);
        add_named(&list, "", beside);
        list.next.distance++;
        add_in_sisters(&list);
    }
    return list.failure.code == SFE_OK || sfe_fail_memory(error);
}

/* Sorts the index, and notes whether one name is in two folders. */
static void sort_index(sfe_label_search *search, sfe_corpus *index) {
    if (index->count > 0)
        qsort(index->utterances, index->count, sizeof *index->utterances, by_name);
    const sfe_utterance *previous = NULL;
    for (size_t i = 0; i < index->count; i++) {
        const sfe_utterance *entry = &index->utterances[i];
        if (index == &search->files && sfe_is_guess(entry->path))
            continue;
        if (previous && by_name(previous, entry) == 0)
            search->names_repeat |= strcmp(previous->speaker, entry->speaker) != 0;
        previous = entry;
    }
}

static bool make_indexes(sfe_label_search *search, const sfe_corpus *corpus, sfe_error *error) {
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_utterance *utterance = &corpus->utterances[i];
        if (i > 0 && strcmp(utterance->path, utterance[-1].path) == 0)
            continue;
        location at;
        locate(&at, utterance);
        const sfe_utterance entry = {.key = at.name, .path = at.folder, .speaker = at.folder};
        if (*at.name && !sfe_corpus_add(&search->recordings, &entry, error))
            return false;
    }
    const sfe_monitor quiet = {0};
    if (search->root && !sfe_list_tree(&search->files, search->root, sfe_label_stem, &quiet, error))
        return false;
    for (size_t i = 0; i < search->files.count; i++) {
        char *key = search->files.utterances[i].key;
        memmove(key, basename(key), strlen(basename(key)) + 1);
        key[sfe_label_stem(key)] = '\0';
    }
    sort_index(search, &search->files);
    sort_index(search, &search->recordings);
    return true;
}

sfe_label_search *sfe_label_search_open(const char *root, const sfe_corpus *corpus,
                                        sfe_error *error) {
    sfe_label_search *search = sfe_allocated(malloc(sizeof *search), error);
    if (!search)
        return NULL;
    *search = (sfe_label_search){.root = root, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (make_indexes(search, corpus, error))
        return search;
    sfe_label_search_close(search);
    return NULL;
}

void sfe_label_search_close(sfe_label_search *search) {
    if (!search)
        return;
    sfe_corpus_free(&search->files);
    sfe_corpus_free(&search->recordings);
    sfe_buffer_free(&search->sisters);
    free(search);
}
