#include "cli/output/guesses.h"

#include "cli/console.h"
#include "cli/output/guard.h"
#include "model/corpus/labels/label_file.h"
#include "model/corpus/labels/label_search.h"

#include <fcntl.h>
#include <unistd.h>

static bool is_transcript(const char *path) {
    sfe_label_file file = {.path = path, .sample_rate = 1};
    sfe_label_file_read(&file, &(sfe_error){0});
    sfe_label_file_free(&file);
    return file.is_transcript;
}

static bool check_hides_nothing(const sfe_utterance *utterance, const char *labels,
                                const char *folder, sfe_error *error) {
    char member[2 * PATH_MAX];
    snprintf(member, sizeof member, "%s/%s", folder, utterance->key);
    const bool is_near =
        sfe_is_in_same_folder(member, labels) || sfe_is_in_same_folder(member, utterance->path);
    if (is_near && !is_transcript(labels))
        return sfe_fail(error, SFE_E_OPTION,
                        "output to %s would replace or hide the labels in %s; give another folder",
                        folder, labels);
    return true;
}

bool guesses_check_place(const sfe_corpus *corpus, const char *folder, sfe_error *error) {
    sfe_label_search *search = sfe_label_search_open(NULL, corpus, error);
    bool ok = search != NULL;
    for (size_t i = 0; ok && i < corpus->count; i++) {
        sfe_buffer found = {0};
        ok = sfe_label_search_list(search, &corpus->utterances[i], &found, error);
        const sfe_label_candidate *files = sfe_buffer_data(&found);
        for (size_t k = 0; ok && k < sfe_buffer_size(&found) / sizeof *files; k++) {
            guard_input(files[k].path);
            ok = !folder ||
                 check_hides_nothing(&corpus->utterances[i], files[k].path, folder, error);
        }
        sfe_buffer_free(&found);
    }
    sfe_label_search_close(search);
    return ok;
}

/* The name is that of a numbered backup, as GNU's tools make them. */
static bool move_aside(const char *path, sfe_error *error) {
    char backup[PATH_MAX];
    int number = 0;
    do
        snprintf(backup, sizeof backup, "%s.~%d~", path, ++number);
    while (access(backup, F_OK) == 0);
    if (rename(path, backup) != 0)
        return sfe_fail_system(error, path, "keep the older file");
    sfe_error warning;
    sfe_error_set(&warning, SFE_W_SUSPECT,
                  "%s: the older file is not one that phones wrote, so it is kept with ~%d~ after "
                  "its name",
                  path, number);
    sfe_monitor_warn(&console, &warning);
    return true;
}

static bool make_stamp(const char *stamp, sfe_error *error) {
    if (!sfe_file_make_parents(stamp, error))
        return false;
    const int fd = open(stamp, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return sfe_fail_system(error, stamp, "create");
    close(fd);
    return true;
}

bool guesses_make_way(const char *path, writer *w, sfe_error *error) {
    char stamp[PATH_MAX], stem[PATH_MAX];
    sfe_buffer *whole = &w->header;
    if (!sfe_buffer_append(whole, sfe_buffer_data(&w->body), sfe_buffer_size(&w->body), error))
        return false;
    sfe_guess_stamp(stamp, path, sfe_buffer_data(whole), sfe_buffer_size(whole));
    if (!make_stamp(stamp, error))
        return false;
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_label_stem(path), path);
    sfe_guess_name_stamp(stamp, stem);
    if (*stem && !make_stamp(stamp, error))
        return false;
    return !sfe_is_regular_file(path) || sfe_is_guess(path) || move_aside(path, error);
}
