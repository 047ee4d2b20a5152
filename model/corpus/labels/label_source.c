#include "model/corpus/labels/label_source.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/label_file.h"
#include "model/corpus/labels/label_search.h"

#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static const sfe_segment all_of_it = {.start = 0, .end = INFINITY};

typedef struct {
    sfe_label_file file;
    sfe_error failure;
    char path[];
} loaded_file;

struct sfe_label_source {
    sfe_label_options options;
    const sfe_monitor *monitor;
    loaded_file *master; /* if the options name a file */
    sfe_label_search *search;

    pthread_mutex_t lock; /* guards the rest */
    void *recordings;     /* a tree of the loaded files of recordings that have segments */
};

double sfe_labels_sample_rate(const sfe_utterance *utterance) {
    if (utterance->raw_rate)
        return utterance->raw_rate;
    const bool is_file = !utterance->is_command && sfe_is_regular_file(utterance->path);
    const sfe_source_options options = {.offset = utterance->offset};
    sfe_error ignored; /* whoever reads the audio will say what is wrong with it */
    sfe_source *source = is_file ? sfe_source_open(utterance->path, options, &ignored) : NULL;
    const int rate = source ? sfe_source_rate(source) : 0;
    sfe_source_close(source);
    return rate > 0 ? rate : 16000;
}

static void free_loaded(void *memory) {
    loaded_file *loaded = memory;
    if (!loaded)
        return;
    sfe_label_file_free(&loaded->file);
    free(loaded);
}

/* NULL only for lack of memory. `utterance` may be NULL. */
static loaded_file *load(const sfe_label_source *source, const char *path,
                         const sfe_utterance *utterance, sfe_error *error) {
    loaded_file *loaded = sfe_allocated(calloc(1, sizeof *loaded + strlen(path) + 1), error);
    if (!loaded)
        return NULL;
    const bool is_timit = sfe_text_ends_with(path, ".phn") || sfe_text_ends_with(path, ".wrd");
    const bool counts_samples = utterance && is_timit;
    loaded->file =
        (sfe_label_file){.path = memcpy(loaded->path, path, strlen(path) + 1),
                         .tier = source->options.tier,
                         .sample_rate = counts_samples ? sfe_labels_sample_rate(utterance) : 0};
    sfe_label_file_read(&loaded->file, &loaded->failure);
    return loaded;
}

static bool check_loaded(const loaded_file *loaded, sfe_error *error) {
    return loaded && sfe_check_kept(&loaded->failure, error);
}

static bool prepare(sfe_label_source *source, const sfe_corpus *corpus, sfe_error *error) {
    const char *path = source->options.path;
    const bool is_master = path && !sfe_is_folder(path);
    source->search = sfe_label_search_open(is_master ? NULL : path, corpus, error);
    if (!source->search || !is_master)
        return source->search != NULL;
    source->master = load(source, path, NULL, error);
    if (source->master && !source->master->file.has_keys && sfe_is_regular_file(path))
        return sfe_fail(
            error, SFE_E_DATA,
            "%s: the labels of a corpus are a folder, or one CTM, MLF or JSON lines file with keys",
            path);
    return check_loaded(source->master, error);
}

sfe_label_source *sfe_label_source_open(sfe_label_options options, const sfe_corpus *corpus,
                                        const sfe_monitor *monitor, sfe_error *error) {
    sfe_label_source *source = sfe_allocated(malloc(sizeof *source), error);
    if (!source)
        return NULL;
    *source = (sfe_label_source){
        .options = options, .monitor = monitor, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (prepare(source, corpus, error))
        return source;
    sfe_label_source_close(source);
    return NULL;
}

void sfe_label_source_close(sfe_label_source *source) {
    if (!source)
        return;
    free_loaded(source->master);
    tdestroy(source->recordings, free_loaded);
    sfe_label_search_close(source->search);
    free(source);
}

static sfe_segment part_of_recording(const sfe_utterance *utterance) {
    return utterance->end > 0 ? (sfe_segment){.start = utterance->start, .end = utterance->end}
                              : all_of_it;
}

/* A segment's own labels count from its start. Under its recording's name they are the whole
 * recording's, and `part` says which of them to take. */
static const sfe_label_entry *find_entry(const sfe_label_file *file, const sfe_utterance *utterance,
                                         sfe_segment *part) {
    const bool has_own_key = utterance->key && strcmp(utterance->key, utterance->recording) != 0;
    const sfe_label_entry *entry = has_own_key ? sfe_label_file_find(file, utterance->key) : NULL;
    *part = entry ? all_of_it : part_of_recording(utterance);
    if (entry || !utterance->key)
        return entry;
    entry = sfe_label_file_find(file, utterance->recording);
    if (entry || utterance->is_command || utterance->offset)
        return entry;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_audio_stem(utterance->path), utterance->path);
    return *stem ? sfe_label_file_find(file, stem) : NULL;
}

/* Copies the labels from a file that is meant for this utterance. */
static bool copy_own(const sfe_label_source *source, const loaded_file *loaded,
                     const sfe_utterance *utterance, sfe_segment part, sfe_labels *labels,
                     sfe_error *error) {
    if (!check_loaded(loaded, error))
        return false;
    const sfe_label_entry *entry = sfe_label_file_only(&loaded->file);
    const bool can_compare_keys = entry && *entry->key && strcmp(utterance->path, "-") != 0;
    if (can_compare_keys && !find_entry(&loaded->file, utterance, &(sfe_segment){0}))
        sfe_monitor_inform(source->monitor,
                           "warning: %s: its one key is '%.100s', and is taken for '%s'",
                           loaded->path, entry->key, utterance->key);
    if (!entry)
        entry = find_entry(&loaded->file, utterance, &part);
    if (!entry)
        return sfe_fail(error, SFE_E_DATA, "%s: no one of its keys is '%s'", loaded->file.path,
                        utterance->key);
    return sfe_label_file_copy(&loaded->file, entry, part, labels, error);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const sfe_label_file *)a)->path, ((const sfe_label_file *)b)->path);
}

