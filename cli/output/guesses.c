#include "cli/output/guesses.h"

#include "cli/output/folder.h"
#include "model/corpus/labels/label_paths.h"
#include "model/corpus/labels/label_source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char mark_text[] =
    "sparsefeat phones wrote the labels in this folder, and may replace them. They are read only\n"
    "where --labels names the folder. Remove this file to make them a corpus's own.\n";

typedef struct {
    sfe_label_search *search; /* remembers what each folder holds */
    sfe_label_source *source;
} claim;

static void folder_of(char folder[PATH_MAX], const char *path) {
    snprintf(folder, PATH_MAX, "%.*s", (int)(basename(path) - path), path);
}

/* Asks what labels a recording beside the new file would have, in the corpus or not. */
static bool check_hides_nothing(const claim *c, const char *path, sfe_error *error) {
    char audio[PATH_MAX];
    snprintf(audio, sizeof audio, "%.*s.wav", (int)sfe_label_stem(path), path);
    const sfe_utterance recording = {.key = audio, .recording = audio, .path = audio};
    sfe_labels labels = {0};
    const bool is_read = sfe_label_source_find(c->source, &recording, &labels, error);
    const bool has_labels = labels.path != NULL;
    if (!is_read)
        sfe_error_locate(error, "%s would hide labels, so give another folder", path);
    else if (has_labels)
        sfe_error_set(error, SFE_E_OPTION, "%s would hide the labels in %s; give another folder",
                      path, labels.path);
    sfe_labels_free(&labels);
    return is_read && !has_labels;
}

static bool check_member(const claim *c, const char *member, sfe_error *error) {
    char target[PATH_MAX], folder[PATH_MAX];
    struct stat status;
    const bool is_link = lstat(member, &status) == 0 && S_ISLNK(status.st_mode);
    if (is_link && !realpath(member, target))
        return sfe_fail_system(error, member, "follow the link");
    const char *path = is_link ? target : member;
    if (!sfe_label_stem(path))
        return guard_check(member, error);
    folder_of(folder, path);
    const sfe_folder_kind kind = sfe_label_search_kind(c->search, folder);
    if (kind == SFE_HOLDS_LABELS)
        return sfe_fail(error, SFE_E_OPTION,
                        "%s would replace or join the labels in its folder; give another folder "
                        "or, if those are only guesses, create %s" SFE_GUESSES_MARK,
                        path, folder);
    if (kind != SFE_HOLDS_AUDIO)
        return guard_check(member, error);
    if (access(path, F_OK) == 0)
        return sfe_fail(error, SFE_E_OPTION,
                        "%s lies beside audio, and is not replaced; give another folder", path);
    return check_hides_nothing(c, path, error);
}

static bool mark_folder(const claim *c, const char *member, sfe_error *error) {
    char folder[PATH_MAX], mark[PATH_MAX + sizeof SFE_GUESSES_MARK];
    folder_of(folder, member);
    snprintf(mark, sizeof mark, "%s" SFE_GUESSES_MARK, folder);
    const bool is_vacant = sfe_label_search_kind(c->search, folder) == SFE_HOLDS_NEITHER;
    if (!sfe_label_stem(member) || !is_vacant || access(mark, F_OK) == 0)
        return true;
    sfe_output output;
    if (!sfe_file_make_parents(mark, error) || !sfe_output_open(&output, mark, error))
        return false;
    if (sfe_output_write(&output, mark_text, strlen(mark_text), error))
        return sfe_output_commit(&output, false, error);
    sfe_output_discard(&output);
    return false;
}

bool guesses_claim(const char *folder, const char *extension, const sfe_corpus *corpus,
                   sfe_error *error) {
    bool (*const steps[])(const claim *, const char *, sfe_error *) = {check_member, mark_folder};
    const sfe_corpus none = {0};
    const sfe_monitor quiet = {0};
    claim c = {.search = sfe_label_search_open(NULL, &none, error),
               .source = sfe_label_source_open((sfe_label_options){0}, &none, &quiet, error)};
    bool ok = c.search && c.source && guard_labels(corpus, error);
    for (size_t step = 0; step < SFE_COUNT(steps); step++) {
        for (size_t i = 0; ok && i < corpus->count; i++) {
            char member[PATH_MAX];
            /* A key that is no path is reported when its turn comes to be written. */
            if (folder_name_member(member, folder, corpus->utterances[i].key, extension, error))
                ok = steps[step](&c, member, error);
        }
    }
    sfe_label_source_close(c.source);
    sfe_label_search_close(c.search);
    return ok;
}