static loaded_file *load_once(sfe_label_source *source, const char *path,
                              const sfe_utterance *utterance, sfe_error *error) {
    pthread_mutex_lock(&source->lock);
    loaded_file **known =
        tfind(&(sfe_label_file){.path = path}, &source->recordings, compare_paths);
    loaded_file *loaded = known ? *known : load(source, path, utterance, error);
    if (!known && loaded &&
        !sfe_allocated(tsearch(loaded, &source->recordings, compare_paths), error)) {
        free_loaded(loaded);
        loaded = NULL;
    }
    pthread_mutex_unlock(&source->lock);
    return loaded;
}

/* A transcript is no label file, so it leaves the labels empty. */
static bool read_candidate(sfe_label_source *source, const sfe_label_candidate *file,
                           const sfe_utterance *utterance, sfe_labels *labels, sfe_error *error) {
    const sfe_segment part = file->is_for_segment ? all_of_it : part_of_recording(utterance);
    const bool is_shared = part.start > 0 || !isinf(part.end);
    loaded_file *loaded = is_shared ? load_once(source, file->path, utterance, error)
                                    : load(source, file->path, utterance, error);
    const bool is_transcript =
        loaded && (loaded->file.is_transcript ||
                   (source->options.skips_words && loaded->file.has_only_words));
    const bool ok = is_transcript || copy_own(source, loaded, utterance, part, labels, error);
    if (!is_shared)
        free_loaded(loaded);
    return ok;
}

/* Reads the first candidate that has labels. It fails if another folder, as near, has some too. */
static bool read_first(sfe_label_source *source, const sfe_utterance *utterance,
                       const sfe_buffer *found, sfe_labels *labels, sfe_error *error) {
    const sfe_label_candidate *files = sfe_buffer_data(found);
    const size_t count = sfe_buffer_size(found) / sizeof *files;
    size_t i = 0;
    for (; i < count && !labels->path; i++)
        if (!read_candidate(source, &files[i], utterance, labels, error))
            return false;
    for (; i < count && files[i].distance == files[i - 1].distance; i++) {
        if (sfe_is_in_same_folder(files[i].path, labels->path))
            continue;
        sfe_labels rival = {0};
        const bool is_read = read_candidate(source, &files[i], utterance, &rival, error);
        const bool is_tie = rival.path != NULL;
        sfe_labels_free(&rival);
        if (!is_read)
            return false;
        if (is_tie)
            return sfe_fail(error, SFE_E_DATA,
                            "both %s and %s could be the labels of %s; say which with --labels",
                            labels->path, files[i].path, sfe_utterance_name(utterance));
    }
    return true;
}

static bool read_nearest(sfe_label_source *source, const sfe_utterance *utterance,
                         sfe_labels *labels, sfe_error *error) {
    sfe_buffer found = {0};
    const bool ok = sfe_label_search_list(source->search, utterance, &found, error) &&
                    read_first(source, utterance, &found, labels, error);
    sfe_buffer_free(&found);
    return ok;
}

bool sfe_label_source_find(sfe_label_source *source, const sfe_utterance *utterance,
                           sfe_labels *labels, sfe_error *error) {
    if (!source->master)
        return read_nearest(source, utterance, labels, error);
    sfe_segment part;
    const sfe_label_entry *entry = find_entry(&source->master->file, utterance, &part);
    if (!entry)
        return true;
    const bool has_whole_key =
        strstr(entry->key, utterance->key) || strstr(entry->key, utterance->recording);
    if (!has_whole_key && !sfe_label_search_fits(source->search, utterance, entry->key))
        return true;
    return sfe_label_file_copy(&source->master->file, entry, part, labels, error);
}

bool sfe_labels_of_recording(sfe_labels *labels, sfe_label_options options,
                             const sfe_utterance *recording, const sfe_monitor *monitor,
                             sfe_error *error) {
    const sfe_label_options nearest = {.tier = options.tier, .skips_words = options.skips_words};
    sfe_label_source *source = sfe_label_source_open(nearest, &(sfe_corpus){0}, monitor, error);
    if (!source)
        return false;
    loaded_file *named = options.path ? load(source, options.path, recording, error) : NULL;
    const bool ok = options.path ? copy_own(source, named, recording, all_of_it, labels, error)
                                 : read_nearest(source, recording, labels, error);
    free_loaded(named);
    sfe_label_source_close(source);
    return ok;
}

bool sfe_fail_no_labels(sfe_label_options options, const sfe_utterance *utterance,
                        sfe_error *error) {
    const char *name = sfe_utterance_name(utterance), *root = options.path;
    if (root && !sfe_is_folder(root))
        return sfe_fail(error, SFE_E_DATA, "%s: no labels: sought the key '%s' in %s", name,
                        utterance->key, root);
    const char *kinds = ".phn, .TextGrid, .lab and the like";
    const char *places = "beside the audio and in its sister folders";
    if (root)
        return sfe_fail(error, SFE_E_DATA, "%s: no labels: sought %s%s under %s, %s", name,
                        utterance->recording, kinds, root, places);
    return sfe_fail(
        error, SFE_E_DATA,
        "%s: no labels: sought %s%s %s; give --labels for any other folder, or for guesses", name,
        utterance->recording, kinds, places);
}
